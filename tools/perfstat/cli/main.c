// SPDX-License-Identifier: GPL-2.0
/*
 * perfstat counts events for a command, for running tasks, or for CPUs.
 * libperfcounter does the counting. Each directory includes only those below it:
 *
 *	cli/		the command line
 *	run/		the workload, the event loop, and repeated runs
 *	analysis/	deltas, aggregation, metrics, statistics, and the process tree
 *	output/		the row types; tables, CSV, JSON and timelines
 *	common/		messages, memory, escaping, and non-blocking writes
 */
#include "cli/options.h"
#include "common/text.h"

#define VERSION "0.1"

/* @context is the words after --list, or nullptr. */
static bool match_listed_event(void *context, const char *name, const char *kind)
{
	for (char *const *word = context; word && *word; word++)
		if (strcasestr(name, *word) || !strcasecmp(kind, *word))
			return true;
	return !context;
}

static void print_listed_event(void *context, const char *kind,
			       const struct perfcounter_event_info *event)
{
	write_padded_text(stdout, event->name, -40);
	printf(" %-12s %s", kind, get_event_source(event));
	if (*event->unit) {
		fputs(", in ", stdout);
		write_terminal_text(stdout, event->unit);
	}
	puts(event->snapshot ? ", snapshot" : "");
}

static int list_events(const struct session_options *options)
{
	int err = perfcounter_list_events(options->target.sysfs, options->target.backend,
					  match_listed_event, print_listed_event,
					  options->workload.command);

	return check_library_result(err);
}

static int print_information(const struct options *options)
{
	if (options->action == ACTION_HELP)
		print_help(stdout);
	else if (options->action == ACTION_VERSION)
		puts("perfstat " VERSION);
	else if (list_events(&options->session))
		return -1;
	return fflush(stdout) || ferror(stdout) ? print_error("cannot write to stdout: %m") : 0;
}

int main(int argc, char **argv)
{
	struct perfcounter_events *events;
	int err, status, exit_signal = 0;
	struct options options;

	reserve_standard_fds();
	/* Each message is one write, so the command's output cannot split it. */
	setlinebuf(stderr);
	err = options_parse(&options, &events, argc, argv);
	if (!err && options.action == ACTION_COUNT) {
		status = run_session(&options.session, events, &exit_signal);
	} else {
		status = err || print_information(&options) ? STATUS_FAILED : 0;
		perfcounter_events_free(events);
	}
	options_free(&options);
	if (exit_signal)
		terminate_by_signal(exit_signal);
	return status;
}
