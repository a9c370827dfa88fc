/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A mock run. Its task records are a millisecond apart and have two events:
 * task-clock, and instructions at a rate of 1,000 per nanosecond.
 */
#ifndef PERFSTAT_TASK_FIXTURE_H
#define PERFSTAT_TASK_FIXTURE_H

#include "analysis/tasks.h"

constexpr size_t NR_FIXTURE_EVENTS = 2;

struct task_fixture {
	struct task_table table;
	struct profile profile;
	struct perfcounter_count totals[NR_FIXTURE_EVENTS];
	u64 now;
	bool drop_records;	/* records are lost while this is set */
	char *text;		/* of the last render_view() */
};

struct mock_record {
	enum perfcounter_record_type type;
	u32 pid, tid;		/* a @tid of 0 means @pid */
	u32 parent_pid, parent_tid, old_tid, status;
	const char *name;
	u64 ns;			/* CPU time */
	u64 missed_ns;		/* the part of @ns in which instructions had no counter */
	bool is_lower_bound;	/* @ns may be too low, and the instructions are unknown */
	bool status_unknown;
};

/* The run begins with one live process: pid 100, "sh". */
void task_fixture_init(struct task_fixture *run);
void task_fixture_free(struct task_fixture *run);

void add_record(struct task_fixture *run, struct mock_record record);

#define ADD_RECORD(run, type, ...) \
	add_record(run, (struct mock_record){ PERFCOUNTER_RECORD_##type, __VA_ARGS__ })

/* @command has the arguments, separated by '|'. It takes no time. */
void add_command_line(struct task_fixture *run, u32 pid, const char *command, const char *cwd);
void add_fork(struct task_fixture *run, u32 parent_pid, u32 pid, const char *name);
void add_exit(struct task_fixture *run, u32 pid, const char *name, u64 ns);

/* Adds a build of at least @nr processes: make runs sh, sh runs gcc, and gcc runs cc1 and as. */
void add_build_records(struct task_fixture *run, size_t nr);

/* Ends the run with a scan that finds @live_tasks, and builds its profile. */
void finish_run(struct task_fixture *run, const struct mock_record *live_tasks, size_t nr_live);

enum view : uint8_t { VIEW_TREE, VIEW_CSV, VIEW_JSON, VIEW_SVG, VIEW_TRACE, NR_VIEWS };

void write_view(const struct task_fixture *run, enum view view, FILE *out);

/* The result is valid until the next call. */
const char *render_view(struct task_fixture *run, enum view view);

#endif
