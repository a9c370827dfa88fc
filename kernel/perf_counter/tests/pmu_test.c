// SPDX-License-Identifier: GPL-2.0
/*
 * perf_counter: KUnit tests of the core on a mock PMU.
 *
 * The sets count CPUs, so they are active whichever task runs.  Their timers
 * fire asynchronously, and every expectation holds however slowly a test runs.
 */

#include <kunit/test.h>
#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/iopoll.h>

#include "../event.h"
#include "../sched.h"
#include "../set.h"
#include "mock.h"

#define RAW(n, ...)	{ .type = PERF_COUNTER_TYPE_RAW, .config = n, __VA_ARGS__ }
#define SIBLING(n)	RAW(n, .flags = PERF_COUNTER_EVENT_GROUPED)
#define SIBLING_CLOCK	{ PERF_COUNTER_TYPE_SOFTWARE, PERF_COUNTER_EVENT_GROUPED }

#define OPEN_ON(cpus, ...) ({								\
	struct perf_counter_event __events[] = { __VA_ARGS__ };				\
											\
	open_set(test, cpus, __events, ARRAY_SIZE(__events));				\
})
#define OPEN(...)	OPEN_ON(cpumask_of(mock_get_big_cpu()), __VA_ARGS__)

/* Polls an atomic_t of the mock, as @actual, until @condition is true. */
#define WAIT_UNTIL(field, condition) do {						\
	int actual, __timed_out = readx_poll_timeout(atomic_read, &pctr_mock.field, actual,	\
						     condition, USEC_PER_MSEC, 20 * USEC_PER_SEC);	\
											\
	KUNIT_ASSERT_FALSE_MSG(test, __timed_out, #field " is still %d after the timeout", actual);	\
} while (0)

#define EXPECT_MOCK(field, n)	KUNIT_EXPECT_EQ(test, atomic_read(&pctr_mock.field), n)

#define EXPECT_ALWAYS_RAN(actual, count) do {						\
	struct perf_counter_value __v = (actual);					\
											\
	KUNIT_EXPECT_EQ(test, __v.value, count);					\
	KUNIT_EXPECT_GT(test, __v.time_enabled, 0);					\
	KUNIT_EXPECT_EQ(test, __v.time_running, __v.time_enabled);			\
} while (0)

#define EXPECT_NEVER_RAN(actual) do {							\
	struct perf_counter_value __v = (actual);					\
											\
	KUNIT_EXPECT_EQ(test, __v.value, 0);						\
	KUNIT_EXPECT_GT(test, __v.time_enabled, 0);					\
	KUNIT_EXPECT_EQ(test, __v.time_running, 0);					\
} while (0)

/* With count_time, the count of event @n gives the time for which it really ran. */
#define EXPECT_PARTLY_RAN(actual, n) do {						\
	struct perf_counter_value __v = (actual);					\
											\
	KUNIT_EXPECT_EQ(test, __v.value, __v.time_running * (n));			\
	KUNIT_EXPECT_GT(test, __v.time_running, 0);					\
	KUNIT_EXPECT_LT(test, __v.time_running, __v.time_enabled);			\
} while (0)

KUNIT_DEFINE_ACTION_WRAPPER(close_set, pctr_set_close, struct pctr_set *);

static struct pctr_set *try_open(const struct cpumask *cpus, struct perf_counter_event *events,
				 unsigned int n)
{
	struct perf_counter_attr attr = { .target = PERF_COUNTER_TARGET_CPUS, .nr_events = n };

	return pctr_set_open(&attr, events, cpus);
}

static struct pctr_set *open_set(struct kunit *test, const struct cpumask *cpus,
				 struct perf_counter_event *events, unsigned int n)
{
	struct pctr_set *set = try_open(cpus, events, n);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, set);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_set, set), 0);
	return set;
}

/* The values are valid until the set is read again. */
static const struct perf_counter_value *read_set(struct pctr_set *set)
{
	guard(mutex)(&set->control.mutex);

	pctr_read_total(set);
	return set->control.buffer;
}

static void add_work(u64 units)
{
	pctr_mock_add_work(mock_get_big_cpu(), units);
}

static unsigned int get_little_cpu_or_skip(struct kunit *test)
{
	if (num_online_cpus() < 2)
		kunit_skip(test, "needs two CPUs");
	return cpumask_next(mock_get_big_cpu(), cpu_online_mask);
}

static void wait_for_rotations(struct kunit *test, int nr_rotations)
{
	int end = atomic_read(&pctr_mock.commits) + nr_rotations;

	WAIT_UNTIL(commits, actual >= end);
}

static void sets_share_a_counter(struct kunit *test)
{
	struct pctr_set *sets[12];
	int n = ARRAY_SIZE(sets);

	for (int i = 0; i < n; i++) {
		sets[i] = OPEN(RAW(2), RAW(3), RAW(2));
		add_work(10);
	}
	for (int i = 0; i < n; i++) {
		const struct perf_counter_value *v = read_set(sets[i]);

		EXPECT_ALWAYS_RAN(v[0], 20 * (n - i));
		EXPECT_ALWAYS_RAN(v[1], 30 * (n - i));
		EXPECT_ALWAYS_RAN(v[2], 20 * (n - i));
	}
	EXPECT_MOCK(starts[2], 1);
	EXPECT_MOCK(starts[3], 1);

	for (int i = 1; i < n; i++)
		kunit_release_action(test, close_set, sets[i]);
	add_work(1);
	EXPECT_ALWAYS_RAN(read_set(sets[0])[0], 20 * n + 2);
	kunit_release_action(test, close_set, sets[0]);
	EXPECT_MOCK(nr_started, 0);
}

static void different_events_use_separate_counters(struct kunit *test)
{
	pctr_mock.capacity = 6;
	OPEN(RAW(1), RAW(1, .flags = PERF_COUNTER_EVENT_EXCLUDE_USER),
	     RAW(1, .flags = PERF_COUNTER_EVENT_EXCLUDE_KERNEL), RAW(1, .config1 = 1),
	     RAW(1, .config2 = 1), RAW(1, .pmu = MOCK_BIG));
	EXPECT_MOCK(nr_started, 6);
}

static void hybrid_cores_give_one_total(struct kunit *test)
{
	unsigned int little = get_little_cpu_or_skip(test);
	struct pctr_set *set = OPEN_ON(cpu_online_mask, RAW(2), RAW(MOCK_BIG_ONLY));
	const struct perf_counter_value *v;

	add_work(100);
	pctr_mock_add_work(little, 7);
	v = read_set(set);
	EXPECT_ALWAYS_RAN(v[0], 2 * 107);
	KUNIT_EXPECT_EQ(test, v[1].value, MOCK_BIG_ONLY * 100);
	KUNIT_EXPECT_GT(test, v[1].time_running, 0);
	KUNIT_EXPECT_LT(test, v[1].time_running, v[1].time_enabled);
}

static void core_that_lacks_an_event_skips_its_group(struct kunit *test)
{
	unsigned int little = get_little_cpu_or_skip(test);
	struct pctr_set *set = OPEN_ON(cpumask_of(little), RAW(1), SIBLING(MOCK_BIG_ONLY), RAW(1));
	const struct perf_counter_value *v;

	pctr_mock_add_work(little, 7);
	v = read_set(set);
	EXPECT_NEVER_RAN(v[0]);
	EXPECT_NEVER_RAN(v[1]);
	EXPECT_ALWAYS_RAN(v[2], 7);
	KUNIT_EXPECT_FALSE(test, READ_ONCE(per_cpu(pctr_cpus, little).rotate_necessary));
}

static void named_pmu_counts_on_its_cores(struct kunit *test)
{
	unsigned int little = get_little_cpu_or_skip(test);
	const struct perf_counter_value *v;
	struct pctr_set *set;

	set = OPEN_ON(cpu_online_mask, RAW(1, .pmu = MOCK_BIG), RAW(1, .pmu = MOCK_LITTLE));
	add_work(100);
	pctr_mock_add_work(little, 7);
	v = read_set(set);
	KUNIT_EXPECT_EQ(test, v[0].value, 100);
	KUNIT_EXPECT_EQ(test, v[1].value, 7);
	KUNIT_EXPECT_EQ(test, v[0].time_running + v[1].time_running, v[0].time_enabled);
}

static void unsupported_event_is_rejected(struct kunit *test)
{
	struct perf_counter_event events[] = {
		RAW(1), RAW(MOCK_NR_EVENTS), RAW(MOCK_BIG_ONLY, .pmu = MOCK_LITTLE),
	};

	KUNIT_EXPECT_PTR_EQ(test, try_open(cpu_online_mask, events, 3), ERR_PTR(-ENOENT));
	KUNIT_EXPECT_EQ(test, events[0].error, 0);
	KUNIT_EXPECT_EQ(test, events[1].error, ENOENT);
	KUNIT_EXPECT_EQ(test, events[2].error, ENOENT);
}

static void wraparound_between_reads_is_handled(struct kunit *test)
{
	struct pctr_set *set;

	pctr_mock.mask = U8_MAX;
	set = OPEN(RAW(1));
	for (int i = 1; i <= 300; i++) {
		add_work(U8_MAX);
		KUNIT_ASSERT_EQ(test, read_set(set)->value, i * U8_MAX);
	}
}

static void wraparound_without_reads_is_handled(struct kunit *test)
{
	struct pctr_set *set;

	pctr_mock.mask = U32_MAX;
	set = OPEN(RAW(1));
	for (int i = 0; i < 4; i++) {
		int reads;

		add_work(U32_MAX);
		reads = atomic_read(&pctr_mock.reads);
		WAIT_UNTIL(reads, actual > reads);
	}
	EXPECT_ALWAYS_RAN(*read_set(set), 4ULL * U32_MAX);
}

static void failed_create_fails_the_open(struct kunit *test)
{
	struct perf_counter_event events[] = { RAW(1), RAW(2) };
	struct pctr_set *set;

	get_little_cpu_or_skip(test);
	pctr_mock.create_errors[2] = -ENOMEM;
	KUNIT_EXPECT_PTR_EQ(test, try_open(cpu_online_mask, events, 2), ERR_PTR(-ENOMEM));
	KUNIT_EXPECT_EQ(test, events[1].error, 0);

	pctr_mock.create_errors[2] = -EIO;
	KUNIT_EXPECT_PTR_EQ(test, try_open(cpu_online_mask, events, 2), ERR_PTR(-EIO));
	KUNIT_EXPECT_EQ(test, events[0].error, 0);
	KUNIT_EXPECT_EQ(test, events[1].error, EIO);
	EXPECT_MOCK(nr_started, 0);

	pctr_mock.create_errors[2] = 0;
	set = OPEN(RAW(1), RAW(2));
	add_work(5);
	EXPECT_ALWAYS_RAN(read_set(set)[1], 10);
}

static void failed_create_does_not_block_hotplug(struct kunit *test)
{
	unsigned int little = get_little_cpu_or_skip(test);
	struct pctr_set *set = OPEN_ON(cpumask_of(little), RAW(1), RAW(2));
	const struct perf_counter_value *v;

	pctr_mock_add_work(little, 100);
	if (remove_cpu(little))
		kunit_skip(test, "needs CPU hotplug");
	pctr_mock.create_errors[2] = -ENOMEM;
	KUNIT_ASSERT_EQ(test, add_cpu(little), 0);
	pctr_mock_add_work(little, 7);

	v = read_set(set);
	EXPECT_ALWAYS_RAN(v[0], 107);
	KUNIT_EXPECT_EQ(test, v[1].value, 2 * 100);
	KUNIT_EXPECT_LT(test, v[1].time_running, v[1].time_enabled);
}

static void failed_start_is_inactive_time_and_retried(struct kunit *test)
{
	const struct perf_counter_value *v;
	struct pctr_set *set;

	pctr_mock.start_errors[1] = -EIO;
	set = OPEN(RAW(1), RAW(2));
	add_work(100);
	v = read_set(set);
	EXPECT_NEVER_RAN(v[0]);
	EXPECT_ALWAYS_RAN(v[1], 2 * 100);

	WRITE_ONCE(pctr_mock.start_errors[1], 0);
	WAIT_UNTIL(nr_started, actual == 2);
	add_work(7);
	v = read_set(set);
	KUNIT_EXPECT_EQ(test, v[0].value, 7);
	KUNIT_EXPECT_LT(test, v[0].time_running, v[0].time_enabled);
	EXPECT_ALWAYS_RAN(v[1], 2 * 107);
}

static void driver_in_use_cannot_be_replaced(struct kunit *test)
{
	OPEN(RAW(1));
	KUNIT_EXPECT_EQ(test, pctr_replace_pmu(NULL), -EBUSY);
	KUNIT_EXPECT_PTR_EQ(test, pctr_pmu, &pctr_mock_pmu);
}

static void idle_event_runs_without_accounting(struct kunit *test)
{
	u64 start_time = ktime_get_ns(), expiries;
	struct pctr_set *set = OPEN(RAW(1));

	for (int i = 0; i < 50; i++) {
		pctr_set_enable(set, false);
		add_work(1000);
		pctr_set_enable(set, true);
		add_work(1);
	}
	EXPECT_ALWAYS_RAN(*read_set(set), 50);

	expiries = div_u64(ktime_get_ns() - start_time, PCTR_IDLE_TIMEOUT_NS / 2);
	KUNIT_EXPECT_LE(test, atomic_read(&pctr_mock.starts[1]), 1 + expiries);
}

static void idle_event_times_out(struct kunit *test)
{
	struct pctr_set *busy = OPEN(RAW(1)), *idle = OPEN(RAW(2));

	add_work(100);
	pctr_set_enable(idle, false);
	WAIT_UNTIL(nr_started, actual == 1);
	pctr_set_enable(idle, true);
	add_work(7);
	EXPECT_ALWAYS_RAN(*read_set(busy), 107);
	EXPECT_ALWAYS_RAN(*read_set(idle), 2 * 107);
	EXPECT_MOCK(starts[1], 1);
}

static void idle_events_are_evicted(struct kunit *test)
{
	struct pctr_set *sets[2];

	pctr_mock.capacity = 3;
	sets[0] = OPEN(RAW(1), RAW(2), RAW(3));
	pctr_set_enable(sets[0], false);
	sets[1] = OPEN(RAW(4), SIBLING(5), RAW(1));

	for (int i = 0; i < 20; i++) {
		pctr_set_enable(sets[~i & 1], false);
		pctr_set_enable(sets[i & 1], true);
		add_work(i & 1 ? 100 : 1);
	}
	for (int i = 0; i < 3; i++)
		EXPECT_ALWAYS_RAN(read_set(sets[0])[i], (i + 1) * 10);
	EXPECT_ALWAYS_RAN(read_set(sets[1])[0], 4 * 1000);
	EXPECT_ALWAYS_RAN(read_set(sets[1])[1], 5 * 1000);
	EXPECT_ALWAYS_RAN(read_set(sets[1])[2], 1000);
}

static void rotation_is_fair_and_uses_all_counters(struct kunit *test)
{
	const struct perf_counter_value *v;
	struct pctr_set *set;
	u64 running = 0;

	pctr_mock.count_time = true;
	set = OPEN(RAW(1), RAW(2), RAW(3), RAW(4), RAW(5));
	wait_for_rotations(test, 25);
	pctr_set_enable(set, false);

	v = read_set(set);
	for (int i = 0; i < 5; i++) {
		int difference = atomic_read(&pctr_mock.starts[1]) -
				 atomic_read(&pctr_mock.starts[i + 1]);

		EXPECT_PARTLY_RAN(v[i], i + 1);
		KUNIT_EXPECT_LE(test, abs(difference), 1);
		running += v[i].time_running;
	}
	KUNIT_EXPECT_EQ(test, running, pctr_mock.capacity * v->time_enabled);
}

static void rotation_spans_sets_and_ends_when_events_fit(struct kunit *test)
{
	struct pctr_set *remaining, *closed;
	const struct perf_counter_value *v;

	pctr_mock.count_time = true;
	remaining = OPEN(RAW(1), RAW(2));
	closed = OPEN(RAW(3), RAW(4));
	wait_for_rotations(test, 8);
	for (int i = 0; i < 2; i++) {
		EXPECT_PARTLY_RAN(read_set(remaining)[i], i + 1);
		EXPECT_PARTLY_RAN(read_set(closed)[i], i + 3);
	}

	kunit_release_action(test, close_set, closed);
	WAIT_UNTIL(nr_started, actual == 2);
	pctr_set_reset(remaining);
	msleep(3 * PCTR_MUX_INTERVAL_NS / NSEC_PER_MSEC);
	v = read_set(remaining);
	EXPECT_ALWAYS_RAN(v[0], v->time_enabled);
	EXPECT_ALWAYS_RAN(v[1], 2 * v->time_enabled);
}

static void groups_are_accounted_together(struct kunit *test)
{
	const struct perf_counter_value *v;
	struct pctr_set *set;

	/* The third counter lets half of the waiting group run, and event 1 is in both. */
	pctr_mock.capacity = 3;
	pctr_mock.count_time = true;
	set = OPEN(RAW(1), SIBLING(2), SIBLING_CLOCK, RAW(3), SIBLING(4), SIBLING(1));
	wait_for_rotations(test, 8);

	v = read_set(set);
	EXPECT_PARTLY_RAN(v[0], 1);
	EXPECT_PARTLY_RAN(v[1], 2);
	EXPECT_PARTLY_RAN(v[2], 1);
	EXPECT_PARTLY_RAN(v[3], 3);
	EXPECT_PARTLY_RAN(v[4], 4);
	EXPECT_PARTLY_RAN(v[5], 1);
	for (int i = 0; i < 6; i++)
		KUNIT_EXPECT_EQ(test, v[i].time_running, v[i / 3 * 3].time_running);
	KUNIT_EXPECT_EQ(test, v[0].time_running + v[3].time_running, v->time_enabled);
}

static void oversized_group_does_not_block_others(struct kunit *test)
{
	const struct perf_counter_value *v;
	struct pctr_set *set;

	pctr_mock.count_time = true;
	set = OPEN(RAW(4), RAW(1), SIBLING(2), SIBLING(3), RAW(5));
	msleep(8 * PCTR_MUX_INTERVAL_NS / NSEC_PER_MSEC);

	v = read_set(set);
	EXPECT_ALWAYS_RAN(v[0], 4 * v->time_enabled);
	for (int i = 1; i <= 3; i++)
		EXPECT_NEVER_RAN(v[i]);
	EXPECT_ALWAYS_RAN(v[4], 5 * v->time_enabled);
}

static void displaced_time_is_not_time_running(struct kunit *test)
{
	const struct perf_counter_value *v;
	struct pctr_set *set;

	pctr_mock.count_time = true;
	set = OPEN(RAW(2), RAW(3));
	pctr_mock_add_work_and_displace(mock_get_big_cpu(), 0, 2, NSEC_PER_MSEC);
	msleep(20);

	v = read_set(set);
	EXPECT_PARTLY_RAN(v[0], 2);
	KUNIT_EXPECT_EQ(test, v[0].time_enabled - v[0].time_running, NSEC_PER_MSEC);
	EXPECT_ALWAYS_RAN(v[1], 3 * v->time_enabled);
}

static void displaced_event_invalidates_group_interval(struct kunit *test)
{
	struct pctr_set *set = OPEN(RAW(1), SIBLING(2), RAW(1));
	const struct perf_counter_value *v;

	add_work(100);
	read_set(set);
	pctr_mock_add_work_and_displace(mock_get_big_cpu(), 20, 2, 1);
	read_set(set);
	add_work(3);

	v = read_set(set);
	KUNIT_EXPECT_EQ(test, v[0].value, 103);
	KUNIT_EXPECT_EQ(test, v[1].value, 2 * 103);
	KUNIT_EXPECT_EQ(test, v[0].time_running, v[1].time_running);
	KUNIT_EXPECT_LT(test, v[0].time_running, v[0].time_enabled);
	EXPECT_ALWAYS_RAN(v[2], 123);
}

static void other_user_is_displaced_last(struct kunit *test)
{
	struct pctr_set *set;

	pctr_set_enable(OPEN(RAW(1)), false);
	WRITE_ONCE(pctr_mock.occupied, true);
	set = OPEN(RAW(2));
	EXPECT_MOCK(nr_started, 1);
	add_work(7);
	EXPECT_ALWAYS_RAN(*read_set(set), 2 * 7);
}

static void report_contention(void *unused)
{
	pctr_pmu_notify_contention();
}

static void signal_contention(void)
{
	smp_call_function_single(mock_get_big_cpu(), report_contention, NULL, true);
	irq_work_sync(&per_cpu(pctr_cpus, mock_get_big_cpu()).contention_work);
}

static void other_user_gets_the_idle_counters(struct kunit *test)
{
	struct pctr_set *busy = OPEN(RAW(1));

	pctr_set_enable(OPEN(RAW(2)), false);
	signal_contention();
	EXPECT_MOCK(nr_started, 1);
	add_work(7);
	EXPECT_ALWAYS_RAN(*read_set(busy), 7);
}

/* Only task sets yield the PMU to a starved user. */
static void cpu_set_does_not_yield_to_starved_user(struct kunit *test)
{
	struct pctr_set *set;

	pctr_mock.starved = true;
	set = OPEN(RAW(2));
	signal_contention();
	add_work(7);
	EXPECT_ALWAYS_RAN(*read_set(set), 2 * 7);
	EXPECT_MOCK(starts[2], 1);
}

static void events_stop_during_suspend(struct kunit *test)
{
	struct pctr_set *set = OPEN(RAW(1));
	const struct perf_counter_value *v;

	add_work(100);
	scoped_guard(pctr_global) {
		pctr_mark_suspended(true);
		EXPECT_MOCK(nr_started, 0);
		add_work(20);
		pctr_mark_suspended(false);
	}
	add_work(3);

	v = read_set(set);
	KUNIT_EXPECT_EQ(test, v->value, 103);
	KUNIT_EXPECT_LT(test, v->time_running, v->time_enabled);
}

/* The first action added, so it runs once the test's sets are closed. */
static void restore_driver(void *data)
{
	struct kunit *test = data;

	KUNIT_EXPECT_EQ(test, pctr_replace_pmu(test->priv), 0);
	EXPECT_MOCK(nr_started, 0);
	EXPECT_MOCK(nr_counters, 0);
	EXPECT_MOCK(violations, 0);
}

static int install_mock(struct kunit *test)
{
	pctr_mock = (struct mock){ .capacity = 2, .mask = U64_MAX };
	test->priv = (void *)pctr_pmu;
	return pctr_replace_pmu(&pctr_mock_pmu) ?:
	       kunit_add_action_or_reset(test, restore_driver, test);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(sets_share_a_counter),
	KUNIT_CASE(different_events_use_separate_counters),
	KUNIT_CASE(hybrid_cores_give_one_total),
	KUNIT_CASE(core_that_lacks_an_event_skips_its_group),
	KUNIT_CASE(named_pmu_counts_on_its_cores),
	KUNIT_CASE(unsupported_event_is_rejected),
	KUNIT_CASE(wraparound_between_reads_is_handled),
	KUNIT_CASE(wraparound_without_reads_is_handled),
	KUNIT_CASE(failed_create_fails_the_open),
	KUNIT_CASE(failed_create_does_not_block_hotplug),
	KUNIT_CASE(failed_start_is_inactive_time_and_retried),
	KUNIT_CASE(driver_in_use_cannot_be_replaced),
	KUNIT_CASE(idle_event_runs_without_accounting),
	KUNIT_CASE(idle_event_times_out),
	KUNIT_CASE(idle_events_are_evicted),
	KUNIT_CASE(rotation_is_fair_and_uses_all_counters),
	KUNIT_CASE(rotation_spans_sets_and_ends_when_events_fit),
	KUNIT_CASE(groups_are_accounted_together),
	KUNIT_CASE(oversized_group_does_not_block_others),
	KUNIT_CASE(displaced_time_is_not_time_running),
	KUNIT_CASE(displaced_event_invalidates_group_interval),
	KUNIT_CASE(other_user_is_displaced_last),
	KUNIT_CASE(other_user_gets_the_idle_counters),
	KUNIT_CASE(cpu_set_does_not_yield_to_starved_user),
	KUNIT_CASE(events_stop_during_suspend),
	{}
};

static struct kunit_suite suite = {
	.name = "perf_counter_pmu",
	.init = install_mock,
	.test_cases = cases,
};
kunit_test_suite(suite);
