// SPDX-License-Identifier: GPL-2.0
/* The counts of --per-thread, where they come from task records. */
#include "analysis/tasks.h"

static void reserve_counts(struct thread_counts *threads)
{
	struct perfcounter_raw_counts *raw = &threads->raw;

	if (raw->nr_scopes * raw->nr_events <= threads->capacity)
		return;
	threads->capacity = 2 * raw->nr_scopes * raw->nr_events;
	raw->counts = xreallocarray(raw->counts, threads->capacity, sizeof(*raw->counts));
}

/* The events that task records lack, such as snapshot events, stay in the first scope. */
void thread_counts_begin_read(struct thread_counts *threads,
			      const struct perfcounter_raw_counts *totals)
{
	struct perfcounter_raw_counts *raw = &threads->raw;

	if (!raw->nr_scopes) {
		xarray_append(&raw->scopes, &raw->nr_scopes);
		threads->nr_threads_seen = 1;
	}
	raw->nr_events = totals->nr_events;
	raw->time_enabled = totals->time_enabled;
	raw->timestamp = totals->timestamp;
	reserve_counts(threads);
	memcpy(raw->counts, totals->counts, raw->nr_events * sizeof(*raw->counts));
}

/* A thread that had exited by the previous read is removed, so that it adds no cost to a read. */
static void update_scopes(struct thread_counts *threads, size_t nr_threads)
{
	struct perfcounter_raw_counts *raw = &threads->raw;
	size_t nr_kept = 1;

	for (size_t i = 1; i < raw->nr_scopes; i++)
		if (!raw->scopes[i].skip_zero)
			raw->scopes[nr_kept++] = raw->scopes[i];
	raw->nr_scopes = nr_kept;
	while (threads->nr_threads_seen < nr_threads)
		xarray_append(&raw->scopes, &raw->nr_scopes)->index = threads->nr_threads_seen++;
	reserve_counts(threads);
}

/* A count that is unknown while its thread is alive becomes part of a later interval. */
static struct perfcounter_raw_count get_thread_count(const struct task_table *table, size_t index,
						     size_t event)
{
	const struct thread *thread = &table->thread[index];
	struct perfcounter_raw_count raw = { task_table_get_counts(table, index)[event], true };
	bool is_unknown = thread->unknown >> event & 1, is_final = table->duration;

	if (is_unknown && !is_final && thread->state == TASK_RUNNING) {
		raw.coverage = PERFCOUNTER_COVERAGE_NONE;
		if (is_count_missing(&raw.count))
			raw.count = (struct perfcounter_count){};
	} else if (thread->lower_bounds >> event & 1 && !raw.count.value) {
		/* The time keeps the row of a thread that has exited from being skipped. */
		raw.coverage = PERFCOUNTER_COVERAGE_NONE;
		raw.count.time_enabled = raw.count.time_enabled ?: thread->state != TASK_RUNNING;
	} else if ((is_unknown && !is_count_missing(&raw.count)) ||
		   thread->lower_bounds >> event & 1 || thread->state == TASK_DETACHED) {
		raw.coverage = PERFCOUNTER_COVERAGE_PARTIAL;
	}
	return raw;
}

static void fill_scope(struct perfcounter_scope *scope, struct perfcounter_raw_count *counts,
		       const struct task_table *table, const struct event_list *events)
{
	const struct thread *thread = &table->thread[scope->index];

	scope->id = thread->tid;
	scope->skip_zero = thread->state != TASK_RUNNING && thread->state != TASK_DETACHED;
	memcpy(scope->comm, thread->name, sizeof(scope->comm));
	for (size_t i = 0, nr = 0; i < events->nr; i++) {
		if (events->event[i].per_task)
			counts[i] = get_thread_count(table, scope->index, nr++);
		else if (scope->index)
			counts[i] = (struct perfcounter_raw_count){
				.present = events->event[i].unsupported
			};
	}
}

void thread_counts_end_read(struct thread_counts *threads, const struct task_table *table,
			    const struct event_list *events)
{
	struct perfcounter_raw_counts *raw = &threads->raw;

	update_scopes(threads, table->nr_threads);
	for (size_t i = 0; i < raw->nr_scopes && i < table->nr_threads; i++)
		fill_scope(&raw->scopes[i], &raw->counts[i * raw->nr_events], table, events);
}

void thread_counts_free(struct thread_counts *threads)
{
	free(threads->raw.scopes);
	free(threads->raw.counts);
}
