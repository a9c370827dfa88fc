/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a session. */
#ifndef PERFSTAT_RUN_H
#define PERFSTAT_RUN_H

#include <signal.h>
#include <sys/resource.h>

#include "analysis/tasks.h"
#include "run/session.h"

/* Signals arrive on a signalfd, so no code runs in a handler. */
struct signals {
	int fd;
	int stop_signal;		/* the last signal that requested termination, or 0 */
	unsigned int nr_stop_signals;

	/* The last such signal that a workload received and survived, and its exit status */
	int handled_signal, handled_status;

	/* The state that perfstat inherited, which the workload gets */
	sigset_t original_mask;
	sighandler_t original_sigchld;
};

[[nodiscard]] int signals_open(struct signals *signals);

/* Reads the pending signals, and forwards termination requests to @pid unless it is 0. */
void signals_read(struct signals *signals, int pid);

/* Returns the signal that must terminate perfstat, whose exit status is @status, or 0. */
int signals_get_exit_signal(const struct signals *signals, int status);

/* Call this in a child, before exec. */
void signals_restore(const struct signals *signals);

/* A command in a child process, which waits until its counters are open. */
struct workload {
	char *const *command;
	struct signals *signals;
	struct orphans *orphans;	/* gets the other children that are reaped; or nullptr */
	int pid;			/* 0 once it has been reaped */
	int start_fd, exec_error_fd;	/* pipes: a byte starts it, and it returns an errno */
	bool is_started;
	unsigned int nr_earlier_stop_signals;	/* at the fork */

	/* Valid once it has been reaped */
	int status;			/* as a shell reports it */
	int wait_status;
	bool never_ran;
	struct rusage usage;
};

/* @file_limit is the RLIMIT_NOFILE of the command. */
[[nodiscard]] int workload_prepare(struct workload *workload, char *const *command,
				   struct signals *signals, const struct rlimit *file_limit);
void workload_start(struct workload *workload);

/* Reads the pending signals, and reaps the command if it has exited. */
void workload_handle_signals(struct workload *workload);

/* Both return once the command has been reaped. The second also works before its start. */
void workload_wait(struct workload *workload);
void workload_terminate(struct workload *workload);

/* Finds the processes that a command leaves running, as a child subreaper. Starts zeroed. */
struct orphans {
	bool is_initialized;
	struct ids earlier_children;	/* not created by the current run */

	/*
	 * Descendants that were found below another process. If that one exits during
	 * a later run they are reparented to perfstat, but do not belong to that run.
	 */
	struct ids indirect_descendants;

	struct rusage usage;		/* of the orphans of this run that have been reaped */
	size_t nr_reaped;
};

/* Call these before and after each run. The second returns the number of processes left. */
void orphans_begin_run(struct orphans *orphans);
size_t orphans_end_run(struct orphans *orphans);

/* Call this for each child other than the command that wait4() returns. */
void orphans_record_exit(struct orphans *orphans, int pid, const struct rusage *usage);

/* Adds the usage of this run's orphans that have exited to @usage. Returns whether any has. */
bool orphans_add_usage(struct orphans *orphans, struct rusage *usage);
void orphans_free(struct orphans *orphans);

/*
 * Gives every run the same input on the descriptors that the workload inherits.
 * Files are rewound. Pipes cannot be, so perfstat detects whether a run read
 * from one, without reading from it itself.
 */
struct inputs {
	struct input *input;
	size_t nr;
	int inotify_fd;		/* valid if has_inotify */
	bool has_inotify;
};

/* Records the inherited descriptors, except for @ignored_fd's file. A zeroed struct has none. */
void inputs_open(struct inputs *inputs, int ignored_fd);
void inputs_close(struct inputs *inputs);

/* Fails if an earlier run consumed data that cannot be read again. */
[[nodiscard]] int inputs_check_repeatable(const struct inputs *inputs);

/* Call these immediately before and after each run. */
[[nodiscard]] int inputs_begin_run(struct inputs *inputs);
void inputs_end_run(struct inputs *inputs);

/* --control: another program enables and disables counting. */
struct control {
	int fd, ack_fd;		/* or -1 */
	struct writer *ack_writer;
};

enum control_command : uint8_t { CONTROL_NONE, CONTROL_ENABLE, CONTROL_DISABLE, CONTROL_PING };

/* @spec is "fifo:CTL[,ACK]", "fd:CTL[,ACK]" or nullptr. */
[[nodiscard]] int control_open(struct control *control, const char *spec);
void control_close(struct control *control);

/* Call this when control->fd is readable. Every command but CONTROL_NONE needs an ack. */
enum control_command control_read_command(struct control *control);
void control_send_ack(struct control *control);

/* Everything that a run waits for, in one poll(). */
struct event_loop {
	struct pollfd *fds;	/* the fixed descriptors, then a pidfd for each task */
	size_t nr_fds;
	struct ids polled_tids;	/* the tasks that have no pidfd */
	size_t nr_live_tasks;
	u64 timer_deadline;
};

enum {
	READY_SIGNAL = BIT(0),
	READY_CONTROL = BIT(1),
	READY_COUNTER_SET = BIT(2),
	READY_CGROUP_TASK_SET = BIT(3),
	READY_TASKS_EXITED = BIT(4),	/* the last task of the loop has exited */
};

void event_loop_open(struct event_loop *loop, int signal_fd);
void event_loop_add_task(struct event_loop *loop, int id, bool is_thread);
void event_loop_close(struct event_loop *loop);

/* Returns a mask of READY_* or -1, by the CLOCK_MONOTONIC time @deadline. */
int event_loop_wait(struct event_loop *loop, int control_fd, const struct perfcounter_set *set,
		    const struct perfcounter_set *cgroup_task_set, u64 deadline);

/* The state that lasts from one run to the next. */
struct session {
	const struct session_options *options;
	struct perfcounter_events *events;
	struct event_list event_list;		/* describes @events */
	struct metric_formula *formulas;	/* nullptr until a set has been opened */
	struct metric_columns metric_columns;
	struct topology topology;

	struct output output;
	struct timeline *timelines;
	size_t nr_timelines;
	struct writer *message_writer;		/* of stderr, or nullptr */

	struct inputs inputs;
	struct signals signals;
	struct control control;
	struct orphans orphans;
	struct rlimit file_limit;
	size_t nr_orphans;			/* since the last warning about them */
	bool has_reported_detach;
};

/* One run. Set the first three fields, and zero the rest. */
struct run {
	struct session *session;
	char *const *command;	/* or nullptr */
	bool is_warmup;		/* prints no intervals */

	struct workload workload;
	struct perfcounter_set *set;
	struct delta_state delta;
	u64 start_time, read_time, nr_intervals;

	/* Used if there are task records */
	struct perfcounter_set *cgroup_task_set;	/* with -G, @set has only the totals */
	struct perfcounter_set *task_set;		/* the one of the two that has the records */
	struct event_list task_events;			/* the per-task events of @task_set */
	size_t task_event_indexes[PERFCOUNTER_MAX_TASK_EVENTS];	/* in its list of all events */
	struct task_table tasks;
	struct thread_counts thread_counts;
	struct perfcounter_count task_totals[PERFCOUNTER_MAX_TASK_EVENTS];

	bool has_results;
	struct report report;
	struct run_times times;
};

/* Returns the exit status of the run. */
int run_execute(struct run *run);
void run_free(struct run *run);

/* Opens the sets of @run. Adds what task records need to @options, the options of run->set. */
[[nodiscard]] int run_open_sets(struct run *run, struct perfcounter_set_options *options);

/* Updates the task table. With --per-thread, replaces *@raw by the counts of its threads. */
[[nodiscard]] int run_read_tasks(struct run *run, const struct perfcounter_raw_counts **raw,
				 bool is_last);
void run_build_profile(const struct run *run, struct profile *profile);

#endif
