// SPDX-License-Identifier: GPL-2.0
/* Behaviour that is specific to the native Arm PMU driver. */
#include "pmu.h"

#define RAW_CYCLES	EVENT(RAW, 0x11, .flags = USER_ONLY)
#define RAW_CHAIN	EVENT(RAW, 0x1e)

static void skip_unless_native_driver(void)
{
	skip_unless(!strcmp(read_text(SYSFS "driver"), "armv8"), "the native Arm driver");
}

TEST_F(counter, invalid_raw_encodings_are_rejected)
{
	skip_unless_native_driver();
	EXPECT_EQ(-ENOENT, try_open(EVENTS(RAW_CHAIN)));
	EXPECT_EQ(-ENOENT, try_open(EVENTS(EVENT(RAW, 0x10011))));
	EXPECT_EQ(-ENOENT, try_open(EVENTS(EVENT(RAW, 0x100000011))));
	EXPECT_EQ(-ENOENT, try_open(EVENTS(EVENT(RAW, 0x11, .config1 = 1 << 5))));
	EXPECT_EQ(-ENOENT, try_open(EVENTS(EVENT(RAW, 0x11, .config2 = 1))));
}

TEST_F(counter, raw_and_generic_event_support_agree)
{
	static const struct { int generic, number; } pairs[] = {
		{ PERF_COUNTER_HW_CYCLES, 0x11 },
		{ PERF_COUNTER_HW_INSTRUCTIONS, 0x08 },
		{ PERF_COUNTER_HW_CACHE_MISSES, 0x03 },
		{ PERF_COUNTER_HW_STALLED_BACKEND, 0x24 },
	};

	skip_unless_native_driver();
	for (int i = 0; i < ARRAY_SIZE(pairs); i++)
		EXPECT_EQ(MIN(try_open(EVENTS(EVENT(HARDWARE, pairs[i].generic))), 0),
			  MIN(try_open(EVENTS(EVENT(RAW, pairs[i].number))), 0));
}

/* Counters are allocated from the highest index, so each round tests the next lower one. */
TEST_F(counter, every_hardware_counter_counts)
{
	const long length = scale_instructions(10000000);
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS] = { CYCLES };
	int capacity;

	skip_unless_native_driver();
	capacity = probe_pmu_capacity();
	for (int n = 1; n <= capacity; n++) {
		int fd;

		fill_raw_events(events + 1, n - 1, 0);
		events[n] = RAW_CYCLES;
		fd = open_set(EVENT_ARRAY(events, n + 1));
		execute_instructions(length);
		EXPECT_INSTRUCTIONS(length, read_set(fd).values[0].value, 1000);
		EXPECT_INSTRUCTIONS(length, read_set(fd).values[n].value, 1000);
		expect_not_multiplexed(fd, n + 1);
		close(fd);
	}
}

TEST_F(counter, cycles_move_to_dedicated_counter_when_pmu_is_full)
{
	const long length = scale_instructions(100000000);
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS];
	int capacity, first, second, others;

	skip_unless_native_driver();
	pin_to_cpu(sched_getcpu());
	capacity = probe_pmu_capacity();
	first = open_set(EVENTS(RAW_CYCLES));
	second = open_set(EVENTS(CYCLES));
	execute_instructions(length);
	close(first);

	fill_raw_events(events, capacity, 0);
	others = open_set(EVENT_ARRAY(events, capacity));
	execute_instructions(length);
	EXPECT_INSTRUCTIONS(2 * length, read_value(second), 10000);
	expect_not_multiplexed(second, 1);
	expect_not_multiplexed(others, capacity);
}

TEST_HARNESS_MAIN
