// SPDX-License-Identifier: GPL-2.0
/*
 * What the SVG timeline says about each process: its <title>, which is the tooltip
 * without scripts, and two <metadata> elements for timeline.js. "config" is the geometry
 * as JSON. "data" is compressed lines of text:
 *
 *  - the name of each event;
 *  - for each bar, the fields of write_process_line();
 *  - for each bar, the three lines of write_process_strings().
 *
 * Text from a process is only ever character data, and never inside the script.
 */
#include "output/svg.h"

/* In characters, of a line of a <title>. */
constexpr int MAX_TITLE_LINE_LENGTH = 240;

/* A lower bound has a prefix. Writes nothing for a missing value. */
static void write_value(FILE *out, const struct perfcounter_event_info *event,
			struct scaled_value value)
{
	char buf[NUMBER_SIZE];

	if (!is_value_missing(value))
		fprintf(out, "%s%s", value.partial ? "\u2265" : "",
			format_count(buf, COUNT_VALID, value.value, event, get_event_decimals(event),
				     true));
}

/* Writes the own count of a process, and its subtree count if that differs. */
static void write_counts(FILE *out, const struct profile *profile, size_t process, size_t column,
			 const char *separator)
{
	struct scaled_value own = profile_get_own(profile, process)[column];
	struct scaled_value subtree = profile_get_subtree(profile, process)[column];

	write_value(out, profile->column[column].event, own);
	if (subtree.value == own.value)
		return;
	fputs(separator, out);
	write_value(out, profile->column[column].event, subtree);
}

static const char *format_status(char buf[EXIT_STATUS_SIZE], const struct process *process)
{
	if (process->state == TASK_EXITED && process->status_unknown)
		return "exit status unknown";
	return format_exit_status(buf, process);
}

static char *format_event_name(const struct perfcounter_event_info *event)
{
	return *event->unit ? xasprintf("%s (%s)", event->name, event->unit) : xstrdup(event->name);
}

/* Writes the arguments with spaces between them, as ps does. */
static void write_arguments(FILE *stream, const struct command_line *line)
{
	for_each_argument(argument, line) {
		if (argument != line->arguments)
			fputc(' ', stream);
		write_terminal_text(stream, argument);
	}
	if (line->truncated)
		fputs(" (truncated)", stream);
}

static void write_earlier_commands(FILE *stream, const struct profile *profile,
				   const struct process *process)
{
	const char *separator = "";
	char duration[NUMBER_SIZE];

	for_each_image(image, profile->image, process) {
		if (!image->significant || image->next == NO_INDEX)
			continue;
		format_svg_duration(duration, profile->image[image->next].start - image->start);
		fprintf(stream, "%s%s in ", separator, duration);
		if (image->command_line->arguments)
			write_arguments(stream, image->command_line);
		else
			write_terminal_text(stream, image->command_line->program);
		separator = ", then ";
	}
}

/* Writes lines for the command line, the cwd and earlier commands. An unknown one is empty. */
static void write_process_strings(FILE *stream, const struct profile *profile,
				  const struct process *process)
{
	write_arguments(stream, process->command_line);
	fputc('\n', stream);
	write_terminal_text(stream, process->command_line->cwd ?: "");
	fputc('\n', stream);
	write_earlier_commands(stream, profile, process);
	fputc('\n', stream);
}

/* A long line keeps its end, which in a command is often the input file. */
static void write_title_line(FILE *out, const char *prefix, const char *text)
{
	fprintf(out, "\n%s", prefix);
	write_shortened_text(out, text, MAX_TITLE_LINE_LENGTH, MAX_TITLE_LINE_LENGTH / 2);
}

static void write_title_strings(const struct chart *chart, const struct process *process)
{
	char *text __auto_free = nullptr;
	char *rest, *command, *cwd, *earlier_commands;
	size_t size;
	FILE *stream = open_text_stream(&text, &size);

	write_process_strings(stream, chart->profile, process);
	close_text_stream(stream);
	rest = text;
	command = strsep(&rest, "\n");
	cwd = strsep(&rest, "\n");
	earlier_commands = strsep(&rest, "\n");
	write_title_line(chart->out, "", *command ? command : "command line unknown");
	write_title_line(chart->out, "cwd: ", *cwd ? cwd : "unknown");
	if (*earlier_commands)
		write_title_line(chart->out, "before exec: ", earlier_commands);
}

static void write_title_times(FILE *out, const struct process *process)
{
	char buf[NUMBER_SIZE];

	fprintf(out, "\nfrom %s", format_svg_duration(buf, process->start));
	fprintf(out, " for %s, CPU time ", format_svg_duration(buf, process->end - process->start));
	if (process->has_cpu_time)
		fprintf(out, "%s (%.1f%%)", format_svg_duration(buf, process->cpu_time),
			100.0 * process->cpu_time / (process->end - process->start ?: 1));
	else
		fputs("unknown", out);
}

static void write_title_details(const struct chart *chart, size_t index)
{
	const struct profile *profile = chart->profile;
	const struct process *process = &profile->process[index];
	char buf[EXIT_STATUS_SIZE];
	const char *status = format_status(buf, process);
	FILE *out = chart->out;

	write_title_strings(chart, process);
	fprintf(out, "\npid %u, parent %u%s%s%s", process->pid, process->parent_pid,
		*status ? ", " : "", status, process->critical ? ", on the critical path" : "");
	write_title_times(out, process);
	for (size_t i = 0; i < profile->nr_columns; i++) {
		char *name __auto_free = format_event_name(profile->column[i].event);

		write_title_line(out, "", name);
		fputs(": ", out);
		if (is_value_missing(profile_get_own(profile, index)[i]))
			write_xml_text(out, get_state_text(COUNT_NOT_COUNTED), SIZE_MAX);
		write_counts(out, profile, index, i, ", subtree ");
	}
}

/* timeline.js takes the label from the first line. */
void write_bar_tooltip(const struct chart *chart, size_t index, bool is_detailed)
{
	const struct bar *bar = &chart->layout->bars[index];
	char duration[NUMBER_SIZE];

	fputs("<title>", chart->out);
	write_xml_text(chart->out, get_bar_process(chart, index)->label, SIZE_MAX);
	if (is_detailed)
		write_title_details(chart, bar->process);
	else
		fprintf(chart->out, "\n%s", format_svg_duration(duration, bar->end - bar->start));
	fputs("</title>", chart->out);
}

/* Times are in microseconds. The start and the pid are relative to those of the parent's bar. */
static void write_process_line(FILE *out, const struct chart *chart, const struct bar *bar)
{
	const struct profile *profile = chart->profile;
	const struct process *process = &profile->process[bar->process], *parent;
	u64 start = bar->start / NSEC_PER_USEC;
	char status[EXIT_STATUS_SIZE];

	parent = bar->parent == NO_INDEX ? &(struct process){} : get_bar_process(chart, bar->parent);
	fprintf(out, "%u|%u|%" PRId64 "|%" PRIu64 "|", bar->depth, bar->lane,
		(int64_t)(start - parent->start / NSEC_PER_USEC), bar->end / NSEC_PER_USEC - start);
	if (process->has_cpu_time)
		fprintf(out, "%" PRIu64, process->cpu_time / NSEC_PER_USEC);
	fprintf(out, "|%d|%s|%s", (int)(process->pid - parent->pid), process->critical ? "1" : "",
		format_status(status, process));
	for (size_t i = 0; i < profile->nr_columns; i++) {
		fputc('|', out);
		write_counts(out, profile, bar->process, i, "/");
	}
	fputc('\n', out);
}

/* Returns its size before compression. */
static size_t write_data(const struct chart *chart)
{
	char *text __auto_free = nullptr;
	const struct profile *profile = chart->profile;
	size_t size;
	FILE *stream = open_text_stream(&text, &size);

	for_each(column, profile->column, profile->nr_columns) {
		char *name __auto_free = format_event_name(column->event);

		write_terminal_text(stream, name);
		fputc('\n', stream);
	}
	for_each(bar, chart->layout->bars, chart->layout->nr_bars)
		write_process_line(stream, chart, bar);
	for (size_t i = 0; i < chart->layout->nr_bars; i++)
		write_process_strings(stream, profile, get_bar_process(chart, i));
	close_text_stream(stream);
	write_compressed_text(chart->out, text);
	return size;
}

static void write_config(const struct chart *chart, size_t data_size)
{
	const struct {
		const char *key;
		double value;
	} fields[] = {
		{ "duration", chart->duration / NSEC_PER_USEC },
		{ "cpuTime", (double)chart->profile->cpu_time / NSEC_PER_USEC },
		{ "eventCount", chart->profile->nr_columns },
		{ "dataSize", data_size },
		{ "left", MARGIN },
		{ "width", CHART_WIDTH },
		{ "plotsTop", chart->plots_top },
		{ "axisY", chart->axis_y },
		{ "top", chart->lanes_top },
		{ "tickSpacing", TICK_SPACING },
		{ "characterWidth", CHARACTER_WIDTH },
		{ "maxUniformLanes", MAX_UNIFORM_LANES },
		{ "maxLabelledLanes", MAX_LABELLED_LANES },
		{ "maxLanesHeight", MAX_LANES_HEIGHT },
		{ "fullLaneHeight", FULL_LANE_HEIGHT },
		{ "labelledLaneHeight", LABELLED_LANE_HEIGHT },
		{ "maxThinLaneHeight", MAX_THIN_LANE_HEIGHT },
		{ "minLabelWidth", MIN_LABEL_WIDTH },
		{ "minLabelLength", MIN_LABEL_LENGTH },
		{ "maxUnpackedBars", MAX_UNPACKED_BARS },
		{ "plotColumns", NR_PLOT_COLUMNS },
	};
	struct field_writer writer = { chart->out };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		begin_field(&writer, fields[i].key);
		fprintf(chart->out, "%.15g", fields[i].value);
	}
	end_fields(&writer);
}

void write_script_data(const struct chart *chart)
{
	size_t data_size;

	fputs("<metadata id=\"data\">", chart->out);
	data_size = write_data(chart);
	fputs("</metadata>\n<metadata id=\"config\">", chart->out);
	write_config(chart, data_size);
	fputs("</metadata>\n", chart->out);
}
