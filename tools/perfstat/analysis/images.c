// SPDX-License-Identifier: GPL-2.0
/* The programs that each process ran, with their command lines and CPU times. */
#include <limits.h>

#include "analysis/tasks.h"

/* A label names at most this many images before the last. */
constexpr size_t MAX_LABELLED_IMAGES = 3;

static struct process_image *get_last_image(const struct task_table *table, u32 process)
{
	return &table->image[table->process[process].last_image];
}

static const struct command_line *make_unknown_line(struct task_table *table, const char *comm)
{
	const char *program = command_pool_add_bytes(&table->pool, comm,
						     strnlen(comm, PERFCOUNTER_COMM_SIZE - 1));

	return command_pool_add_line(&table->pool, (struct command_line){ program });
}

static u32 add_image(struct task_table *table, const char *comm, u64 time, u32 parent)
{
	*xarray_append(&table->image, &table->nr_images) = (struct process_image){
		make_unknown_line(table, comm), time, .next = NO_INDEX, .parent = parent
	};
	return table->nr_images - 1;
}

void images_add_first(struct task_table *table, u32 process, const char *comm, u64 time,
		      bool forked)
{
	struct process *child = &table->process[process];
	bool is_copy = forked && child->parent != NO_INDEX;
	u32 parent_image = is_copy ? table->process[child->parent].last_image : NO_INDEX;

	child->first_image = add_image(table, comm, time, parent_image);
	child->last_image = child->first_image;
}

static void store_exec_counts(struct task_table *table, u32 image,
			      const struct perfcounter_record *record)
{
	struct exec_counts *exec = exit_if_null(append_element(&table->execs, &table->nr_execs,
							       task_table_get_exec_size(table)));

	exec->image = image;
	exec->cpu_time = record->cpu_time.value;
	exec->is_cpu_time_exact = !record->cpu_time_is_lower_bound &&
				  !is_count_missing(&record->cpu_time);
	exec->lower_bounds = record->lower_bounds;
	for (size_t i = 0; i < table->nr_events; i++) {
		exec->value[i] = record->counts[i].value;
		exec->unknown |= (u64)is_count_missing(&record->counts[i]) << i;
	}
}

void images_process_exec(struct task_table *table, u32 process,
			 const struct perfcounter_record *record)
{
	u32 old = table->process[process].last_image, new;

	if (record->pid == table->command_pid) {
		table->command_pid = 0;
		table->image[old].command_line = make_unknown_line(table, record->comm);
		return;
	}
	store_exec_counts(table, old, record);
	new = add_image(table, record->comm, record->time, NO_INDEX);
	table->image[old].next = new;
	table->process[process].last_image = new;
}

static const char *find_full_name(const struct command_line *line, const char *executable)
{
	const char *argument;

	if (strlen(line->program) != PERFCOUNTER_COMM_SIZE - 1)
		return line->program;
	if (executable && matches_comm(executable, line->program))
		return executable;
	argument = find_program_argument(line, line->program);
	if (!argument || strlen(basename(argument)) > NAME_MAX)
		return line->program;
	return basename(argument);
}

void images_store_command_line(struct task_table *table, u32 process,
			       const struct perfcounter_record *record)
{
	struct process_image *image = get_last_image(table, process);
	struct command_line line = *image->command_line;
	struct command_pool *pool = &table->pool;

	if (record->arguments) {
		line.arguments = command_pool_add_bytes(pool, record->arguments,
							record->arguments_size);
		line.arguments_size = record->arguments_size;
		line.truncated = record->arguments_truncated;
	}
	if (record->cwd)
		line.cwd = command_pool_add_string(pool, record->cwd);
	line.program = command_pool_add_string(pool, find_full_name(&line, record->executable));
	image->command_line = command_pool_add_line(pool, line);
}

void images_rename_last(struct task_table *table, u32 process, const char *comm)
{
	struct process_image *image = get_last_image(table, process);
	struct command_line line = *image->command_line;

	if (matches_comm(line.program, comm))
		return;
	line.program = command_pool_add_string(&table->pool, comm);
	image->command_line = command_pool_add_line(&table->pool, line);
}

/* This is done last, because the arguments of a parent can arrive after its fork. */
static void inherit_command_line(struct task_table *table, struct process_image *image)
{
	const struct command_line *inherited = table->image[image->parent].command_line;
	struct command_line renamed = *inherited;

	if (image->command_line->arguments)
		return;
	renamed.program = image->command_line->program;
	renamed.renamed = true;
	image->command_line = matches_comm(inherited->program, renamed.program) ?
			      inherited : command_pool_add_line(&table->pool, renamed);
}

/* An image needs both minimums of one rule. Under emulation, an exec alone takes over 10 ms. */
static bool is_significant(u64 image_time, u64 process_time)
{
	static const struct {
		u64 min_time;
		double min_fraction;
	} rules[] = {
		{ 10 * NSEC_PER_MSEC, 0.6 },
		{ 50 * NSEC_PER_MSEC, 0.05 },
		{ 200 * NSEC_PER_MSEC, 0 },
	};

	for_each(rule, rules, ARRAY_SIZE(rules))
		if (image_time >= rule->min_time && image_time >= process_time * rule->min_fraction)
			return true;
	return false;
}

/*
 * On entry, each image has the CPU time of the threads that ended in it. Only the
 * thread that calls exec outlives an image, and @execs has its time until then.
 */
static void divide_cpu_time(struct task_table *table, const struct process *process,
			    const struct exec_counts *const *execs)
{
	u64 ended = 0, assigned = 0;

	for_each_image(image, table->image, process) {
		const struct exec_counts *exec = execs[image - table->image];
		u64 cumulative = process->cpu_time;

		ended += image->cpu_time;
		if (exec)
			cumulative = ended + exec->cpu_time;
		/* No thread can have run for longer than the time since the exec. */
		if (exec && !exec->is_cpu_time_exact) {
			u64 limit = process->nr_threads *
				    subtract_saturating(process->end,
							table->image[image->next].start);

			cumulative = MAX(cumulative, subtract_saturating(process->cpu_time, limit));
		}
		if (process->has_cpu_time)
			cumulative = MIN(cumulative, process->cpu_time);
		image->cpu_time = subtract_saturating(cumulative, assigned);
		image->significant = !exec || is_significant(image->cpu_time, process->cpu_time);
		assigned += image->cpu_time;
	}
}

static const char *make_process_label(struct task_table *table, const struct process *process)
{
	char *prefix __auto_free = nullptr;
	char *label __auto_free = nullptr;
	size_t nr_images = 0;

	for_each_image(image, table->image, process) {
		char *old __auto_free = nullptr;

		if (!image->significant || image->next == NO_INDEX ||
		    nr_images++ > MAX_LABELLED_IMAGES)
			continue;
		old = prefix;
		prefix = xasprintf("%s%s -> ", old ?: "", nr_images > MAX_LABELLED_IMAGES ?
				   "..." : image->command_line->program);
	}
	if (!prefix)
		return process->command_line->label;
	label = xasprintf("%s%s", prefix, process->command_line->label);
	return command_pool_add_string(&table->pool, label);
}

const struct exec_counts **images_index_execs(const struct task_table *table)
{
	const struct exec_counts **execs = xcalloc(table->nr_images, sizeof(*execs));

	for (size_t i = 0; i < table->nr_execs; i++)
		execs[task_table_get_exec(table, i)->image] = task_table_get_exec(table, i);
	return execs;
}

void images_finish(struct task_table *table)
{
	const struct exec_counts **execs __auto_free = images_index_execs(table);

	for_each(image, table->image, table->nr_images) {
		image->start = MIN(subtract_saturating(image->start, table->start),
				   table->duration);
		if (image->parent != NO_INDEX)
			inherit_command_line(table, image);
	}
	command_pool_assign_labels(&table->pool);
	for_each(thread, table->thread, table->nr_threads)
		table->image[thread->image].cpu_time += thread->cpu_time;
	for_each(process, table->process, table->nr_processes) {
		divide_cpu_time(table, process, execs);
		process->command_line = table->image[process->last_image].command_line;
		process->label = make_process_label(table, process);
	}
}
