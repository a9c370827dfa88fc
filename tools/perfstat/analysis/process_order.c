// SPDX-License-Identifier: GPL-2.0
/*
 * The records of processes that existed before the run come in any order, so a child
 * can precede its parent. This links such a child, and restores the order.
 */
#include "analysis/tasks.h"

/* The new index of a process that is on the stack. */
constexpr u32 PENDING = NO_INDEX - 1;

static bool link_late_parents(struct task_table *table)
{
	bool has_linked = false;

	for_each(process, table->process, table->nr_processes) {
		u32 parent;

		if (process->parent != NO_INDEX || !process->parent_pid)
			continue;
		parent = index_map_get(&table->pids, MAP_KEY(process->parent_pid));
		/* A process with a FORK record is a later user of that pid. */
		if (parent == NO_INDEX ||
		    table->image[table->process[parent].first_image].parent != NO_INDEX)
			continue;
		process->parent = parent;
		has_linked = true;
	}
	return has_linked;
}

/* Returns the new index of each process. Each is preceded by its ancestors. */
static u32 *number_processes(const struct task_table *table)
{
	u32 *stack __auto_free = xcalloc(table->nr_processes, sizeof(u32));
	u32 *new_index = xcalloc(table->nr_processes, sizeof(u32));
	u32 nr_numbered = 0, depth = 0;

	memset(new_index, 0xff, table->nr_processes * sizeof(u32));
	for (size_t i = 0; i < table->nr_processes; i++) {
		for (u32 ancestor = i; ancestor != NO_INDEX && new_index[ancestor] == NO_INDEX;
		     ancestor = table->process[ancestor].parent) {
			new_index[ancestor] = PENDING;
			stack[depth++] = ancestor;
		}
		while (depth)
			new_index[stack[--depth]] = nr_numbered++;
	}
	return new_index;
}

void sort_parents_first(struct task_table *table)
{
	u32 *new_index __auto_free = link_late_parents(table) ? number_processes(table) : nullptr;
	struct process *old __auto_free = nullptr;

	if (!new_index)
		return;
	old = xcalloc(table->nr_processes, sizeof(*old));
	memcpy(old, table->process, table->nr_processes * sizeof(*old));
	for (size_t i = 0; i < table->nr_processes; i++) {
		u32 parent = old[i].parent == NO_INDEX ? NO_INDEX : new_index[old[i].parent];

		table->process[new_index[i]] = old[i];
		/* Reused pids and lost records can form a cycle, which this breaks. */
		table->process[new_index[i]].parent = parent < new_index[i] ? parent : NO_INDEX;
	}
	for_each(thread, table->thread, table->nr_threads)
		thread->process = new_index[thread->process];
}
