// SPDX-License-Identifier: GPL-2.0
/* Attributing the totals of a run to processes and subtrees. */
#include <linux/perf_event.h>

#include "analysis/tasks.h"
#include "util/count.h"

/* Estimates what @count missed while multiplexed, at its own rate or else that of @total. */
static long double estimate_missed_count(const struct perfcounter_count *count,
					 const struct perfcounter_count *total)
{
	const struct perfcounter_count *rate = count->time_running ? count : total;

	if (count->time_enabled <= count->time_running || !rate->time_running)
		return 0;
	return (long double)(count->time_enabled - count->time_running) * rate->value /
	       rate->time_running;
}

/*
 * Processes that are scaled by their own times do not add up to the scaled total.
 * Instead, each keeps its raw count, and the amount that scaling adds to the total
 * is distributed in proportion to the estimated missed counts. The part of a process
 * that was never counted has no measurement behind it, and stays unattributed.
 */
static void fill_column(struct profile *profile, size_t column,
			const struct perfcounter_count *counts,
			const struct perfcounter_count *total)
{
	long double total_missed = 0, cumulative_missed = 0;
	bool is_maximum = profile->column[column].event->maximum;
	u64 scaled = profile->column[column].total, distributed = 0;
	u64 extra = is_maximum ? 0 : subtract_saturating(scaled, total->value);
	u64 undistributed = extra;

	for (size_t i = 0; extra && i <= profile->nr_attributed; i++)
		total_missed += estimate_missed_count(&counts[i], total);
	for (size_t i = 0; i < profile->nr_attributed; i++) {
		struct scaled_value *own = &profile_get_own(profile, i)[column];
		u64 part = 0;

		if (total_missed > 0) {
			/* Rounding the cumulative sum prevents the errors from accumulating. */
			cumulative_missed += estimate_missed_count(&counts[i], total);
			part = extra;
			if (cumulative_missed < total_missed)
				part = cumulative_missed / total_missed * extra;
			part -= distributed;
			distributed += part;
		}
		own->value = counts[i].value;
		if (!is_count_missing(&counts[i])) {
			own->value += part;
			undistributed -= part;
		}
		/* Counting stopped when the process was detached, so 0 is not its count. */
		own->partial |= profile->process[i].state == TASK_DETACHED;
	}
	profile_get_own(profile, profile->nr_attributed)[column] = (struct scaled_value){
		counts[profile->nr_attributed].value + undistributed,
		is_count_missing(total) || is_maximum ||
		(profile->column[column].incomplete &&
		 is_accounting_event(profile->column[column].event))
	};
}

/* Also marks the processes in which the count of a thread is missing or too low. */
static void sum_threads(struct profile *profile, struct perfcounter_count *sums,
			const struct task_table *table, size_t column)
{
	memset(sums, 0, table->nr_processes * sizeof(*sums));
	for (size_t i = 0; i < table->nr_threads; i++) {
		const struct perfcounter_count *count = &task_table_get_counts(table, i)[column];
		const struct thread *thread = &table->thread[i];
		struct perfcounter_count *sum = &sums[thread->process];

		if (profile->column[column].event->maximum)
			sum->value = MAX(sum->value, count->value);
		else
			count_add(sum, count);
		profile_get_own(profile, thread->process)[column].partial |=
			(thread->unknown | thread->lower_bounds) >> column & 1;
	}
}

/*
 * The processes of a cgroup are counted by another set than its total, and go on
 * being counted if they leave it. Their values are then reduced to fit the total.
 */
static void limit_to_total(struct profile *profile, size_t column)
{
	unsigned __int128 sum = 0, cumulative = 0;
	u64 total = profile->column[column].total, distributed = 0;

	for (size_t i = 0; i <= profile->nr_attributed; i++)
		sum += profile_get_own(profile, i)[column].value;
	if (sum <= total || profile->column[column].event->maximum)
		return;
	profile->column[column].estimated = true;
	for (size_t i = 0; i <= profile->nr_attributed; i++) {
		struct scaled_value *own = &profile_get_own(profile, i)[column];

		cumulative += own->value;
		own->value = cumulative * total / sum - distributed;
		distributed += own->value;
	}
}

static void compute_own_values(struct profile *profile, const struct task_table *table,
			       const struct event_total *totals)
{
	struct perfcounter_count *counts __auto_free = xcalloc(table->nr_processes,
							       sizeof(*counts));

	profile->own = xcalloc(table->nr_processes * profile->nr_columns, sizeof(*profile->own));
	for (size_t i = 0; i < profile->nr_columns; i++) {
		const struct event_total *total = &totals[i];

		profile->column[i] = (struct profile_column){
			total->event, total->scaled_value,
			total->scaled_value > total->raw.value &&
			total->raw.time_running < total->raw.time_enabled,
			total->incomplete
		};
		sum_threads(profile, counts, table, i);
		fill_column(profile, i, counts, &total->raw);
		limit_to_total(profile, i);
	}
}

static void compute_subtree_values(struct profile *profile)
{
	size_t nr = profile->nr_columns;

	profile->subtree = xcalloc(profile->nr_processes * nr, sizeof(struct scaled_value));
	for (size_t i = profile->nr_processes; i--;) {
		u32 parent = profile->process[i].parent;

		add_values(profile, profile_get_subtree(profile, i), profile_get_own(profile, i));
		if (parent != NO_INDEX)
			add_values(profile, profile_get_subtree(profile, parent),
				   profile_get_subtree(profile, i));
	}
}

void profile_build(struct profile *profile, const struct task_table *table,
		   const struct event_total *totals)
{
	size_t nr_attributed = table->nr_processes - 1;
	bool has_unattributed = table->process[nr_attributed].nr_threads;

	*profile = (struct profile){
		.process = table->process,
		.image = table->image,
		.nr_attributed = nr_attributed,
		.nr_columns = table->nr_events,
		.duration = table->duration,
		.nr_lost_records = table->nr_lost_records,
	};
	compute_own_values(profile, table, totals);
	for (size_t i = 0; i < profile->nr_columns; i++)
		has_unattributed |= profile_get_own(profile, nr_attributed)[i].value > 0;
	profile->nr_processes = nr_attributed + has_unattributed;
	compute_subtree_values(profile);
	profile_build_programs(profile, table);
	for_each(total, totals, profile->nr_columns)
		if (total->event->name_space == PERFCOUNTER_NAMESPACE_PERF_EVENT)
			profile->cpu_time = MAX(profile->cpu_time, total->raw.time_enabled);
	profile_build_load(profile, table);
}

void profile_free(struct profile *profile)
{
	free(profile->own);
	free(profile->subtree);
	for_each(program, profile->program, profile->nr_programs)
		free(program->own);
	free(profile->program);
	free(profile->program_index);
	if (profile->sequence_names)
		command_pool_free(profile->sequence_names);
	free(profile->sequence_names);
	free(profile->image_values);
	free(profile->sample);
}

size_t profile_get_sort_column(const struct profile *profile, bool events_selected)
{
	size_t sort_column = 0;

	for (size_t i = profile->nr_columns; i--;) {
		const struct perfcounter_event_info *event = profile->column[i].event;

		if (!profile->column[i].total)
			continue;
		sort_column = i;
		/* Some kernels have no hardware counts for each process. */
		if (!events_selected &&
		    profile_get_own(profile, profile->nr_attributed)[i].value <=
		    profile->column[i].total / 2 &&
		    is_perf_event(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS))
			break;
	}
	return sort_column;
}

void top_list_insert(struct top_list *top, u32 index, double weight)
{
	size_t rank = top->nr;

	for (; rank && top->weight[rank - 1] < weight; rank--) {
		top->index[rank] = top->index[rank - 1];
		top->weight[rank] = top->weight[rank - 1];
	}
	top->index[rank] = index;
	top->weight[rank] = weight;
	top->nr += top->nr < top->max;
}

struct top_list profile_get_top_programs(const struct profile *profile, size_t column, size_t max)
{
	struct top_list top = { .max = max };

	for (size_t i = 0; i < profile->nr_programs; i++) {
		u64 value = profile->nr_columns ? profile->program[i].own[column].value : 0;

		top_list_insert(&top, i, profile_get_fraction(profile, value, column));
	}
	return top;
}
