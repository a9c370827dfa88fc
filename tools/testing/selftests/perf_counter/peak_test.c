// SPDX-License-Identifier: GPL-2.0
/* The peaks of live-tasks and rss, and the cost of reading them, for tasks and cgroups. */
#include "test.h"

#define SNAPSHOTS	EVENTS(SNAPSHOT(LIVE_TASKS), SNAPSHOT(RSS))
#define NR_PAGES	MAX(scale_count(4000), 1200L)
/* A bound for the pages of an idle worker. */
#define IDLE_PAGES	MIN(1000L, NR_PAGES / 2)
/* A high-water mark omits the pages that per-CPU counters have not folded in. */
#define RSS_TOLERANCE	(3L * 32 * get_nprocs())

enum target { TASKS, CGROUP };

/* Defines a test for each kind of target. */
#define TEST_TARGETS(name) \
	static void check_##name(enum target target); \
	TEST_F(counter, name##_of_tasks) { check_##name(TASKS); } \
	TEST_F(counter, name##_of_cgroup) { check_##name(CGROUP); } \
	static void check_##name(enum target target)

/* Opens a set on @worker and its descendants. */
static int open_snapshots(enum target target, struct worker *worker)
{
	if (target == TASKS)
		return open_set(.id = worker->tid, .flags = PERF_COUNTER_INHERIT, SNAPSHOTS);
	check_errno(cgroup_move(cgroup_create(open_test_cgroup(), "leaf"), worker->pid));
	return open_set(.target = PERF_COUNTER_TARGET_CGROUP, .id = open_test_cgroup(), SNAPSHOTS);
}

static long read_peak_pages(int fd)
{
	return read_status(fd).peak_rss / getpagesize();
}

#define EXPECT_PEAK(fd, pages, nr_processes) \
	EXPECT_BETWEEN((pages) - RSS_TOLERANCE, read_peak_pages(fd), \
		       (pages) + (nr_processes) * IDLE_PAGES)

TEST_TARGETS(peak_live_tasks)
{
	struct worker *parent = spawn_child(), *child;
	int fd = open_snapshots(target, parent);

	EXPECT_EQ(1, read_status(fd).peak_live_tasks);
	for (int threads = 30; threads > 0; threads -= 10) {
		child = spawn_worker(parent, create_process);
		call_in_worker(child, create_idle_threads, threads);
		call_in_worker(child, exec_self, 0);
		stop_worker(child, 0);
	}
	EXPECT_EQ(1, read_value(fd));
	EXPECT_EQ(32, read_status(fd).peak_live_tasks);
	check_syscall(ioctl(fd, PERF_COUNTER_IOC_RESET, 0));
	EXPECT_EQ(1, read_status(fd).peak_live_tasks);
	stop_worker(parent, 0);
	EXPECT_EQ(0, read_value(fd));
	EXPECT_EQ(1, read_status(fd).peak_live_tasks);
}

TEST_TARGETS(rss_at_exit_and_exec)
{
	struct worker *worker = spawn_child();
	int fd = open_snapshots(target, worker);

	call_in_worker(worker, fault_in_pages, NR_PAGES);
	call_in_worker(worker, exec_self, 0);
	EXPECT_PEAK(fd, NR_PAGES, 1);
	call_in_worker(worker, fault_in_pages, 2 * NR_PAGES);
	kill_child(worker);
	EXPECT_EQ(0, read_set(fd).values[1].value);
	EXPECT_PEAK(fd, 2 * NR_PAGES, 1);
}

static long discard_pages(long pages)
{
	void *map = (void *)fault_in_pages(pages);

	return check_syscall(madvise(map, pages * getpagesize(), MADV_DONTNEED));
}

TEST_TARGETS(rss_below_an_earlier_high_water_mark)
{
	struct worker *worker = spawn_child();
	int fd;

	call_in_worker(worker, touch_pages, 3 * NR_PAGES);
	fd = open_snapshots(target, worker);
	EXPECT_PEAK(fd, 0, 1);
	call_in_worker(worker, touch_pages, NR_PAGES);
	EXPECT_PEAK(fd, NR_PAGES, 1);
	call_in_worker(worker, discard_pages, 2 * NR_PAGES);
	stop_worker(worker, 0);
	EXPECT_PEAK(fd, 2 * NR_PAGES, 1);
}

static long touch_file(long fd)
{
	memset(map_shared(NR_PAGES * getpagesize(), fd), 1, NR_PAGES * getpagesize());
	return 0;
}

/* Like reclaim, truncation takes pages away while the member does not run. */
TEST_TARGETS(rss_before_truncation)
{
	int memfd = check_syscall(memfd_create("pages", 0));
	int file = check_syscall(fcntl(memfd, F_DUPFD, POOL_FD + 1));
	struct worker *worker = spawn_child();
	int fd = open_snapshots(target, worker);

	check_syscall(ftruncate(file, NR_PAGES * getpagesize()));
	call_in_worker(worker, touch_file, file);
	check_syscall(ftruncate(file, 0));
	EXPECT_PEAK(fd, NR_PAGES, 1);
}

TEST_TARGETS(rss_of_concurrent_processes)
{
	struct worker *parent = spawn_child(), *children[3];
	int fd = open_snapshots(target, parent);

	for (int i = 0; i < 3; i++) {
		children[i] = spawn_worker(parent, create_process);
		call_in_worker(children[i], fault_in_pages, NR_PAGES);
	}
	for (int i = 0; i < 3; i++)
		stop_worker(children[i], 0);
	EXPECT_PEAK(fd, 3 * NR_PAGES, 4);

	call_in_worker(spawn_worker(parent, create_process), fault_in_pages, 3 * NR_PAGES);
	call_in_worker(parent, touch_pages, 2 * NR_PAGES);
	EXPECT_PEAK(fd, 5 * NR_PAGES, 2);
}

TEST_TARGETS(reset_clears_rss)
{
	struct worker *worker = spawn_child();
	int fd = open_snapshots(target, worker);
	__u64 bytes;

	call_in_worker(worker, touch_pages, NR_PAGES);
	EXPECT_PEAK(fd, NR_PAGES, 1);
	check_syscall(ioctl(fd, PERF_COUNTER_IOC_RESET, 0));
	bytes = read_set(fd).values[1].value;
	stop_worker(worker, 0);
	EXPECT_BETWEEN(bytes / getpagesize(), read_peak_pages(fd), IDLE_PAGES);
}

TEST_F(counter, rss_before_enable_on_exec_is_ignored)
{
	struct worker *worker = spawn_child();
	int fd = open_set(.id = worker->tid, .flags = PERF_COUNTER_ENABLE_ON_EXEC, SNAPSHOTS);

	call_in_worker(worker, touch_pages, NR_PAGES);
	call_in_worker(worker, fault_in_pages, NR_PAGES);
	EXPECT_EQ(0, read_peak_pages(fd));
	call_in_worker(worker, exec_self, 0);
	stop_worker(worker, 0);
	EXPECT_BETWEEN(1, read_peak_pages(fd), IDLE_PAGES);
}

TEST_F(counter, migration_between_cgroups)
{
	int top = open_test_cgroup(), inside = cgroup_create(top, "inside");
	int fd = open_set(.target = PERF_COUNTER_TARGET_CGROUP, .id = inside, SNAPSHOTS);
	struct worker *worker = spawn_child();

	call_in_worker(worker, touch_pages, 3 * NR_PAGES);
	call_in_worker(worker, create_idle_threads, 4);
	ASSERT_EQ(0, cgroup_move(inside, worker->pid));
	ASSERT_EQ(0, cgroup_move(cgroup_create(inside, "leaf"), worker->pid));
	EXPECT_EQ(5, read_value(fd));
	EXPECT_PEAK(fd, 0, 1);
	call_in_worker(worker, fault_in_pages, NR_PAGES);
	ASSERT_EQ(0, cgroup_move(cgroup_create(top, "outside"), worker->pid));
	call_in_worker(worker, create_idle_threads, 4);
	call_in_worker(worker, touch_pages, NR_PAGES);
	EXPECT_EQ(0, read_value(fd));
	EXPECT_EQ(5, read_status(fd).peak_live_tasks);
	EXPECT_PEAK(fd, NR_PAGES, 1);
}

static long count_read_instructions(int fd)
{
	int instructions_fd = open_set(EVENTS(HARDWARE(INSTRUCTIONS)));
	long min_cost = LONG_MAX;

	for (int i = 0; i < 5; i++) {
		long before = read_value(instructions_fd), cost;

		read_set(fd);
		read_status(fd);
		cost = read_value(instructions_fd) - before;
		min_cost = MIN(min_cost, cost);
	}
	close(instructions_fd);
	return min_cost;
}

TEST_TARGETS(read_cost)
{
	int fd = open_snapshots(target, spawn_child());
	long baseline;

	skip_unless(has_exact_instructions(), "exact instruction counts");
	baseline = count_read_instructions(fd);
	for (int i = 0; i < 50; i++)
		call_in_worker(spawn_child(), create_idle_threads, 10);
	EXPECT_NEAR(baseline, count_read_instructions(fd), 20);
}

TEST_HARNESS_MAIN
