/* SPDX-License-Identifier: GPL-2.0 */
/* The interface of the table, CSV and JSON formats, and the functions that they share. */
#ifndef PERFSTAT_FORMAT_H
#define PERFSTAT_FORMAT_H

#include "common/text.h"
#include "output/output.h"

/* A row with the other columns of its line. A column that is nullptr is omitted. */
struct line {
	const char *time;
	bool summary;			/* CSV prints "summary" in the time column */
	enum aggr_mode aggr_mode;
	const char *label;
	bool is_core_sum;		/* @aggr_mode is AGGR_CPU, but @label is a core's */
	const struct perfcounter_event_info *event;
	const char *cgroup;
	const struct row *row;
	bool repeated;			/* has a column for the relative error */
	int unit_width;
};

struct format_ops {
	void (*print_count)(struct output *output, const struct line *line);
	/* Prints a row's second metric on a line of its own. */
	void (*print_extra_metric)(struct output *output, const struct line *line);
	void (*print_comparison_row)(struct output *output, const struct comparison_row *row);

	/* --metric-only. The heading is optional. @rows has a row for each event of the line. */
	void (*print_metric_heading)(struct output *output, const struct line *line,
				     const struct metric_columns *columns);
	void (*print_metric_line)(struct output *output, const struct line *line,
				  const struct metric_columns *columns, const struct row *rows);
};

extern const struct format_ops table_format, csv_format, json_format;

/* The headings and footers that only the table has. */
void table_print_interval_heading(struct output *output, const struct line *line);
void table_print_title(struct output *output, u64 nr_runs);
void table_print_times(struct output *output, const struct totals *totals);
void table_print_backends(struct output *output, const struct event_list *events);
void table_print_comparison_heading(struct output *output, const struct comparison *comparison);
void table_print_comparison_footer(struct output *output, const struct comparison *comparison);

/* Writes one CSV line or JSON object. Set the first two fields. CSV ignores the keys. */
struct field_writer {
	FILE *file;
	const char *separator;	/* nullptr selects JSON */
	bool escape_keys;	/* some keys are event names, not constants */
	bool has_fields;
};

/* Writes what precedes a value. Use it directly only for a nested JSON object. */
void begin_field(struct field_writer *writer, const char *key);
void write_text_field(struct field_writer *writer, const char *key, const char *text);

/* For perfstat's own numbers and keywords, which are never quoted, as in perf stat. */
void write_literal_field(struct field_writer *writer, const char *key, const char *text);
void write_number_field(struct field_writer *writer, const char *key, long double value,
			int decimals);

/* Unless @is_known, writes an empty CSV field or JSON's null. */
void write_optional_field(struct field_writer *writer, const char *key, bool is_known,
			  long double value, int decimals);

/* end_fields() closes a JSON object. end_line() also writes a newline. */
void end_fields(struct field_writer *writer);
void end_line(struct field_writer *writer);

/* The fields that CSV and JSON have in common. */
void write_event_fields(struct field_writer *writer, const struct line *line);
void write_running_time_fields(struct field_writer *writer, const struct row *row);
void write_change_fields(struct field_writer *writer, const struct comparison_row *row);

/* The fields of the JSON record of a process. */
void write_process_fields(struct field_writer *writer, const struct profile *profile, size_t index);

/* The name of each mode, as a JSON key and a column heading. */
extern const char *const aggr_mode_names[];

/* Returns the text that replaces a count whose @state is not COUNT_VALID. */
const char *get_state_text(enum count_state state);

/* Formats @value in the unit of @event, or returns get_state_text(). */
const char *format_count(char buf[NUMBER_SIZE], enum count_state state, long double value,
			 const struct perfcounter_event_info *event, int decimals, bool grouped);
double get_percent_running(const struct row *row);

static inline const struct metric *get_column_metric(const struct metric_column *column,
						     const struct row *rows)
{
	return &rows[column->event_index].metrics[column->metric_index];
}

/* The cells of a table, line by line. Set @group_digits, and zero the rest. */
struct cells {
	bool group_digits;
	char **text;
	size_t nr;
};

/* The first takes ownership of @text. */
void cells_add(struct cells *cells, char *text);
void cells_add_copy(struct cells *cells, const char *text);
void cells_add_number(struct cells *cells, const char *prefix, long double value, int decimals);
void cells_add_seconds(struct cells *cells, const char *prefix, u64 ns);

/* Prints and frees @cells. The first and the last column are aligned left, the others right. */
void cells_print(struct cells *cells, FILE *out, size_t nr_lines);

/* The part of --tree that explains the elapsed time. */
void print_time_summary(struct output *output, const struct process_tree *tree);

/* Returns the mark that follows the label of a process whose arguments are unknown, or "". */
static inline const char *get_label_suffix(const struct process *process)
{
	return process->command_line->arguments || process->state == TASK_UNATTRIBUTED ? "" : " ?";
}

/* Returns text such as "exit 2" or "running", or "" if the exit status is 0 or unknown. */
constexpr size_t EXIT_STATUS_SIZE = 32;
const char *format_exit_status(char buf[EXIT_STATUS_SIZE], const struct process *process);

#endif
