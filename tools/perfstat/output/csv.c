// SPDX-License-Identifier: GPL-2.0
/* CSV, with perf stat's columns. */
#include "output/format.h"

static struct field_writer begin_line(struct output *output, const struct line *line)
{
	struct field_writer writer = { output->file, output->separator };

	if (line->time || line->summary)
		write_literal_field(&writer, nullptr, line->time ?: "summary");
	if (line->aggr_mode)
		write_text_field(&writer, nullptr, line->label);
	if (line->aggr_mode > AGGR_CPU)
		write_number_field(&writer, nullptr, line->row->nr_cpus, 0);
	return writer;
}

static void write_metric_value(struct field_writer *writer, const struct metric *metric)
{
	write_optional_field(writer, nullptr, metric->unit, metric->value, metric->decimals);
}

static void csv_print_count(struct output *output, const struct line *line)
{
	struct field_writer writer = begin_line(output, line);
	const struct row *row = line->row;
	char buf[NUMBER_SIZE];

	write_literal_field(&writer, nullptr,
			    format_count(buf, row->state, row->value, line->event,
					 get_event_decimals(line->event), false));
	write_event_fields(&writer, line);
	if (line->repeated) {
		snprintf(buf, sizeof(buf), "%.2f%%", row->relative_error);
		write_literal_field(&writer, nullptr, buf);
	}
	write_running_time_fields(&writer, row);
	write_metric_value(&writer, row->metrics);
	write_literal_field(&writer, nullptr,
			    row->incomplete ? "incomplete" : row->metrics->unit ?: "");
	end_line(&writer);
}

static void csv_print_extra_metric(struct output *output, const struct line *line)
{
	struct field_writer writer = begin_line(output, line);
	const struct metric *metric = &line->row->metrics[1];

	for (int nr_empty = 5 + !!line->cgroup + line->repeated; nr_empty; nr_empty--)
		write_literal_field(&writer, nullptr, "");
	write_metric_value(&writer, metric);
	write_literal_field(&writer, nullptr, metric->unit);
	end_line(&writer);
}

static void csv_print_comparison_row(struct output *output, const struct comparison_row *row)
{
	struct field_writer writer = { output->file, output->separator };
	const struct perfcounter_event_info *event = row->event;
	char buf[NUMBER_SIZE];

	write_text_field(&writer, nullptr, event->name);
	write_text_field(&writer, nullptr, event->unit);
	write_text_field(&writer, nullptr, event->cgroup ?: "");
	for_each(summary, row->summary, ARRAY_SIZE(row->summary)) {
		write_literal_field(&writer, nullptr,
				    format_count(buf, summary->state, summary->mean, event, 6,
						 false));
		write_optional_field(&writer, nullptr, summary->nr_runs > 1,
				     (long double)summary->stddev * event->scale, 6);
	}
	write_change_fields(&writer, row);
	write_literal_field(&writer, nullptr, row->verdict);
	end_line(&writer);
}

/* As in perf stat, a line of --metric-only ends with a separator. */
static void end_metric_line(struct field_writer *writer)
{
	write_literal_field(writer, nullptr, "");
	end_line(writer);
}

static void csv_print_metric_heading(struct output *output, const struct line *line,
				     const struct metric_columns *columns)
{
	struct field_writer writer = { output->file, output->separator };

	if (line->time)
		write_literal_field(&writer, nullptr, "time");
	if (line->aggr_mode)
		write_literal_field(&writer, nullptr, aggr_mode_names[line->aggr_mode]);
	if (line->aggr_mode > AGGR_CPU)
		write_literal_field(&writer, nullptr, "cpus");
	if (line->cgroup)
		write_literal_field(&writer, nullptr, "cgroup");
	for_each(column, columns->column, columns->nr)
		write_text_field(&writer, nullptr, column->name);
	end_metric_line(&writer);
}

static void csv_print_metric_line(struct output *output, const struct line *line,
				  const struct metric_columns *columns, const struct row *rows)
{
	struct field_writer writer = begin_line(output, line);

	if (line->cgroup)
		write_text_field(&writer, nullptr, line->cgroup);
	for_each(column, columns->column, columns->nr)
		write_metric_value(&writer, get_column_metric(column, rows));
	end_metric_line(&writer);
}

const struct format_ops csv_format = {
	.print_count = csv_print_count,
	.print_extra_metric = csv_print_extra_metric,
	.print_comparison_row = csv_print_comparison_row,
	.print_metric_heading = csv_print_metric_heading,
	.print_metric_line = csv_print_metric_line,
};
