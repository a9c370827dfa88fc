// SPDX-License-Identifier: GPL-2.0
/*
 * The critical path is inferred backwards from the end of a run. A critical process
 * waited for the child that exited last before its own exit. Before it started
 * that child, it waited for the one that had exited last by then, and so on.
 */
#include "analysis/tasks.h"

/* The stages of a pipeline start within this time of each other, and also exit within it. */
constexpr u64 PIPELINE_SKEW_NS = 20 * NSEC_PER_MSEC;
/* A stage that is on a CPU for less than this part of its life is waiting for its input. */
constexpr double MAX_CONSUMER_LOAD = 0.1;

/* Roots come first, and the children of each parent are in descending order of exit. */
static int compare_siblings(const void *left, const void *right)
{
	const struct process *a = *(struct process *const *)left;
	const struct process *b = *(struct process *const *)right;

	if (a->parent != b->parent)
		return a->parent + 1 < b->parent + 1 ? -1 : 1;
	if (a->end != b->end)
		return a->end > b->end ? -1 : 1;
	return (a > b) - (a < b);
}

static u64 compute_exclusive_time(const struct process *parent, struct process *const *children,
				  size_t nr)
{
	u64 cursor = parent->end, time = 0;

	for_each(child, children, nr) {
		time += subtract_saturating(cursor, MAX((*child)->end, parent->start));
		cursor = MIN(cursor, (*child)->start);
	}
	return time + subtract_saturating(cursor, parent->start);
}

/* Whether @parent was on a CPU for too long to have waited for @child, and went on after it. */
static bool ran_concurrently(const struct process *parent, const struct process *child, u64 cursor)
{
	u64 idle_time = subtract_saturating(get_process_duration(parent), parent->cpu_time);

	return parent->nr_threads == 1 && get_process_duration(child) > 2 * idle_time &&
	       cursor - child->end > idle_time;
}

/* Whether @last only consumed the output of @previous, as tee does in "make | tee". */
static bool is_pipeline(const struct process *previous, const struct process *last)
{
	u64 skew = MIN(PIPELINE_SKEW_NS, get_process_duration(last) / 10);

	return previous->start <= last->start && last->start - previous->start < skew &&
	       last->end - previous->end < skew && last->has_cpu_time &&
	       last->exclusive_time == get_process_duration(last) &&
	       last->cpu_time < get_process_duration(last) * MAX_CONSUMER_LOAD &&
	       (previous->exclusive_time < get_process_duration(previous) / 2 ||
		previous->cpu_time > get_process_duration(previous) * MAX_CONSUMER_LOAD);
}

static void mark_critical_children(struct process *parent, struct process *const *children,
				   size_t nr)
{
	u64 cursor = parent->end;

	for (size_t i = 0; i < nr; i++) {
		struct process *child = children[i];

		if (child->end > cursor || !cursor || ran_concurrently(parent, child, cursor))
			continue;
		cursor = i + 1 < nr && is_pipeline(children[i + 1], child) ? children[i + 1]->end :
									     child->start;
		child->critical = true;
		child->critical_time = child->end - cursor;
		parent->critical_time = subtract_saturating(parent->critical_time,
							    child->critical_time);
	}
}

static size_t count_siblings(struct process *const *sorted, size_t first, size_t nr)
{
	size_t end = first;

	while (end < nr && sorted[end]->parent == sorted[first]->parent)
		end++;
	return end - first;
}

void find_critical_path(struct task_table *table)
{
	size_t nr = table->nr_processes - 1, nr_siblings;
	struct process **sorted __auto_free = xcalloc(nr, sizeof(*sorted));
	struct process run = { .end = table->duration, .critical = true };

	for (size_t i = 0; i < nr; i++) {
		sorted[i] = &table->process[i];
		sorted[i]->exclusive_time = get_process_duration(sorted[i]);
	}
	qsort(sorted, nr, sizeof(*sorted), compare_siblings);
	/* The second pass uses the exclusive times of the children. */
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < nr; i += nr_siblings) {
			u32 index = sorted[i]->parent;
			struct process *parent = index == NO_INDEX ? &run : &table->process[index];

			nr_siblings = count_siblings(sorted, i, nr);
			if (!pass)
				parent->exclusive_time = compute_exclusive_time(parent, &sorted[i],
										nr_siblings);
			else if (parent->critical)
				mark_critical_children(parent, &sorted[i], nr_siblings);
		}
	}
}
