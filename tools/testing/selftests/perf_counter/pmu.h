/* SPDX-License-Identifier: GPL-2.0 */
/* Helpers for tests that occupy the PMU's counters or check hardware counts. */
#ifndef PERF_COUNTER_PMU_H
#define PERF_COUNTER_PMU_H

#include "test.h"

/* Returns a distinct raw event for each @n.  It occupies a counter, and its count is irrelevant. */
static inline struct perf_counter_event make_raw_event(int n)
{
	return EVENT(RAW, 0x101 + n, .flags = USER_ONLY);
}

static inline void fill_raw_events(struct perf_counter_event *events, int count, int first)
{
	for (int i = 0; i < count; i++)
		events[i] = make_raw_event(first + i);
}

static inline void make_group(struct perf_counter_event *events, int count)
{
	for (int i = 1; i < count; i++)
		events[i].flags |= PERF_COUNTER_EVENT_GROUPED;
}

/* Returns the number of general-purpose counters: the size of the largest group that runs. */
static inline int probe_pmu_capacity(void)
{
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS];
	int count = 0;
	bool ran;

	skip_unless_pmu();
	fill_raw_events(events, ARRAY_SIZE(events), 0);
	make_group(events, ARRAY_SIZE(events));
	do {
		int fd = open_set(EVENT_ARRAY(events, count + 1));

		execute_instructions(1000);
		ran = read_set(fd).values[0].time_running;
		close(fd);
	} while (ran && ++count < ARRAY_SIZE(events));

	/* QEMU's PMU has six, so any other number under icount is a kernel bug. */
	if (count < 2 || count > 20 || (has_icount() && count != 6))
		errx(1, "implausible number of PMU counters: %d", count);
	return count;
}

/* Checks that the first @count events of a set were counted all the time. */
static inline void expect_not_multiplexed(int fd, int count)
{
	struct counts counts = read_set(fd);

	for (int i = 0; i < count; i++) {
		EXPECT_LT(0, counts.values[i].time_enabled);
		EXPECT_EQ(counts.values[i].time_enabled, counts.values[i].time_running)
			TH_LOG("event %d", i);
	}
}

static inline long get_scaled_value(struct perf_counter_value count)
{
	return (double)count.value * count.time_enabled / MAX(count.time_running, 1);
}

/* The event that measures execute_instructions(): instructions if exact, or else cycles. */
static inline struct perf_counter_event get_workload_event(void)
{
	return has_exact_instructions() ? INSTRUCTIONS : CYCLES;
}

/* Returns @instructions under icount, and a tenth of that elsewhere. */
static inline long scale_instructions(long instructions)
{
	return has_icount() ? instructions : instructions / 10;
}

/*
 * Without exact counting there is no known answer, so the test is reported as
 * skipped.  It still runs to its end, and any failed check overrides the skip.
 */
#define EXPECT_INSTRUCTIONS(instructions, actual, divisor) do { \
	if (has_exact_instructions()) { \
		EXPECT_NEAR(instructions, actual, divisor); \
	} else { \
		EXPECT_BETWEEN(1, actual, LONG_MAX); \
		if (!_metadata->exit_code) \
			SKIP(break, "needs exact instruction counts; its other checks passed"); \
	} \
} while (0)

#endif
