// SPDX-License-Identifier: GPL-2.0
/*
 * Fault injection: fails the first allocation or user copy of a call, then the second,
 * and so on until no fault is injected.  Each call must succeed or fail cleanly, and
 * leave the target's other sets intact. kmemleak detects any leaks.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "../kselftest.h"
#include "system.h"
#include "ring.h"
#include "workload.h"

#define DEBUGFS		"/sys/kernel/debug/"
#define FAIL_NTH	"/proc/thread-self/fail-nth"
#define THREADS		3
#define RING_SIZE	(4 * getpagesize())
#define TREE		(PERF_COUNTER_INHERIT | PERF_COUNTER_PER_TASK)

/* By default only allocations that cannot sleep fail, and each prints a backtrace. */
static struct debugfs_option {
	const char *path;
	long saved;
} debugfs_options[] = {
	{ DEBUGFS "failslab/ignore-gfp-wait" },
	{ DEBUGFS "failslab/verbose" },
	{ DEBUGFS "fail_page_alloc/ignore-gfp-wait" },
	{ DEBUGFS "fail_page_alloc/ignore-gfp-highmem" },
	{ DEBUGFS "fail_page_alloc/min-order" },
	{ DEBUGFS "fail_page_alloc/verbose" },
	{ DEBUGFS "fail_usercopy/verbose" },
};

/* A process of THREADS threads, and sets on it and on the test that must stay intact. */
static pid_t target_pid;
static int target_set, own_set, cgroup_root;

static int open_process_set(pid_t pid)
{
	return open_set(.target = PERF_COUNTER_TARGET_PROCESS, .id = pid, .flags = TREE,
			.ring_size = RING_SIZE,
			EVENTS(SNAPSHOT(LIVE_TASKS), SOFTWARE(PAGE_FAULTS), SNAPSHOT(RSS)));
}

/* The raw event differs each time, so that the kernel must also allocate a hardware event. */
static int open_and_close(__u32 target, int id, __u32 flags)
{
	static __u64 config = 0x100;
	struct perf_counter_event events[] = { SOFTWARE(TASK_CLOCK), EVENT(RAW, ++config) };
	bool tasks = target <= PERF_COUNTER_TARGET_PROCESS;
	__u8 cpus = 1;
	int fd = try_open(.target = target, .id = id, .flags = flags,
			  .ring_size = tasks ? RING_SIZE : 0, .cpus = tasks ? 0 : (uintptr_t)&cpus,
			  .cpus_size = !tasks, EVENT_ARRAY(events, 1 + has_pmu()));

	return fd < 0 ? fd : close(fd);
}

static int open_self(void)
{
	return open_and_close(PERF_COUNTER_TARGET_THREAD, 0, PERF_COUNTER_ENABLE_ON_EXEC);
}

static int attach_to_process(void)
{
	return open_and_close(PERF_COUNTER_TARGET_PROCESS, target_pid, TREE);
}

static int open_cgroup(void)
{
	return open_and_close(PERF_COUNTER_TARGET_CGROUP, cgroup_root, 0);
}

static int open_cpus(void)
{
	return open_and_close(PERF_COUNTER_TARGET_CPUS, 0, 0);
}

/* Far from other mappings, so that it needs page tables of its own. */
static int map_ring(void)
{
	size_t size = getpagesize() + RING_SIZE;
	void *ring = mmap((void *)(1UL << 30), size, PROT_READ | PROT_WRITE, MAP_SHARED, own_set, 0);

	return ring == MAP_FAILED ? -errno : munmap(ring, size);
}

static int do_nothing(void *unused)
{
	return 0;
}

/* CLONE_VM avoids the allocations that copy the address space, which are irrelevant here. */
static int fork_child(void)
{
	static long double stack[1024];
	pid_t child = clone(do_nothing, stack + ARRAY_SIZE(stack), CLONE_VM | SIGCHLD, nullptr);

	return child < 0 ? -errno : waitpid(child, nullptr, 0);
}

static int read_all_interfaces(void)
{
	static union record rows[256];
	long result = get_result_or_errno(read(target_set, rows, sizeof(rows)));

	if (result >= 0)
		result = read_rows(target_set, PERF_COUNTER_IOC_READ_CPUS, rows, ARRAY_SIZE(rows));
	if (result >= 0)
		result = read_rows(target_set, PERF_COUNTER_IOC_READ_TASKS, rows, ARRAY_SIZE(rows));
	return result;
}

static const struct call {
	const char *name;
	int (*invoke)(void);
} calls[] = {
	{ "open", open_self },
	{ "attach", attach_to_process },
	{ "open a cgroup", open_cgroup },
	{ "open CPUs", open_cpus },
	{ "mmap", map_ring },
	{ "fork", fork_child },
	{ "read", read_all_interfaces },
};

static bool has_members(int set, long members)
{
	static union record rows[THREADS];

	return read_value(set) == members &&
	       read_rows(set, PERF_COUNTER_IOC_READ_TASKS, rows, THREADS) == members;
}

static int get_next_free_fd(void)
{
	int fd = check_syscall(dup(cgroup_root));

	close(fd);
	return fd;
}

static bool is_state_consistent(int descriptor)
{
	__u64 faults = read_set(own_set).values[1].value;

	touch_pages(1);
	return read_set(own_set).values[1].value > faults && get_next_free_fd() == descriptor &&
	       has_members(own_set, 1) && has_members(target_set, THREADS);
}

/* Invokes @call with its @nth fault point failing.  Returns whether that point was reached. */
static bool inject_fault(const struct call *call, int nth, int *result)
{
	int fd = check_syscall(open(FAIL_NTH, O_RDWR));
	char text[16];
	int length = sprintf(text, "%d", nth);

	check_syscall(write(fd, text, length));
	*result = call->invoke();
	/* These two calls copy to or from user space, so they can consume the injected fault. */
	length = pread(fd, text, sizeof(text), 0);
	while (write(fd, "0", 1) < 0)
		;
	close(fd);
	return length > 0 && text[0] == '0';
}

static void test_call(const struct call *call)
{
	int descriptor = get_next_free_fd(), failures = 0, nth = 0, result;
	bool injected, passed;

	do {
		injected = inject_fault(call, ++nth, &result);
		failures += result < 0;
		passed = (result >= 0 || (injected && (result == -ENOMEM || result == -EFAULT))) &&
			 is_state_consistent(descriptor);
	} while (injected && passed);

	ksft_print_msg("%d failures injected, %d calls failed, the last returned %d\n", nth - 1,
		       failures, result);
	ksft_test_result(passed && failures, "%s\n", call->name);
}

/* Returns the wait status of a member whose exec fails at its @nth fault point, if any. */
static int exec_with_fault(int nth)
{
	pid_t child = check_syscall(fork());
	int status;

	if (!child) {
		int fd = check_syscall(open(FAIL_NTH, O_WRONLY));

		dprintf(fd, "%d", nth);
		execle("/proc/self/exe", "test", "--exit", nullptr, (char *[]){ nullptr });
		_exit(1);
	}
	check_syscall(waitpid(child, &status, 0));
	return status;
}

/* The exec must succeed if only the arguments or the working directory cannot be read. */
static void test_command_line(void)
{
	int fd = open_set(.flags = PERF_COUNTER_INHERIT | PERF_COUNTER_COMMAND_LINE,
			  .ring_size = RING_SIZE, EVENTS(SOFTWARE(PAGE_FAULTS)));
	struct perf_counter_ring *ring = ring_map(fd, RING_SIZE);
	int without_arguments = 0, without_cwd = 0, failures = 0;
	union record record;

	for (int i = 0, nth = 1; i < 1000 && !(without_arguments && without_cwd); i++) {
		const struct perf_counter_command_line *line = (void *)record.task.values;
		int status = exec_with_fault(nth++);

		while (ring_read_record(ring, &record)) {
			if (record.header.type != PERF_COUNTER_RECORD_EXEC)
				continue;
			without_arguments += !line->arguments_size;
			without_cwd += !line->cwd_size;
			if (status && !(line->arguments_size && line->cwd_size))
				failures++;
			else if (status) /* The fault followed the record, and indexes vary. */
				nth = MAX(nth - 10, 1);
		}
	}
	ksft_print_msg("%d records without arguments, %d without cwd, %d of those execs failed\n",
		       without_arguments, without_cwd, failures);
	ksft_test_result(without_arguments && without_cwd && !failures, "command line\n");
}

static void *sleep_forever(void *unused)
{
	for (;;)
		pause();
	return nullptr;
}

static void start_target_process(void)
{
	pthread_t thread;

	target_pid = check_syscall(fork());
	if (!target_pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (int i = 1; i < THREADS; i++)
			pthread_create(&thread, nullptr, sleep_forever, nullptr);
		sleep_forever(nullptr);
	}
	target_set = open_process_set(target_pid);
	while (read_value(target_set) < THREADS)
		usleep(1000);
}

static void restore_debugfs_options(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(debugfs_options); i++)
		write_number(debugfs_options[i].path, debugfs_options[i].saved);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "--exit"))
		return 0;

	ksft_print_header();
	/* A kernel without the subsystem fails here, before the test can skip. */
	get_syscall_number();
	if (access(FAIL_NTH, W_OK) || access(debugfs_options[0].path, W_OK))
		ksft_exit_skip("needs root, and a kernel with fault injection\n");
	ksft_set_plan(ARRAY_SIZE(calls) + 1);

	for (size_t i = 0; i < ARRAY_SIZE(debugfs_options); i++) {
		const char *text = read_text(debugfs_options[i].path);

		debugfs_options[i].saved = *text == 'Y' ? 1 : atol(text);
		check_errno(write_number(debugfs_options[i].path, 0));
	}
	atexit(restore_debugfs_options);

	cgroup_root = check_syscall(open(CGROUP_ROOT, O_RDONLY | O_DIRECTORY));
	start_target_process();
	own_set = open_process_set(0);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		test_call(&calls[i]);
	test_command_line();
	ksft_finished();
}
