// SPDX-License-Identifier: GPL-2.0
/* JSON, with perf stat's keys and one object on each line. */
#include "output/format.h"

static struct field_writer begin_line(struct output *output, const struct line *line)
{
	struct field_writer writer = { output->file };

	if (line->time)
		write_literal_field(&writer, "interval", line->time);
	if (line->is_core_sum)
		write_text_field(&writer, aggr_mode_names[AGGR_CORE], line->label);
	else if (line->aggr_mode)
		write_text_field(&writer, aggr_mode_names[line->aggr_mode],
				 line->label + (line->aggr_mode == AGGR_CPU ? strlen("CPU") : 0));
	if (line->aggr_mode > AGGR_CPU)
		write_number_field(&writer, "aggregate-number", line->row->nr_cpus, 0);
	return writer;
}

/* Readers expect both keys on every line. An empty unit means that there is no metric. */
static void write_metric_fields(struct field_writer *writer, const struct metric *metric)
{
	char buf[NUMBER_SIZE];

	write_text_field(writer, "metric-value", format_number(buf, metric->value, 6, false));
	write_text_field(writer, "metric-unit", metric->unit ?: "");
}

static void json_print_count(struct output *output, const struct line *line)
{
	struct field_writer writer = begin_line(output, line);
	const struct row *row = line->row;
	char buf[NUMBER_SIZE];

	write_text_field(&writer, "counter-value",
			 format_count(buf, row->state, row->value, line->event, 6, false));
	write_event_fields(&writer, line);
	if (line->repeated)
		write_number_field(&writer, "variance", row->relative_error, 2);
	write_running_time_fields(&writer, row);
	write_metric_fields(&writer, row->metrics);
	if (row->incomplete)
		write_literal_field(&writer, "incomplete", "true");
	end_line(&writer);
}

static void json_print_extra_metric(struct output *output, const struct line *line)
{
	struct field_writer writer = begin_line(output, line);

	write_metric_fields(&writer, &line->row->metrics[1]);
	end_line(&writer);
}

static void json_print_comparison_row(struct output *output, const struct comparison_row *row)
{
	const struct perfcounter_event_info *event = row->event;
	struct field_writer writer = { output->file };

	write_text_field(&writer, "event", event->name);
	write_text_field(&writer, "unit", event->unit);
	if (event->cgroup)
		write_text_field(&writer, "cgroup", event->cgroup);
	for (size_t i = 0; i < ARRAY_SIZE(row->summary); i++) {
		const struct run_summary *summary = &row->summary[i];

		write_optional_field(&writer, i ? "b-mean" : "a-mean", summary->nr_runs,
				     summary->mean * event->scale, 6);
		write_optional_field(&writer, i ? "b-stddev" : "a-stddev", summary->nr_runs > 1,
				     summary->stddev * event->scale, 6);
	}
	write_change_fields(&writer, row);
	write_text_field(&writer, "verdict",
			 *row->verdict ? row->verdict : get_state_text(COUNT_NOT_SUPPORTED));
	end_line(&writer);
}

static void json_print_metric_line(struct output *output, const struct line *line,
				   const struct metric_columns *columns, const struct row *rows)
{
	struct field_writer writer = begin_line(output, line);
	bool has_metric = false;
	char buf[NUMBER_SIZE];

	writer.escape_keys = true;
	if (line->cgroup)
		write_text_field(&writer, "cgroup", line->cgroup);
	for_each(column, columns->column, columns->nr) {
		const struct metric *metric = get_column_metric(column, rows);

		if (!metric->unit)
			continue;
		write_text_field(&writer, column->name,
				 format_number(buf, metric->value, metric->decimals, false));
		has_metric = true;
	}
	if (!has_metric)
		write_text_field(&writer, "metric-value", "none");
	end_line(&writer);
}

const struct format_ops json_format = {
	.print_count = json_print_count,
	.print_extra_metric = json_print_extra_metric,
	.print_comparison_row = json_print_comparison_row,
	.print_metric_line = json_print_metric_line,
};
