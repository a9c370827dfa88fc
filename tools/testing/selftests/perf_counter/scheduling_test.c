// SPDX-License-Identifier: GPL-2.0
/* Event scheduling: each group that fits the PMU runs, whatever else uses the CPU's counters. */
#include "pmu.h"

TEST_F(counter, task_with_perf_event_is_scheduled)
{
	struct worker *worker = spawn_on_cpu(0);
	int fd;

	skip_unless_perf_event();
	skip_unless_pmu();
	pin_to_cpu(0);
	/* This keeps a hardware event running when the worker is switched in. */
	open_set(EVENTS(make_raw_event(0)));
	check_errno(
		perf_open(SOFTWARE(TASK_CLOCK), (struct perf_event_attr){}, worker->tid, -1, -1));
	fd = open_set(.id = worker->tid, EVENTS(make_raw_event(1)));
	call_in_worker(worker, consume_cpu_time, NSEC_PER_MSEC);
	expect_not_multiplexed(fd, 1);
}

TEST_F(counter, nested_set_rotates_across_short_time_slices)
{
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS];
	int count = 3 * probe_pmu_capacity(), fd, starved = count;
	struct worker *worker;

	pin_to_cpu(0);
	open_set(.flags = PERF_COUNTER_INHERIT, EVENTS(make_raw_event(count)));
	worker = spawn_on_cpu(0);
	fill_raw_events(events, count, 0);
	fd = open_set(.id = worker->tid, EVENT_ARRAY(events, count));
	for (int round = 0; starved && round < 500; round++) {
		struct counts counts;

		call_in_worker(worker, consume_cpu_time, NSEC_PER_MSEC / 10);
		counts = read_set(fd);
		starved = 0;
		for (int i = 0; i < count; i++)
			starved += !counts.values[i].time_running;
	}
	EXPECT_EQ(0, starved);
}

/* The group needs the dedicated cycle counter, which another event occupies at first. */
TEST_F(counter, group_that_needs_cycle_counter_is_scheduled)
{
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS] = { HARDWARE(CYCLES) };
	struct worker *worker = spawn_on_cpu(0);
	struct perf_counter_value count;
	int capacity, fd;

	/* The emulated PMU is known to have a dedicated cycle counter. */
	skip_unless(has_exact_instructions(), "exact instruction counts");
	capacity = probe_pmu_capacity();
	pin_to_cpu(0);
	open_set(EVENTS(CYCLES));
	fill_raw_events(events + 1, capacity, 0);
	make_group(events, capacity + 1);
	fd = open_set(.id = worker->tid, EVENT_ARRAY(events, capacity + 1));
	call_in_worker(worker, consume_cpu_time, 50 * NSEC_PER_MSEC);
	count = read_set(fd).values[0];
	EXPECT_LT(count.time_enabled / 2, count.time_running);
}

/* All events of the group run together in one of every capacity + 1 perf_event rotations. */
TEST_F(counter, full_group_rotates_with_cpu_wide_perf_event)
{
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS];
	struct worker *worker = spawn_on_cpu(0);
	struct perf_counter_value count;
	int capacity, fd;

	skip_unless_perf_event();
	skip_unless_icount();
	capacity = probe_pmu_capacity();
	check_errno(perf_open(make_raw_event(100), (struct perf_event_attr){}, -1, 0, -1));
	fill_raw_events(events, capacity, 0);
	events[0] = INSTRUCTIONS;
	make_group(events, capacity);
	fd = open_set(.id = worker->tid, EVENT_ARRAY(events, capacity));
	call_in_worker(worker, execute_instructions, 300000000);
	count = read_set(fd).values[0];
	EXPECT_LT(count.time_enabled / (2 * (capacity + 1)), count.time_running);
	EXPECT_NEAR(300000000, get_scaled_value(count), 100);
}

TEST_HARNESS_MAIN
