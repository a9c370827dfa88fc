// SPDX-License-Identifier: GPL-2.0
/* Each software event, compared with a known answer or with the statistics in /proc. */
#include <linux/mount.h>
#include <sys/uio.h>

#include "test.h"

/* Event indices in the set of count_faults(). */
enum { ALL = 0, MINOR = 3, MAJOR = 6, MAJOR_IN_KERNEL = 7 };

/* Returns the page faults of a worker's second call of @function. */
static struct counts count_faults(long (*function)(long), long argument)
{
	struct worker *worker = spawn_child();
	int fd;

	call_in_worker(worker, function, argument);
	fd = open_set(.id = worker->tid,
		      EVENTS(SOFTWARE(PAGE_FAULTS),
			     SOFTWARE(PAGE_FAULTS, .flags = USER_ONLY),
			     SOFTWARE(PAGE_FAULTS, .flags = KERNEL_ONLY),
			     SOFTWARE(MINOR_FAULTS),
			     SOFTWARE(MINOR_FAULTS, .flags = USER_ONLY),
			     SOFTWARE(MINOR_FAULTS, .flags = KERNEL_ONLY),
			     SOFTWARE(MAJOR_FAULTS),
			     SOFTWARE(MAJOR_FAULTS, .flags = KERNEL_ONLY)));
	call_in_worker(worker, function, argument);
	return read_set(fd);
}

/* Causes 30 page faults in user mode and @pages in kernel mode. */
static long fault_in_both_modes(long pages)
{
	char *map = map_pages(pages);

	for (long i = 0; i < pages; i++)
		check_syscall(syscall(__NR_getcpu, map + i * getpagesize(), nullptr, nullptr));
	return touch_pages(30);
}

TEST_F(counter, faults_by_mode)
{
	static const int expected[] = { 50, 30, 20, 50, 30, 20, 0, 0 };
	struct counts counts = count_faults(fault_in_both_modes, 20);

	for (int i = 0; i < ARRAY_SIZE(expected); i++)
		EXPECT_EQ(expected[i], counts.values[i].value);
}

static sigjmp_buf segv_jump_buffer;

static void handle_segv(int signal)
{
	siglongjmp(segv_jump_buffer, 1);
}

static void touch_bad_address(char *address)
{
	if (!sigsetjmp(segv_jump_buffer, true))
		__atomic_store_n(address, 1, __ATOMIC_RELAXED);
}

static long touch_bad_addresses(long times)
{
	char *map = map_pages(1);

	check_syscall(munmap(map, 1));
	signal(SIGSEGV, handle_segv);
	while (times--)
		touch_bad_address(map);
	return 0;
}

TEST_F(counter, a_bad_address_is_neither_minor_nor_major)
{
	struct counts counts = count_faults(touch_bad_addresses, 10);

	EXPECT_EQ(10, counts.values[ALL].value);
	EXPECT_EQ(0, counts.values[MINOR].value);
	EXPECT_EQ(0, counts.values[MAJOR].value);
}

static long populate_pages(long pages)
{
	struct iovec local = { &pages, 1 }, remote = { map_pages(1), 1 };

	check_syscall(process_vm_writev(getpid(), &local, 1, &remote, 1, 0));
	return check_syscall(madvise(map_pages(pages), pages * getpagesize(), MADV_POPULATE_WRITE));
}

TEST_F(counter, get_user_pages_is_not_counted)
{
	struct counts counts = count_faults(populate_pages, 20);

	EXPECT_EQ(0, counts.values[ALL].value);
	EXPECT_EQ(0, counts.values[MINOR].value);
}

/* Reading a hole in a ramfs file is a major fault, and needs no disk. */
static long fault_from_file(long pages)
{
	int context = check_syscall(syscall(__NR_fsopen, "ramfs", 0)), root, file;
	size_t size = pages * getpagesize();
	char *map;

	check_syscall(syscall(__NR_fsconfig, context, FSCONFIG_CMD_CREATE, nullptr, nullptr, 0));
	root = check_syscall(syscall(__NR_fsmount, context, 0, 0));
	file = check_syscall(openat(root, "file", O_CREAT | O_RDWR, 0));
	check_syscall(ftruncate(file, size));
	map = (char *)check_syscall(mmap(nullptr, size, PROT_READ, MAP_SHARED, file, 0));
	check_syscall(madvise(map, size, MADV_RANDOM));
	for (long i = 0; i < pages; i++)
		__atomic_load_n(&map[i * getpagesize()], __ATOMIC_RELAXED);
	return touch_pages(3);
}

TEST_F(counter, major_faults)
{
	struct counts counts = count_faults(fault_from_file, 8);

	EXPECT_EQ(8, counts.values[MAJOR].value);
	EXPECT_EQ(0, counts.values[MAJOR_IN_KERNEL].value);
	EXPECT_EQ(3, counts.values[MINOR].value);
	EXPECT_EQ(8 + 3, counts.values[ALL].value);
}

static long sleep_repeatedly(long times)
{
	while (times--)
		usleep(1000);
	return 0;
}

static long read_proc_switches(struct worker *worker)
{
	char path[64];

	/* This file is read only once the task is off its CPU. */
	snprintf(path, sizeof(path), "/proc/%d/syscall", worker->tid);
	wait_until(strcmp(read_text(path), "running"));
	snprintf(path, sizeof(path), "/proc/%d/status", worker->tid);
	return read_field(path, "\nvoluntary_ctxt_switches:") +
	       read_field(path, "\nnonvoluntary_ctxt_switches:");
}

TEST_F(counter, switch_is_counted_for_outgoing_task)
{
	struct worker *worker = spawn_on_cpu(0);
	long before = read_proc_switches(worker), expected;
	int fd = open_set(.id = worker->tid,
			  EVENTS(SOFTWARE(CONTEXT_SWITCHES),
				 SOFTWARE(CONTEXT_SWITCHES, .flags = USER_ONLY)));
	int own = open_set(.flags = PERF_COUNTER_DISABLED, EVENTS(SOFTWARE(CONTEXT_SWITCHES)));

	call_in_worker(worker, sleep_repeatedly, 30);
	expected = read_proc_switches(worker) - before;
	EXPECT_LT(0, expected);
	EXPECT_EQ(expected, read_value(fd));
	EXPECT_EQ(expected, read_set(fd).values[1].value);

	/* The set is enabled while running, so it sees a switch-out before any switch-in. */
	check_syscall(ioctl(own, PERF_COUNTER_IOC_ENABLE, 0));
	usleep(100000);
	EXPECT_LE(1, read_value(own));
}

/* The context stays scheduled in across a switch between members, which must still be counted. */
TEST_F(counter, switches_inside_a_tree)
{
	struct worker *one = spawn_on_cpu(0), *other = spawn_worker(one, create_thread);
	long before = read_proc_switches(one) + read_proc_switches(other), expected;
	int fd = open_set(.target = PERF_COUNTER_TARGET_PROCESS, .id = one->pid,
			  EVENTS(SOFTWARE(CONTEXT_SWITCHES)));

	start_call(one, consume_cpu_time, 30 * NSEC_PER_MSEC);
	call_in_worker(other, sleep_repeatedly, 30);
	finish_call(one);
	expected = read_proc_switches(one) + read_proc_switches(other) - before;
	EXPECT_LT(0, expected);
	EXPECT_EQ(expected, read_value(fd));
}

static long migrate_repeatedly(long times)
{
	for (long i = 1; i <= times; i++)
		pin_to_cpu(i % 2);
	return 0;
}

TEST_F(counter, migrations)
{
	struct worker *worker;
	int fd, own;

	skip_unless_smp();
	pin_to_cpu(0);
	worker = spawn_on_cpu(0);
	/* Migrations before the open are not counted. */
	call_in_worker(worker, migrate_repeatedly, 4);
	fd = open_set(.id = worker->tid, .flags = PERF_COUNTER_INHERIT,
		      EVENTS(SOFTWARE(CPU_MIGRATIONS)));
	own = open_set(EVENTS(SOFTWARE(CPU_MIGRATIONS)));
	call_in_worker(worker, migrate_repeatedly, 20);
	EXPECT_EQ(20, read_value(fd));

	/* A new task does not inherit its parent's migration count. */
	call_in_worker(spawn_worker(worker, create_process), migrate_repeatedly, 2);
	EXPECT_EQ(22, read_value(fd));

	/* The waker migrates a sleeping task, but the migration is counted for the woken task. */
	check_syscall(
		syscall(__NR_sched_setaffinity, worker->tid, sizeof(long), &(long){ 1 << 1 }));
	prefault_worker(worker);
	EXPECT_EQ(23, read_value(fd));
	EXPECT_EQ(0, read_value(own));
}

TEST_F(counter, clocks)
{
	struct worker *worker = spawn_child();
	__u64 start_time = get_time_ns();
	int fd = open_set(.id = worker->tid,
			  EVENTS(SOFTWARE(TASK_CLOCK), SOFTWARE(CPU_CLOCK),
				 SOFTWARE(TASK_CLOCK, .flags = KERNEL_ONLY)));
	struct counts counts;

	call_in_worker(worker, consume_cpu_time, 100 * NSEC_PER_MSEC);
	call_in_worker(worker, sleep_repeatedly, 20);
	counts = read_set(fd);
	EXPECT_BETWEEN(1, counts.values[0].value, get_time_ns() - start_time);
	if (has_icount())
		EXPECT_NEAR(100 * NSEC_PER_MSEC, counts.values[0].value, 100);
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(counts.values[0].value, counts.values[i].value);
		EXPECT_EQ(counts.values[0].value, counts.values[i].time_enabled);
		EXPECT_EQ(counts.values[0].value, counts.values[i].time_running);
	}
}

TEST_HARNESS_MAIN
