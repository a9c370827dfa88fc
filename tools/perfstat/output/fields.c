// SPDX-License-Identifier: GPL-2.0
/* The field writers and the number formatting that all kinds of row share. */
#include "output/format.h"

void begin_field(struct field_writer *writer, const char *key)
{
	if (writer->separator) {
		write_unescaped(writer->file, writer->has_fields ? writer->separator : "");
	} else if (!writer->escape_keys) {
		write_unescaped(writer->file, writer->has_fields ? ", \"" : "{\"");
		write_unescaped(writer->file, key);
		write_unescaped(writer->file, "\" : ");
	} else {
		write_unescaped(writer->file, writer->has_fields ? ", " : "{");
		write_json_string(writer->file, key);
		write_unescaped(writer->file, " : ");
	}
	writer->has_fields = true;
}

void write_text_field(struct field_writer *writer, const char *key, const char *text)
{
	begin_field(writer, key);
	if (writer->separator)
		write_csv_text(writer->file, text, writer->separator);
	else
		write_json_string(writer->file, text);
}

void write_literal_field(struct field_writer *writer, const char *key, const char *text)
{
	begin_field(writer, key);
	write_unescaped(writer->file, text);
}

void write_number_field(struct field_writer *writer, const char *key, long double value,
			int decimals)
{
	char buf[NUMBER_SIZE];

	write_literal_field(writer, key, format_number(buf, value, decimals, false));
}

void write_optional_field(struct field_writer *writer, const char *key, bool is_known,
			  long double value, int decimals)
{
	if (is_known)
		write_number_field(writer, key, value, decimals);
	else
		write_literal_field(writer, key, writer->separator ? "" : "null");
}

void end_fields(struct field_writer *writer)
{
	if (!writer->separator)
		write_unescaped(writer->file, writer->has_fields ? "}" : "{}");
	writer->has_fields = false;
}

void end_line(struct field_writer *writer)
{
	end_fields(writer);
	putc_unlocked('\n', writer->file);
}

void write_event_fields(struct field_writer *writer, const struct line *line)
{
	write_text_field(writer, "unit", line->event->unit);
	write_text_field(writer, "event", line->event->name);
	if (line->cgroup)
		write_text_field(writer, "cgroup", line->cgroup);
}

void write_running_time_fields(struct field_writer *writer, const struct row *row)
{
	write_number_field(writer, "event-runtime", row->time_running, 0);
	write_number_field(writer, "pcnt-running", get_percent_running(row), 2);
}

void write_change_fields(struct field_writer *writer, const struct comparison_row *row)
{
	write_optional_field(writer, "pcnt-change", row->has_change, row->change, 2);
	write_optional_field(writer, "pcnt-low", row->has_change, row->low, 2);
	write_optional_field(writer, "pcnt-high", row->has_change, row->high, 2);
}

const char *const aggr_mode_names[] = {
	[AGGR_THREAD] = "thread",
	[AGGR_CPU] = "cpu",
	[AGGR_CORE] = "core",
	[AGGR_CACHE] = "cache",
	[AGGR_CLUSTER] = "cluster",
	[AGGR_DIE] = "die",
	[AGGR_SOCKET] = "socket",
	[AGGR_NODE] = "node",
};

const char *get_state_text(enum count_state state)
{
	return state == COUNT_NOT_SUPPORTED ? "<not supported>" : "<not counted>";
}

const char *format_count(char buf[NUMBER_SIZE], enum count_state state, long double value,
			 const struct perfcounter_event_info *event, int decimals, bool grouped)
{
	if (state != COUNT_VALID)
		return get_state_text(state);
	return format_number(buf, value * event->scale, decimals, grouped);
}

double get_percent_running(const struct row *row)
{
	if (row->time_running >= row->time_enabled)
		return 100;
	/* A multiplexed count must not be rounded to 100.00. */
	return MIN(100.0 * row->time_running / row->time_enabled, 99.99);
}
