// SPDX-License-Identifier: GPL-2.0
/* The command line: parses each requested row into a job, and runs it. */
#include <stddef.h>
#include <sys/personality.h>
#include <sys/resource.h>

#include "bench.h"

static const struct workload workloads[] = {
	{ "switch-inside", measure_switch_inside, NANOSECONDS, RELATIVE | PER_CPU_WORKERS,
	  "a switch between two members" },
	{ "switch-edge", measure_switch_edge, NANOSECONDS, RELATIVE | PER_CPU_WORKERS,
	  "a switch to or from a member" },
	{ "switch-outside", measure_switch_outside, NANOSECONDS, RELATIVE,
	  "a switch between two uncounted tasks" },
	{ "switch-reprogram", measure_switch_reprogram, NANOSECONDS,
	  RELATIVE | PER_CPU_WORKERS | NEEDS_PMU,
	  "a switch between trees that do not fit the PMU together" },
	{ "switch-to-perf", measure_switch_to_perf, NANOSECONDS,
	  RELATIVE | PER_CPU_WORKERS | NEEDS_PMU | NEEDS_PERF,
	  "the same, where perf_event counts the other tree" },
	{ "fork", measure_fork, NANOSECONDS,
	  RELATIVE | PER_CPU_WORKERS | NONDETERMINISTIC | SLAB_SENSITIVE, "fork, exit and wait" },
	{ "fault", measure_page_fault, NANOSECONDS, RELATIVE, "a page fault" },
	{ "read", measure_read, NANOSECONDS, 0, "reading all events" },
	{ "open", measure_open, NANOSECONDS, NONDETERMINISTIC, "opening them on an idle machine" },
	{ "reopen", measure_reopen, NANOSECONDS, NONDETERMINISTIC,
	  "opening them soon after a close" },
	{ "close", measure_close, NANOSECONDS, NONDETERMINISTIC, "closing them" },
	{ "running", measure_time_running, PERCENT, NEEDS_PMU,
	  "the time for which cycles are counted" },
	{ "task-memory", measure_task_memory, BYTES, RELATIVE, "kernel memory for each member" },
	{ "set-memory", measure_set_memory, BYTES, 0, "kernel memory for each set" },
	{ "script", measure_script, NANOSECONDS, RELATIVE, "600 short processes, under the tools" },
	{ "pipeline", measure_pipeline, NANOSECONDS, RELATIVE, "a busy pipeline, under the tools" },
	{ "build", measure_build, NANOSECONDS, RELATIVE | WARM_UP,
	  "make and gcc, under the tools" },
	{ "interval", measure_tool_interval, NANOSECONDS, 0,
	  "the tools' own CPU time for each of -I 10" },
};

static const struct parameter {
	const char *name;
	size_t offset;
	long max_value;
	const char *help;
} parameters[] = {
	{ "events", offsetof(struct job, events), PERF_COUNTER_MAX_EVENTS, "=N in each set" },
	{ "sets", offsetof(struct job, sets), 64, "=N on the one target" },
	{ "tasks", offsetof(struct job, tasks), 100000, "=N more members, asleep" },
	{ "busy", offsetof(struct job, busy), 1, ": a member spins on every other CPU" },
	{ "cgroups", offsetof(struct job, cgroups), 10000, "=N are the targets" },
	{ "all-cpus", offsetof(struct job, all_cpus), 1, ": the CPUs are the target" },
	{ "ring", offsetof(struct job, ring), 1, ": with fork and exit records" },
	{ "per-task", offsetof(struct job, per_task), 1, ": with those, and each task's counts" },
};

static void print_usage(int status)
{
	puts("Usage: perf_counter_bench [-p TABLE] [WORKLOAD[/PARAMETER,...]]...\n\n"
	     "Without rows, measures those that have a target.\n"
	     "-p takes perf_event's results from an earlier run's table.\n\nWorkloads");
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		printf("  %-17s %s\n", workloads[i].name, workloads[i].help);
	puts("Parameters");
	for (size_t i = 0; i < ARRAY_SIZE(parameters); i++)
		printf("  %s%s\n", parameters[i].name, parameters[i].help);
	exit(status);
}

static void parse_parameter(struct job *job, char *text)
{
	const char *name = strsep(&text, "=");
	long number = text ? strtol(text, &text, 10) : 1;

	for (const struct parameter *parameter = parameters;
	     parameter < parameters + ARRAY_SIZE(parameters); parameter++) {
		if (strcasecmp(parameter->name, name))
			continue;
		if ((text && *text) || number < 1 || number > parameter->max_value)
			errx(2, "%s takes 1 to %ld", name, parameter->max_value);
		*(int *)((char *)job + parameter->offset) = number;
		return;
	}
	errx(2, "unknown parameter '%s'; -h lists them", name);
}

static const struct workload *parse_row(struct job *job, const char *row)
{
	char *text = strdupa(row);
	const char *name = strsep(&text, "/");

	*job = (struct job){ .events = count_default_events(), .sets = 1 };
	while (text)
		parse_parameter(job, strsep(&text, ","));
	job->ring |= job->per_task;

	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		if (!strcasecmp(workloads[i].name, name))
			return &workloads[i];
	errx(2, "unknown workload '%s'; -h lists them", name);
}

static void run_row(const char *row)
{
	bool has_perf = has_perf_event();
	struct job job;
	const struct workload *workload = parse_row(&job, row);

	if ((workload->flags & NEEDS_PMU && !has_pmu()) ||
	    (workload->flags & NEEDS_PERF && !has_perf)) {
		printf("%-32s skipped: it needs %s\n", row, has_perf ? "a PMU" : "perf_event");
		return;
	}

	print_row(row, measure_job(workload, &job));
}

int main(int argc, char **argv)
{
	const struct rlimit files = { 1 << 20, 1 << 20 };
	struct job job;
	int option;

	/* Address randomization changes the cost of a fork by more than counting does. */
	if (!(check_syscall(personality(ADDR_NO_RANDOMIZE)) & ADDR_NO_RANDOMIZE))
		check_syscall(execv("/proc/self/exe", argv));

	while ((option = getopt(argc, argv, "hp:")) != -1) {
		if (option != 'p')
			print_usage(option == 'h' ? 0 : 2);
		load_reference_table(optarg);
	}
	for (int i = optind; i < argc; i++)
		parse_row(&job, argv[i]);

	nr_cpus = get_nprocs();
	if (nr_cpus > MAX_CPUS)
		errx(1, "more than %d CPUs", MAX_CPUS);
	if (setrlimit(RLIMIT_NOFILE, &files) || prctl(PR_SET_CHILD_SUBREAPER, 1))
		err(1, "the benchmark needs root");

	setlinebuf(stdout);
	print_heading();
	for (int i = optind; i < argc; i++)
		run_row(argv[i]);
	for (int i = 0; optind == argc && get_target_row(i); i++)
		run_row(get_target_row(i));
	return 0;
}
