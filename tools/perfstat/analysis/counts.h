/* SPDX-License-Identifier: GPL-2.0 */
/* From raw counts to rows: deltas, aggregation, metrics, and statistics of repeated runs. */
#ifndef PERFSTAT_COUNTS_H
#define PERFSTAT_COUNTS_H

#include "output/report.h"
#include "util/ids.h"

/* Deltas */

struct scaled_count {
	enum count_state state;
	bool incomplete;
	struct perfcounter_count count;	/* its value is scaled */
};

/* The counts of one interval, or of all intervals of a run. */
struct interval_counts {
	const struct perfcounter_scope *scopes;
	size_t nr_scopes, nr_events;
	struct scaled_count *counts;	/* [scope][event] */
	u64 time_enabled;
};

/* The previous raw counts of a run. Set the first three fields, and zero the rest. */
struct delta_state {
	const struct event_list *events;
	bool no_scale;
	bool has_cumulative_coverage;	/* a read makes up for what earlier ones lacked */

	struct scope_state *scopes;	/* by the index of a scope */
	size_t nr_scopes;
	u64 time_enabled;

	struct interval_counts result;
	size_t result_capacity;			/* of result.counts */
	struct perfcounter_scope *total_scopes;	/* result.scopes of the total */
};

/* Returns the value that @count would have had without multiplexing. Saturates. */
u64 scale_count(const struct perfcounter_count *count);

/* The result of both is valid until the next call to either. */
const struct interval_counts *delta_compute_interval(struct delta_state *state,
						     const struct perfcounter_raw_counts *raw);
const struct interval_counts *delta_compute_total(struct delta_state *state);
void delta_state_free(struct delta_state *state);

/* Aggregation */

struct aggr_options {
	enum aggr_mode mode;
	u64 cache_level;	/* of AGGR_CACHE; 0 selects the last level */
	bool percore_show_thread;
	bool no_scale;
};

/* The aggr_id of each CPU. Set the first three fields, and zero the rest. */
struct topology {
	const struct aggr_options *options;
	const char *sysfs;
	bool needs_cores;	/* an event has the percore term */

	struct cpu_topology *cpus;	/* by CPU number */
	size_t nr_cpus;
	struct aggr_id *aggr_ids;	/* in order of their labels */
	size_t nr_aggr_ids;
};

/* Reads the topology of the new ones among @cpus. That of an offline CPU is not in sysfs. */
[[nodiscard]] int topology_add_cpus(struct topology *topology, const int *cpus, size_t nr_cpus);
size_t topology_get_aggr_index(const struct topology *topology, int cpu);
void topology_free(struct topology *topology);

/* Replaces the contents of @report, which may be zeroed, with the sums of @interval. */
void aggregate_counts(struct report *report, const struct interval_counts *interval,
		      const struct event_list *events, const struct topology *topology);
void report_free(struct report *report);

/* Metrics */

/* Finds the operands of each event's metric. The caller frees the result. */
[[nodiscard]] struct metric_formula *metrics_create_formulas(const struct event_list *events);
void metrics_compute(struct report *report, const struct metric_formula *formulas);

/* With @line_per_cgroup, each line has the events of one cgroup. */
struct metric_columns metric_columns_create(const struct event_list *events, bool line_per_cgroup);
void metric_columns_free(struct metric_columns *columns);

/* Statistics */

struct stats {
	long double mean, sum_of_squares;	/* of the deviations from the mean */
	u64 nr;
};

void stats_add_value(struct stats *stats, long double value);
double stats_get_stddev(const struct stats *stats);
double stats_get_standard_error(const struct stats *stats);

/* Returns the two-sided critical value of Student's t distribution. */
double get_t_critical_value(double confidence, unsigned int degrees_of_freedom);

struct mean_difference {
	double difference;
	double margin;		/* half the width of its 95% confidence interval */
	bool significant;
};

/* Both need at least two values. */
struct mean_difference stats_compare_means(const struct stats *from, const struct stats *to);

/* In nanoseconds. */
struct run_times {
	u64 elapsed, user, system;
};

/* The runs of one command. A zeroed one is empty. */
struct series {
	struct report mean;
	struct row_stats {
		struct stats value, time_enabled, time_running;
	} *rows;
	struct stats time_enabled, elapsed, user, system;
	u64 *run_times;			/* the elapsed time of each run */
	size_t nr_runs;
};

/*
 * @report may have more events than earlier ones, and other aggr_ids, which are
 * matched by label. A mean covers the runs that counted the row, and is
 * incomplete unless all of them did.
 */
void series_add_run(struct series *series, const struct report *report,
		    const struct run_times *times);
struct totals series_get_totals(const struct series *series);

/* The caller frees the rows of the result. */
struct comparison series_compare(const struct series series[2]);

/* Leaves @series empty. */
void series_free(struct series *series);

#endif
