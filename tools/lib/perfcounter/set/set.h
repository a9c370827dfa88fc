/* SPDX-License-Identifier: GPL-2.0 */
/* A set: every event on every target, divided into the sets of the backends. */
#ifndef PERFCOUNTER_SET_H
#define PERFCOUNTER_SET_H

#include <signal.h>

#include "backend/tracker.h"

/* A run of consecutive events that have one cgroup. */
struct counted_cgroup {
	char *path;
	u64 inode;		/* of the directory that is being counted, or 0 */
	size_t first_event, end_event;
	bool has_time_sets;	/* they do not depend on the directory, and are opened once */
};

struct cgroup_watch {
	int inotify_fd;		/* or -1 */
	bool incomplete;	/* a limit of inotify was reached */
	const char *root;
	char **paths;		/* by watch descriptor */
	size_t nr_paths;
	struct counted_cgroup *cgroups;
	size_t nr_cgroups;
};

struct record_source {
	struct record_sink sink;
	struct task_tracker tracker;
	struct backend_set **sets;	/* all of one backend, and with the same members */
	size_t nr_sets;

	/* The events of @sets: the caller's, or else @clock_events. */
	struct perfcounter_events *events;
	struct perfcounter_events clock_events;
	struct event clock;		/* keeps records coming where no event is recorded */

	u64 last_record_time;
	struct { u64 time, cpu_time, nr_cpus; } previous_sample;
	size_t nr_counts;		/* in a record */
	/* For each of those, the usage event that it is, or -1. */
	int usage_indexes[PERFCOUNTER_MAX_TASK_EVENTS];
};

/* Follows the processes that enter the cgroup of PERFCOUNTER_TARGET_CGROUP_TASKS. */
struct cgroup_tasks {
	char *path;
	int inotify_fd;		/* or -1 */
	u64 scan_deadline;
	struct ids deferred;	/* children of tracked tasks, whose FORK record may be on its way */
};

struct perfcounter_set {
	struct perfcounter_set_options options;
	struct perfcounter_events *events;
	struct kernel_features kernel;

	struct ids pids;		/* the processes of @options.pids */
	struct ids opened_pids;		/* those and their descendants */
	struct target **targets;
	size_t nr_targets;
	struct backend_set **sets;
	size_t nr_sets;
	struct backend_set **attachable_sets;	/* those that can take more targets */
	size_t nr_attachable_sets;

	const struct backend *record_backend;	/* or nullptr without task records */
	bool delivers_records;			/* to the caller, and not only to the tracker */
	struct record_source records;
	struct cgroup_tasks cgroup_tasks;

	/* For a target of CPUs */
	struct ids cpus;		/* all that have been online, of those requested */
	struct ids online_cpus;
	int first_cpu;			/* its scope has the counts that belong to no CPU */
	int uevent_fd;			/* or -1 */
	struct cgroup_watch cgroup_watch;

	int epoll_fd;			/* or -1 while there is nothing to wait for */
	struct exec_monitor *exec_monitor;
	bool is_monitor_busy;		/* it is drained on a timer, and not polled */
	u64 drain_deadline;
	u64 sample_deadline;

	bool is_open;			/* perfcounter_set_open() has returned */
	u64 attach_deadline;
	enum perfcounter_coverage skipped_coverage;	/* partial if a descendant was denied */
	bool enabled;
	bool started;			/* perfcounter_set_enable() has been called */
	bool interrupted;		/* counting did not cover the command's whole run */
	struct perfcounter_raw_counts raw;
	size_t raw_capacity;
};

/* Some of the events, on the first target. */
struct plan_range {
	size_t first_event, end_event;
	int cpu;		/* a CPU that has come online, or -1 for all */
	bool skip_time_events;
};

/* targets.c. Finds the targets, and opens the backend sets on each. */
[[nodiscard]] int open_targets(struct perfcounter_set *set);

/* Opens the backend sets on a process, and with the option on its descendants. */
[[nodiscard]] int open_process_tree(struct perfcounter_set *set, int pid, bool is_named);

/* clone_wait.c. Returns true once what @threads were creating is in /proc, or false at @deadline. */
bool wait_for_pending_clones(const struct ids *threads, u64 deadline);

/* clone_block.c. A zeroed one blocks nothing. */
struct clone_blocker {
	int tracer_pid, socket_fd;
	struct sigaction saved_sigtstp;
};

/*
 * Until unblock_clones(), a thread of @pid that creates another then waits, and
 * so does the new one. A clone that is already pending escapes, and needs another
 * call; so does every thread of a process that calls execve(). It is no error if
 * the process may not be traced: it is then not blocked.
 */
void block_clones(struct clone_blocker *blocker, int pid);
void unblock_clones(struct clone_blocker *blocker);

/* plan.c. Whether the tracker computes @event. */
bool is_tracker_event(const struct perfcounter_set *set, const struct event *event);

/* Appends the backend sets for @range on the target at @target_index. */
[[nodiscard]] int plan_sets(struct perfcounter_set *set, size_t target_index,
			    struct plan_range range);

/* open.c. Opens the backend sets of all events on the target at @target_index. */
[[nodiscard]] int open_target(struct perfcounter_set *set, size_t target_index);

/* Closes the targets from the index @first on, and their backend sets. */
void close_targets(struct perfcounter_set *set, size_t first);

/* Enables the backend sets from the index @first on, if @set is enabled. */
[[nodiscard]] int enable_new_sets(struct perfcounter_set *set, size_t first);

/* Opens sets for @range during a run, and enables them if @set is enabled. */
[[nodiscard]] int add_sets(struct perfcounter_set *set, struct plan_range range);

/* Brings the timestamp and the time enabled of the raw counts up to date. */
void update_time_enabled(struct perfcounter_set *set);

/* Sets the coverage of the backend sets from the index @first on to partial. */
void mark_sets_partial(struct perfcounter_set *set, size_t first);

/* records.c */
bool can_record_group(const struct perfcounter_set *set, const struct event *group, size_t nr);
[[nodiscard]] int select_record_backend(struct perfcounter_set *set);
[[nodiscard]] int add_record_source(struct perfcounter_set *set, struct backend_set *source);
[[nodiscard]] int assign_count_indexes(struct perfcounter_set *set);
[[nodiscard]] int drain_records(struct perfcounter_set *set);

/* Brings the events that the tracker computes up to date. */
[[nodiscard]] int update_tracker(struct perfcounter_set *set);
[[nodiscard]] int deliver_sample(struct perfcounter_set *set);

/* cgroup_tasks.c */
[[nodiscard]] int open_cgroup_tasks(struct perfcounter_set *set);
[[nodiscard]] int add_cgroup_arrivals(struct perfcounter_set *set);
void cgroup_tasks_free(struct cgroup_tasks *tasks);

/* wakeup.c */
[[nodiscard]] int init_wakeups(struct perfcounter_set *set);

/* read.c */
[[nodiscard]] int init_scopes(struct perfcounter_set *set);

/* backend_set_read(), with a message for each error. */
[[nodiscard]] int read_backend_set(struct backend_set *backend_set);

/* cpu_hotplug.c. Call the first before any backend set is opened. */
[[nodiscard]] int watch_cpus(struct perfcounter_set *set);
[[nodiscard]] int handle_uevents(struct perfcounter_set *set);

/* Finds the CPUs whose uevents did not reach this namespace. */
[[nodiscard]] int find_missed_cpus(struct perfcounter_set *set);

/* cgroup_watch.c. Call the first before any backend set is opened. */
[[nodiscard]] int watch_cgroups(struct perfcounter_set *set);
[[nodiscard]] int handle_cgroup_changes(struct perfcounter_set *set);
[[nodiscard]] int find_missed_cgroups(struct perfcounter_set *set);
void cgroup_watch_free(struct cgroup_watch *watch);

static inline bool targets_cpus(const struct perfcounter_set *set)
{
	return set->options.target == PERFCOUNTER_TARGET_CPUS;
}

/* Without task records, a thread has counts of its own only if it is a target of its own. */
static inline bool has_thread_targets(const struct perfcounter_set *set)
{
	return set->options.per_thread && !set->delivers_records;
}

#endif
