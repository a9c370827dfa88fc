// SPDX-License-Identifier: GPL-2.0
/* The tables of --tree that explain the elapsed time. */
#include "output/format.h"

static void add_headings(struct cells *cells, const char *const *headings, size_t nr)
{
	for_each(heading, headings, nr)
		cells_add_copy(cells, *heading);
}

static void add_label(struct cells *cells, const struct process *process)
{
	cells_add(cells, xasprintf("%s%s", process->label, get_label_suffix(process)));
}

static void print_process_list(struct output *output, const struct profile *profile,
			       const char *title, const struct top_list *list)
{
	const char *const headings[] = {
		title, "pid", "start", "duration", "critical", "CPU sec", "directory"
	};
	struct cells cells = { output->group_digits };

	if (!list->nr)
		return;
	add_headings(&cells, headings, ARRAY_SIZE(headings));
	for_each(index, list->index, list->nr) {
		const struct process *process = &profile->process[*index];

		add_label(&cells, process);
		cells_add(&cells, xasprintf("%u", process->pid));
		cells_add_seconds(&cells, "", process->start);
		cells_add_seconds(&cells, "", get_process_duration(process));
		if (process->critical)
			cells_add_seconds(&cells, "", process->critical_time);
		else
			cells_add_copy(&cells, "-");
		if (process->has_cpu_time || process->cpu_time)
			cells_add_seconds(&cells, process->has_cpu_time ? "" : ">=",
					  process->cpu_time);
		else
			cells_add_copy(&cells, "?");
		cells_add_copy(&cells, process->command_line->cwd ?: "?");
	}
	cells_print(&cells, output->file, list->nr + 1);
}

static void print_stretches(struct output *output, const struct profile *profile)
{
	static const char *const headings[] = {
		"at most one CPU busy", "start", "duration", "CPUs", ""
	};
	struct cells cells = { output->group_digits };

	if (!profile->nr_stretches)
		return;
	add_headings(&cells, headings, ARRAY_SIZE(headings));
	for_each(stretch, profile->stretch, profile->nr_stretches) {
		if (stretch->process == NO_INDEX)
			cells_add_copy(&cells, "-");
		else
			add_label(&cells, &profile->process[stretch->process]);
		cells_add_seconds(&cells, "", stretch->start);
		cells_add_seconds(&cells, "", stretch->end - stretch->start);
		cells_add_number(&cells, "", stretch->busy_cpus, 2);
		cells_add_copy(&cells, "");
	}
	cells_print(&cells, output->file, profile->nr_stretches + 1);
}

void print_time_summary(struct output *output, const struct process_tree *tree)
{
	print_process_list(output, tree->profile, "slowest processes", &tree->slowest);
	print_process_list(output, tree->profile, "critical path", &tree->critical);
	print_stretches(output, tree->profile);
	fprintf(output->file, " The average parallelism was %.2f CPUs.\n",
		profile_get_parallelism(tree->profile));
}
