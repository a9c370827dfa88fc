// SPDX-License-Identifier: GPL-2.0
/* Tracking threads and processes through their records. */
#include "analysis/tasks.h"

#define UNATTRIBUTED_NAME "(unattributed)"

static void set_name(char name[PERFCOUNTER_COMM_SIZE], const char *comm)
{
	memset(name, 0, PERFCOUNTER_COMM_SIZE);
	memcpy(name, comm, strnlen(comm, PERFCOUNTER_COMM_SIZE - 1));
}

static u32 add_process(struct task_table *table, u32 parent,
		       const struct perfcounter_record *record)
{
	struct process *process = xarray_append(&table->process, &table->nr_processes);

	process->pid = record->pid;
	process->parent = parent;
	set_name(process->name, record->comm);
	images_add_first(table, table->nr_processes - 1, process->name, record->time,
			 record->type == PERFCOUNTER_RECORD_FORK);
	return table->nr_processes - 1;
}

static u32 add_thread(struct task_table *table, u32 process, struct thread thread, const char *name)
{
	size_t nr_count_rows = table->nr_threads;

	exit_if_null(append_element(&table->counts, &nr_count_rows,
				    table->nr_events * sizeof(*table->counts)));
	thread.process = process;
	thread.image = table->process[process].last_image;
	thread.tid_assigned_seq = table->scan_seq;
	set_name(thread.name, name);
	*xarray_append(&table->thread, &table->nr_threads) = thread;
	table->process[process].nr_threads++;
	return table->nr_threads - 1;
}

static u32 find_running_thread(const struct task_table *table, u32 tid)
{
	u32 index = index_map_get(&table->tids, MAP_KEY(tid));

	/* A thread that calls exec changes its tid, and the old key stays in the map. */
	if (index == NO_INDEX || table->thread[index].tid != tid)
		return NO_INDEX;
	return table->thread[index].state == TASK_RUNNING ? index : NO_INDEX;
}

/* Inserts the thread of @record, and its process if that is also new. */
static u32 insert_task(struct task_table *table, const struct perfcounter_record *record)
{
	struct thread thread = {
		record->time, record->time, .tid = record->tid, .state = TASK_RUNNING
	};
	u32 process = index_map_get(&table->pids, MAP_KEY(record->pid)), index;
	bool forked = record->type == PERFCOUNTER_RECORD_FORK;
	bool leader = record->tid == record->pid;

	if (process == NO_INDEX || (leader && (forked || table->process[process].has_leader))) {
		process = add_process(table,
				      index_map_get(&table->pids, MAP_KEY(record->parent_pid)),
				      record);
		index_map_set(&table->pids, MAP_KEY(record->pid), process);
	}
	table->process[process].has_leader |= leader;
	index = add_thread(table, process, thread, record->comm);
	index_map_set(&table->tids, MAP_KEY(record->tid), index);
	return index;
}

/*
 * Returns the index of record->tid. Inserts the task if it has no FORK record: it
 * was created before the set was opened, or the record was lost.
 */
static u32 find_or_insert_task(struct task_table *table, const struct perfcounter_record *record)
{
	u32 index = find_running_thread(table, record->tid);

	return index != NO_INDEX ? index : insert_task(table, record);
}

/* Stores the fields that all record types have. */
static void update_task(struct task_table *table, u32 index,
			const struct perfcounter_record *record)
{
	struct thread *thread = &table->thread[index];
	struct process *process = &table->process[thread->process];

	thread->last_seen_seq = table->scan_seq;
	thread->end = MAX(thread->end, record->time);
	if (record->type != PERFCOUNTER_RECORD_DETACH)
		set_name(thread->name, record->comm);
	if (thread->tid == process->pid)
		set_name(process->name, thread->name);
	if (record->type != PERFCOUNTER_RECORD_LEADER)
		images_rename_last(table, thread->process, process->name);
	/* The first parent is kept: an orphan stays with its creator. */
	if (!process->parent_pid && record->parent_pid != record->pid)
		process->parent_pid = record->parent_pid;
}

/* A count that has become unknown keeps its last value, and no count decreases. */
static void store_counts(struct task_table *table, u32 index,
			 const struct perfcounter_record *record)
{
	struct perfcounter_count *counts = task_table_get_counts(table, index);
	struct thread *thread = &table->thread[index];

	thread->unknown = 0;
	thread->lower_bounds = record->lower_bounds;
	for (size_t i = 0; i < table->nr_events; i++) {
		const struct perfcounter_count *count = &record->counts[i];

		thread->unknown |= (u64)is_count_missing(count) << i;
		if (is_count_missing(&counts[i]))
			counts[i] = *count;
		else if (!is_count_missing(count) || !(counts[i].value || counts[i].time_running))
			counts[i] = (struct perfcounter_count){
				MAX(counts[i].value, count->value),
				MAX(counts[i].time_enabled, count->time_enabled),
				MAX(counts[i].time_running, count->time_running),
			};
	}
	thread->cpu_time = MAX(thread->cpu_time, record->cpu_time.value);
	thread->has_cpu_time = !is_count_missing(&record->cpu_time) &&
			       !record->cpu_time_is_lower_bound;
}

/* @tid is being reused. If its previous thread appears to be alive, its EXIT was lost. */
static void evict_tid(struct task_table *table, u32 tid)
{
	u32 index = find_running_thread(table, tid);

	if (index != NO_INDEX)
		table->thread[index].state = TASK_LOST;
}

static void process_fork(struct task_table *table, const struct perfcounter_record *record)
{
	struct perfcounter_record creator = {
		PERFCOUNTER_RECORD_LIVE, record->time, record->parent_pid, record->parent_tid
	};

	/* If the creator is unknown, its name is the one that the new task inherited. */
	set_name(creator.comm, record->comm);
	find_or_insert_task(table, &creator);

	evict_tid(table, record->tid);
	update_task(table, insert_task(table, record), record);
}

static void process_exec(struct task_table *table, const struct perfcounter_record *record)
{
	u32 index = find_or_insert_task(table, record);
	struct thread *thread = &table->thread[index];

	images_process_exec(table, thread->process, record);
	thread->image = table->process[thread->process].last_image;
	update_task(table, index, record);
}

static void process_command_line(struct task_table *table, const struct perfcounter_record *record)
{
	u32 process = index_map_get(&table->pids, MAP_KEY(record->pid));

	if (process != NO_INDEX)
		images_store_command_line(table, process, record);
}

static void process_exit(struct task_table *table, const struct perfcounter_record *record,
			 enum task_state state)
{
	u32 index = find_or_insert_task(table, record);

	update_task(table, index, record);
	store_counts(table, index, record);
	table->thread[index].state = state;
	table->process[table->thread[index].process].status = record->status;
	table->process[table->thread[index].process].status_unknown = record->status_unknown;
}

static void process_leader_change(struct task_table *table, const struct perfcounter_record *record)
{
	struct perfcounter_record before = *record;
	u32 index;

	evict_tid(table, record->tid);
	before.tid = record->old_tid;
	index = find_or_insert_task(table, &before);
	table->thread[index].tid = record->tid;
	table->thread[index].tid_assigned_seq = table->scan_seq;
	table->process[table->thread[index].process].has_leader = true;
	index_map_set(&table->tids, MAP_KEY(record->tid), index);
	update_task(table, index, record);
}

/* Whether a LIVE @record may describe a task that released its tid during the scan. */
static bool is_stale(const struct task_table *table, const struct perfcounter_record *record)
{
	u32 index = index_map_get(&table->tids, MAP_KEY(record->tid));

	if (index == NO_INDEX)
		return false;
	if (find_running_thread(table, record->tid) == NO_INDEX)
		return record->time <= table->thread[index].end;
	return table->thread[index].tid_assigned_seq == table->scan_seq;
}

static void process_live(struct task_table *table, const struct perfcounter_record *record)
{
	u32 index;

	if (is_stale(table, record))
		return;
	index = find_or_insert_task(table, record);
	update_task(table, index, record);
	store_counts(table, index, record);
}

void task_table_process_record(struct task_table *table, const struct perfcounter_record *record)
{
	switch (record->type) {
	case PERFCOUNTER_RECORD_FORK:
		process_fork(table, record);
		break;
	case PERFCOUNTER_RECORD_EXEC:
		process_exec(table, record);
		break;
	case PERFCOUNTER_RECORD_EXIT:
		process_exit(table, record, TASK_EXITED);
		break;
	case PERFCOUNTER_RECORD_DETACH:
		process_exit(table, record, TASK_DETACHED);
		break;
	case PERFCOUNTER_RECORD_LEADER:
		process_leader_change(table, record);
		break;
	case PERFCOUNTER_RECORD_SCAN:
		table->scan_seq++;
		break;
	case PERFCOUNTER_RECORD_LIVE:
		process_live(table, record);
		break;
	case PERFCOUNTER_RECORD_COMMAND_LINE:
		process_command_line(table, record);
		break;
	case PERFCOUNTER_RECORD_SAMPLE:
		sample_log_add(&table->samples, record);
		break;
	}
}

static void subtract_count_saturating(struct perfcounter_count *count,
				      const struct perfcounter_count *part)
{
	count->value = subtract_saturating(count->value, part->value);
	count->time_enabled = subtract_saturating(count->time_enabled, part->time_enabled);
	count->time_running = subtract_saturating(count->time_running, part->time_running);
}

/* Adds a process for the difference between @totals and the sum of the threads. */
static void add_unattributed_process(struct task_table *table,
				     const struct perfcounter_count *totals)
{
	struct perfcounter_count remainder[PERFCOUNTER_MAX_TASK_EVENTS];
	const struct perfcounter_record record = {
		PERFCOUNTER_RECORD_LIVE, .comm = UNATTRIBUTED_NAME
	};
	u32 process = add_process(table, NO_INDEX, &record), index;
	bool needed = table->nr_lost_records;

	table->process[process].state = TASK_UNATTRIBUTED;
	memcpy(remainder, totals, table->nr_events * sizeof(*remainder));
	for (size_t thread = 0; thread < table->nr_threads; thread++) {
		const struct perfcounter_count *counts = task_table_get_counts(table, thread);

		for (size_t i = 0; i < table->nr_events; i++)
			subtract_count_saturating(&remainder[i], &counts[i]);
	}
	for (size_t i = 0; i < table->nr_events; i++) {
		if (table->maximum_events >> i & 1)
			remainder[i] = (struct perfcounter_count){};
		needed |= remainder[i].value || remainder[i].time_enabled;
	}
	if (!needed)
		return;
	index = add_thread(table, process, (struct thread){ .state = TASK_UNATTRIBUTED },
			   UNATTRIBUTED_NAME);
	memcpy(task_table_get_counts(table, index), remainder,
	       table->nr_events * sizeof(*remainder));
}

static void finish_thread(struct task_table *table, size_t index, u64 start, u64 end)
{
	struct thread *thread = &table->thread[index];
	struct process *process = &table->process[thread->process];
	struct perfcounter_count *counts = task_table_get_counts(table, index);

	if (table->nr_lost_records && thread->state == TASK_RUNNING &&
	    thread->last_seen_seq != table->scan_seq)
		thread->state = TASK_LOST;
	/* A nonzero time enabled with no time running distinguishes a missing count from 0. */
	for (size_t i = 0; thread->state == TASK_LOST && i < table->nr_events; i++)
		counts[i].time_enabled = counts[i].time_enabled ?: 1;
	if (thread->state == TASK_LOST) {
		thread->unknown = ~0ULL;
		thread->has_cpu_time = false;
	}

	thread->start = subtract_saturating(MIN(thread->start, end), start);
	if (thread->state == TASK_RUNNING)
		thread->end = end;
	thread->end = subtract_saturating(MIN(thread->end, end), start);
	process->start = MIN(process->start, thread->start);
	process->end = MAX(process->end, thread->end);
	process->state = MAX(process->state, thread->state);
	process->cpu_time += thread->cpu_time;
	process->has_cpu_time &= thread->has_cpu_time;
}

void task_table_finish(struct task_table *table, const struct perfcounter_count *totals, u64 start,
		       u64 end)
{
	for_each(process, table->process, table->nr_processes) {
		process->start = UINT64_MAX;
		process->has_cpu_time = true;
	}
	sort_parents_first(table);
	table->start = start;
	table->duration = end - start;
	add_unattributed_process(table, totals);
	for (size_t i = 0; i < table->nr_threads; i++)
		finish_thread(table, i, start, end);
	index_map_free(&table->tids);
	index_map_free(&table->pids);
	images_finish(table);
	find_critical_path(table);
}

void task_table_free(struct task_table *table)
{
	free(table->thread);
	free(table->counts);
	free(table->process);
	free(table->image);
	free(table->execs);
	free(table->samples.sample);
	command_pool_free(&table->pool);
	index_map_free(&table->tids);
	index_map_free(&table->pids);
}
