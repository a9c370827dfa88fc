// SPDX-License-Identifier: GPL-2.0
/* The means of repeated runs, and whether those of two commands differ. */
#include <math.h>

#include "analysis/counts.h"

/* Welford's algorithm: a plain sum of squares loses the variance of large, close counts. */
void stats_add_value(struct stats *stats, long double value)
{
	long double deviation = value - stats->mean;

	stats->mean += deviation / ++stats->nr;
	stats->sum_of_squares += deviation * (value - stats->mean);
}

static double get_variance(const struct stats *stats)
{
	return stats->nr > 1 ? stats->sum_of_squares / (stats->nr - 1) : 0;
}

double stats_get_stddev(const struct stats *stats)
{
	return sqrt(get_variance(stats));
}

double stats_get_standard_error(const struct stats *stats)
{
	return stats->nr ? sqrt(get_variance(stats) / stats->nr) : 0;
}

/* Returns 0 if the mean is 0. */
static double get_percent_of_mean(const struct stats *stats, double part)
{
	return stats->mean ? 100 * part / stats->mean : 0;
}

/*
 * With t = sqrt(n) tan(x), the density of Student's distribution with n degrees of
 * freedom is proportional to cos(x)^(n - 1). Integrates that from 0 to @angle, by parts.
 */
static double integrate_t_density(double angle, unsigned int degrees_of_freedom)
{
	double sine = sin(angle), cosine = cos(angle);
	bool is_odd = degrees_of_freedom % 2;
	double area = is_odd ? angle : sine, power = is_odd ? cosine : cosine * cosine;

	for (unsigned int n = is_odd ? 2 : 3; n < degrees_of_freedom; n += 2) {
		area = (power * sine + (n - 1) * area) / n;
		power *= cosine * cosine;
	}
	return area;
}

double get_t_critical_value(double confidence, unsigned int degrees_of_freedom)
{
	double low = 0, high = M_PI_2;
	double target_area = confidence * integrate_t_density(high, degrees_of_freedom);

	while (high - low > 1e-10) {
		double middle = (low + high) / 2;

		if (integrate_t_density(middle, degrees_of_freedom) < target_area)
			low = middle;
		else
			high = middle;
	}
	return sqrt(degrees_of_freedom) * tan(low);
}

/* Counts are integers, so the variance is at least that of rounding, 1/12. */
static double get_variance_of_mean(const struct stats *stats)
{
	return fmax(get_variance(stats), 1.0 / 12) / stats->nr;
}

/*
 * Welch's t-test. A table has about ten rows, so at 95% confidence two tables in five
 * would show a change between identical commands. The verdict therefore uses 99.9%.
 */
struct mean_difference stats_compare_means(const struct stats *from, const struct stats *to)
{
	double a = get_variance_of_mean(from), b = get_variance_of_mean(to), error = sqrt(a + b);
	double welch = (a + b) * (a + b) / (a * a / (from->nr - 1) + b * b / (to->nr - 1));
	unsigned int degrees_of_freedom = fmin(welch + 1e-6, 1000);
	double difference = to->mean - from->mean;
	bool has_variance = from->sum_of_squares || to->sum_of_squares;

	return (struct mean_difference){
		.difference = difference,
		.margin = has_variance ? get_t_critical_value(0.95, degrees_of_freedom) * error : 0,
		.significant = fabs(difference) >
			       get_t_critical_value(0.999, degrees_of_freedom) * error,
	};
}

static void add_row(struct row *mean, struct row_stats *stats, const struct row *row)
{
	/* A run that did not count the event does not contribute to its mean. */
	if (row->state == COUNT_VALID)
		stats_add_value(&stats->value, row->value);
	stats_add_value(&stats->time_enabled, row->time_enabled);
	stats_add_value(&stats->time_running, row->time_running);
	*mean = (struct row){
		.state = MAX(row->state, mean->state),
		.incomplete = mean->incomplete || row->incomplete,
		.nr_cpus = MAX(row->nr_cpus, mean->nr_cpus),
		.value = stats->value.mean,
		.time_enabled = stats->time_enabled.mean,
		.time_running = stats->time_running.mean,
		.relative_error = get_percent_of_mean(&stats->value,
						      stats_get_standard_error(&stats->value)),
	};
}

/* Orders pointers into one array of aggr_ids by label, then by index. */
static int compare_aggr_ids(const void *a, const void *b)
{
	const struct aggr_id *left = *(void *const *)a, *right = *(void *const *)b;

	return strcmp(left->label, right->label) ?: (left > right) - (left < right);
}

static const struct aggr_id **sort_aggr_ids(const struct report *report)
{
	const struct aggr_id **sorted = xcalloc(report->nr_aggr_ids, sizeof(*sorted));

	for (size_t i = 0; i < report->nr_aggr_ids; i++)
		sorted[i] = &report->aggr_ids[i];
	qsort(sorted, report->nr_aggr_ids, sizeof(*sorted), compare_aggr_ids);
	return sorted;
}

/*
 * Stores in @indexes the index in @mean of each aggr_id of @report. New ones get
 * the indexes after the existing ones. Returns the size of the union.
 */
static size_t match_aggr_ids(size_t *indexes, const struct report *mean,
			     const struct report *report)
{
	const struct aggr_id **known = sort_aggr_ids(mean), **added = sort_aggr_ids(report);
	size_t nr_aggr_ids = mean->nr_aggr_ids, next = 0;

	for (size_t i = 0; i < report->nr_aggr_ids; i++) {
		const char *label = added[i]->label;
		size_t *index = &indexes[added[i] - report->aggr_ids];

		while (next < mean->nr_aggr_ids && strcmp(known[next]->label, label) < 0)
			next++;
		if (next < mean->nr_aggr_ids && !strcmp(known[next]->label, label))
			*index = known[next++] - mean->aggr_ids;
		else
			*index = SIZE_MAX;
	}
	for (size_t i = 0; i < report->nr_aggr_ids; i++)
		if (indexes[i] == SIZE_MAX)
			indexes[i] = nr_aggr_ids++;
	free(known);
	free(added);
	return nr_aggr_ids;
}

/* Enlarges @series. The new rows are COUNT_ABSENT. */
static void resize_series(struct series *series, size_t nr_aggr_ids, size_t nr_events)
{
	struct row_stats *stats = xcalloc(nr_aggr_ids * nr_events, sizeof(*stats));
	struct row *rows = xcalloc(nr_aggr_ids * nr_events, sizeof(*rows));
	struct aggr_id *aggr_ids = xcalloc(nr_aggr_ids, sizeof(*aggr_ids));
	struct report *mean = &series->mean;

	for (size_t id = 0; id < mean->nr_aggr_ids; id++) {
		size_t from = id * mean->nr_events, to = id * nr_events;

		aggr_ids[id] = mean->aggr_ids[id];
		memcpy(rows + to, mean->rows + from, mean->nr_events * sizeof(*rows));
		memcpy(stats + to, series->rows + from, mean->nr_events * sizeof(*stats));
	}
	report_free(mean);
	free(series->rows);
	series->rows = stats;
	*mean = (struct report){
		.nr_events = nr_events,
		.aggr_ids = aggr_ids,
		.nr_aggr_ids = nr_aggr_ids,
		.rows = rows,
	};
}

static void add_rows(struct series *series, const struct report *report)
{
	size_t *indexes = xcalloc(report->nr_aggr_ids, sizeof(*indexes));
	struct report *mean = &series->mean;
	size_t nr_known = mean->nr_aggr_ids;
	size_t nr_aggr_ids = match_aggr_ids(indexes, mean, report);

	if (nr_aggr_ids > nr_known || report->nr_events > mean->nr_events)
		resize_series(series, nr_aggr_ids, MAX(report->nr_events, mean->nr_events));
	for (size_t id = 0; id < report->nr_aggr_ids; id++) {
		size_t index = indexes[id], first = index * mean->nr_events;

		if (index >= nr_known)
			mean->aggr_ids[index] = report->aggr_ids[id];
		mean->aggr_ids[index].skip_zero &= report->aggr_ids[id].skip_zero;
		for (size_t event = 0; event < report->nr_events; event++)
			add_row(&mean->rows[first + event], &series->rows[first + event],
				report_get_row(report, id, event));
	}
	free(indexes);
}

void series_add_run(struct series *series, const struct report *report,
		    const struct run_times *times)
{
	struct report *mean = &series->mean;

	add_rows(series, report);
	*xarray_append(&series->run_times, &series->nr_runs) = times->elapsed;
	stats_add_value(&series->time_enabled, report->time_enabled);
	stats_add_value(&series->elapsed, times->elapsed);
	stats_add_value(&series->user, times->user);
	stats_add_value(&series->system, times->system);
	mean->events = report->events;
	mean->aggr_mode = report->aggr_mode;
	mean->percore_show_thread = report->percore_show_thread;
	mean->time_enabled = series->time_enabled.mean;
	for (size_t i = 0; i < mean->nr_aggr_ids * mean->nr_events; i++)
		if (mean->rows[i].state == COUNT_VALID &&
		    series->rows[i].value.nr < series->nr_runs)
			mean->rows[i].incomplete = true;
}

struct totals series_get_totals(const struct series *series)
{
	return (struct totals){
		.report = &series->mean,
		.nr_runs = series->nr_runs,
		.elapsed_time = series->elapsed.mean,
		.user_time = series->user.mean,
		.system_time = series->system.mean,
		.elapsed_time_error = stats_get_standard_error(&series->elapsed),
		.run_times = series->run_times,
	};
}

/* Appends @row, whose event and states are set, with the result of comparing @stats. */
static void add_comparison_row(struct comparison *comparison, struct comparison_row row,
			       const struct stats stats[2], bool incomplete)
{
	for (int i = 0; i < 2; i++) {
		struct run_summary *summary = &row.summary[i];

		summary->nr_runs = stats[i].nr;
		summary->mean = stats[i].mean;
		summary->stddev = stats_get_stddev(&stats[i]);
		summary->relative_stddev = get_percent_of_mean(&stats[i], summary->stddev);
	}
	if (row.summary[0].state == COUNT_NOT_SUPPORTED &&
	    row.summary[1].state == COUNT_NOT_SUPPORTED) {
		row.verdict = "";
	} else if (incomplete || stats[0].nr < 2 || stats[1].nr < 2) {
		row.verdict = "incomplete";
	} else {
		struct mean_difference test = stats_compare_means(&stats[0], &stats[1]);

		row.has_change = stats->mean;
		row.change = get_percent_of_mean(stats, test.difference);
		row.low = get_percent_of_mean(stats, test.difference - test.margin);
		row.high = get_percent_of_mean(stats, test.difference + test.margin);
		row.verdict = !test.significant ? "noise" : test.difference > 0 ? "more" : "less";
		comparison->has_borderline_row |= !test.significant && row.low * row.high > 0;
	}
	*xarray_append(&comparison->rows, &comparison->nr_rows) = row;
}

/* An event that was added after the last run of a command is not counted for that command. */
static void compare_event(struct comparison *comparison, const struct series series[2],
			  size_t index)
{
	struct comparison_row row = {};
	struct stats stats[2] = {};
	bool incomplete = false;

	for (int i = 0; i < 2; i++) {
		const struct report *mean = &series[i].mean;

		row.summary[i].state = COUNT_NOT_COUNTED;
		if (index >= mean->nr_events || mean->rows[index].state == COUNT_ABSENT)
			continue;
		row.event = &mean->events->event[index];
		row.summary[i].state = mean->rows[index].state;
		stats[i] = series[i].rows[index].value;
		incomplete |= mean->rows[index].incomplete;
	}
	if (row.event)
		add_comparison_row(comparison, row, stats, incomplete);
}

struct comparison series_compare(const struct series series[2])
{
	static const struct perfcounter_event_info elapsed_event = {
		.name = "elapsed", .unit = "msec", .scale = 1e-6
	};
	struct comparison_row elapsed_row = {
		&elapsed_event, { { .state = COUNT_VALID }, { .state = COUNT_VALID } }
	};
	struct comparison comparison = { .nr_runs = { series[0].nr_runs, series[1].nr_runs } };
	const struct stats elapsed[] = { series[0].elapsed, series[1].elapsed };

	for (size_t i = 0; i < MAX(series[0].mean.nr_events, series[1].mean.nr_events); i++)
		compare_event(&comparison, series, i);
	add_comparison_row(&comparison, elapsed_row, elapsed, false);
	return comparison;
}

void series_free(struct series *series)
{
	report_free(&series->mean);
	free(series->rows);
	free(series->run_times);
	*series = (struct series){};
}
