// SPDX-License-Identifier: GPL-2.0
/* Intervals, scaling and totals. */
#include "analysis/counts.h"
#include "tests/unit/unit.h"
#include "util/count.h"

/* One event in one scope. */
struct delta_fixture {
	struct perfcounter_event_info event;
	struct event_list events;
	struct delta_state delta;
	struct perfcounter_raw_count raw;
	u64 time_enabled;
};

static void init_fixture(struct delta_fixture *fixture)
{
	*fixture = (struct delta_fixture){
		.events = { &fixture->event, 1 }, .delta = { &fixture->events }
	};
	fixture->raw.present = true;
}

static struct scaled_count add_interval(struct delta_fixture *fixture, u64 value, u64 enabled,
					u64 running)
{
	struct perfcounter_raw_counts raw_counts = {
		&(struct perfcounter_scope){}, 1, 1, &fixture->raw, ++fixture->time_enabled
	};

	count_add(&fixture->raw.count, &(struct perfcounter_count){ value, enabled, running });
	return *delta_compute_interval(&fixture->delta, &raw_counts)->counts;
}

static struct scaled_count finish_and_get_total(struct delta_fixture *fixture)
{
	struct scaled_count total = *delta_compute_total(&fixture->delta)->counts;

	delta_state_free(&fixture->delta);
	return total;
}

#define SCALE(...) scale_count(&(struct perfcounter_count){ __VA_ARGS__ })

TEST(scaling_does_not_overflow)
{
	CHECK_EQ(SCALE(1000, 300, 100), 3000);
	CHECK_EQ(SCALE((1ULL << 63) - 2, 3000000000000, 2000000000000),
		 (3ULL << 62) - 3);
	CHECK_EQ(SCALE((1ULL << 63) + 1, 7, 7), (1ULL << 63) + 1);
	CHECK_EQ(SCALE(1ULL << 63, 4, 1), UINT64_MAX);
}

TEST(delta_comes_before_scaling)
{
	struct delta_fixture fixture;

	init_fixture(&fixture);
	CHECK_EQ(add_interval(&fixture, 1000, 100, 100).count.value, 1000);
	CHECK_EQ(add_interval(&fixture, 10, 100, 25).count.value, 40);
	fixture.delta.no_scale = true;
	CHECK_EQ(add_interval(&fixture, 10, 100, 25).count.value, 10);
	finish_and_get_total(&fixture);
}

TEST(delta_distinguishes_idle_unscheduled_and_unsupported)
{
	struct delta_fixture fixture;

	init_fixture(&fixture);
	CHECK_EQ(add_interval(&fixture, 0, 0, 0).state, COUNT_VALID);
	CHECK_EQ(add_interval(&fixture, 0, 100, 0).state, COUNT_NOT_COUNTED);
	CHECK_EQ(finish_and_get_total(&fixture).state, COUNT_NOT_COUNTED);

	init_fixture(&fixture);
	add_interval(&fixture, 0, 100, 0);
	add_interval(&fixture, 50, 100, 50);
	CHECK_EQ(finish_and_get_total(&fixture).count.value, 200);

	init_fixture(&fixture);
	fixture.event.unsupported = true;
	CHECK_EQ(add_interval(&fixture, 0, 0, 0).state, COUNT_NOT_SUPPORTED);
	CHECK_EQ(finish_and_get_total(&fixture).state, COUNT_NOT_SUPPORTED);
}

TEST(snapshot_events_bypass_the_delta)
{
	struct scaled_count total;
	struct delta_fixture fixture;

	init_fixture(&fixture);
	fixture.event.snapshot = true;
	CHECK_EQ(add_interval(&fixture, 9, 100, 50).count.value, 9);
	CHECK_EQ(add_interval(&fixture, -5, 100, 0).count.value, 4);
	total = finish_and_get_total(&fixture);
	CHECK_EQ(total.state, COUNT_VALID);
	CHECK_EQ(total.count.value, 4);
}

TEST(maximum_event_bypasses_the_delta)
{
	struct delta_fixture fixture;

	init_fixture(&fixture);
	fixture.event.maximum = true;
	CHECK_EQ(add_interval(&fixture, 9, 100, 100).count.value, 9);
	CHECK_EQ(add_interval(&fixture, 2, 100, 100).count.value, 11);
	CHECK_EQ(finish_and_get_total(&fixture).count.value, 11);
}

static void add_usage_interval(struct delta_fixture *fixture, u64 value, bool is_exact)
{
	fixture->event.name_space = PERFCOUNTER_NAMESPACE_USAGE;
	fixture->raw.coverage = is_exact ? PERFCOUNTER_COVERAGE_FULL : PERFCOUNTER_COVERAGE_PARTIAL;
	fixture->raw.has_total = is_exact;
	fixture->raw.total = fixture->raw.count.value + value;
	CHECK_EQ(add_interval(fixture, value, 100, 100).incomplete, !is_exact);
}

TEST(usage_total_is_as_complete_as_its_last_read)
{
	for (int ends_exact = 0; ends_exact < 2; ends_exact++) {
		struct delta_fixture fixture;
		struct scaled_count total;

		init_fixture(&fixture);
		add_usage_interval(&fixture, 5, !ends_exact);
		add_usage_interval(&fixture, 7, ends_exact);
		total = finish_and_get_total(&fixture);
		CHECK_EQ(total.count.value, 12);
		CHECK_EQ(total.incomplete, !ends_exact);
	}
}

TEST(intervals_add_up_to_the_total)
{
	for (unsigned long round = unit_get_round_count(500); round; round--) {
		bool multiplexed = unit_get_random() % 2;
		struct delta_fixture fixture;
		u64 sum = 0;

		init_fixture(&fixture);
		for (int n = 1 + unit_get_random() % 50; n; n--) {
			u64 enabled = 1000 + unit_get_random() % NSEC_PER_SEC;
			u64 running = multiplexed ? enabled / (1 + unit_get_random() % 9) : enabled;
			u64 value = unit_get_random() >> (10 + unit_get_random() % 50);

			if (unit_get_random() % 4 == 0)
				sum += add_interval(&fixture, 0, 0, 0).count.value;
			sum += add_interval(&fixture, value, enabled, running).count.value;
		}
		CHECK(multiplexed || sum == fixture.raw.count.value);
		CHECK_EQ(finish_and_get_total(&fixture).count.value, sum);
	}
}
