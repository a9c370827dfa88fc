// SPDX-License-Identifier: GPL-2.0
/* The task records of a run: the set that provides them, and the table that they fill. */
#include "run/run.h"

static void handle_task_record(void *table, const struct perfcounter_record *record)
{
	task_table_process_record(table, record);
}

/* Returns the option that needs per-task counts, or nullptr. */
static const char *get_per_task_option(const struct session_options *options)
{
	if (is_profile_requested(&options->profile))
		return options->profile.tree ? "--tree" : "--timeline";
	return options->aggr.mode == AGGR_THREAD ? "--per-thread" : nullptr;
}

static int open_set(const struct run *run, struct perfcounter_set **set,
		    struct perfcounter_events *events,
		    const struct perfcounter_set_options *options)
{
	const char *per_task_option = get_per_task_option(run->session->options);
	int err = perfcounter_set_open(set, events, options);

	if (err == -ENOTSUP && per_task_option)
		return print_error("%s: %s", per_task_option, perfcounter_strerror(err));
	return check_library_result(err);
}

/* Opens the set that has the task records of @run, if there are any. */
static int open_task_set(struct run *run, struct perfcounter_set **set,
			 struct perfcounter_events *events, struct perfcounter_set_options *options)
{
	bool has_profile = is_profile_requested(&run->session->options->profile);
	struct event_list *list = &run->task_events;

	options->require_records = has_profile;
	options->command_lines = has_profile;
	options->samples = has_profile;
	options->handle_record = handle_task_record;
	options->context = &run->tasks;
	if (open_set(run, set, events, options))
		return -1;
	if (!perfcounter_set_has_records(*set))
		return 0;
	run->task_set = *set;
	for (size_t i = 0; i < perfcounter_events_get_count(events); i++) {
		struct perfcounter_event_info event = perfcounter_events_describe(events, i);

		if (!event.per_task)
			continue;
		run->tasks.maximum_events |= (u64)event.maximum << list->nr;
		run->task_event_indexes[list->nr] = i;
		*xarray_append(&list->event, &list->nr) = event;
	}
	run->tasks.nr_events = list->nr;
	if (options->target == PERFCOUNTER_TARGET_COMMAND)
		run->tasks.command_pid = options->command_pid;
	return check_library_result(perfcounter_set_scan_tasks(*set));
}

int run_open_sets(struct run *run, struct perfcounter_set_options *options)
{
	const struct profile_options *profile = &run->session->options->profile;
	struct perfcounter_set_options cgroup_options = {
		.target = PERFCOUNTER_TARGET_CGROUP_TASKS,
		.cgroup = profile->cgroup,
		.backend = options->backend,
		.inherit = true,
	};

	if (!profile->cgroup)
		return open_task_set(run, &run->set, run->session->events, options);
	return open_set(run, &run->set, run->session->events, options) ?:
	       open_task_set(run, &run->cgroup_task_set, profile->cgroup_task_events,
			     &cgroup_options);
}

static void store_task_totals(struct run *run, const struct perfcounter_raw_counts *raw)
{
	for (size_t i = 0; i < run->task_events.nr; i++) {
		struct perfcounter_count *total = &run->task_totals[i];

		*total = raw->counts[run->task_event_indexes[i]].count;
		/* The times of a usage total are elapsed times, and those of a task are 0. */
		if (is_accounting_event(&run->task_events.event[i]))
			*total = (struct perfcounter_count){ total->value };
	}
}

static void finish_task_table(struct run *run)
{
	run->tasks.nr_lost_records = perfcounter_set_get_nr_lost_records(run->task_set);
	if (run->tasks.nr_lost_records)
		print_warning("%" PRIu64 " task records were lost; %s", run->tasks.nr_lost_records,
			      "the totals are right, but tasks are missing");
	task_table_finish(&run->tasks, run->task_totals, run->start_time, run->read_time);
}

int run_read_tasks(struct run *run, const struct perfcounter_raw_counts **raw, bool is_last)
{
	bool per_thread = run->session->options->aggr.mode == AGGR_THREAD;
	const struct perfcounter_raw_counts *task_raw = *raw;

	if (!per_thread && !is_last)
		return 0;
	if (!run->cgroup_task_set) {
		/* The scan invalidates *@raw, so it is copied in either mode. */
		thread_counts_begin_read(&run->thread_counts, *raw);
		*raw = &run->thread_counts.raw;
	} else if (check_library_result(perfcounter_set_read(run->task_set, &task_raw))) {
		return -1;
	}
	store_task_totals(run, task_raw);
	if (check_library_result(perfcounter_set_scan_tasks(run->task_set)))
		return -1;
	if (is_last)
		finish_task_table(run);
	if (per_thread)
		thread_counts_end_read(&run->thread_counts, &run->tasks, &run->session->event_list);
	return 0;
}

/* Returns the printed total of the per-task event at @column, or nullptr. */
static const struct row *find_total_row(const struct run *run, size_t column)
{
	const struct report *report = &run->report;

	if (!run->cgroup_task_set)
		return &report->rows[run->task_event_indexes[column]];
	for (size_t i = 0; i < report->nr_events; i++)
		if (report->rows[i].state == COUNT_VALID &&
		    !strcmp(report->events->event[i].name, run->task_events.event[column].name))
			return &report->rows[i];
	return nullptr;
}

void run_build_profile(const struct run *run, struct profile *profile)
{
	struct event_total totals[PERFCOUNTER_MAX_TASK_EVENTS];

	for (size_t i = 0; i < run->task_events.nr; i++) {
		const struct row *row = find_total_row(run, i);

		/* A cgroup has no total of a usage event, so that of its known tasks is a bound. */
		totals[i] = (struct event_total){
			&run->task_events.event[i], run->task_totals[i],
			row ? row->value : scale_count(&run->task_totals[i]),
			!row || row->incomplete
		};
	}
	profile_build(profile, &run->tasks, totals);
}
