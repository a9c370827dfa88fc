// SPDX-License-Identifier: GPL-2.0
/* One run: open a counter set, start the command, read at each interval, and read at the end. */
#include "run/run.h"

/* Ticks that are late by less than this are caught up. After a longer delay they are skipped. */
constexpr u64 MAX_TICK_DELAY_NS = 100 * NSEC_PER_MSEC;

/* Up to this interval, the cost of a read matters more than that of a fork. */
constexpr u64 MAX_FREQUENT_INTERVAL_NS = 100 * NSEC_PER_MSEC;

enum stop_reason : uint8_t {
	STOP_NONE,
	STOP_ERROR,
	STOP_FINISHED,
	STOP_TIMEOUT,
	STOP_INTERVAL_COUNT,
};

/* Opening a set changes the properties of events, and a new cgroup adds events. */
static void refresh_event_list(struct session *session)
{
	size_t nr = perfcounter_events_get_count(session->events);
	const struct report_options *options = &session->options->report;
	struct event_list *list = &session->event_list;
	bool needs_formulas = !session->formulas || nr != list->nr;

	list->event = xreallocarray(list->event, nr, sizeof(*list->event));
	list->nr = nr;
	for (size_t i = 0; i < nr; i++) {
		list->event[i] = perfcounter_events_describe(session->events, i);
		list->event[i].per_core &= session->options->aggr.mode == AGGR_CPU;
	}
	if (!session->formulas && options->metric_only)
		session->metric_columns = metric_columns_create(list, options->line_per_cgroup);
	if (needs_formulas) {
		free(session->formulas);
		session->formulas = metrics_create_formulas(list);
	}
}

static void print_event_configs(const struct event_list *events)
{
	for_each(event, events->event, events->nr) {
		const unsigned long long config[] = {
			event->config[0], event->config[1], event->config[2]
		};

		print_warning("%s: %s %s (type %u, config %#llx, %#llx, %#llx%s%s)",
			      event->name, event->unsupported ? "not supported by" : "counted by",
			      get_event_source(event), event->type, config[0], config[1],
			      config[2], *event->pmu ? ", PMU " : "", event->pmu);
	}
}

static struct perfcounter_set_options get_set_options(struct run *run)
{
	const struct session_options *options = run->session->options;
	const struct target_options *target = &options->target;
	u64 interval = options->timing.interval;

	return (struct perfcounter_set_options){
		.target = target->type,
		.command_pid = run->workload.pid,
		.pids = target->pids.id,
		.tids = target->tids.id,
		.cpus = target->cpus.id,
		.nr_pids = target->pids.nr,
		.nr_tids = target->tids.nr,
		.nr_cpus = target->all_cpus ? 0 : target->cpus.nr,
		.descendants = target->descendants,
		.backend = target->backend,
		.inherit = !target->no_inherit,
		.delayed_start = options->timing.delay,
		.frequent_reads = interval && interval <= MAX_FREQUENT_INTERVAL_NS,
		.per_thread = options->aggr.mode == AGGR_THREAD,
	};
}

static int open_counter_set(struct run *run)
{
	struct session *session = run->session;
	struct perfcounter_set_options set_options = get_set_options(run);
	bool is_first = !session->formulas;

	if (run_open_sets(run, &set_options))
		return -1;
	refresh_event_list(session);
	if (is_first && session->options->report.verbose)
		print_event_configs(&session->event_list);
	run->delta = (struct delta_state){
		&session->event_list, session->options->aggr.no_scale,
		run->task_set && set_options.per_thread
	};
	return 0;
}

/* Returns the counts since the previous call, or nullptr. */
static const struct interval_counts *read_interval(struct run *run, bool is_last)
{
	struct session *session = run->session;
	const struct perfcounter_raw_counts *raw;

	if (check_library_result(perfcounter_set_read(run->set, &raw)))
		return nullptr;
	run->read_time = raw->timestamp;
	if (raw->nr_events != session->event_list.nr)
		refresh_event_list(session);
	for (size_t i = 0; session->options->aggr.mode >= AGGR_CPU && i < raw->nr_scopes; i++)
		if (topology_add_cpus(&session->topology, &raw->scopes[i].id, 1))
			return nullptr;
	if (run->task_set && run_read_tasks(run, &raw, is_last))
		return nullptr;
	return delta_compute_interval(&run->delta, raw);
}

/* While a command runs, a failed write stops only the printing. The session reports it. */
static int process_interval(struct run *run, bool is_last)
{
	const struct interval_counts *interval = read_interval(run, is_last);
	struct session *session = run->session;

	if (!interval)
		return -1;
	if (!session->options->timing.interval || run->is_warmup || session->output.has_failed)
		return 0;
	aggregate_counts(&run->report, interval, &session->event_list, &session->topology);
	metrics_compute(&run->report, session->formulas);
	print_interval(&session->output, &run->report, &session->metric_columns,
		       run->read_time - run->start_time);
	return output_flush(&session->output) && !run->command ? -1 : 0;
}

/* The set of a cgroup's tasks counts for less time than that of its totals. */
static int enable_counter_set(struct run *run, bool enable)
{
	struct perfcounter_set *sets[] = { run->set, run->cgroup_task_set };

	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		struct perfcounter_set *set = sets[enable ? i : ARRAY_SIZE(sets) - 1 - i];

		if (set && check_library_result(perfcounter_set_enable(set, enable)))
			return -1;
	}
	return 0;
}

static int handle_control_command(struct run *run)
{
	struct control *control = &run->session->control;
	enum control_command command = control_read_command(control);

	if ((command == CONTROL_ENABLE || command == CONTROL_DISABLE) &&
	    enable_counter_set(run, command == CONTROL_ENABLE))
		return -1;
	if (command != CONTROL_NONE)
		control_send_ack(control);
	return 0;
}

static void handle_signals(struct run *run)
{
	perfcounter_set_read_command_name(run->set);
	workload_handle_signals(&run->workload);
	if (run->command && !run->workload.pid) {
		struct rusage usage = run->workload.usage;
		bool has_orphans = run->workload.orphans &&
				   orphans_add_usage(run->workload.orphans, &usage);

		perfcounter_set_store_command_usage(run->set, &usage, has_orphans);
	}
}

static enum stop_reason dispatch_events(struct run *run, int ready_mask)
{
	if (ready_mask < 0)
		return STOP_ERROR;
	if (ready_mask & READY_COUNTER_SET &&
	    check_library_result(perfcounter_set_process(run->set)))
		return STOP_ERROR;
	if (ready_mask & READY_CGROUP_TASK_SET &&
	    check_library_result(perfcounter_set_process(run->cgroup_task_set)))
		return STOP_ERROR;
	if (ready_mask & READY_CONTROL && handle_control_command(run))
		return STOP_ERROR;
	if (ready_mask & READY_SIGNAL)
		handle_signals(run);

	if (run->command)
		return run->workload.pid ? STOP_NONE : STOP_FINISHED;
	if (ready_mask & READY_TASKS_EXITED || run->session->signals.stop_signal)
		return STOP_FINISHED;
	return STOP_NONE;
}

static enum stop_reason handle_tick(struct run *run)
{
	struct session *session = run->session;

	/* The counts of a skipped tick are part of the next interval. */
	if (writer_is_full(session->output.destination.writer))
		return STOP_NONE;
	if (++run->nr_intervals == session->options->timing.interval_count)
		return STOP_INTERVAL_COUNT;
	return process_interval(run, false) ? STOP_ERROR : STOP_NONE;
}

static enum stop_reason run_event_loop(struct run *run, struct event_loop *loop)
{
	const struct timing_options *timing = &run->session->options->timing;
	bool is_delayed = timing->delay && timing->delay != START_DISABLED;
	u64 start = run->start_time + (is_delayed ? timing->delay : 0);
	u64 enable_time = is_delayed ? start : PERFCOUNTER_NO_DEADLINE;
	u64 tick_time = timing->interval ? start + timing->interval : PERFCOUNTER_NO_DEADLINE;
	u64 stop_time = timing->timeout ? start + timing->timeout : PERFCOUNTER_NO_DEADLINE;
	enum stop_reason reason = STOP_NONE;

	while (!reason) {
		int ready_mask = event_loop_wait(loop, run->session->control.fd, run->set,
						 run->cgroup_task_set,
						 MIN(enable_time, MIN(tick_time, stop_time)));
		u64 now;

		reason = dispatch_events(run, ready_mask);
		if (reason)
			break;
		now = get_time_ns();
		if (now >= enable_time) {
			if (enable_counter_set(run, true))
				return STOP_ERROR;
			run->start_time = enable_time;
			enable_time = PERFCOUNTER_NO_DEADLINE;
		}
		if (now >= stop_time)
			return STOP_TIMEOUT;
		if (now < tick_time)
			continue;
		reason = handle_tick(run);
		if (now - tick_time > MAX_TICK_DELAY_NS)
			tick_time += (now - tick_time) / timing->interval * timing->interval;
		tick_time += timing->interval;
	}
	return reason;
}

/* Without a command, a run ends when the tasks of -p and -t have exited. */
static void watch_target_tasks(struct run *run, struct event_loop *loop)
{
	const struct target_options *target = &run->session->options->target;
	const int *pids = nullptr;
	size_t nr_pids = target->pids.nr ? perfcounter_set_get_processes(run->set, &pids) : 0;

	for_each(pid, pids, nr_pids)
		event_loop_add_task(loop, *pid, false);
	for_each(tid, target->tids.id, target->tids.nr)
		event_loop_add_task(loop, *tid, true);
}

static enum stop_reason count_until_stop(struct run *run)
{
	struct event_loop loop __cleanup(event_loop_close);

	event_loop_open(&loop, run->session->signals.fd);
	if (!run->command)
		watch_target_tasks(run, &loop);
	if (!run->session->options->timing.delay && enable_counter_set(run, true))
		return STOP_ERROR;
	run->start_time = get_time_ns();
	if (run->command)
		workload_start(&run->workload);
	return run_event_loop(run, &loop);
}

static enum stop_reason run_measurement(struct run *run)
{
	enum stop_reason reason = open_counter_set(run) ? STOP_ERROR : count_until_stop(run);
	struct session *session = run->session;

	if (reason == STOP_ERROR || run->workload.never_ran)
		return reason;
	if (run->cgroup_task_set &&
	    check_library_result(perfcounter_set_stop(run->cgroup_task_set)))
		return STOP_ERROR;
	if (check_library_result(perfcounter_set_stop(run->set)) || process_interval(run, true))
		return STOP_ERROR;
	aggregate_counts(&run->report, delta_compute_total(&run->delta), &session->event_list,
			 &session->topology);
	run->times.elapsed = run->read_time - run->start_time;
	run->has_results = true;
	return reason;
}

/* The resource usage of a command lacks the processes that it has not waited for. */
static void mark_resource_usage_incomplete(struct report *report)
{
	for (size_t i = 0; i < report->nr_events; i++) {
		struct row *row = report_get_row(report, 0, i);

		if (report->events->event[i].from_rusage && row->state == COUNT_VALID)
			row->incomplete = true;
	}
}

static u64 timeval_to_ns(const struct timeval *time)
{
	return time->tv_sec * NSEC_PER_SEC + time->tv_usec * NSEC_PER_USEC;
}

/* Adds what is known only after the command has been reaped. */
static void complete_results(struct run *run, size_t nr_orphans)
{
	struct session *session = run->session;

	run->times.user = timeval_to_ns(&run->workload.usage.ru_utime);
	run->times.system = timeval_to_ns(&run->workload.usage.ru_stime);
	if (run->task_set && session->options->target.type == PERFCOUNTER_TARGET_COMMAND) {
		run->tasks.process->status = run->workload.wait_status;
		run->tasks.process->status_unknown = false;
	}
	if (nr_orphans)
		mark_resource_usage_incomplete(&run->report);
	if (!session->has_reported_detach &&
	    perfcounter_set_has_detached_tasks(run->task_set ?: run->set)) {
		print_warning("a task ran a set-id or unreadable program, where the kernel stopped counting it");
		session->has_reported_detach = true;
	}
}

int run_execute(struct run *run)
{
	struct session *session = run->session;
	struct workload *workload = &run->workload;
	bool counts_command = session->options->target.type == PERFCOUNTER_TARGET_COMMAND;
	enum stop_reason reason;
	size_t nr_orphans;

	workload->signals = &session->signals;
	if (counts_command)
		orphans_begin_run(&session->orphans);
	if (run->command &&
	    workload_prepare(workload, run->command, &session->signals, &session->file_limit))
		return STATUS_FAILED;
	workload->orphans = counts_command ? &session->orphans : nullptr;
	reason = run_measurement(run);

	/* An error in perfstat does not terminate the user's command. */
	if (reason == STOP_TIMEOUT || !workload->is_started)
		workload_terminate(workload);
	workload_wait(workload);
	nr_orphans = counts_command ? orphans_end_run(&session->orphans) : 0;
	session->nr_orphans += nr_orphans;
	if (run->has_results)
		complete_results(run, nr_orphans);
	/* The set may have changed the events since the last read. */
	else if (session->formulas)
		refresh_event_list(session);

	if (reason == STOP_ERROR)
		return STATUS_FAILED;
	if (run->command)
		return reason == STOP_TIMEOUT ? STATUS_TIMEOUT : workload->status;
	return session->signals.stop_signal ? STATUS_SIGNAL + session->signals.stop_signal : 0;
}

void run_free(struct run *run)
{
	perfcounter_set_close(run->cgroup_task_set);
	perfcounter_set_close(run->set);
	free(run->task_events.event);
	delta_state_free(&run->delta);
	task_table_free(&run->tasks);
	thread_counts_free(&run->thread_counts);
	report_free(&run->report);
}
