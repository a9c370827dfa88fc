// SPDX-License-Identifier: GPL-2.0
/* Dividing the counts of each process among its images, and summing them by program. */
#include <linux/perf_event.h>

#include "analysis/tasks.h"

struct program_builder {
	struct profile *profile;
	const struct task_table *table;
	const struct exec_counts **execs;	/* by image */
	struct index_map indexes;		/* by the address of a pooled name */
	u64 *ended;	/* by image: the raw count of the threads that ended in it */
};

static struct program *find_program(struct program_builder *builder, const char *pooled_name)
{
	struct profile *profile = builder->profile;
	u32 index = index_map_get(&builder->indexes, POINTER_KEY(pooled_name));

	if (index != NO_INDEX)
		return &profile->program[index];
	index_map_set(&builder->indexes, POINTER_KEY(pooled_name), profile->nr_programs);
	*xarray_append(&profile->program, &profile->nr_programs) = (struct program){
		pooled_name, 0, NO_INDEX, xcalloc(profile->nr_columns, sizeof(struct scaled_value))
	};
	return &profile->program[profile->nr_programs - 1];
}

/* Each pass is in order of @process, so a later pass adds no process again. */
static void count_process(struct program *program, u32 process)
{
	if (program->last_process != NO_INDEX && program->last_process >= process)
		return;
	program->last_process = process;
	program->nr_processes++;
}

/* A child that only prepares an exec is no instance of its parent's program. */
static bool is_program_instance(const struct process_image *image)
{
	return image->significant || image->parent == NO_INDEX;
}

static void count_processes(struct program_builder *builder)
{
	struct profile *profile = builder->profile;

	profile->program_index = xcalloc(profile->nr_attributed, sizeof(u32));
	for (size_t i = 0; i < profile->nr_attributed; i++) {
		for_each_image(image, profile->image, &profile->process[i]) {
			struct program *program = find_program(builder,
							       image->command_line->program);

			if (is_program_instance(image))
				count_process(program, i);
			profile->program_index[i] = program - profile->program;
		}
	}
}

static struct scaled_value *get_image_value(const struct program_builder *builder,
					    const struct process_image *image, size_t column)
{
	return &profile_get_image_values(builder->profile, image)[column];
}

static void add_to_program(struct program_builder *builder, const char *pooled_name, size_t column,
			   struct scaled_value value)
{
	add_value(&find_program(builder, pooled_name)->own[column], value,
		  builder->profile->column[column].event);
}

/* The images from @first to @last of @process, between which a count cannot be divided. */
struct image_range {
	u32 process;
	const struct process_image *first, *last;
};

/* Assigns @value to the last image, unless an earlier one is significant. */
static void assign_value(struct program_builder *builder, struct image_range range, size_t column,
			 struct scaled_value value)
{
	const struct scaled_value missing = { .partial = true };
	const char *name = range.last->command_line->program;
	struct profile *profile = builder->profile;
	const char *earlier = nullptr;
	size_t nr_earlier = 0;

	for (auto image = range.first; image != range.last; image = &profile->image[image->next]) {
		*get_image_value(builder, image, column) = missing;
		if (is_program_instance(image))
			add_to_program(builder, image->command_line->program, column, missing);
		if (!image->significant)
			continue;
		earlier = earlier ?: image->command_line->program;
		nr_earlier++;
	}
	*get_image_value(builder, range.last, column) = earlier ? missing : value;
	if (earlier) {
		char *sequence __auto_free = xasprintf("%s -> %s%s", earlier,
						       nr_earlier > 1 ? "... -> " : "", name);

		add_to_program(builder, name, column, missing);
		name = command_pool_add_string(profile->sequence_names, sequence);
		count_process(find_program(builder, name), range.process);
	}
	/* What a child lacks before its exec is too little to make its parent's count a bound. */
	value.partial &= is_program_instance(range.last);
	add_to_program(builder, name, column, value);
}

static bool is_clock(const struct perfcounter_event_info *event)
{
	return is_perf_event(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK) ||
	       is_perf_event(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
}

/* A peak that an image did not raise is unknown, unless it was inherited on the way to it. */
static void divide_maximum(struct program_builder *builder, u32 process, size_t column)
{
	const struct profile *profile = builder->profile;
	const struct process *owner = &profile->process[process];
	struct image_range range = { process, &profile->image[owner->first_image] };
	u64 earlier_peak = 0;

	for_each_image(image, profile->image, owner) {
		const struct exec_counts *exec = builder->execs[image - profile->image];
		struct scaled_value peak = profile_get_own(profile, process)[column];

		if (!image->significant ||
		    (exec && (exec->unknown | exec->lower_bounds) >> column & 1))
			continue;
		if (exec)
			peak = (struct scaled_value){ MIN(exec->value[column], peak.value) };
		range.last = image;
		assign_value(builder, range, column, peak.value > earlier_peak || !earlier_peak ?
			     peak : (struct scaled_value){ .partial = true });
		earlier_peak = MAX(earlier_peak, peak.value);
		range.first = exec ? &profile->image[image->next] : nullptr;
	}
}

static void divide_sum(struct program_builder *builder, u32 process, size_t column)
{
	const struct profile *profile = builder->profile;
	const struct process *owner = &profile->process[process];
	struct image_range range = { process, &profile->image[owner->first_image] };
	struct scaled_value own = profile_get_own(profile, process)[column];
	u64 raw_total = 0, ended = 0, cpu_time = 0, assigned = 0;

	for_each_image(image, profile->image, owner)
		raw_total += builder->ended[image - profile->image];
	for_each_image(image, profile->image, owner) {
		const struct exec_counts *exec = builder->execs[image - profile->image];
		bool is_bound = exec && exec->lower_bounds >> column & 1;
		u64 cumulative = own.value, raw;

		ended += builder->ended[image - profile->image];
		cpu_time += image->cpu_time;
		if (exec && (exec->unknown >> column & 1 ||
			     (is_bound && !is_clock(profile->column[column].event))))
			continue;
		raw = exec ? MAX(ended + exec->value[column], is_bound ? cpu_time : 0) : raw_total;
		if (raw < raw_total)
			cumulative = MAX(assigned, (__uint128_t)raw * own.value / raw_total);
		range.last = image;
		assign_value(builder, range, column, (struct scaled_value){
			cumulative - assigned, own.partial || is_bound
		});
		assigned = cumulative;
		range.first = exec ? &profile->image[image->next] : nullptr;
	}
}

static void divide_column(struct program_builder *builder, size_t column)
{
	const struct task_table *table = builder->table;
	const struct profile *profile = builder->profile;

	memset(builder->ended, 0, table->nr_images * sizeof(*builder->ended));
	for (size_t i = 0; i < table->nr_threads; i++)
		builder->ended[table->thread[i].image] +=
			task_table_get_counts(table, i)[column].value;
	for (size_t i = 0; i < profile->nr_attributed; i++)
		if (profile->column[column].event->maximum)
			divide_maximum(builder, i, column);
		else
			divide_sum(builder, i, column);
}

void profile_build_programs(struct profile *profile, const struct task_table *table)
{
	struct program_builder builder = {
		profile, table, images_index_execs(table),
		.ended = xcalloc(table->nr_images, sizeof(u64)),
	};

	profile->sequence_names = xcalloc(1, sizeof(*profile->sequence_names));
	profile->image_values = xcalloc(table->nr_images * profile->nr_columns,
					sizeof(*profile->image_values));
	count_processes(&builder);
	for (size_t i = 0; i < profile->nr_columns; i++)
		divide_column(&builder, i);
	index_map_free(&builder.indexes);
	free(builder.execs);
	free(builder.ended);
}
