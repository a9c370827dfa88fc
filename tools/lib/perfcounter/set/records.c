// SPDX-License-Identifier: GPL-2.0
/* Task records: which backend provides them, and completing them for the caller. */
#include <stddef.h>

#include "set/set.h"

/* A kernel thread or a zombie never has arguments. */
constexpr unsigned int MAX_EMPTY_READS = 100;

bool can_record_group(const struct perfcounter_set *set, const struct event *group, size_t nr)
{
	if (set->record_backend == &perf_counter_backend)
		return select_backend(&set->kernel, group, nr) == &perf_counter_backend;
	for_each(event, group, nr)
		if (!set->record_backend->supports_event(event) &&
		    !is_derived_event(&set->kernel, event))
			return false;
	return true;
}

/* Returns how many events the record backend can count, and sets @lacking to one that it cannot. */
static size_t count_recorded_events(const struct perfcounter_set *set, const struct event **lacking)
{
	const struct perfcounter_events *events = set->events;
	size_t nr_recorded = 0;

	*lacking = nullptr;
	for (size_t first = 0, end; first < events->nr; first = end) {
		end = events_find_group_end(events, first);
		for_each(event, events->event + first, end - first) {
			if (is_derived_event(&set->kernel, event) || event->unsupported)
				continue;
			if (can_record_group(set, &events->event[first], end - first))
				nr_recorded++;
			else
				*lacking = event;
		}
	}
	return nr_recorded;
}

static int report_too_many_events(void)
{
	return set_error(ENOTSUP, "per-task counting needs from 1 to %zu events",
			 PERFCOUNTER_MAX_TASK_EVENTS);
}

static bool has_tracker_events(const struct perfcounter_set *set)
{
	for_each(event, set->events->event, set->events->nr)
		if (is_tracker_event(set, event))
			return true;
	return false;
}

static int deliver_record(struct record_sink *sink, const struct backend_set *source,
			  struct task_record *record);

static void init_record_source(struct perfcounter_set *set, bool records_own_events)
{
	struct record_source *records = &set->records;

	records->clock = (struct event){
		.name = "task-clock",
		.type = PERF_TYPE_SOFTWARE,
		.config = { PERF_COUNT_SW_TASK_CLOCK },
		.modifiers = MODIFIER_USER,
	};
	records->clock_events = (struct perfcounter_events){ set->events->sysfs, &records->clock,
							     1 };
	records->events = records_own_events ? set->events : &records->clock_events;
	records->sink.deliver = deliver_record;
	records->sink.command_lines = set->options.command_lines && set->delivers_records;
	records->tracker.records_have_usage = set->record_backend->has_usage;
	records->tracker.needs_rss = set->options.samples;
	records->tracker.interrupted = set->interrupted;
	records->last_record_time = get_time_ns();
}

/* The threads of a running process can be targets instead, which perf_event reads at any time. */
static bool needs_records_for_threads(const struct perfcounter_set *set,
				      const struct event *lacking)
{
	if (!set->options.per_thread || !set->events->nr)
		return false;
	return set->options.target == PERFCOUNTER_TARGET_COMMAND || has_tracker_events(set) ||
	       (set->record_backend == &perf_counter_backend && !lacking);
}

int select_record_backend(struct perfcounter_set *set)
{
	const struct perfcounter_set_options *options = &set->options;
	const struct backend *only = set->kernel.only_backend;
	const struct event *lacking;
	size_t nr_recorded;

	set->records.sink.tracker = &set->records.tracker;
	if (targets_cpus(set) || options->target == PERFCOUNTER_TARGET_ALL_THREADS)
		return 0;
	set->record_backend = set->kernel.has_task_usage && only != &perf_event_backend ?
			      &perf_counter_backend : &perf_event_task_backend;
	nr_recorded = count_recorded_events(set, &lacking);
	set->delivers_records = options->require_records || needs_records_for_threads(set, lacking);
	if (!set->delivers_records && !has_tracker_events(set)) {
		set->record_backend = nullptr;
		return 0;
	}

	/* A tree can leave an event out, but the rows of threads need every one. */
	if (set->delivers_records && lacking && !only && (options->per_thread || !nr_recorded)) {
		set->record_backend = &perf_event_task_backend;
		nr_recorded = count_recorded_events(set, &lacking);
	}
	if (only == &perf_counter_backend && set->record_backend != only)
		return set_error(ENOTSUP,
				 "this kernel lacks PERF_COUNTER_TASK_USAGE; update its patch");
	if (set->delivers_records && nr_recorded > PERFCOUNTER_MAX_TASK_EVENTS)
		return report_too_many_events();
	if (set->delivers_records && lacking && options->per_thread)
		return set_error(ENOTSUP, "'%s' has no count for each task", lacking->name);
	init_record_source(set, set->delivers_records && nr_recorded);
	return 0;
}

int add_record_source(struct perfcounter_set *set, struct backend_set *source)
{
	struct record_source *records = &set->records;
	struct backend_set **slot;

	if (!source->nr_members)
		return source->target_index ? 0 :
		       set_error(ENOTSUP, "per-task counting needs at least one supported event");
	slot = array_append(&records->sets, &records->nr_sets);
	if (!slot)
		return -ENOMEM;
	*slot = source;
	return 0;
}

static void mark_per_task_events(const struct backend_set *source)
{
	for (size_t i = 0; i < source->nr_members; i++) {
		struct event *event = get_member_event(source, i);

		/* The events of several core types share one count. */
		event->per_task = !event->snapshot && !event->merge_offset &&
				  !(event->kernel_denied && event_is_kernel_only(event));
	}
}

int assign_count_indexes(struct perfcounter_set *set)
{
	struct record_source *records = &set->records;

	if (!set->delivers_records)
		return 0;
	if (records->nr_sets && records->events == set->events)
		mark_per_task_events(*records->sets);
	for_each(event, set->events->event, set->events->nr) {
		int usage_index = get_usage_index(event);

		event->per_task |= usage_index >= 0 && !event->unsupported;
		if (!event->per_task)
			continue;
		if (records->nr_counts == PERFCOUNTER_MAX_TASK_EVENTS)
			return report_too_many_events();
		event->count_index = records->nr_counts;
		records->usage_indexes[records->nr_counts++] = usage_index;
	}
	/* The target that settled the events is not to be counted. */
	if (set->options.target == PERFCOUNTER_TARGET_CGROUP_TASKS)
		close_targets(set, 0);
	return 0;
}

static void add_member_counts(const struct backend_set *source, struct perfcounter_record *record,
			      struct perfcounter_count *counts)
{
	u64 lower_bounds = 0;

	for (size_t i = 0; i < source->nr_members; i++) {
		const struct event *event = get_member_event(source, i);

		event -= event->merge_offset;
		if (!event->per_task)
			continue;
		count_add_core_type(&counts[event->count_index], &record->counts[i]);
		lower_bounds |= (record->lower_bounds >> i & 1) << event->count_index;
	}
	record->lower_bounds = lower_bounds;
}

static void add_usage_counts(const struct record_source *records, const struct task_usage *usage,
			     struct perfcounter_record *record, struct perfcounter_count *counts)
{
	bool is_exact = records->tracker.records_have_usage ||
			record->type == PERFCOUNTER_RECORD_LIVE;

	for (size_t i = 0; i < records->nr_counts; i++) {
		int index = records->usage_indexes[i];

		if (index < 0)
			continue;
		counts[i] = usage->known & BIT(index) ?
			    (struct perfcounter_count){ usage->total[index] } : UNKNOWN_COUNT;
		record->lower_bounds |= (u64)!is_exact << i;
	}
}

static void pass_to_caller(const struct perfcounter_set *set,
			   const struct perfcounter_record *record)
{
	if (set->delivers_records && set->options.handle_record)
		set->options.handle_record(set->options.context, record);
}

/* Delivers the arguments that were read for @task, unless an exec at @exec_time preceded that. */
static void flush_command_line(const struct perfcounter_set *set, struct tracked_task *task,
			       u64 exec_time)
{
	struct command_line *line = &task->command_line;

	if (line->read_time && line->read_time <= exec_time)
		pass_to_caller(set, &(struct perfcounter_record){
			PERFCOUNTER_RECORD_COMMAND_LINE, line->read_time, task->pid, task->tid,
			.arguments = line->arguments,
			.arguments_size = line->arguments_size,
			.arguments_truncated = line->truncated,
			.cwd = line->cwd,
		});
	command_line_free(line);
}

static int deliver_record(struct record_sink *sink, const struct backend_set *source,
			  struct task_record *record)
{
	struct perfcounter_set *set = (void *)sink - offsetof(struct perfcounter_set, records.sink);
	struct perfcounter_count counts[PERFCOUNTER_MAX_TASK_EVENTS];
	struct task_tracker *tracker = &set->records.tracker;
	enum perfcounter_record_type type = record->public.type;
	bool is_last = type == PERFCOUNTER_RECORD_EXIT || type == PERFCOUNTER_RECORD_DETACH;
	struct perfcounter_record completed = record->public;
	struct tracked_task *task;
	int err = tracker_process_record(tracker, record, &task);

	if (err || (type == PERFCOUNTER_RECORD_LIVE && !task))
		return err;
	if (type != PERFCOUNTER_RECORD_LIVE)
		set->records.last_record_time = MAX(set->records.last_record_time,
						    record->public.time);
	if (is_last || type == PERFCOUNTER_RECORD_EXEC)
		flush_command_line(set, task, type == PERFCOUNTER_RECORD_EXIT ? UINT64_MAX :
									      record->public.time);
	if (record->public.counts) {
		memset(counts, 0, set->records.nr_counts * sizeof(*counts));
		add_member_counts(source, &completed, counts);
		add_usage_counts(&set->records, &task->usage, &completed, counts);
		completed.counts = counts;
	}
	pass_to_caller(set, &completed);

	tracker->has_exited_tasks |= is_last;
	tracker->has_lost_tasks |= type == PERFCOUNTER_RECORD_DETACH;
	if (is_last)
		tracker_remove_task(tracker, task);
	else if (type == PERFCOUNTER_RECORD_EXEC && sink->command_lines &&
		 !source->backend->has_usage)
		return ids_add(&tracker->without_command_line, task->pid);
	return 0;
}

/*
 * Arguments from /proc are delivered after the next drain, which has shown whether
 * the process called exec again before they were read. A read can also come too
 * early, when the new program has no arguments yet, and is then repeated.
 */
static int update_command_lines(struct perfcounter_set *set)
{
	struct task_tracker *tracker = &set->records.tracker;
	struct ids *needed = &tracker->without_command_line;
	int err = 0;

	for_each(pid, tracker->with_pending_command_line.id,
		 tracker->with_pending_command_line.nr) {
		struct tracked_task *task = tracker_find_task(tracker, *pid);

		if (task)
			flush_command_line(set, task, UINT64_MAX);
	}
	tracker->with_pending_command_line.nr = 0;

	for (size_t i = needed->nr; !err && i--;) {
		struct tracked_task *task = tracker_find_task(tracker, needed->id[i]);

		if (task && set->records.sink.command_lines) {
			err = read_command_line(&task->command_line, task->pid);
			if (!err && !task->command_line.read_time &&
			    ++task->nr_empty_reads < MAX_EMPTY_READS)
				continue;
			task->nr_empty_reads = 0;
			err = err ?: ids_add(&tracker->with_pending_command_line, task->pid);
		}
		ids_remove(needed, needed->id[i]);
	}
	return err;
}

int drain_records(struct perfcounter_set *set)
{
	struct record_source *records = &set->records;
	int err;

	if (!set->record_backend)
		return 0;
	err = set->record_backend->drain_records(records->sets, records->nr_sets, &records->sink);
	records->tracker.has_lost_tasks |= records->sink.nr_lost;
	return err ?: update_command_lines(set);
}

int perfcounter_set_scan_tasks(struct perfcounter_set *set)
{
	struct record_source *records = &set->records;
	int err;

	if (!set->record_backend)
		return 0;
	err = set->record_backend->scan_tasks(records->sets, records->nr_sets, &records->sink);
	records->tracker.in_scan = false;
	records->tracker.has_lost_tasks |= records->sink.nr_lost;
	return err ?: update_command_lines(set);
}

int update_tracker(struct perfcounter_set *set)
{
	struct task_tracker *tracker = &set->records.tracker;
	int err;

	if (!set->record_backend || !has_tracker_events(set))
		return 0;
	err = perfcounter_set_scan_tasks(set);
	if (tracker->needs_rss)
		tracker_sample(tracker);
	if (tracker->command && tracker->command->reaped)
		tracker_apply_command_usage(tracker);
	return err;
}

/*
 * A caller that is preempted during a sample reads CPU time from after the sample's
 * timestamp. What exceeds the capacity of the CPUs is left to the next sample.
 */
static void limit_cpu_time(struct perfcounter_set *set, struct perfcounter_record *sample)
{
	auto previous = &set->records.previous_sample;
	u64 cpu_time = sample->cpu_time.value;

	if (previous->time)
		cpu_time = MIN(cpu_time, previous->cpu_time +
					 previous->nr_cpus * (sample->time - previous->time));
	else
		previous->nr_cpus = sysconf(_SC_NPROCESSORS_ONLN);
	previous->time = sample->time;
	previous->cpu_time = cpu_time;
	sample->cpu_time = (struct perfcounter_count){ cpu_time, cpu_time, cpu_time };
}

int deliver_sample(struct perfcounter_set *set)
{
	struct perfcounter_record sample = {
		PERFCOUNTER_RECORD_SAMPLE, get_time_ns(), .rss = set->records.tracker.rss
	};

	if (!set->options.samples || !set->record_backend)
		return 0;
	for_each(source, set->records.sets, set->records.nr_sets) {
		u64 cpu_time = 0;
		int err = read_backend_set(*source);

		if (err)
			return err;
		/* An event is enabled for as long as its tasks are on a CPU. */
		for_each(count, (*source)->counts, (*source)->nr_members)
			cpu_time = MAX(cpu_time, count->time_enabled);
		count_add(&sample.cpu_time,
			  &(struct perfcounter_count){ cpu_time, cpu_time, cpu_time });
	}
	limit_cpu_time(set, &sample);
	pass_to_caller(set, &sample);
	return 0;
}

bool perfcounter_set_has_records(const struct perfcounter_set *set)
{
	return set->delivers_records;
}

uint64_t perfcounter_set_get_nr_lost_records(const struct perfcounter_set *set)
{
	return set->records.sink.nr_lost;
}
