// SPDX-License-Identifier: GPL-2.0
/* Sets on a cgroup and its descendants. */
#include "pmu.h"

#define CGROUP(fd) .target = PERF_COUNTER_TARGET_CGROUP, .id = (fd)

static struct worker *spawn_in_cgroup(int cgroup)
{
	struct worker *worker = spawn_on_cpu(0);

	check_errno(cgroup_move(cgroup, worker->pid));
	prefault_worker(worker);
	return worker;
}

TEST_F(counter, only_descendants_are_counted)
{
	int top = open_test_cgroup(), left = cgroup_create(top, "left");
	int top_fd = open_set(CGROUP(top), EVENTS(FAULTS));
	int left_fd = open_set(CGROUP(left), EVENTS(FAULTS));
	int second_left_fd = open_set(CGROUP(left), EVENTS(FAULTS));
	struct worker *in_top = spawn_in_cgroup(top), *in_left = spawn_in_cgroup(left);
	struct worker *descendant = spawn_in_cgroup(cgroup_create(left, "below"));
	struct worker *sibling = spawn_in_cgroup(cgroup_create(top, "right"));

	EXPECT_EQ(10, count_worker_faults(top_fd, in_top, 10));
	EXPECT_EQ(11, count_worker_faults(top_fd, descendant, 11));
	EXPECT_EQ(12, count_worker_faults(top_fd, sibling, 12));
	EXPECT_EQ(0, count_worker_faults(top_fd, spawn_child(), 13));
	EXPECT_EQ(0, count_worker_faults(left_fd, in_top, 14));
	EXPECT_EQ(15, count_worker_faults(left_fd, in_left, 15));
	EXPECT_EQ(16, count_worker_faults(left_fd, spawn_worker(descendant, create_process), 16));
	EXPECT_EQ(0, count_worker_faults(left_fd, sibling, 17));
	EXPECT_EQ(read_value(left_fd), read_value(second_left_fd));

	close(left_fd);
	EXPECT_EQ(18, count_worker_faults(second_left_fd, descendant, 18));
	check_syscall(ioctl(second_left_fd, PERF_COUNTER_IOC_DISABLE, 0));
	EXPECT_EQ(0, count_worker_faults(second_left_fd, descendant, 19));
	EXPECT_EQ(20, count_worker_faults(top_fd, descendant, 20));
}

TEST_F(counter, hardware_event_shared_with_task_set)
{
	const long length = scale_instructions(200000000);
	struct worker *member = spawn_in_cgroup(open_test_cgroup()), *unrelated = spawn_on_cpu(0);
	int fd, task;

	skip_unless_pmu();
	fd = open_set(CGROUP(open_test_cgroup()), EVENTS(get_workload_event()));
	task = open_set(.id = member->tid, EVENTS(get_workload_event()));
	start_call(unrelated, execute_instructions, length);
	call_in_worker(member, execute_instructions, length);
	finish_call(unrelated);
	EXPECT_INSTRUCTIONS(length, read_value(fd), 10000);
	EXPECT_INSTRUCTIONS(length, read_value(task), 10000);
	expect_not_multiplexed(fd, 1);
}

/* There is no context switch between the migration and the page faults. */
TEST_F(counter, caller_migrates_itself)
{
	int top = open_test_cgroup(), inside = cgroup_create(top, "inside");
	int outside = cgroup_create(top, "outside");
	int fd = open_set(CGROUP(inside), EVENTS(FAULTS));

	/* The first round faults in this code. */
	for (int round = 0; round < 6; round++) {
		__u64 before = read_value(fd);

		check_errno(cgroup_move(inside, 0));
		touch_pages(5);
		check_errno(cgroup_move(outside, 0));
		touch_pages(7);
		if (round)
			EXPECT_EQ(5, read_value(fd) - before);
	}
}

TEST_F(counter, running_task_is_migrated)
{
	int top = open_test_cgroup(), inside = cgroup_create(top, "inside");
	int fd = open_set(CGROUP(inside), EVENTS(SOFTWARE(CPU_CLOCK)));
	struct worker *worker = spawn_on_cpu(get_nprocs() - 1);
	__u64 left;

	pin_to_cpu(0);
	start_call(worker, execute_instructions, LONG_MAX);
	for (int round = 0; round < 5; round++) {
		ASSERT_EQ(0, cgroup_move(inside, worker->pid));
		left = read_value(fd);
		EXPECT_TRUE(wait_until(read_value(fd) > left));
		ASSERT_EQ(0, cgroup_move(top, worker->pid));
		left = read_value(fd);
		usleep(5000);
		EXPECT_EQ(left, read_value(fd));
	}
	kill_child(worker);
}

TEST_F(counter, cpu_mask_restricts_counting)
{
	struct worker *worker = spawn_in_cgroup(open_test_cgroup());
	int fd;

	skip_unless_smp();
	fd = open_set(CGROUP(open_test_cgroup()), .cpus = (uintptr_t)(__u8[]){ 1 << 1 },
		      .cpus_size = 1, EVENTS(FAULTS));
	EXPECT_EQ(0, count_worker_faults(fd, worker, 10));
	call_in_worker(worker, pin_to_cpu, 1);
	EXPECT_EQ(10, count_worker_faults(fd, worker, 10));
}

TEST_F(counter, set_outlives_cgroup)
{
	int cgroup = cgroup_create(open_test_cgroup(), "brief");
	int fd = open_set(CGROUP(cgroup), EVENTS(FAULTS, SNAPSHOT(LIVE_TASKS), SNAPSHOT(RSS)));
	struct worker *worker = spawn_in_cgroup(cgroup);
	struct counts counts;

	call_in_worker(worker, touch_pages, 50);
	kill_child(worker);
	close(cgroup);
	ASSERT_TRUE(wait_until(!rmdir(TEST_CGROUP "/brief")));
	counts = read_set(fd);
	EXPECT_LE(50, counts.values[0].value);
	EXPECT_EQ(0, counts.values[1].value);
	EXPECT_EQ(0, counts.values[2].value);
}

static long yield_repeatedly(long times)
{
	while (times--)
		sched_yield();
	return 0;
}

/* Instructions for each switch between two tasks that yield to each other. */
static long measure_switch_cost(struct worker *one, struct worker *other)
{
	int fd = open_set(.target = PERF_COUNTER_TARGET_CPUS,
			  EVENTS(SOFTWARE(CPU_CLOCK), SOFTWARE(CONTEXT_SWITCHES)));
	struct counts counts;

	start_call(one, yield_repeatedly, 1000);
	call_in_worker(other, yield_repeatedly, 1000);
	finish_call(one);
	counts = read_set(fd);
	close(fd);
	return counts.values[0].value / counts.values[1].value;
}

static int create_numbered_cgroup(int index)
{
	char path[PATH_MAX];

	close(open_test_cgroup());
	snprintf(path, sizeof(path), TEST_CGROUP "/%d", index);
	return cgroup_create(AT_FDCWD, path);
}

TEST_F(counter, two_hundred_cgroups_are_counted_separately)
{
	const int count = MIN(scale_count(2000), 200), last = count - 1;
	struct worker *worker = spawn_in_cgroup(create_numbered_cgroup(0));
	int fds[200];

	for (int i = 0; i < count; i++)
		fds[i] = open_set(CGROUP(create_numbered_cgroup(i)), EVENTS(FAULTS));

	EXPECT_EQ(10, count_worker_faults(fds[0], worker, 10));
	ASSERT_EQ(0, cgroup_move(create_numbered_cgroup(last), worker->pid));
	EXPECT_EQ(11, count_worker_faults(fds[last], worker, 11));
	for (int i = 1; i < last; i++)
		EXPECT_EQ(0, read_set(fds[i]).values[0].time_enabled);
}

TEST_F(counter, switch_cost_is_independent_of_cgroup_count)
{
	struct worker *inside, *outside;
	long base_cost;

	skip_unless_icount();
	outside = spawn_on_cpu(0);
	inside = spawn_in_cgroup(create_numbered_cgroup(0));
	open_set(CGROUP(create_numbered_cgroup(0)), EVENTS(FAULTS));
	/* Under SCHED_FIFO, every sched_yield() is a context switch. */
	call_in_worker(inside, set_fifo_priority, 1);
	call_in_worker(outside, set_fifo_priority, 1);
	set_fifo_priority(1);
	base_cost = measure_switch_cost(inside, outside);

	for (int i = 1; i < 200; i++)
		open_set(CGROUP(create_numbered_cgroup(i)), EVENTS(FAULTS));
	EXPECT_NEAR(base_cost, measure_switch_cost(inside, outside), 20);
}

TEST_HARNESS_MAIN
