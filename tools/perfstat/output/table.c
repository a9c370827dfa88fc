// SPDX-License-Identifier: GPL-2.0
/* The table format, with perf stat's column positions. */
#include <math.h>

#include "output/format.h"

enum {
	TIME_WIDTH = 16,
	VALUE_WIDTH = 18,
	NAME_WIDTH = 32,
	CGROUP_WIDTH = 16,
	METRIC_WIDTH = 38,
	COMM_WIDTH = 16,
	TID_WIDTH = 7,
	EXTRA_METRIC_INDENT = 49,
	EXTRA_METRIC_CPU_INDENT = 57,
	METRIC_COLUMN_WIDTH = 20,
	SECONDS_WIDTH = 17,
	PERCENT_PER_BAR = 5,
	COMPARISON_NAME_WIDTH = 22,
};

/* As in printf(), a negative width aligns to the left. */
static const int label_widths[] = {
	[AGGR_CPU] = -6, [AGGR_CORE] = -18, [AGGR_CACHE] = -22,
	[AGGR_CLUSTER] = -20, [AGGR_DIE] = -12, [AGGR_SOCKET] = -6, [AGGR_NODE] = -6,
};

static void write_column(FILE *out, const char *text, int width)
{
	write_padded_text(out, text, width);
	putc_unlocked(' ', out);
}

/* A number needs no escaping, and its length is its width. */
static void write_number(FILE *out, const char *number, int width)
{
	write_spaces(out, width - (int)strlen(number));
	write_unescaped(out, number);
}

/* A thread's label is aligned at the hyphen before its id. */
static void write_label(FILE *out, enum aggr_mode aggr_mode, const char *label)
{
	int suffix_width;

	if (aggr_mode != AGGR_THREAD) {
		write_column(out, label, label_widths[aggr_mode]);
		return;
	}
	suffix_width = strlen(strrchr(label, '-') ?: "");
	write_padded_text(out, label, COMM_WIDTH + suffix_width);
	write_spaces(out, 1 + TID_WIDTH - suffix_width);
	putc_unlocked(' ', out);
}

static void begin_line(FILE *out, const struct line *line)
{
	if (line->time) {
		write_number(out, line->time, TIME_WIDTH);
		putc_unlocked(' ', out);
	}
	if (line->aggr_mode)
		write_label(out, line->aggr_mode, line->label);
	if (line->aggr_mode > AGGR_CPU)
		fprintf(out, "%4d ", line->row->nr_cpus);
}

/* Two decimals leave room for a percent sign. */
static const char *get_metric_suffix(const struct metric *metric)
{
	return metric->percent ? "%" : metric->decimals == 2 ? " " : "";
}

static int write_metric(FILE *out, const struct metric *metric)
{
	char buf[NUMBER_SIZE];

	write_unescaped(out, " # ");
	write_number(out, format_number(buf, metric->value, metric->decimals, false),
		     5 + metric->decimals);
	write_unescaped(out, get_metric_suffix(metric));
	putc_unlocked(' ', out);
	return strlen(" # 1000.000 ") + write_terminal_text(out, metric->unit);
}

/* Ends the last line of @row. @padding spaces are written only if text follows them. */
static void write_annotations(FILE *out, const struct row *row, int padding)
{
	if (row->relative_error || row->time_running < row->time_enabled || row->incomplete)
		write_spaces(out, padding);
	if (row->relative_error)
		fprintf(out, "  ( +-%6.2f%% )", row->relative_error);
	if (row->time_running < row->time_enabled)
		fprintf(out, "  (%.2f%%)", get_percent_running(row));
	if (row->incomplete)
		write_unescaped(out, "  (incomplete)");
	putc_unlocked('\n', out);
}

static void table_print_count(struct output *output, const struct line *line)
{
	const struct perfcounter_event_info *event = line->event;
	const struct row *row = line->row;
	FILE *out = output->file;
	char buf[NUMBER_SIZE];
	int padding;	/* written only if more text follows */

	begin_line(out, line);
	write_number(out,
		     format_count(buf, row->state, row->value, event, get_event_decimals(event),
				  output->group_digits), VALUE_WIDTH);
	putc_unlocked(' ', out);
	write_column(out, event->unit, -line->unit_width);
	padding = NAME_WIDTH - write_terminal_text(out, event->name);
	if (line->cgroup) {
		write_spaces(out, padding);
		putc_unlocked(' ', out);
		padding = CGROUP_WIDTH - write_terminal_text(out, line->cgroup);
	}
	if (row->metrics[0].unit) {
		write_spaces(out, padding);
		padding = -write_metric(out, row->metrics);
	} else if (padding < 0) {
		padding = 0;
	}
	if (row->metrics[1].unit)
		putc_unlocked('\n', out);
	else
		write_annotations(out, row, padding + METRIC_WIDTH);
}

static void table_print_extra_metric(struct output *output, const struct line *line)
{
	FILE *out = output->file;

	begin_line(out, line);
	write_spaces(out,
		     line->aggr_mode == AGGR_CPU ? EXTRA_METRIC_CPU_INDENT : EXTRA_METRIC_INDENT);
	write_annotations(out, line->row, METRIC_WIDTH - write_metric(out, &line->row->metrics[1]));
}

static void write_time_heading(FILE *out, const struct line *line)
{
	fprintf(out, "#%*s ", TIME_WIDTH - 1, "time");
	if (line->aggr_mode == AGGR_THREAD)
		write_label(out, AGGR_THREAD, "comm-pid");
	else if (line->aggr_mode)
		write_label(out, line->aggr_mode, aggr_mode_names[line->aggr_mode]);
	if (line->aggr_mode > AGGR_CPU)
		write_unescaped(out, "cpus ");
}

void table_print_interval_heading(struct output *output, const struct line *line)
{
	write_time_heading(output->file, line);
	fprintf(output->file, "%*s %*s events\n", VALUE_WIDTH, "counts", line->unit_width, "unit");
}

static void table_print_metric_heading(struct output *output, const struct line *line,
				       const struct metric_columns *columns)
{
	FILE *out = output->file;

	if (line->time)
		write_time_heading(out, line);
	else
		write_spaces(out, 1 - label_widths[line->aggr_mode]);
	if (line->cgroup)
		write_spaces(out, 1 + CGROUP_WIDTH);
	for_each(column, columns->column, columns->nr)
		write_column(out, column->name, METRIC_COLUMN_WIDTH);
	putc_unlocked('\n', out);
}

static void table_print_metric_line(struct output *output, const struct line *line,
				    const struct metric_columns *columns, const struct row *rows)
{
	FILE *out = output->file;

	begin_line(out, line);
	if (line->cgroup) {
		putc_unlocked(' ', out);
		write_padded_text(out, line->cgroup, -CGROUP_WIDTH);
	}
	for_each(column, columns->column, columns->nr) {
		const struct metric *metric = get_column_metric(column, rows);
		int width = get_text_width(column->name);
		char text[NUMBER_SIZE + 1] = "";

		if (metric->unit)
			strcat(format_number(text, metric->value, metric->decimals, false),
			       get_metric_suffix(metric));
		write_column(out, text,
			     width > METRIC_COLUMN_WIDTH ? width + 1 : METRIC_COLUMN_WIDTH);
	}
	putc_unlocked('\n', out);
}

void table_print_title(struct output *output, u64 nr_runs)
{
	const struct report_options *options = output->options;
	FILE *out = output->file;

	fprintf(out, "\n Performance counter stats for %s'", options->title_prefix);
	write_terminal_text(out, options->title);
	fputc('\'', out);
	if (options->repeated)
		fprintf(out, " (%" PRIu64 " run%s)", nr_runs, nr_runs == 1 ? "" : "s");
	fputs(":\n\n", out);
}

/* --table: the elapsed time of each run, and a bar for its distance from the mean. */
static void write_run_times(FILE *out, const struct totals *totals, int decimals)
{
	double mean = totals->elapsed_time / NSEC_PER_SEC;
	int indent = 1 + SECONDS_WIDTH - snprintf(nullptr, 0, "%.*f", decimals, mean);

	write_spaces(out, indent);
	write_unescaped(out, "# Table of individual measurements:\n");
	for (u64 i = 0; i < totals->nr_runs; i++) {
		double seconds = (double)totals->run_times[i] / NSEC_PER_SEC;
		u64 percent = seconds ? 100 * fabs(seconds - mean) / seconds : 0;

		fprintf(out, " %*.*f (%+.*f) ", SECONDS_WIDTH, decimals, seconds, decimals,
			seconds - mean);
		for (u64 bar = 0; bar <= percent / PERCENT_PER_BAR; bar++)
			putc_unlocked('#', out);
		putc_unlocked('\n', out);
	}
	putc_unlocked('\n', out);
	write_spaces(out, indent);
	write_unescaped(out, "# Final result:\n");
}

void table_print_times(struct output *output, const struct totals *totals)
{
	double mean = totals->elapsed_time / NSEC_PER_SEC;
	double error = totals->elapsed_time_error / NSEC_PER_SEC;
	FILE *out = output->file;
	char buf[NUMBER_SIZE];
	int decimals = 2;

	if (totals->report->events->nr)
		fputc('\n', out);
	if (totals->nr_runs > 1) {
		/* Print three significant digits of the error, and as many decimals of the mean. */
		for (double shifted = error; shifted < 1 && decimals < 9; shifted *= 10)
			decimals++;
		if (output->options->show_run_times)
			write_run_times(out, totals, decimals);
		fprintf(out, " %17.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )\n\n", decimals,
			mean, decimals, error, 100 * error / mean);
		return;
	}
	fprintf(out, " %17s seconds time elapsed\n\n", format_number(buf, mean, 9, false));
	if (!output->options->show_cpu_times)
		return;
	fprintf(out, " %17s seconds user\n",
		format_number(buf, totals->user_time / NSEC_PER_SEC, 9, false));
	fprintf(out, " %17s seconds sys\n\n\n",
		format_number(buf, totals->system_time / NSEC_PER_SEC, 9, false));
}

void table_print_backends(struct output *output, const struct event_list *events)
{
	const char *first = nullptr, *second = nullptr;

	for_each(event, events->event, events->nr) {
		if (event->unsupported || !event->backend)
			continue;
		first = first ?: event->backend;
		if (strcmp(event->backend, first))
			second = event->backend;
	}
	if (first)
		fprintf(output->file, " Counted by %s%s%s.\n\n", first, second ? " and " : "",
			second ?: "");
}

void table_print_comparison_heading(struct output *output, const struct comparison *comparison)
{
	FILE *out = output->file;

	for (int i = 0; i < 2; i++) {
		fprintf(out, "\n %c (%" PRIu64 " runs): ", 'A' + i, comparison->nr_runs[i]);
		write_terminal_text(out, output->options->compared_commands[i]);
	}
	fprintf(out, "\n\n%*s %15s %9s %15s %9s %9s  %s\n", COMPARISON_NAME_WIDTH, "", "mean of A",
		"stddev", "mean of B", "stddev", "change", "95% interval");
}

void table_print_comparison_footer(struct output *output, const struct comparison *comparison)
{
	fputc('\n', output->file);
	if (comparison->has_borderline_row)
		fputs(" Below 99.9% confidence a change is noise; more runs can tell.\n",
		      output->file);
}

static void table_print_comparison_row(struct output *output, const struct comparison_row *row)
{
	const struct perfcounter_event_info *event = row->event;
	/* The mean of small counts, such as context switches, needs its decimals. */
	int decimals = row->summary->mean < 1000 ? 2 : get_event_decimals(event);
	char buf[NUMBER_SIZE], *name;
	FILE *out = output->file;

	name = xasprintf(" %s%s%s%s%s%s", event->name, *event->unit ? " (" : "", event->unit,
			 *event->unit ? ")" : "", event->cgroup ? " " : "", event->cgroup ?: "");
	write_padded_text(out, name, -COMPARISON_NAME_WIDTH);
	free(name);
	for_each(summary, row->summary, ARRAY_SIZE(row->summary)) {
		fprintf(out, " %15s", format_count(buf, summary->state, summary->mean, event,
						   decimals, output->group_digits));
		if (!*row->verdict) {
			fputc('\n', out);
			return;
		}
		if (summary->nr_runs > 1)
			fprintf(out, " +-%6.1f%%",
				summary->relative_stddev);
		else
			fprintf(out, " %9s", "");
	}
	if (row->has_change) {
		snprintf(buf, sizeof(buf), "%+.1f%% to %+.1f%%", row->low, row->high);
		fprintf(out, " %+8.1f%%  %-20s", row->change, buf);
	} else {
		fprintf(out, " %9s  %-20s", "", "");
	}
	fprintf(out, " %s\n", row->verdict);
}

const struct format_ops table_format = {
	.print_count = table_print_count,
	.print_extra_metric = table_print_extra_metric,
	.print_comparison_row = table_print_comparison_row,
	.print_metric_heading = table_print_metric_heading,
	.print_metric_line = table_print_metric_line,
};
