// SPDX-License-Identifier: GPL-2.0
/* Coexistence with perf_event: equal counts, and sharing one PMU. */
#include <glob.h>

#include "pmu.h"

static int open_perf_event(struct perf_counter_event event, struct perf_event_attr attr, pid_t pid,
			   int cpu, int group)
{
	return check_errno(perf_open(event, attr, pid, cpu, group));
}

/* Opens a perf_event group of raw events that no set uses, and returns its leader. */
static int open_perf_group(int count, pid_t pid, int cpu, bool pinned)
{
	struct perf_event_attr leader_attr = { .pinned = pinned, .disabled = true };
	int leader = open_perf_event(make_raw_event(100), leader_attr, pid, cpu, -1);

	for (int i = 1; i < count; i++)
		open_perf_event(make_raw_event(100 + i), (struct perf_event_attr){}, pid, cpu,
				leader);
	check_syscall(ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	return leader;
}

/* Returns an event that needs a general-purpose counter, unlike cycles. */
static struct perf_counter_event get_general_purpose_event(void)
{
	return has_icount() ? INSTRUCTIONS : make_raw_event(0);
}

static long run_mixed_workload(long instructions)
{
	for (int i = 0; i < 10; i++) {
		pid_t child = check_syscall(fork());

		touch_pages(20);
		execute_instructions(instructions / 20);
		pin_to_cpu(i % get_nprocs());
		if (!child)
			_exit(0);
		check_syscall(waitpid(child, nullptr, 0));
	}
	return 0;
}

TEST_F(counter, counts_match_perf_event_on_mixed_workload)
{
	enum { SWITCHES = 4, MIGRATIONS, CLOCK };
	const long length = scale_instructions(400000000);
	struct perf_counter_event events[] = {
		SOFTWARE(PAGE_FAULTS), FAULTS, SOFTWARE(MINOR_FAULTS), SOFTWARE(MAJOR_FAULTS),
		SOFTWARE(CONTEXT_SWITCHES), SOFTWARE(CPU_MIGRATIONS), SOFTWARE(TASK_CLOCK),
		get_workload_event(), HARDWARE(CYCLES),
	};
	int count = has_pmu() ? ARRAY_SIZE(events) : CLOCK + 1, perf_fds[ARRAY_SIZE(events)], fd;
	struct worker *worker = spawn_on_cpu(0);
	struct counts counts;

	skip_unless_perf_event();
	for (int i = 0; i < count; i++)
		perf_fds[i] = open_perf_event(events[i],
						 (struct perf_event_attr){ .inherit = true },
						 worker->tid, -1, -1);
	fd = open_set(.id = worker->tid, .flags = PERF_COUNTER_INHERIT, EVENT_ARRAY(events, count));
	call_in_worker(worker, run_mixed_workload, length);
	stop_worker(worker, 0);
	counts = read_set(fd);
	expect_not_multiplexed(fd, count);
	EXPECT_LE(400, counts.values[0].value);

	for (int i = 0; i < count; i++) {
		struct perf_counter_value perf_event = perf_read(perf_fds[i]);

		TH_LOG("event %d: %llu, and %llu by perf_event", i, counts.values[i].value,
		       perf_event.value);
		EXPECT_EQ(perf_event.time_enabled, perf_event.time_running);
		if (i < SWITCHES)
			EXPECT_BETWEEN(perf_event.value, counts.values[i].value,
				       perf_event.value);
		else if (i < CLOCK)	/* each of 11 tasks may switch between the two exit hooks */
			EXPECT_BETWEEN(perf_event.value - 1, counts.values[i].value,
				       perf_event.value + (has_icount() ? 1 : 22));
		else if (has_icount())	/* the two stop at different points of a switch */
			EXPECT_NEAR(perf_event.value, counts.values[i].value,
				    i == CLOCK + 1 ? 10000 : 200);
		else			/* the next test compares these without exact counting */
			EXPECT_BETWEEN(1, counts.values[i].value, LONG_MAX);
	}
}

/*
 * Counts @event through both system calls while @worker runs, with perf_counter
 * on the target in @attr.  Returns whether the counts differ by at most 2%.
 */
static bool compare_with_perf_event(struct perf_counter_attr attr, struct perf_counter_event event,
				    struct worker *worker)
{
	bool is_cpu_wide = attr.target == PERF_COUNTER_TARGET_CPUS;
	int perf_fd = open_perf_event(event, (struct perf_event_attr){},
				      is_cpu_wide ? -1 : worker->tid, is_cpu_wide ? 0 : -1, -1);
	int fd = open_set(.target = attr.target, .id = attr.id, .cpus = attr.cpus,
			  .cpus_size = attr.cpus_size, EVENTS(event));
	long expected = -perf_read(perf_fd).value, actual = -read_value(fd);

	call_in_worker(worker, consume_cpu_time, 200 * NSEC_PER_MSEC);
	actual += read_value(fd);
	expected += perf_read(perf_fd).value;
	close(fd);
	close(perf_fd);
	TH_LOG("target %u: %ld, and %ld by perf_event", attr.target, actual, expected);
	return expected > 0 && labs(actual - expected) <= expected / 50;
}

/*
 * This needs no known answer, so it also checks hardware counts where counting
 * is not exact.  An emulator's clock keeps running while the host preempts it
 * between the two reads, so a mismatch is retried.
 */
TEST_F(counter, counts_match_perf_event_on_every_target)
{
	const struct perf_counter_event event = has_pmu() ? CYCLES : SOFTWARE(CPU_CLOCK);
	struct worker *worker = spawn_on_cpu(0);
	const __u8 first_cpu = 1;
	const struct perf_counter_attr attrs[] = {
		{ .target = PERF_COUNTER_TARGET_THREAD, .id = worker->tid },
		{ .target = PERF_COUNTER_TARGET_PROCESS, .id = worker->pid },
		{ .target = PERF_COUNTER_TARGET_CGROUP, .id = open_test_cgroup() },
		{ .target = PERF_COUNTER_TARGET_CPUS, .cpus = (uintptr_t)&first_cpu, .cpus_size = 1 },
	};

	skip_unless_perf_event();
	ASSERT_EQ(0, cgroup_move(open_test_cgroup(), worker->pid));
	pin_to_cpu(0);
	for (int i = 0; i < ARRAY_SIZE(attrs); i++) {
		bool matches = false;

		for (int attempt = 0; attempt < 20 && !matches; attempt++)
			matches = compare_with_perf_event(attrs[i], event, worker);
		EXPECT_TRUE(matches);
	}
}

TEST_F(counter, idle_events_are_evicted)
{
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS];
	struct worker *counter_worker = spawn_on_cpu(0), *perf_worker = spawn_on_cpu(0);
	int capacity, fd, leader;
	struct perf_counter_value perf_event;

	skip_unless_perf_event();
	capacity = probe_pmu_capacity();
	fill_raw_events(events, capacity, 0);
	fd = open_set(.id = counter_worker->tid, EVENT_ARRAY(events, capacity));
	leader = open_perf_group(capacity, perf_worker->tid, -1, false);
	/* Each round is shorter than the timeout after which an idle event is stopped anyway. */
	for (int round = 0; round < 10; round++) {
		call_in_worker(counter_worker, consume_cpu_time, 2 * NSEC_PER_MSEC);
		call_in_worker(perf_worker, consume_cpu_time, 10 * NSEC_PER_MSEC);
	}

	expect_not_multiplexed(fd, capacity);
	perf_event = perf_read(leader);
	EXPECT_LT(0, perf_event.time_enabled);
	EXPECT_EQ(perf_event.time_enabled, perf_event.time_running);
}

/* perf_event puts a pinned event that cannot be scheduled into a permanent error state. */
TEST_F(counter, idle_events_are_evicted_for_pinned_task_event)
{
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS];
	struct worker *counter_worker = spawn_on_cpu(0), *perf_worker = spawn_on_cpu(0);
	int capacity, leader;

	skip_unless_perf_event();
	capacity = probe_pmu_capacity();
	fill_raw_events(events, capacity, 0);
	open_set(.id = counter_worker->tid, EVENT_ARRAY(events, capacity));
	leader = open_perf_group(capacity, perf_worker->tid, -1, true);
	call_in_worker(counter_worker, consume_cpu_time, NSEC_PER_MSEC);
	call_in_worker(perf_worker, consume_cpu_time, NSEC_PER_MSEC);
	EXPECT_LT(0, perf_read(leader).time_running);
}

/* Pinned events, such as a watchdog's, preempt ours, and time_running must reflect that. */
TEST_F(counter, preempted_time_is_not_time_running)
{
	const long length = scale_instructions(100000000);
	struct worker *worker = spawn_on_cpu(0);
	struct counts before, during, after;
	int capacity, fd, leader;

	skip_unless_perf_event();
	capacity = probe_pmu_capacity();
	fd = open_set(.id = worker->tid, EVENTS(get_general_purpose_event()));
	call_in_worker(worker, execute_instructions, length);
	before = read_set(fd);

	leader = open_perf_group(capacity, -1, 0, true);
	call_in_worker(worker, execute_instructions, length);
	during = read_set(fd);
	EXPECT_LT(0, perf_read(leader).time_running);
	EXPECT_EQ(before.values[0].value, during.values[0].value);
	EXPECT_LT(before.values[0].time_enabled, during.values[0].time_enabled);
	EXPECT_GT((during.values[0].time_enabled - before.values[0].time_enabled) /
			  (has_icount() ? 1000 : 1),
		  during.values[0].time_running - before.values[0].time_running);

	check_syscall(ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));
	call_in_worker(worker, execute_instructions, length);
	call_in_worker(worker, execute_instructions, length);
	after = read_set(fd);
	EXPECT_LT(during.values[0].time_running, after.values[0].time_running);
	if (has_icount())
		EXPECT_NEAR(4 * length, get_scaled_value(after.values[0]), 100);
}

/* The event is preempted while it is counting, without a context switch. */
TEST_F(counter, running_event_is_preempted)
{
	const long length = scale_instructions(100000000);
	struct perf_counter_value count;
	int capacity, fd, leader;

	skip_unless_perf_event();
	capacity = probe_pmu_capacity();
	pin_to_cpu(0);
	leader = open_perf_group(capacity, -1, 0, true);
	check_syscall(ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));
	fd = open_set(EVENTS(get_general_purpose_event()));
	execute_instructions(length);
	check_syscall(ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	execute_instructions(length);
	count = read_set(fd).values[0];

	EXPECT_BETWEEN(1, count.time_running, count.time_enabled - 1);
	if (has_icount()) {
		EXPECT_NEAR(length, count.value, 1000);
		EXPECT_NEAR(2 * length, get_scaled_value(count), 100);
	}
}

TEST_F(counter, both_subsystems_are_multiplexed)
{
	const long length = scale_instructions(1000000000);
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS] = { get_workload_event() };
	struct worker *worker = spawn_on_cpu(0);
	int capacity, fd, perf_event;

	skip_unless_perf_event();
	capacity = probe_pmu_capacity();
	fill_raw_events(events + 1, capacity, 0);
	fd = open_set(.id = worker->tid, EVENT_ARRAY(events, capacity + 1));
	perf_event = open_perf_event(get_workload_event(), (struct perf_event_attr){}, -1, 0, -1);
	call_in_worker(worker, execute_instructions, length);
	EXPECT_INSTRUCTIONS(length, get_scaled_value(read_set(fd).values[0]), 100);
	EXPECT_INSTRUCTIONS(length, get_scaled_value(perf_read(perf_event)), 100);
}

/* Our CPU-bound events have priority over per-task perf events, which must not starve. */
TEST_F(counter, task_event_is_not_starved_on_full_pmu)
{
	const long length = scale_instructions(1000000000);
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS];
	struct worker *worker = spawn_on_cpu(0);
	int capacity, fd, perf_event;

	skip_unless_perf_event();
	capacity = probe_pmu_capacity();
	fill_raw_events(events, capacity, 0);
	events[0] = get_general_purpose_event();
	fd = open_set(.id = worker->tid, EVENT_ARRAY(events, capacity));
	perf_event = open_perf_event(get_general_purpose_event(), (struct perf_event_attr){},
				     worker->tid, -1, -1);
	for (int round = 0; round < 100; round++) {
		call_in_worker(worker, execute_instructions, length);
		if (has_icount() ||
		    (perf_read(perf_event).time_running && read_set(fd).values[0].time_running))
			break;
	}

	EXPECT_LT(0, perf_read(perf_event).time_running);
	EXPECT_LT(0, read_set(fd).values[0].time_running);
	if (has_icount()) {
		EXPECT_NEAR(length, get_scaled_value(read_set(fd).values[0]), 100);
		EXPECT_NEAR(length, get_scaled_value(perf_read(perf_event)), 100);
	}
}

TEST_F(counter, explicit_core_pmu_type)
{
	const long length = scale_instructions(100000000);
	struct perf_counter_event event = get_workload_event();
	struct worker *worker = spawn_on_cpu(0);
	glob_t types;
	int fd;

	skip_unless_perf_event();
	skip_unless_pmu();
	ASSERT_EQ(0, glob("/sys/bus/event_source/devices/{cpu,cpu_core,armv[89]*}/type",
			  GLOB_BRACE, nullptr, &types));
	event.pmu = read_number(types.gl_pathv[0]);
	fd = open_set(.id = worker->tid, EVENTS(event, EVENT(RAW, 0x11, .pmu = event.pmu)));
	call_in_worker(worker, execute_instructions, length);
	EXPECT_INSTRUCTIONS(length, read_value(fd), 10000);
	expect_not_multiplexed(fd, 2);
}

TEST_HARNESS_MAIN
