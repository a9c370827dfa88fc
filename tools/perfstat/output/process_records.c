// SPDX-License-Identifier: GPL-2.0
/* The CSV and JSON records of --tree. */
#include <sys/wait.h>

#include "output/format.h"

const char *format_exit_status(char buf[EXIT_STATUS_SIZE], const struct process *process)
{
	static const char *const state_texts[] = {
		[TASK_LOST] = "record lost",
		[TASK_DETACHED] = "detached",
		[TASK_RUNNING] = "running",
		[TASK_UNATTRIBUTED] = "",
	};

	if (process->state != TASK_EXITED)
		return state_texts[process->state];
	if (!process->status || process->status_unknown)
		return "";
	if (WIFEXITED(process->status))
		snprintf(buf, EXIT_STATUS_SIZE, "exit %d", WEXITSTATUS(process->status));
	else
		snprintf(buf, EXIT_STATUS_SIZE, "signal %d", WTERMSIG(process->status));
	return buf;
}

/* Unlike those of a count's line, the numbers are quoted if they contain the separator. */
static void write_numeric_text(struct field_writer *writer, const char *key, const char *text)
{
	if (writer->separator)
		write_text_field(writer, key, text);
	else
		write_literal_field(writer, key, text);
}

/* A field that does not apply to the process is empty in CSV, and omitted in JSON. */
static void write_attribute(struct field_writer *writer, const char *key, bool applies, u64 value,
			    int decimals)
{
	char buf[NUMBER_SIZE];

	if (applies)
		write_numeric_text(writer, key, format_fixed_point(buf, value, decimals));
	else if (writer->separator)
		write_literal_field(writer, key, "");
}

static void write_attributes(struct field_writer *writer, const struct profile *profile,
			     size_t index)
{
	static const char *const state_names[] = {
		[TASK_EXITED] = "exited",
		[TASK_LOST] = "lost",
		[TASK_DETACHED] = "detached",
		[TASK_RUNNING] = "running",
		[TASK_UNATTRIBUTED] = "unattributed",
	};
	const struct process *process = &profile->process[index];
	bool is_task = process->state != TASK_UNATTRIBUTED;
	bool has_exited = process->state == TASK_EXITED;
	bool is_killed = has_exited && !process->status_unknown && !WIFEXITED(process->status);

	write_attribute(writer, "process", true, index + 1, 0);
	write_attribute(writer, "parent", process->parent != NO_INDEX, process->parent + 1, 0);
	write_attribute(writer, "pid", is_task, process->pid, 0);
	write_attribute(writer, "ppid", is_task, process->parent_pid, 0);
	write_text_field(writer, "name", process->name);
	write_attribute(writer, "start", is_task, process->start, 9);
	write_attribute(writer, "duration", is_task && process->state != TASK_LOST,
			process->end - process->start, 9);
	write_attribute(writer, "threads", is_task, process->nr_threads, 0);
	write_text_field(writer, "state", is_killed ? "killed" : state_names[process->state]);
	if (has_exited && process->status_unknown)
		write_optional_field(writer, "status", false, 0, 0);
	else
		write_attribute(writer, "status", has_exited,
				is_killed ? WTERMSIG(process->status) :
					    WEXITSTATUS(process->status), 0);
	write_attribute(writer, "lost", !is_task, profile->nr_lost_records, 0);
}

/* A clock is printed to the nanosecond, so that the records add up to the total. */
static void write_value(struct field_writer *writer, const struct perfcounter_event_info *event,
			struct scaled_value value)
{
	char buf[NUMBER_SIZE];
	const char *text;

	if (is_value_missing(value))
		text = writer->separator ? get_state_text(COUNT_NOT_COUNTED) : "null";
	else if (event->scale == 1 || event->scale == 1e-6)
		text = format_fixed_point(buf, value.value, event->scale == 1 ? 0 : 6);
	else
		text = format_count(buf, COUNT_VALID, value.value, event, 6, false);
	write_numeric_text(writer, event->name, text);
}

static void write_value_object(struct field_writer *writer, const char *key,
			       const struct profile *profile, const struct scaled_value *values)
{
	struct field_writer nested = { writer->file, .escape_keys = true };

	begin_field(writer, key);
	for (size_t i = 0; i < profile->nr_columns; i++)
		write_value(&nested, profile->column[i].event, values[i]);
	end_fields(&nested);
}

static void write_seconds(struct field_writer *writer, const char *key, u64 ns)
{
	write_attribute(writer, key, true, ns, 9);
}

static void write_ratio(struct field_writer *writer, const char *key, double value)
{
	char buf[NUMBER_SIZE];

	write_numeric_text(writer, key, format_number(buf, value, 3, false));
}

static void write_boolean(struct field_writer *writer, const char *key, bool value)
{
	if (writer->separator)
		write_numeric_text(writer, key, value ? "1" : "0");
	else
		write_literal_field(writer, key, value ? "true" : "false");
}

/* Unknown text is empty in CSV, and null in JSON. */
static void write_optional_text(struct field_writer *writer, const char *key, const char *text)
{
	if (text)
		write_text_field(writer, key, text);
	else
		write_optional_field(writer, key, false, 0, 0);
}

/* Writes what precedes an element of a JSON array. */
static void begin_element(FILE *out, size_t *nr_elements)
{
	write_unescaped(out, (*nr_elements)++ ? ", " : "[");
}

static void end_array(FILE *out, size_t nr_elements)
{
	write_unescaped(out, nr_elements ? "]" : "[]");
}

static void write_json_command_line(struct field_writer *writer, const struct command_line *line)
{
	size_t nr = 0;

	begin_field(writer, "argv");
	for_each_argument(argument, line) {
		begin_element(writer->file, &nr);
		write_json_string(writer->file, argument);
	}
	write_unescaped(writer->file, nr ? "]" : "null");
	if (line->truncated)
		write_boolean(writer, "argv-truncated", true);
	write_optional_text(writer, "cwd", line->cwd);
}

/* Writes the names of the events whose @values are lower bounds, if there are any. */
static void write_json_bound_names(struct field_writer *writer, const char *key,
				   const struct profile *profile, const struct scaled_value *values)
{
	size_t nr = 0;

	for (size_t i = 0; i < profile->nr_columns; i++) {
		if (!is_lower_bound(values[i]))
			continue;
		if (!nr)
			begin_field(writer, key);
		begin_element(writer->file, &nr);
		write_json_string(writer->file, profile->column[i].event->name);
	}
	if (nr)
		end_array(writer->file, nr);
}

/* @subtree may be nullptr. */
static void write_json_lower_bounds(struct field_writer *writer, const struct profile *profile,
				    const struct scaled_value *own,
				    const struct scaled_value *subtree)
{
	struct field_writer nested = { writer->file };

	begin_field(writer, "lower-bounds");
	write_json_bound_names(&nested, "own", profile, own);
	if (subtree)
		write_json_bound_names(&nested, "subtree", profile, subtree);
	end_fields(&nested);
}

static void write_image_attributes(struct field_writer *writer, const struct process_image *image)
{
	write_text_field(writer, "program", image->command_line->program);
	write_seconds(writer, "start", image->start);
	write_boolean(writer, "inherited", image->parent != NO_INDEX);
}

static void write_json_images(struct field_writer *writer, const struct profile *profile,
			      const struct process *process)
{
	size_t nr = 0;

	begin_field(writer, "programs");
	for_each_image(image, profile->image, process) {
		const struct scaled_value *own = profile_get_image_values(profile, image);
		struct field_writer nested = { writer->file };

		begin_element(writer->file, &nr);
		write_image_attributes(&nested, image);
		/* The other command lines are in the record of the process or of its parent. */
		if (image->parent == NO_INDEX && image->next != NO_INDEX)
			write_json_command_line(&nested, image->command_line);
		write_value_object(&nested, "own", profile, own);
		write_json_lower_bounds(&nested, profile, own, nullptr);
		end_fields(&nested);
	}
	end_array(writer->file, nr);
}

static void write_description(struct field_writer *writer, const struct process *process)
{
	write_text_field(writer, "program", process->command_line->program);
	write_text_field(writer, "label", process->label);
	write_boolean(writer, "critical", process->critical);
	write_seconds(writer, "critical-time", process->critical_time);
	if (process->has_cpu_time)
		write_seconds(writer, "cpu-time", process->cpu_time);
	else
		write_optional_field(writer, "cpu-time", false, 0, 0);
}

void write_process_fields(struct field_writer *writer, const struct profile *profile, size_t index)
{
	const struct scaled_value *own = profile_get_own(profile, index);
	const struct scaled_value *subtree = profile_get_subtree(profile, index);
	const struct process *process = &profile->process[index];

	write_attributes(writer, profile, index);
	write_value_object(writer, "own", profile, own);
	write_value_object(writer, "subtree", profile, subtree);
	if (process->state != TASK_UNATTRIBUTED) {
		write_description(writer, process);
		write_json_command_line(writer, process->command_line);
		write_json_images(writer, profile, process);
	}
	write_json_lower_bounds(writer, profile, own, subtree);
}

/* Begins a CSV row of the kind @keyword, which adds to that of the process at @index. */
static void begin_csv_row(struct field_writer *writer, const char *keyword, size_t index)
{
	write_text_field(writer, nullptr, keyword);
	write_attribute(writer, nullptr, true, index + 1, 0);
}

static void print_csv_counts(struct field_writer *writer, const struct profile *profile,
			     size_t index)
{
	write_text_field(writer, nullptr, "process");
	write_attributes(writer, profile, index);
	for (size_t i = 0; i < profile->nr_columns; i++) {
		const struct perfcounter_event_info *event = profile->column[i].event;

		write_text_field(writer, nullptr, event->name);
		write_value(writer, event, profile_get_own(profile, index)[i]);
		write_value(writer, event, profile_get_subtree(profile, index)[i]);
	}
	end_line(writer);
}

static void print_csv_lower_bounds(struct field_writer *writer, const struct profile *profile,
				   size_t index)
{
	for (size_t i = 0; i < profile->nr_columns; i++) {
		if (!is_lower_bound(profile_get_subtree(profile, index)[i]))
			continue;
		begin_csv_row(writer, "partial", index);
		write_text_field(writer, nullptr, profile->column[i].event->name);
		write_boolean(writer, nullptr, is_lower_bound(profile_get_own(profile, index)[i]));
		end_line(writer);
	}
}

static void print_csv_command(struct field_writer *writer, const struct profile *profile,
			      size_t index)
{
	const struct command_line *line = profile->process[index].command_line;

	begin_csv_row(writer, "command", index);
	write_description(writer, &profile->process[index]);
	write_optional_text(writer, nullptr, line->cwd);
	write_text_field(writer, nullptr,
			 !line->arguments ? "unknown" : line->truncated ? "truncated" : "complete");
	for_each_argument(argument, line)
		write_text_field(writer, nullptr, argument);
	end_line(writer);
}

static void print_csv_images(struct field_writer *writer, const struct profile *profile,
			     size_t index)
{
	for_each_image(image, profile->image, &profile->process[index]) {
		const struct scaled_value *own = profile_get_image_values(profile, image);

		begin_csv_row(writer, "program", index);
		write_image_attributes(writer, image);
		for (size_t i = 0; i < profile->nr_columns; i++) {
			write_text_field(writer, nullptr, profile->column[i].event->name);
			write_value(writer, profile->column[i].event, own[i]);
			write_boolean(writer, nullptr, is_lower_bound(own[i]));
		}
		end_line(writer);
	}
}

/* Begins a record of the whole run. Its first JSON key is its CSV @keyword. */
static void begin_summary_record(struct field_writer *writer, const char *keyword)
{
	if (writer->separator)
		write_text_field(writer, nullptr, keyword);
}

static void print_load_records(struct field_writer *writer, const struct profile *profile)
{
	begin_summary_record(writer, "parallelism");
	write_ratio(writer, "parallelism", profile_get_parallelism(profile));
	write_seconds(writer, "cpu-time", profile->cpu_time);
	write_seconds(writer, "elapsed-time", profile->duration);
	end_line(writer);
	for_each(stretch, profile->stretch, profile->nr_stretches) {
		bool has_process = stretch->process != NO_INDEX;

		begin_summary_record(writer, "serial-stretch");
		write_attribute(writer, "serial-stretch", true, stretch - profile->stretch + 1, 0);
		write_seconds(writer, "start", stretch->start);
		write_seconds(writer, "duration", stretch->end - stretch->start);
		write_ratio(writer, "busy-cpus", stretch->busy_cpus);
		write_optional_field(writer, "main-process", has_process, stretch->process + 1, 0);
		write_optional_text(writer, "main-label", !has_process ? nullptr :
				    profile->process[stretch->process].label);
		end_line(writer);
	}
}

void print_process_records(struct output *output, const struct profile *profile)
{
	struct field_writer writer = { output->file, output->separator };

	for (size_t i = 0; i < profile->nr_processes; i++) {
		if (writer.separator) {
			print_csv_counts(&writer, profile, i);
			continue;
		}
		write_process_fields(&writer, profile, i);
		end_line(&writer);
	}
	/* The process rows stay consecutive. */
	for (size_t i = 0; writer.separator && i < profile->nr_processes; i++) {
		if (i < profile->nr_attributed) {
			print_csv_command(&writer, profile, i);
			print_csv_images(&writer, profile, i);
		}
		print_csv_lower_bounds(&writer, profile, i);
	}
	print_load_records(&writer, profile);
}
