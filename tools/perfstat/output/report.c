// SPDX-License-Identifier: GPL-2.0
/* Which lines of a report are printed, and in what order. */
#include "output/format.h"

constexpr u64 INTERVALS_PER_HEADING = 26;
constexpr int MIN_UNIT_WIDTH = 4;

#define CLEAR_SCREEN "\033[H\033[2J"

static const struct format_ops *const formats[] = {
	[FORMAT_TABLE] = &table_format,
	[FORMAT_CSV] = &csv_format,
	[FORMAT_JSON] = &json_format,
};

/* Scripts expect the table to end with the times, as perf stat's does. */
static void print_backends(struct output *output, const struct event_list *events)
{
	if (output->options->verbose || output->is_terminal)
		table_print_backends(output, events);
}

static struct line create_line(const struct report *report)
{
	struct line line = { .aggr_mode = report->aggr_mode, .unit_width = MIN_UNIT_WIDTH };

	for_each(event, report->events->event, report->events->nr) {
		int width = get_text_width(event->unit);

		line.unit_width = MAX(line.unit_width, width);
	}
	return line;
}

static void print_count_lines(struct output *output, const struct report *report, struct line *line)
{
	size_t nr_aggr_ids = report->nr_aggr_ids, nr_events = report->nr_events;
	bool group_by_aggr_id = line->aggr_mode > AGGR_CPU;

	for (size_t i = 0; i < nr_aggr_ids * nr_events; i++) {
		size_t aggr_index = group_by_aggr_id ? i / nr_events : i % nr_aggr_ids;
		size_t event_index = group_by_aggr_id ? i % nr_events : i / nr_aggr_ids;
		const struct aggr_id *id = &report->aggr_ids[aggr_index];

		line->row = report_get_row(report, aggr_index, event_index);
		if (line->row->state == COUNT_ABSENT || id->skip_zero)
			continue;
		line->event = &report->events->event[event_index];
		line->is_core_sum = line->aggr_mode == AGGR_CPU && line->event->per_core &&
				    !report->percore_show_thread;
		line->label = line->is_core_sum ? id->core_label : id->label;
		line->cgroup = output->options->show_cgroups ? line->event->cgroup ?: "" : nullptr;
		formats[output->format]->print_count(output, line);
		if (line->row->metrics[1].unit)
			formats[output->format]->print_extra_metric(output, line);
	}
}

/* Returns the row with the most CPUs, or nullptr if all @nr_rows are COUNT_ABSENT. */
static const struct row *find_widest_row(const struct row *rows, size_t nr_rows)
{
	const struct row *widest = nullptr;

	for_each(row, rows, nr_rows)
		if (row->state != COUNT_ABSENT && (!widest || row->nr_cpus > widest->nr_cpus))
			widest = row;
	return widest;
}

/* --metric-only has a column for each metric, and a line for each aggr_id and cgroup. */
static void print_metric_lines(struct output *output, const struct report *report,
			       const struct metric_columns *columns, struct line *line,
			       bool with_heading)
{
	const struct format_ops *format = formats[output->format];
	size_t nr = columns->nr_events_per_line;

	line->summary = false;
	line->cgroup = output->options->show_cgroups ? "" : nullptr;
	if (with_heading && format->print_metric_heading)
		format->print_metric_heading(output, line, columns);
	for (size_t first = 0; nr && first + nr <= report->nr_events; first += nr) {
		if (line->cgroup)
			line->cgroup = report->events->event[first].cgroup ?: "";
		for (size_t i = 0; i < report->nr_aggr_ids; i++) {
			const struct row *rows = report_get_row(report, i, first);

			line->label = report->aggr_ids[i].label;
			line->row = find_widest_row(rows, nr);
			if (line->row)
				format->print_metric_line(output, line, columns, rows);
		}
	}
}

void print_interval(struct output *output, const struct report *report,
		    const struct metric_columns *columns, u64 time)
{
	const struct report_options *options = output->options;
	bool with_heading = output->nr_intervals++ % INTERVALS_PER_HEADING == 0 ||
			    options->interval_clear;
	struct line line = create_line(report);
	char buf[NUMBER_SIZE];

	line.time = format_fixed_point(buf, time, 9);
	if (options->interval_clear && output->is_terminal)
		write_unescaped(output->file, CLEAR_SCREEN);
	if (options->metric_only) {
		print_metric_lines(output, report, columns, &line, with_heading);
		return;
	}
	if (output->format == FORMAT_TABLE && with_heading)
		table_print_interval_heading(output, &line);
	print_count_lines(output, report, &line);
}

void print_totals(struct output *output, const struct totals *totals,
		  const struct metric_columns *columns)
{
	const struct report_options *options = output->options;
	struct line line = create_line(totals->report);

	line.summary = options->summary && !options->no_csv_summary;
	line.repeated = options->repeated;
	if (output->format == FORMAT_TABLE)
		table_print_title(output, totals->nr_runs);
	if (options->metric_only)
		print_metric_lines(output, totals->report, columns, &line, true);
	else
		print_count_lines(output, totals->report, &line);
	if (output->format == FORMAT_TABLE) {
		table_print_times(output, totals);
		print_backends(output, totals->report->events);
	}
}

void print_comparison(struct output *output, const struct comparison *comparison,
		      const struct event_list *events)
{
	if (output->format == FORMAT_TABLE)
		table_print_comparison_heading(output, comparison);
	for_each(row, comparison->rows, comparison->nr_rows)
		formats[output->format]->print_comparison_row(output, row);
	if (output->format == FORMAT_TABLE) {
		table_print_comparison_footer(output, comparison);
		print_backends(output, events);
	}
}
