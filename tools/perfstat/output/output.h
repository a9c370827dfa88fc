/* SPDX-License-Identifier: GPL-2.0 */
/* Printing results as a table, CSV or JSON, and writing timelines. */
#ifndef PERFSTAT_OUTPUT_H
#define PERFSTAT_OUTPUT_H

#include "common/io.h"
#include "output/timeline.h"

/* The value of a numeric option that was not given. */
constexpr u64 NOT_GIVEN = UINT64_MAX;

enum digit_grouping : uint8_t { GROUPING_FROM_LOCALE, GROUPING_ON, GROUPING_OFF };

/* The destination and its format. */
struct output_options {
	const char *path;	/* or nullptr */
	u64 log_fd;		/* or NOT_GIVEN */
	bool append, quiet;

	bool json;
	const char *separator;	/* selects CSV; or nullptr */
	enum digit_grouping digit_grouping;
};

/* The optional parts of a report. */
struct report_options {
	char *title;			/* the command or the target */
	char *compared_commands[2];	/* with --vs */
	const char *title_prefix;
	u64 verbose;
	bool repeated;			/* the totals are means */
	bool show_cgroups, show_cpu_times, show_run_times;
	bool metric_only, line_per_cgroup;
	bool interval_clear, summary, no_csv_summary;
};

enum output_format : uint8_t { FORMAT_TABLE, FORMAT_CSV, FORMAT_JSON };

struct output {
	const struct report_options *options;
	FILE *file;
	enum output_format format;
	const char *separator;	/* of CSV, else nullptr */
	bool group_digits;	/* commas between thousands, in a table */
	bool is_terminal, is_stderr;
	struct result_file destination;	/* owns @file */
	const char *name;	/* for messages */
	bool has_failed;	/* a write has failed, and the error has been printed */
	u64 nr_intervals;	/* printed so far */
};

[[nodiscard]] int output_open(struct output *output, const struct output_options *options,
			      const struct report_options *report_options);

/*
 * These fail if any write has failed. A file keeps its old contents until there
 * is data to flush, or until output_commit() declares an empty result complete.
 */
int output_flush(struct output *output);
int output_commit(struct output *output);
int output_close(struct output *output);

/* @columns is used only with --metric-only. The interval ends @time ns after the start. */
void print_interval(struct output *output, const struct report *report,
		    const struct metric_columns *columns, u64 time);
void print_totals(struct output *output, const struct totals *totals,
		  const struct metric_columns *columns);
void print_comparison(struct output *output, const struct comparison *comparison,
		      const struct event_list *events);

/* --tree as tables, and as one CSV or JSON record for each process. */
void print_process_tree(struct output *output, const struct process_tree *tree);
void print_process_records(struct output *output, const struct profile *profile);

#endif
