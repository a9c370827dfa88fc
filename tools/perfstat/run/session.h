/* SPDX-License-Identifier: GPL-2.0 */
/* A session is all the runs of one invocation of perfstat. */
#ifndef PERFSTAT_SESSION_H
#define PERFSTAT_SESSION_H

#include "analysis/counts.h"
#include "output/output.h"

/* What is counted. */
struct target_options {
	enum perfcounter_target type;
	struct ids pids, tids;
	struct ids cpus;	/* of PERFCOUNTER_TARGET_CPUS: those that are online at the start */
	bool all_cpus;		/* CPUs that come online later are also counted */
	bool no_inherit;
	bool descendants;	/* the existing descendants of @pids are also counted */
	const char *backend;	/* or nullptr */
	const char *sysfs;
};

/* The @delay of "-D -1", which waits for --control. */
constexpr u64 START_DISABLED = UINT64_MAX;

/* When a run counts and prints. The times are nanoseconds, and 0 disables each. */
struct timing_options {
	u64 interval, interval_count, delay, timeout;
	const char *control;	/* or nullptr */
};

/* Which commands run, and how often. */
struct workload_options {
	char **command;			/* or nullptr */
	struct strings compare_command;	/* of --vs */
	u64 nr_runs;			/* 0 repeats until a signal arrives */
	u64 nr_warmup_runs;
	char *pre_hook, *post_hook;	/* shell commands, or nullptr */
	bool sync;
};

/* The views of per-process counts. */
struct profile_options {
	bool tree;
	bool events_selected;	/* by the user, so that the tree shows all of them */
	struct strings timeline_paths;

	/* With -G: the cgroup, and the events again, resolved for tasks. Otherwise nullptr. */
	const char *cgroup;
	struct perfcounter_events *cgroup_task_events;
};

static inline bool is_profile_requested(const struct profile_options *options)
{
	return options->tree || options->timeline_paths.nr;
}

struct session_options {
	struct target_options target;
	struct timing_options timing;
	struct workload_options workload;
	struct profile_options profile;
	struct aggr_options aggr;
	struct output_options output;
	struct report_options report;
};

/*
 * Performs all runs, prints their results, and returns perfstat's exit status.
 * Takes ownership of @events, which has been resolved. Sets @exit_signal to the
 * signal that must terminate perfstat instead, or to 0.
 */
int run_session(const struct session_options *options, struct perfcounter_events *events,
		int *exit_signal);

/* Terminates perfstat by signal @number, without a core dump. Returns only in pid 1. */
void terminate_by_signal(int number);

#endif
