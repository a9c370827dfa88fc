// SPDX-License-Identifier: GPL-2.0
/* Hardware events: mode filters, sharing, lazy switching, multiplexing and groups. */
#include "pmu.h"

#define MAX_EVENTS PERF_COUNTER_MAX_EVENTS

/* Opens a set that fills the PMU: the workload event, then raw events from index @first. */
static int open_full_set(struct worker *worker, int capacity, int first)
{
	struct perf_counter_event events[MAX_EVENTS] = { get_workload_event() };

	fill_raw_events(events + 1, capacity - 1, first);
	return open_set(.id = worker->tid, EVENT_ARRAY(events, capacity));
}

static long make_syscalls(long times)
{
	while (times--)
		syscall(__NR_getppid);
	return 0;
}

TEST_F(counter, user_and_kernel_filters)
{
	const long length = scale_instructions(100000000);
	struct perf_counter_event user = get_workload_event(), kernel = user, both = user;
	struct worker *worker = spawn_child();
	struct counts counts;
	int fd;

	skip_unless_pmu();
	kernel.flags = KERNEL_ONLY;
	both.flags = 0;
	fd = open_set(.id = worker->tid, EVENTS(user, kernel, both));
	call_in_worker(worker, execute_instructions, length);
	call_in_worker(worker, make_syscalls, 100);
	counts = read_set(fd);

	EXPECT_INSTRUCTIONS(length, counts.values[0].value, 10000);
	EXPECT_LT(0, counts.values[1].value);
	EXPECT_LT(0, counts.values[2].value);
	if (has_icount()) {
		EXPECT_BETWEEN(100 * 100, counts.values[1].value, length / 50);
		EXPECT_NEAR(counts.values[0].value + counts.values[1].value, counts.values[2].value,
			    10000);
		EXPECT_NEAR(counts.values[2].time_running, counts.values[2].value, 10000);
	}
	expect_not_multiplexed(fd, 3);
}

#ifdef __aarch64__
TEST_F(counter, raw_events)
{
	const long length = scale_instructions(100000000);
	struct worker *worker = spawn_child();
	int fd;

	skip_unless_pmu();
	fd = open_set(.id = worker->tid,
		      EVENTS(EVENT(RAW, has_icount() ? 0x08 : 0x11, .flags = USER_ONLY),
			     EVENT(RAW, 0x11, .flags = USER_ONLY), CYCLES));
	call_in_worker(worker, execute_instructions, length);
	for (int i = 0; i < 3; i++)
		EXPECT_INSTRUCTIONS(length, read_set(fd).values[i].value, 10000);
}
#endif

/* Support varies by PMU, so each cache event must either be rejected or run. */
TEST_F(counter, cache_events)
{
	for (int i = 0; i < 7 * 3 * 2; i++) {
		int fd = try_open(EVENTS(EVENT(CACHE, i / 6 | i / 2 % 3 << 8 | i % 2 << 16)));

		if (fd < 0) {
			EXPECT_EQ(-ENOENT, fd);
		} else {
			execute_instructions(1000);
			expect_not_multiplexed(fd, 1);
			close(fd);
		}
	}
}

TEST_F(counter, self_monitoring_read)
{
	const long length = scale_instructions(20000000);
	__u64 last = 0;
	int fd;

	skip_unless_pmu();
	fd = open_set(EVENTS(get_workload_event()));
	for (int i = 0; i < 5; i++) {
		__u64 value;

		execute_instructions(length);
		value = read_value(fd);
		EXPECT_INSTRUCTIONS(length, value - last, 10000);
		last = value;
	}
	expect_not_multiplexed(fd, 1);
}

TEST_F(counter, twelve_sets_share_their_counters)
{
	const long length = scale_instructions(100000000);
	int capacity = probe_pmu_capacity(), fds[12];
	struct worker *worker = spawn_child();

	for (int i = 0; i < 12; i++)
		fds[i] = open_full_set(worker, capacity, 0);
	call_in_worker(worker, execute_instructions, length);
	for (int i = 0; i < 12; i++) {
		expect_not_multiplexed(fds[i], capacity);
		EXPECT_INSTRUCTIONS(length, read_value(fds[i]), 10000);
	}

	for (int i = 0; i < 11; i++)
		close(fds[i]);
	call_in_worker(worker, execute_instructions, length);
	expect_not_multiplexed(fds[11], capacity);
	EXPECT_INSTRUCTIONS(2 * length, read_value(fds[11]), 10000);
}

TEST_F(counter, duplicate_events_share_one_counter)
{
	const long length = scale_instructions(100000000);
	struct perf_counter_event events[MAX_EVENTS];
	struct worker *worker = spawn_child();
	int fd;

	skip_unless_pmu();
	for (int i = 0; i < MAX_EVENTS; i++)
		events[i] = get_workload_event();
	fd = open_set(.id = worker->tid, EVENT_ARRAY(events, MAX_EVENTS));
	call_in_worker(worker, execute_instructions, length);
	expect_not_multiplexed(fd, MAX_EVENTS);
	EXPECT_INSTRUCTIONS(length, read_set(fd).values[MAX_EVENTS - 1].value, 10000);
}

static long execute_and_yield(long instructions)
{
	for (int i = 0; i < 50; i++) {
		execute_instructions(instructions / 50);
		sched_yield();
	}
	return 0;
}

TEST_F(counter, two_trees_that_each_fill_the_pmu)
{
	const long length = scale_instructions(200000000);
	int capacity = probe_pmu_capacity(), fds[2];
	struct worker *workers[2];

	for (int i = 0; i < 2; i++) {
		workers[i] = spawn_on_cpu(0);
		fds[i] = open_full_set(workers[i], capacity, i * capacity);
	}
	for (int i = 0; i < 2; i++)
		start_call(workers[i], execute_and_yield, length * (i + 1));
	for (int i = 0; i < 2; i++) {
		finish_call(workers[i]);
		expect_not_multiplexed(fds[i], capacity);
		EXPECT_INSTRUCTIONS(length * (i + 1), read_value(fds[i]), 10000);
	}
}

/* Keeps a worker busy until each of the first @count events has been scheduled. */
static struct counts run_until_all_ran(int fd, struct worker *worker, int count)
{
	struct counts counts;

	for (int round = 0, ran = 0; ran < count; round++) {
		ASSERT_GT(100, round);
		call_in_worker(worker, consume_cpu_time, 50 * NSEC_PER_MSEC);
		counts = read_set(fd);
		while (ran < count && counts.values[ran].time_running)
			ran++;
	}
	return counts;
}

TEST_F(counter, more_events_than_counters_rotate)
{
	const long length = scale_instructions(1000000000);
	int capacity = probe_pmu_capacity(), count = 2 * capacity + 2, fd;
	struct perf_counter_event events[MAX_EVENTS];
	struct worker *worker = spawn_child();
	struct counts counts;

	fill_raw_events(events, count, 0);
	events[0] = get_workload_event();
	events[count - 1] = HARDWARE(CYCLES);
	events[count] = SOFTWARE(TASK_CLOCK);
	fd = open_set(.id = worker->tid, EVENT_ARRAY(events, count + 1));
	call_in_worker(worker, execute_instructions, length);
	counts = has_icount() ? read_set(fd) : run_until_all_ran(fd, worker, count);

	EXPECT_INSTRUCTIONS(length, get_scaled_value(counts.values[0]), 100);
	EXPECT_INSTRUCTIONS(length, get_scaled_value(counts.values[count - 1]), 100);
	/* The last event may have the cycle counter to itself. */
	for (int i = 1; i < count - 1; i++) {
		__u64 enabled = counts.values[i].time_enabled;

		EXPECT_BETWEEN(has_icount() ? enabled / 3 : 1, counts.values[i].time_running,
			       has_icount() ? enabled * 6 / 10 : enabled - 1);
	}
	EXPECT_EQ(counts.values[count].time_enabled, counts.values[count].time_running);
}

TEST_F(counter, concurrent_sets_are_multiplexed)
{
	const long length = scale_instructions(500000000);
	int capacity = probe_pmu_capacity(), fds[2];
	struct worker *worker = spawn_child();

	for (int i = 0; i < 2; i++)
		fds[i] = open_full_set(worker, capacity, i * capacity);
	call_in_worker(worker, execute_instructions, length);
	for (int i = 0; i < 2; i++)
		EXPECT_INSTRUCTIONS(length, get_scaled_value(read_set(fds[i]).values[0]), 100);
	for (int i = 0; i < 2; i++)
		run_until_all_ran(fds[i], worker, capacity);

	/* A disabled set is excluded from the rotation. */
	check_syscall(ioctl(fds[0], PERF_COUNTER_IOC_DISABLE, 0));
	check_syscall(ioctl(fds[1], PERF_COUNTER_IOC_RESET, 0));
	call_in_worker(worker, execute_instructions, length / 10);
	expect_not_multiplexed(fds[1], capacity);
}

TEST_F(counter, cpu_set_has_priority_over_task_set)
{
	int capacity = probe_pmu_capacity(), count = 2 * capacity, cpu_fd, task_fd;
	struct perf_counter_event events[MAX_EVENTS];
	struct worker *worker = spawn_on_cpu(0);

	fill_raw_events(events, count, 0);
	task_fd = open_set(.id = worker->tid, EVENT_ARRAY(events, count));
	fill_raw_events(events, capacity - 1, count);
	cpu_fd = open_set(.target = PERF_COUNTER_TARGET_CPUS, EVENT_ARRAY(events, capacity - 1));
	run_until_all_ran(task_fd, worker, count);
	expect_not_multiplexed(cpu_fd, capacity - 1);
}

static long execute_and_sleep(long times)
{
	while (times--) {
		execute_instructions(200000);
		usleep(100);
	}
	return 0;
}

/* The task never runs for a whole multiplexing interval. */
TEST_F(counter, a_task_that_sleeps_often_still_rotates)
{
	int count = 3 * probe_pmu_capacity(), fd, ran = 0;
	struct perf_counter_event events[MAX_EVENTS];
	struct worker *worker = spawn_child();

	fill_raw_events(events, count, 0);
	fd = open_set(.id = worker->tid, EVENT_ARRAY(events, count));
	for (int round = 0; round < 20 && ran < count; round++) {
		call_in_worker(worker, execute_and_sleep, 100);
		while (ran < count && read_set(fd).values[ran].time_running)
			ran++;
	}
	EXPECT_EQ(count, ran);
}

/*
 * No two of the three groups fit together.  Each has a clock, and all share their
 * leader's event.
 */
TEST_F(counter, group_is_scheduled_atomically)
{
	int size = probe_pmu_capacity() + 1, fd;
	struct perf_counter_event events[MAX_EVENTS];
	struct worker *worker = spawn_child();
	struct counts counts;
	__u64 running = 0;

	for (int first = 0; first < 3 * size; first += size) {
		fill_raw_events(events + first, size, first);
		events[first] = get_workload_event();
		events[first + 1] = SOFTWARE(TASK_CLOCK);
		make_group(events + first, size);
	}
	fd = open_set(.id = worker->tid, EVENT_ARRAY(events, 3 * size));
	call_in_worker(worker, execute_instructions, scale_instructions(300000000));
	counts = run_until_all_ran(fd, worker, 3 * size);

	for (int first = 0; first < 3 * size; first += size) {
		struct perf_counter_value *group = &counts.values[first];

		for (int i = 1; i < size; i++)
			EXPECT_EQ(group[0].time_running, group[i].time_running);
		EXPECT_EQ(group[0].time_running, group[1].value);
		EXPECT_INSTRUCTIONS(group[0].time_running, group[0].value, 20);
		running += group[0].time_running;
	}
	EXPECT_GE(counts.values[0].time_enabled, running);
}

TEST_F(counter, oversized_group_does_not_block_other_events)
{
	const long length = scale_instructions(100000000);
	int size = probe_pmu_capacity() + 1, fd;
	struct perf_counter_event events[MAX_EVENTS] = { SOFTWARE(TASK_CLOCK) };
	struct worker *worker = spawn_child();
	struct counts counts;

	fill_raw_events(events + 1, size, 0);
	make_group(events, size + 1);
	events[size + 1] = get_workload_event();
	fd = open_set(.id = worker->tid, EVENT_ARRAY(events, size + 2));
	call_in_worker(worker, execute_instructions, length);
	counts = read_set(fd);

	for (int i = 0; i <= size; i++) {
		EXPECT_EQ(0, counts.values[i].value);
		EXPECT_EQ(0, counts.values[i].time_running);
		EXPECT_LT(0, counts.values[i].time_enabled);
	}
	EXPECT_INSTRUCTIONS(length, counts.values[size + 1].value, 10000);
	EXPECT_EQ(counts.values[size + 1].time_enabled, counts.values[size + 1].time_running);
}

/* There are more oversized groups than the kernel tries to schedule in one rotation. */
TEST_F(counter, many_oversized_groups_starve_no_event)
{
	int size = probe_pmu_capacity() + 1, fd = -1;
	struct perf_counter_event events[MAX_EVENTS];
	struct worker *worker = spawn_child();

	for (int group = 0; group < 8; group++) {
		fill_raw_events(events, size, group * size);
		make_group(events, size);
		open_set(.id = worker->tid, EVENT_ARRAY(events, size));
		if (group == 3)
			fd = open_set(.id = worker->tid, EVENTS(make_raw_event(8 * size)));
	}
	EXPECT_LT(0, run_until_all_ran(fd, worker, 1).values[0].time_running);
}

/* Idle hardware events are stopped, and those that no set uses are freed. */
TEST_F(counter, counting_resumes_after_idle_release)
{
	const long length = scale_instructions(100000000);
	struct worker *worker = spawn_child();
	int fd;

	skip_unless_pmu();
	fd = open_set(.id = worker->tid, EVENTS(get_workload_event()));
	call_in_worker(worker, execute_instructions, length);
	usleep(400000);
	call_in_worker(worker, execute_instructions, length);
	EXPECT_INSTRUCTIONS(2 * length, read_value(fd), 10000);
	expect_not_multiplexed(fd, 1);

	close(fd);
	usleep(1500000);
	fd = open_set(.id = worker->tid, EVENTS(get_workload_event(), FAULTS));
	call_in_worker(worker, execute_instructions, length);
	EXPECT_INSTRUCTIONS(length, read_value(fd), 10000);
	call_in_worker(worker, touch_pages, 10);
	EXPECT_LE(10, read_set(fd).values[1].value);
}

TEST_HARNESS_MAIN
