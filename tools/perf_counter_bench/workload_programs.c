// SPDX-License-Identifier: GPL-2.0
/* Whole programs under perf stat and perfstat, with the tool's own start and end. */
#include "bench.h"

/* Writes the backend's tool command, if any.  Returns the position for the workload's command. */
static char *format_tool_command(char *cursor, const struct backend *backend, const char *options)
{
	cursor = stpcpy(cursor, "exec 2>&1 ");
	if (backend->tool)
		cursor += sprintf(cursor,
				  backend->grouped ? "%s %s -e {%s} -- " : "%s %s -e %s -- ",
				  backend->tool, options, format_event_names());
	return cursor;
}

static double time_program(const struct job *job, const char *script, long min_switches)
{
	const struct backend *backend = job->backend;
	char command[512], line[256];
	long switches = 0;
	__u64 start;
	FILE *output;

	/* Otherwise scheduling noise would exceed the overhead of counting. */
	use_fifo_scheduling();

	sprintf(format_tool_command(command, backend, "-x,"), "sh -c '%s'", script);

	start = get_time_ns();
	output = popen(command, "r");
	while (output && fgets(line, sizeof(line), output))
		if (strstr(line, ",context-switches,"))
			switches = atol(line);
	if (!output || pclose(output) || (backend->tool && switches < min_switches))
		errx(1, "%ld switches counted by: %s", switches, command);
	return get_time_ns() - start;
}

/* 600 short processes, as in a configure script. */
double measure_script(const struct job *job)
{
	return time_program(job, "for i in $(seq 200); do echo $i | /bin/cat | /bin/wc; done", 200);
}

/* One line makes 5,000 round trips through a pipeline of three processes. */
double measure_pipeline(const struct job *job)
{
	return time_program(job, "ring=/tmp/perf_counter_bench.$$; mkfifo $ring; "
			    "for i in $(seq 5000); do echo; read i; done <$ring | cat | cat >$ring; "
			    "rm $ring", 15000);
}

/* Compiles Linux's libfdt and Kconfig, whose sources scripts/vm copies into the guest. */
double measure_build(const struct job *job)
{
	return time_program(job, "cd /run/vm/source && make -s CFLAGS=-I. $(ls *.c | sed s/c$/o/) && rm *.o",
			    100);
}

/* The command sleeps, and the tool prints its table into a pipe. */
double measure_tool_interval(const struct job *job)
{
	enum { SKIPPED = 10, TIMED = 100 };
	char command[512] = "echo $$; ", line[256];
	struct timespec times[2];
	long faults = 0, more;
	int rows = 0;
	clockid_t clock;
	FILE *output;

	sprintf(format_tool_command(strchr(command, '\0'), job->backend, "-I 10"), "sleep 2");
	output = popen(command, "r");
	if (!output || !fgets(line, sizeof(line), output) || clock_getcpuclockid(atoi(line), &clock))
		errx(1, "cannot get the CPU clock of: %s", command);
	while (fgets(line, sizeof(line), output)) {
		if (!strstr(line, "page-faults"))
			continue;
		if (++rows == SKIPPED || rows == SKIPPED + TIMED)
			check_syscall(clock_gettime(clock, &times[rows > SKIPPED]));
		if (sscanf(line, "%*f %ld", &more) == 1)
			faults += more;
	}
	/* No program starts without faulting in its code, its data and its stack. */
	if (pclose(output) || rows < SKIPPED + TIMED || faults < 3)
		errx(1, "%ld faults in %d intervals from: %s", faults, rows, command);
	return ((times[1].tv_sec - times[0].tv_sec) * 1e9 + times[1].tv_nsec - times[0].tv_nsec) / TIMED;
}
