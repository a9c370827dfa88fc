// SPDX-License-Identifier: GPL-2.0
/* Means, comparisons and series of runs. */
#include <math.h>

#include "analysis/counts.h"
#include "tests/unit/unit.h"

static struct stats generate_stats(double mean, int nr)
{
	struct stats stats = {};

	while (nr--) {
		double value = mean - 600;

		/* Close to normal, with a deviation of 100. */
		for (int i = 0; i < 12; i++)
			value += unit_get_random() % 10000 / 100.0;
		stats_add_value(&stats, value);
	}
	return stats;
}

TEST(t_critical_values_match_the_tables)
{
	CHECK(fabs(get_t_critical_value(0.95, 1) - 12.706) < 0.001);
	CHECK(fabs(get_t_critical_value(0.95, 2) - 4.303) < 0.001);
	CHECK(fabs(get_t_critical_value(0.95, 9) - 2.262) < 0.001);
	CHECK(fabs(get_t_critical_value(0.999, 18) - 3.922) < 0.001);
	CHECK(fabs(get_t_critical_value(0.95, 1000) - 1.962) < 0.001);
}

TEST(stats_keep_the_variance_of_large_counts)
{
	struct stats stats = {};

	for (int i = -1; i <= 1; i++)
		stats_add_value(&stats, (1ULL << 62) + 3 * i);
	CHECK(stats.mean == 1ULL << 62);
	CHECK(fabs(stats_get_stddev(&stats) - 3) < 0.1);
}

TEST(comparison_has_the_stated_coverage_and_error_rates)
{
	int nr_covered = 0, nr_false_positives = 0, nr_detected = 0;

	for (int i = 0; i < 1000; i++) {
		struct stats a = generate_stats(5000, 10), same = generate_stats(5000, 10);
		struct stats larger = generate_stats(5400, 10);
		struct mean_difference change = stats_compare_means(&a, &larger);

		nr_covered += fabs(change.difference - 400) < change.margin;
		nr_detected += change.significant;
		nr_false_positives += stats_compare_means(&a, &same).significant;
	}
	CHECK(nr_covered > 915 && nr_covered < 985);
	CHECK(nr_detected > 990);
	CHECK(nr_false_positives < 10);
}

/* Adds a run with one aggr_id for each character of @labels. Every row is a copy of @row. */
static void add_report(struct series *series, const struct event_list *events, const char *labels,
		       struct row row)
{
	size_t nr_aggr_ids = strlen(labels), nr_rows = nr_aggr_ids * events->nr;
	struct report report = {
		.events = events,
		.nr_events = events->nr,
		.aggr_ids = xcalloc(nr_aggr_ids, sizeof(struct aggr_id)),
		.nr_aggr_ids = nr_aggr_ids,
		.rows = xcalloc(nr_rows, sizeof(struct row)),
	};

	for (size_t i = 0; i < nr_aggr_ids; i++)
		report.aggr_ids[i].label[0] = labels[i];
	for (size_t i = 0; i < nr_rows; i++) {
		report.rows[i] = row;
		report.rows[i].value *= labels[i / events->nr] - '0';
	}
	series_add_run(series, &report, &(struct run_times){});
	report_free(&report);
}

TEST(series_matches_aggr_ids_by_label_and_accepts_new_events)
{
	struct event_list events = { .nr = 1 };
	struct series series = {};
	const struct report *mean = &series.mean;

	add_report(&series, &events, "13", (struct row){ 10, COUNT_VALID });
	events.nr = 2;
	add_report(&series, &events, "123", (struct row){ 20, COUNT_VALID });
	add_report(&series, &events, "23", (struct row){ 30, COUNT_VALID });
	events.nr = 3;

	if (CHECK_EQ(mean->nr_aggr_ids, 3) && CHECK_EQ(mean->nr_events, 2)) {
		CHECK_STR(mean->aggr_ids[1].label, "3");
		CHECK_EQ(report_get_row(mean, 0, 0)->value, 15);
		CHECK_EQ(report_get_row(mean, 1, 0)->value, 60);
		CHECK_EQ(report_get_row(mean, 1, 1)->value, 75);
		CHECK_EQ(report_get_row(mean, 2, 0)->value, 50);
		for (size_t i = 0; i < 6; i++)
			CHECK_EQ(mean->rows[i].incomplete, i != 2);
	}
	series_free(&series);
}

TEST(series_keeps_aggr_ids_with_equal_labels_separate)
{
	struct event_list events = { .nr = 1 };
	struct series series = {};

	add_report(&series, &events, "11", (struct row){ 10, COUNT_VALID });
	add_report(&series, &events, "211", (struct row){ 20, COUNT_VALID });
	CHECK_EQ(series.mean.nr_aggr_ids, 3);
	CHECK_EQ(series.mean.rows[0].value, 15);
	CHECK_EQ(series.mean.rows[1].value, 15);
	series_free(&series);
}

TEST(mean_is_incomplete_unless_every_run_is_complete)
{
	const struct row complete = { 10, COUNT_VALID }, incomplete = { 10, COUNT_VALID, true };
	const struct row missing = { 0, COUNT_NOT_COUNTED };
	const struct {
		struct row first, second;
		bool expected;
	} cases[] = {
		{ complete, complete, false }, { missing, missing, false },
		{ incomplete, complete, true }, { complete, incomplete, true },
		{ missing, complete, true }, { complete, missing, true },
	};
	struct event_list events = { .nr = 1 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct series series = {};

		add_report(&series, &events, "1", cases[i].first);
		add_report(&series, &events, "1", cases[i].second);
		CHECK_EQ(series.mean.rows->incomplete, cases[i].expected);
		series_free(&series);
	}
}
