/* SPDX-License-Identifier: GPL-2.0 */
/* The rows of counts that analysis/ produces and output/ prints. */
#ifndef PERFSTAT_REPORT_H
#define PERFSTAT_REPORT_H

#include <perfcounter.h>

#include "common/common.h"

/* The session's events. The list grows when a cgroup is created during a run. */
struct event_list {
	struct perfcounter_event_info *event;
	size_t nr;
};

/* Counts are printed as integers, unless the event's scale has a fraction. */
static inline int get_event_decimals(const struct perfcounter_event_info *event)
{
	return event->scale < 1e18 && event->scale != (u64)event->scale ? 2 : 0;
}

/* Whether @event comes from clocks and the kernel's accounting, and not from a counter. */
static inline bool is_accounting_event(const struct perfcounter_event_info *event)
{
	return event->name_space == PERFCOUNTER_NAMESPACE_TIME ||
	       event->name_space == PERFCOUNTER_NAMESPACE_USAGE;
}

/* Returns what counts @event, for --list and -v. */
static inline const char *get_event_source(const struct perfcounter_event_info *event)
{
	bool is_elapsed_time = event->name_space == PERFCOUNTER_NAMESPACE_TIME &&
			       event->config[0] == PERFCOUNTER_TIME_ELAPSED;

	return event->backend ?: is_elapsed_time ? "the clock" : "task accounting";
}

/* What a row aggregates. AGGR_CPU and the later modes require a target of CPUs. */
enum aggr_mode : uint8_t {
	AGGR_GLOBAL,
	AGGR_THREAD,
	AGGR_CPU,
	AGGR_CORE,
	AGGR_CACHE,
	AGGR_CLUSTER,
	AGGR_DIE,
	AGGR_SOCKET,
	AGGR_NODE,
};

/* The state of a sum is the maximum of the states of its terms. */
enum count_state : uint8_t { COUNT_ABSENT, COUNT_NOT_SUPPORTED, COUNT_NOT_COUNTED, COUNT_VALID };

struct metric {
	const char *unit;	/* nullptr if there is no metric */
	double value;
	int decimals;
	bool percent;
};

struct row {
	long double value;	/* represents any count exactly, and also a mean */
	enum count_state state;
	bool incomplete;	/* COUNT_VALID, but @value lacks some of the target's work */
	int nr_cpus;
	u64 time_enabled, time_running;
	double relative_error;	/* the standard error of a mean, in percent */
	struct metric metrics[2];
};

constexpr size_t LABEL_SIZE = 48;

/* A thread, a CPU, a core and so on. In AGGR_GLOBAL there is one, with an empty label. */
struct aggr_id {
	char label[LABEL_SIZE];
	bool skip_zero;		/* it has counted nothing, and is not printed */

	/* In AGGR_CPU, for percore events: the CPU's core, and the index of its first CPU. */
	char core_label[LABEL_SIZE];
	size_t core_index;
};

/* The counts of one interval or one run, or the means of several runs. */
struct report {
	const struct event_list *events;
	size_t nr_events;	/* @events may have grown since the rows were allocated */
	enum aggr_mode aggr_mode;
	bool percore_show_thread;
	struct aggr_id *aggr_ids;
	size_t nr_aggr_ids;
	struct row *rows;	/* [aggr_id][event] */
	double time_enabled;	/* nanoseconds */
};

static inline struct row *report_get_row(const struct report *report, size_t aggr_index,
					 size_t event_index)
{
	return &report->rows[aggr_index * report->nr_events + event_index];
}

struct metric_column {
	char *name;
	size_t event_index;	/* relative to the first event of a line */
	size_t metric_index;	/* in struct row */
};

/* The columns of --metric-only. */
struct metric_columns {
	struct metric_column *column;
	size_t nr;
	size_t nr_events_per_line;
};

/* The result of all runs of one command. The times are means, in nanoseconds. */
struct totals {
	const struct report *report;
	u64 nr_runs;
	double elapsed_time, user_time, system_time;
	double elapsed_time_error;	/* the standard error of the mean */
	const u64 *run_times;		/* the elapsed time of each run */
};

/* One event's counts in the runs of one command of --vs. */
struct run_summary {
	long double mean;
	enum count_state state;
	u64 nr_runs;		/* that counted the event */
	double stddev;
	double relative_stddev;	/* in percent of the mean */
};

struct comparison_row {
	const struct perfcounter_event_info *event;
	struct run_summary summary[2];
	bool has_change;		/* false if a count is missing, or the first mean is 0 */
	double change, low, high;	/* with its 95% interval, in percent of the first mean */
	const char *verdict;		/* empty if the event is not supported */
};

/* The result of --vs. */
struct comparison {
	struct comparison_row *rows;
	size_t nr_rows;
	u64 nr_runs[2];
	bool has_borderline_row;	/* its verdict is noise, but its interval excludes 0 */
};

#endif
