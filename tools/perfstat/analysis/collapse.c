// SPDX-License-Identifier: GPL-2.0
/*
 * Collapses a profile of any size into a few dozen rows. Siblings with the same
 * name form a group, and so do their children, as in a flame graph. The groups that
 * counted the most or took the longest get a row each. Every other process is
 * added to a row of "others" below its nearest ancestor that has a row.
 */
#include <linux/perf_event.h>

#include "analysis/tasks.h"

/* Up to this many processes, each has its own row. */
constexpr size_t MAX_UNCOLLAPSED_PROCESSES = 20;
/* A subtree with this fraction of a total is not grouped with its siblings. */
constexpr double MIN_SEPARATE_FRACTION = 0.1;
/* A group with less than this fraction of every total gets no row. */
constexpr double MIN_SHOWN_FRACTION = 0.001;
/* Deeper processes are treated as siblings of their ancestor at this depth. */
constexpr u32 MAX_DEPTH = 12;
constexpr size_t MAX_PROGRAMS = MAX_UNCOLLAPSED_PROCESSES;

/* A process with this fraction of the elapsed time is not grouped with its siblings. */
constexpr double MIN_SEPARATE_TIME_FRACTION = 0.05;
/* Any number of processes can be that long outside the critical path, so this is the limit. */
constexpr size_t MAX_SEPARATE_NONCRITICAL = 3;
/* Up to this many groups with this fraction of the elapsed time get a row in any case. */
constexpr size_t MAX_SLOW_GROUPS = 20;
constexpr double MIN_SHOWN_TIME_FRACTION = 0.02;

/* The lists of single processes have this many, each with at least this fraction. */
constexpr size_t MAX_LISTED_PROCESSES = 10;
constexpr double MIN_LISTED_CRITICAL_FRACTION = 0.01;

#define OTHERS_LABEL "(others)"

struct group {
	u32 parent;
	u32 depth;
	u32 row;		/* the index of the row that has its processes */
	u32 others_row;		/* the index of the row for the hidden groups below it */
	bool shown, has_hidden_children;
	u64 critical_time, max_exclusive_time;
};

enum { SLOW_PROCESS = BIT(0), SLOW_SUBTREE = BIT(1) };

struct collapse_state {
	const struct profile *profile;
	const struct tree_columns *columns;
	bool is_small;
	uint8_t *slow;		/* of each attributed process: SLOW_* */

	struct group *group;	/* the first is above the roots; parents precede children */
	size_t nr_groups;
	u32 *group_index;		/* of each attributed process */

	u32 *shown;		/* in order of creation */
	size_t nr_shown;
	struct tree_rows rows;
};

/* Returns the largest fraction that @values have of the total of a printed column. */
static double get_weight(const struct collapse_state *collapse, const struct scaled_value *values)
{
	double weight = 0;

	for (size_t i = 0; i < collapse->columns->nr; i++) {
		size_t column = collapse->columns->index[i];
		double fraction = profile_get_fraction(collapse->profile, values[column].value,
						       column);

		weight = MAX(weight, fraction);
	}
	return weight;
}

static double get_time_fraction(const struct profile *profile, u64 time)
{
	return profile->duration ? (double)time / profile->duration : 0;
}

/* Marks the processes that keep their own row because of their time, and their ancestors. */
static void mark_slow_processes(struct collapse_state *collapse)
{
	const struct profile *profile = collapse->profile;
	struct top_list noncritical = { .max = MAX_SEPARATE_NONCRITICAL };

	for (size_t i = 0; i < profile->nr_attributed; i++) {
		const struct process *process = &profile->process[i];
		double fraction = get_time_fraction(profile, process->exclusive_time);
		double critical_fraction = get_time_fraction(profile, process->critical_time);

		if (critical_fraction >= MIN_SEPARATE_TIME_FRACTION)
			collapse->slow[i] = SLOW_PROCESS | SLOW_SUBTREE;
		else if (fraction >= MIN_SEPARATE_FRACTION)
			top_list_insert(&noncritical, i, fraction);
	}
	for_each(index, noncritical.index, noncritical.nr)
		collapse->slow[*index] = SLOW_PROCESS | SLOW_SUBTREE;
	for (size_t i = profile->nr_attributed; i--;)
		if (collapse->slow[i] && profile->process[i].parent != NO_INDEX)
			collapse->slow[profile->process[i].parent] |= SLOW_SUBTREE;
}

static u32 add_group(struct collapse_state *collapse, u32 parent, u32 depth)
{
	*xarray_append(&collapse->group, &collapse->nr_groups) = (struct group){ parent, depth };
	return collapse->nr_groups - 1;
}

static u32 find_group(struct collapse_state *collapse, struct index_map *same_comm, size_t process)
{
	const struct profile *profile = collapse->profile;
	u32 creator = profile->process[process].parent;
	u32 parent = creator == NO_INDEX ? 0 : collapse->group_index[creator];
	const struct scaled_value *size = profile_get_subtree(profile, process);
	struct map_key key;
	u32 depth, group;

	if (!collapse->is_small && collapse->group[parent].depth == MAX_DEPTH)
		parent = collapse->group[parent].parent;
	depth = collapse->group[parent].depth + 1;
	if (depth == MAX_DEPTH)
		size = profile_get_own(profile, process);
	if (collapse->is_small || get_weight(collapse, size) >= MIN_SEPARATE_FRACTION ||
	    collapse->slow[process] & (depth == MAX_DEPTH ? SLOW_PROCESS : SLOW_SUBTREE))
		return add_group(collapse, parent, depth);

	key = MAP_KEY(parent, profile->program_index[process]);
	group = index_map_get(same_comm, key);
	if (group == NO_INDEX) {
		group = add_group(collapse, parent, depth);
		index_map_set(same_comm, key, group);
	}
	return group;
}

static void create_groups(struct collapse_state *collapse)
{
	struct index_map same_comm = {};

	add_group(collapse, 0, 0);
	for (size_t i = 0; i < collapse->profile->nr_attributed; i++) {
		const struct process *process = &collapse->profile->process[i];
		struct group *group;

		collapse->group_index[i] = find_group(collapse, &same_comm, i);
		group = &collapse->group[collapse->group_index[i]];
		group->shown |= collapse->slow[i] & SLOW_PROCESS;
		group->critical_time += process->critical_time;
		group->max_exclusive_time = MAX(group->max_exclusive_time, process->exclusive_time);
	}
	index_map_free(&same_comm);
}

static struct top_list find_largest_groups(const struct collapse_state *collapse)
{
	const struct profile *profile = collapse->profile;
	size_t nr = profile->nr_columns;
	struct scaled_value *subtree = xcalloc(collapse->nr_groups * nr, sizeof(*subtree));
	struct top_list top = { .max = TOP_LIST_CAPACITY };
	bool is_total_zero;

	for (size_t i = 0; i < profile->nr_attributed; i++)
		add_values(profile, &subtree[collapse->group_index[i] * nr],
			   profile_get_own(profile, i));
	for (size_t i = collapse->nr_groups; --i;)
		add_values(profile, &subtree[collapse->group[i].parent * nr], &subtree[i * nr]);
	is_total_zero = !get_weight(collapse, subtree);
	for (size_t i = 1; i < collapse->nr_groups; i++) {
		double fraction = get_weight(collapse, &subtree[i * nr]);

		if (collapse->is_small || is_total_zero || fraction >= MIN_SHOWN_FRACTION)
			top_list_insert(&top, i, fraction);
	}
	free(subtree);
	return top;
}

static struct top_list find_slowest_groups(const struct collapse_state *collapse)
{
	struct top_list top = { .max = MAX_SLOW_GROUPS };

	for (size_t i = 1; i < collapse->nr_groups; i++) {
		const struct group *group = &collapse->group[i];
		double fraction = get_time_fraction(collapse->profile,
						    MAX(group->critical_time,
							group->max_exclusive_time));

		if (fraction >= MIN_SHOWN_TIME_FRACTION)
			top_list_insert(&top, i, fraction);
	}
	return top;
}

static void select_groups(struct collapse_state *collapse)
{
	struct top_list lists[] = { find_largest_groups(collapse), find_slowest_groups(collapse) };

	for_each(top, lists, ARRAY_SIZE(lists))
		for_each(index, top->index, top->nr)
			collapse->group[*index].shown = true;
	for (size_t i = collapse->nr_groups; --i;)
		collapse->group[collapse->group[i].parent].shown |= collapse->group[i].shown;
	for (size_t i = 1; i < collapse->nr_groups; i++) {
		if (collapse->group[i].shown)
			*xarray_append(&collapse->shown, &collapse->nr_shown) = i;
		else
			collapse->group[collapse->group[i].parent].has_hidden_children = true;
	}
}

static u32 add_row(struct tree_rows *rows, size_t depth)
{
	struct tree_row *row = xarray_append(&rows->row, &rows->nr);

	row->depth = depth;
	row->subtree_end = rows->nr;
	return rows->nr - 1;
}

static void add_rows_below(struct collapse_state *collapse, u32 index)
{
	struct group *parent = &collapse->group[index];

	for (size_t i = 0; i < collapse->nr_shown; i++) {
		struct group *group = &collapse->group[collapse->shown[i]];

		if (group->parent != index)
			continue;
		group->row = add_row(&collapse->rows, parent->depth);
		add_rows_below(collapse, collapse->shown[i]);
		collapse->rows.row[group->row].subtree_end = collapse->rows.nr;
	}
	if (parent->has_hidden_children)
		parent->others_row = add_row(&collapse->rows, parent->depth);
}

static void add_process(struct tree_row *row, const struct profile *profile, size_t index)
{
	const struct process *process = &profile->process[index];
	const char *program = process->command_line->program;

	if (!row->nr_processes++) {
		row->label = process->label;
		row->first = index;
		row->start = process->start;
	}
	/* Equal strings of a profile have the same address. */
	if (program != profile->process[row->first].command_line->program)
		row->label = OTHERS_LABEL;
	else if (row->label != process->label && strcmp(row->label, OTHERS_LABEL))
		row->label = program;
	row->nr_running += process->state == TASK_RUNNING;
	row->start = MIN(row->start, process->start);
	row->max_duration = MAX(row->max_duration, get_process_duration(process));
	row->critical_time += process->critical_time;
	add_values(profile, row->own, profile_get_own(profile, index));
}

static struct tree_rows append_unattributed_row(struct tree_rows rows,
						const struct profile *profile)
{
	if (profile->nr_processes > profile->nr_attributed) {
		u32 row = add_row(&rows, 0);

		add_process(&rows.row[row], profile, profile->nr_attributed);
	}
	return rows;
}

static struct tree_rows collapse_processes(const struct profile *profile,
					   const struct tree_columns *columns)
{
	struct collapse_state collapse = {
		profile, columns, profile->nr_attributed <= MAX_UNCOLLAPSED_PROCESSES
	};

	collapse.group_index = xcalloc(profile->nr_attributed, sizeof(u32));
	collapse.slow = xcalloc(profile->nr_attributed, sizeof(*collapse.slow));
	mark_slow_processes(&collapse);
	create_groups(&collapse);
	select_groups(&collapse);
	add_rows_below(&collapse, 0);
	for (size_t i = 1; i < collapse.nr_groups; i++) {
		struct group *group = &collapse.group[i];

		if (!group->shown) {
			group->others_row = collapse.group[group->parent].others_row;
			group->row = group->others_row;
		}
	}
	for (size_t i = 0; i < profile->nr_attributed; i++) {
		u32 row = collapse.group[collapse.group_index[i]].row;

		add_process(&collapse.rows.row[row], profile, i);
	}
	free(collapse.slow);
	free(collapse.shown);
	free(collapse.group);
	free(collapse.group_index);
	return append_unattributed_row(collapse.rows, profile);
}

static struct tree_rows collapse_programs(const struct profile *profile,
					  const struct tree_columns *columns)
{
	struct top_list top = profile_get_top_programs(profile, columns->sort_column, MAX_PROGRAMS);
	struct tree_rows rows = {};

	while (rows.nr < MIN(profile->nr_programs, top.nr + 1))
		add_row(&rows, 0);
	for (size_t i = 0; i < profile->nr_programs; i++) {
		struct tree_row *row = &rows.row[top_list_find_rank(&top, i)];

		row->label = row->label ? OTHERS_LABEL : profile->program[i].name;
		row->nr_processes += profile->program[i].nr_processes;
		add_values(profile, row->own, profile->program[i].own);
	}
	return append_unattributed_row(rows, profile);
}

/* The default events do not fit on a line, so show the clock, and instructions or page faults. */
static struct tree_columns select_columns(const struct profile *profile, bool events_selected)
{
	size_t sort_column = profile_get_sort_column(profile, events_selected);
	struct tree_columns columns = { .sort_column = sort_column };

	for (size_t i = 0; i < profile->nr_columns; i++) {
		bool is_page_faults = is_perf_event(profile->column[i].event, PERF_TYPE_SOFTWARE,
						    PERF_COUNT_SW_PAGE_FAULTS);

		if (events_selected || !i || (sort_column ? i == sort_column : is_page_faults))
			columns.index[columns.nr++] = i;
	}
	return columns;
}

static struct top_list list_critical_processes(const struct profile *profile)
{
	struct top_list top = { .max = MAX_LISTED_PROCESSES }, ordered = top;

	for (size_t i = 0; i < profile->nr_attributed; i++) {
		double fraction = get_time_fraction(profile, profile->process[i].critical_time);

		if (fraction >= MIN_LISTED_CRITICAL_FRACTION)
			top_list_insert(&top, i, fraction);
	}
	for_each(index, top.index, top.nr)
		top_list_insert(&ordered, *index, -(double)profile->process[*index].start);
	return ordered;
}

/* The list is empty if the tree has a row for each process. */
static struct top_list list_slowest_processes(const struct profile *profile)
{
	struct top_list top = { .max = MAX_LISTED_PROCESSES };

	if (profile->nr_attributed <= MAX_UNCOLLAPSED_PROCESSES)
		return top;
	for (size_t i = 0; i < profile->nr_attributed; i++)
		if (profile->process[i].cpu_time)
			top_list_insert(&top, i, profile->process[i].cpu_time);
	return top;
}

void process_tree_build(struct process_tree *tree, const struct profile *profile,
			bool events_selected)
{
	tree->profile = profile;
	tree->columns = select_columns(profile, events_selected);
	tree->processes = collapse_processes(profile, &tree->columns);
	tree->programs = collapse_programs(profile, &tree->columns);
	tree->critical = list_critical_processes(profile);
	tree->slowest = list_slowest_processes(profile);
}

void process_tree_free(struct process_tree *tree)
{
	free(tree->processes.row);
	free(tree->programs.row);
}
