// SPDX-License-Identifier: GPL-2.0
/* Warm-up runs, repeated and alternating runs, and the results that follow them. */
#include <fcntl.h>
#include <unistd.h>

#include "run/run.h"
#include "util/file.h"

/* While perfstat waits for the readers of its output, it checks for signals this often. */
constexpr u64 DRAIN_POLL_INTERVAL_NS = 50 * NSEC_PER_MSEC;
/* After a signal, it waits this long for them. */
constexpr u64 DRAIN_GRACE_PERIOD_NS = 500 * NSEC_PER_MSEC;

static int run_hook(struct session *session, const char *option, const char *script)
{
	char *const command[] = { "/bin/sh", "-c", (char *)script, nullptr };
	struct workload hook;

	if (!script)
		return 0;
	if (workload_prepare(&hook, command, &session->signals, &session->file_limit))
		return STATUS_FAILED;
	workload_start(&hook);
	workload_wait(&hook);
	if (hook.status)
		print_error("%s '%s' ended with status %d", option, script, hook.status);
	return hook.status;
}

static void report_orphans(struct session *session)
{
	size_t nr = session->nr_orphans;

	if (nr)
		print_warning("%zu %s still running when the command ended, and counted only until then",
			      nr, nr > 1 ? "processes were" : "process was");
	session->nr_orphans = 0;
}

static void print_series_totals(struct session *session, struct series *series)
{
	const struct session_options *options = session->options;
	const struct totals totals = series_get_totals(series);

	if (!options->timing.interval || options->report.summary) {
		metrics_compute(&series->mean, session->formulas);
		print_totals(&session->output, &totals, &session->metric_columns);
	}
	/* A result with no rows, as with -n -x, also replaces the old contents. */
	if (!options->profile.tree)
		output_commit(&session->output);
}

/* Prints and empties @series. Warnings come first, so that the table ends with the times. */
static void print_series(struct session *session, struct series series[2])
{
	report_orphans(session);
	if (series[0].nr_runs > 1 && series[1].nr_runs > 1) {
		struct comparison comparison = series_compare(series);

		print_comparison(&session->output, &comparison, &session->event_list);
		free(comparison.rows);
	} else if (series->nr_runs && !session->options->workload.compare_command.nr) {
		print_series_totals(session, series);
	}
	series_free(&series[0]);
	series_free(&series[1]);
}

static int print_profile(struct session *session, const struct run *run)
{
	const struct profile_options *options = &session->options->profile;
	struct profile profile;
	int ret = 0;

	run_build_profile(run, &profile);
	if (options->tree && session->output.format == FORMAT_TABLE) {
		struct process_tree tree;

		process_tree_build(&tree, &profile, options->events_selected);
		print_process_tree(&session->output, &tree);
		process_tree_free(&tree);
	} else if (options->tree) {
		print_process_records(&session->output, &profile);
	}
	for_each(timeline, session->timelines, session->nr_timelines) {
		struct timeline_layout layout;

		timeline_layout_build(&layout, &profile, &run->tasks, timeline->format->max_bars);
		ret |= timeline_write(timeline, &layout, session->options->report.title);
		timeline_layout_free(&layout);
	}
	profile_free(&profile);
	return ret;
}

/* Every run can add output, so this limits the queue of a long series of runs. */
static void wait_for_output_space(struct session *session)
{
	struct writer *writer = session->output.destination.writer;

	while (writer_is_full(writer) && !session->signals.stop_signal) {
		writer_drain(writer, DRAIN_POLL_INTERVAL_NS);
		signals_read(&session->signals, 0);
	}
}

/* Returns 0 if the next run can start, or else an exit status. */
static int prepare_run(struct session *session)
{
	const struct workload_options *options = &session->options->workload;
	int status;

	if (inputs_check_repeatable(&session->inputs))
		return STATUS_FAILED;
	wait_for_output_space(session);
	status = run_hook(session, "--pre", options->pre_hook);
	if (!status && options->sync)
		sync();
	signals_read(&session->signals, 0);
	if (status || session->signals.stop_signal)
		return status ?: STATUS_SIGNAL + session->signals.stop_signal;
	return inputs_begin_run(&session->inputs) ? STATUS_FAILED : 0;
}

/* Runs one of the two commands, and adds the results to its series. Returns an exit status. */
static int run_iteration(struct session *session, struct series series[2], int command_index,
			 bool is_warmup)
{
	const struct workload_options *options = &session->options->workload;
	struct run run = {
		.session = session,
		.command = command_index ? options->compare_command.items : options->command,
		.is_warmup = is_warmup,
	};
	int status = prepare_run(session), hook_status = 0;
	bool is_complete;

	if (status)
		return status;
	status = run_execute(&run);
	inputs_end_run(&session->inputs);
	if (run.has_results)
		hook_status = run_hook(session, "--post", options->post_hook);

	/* A failed or interrupted run would bias a mean, so it is used only if it is the first. */
	is_complete = !status && !session->signals.stop_signal;
	if (run.has_results && !is_warmup && (is_complete || !series->nr_runs)) {
		series_add_run(&series[command_index], &run.report, &run.times);
		if (options->nr_runs <= 1)
			print_series(session, series);
		if (is_profile_requested(&session->options->profile) &&
		    print_profile(session, &run))
			status = STATUS_FAILED;
	}
	run_free(&run);
	return output_flush(&session->output) ? STATUS_FAILED : status ?: hook_status;
}

/* The cursor returns to the first column, so the command's output overwrites the line. */
static void print_progress(const struct workload_options *options, u64 round, u64 start_time)
{
	u64 nr_warmup_runs = options->nr_warmup_runs, nr_rounds = nr_warmup_runs + options->nr_runs;
	u64 elapsed = get_time_ns() - start_time;
	FILE *stream = get_message_stream();

	if (round < nr_warmup_runs)
		fprintf(stream, "\033[Kwarm-up %" PRIu64 " of %" PRIu64 "\r", round + 1,
			nr_warmup_runs);
	else if (!round)
		fprintf(stream, "\033[Krun 1 of %" PRIu64 "\r", options->nr_runs);
	else
		fprintf(stream, "\033[Krun %" PRIu64 " of %" PRIu64 ", about %" PRIu64 " s left\r",
			round - nr_warmup_runs + 1, options->nr_runs,
			elapsed / round * (nr_rounds - round) / NSEC_PER_SEC + 1);
	fflush(stream);
}

/* @round counts from 1. */
static void report_early_stop(const struct workload_options *options, u64 round, int command_index,
			      int status)
{
	bool is_warmup = round <= options->nr_warmup_runs;

	print_warning("stopped in %s %" PRIu64 "%s, with status %d", is_warmup ? "warm-up" : "run",
		      is_warmup ? round : round - options->nr_warmup_runs,
		      !options->compare_command.nr ? "" : command_index ? " of B (--vs)" : " of A",
		      status);
}

static int run_all_rounds(struct session *session)
{
	const struct workload_options *options = &session->options->workload;
	u64 nr_rounds = options->nr_warmup_runs + options->nr_runs;
	u64 start_time = get_time_ns(), round;
	bool show_progress = options->nr_runs > 1 && !session->options->timing.interval &&
			     !session->options->output.quiet && isatty(STDERR_FILENO);
	int nr_commands = options->compare_command.nr ? 2 : 1, command_index = 0, status = 0;
	struct series series[2] = {};

	for (round = 0; (round < nr_rounds || !options->nr_runs) && !status; round++) {
		/* Progress lines are not queued for a stopped terminal. */
		if (show_progress && writer_drain(session->message_writer, 0))
			print_progress(options, round, start_time);
		/* The order AB, BA, AB cancels both drift and the effect of running first. */
		for (int i = 0; i < nr_commands && !status; i++) {
			command_index = (round + i) % nr_commands;
			status = run_iteration(session, series, command_index,
					       round < options->nr_warmup_runs);
			/* A single run that handled the signal keeps its own exit status. */
			if (!status && session->signals.stop_signal && nr_rounds != 1)
				status = STATUS_SIGNAL + session->signals.stop_signal;
		}
	}
	if (show_progress)
		fputs("\033[K", get_message_stream());
	fflush(get_message_stream());
	if (status && nr_rounds > 1 && status != STATUS_FAILED)
		report_early_stop(options, round, command_index, status);
	print_series(session, series);
	return status;
}

static int check_timeline_is_distinct(const struct session *session,
				      const struct timeline *timeline)
{
	if (result_file_is_same(&timeline->file, &session->output.destination))
		return print_error("--timeline %s is the same file as the output, %s",
				   timeline->path, session->output.name);
	for (const struct timeline *other = session->timelines; other < timeline; other++)
		if (result_file_is_same(&timeline->file, &other->file))
			return print_error("--timeline %s is the same file as --timeline %s",
					   timeline->path, other->path);
	return 0;
}

static int open_timelines(struct session *session)
{
	const struct strings *paths = &session->options->profile.timeline_paths;

	session->timelines = xcalloc(paths->nr, sizeof(*session->timelines));
	for (size_t i = 0; i < paths->nr; i++) {
		if (timeline_open(&session->timelines[i], paths->items[i]))
			return -1;
		session->nr_timelines++;
		if (check_timeline_is_distinct(session, &session->timelines[i]))
			return -1;
	}
	return 0;
}

static int read_topology(struct session *session)
{
	const struct target_options *target = &session->options->target;
	struct topology *topology = &session->topology;

	*topology = (struct topology){ &session->options->aggr, target->sysfs };
	for (size_t i = 0; i < perfcounter_events_get_count(session->events); i++)
		topology->needs_cores |= perfcounter_events_describe(session->events, i).per_core;
	return topology_add_cpus(topology, target->cpus.id, target->cpus.nr);
}

static bool has_live_children(int pid)
{
	struct ids children __cleanup(ids_free) = {};
	struct proc_stat stat;

	exit_if_enomem(read_child_ids(&children, pid));
	for_each(child, children.id, children.nr)
		if (*child != getpid() && read_process_stat(&stat, *child) && stat.state != 'Z')
			return true;
	return false;
}

static void report_uncounted_children(const struct session *session)
{
	const struct target_options *target = &session->options->target;
	const struct output *output = &session->output;

	/* A program that reads CSV or JSON from stderr does not expect the note. */
	if (target->descendants || target->no_inherit ||
	    (output->format != FORMAT_TABLE && output->is_stderr && !output->is_terminal))
		return;
	for_each(pid, target->pids.id, target->pids.nr) {
		if (has_live_children(*pid)) {
			print_warning("the existing children of pid %d are not counted; %s", *pid,
				      "add --descendants to include them");
			return;
		}
	}
}

static int open_session(struct session *session)
{
	const struct session_options *options = session->options;
	const struct workload_options *workload = &options->workload;

	getrlimit(RLIMIT_NOFILE, &session->file_limit);
	if (read_topology(session) || control_open(&session->control, options->timing.control))
		return -1;
	/* Opening a FIFO can block, so signals are blocked only afterwards. */
	if (output_open(&session->output, &options->output, &options->report) ||
	    open_timelines(session) || signals_open(&session->signals))
		return -1;
	if (is_inherited_fd(STDERR_FILENO, O_WRONLY))
		session->message_writer = writer_get(STDERR_FILENO, true);
	if (session->message_writer)
		set_message_stream(writer_open_stream(session->message_writer));
	report_uncounted_children(session);
	if (workload->command &&
	    (workload->nr_runs != 1 || workload->nr_warmup_runs || workload->pre_hook))
		inputs_open(&session->inputs, session->control.ack_fd);
	return 0;
}

/*
 * Waits until the readers have accepted all queued output, and returns whether
 * they did. A signal during the wait ends it after the grace period. After an
 * earlier signal, it ends once the grace period passes without progress.
 */
static bool drain_output(struct signals *signals)
{
	unsigned int nr_earlier_stop_signals = signals->nr_stop_signals;
	size_t last_size = writers_get_queued_size();
	u64 grace_start = get_time_ns();

	while (!writers_drain(DRAIN_POLL_INTERVAL_NS)) {
		size_t size = writers_get_queued_size();

		if (signals->nr_stop_signals == nr_earlier_stop_signals &&
		    (!signals->stop_signal || size < last_size))
			grace_start = get_time_ns();
		last_size = size;
		if (get_time_ns() - grace_start >= DRAIN_GRACE_PERIOD_NS) {
			/* Output is lost, so the workload's exit status no longer applies. */
			signals->handled_signal = 0;
			return false;
		}
		signals_read(signals, 0);
	}
	return true;
}

static int close_outputs(struct session *session)
{
	bool is_drained;
	int ret;

	if (session->output.file)
		output_flush(&session->output);
	is_drained = drain_output(&session->signals);
	if (!is_drained)
		print_error("discarding %zu bytes of output that the reader did not accept",
			    writers_get_queued_size());
	ret = output_close(&session->output);
	for_each(timeline, session->timelines, session->nr_timelines)
		ret |= timeline_close(timeline);
	/* The messages about write errors can be queued too. */
	return is_drained && drain_output(&session->signals) ? ret : -1;
}

static void free_session(struct session *session)
{
	orphans_free(&session->orphans);
	free(session->timelines);
	topology_free(&session->topology);
	metric_columns_free(&session->metric_columns);
	free(session->formulas);
	free(session->event_list.event);
	perfcounter_events_free(session->events);
}

int run_session(const struct session_options *options, struct perfcounter_events *events,
		int *exit_signal)
{
	struct session session = { options, events, .signals.fd = -1 };
	int status;

	if (options->output.quiet)
		suppress_warnings();
	status = open_session(&session) ? STATUS_FAILED : run_all_rounds(&session);
	if (close_outputs(&session))
		status = STATUS_FAILED;
	control_close(&session.control);
	inputs_close(&session.inputs);
	signals_read(&session.signals, 0);
	*exit_signal = signals_get_exit_signal(&session.signals, status);
	free_session(&session);
	return *exit_signal ? STATUS_SIGNAL + *exit_signal : status;
}
