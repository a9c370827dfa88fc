// SPDX-License-Identifier: GPL-2.0
/* PERF_COUNTER_TASK_USAGE, compared with known answers, getrusage(2) and /proc. */
#include <sys/resource.h>

#include "test.h"

#define RING_SIZE	(1 << 16)
#define USAGE_FLAGS	(PERF_COUNTER_INHERIT | PERF_COUNTER_PER_TASK | PERF_COUNTER_TASK_USAGE)
#define HELD_PAGES	4000
#define HELD_BYTES	((long)HELD_PAGES * getpagesize())
#define IO_BYTES	123456
#define UNKNOWN		PERF_COUNTER_USAGE_UNKNOWN

/* A record or a row of a set with one event. */
struct usage_record {
	char task[sizeof(struct perf_counter_task)];
	struct perf_counter_value faults;
	struct perf_counter_usage usage;
};

static struct perf_counter_ring *ring;

static int open_usage_set(struct worker *worker, __u32 flags)
{
	int fd = open_set(.id = worker->tid, .flags = USAGE_FLAGS | flags, .ring_size = RING_SIZE,
			  EVENTS(FAULTS));

	ring = ring_map(fd, RING_SIZE);
	return fd;
}

static struct usage_record read_usage_record(__u32 type)
{
	union record record = read_next_record(ring, type);
	struct usage_record result;

	EXPECT_EQ(sizeof(result), record.header.size);
	memcpy(&result, &record, sizeof(result));
	return result;
}

static struct perf_counter_usage read_live_usage(int fd, pid_t tid)
{
	struct usage_record rows[4];

	for (long i = check_errno(read_rows(fd, PERF_COUNTER_IOC_READ_TASKS, rows, 4)); i--;) {
		struct perf_counter_task task;

		memcpy(&task, rows[i].task, sizeof(task));
		EXPECT_EQ(sizeof(rows[i]), task.header.size);
		if (task.tid == tid)
			return rows[i].usage;
	}
	errx(1, "task %d has no row", tid);
}

static const char *get_proc_path(struct worker *worker, const char *name)
{
	static char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", worker->pid, worker->tid, name);
	return path;
}

static long transfer_bytes(long size)
{
	static char buffer[2 * IO_BYTES];
	int fd = check_syscall(open("/dev/zero", O_RDWR));

	check_syscall(read(fd, buffer, size));
	check_syscall(write(fd, buffer, 2 * size));
	return close(fd);
}

static long get_thread_time(long is_system)
{
	struct rusage usage;
	struct timeval *time = is_system ? &usage.ru_stime : &usage.ru_utime;

	check_syscall(getrusage(RUSAGE_THREAD, &usage));
	return time->tv_sec * NSEC_PER_SEC + time->tv_usec * 1000;
}

TEST_F(counter, null_events_address_detects_the_flag)
{
	EXPECT_EQ(-EFAULT, try_open(.flags = PERF_COUNTER_PER_TASK | PERF_COUNTER_TASK_USAGE,
				    EVENT_ARRAY(0, 1)));
}

TEST_F(counter, only_sets_with_the_flag_get_usage)
{
	struct worker *worker = spawn_child();
	int plain_fd = open_set(.id = worker->tid, .ring_size = RING_SIZE, EVENTS(FAULTS),
				.flags = PERF_COUNTER_INHERIT | PERF_COUNTER_PER_TASK);
	struct perf_counter_ring *plain = ring_map(plain_fd, RING_SIZE);
	const size_t task_size = sizeof(struct perf_counter_task);

	open_usage_set(worker, 0);
	call_in_worker(worker, exec_self, 0);
	stop_worker(spawn_worker(worker, create_process), 0);

	read_usage_record(PERF_COUNTER_RECORD_EXEC);
	EXPECT_EQ(task_size, read_next_record(ring, PERF_COUNTER_RECORD_FORK).header.size);
	read_usage_record(PERF_COUNTER_RECORD_EXIT);
	EXPECT_EQ(task_size, read_next_record(plain, PERF_COUNTER_RECORD_EXEC).header.size);
	EXPECT_EQ(task_size, read_next_record(plain, PERF_COUNTER_RECORD_FORK).header.size);
	EXPECT_EQ(task_size + sizeof(struct perf_counter_value),
		  read_next_record(plain, PERF_COUNTER_RECORD_EXIT).header.size);
}

static long touch_pages_and_exec(long pages)
{
	touch_pages(pages);
	return exec_self(0);
}

/* The worker does not sleep between its faults and its exec, so no switch updates its counts. */
TEST_F(counter, exec_record_has_current_values)
{
	struct worker *worker = spawn_child();
	int fd = open_usage_set(worker, 0);
	struct usage_record exec, exit;

	call_in_worker(worker, touch_pages_and_exec, 500);
	exec = read_usage_record(PERF_COUNTER_RECORD_EXEC);
	EXPECT_BETWEEN(500, exec.faults.value, 550);
	call_in_worker(worker, touch_pages, 300);
	stop_worker(worker, 0);
	exit = read_usage_record(PERF_COUNTER_RECORD_EXIT);
	EXPECT_LE(exec.faults.value + 300, exit.faults.value);
	EXPECT_EQ(read_value(fd), exit.faults.value);
}

TEST_F(counter, exec_that_enables_the_set_has_no_counts)
{
	int program = copy_worker_program(04755);

	for (int set_id = 0; set_id < 2; set_id++) {
		struct worker *worker = spawn_child();
		struct usage_record exec;

		open_usage_set(worker, PERF_COUNTER_ENABLE_ON_EXEC);
		call_in_worker(worker, exec_self, set_id ? program : 0);
		exec = read_usage_record(PERF_COUNTER_RECORD_EXEC);
		EXPECT_EQ(0, exec.faults.time_enabled);
		EXPECT_LT(0, exec.usage.user_time + exec.usage.system_time);
	}
}

TEST_F(counter, io_bytes_are_those_of_the_thread)
{
	struct worker *leader = spawn_child(), *thread;
	int fd = open_usage_set(leader, 0);
	struct perf_counter_usage usage;

	call_in_worker(leader, transfer_bytes, 1000);
	thread = spawn_worker(leader, create_thread);
	read_next_record(ring, PERF_COUNTER_RECORD_FORK);
	call_in_worker(thread, transfer_bytes, IO_BYTES);
	usage = read_live_usage(fd, thread->tid);
	EXPECT_EQ(read_field(get_proc_path(thread, "io"), "rchar:"), usage.read_bytes);
	EXPECT_EQ(read_field(get_proc_path(thread, "io"), "wchar:"), usage.write_bytes);

	stop_worker(thread, 0);
	usage = read_usage_record(PERF_COUNTER_RECORD_EXIT).usage;
	EXPECT_EQ(IO_BYTES, usage.read_bytes);
	EXPECT_EQ(2 * IO_BYTES, usage.write_bytes);
	EXPECT_EQ(1000, read_live_usage(fd, leader->tid).read_bytes);
}

TEST_F(counter, times_agree_with_getrusage)
{
	struct worker *worker = spawn_child();
	int fd = open_usage_set(worker, 0);
	struct perf_counter_usage usage;
	long user_time, system_time;
	struct rusage final;

	call_in_worker(worker, consume_cpu_time, 100 * NSEC_PER_MSEC);
	call_in_worker(worker, touch_pages, HELD_PAGES);
	user_time = call_in_worker(worker, get_thread_time, false);
	system_time = call_in_worker(worker, get_thread_time, true);
	usage = read_live_usage(fd, worker->tid);
	/* The first field of schedstat is the runtime, which the two times divide. */
	EXPECT_EQ(read_number(get_proc_path(worker, "schedstat")),
		  usage.user_time + usage.system_time);
	EXPECT_BETWEEN(user_time, usage.user_time,
		       call_in_worker(worker, get_thread_time, false) + 999);
	EXPECT_BETWEEN(system_time, usage.system_time,
		       call_in_worker(worker, get_thread_time, true) + 999);

	stop_worker(worker, 0);
	check_syscall(wait4(worker->pid, nullptr, 0, &final));
	usage = read_usage_record(PERF_COUNTER_RECORD_EXIT).usage;
	EXPECT_LE(user_time, usage.user_time);
	EXPECT_LE(system_time, usage.system_time);
	EXPECT_BETWEEN(100 * NSEC_PER_MSEC, usage.user_time + usage.system_time,
		       (final.ru_utime.tv_sec + final.ru_stime.tv_sec) * NSEC_PER_SEC +
		       (final.ru_utime.tv_usec + final.ru_stime.tv_usec + 2) * 1000);
}

TEST_F(counter, runqueue_time_agrees_with_schedstat)
{
	struct worker *worker = spawn_on_cpu(0), *competitor = spawn_on_cpu(0);
	int fd = open_usage_set(worker, 0);
	long expected;

	start_call(competitor, execute_instructions, LONG_MAX);
	call_in_worker(worker, consume_cpu_time, 100 * NSEC_PER_MSEC);
	kill_child(competitor);
	expected = read_field(get_proc_path(worker, "schedstat"), " ");
	EXPECT_LT(10 * NSEC_PER_MSEC, expected);
	EXPECT_EQ(expected, read_live_usage(fd, worker->tid).runqueue_time);
	stop_worker(worker, 0);
	EXPECT_LE(expected, read_usage_record(PERF_COUNTER_RECORD_EXIT).usage.runqueue_time);
}

TEST_F(counter, peak_rss_belongs_to_the_address_space)
{
	struct worker *leader = spawn_child(), *thread;
	int fd = open_usage_set(leader, 0);
	long peak;

	thread = spawn_worker(leader, create_thread);
	read_next_record(ring, PERF_COUNTER_RECORD_FORK);
	call_in_worker(leader, touch_pages, HELD_PAGES);
	peak = read_field(get_proc_path(leader, "status"), "VmHWM:") * 1024;
	EXPECT_LT(HELD_BYTES * 9 / 10, peak);
	EXPECT_EQ(peak, read_live_usage(fd, leader->tid).peak_rss);
	stop_worker(thread, 0);
	EXPECT_EQ(peak, read_usage_record(PERF_COUNTER_RECORD_EXIT).usage.peak_rss);

	call_in_worker(leader, exec_self, 0);
	EXPECT_EQ(peak, read_usage_record(PERF_COUNTER_RECORD_EXEC).usage.peak_rss);
	/* These pages are never unmapped, so the kernel's own mark does not include them. */
	call_in_worker(leader, fault_in_pages, HELD_PAGES / 4);
	stop_worker(leader, 0);
	EXPECT_BETWEEN(HELD_BYTES / 4, read_usage_record(PERF_COUNTER_RECORD_EXIT).usage.peak_rss,
		       HELD_BYTES * 3 / 4);
}

static int exec_worker(void *worker)
{
	this_worker = worker;
	return exec_self(0);
}

static int exit_immediately(void *unused)
{
	return 0;
}

static long call_in_vfork_child(int (*function)(void *), void *argument)
{
	struct worker *caller = this_worker;

	check_syscall(clone(function, map_pages(16) + 16 * getpagesize(),
			    CLONE_VM | CLONE_VFORK | SIGCHLD, argument));
	/* The child has used the caller's thread-local storage. */
	this_worker = caller;
	return 0;
}

static long vfork_and_exec(long index)
{
	return call_in_vfork_child(exec_worker, &pool[index]);
}

static long vfork_and_exit(long unused)
{
	call_in_vfork_child(exit_immediately, nullptr);
	return wait(nullptr);
}

TEST_F(counter, vfork_child_excludes_memory_of_parent)
{
	struct worker *parent = spawn_child(), *child;

	open_usage_set(parent, 0);
	call_in_worker(parent, fault_in_pages, HELD_PAGES);
	call_in_worker(parent, vfork_and_exit, 0);
	read_next_record(ring, PERF_COUNTER_RECORD_FORK);
	EXPECT_EQ(0, read_usage_record(PERF_COUNTER_RECORD_EXIT).usage.peak_rss);

	child = spawn_worker(parent, vfork_and_exec);
	read_next_record(ring, PERF_COUNTER_RECORD_FORK);
	EXPECT_EQ(0, read_usage_record(PERF_COUNTER_RECORD_EXEC).usage.peak_rss);
	stop_worker(child, 0);
	EXPECT_BETWEEN(1, read_usage_record(PERF_COUNTER_RECORD_EXIT).usage.peak_rss, HELD_BYTES / 2);
}

TEST_F(counter, detach_record_describes_the_old_program)
{
	int program = copy_worker_program(04755);
	struct perf_counter_usage usage;
	struct worker *worker;

	set_paranoid(2);
	switch_user(NOBODY);
	worker = spawn_child();
	open_usage_set(worker, PERF_COUNTER_COMMAND_LINE);
	call_in_worker(worker, transfer_bytes, IO_BYTES);
	call_in_worker(worker, fault_in_pages, HELD_PAGES);
	call_in_worker(worker, exec_self, program);
	usage = read_usage_record(PERF_COUNTER_RECORD_DETACH).usage;
	EXPECT_EQ(2 * IO_BYTES, usage.write_bytes);
	EXPECT_BETWEEN(HELD_BYTES, usage.peak_rss, 2 * HELD_BYTES);
	stop_worker(worker, 0);
	EXPECT_TRUE(ring_is_empty(ring));
}

static void expect_io_is_hidden(int fd, struct worker *worker)
{
	struct perf_counter_usage usage = read_live_usage(fd, worker->tid);

	EXPECT_EQ(-EACCES, get_result_or_errno(open(get_proc_path(worker, "io"), O_RDONLY)));
	EXPECT_EQ(UNKNOWN, usage.read_bytes);
	EXPECT_EQ(UNKNOWN, usage.write_bytes);
	stop_worker(worker, 0);
	usage = read_usage_record(PERF_COUNTER_RECORD_EXIT).usage;
	EXPECT_EQ(UNKNOWN, usage.read_bytes);
	EXPECT_EQ(UNKNOWN, usage.write_bytes);
	EXPECT_BETWEEN(1, usage.peak_rss, HELD_BYTES);
}

TEST_F(counter, cap_perfmon_does_not_reveal_io)
{
	struct worker *worker = spawn_child();

	set_paranoid(2);
	check_syscall(prctl(PR_SET_KEEPCAPS, 1));
	switch_user(NOBODY);
	set_only_capability(CAP_PERFMON);
	expect_io_is_hidden(open_usage_set(worker, 0), worker);
}

static long clear_dumpable(long unused)
{
	return check_syscall(prctl(PR_SET_DUMPABLE, 0));
}

TEST_F(counter, undumpable_member_does_not_reveal_io)
{
	struct worker *worker;
	int fd;

	set_paranoid(2);
	switch_user(NOBODY);
	worker = spawn_child();
	fd = open_usage_set(worker, 0);
	EXPECT_EQ(0, read_live_usage(fd, worker->tid).write_bytes);
	call_in_worker(worker, clear_dumpable, 0);
	expect_io_is_hidden(fd, worker);
}

TEST_HARNESS_MAIN
