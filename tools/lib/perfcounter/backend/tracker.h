/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tracker follows the live tasks through the records of either backend. It
 * accumulates their resource usage, and reads from /proc what the records lack.
 */
#ifndef PERFCOUNTER_TRACKER_H
#define PERFCOUNTER_TRACKER_H

#include "backend/backend.h"

/* The values are indexed by enum perfcounter_usage_event. */
struct task_usage {
	u64 prev[PERFCOUNTER_NR_USAGE_EVENTS];	/* the kernel's, at the last update */
	u64 total[PERFCOUNTER_NR_USAGE_EVENTS];	/* while the set was enabled */
	unsigned int known;			/* a bit for each that has been read */
	bool has_baseline;			/* @prev is valid for those not yet read */
};

struct command_line {
	char *arguments, *cwd;
	size_t arguments_size;
	bool truncated;
	u64 read_time;		/* or 0 if nothing has been read */
};

struct tracked_task {
	u32 tid;		/* the key */
	u32 pid;
	u32 creator_tid;	/* whose address space it may share until its exec; or 0 */
	struct task_usage usage;
	unsigned int nr_empty_reads;		/* of its arguments, since its exec */
	struct command_line command_line;	/* read, and not yet delivered */
};

struct task_tracker {
	void *tasks;			/* a tsearch() tree of struct tracked_task */
	size_t nr_tasks, peak_nr_tasks;
	const struct target *command;	/* if it is the target */
	int command_io_fd;		/* its /proc/PID/io, which a zombie's owner cannot open */
	u64 command_io_baseline[PERFCOUNTER_NR_USAGE_EVENTS];
	bool command_has_started;

	unsigned int requested;		/* a bit for each usage event that is counted */
	bool needs_rss;
	bool enabled;
	bool interrupted;		/* counting did not cover the command's whole run */
	bool records_have_usage;
	u64 enable_time, time_enabled;

	u64 totals[PERFCOUNTER_NR_USAGE_EVENTS];
	unsigned int unavailable;	/* usage events that the kernel does not account for */
	bool has_orphans;		/* the command has not reaped all its descendants */
	unsigned int exact;		/* totals that the command's exit has made exact */
	u64 rss, peak_rss;
	bool has_exited_tasks;
	bool has_lost_tasks;		/* to a lost record or a set-id exec */

	/* A scan can report a task whose exit record has been processed since. */
	bool in_scan;
	struct ids exited_during_scan;

	struct ids without_command_line;
	struct ids with_pending_command_line;
};

struct tracked_task *tracker_find_task(const struct task_tracker *tracker, u32 tid);

/* Updates the tasks for @record. Sets @task to the one that it describes, or to nullptr. */
[[nodiscard]] int tracker_process_record(struct task_tracker *tracker,
					 const struct task_record *record,
					 struct tracked_task **task);
void tracker_remove_task(struct task_tracker *tracker, struct tracked_task *task);
void tracker_enable(struct task_tracker *tracker, bool enable);

/* Reads from /proc the resident memory, and the usage that the records do not have. */
void tracker_sample(struct task_tracker *tracker);

/* Takes the exact totals of a command that has exited, before and after it is reaped. */
void tracker_open_command_io(struct task_tracker *tracker);
void tracker_read_zombie(struct task_tracker *tracker);
void tracker_apply_command_usage(struct task_tracker *tracker);
void tracker_free(struct task_tracker *tracker);

/* Returns 0 or -ENOMEM. @line is left empty if the process has not yet set up its arguments. */
[[nodiscard]] int read_command_line(struct command_line *line, int pid);
void command_line_free(struct command_line *line);

/* Returns the usage event that @event is, or that gives its count for each task; or -1. */
int get_usage_index(const struct event *event);

#endif
