/* SPDX-License-Identifier: GPL-2.0 */
/* The interface of the backends: perf_counter, perf_event, and the time events. */
#ifndef PERFCOUNTER_BACKEND_H
#define PERFCOUNTER_BACKEND_H

#include <sys/resource.h>

#include "events/event.h"
#include "util/count.h"

/* What is found out about the running kernel before any event is opened. */
struct kernel_features {
	long perf_counter_syscall;		/* its number, or -1 if it cannot be used */
	bool has_task_usage;			/* it knows PERF_COUNTER_TASK_USAGE */
	const struct backend *only_backend;	/* the caller's choice, or nullptr */
};

enum target_kind : uint8_t { TARGET_THREAD, TARGET_PROCESS, TARGET_CPUS };

struct target {
	enum target_kind kind;
	int id;			/* of the thread or process; for CPUs, of the command, or 0 */
	bool inherit;		/* also count the children that it creates */
	bool enable_on_exec;
	bool frequent_reads;
	bool optional;		/* no error if it has exited, or may not be counted */
	bool is_command;	/* @id is the caller's workload */
	bool is_descendant;	/* the caller did not name it, so a denial is no error */
	bool has_pending_clone;	/* the open timed out waiting for it, and may miss a thread */
	u64 stable_time;	/* each task that it created after this has all its events */
	struct ids threads;	/* of a process, for a backend that attaches to each */

	/* Lowered by the exec monitor, or if the target cannot be counted. */
	enum perfcounter_coverage coverage;

	bool reaped;		/* @usage is valid */
	struct rusage usage;
};

/* Whether @target->threads is still the process's thread list, or the process was reaped. */
bool target_has_same_threads(const struct target *target);

struct member {
	size_t event_index;
	bool grouped;		/* with the member before it */
	int error;		/* the negative errno, if this member made the open fail */
};

/* Some events on one target, which one backend opens and reads together. */
struct backend_set {
	const struct backend *backend;
	const struct kernel_features *kernel;
	struct perfcounter_events *events;
	const struct target *target;
	size_t target_index;
	struct member *members;
	size_t nr_members;

	struct ids cpus;	/* a read gives a row for each; if it is empty, one row */
	bool summed;		/* a read gives one row for all @cpus */
	int cgroup_fd;		/* or -1 */
	size_t nr_rings;	/* of all sets that deliver task records; 0 if this one does not */

	struct perfcounter_count *counts;	/* of the last read: [row][member] */
	enum perfcounter_coverage coverage;
	bool missed_start;	/* it was opened late, so its first read is partial */
	u64 peaks[2];		/* by enum perf_counter_snapshot */
	bool frozen;		/* its cgroup was removed, so @counts is final */

	struct record_sink *sink;	/* shared by all sets of the caller's set */
	void *state;		/* the backend's own */
};

/* The counts of @public are those of the members of the set that delivers it. */
struct task_record {
	struct perfcounter_record public;
	const u64 *usage;	/* by enum perfcounter_usage_event; or nullptr */
};

constexpr u64 UNKNOWN_USAGE = UINT64_MAX;
constexpr struct perfcounter_count UNKNOWN_COUNT = { .time_enabled = 1 };

/* Where a backend delivers task records. */
struct record_sink {
	int (*deliver)(struct record_sink *sink, const struct backend_set *set,
		       struct task_record *record);
	bool command_lines;	/* are requested */
	u64 nr_lost;
	struct task_tracker *tracker;
	void *state;		/* the backend's own */
};

/* The functions that return int return 0 or a negative errno. */
struct backend {
	const char *name;
	size_t max_members;
	bool attaches_per_thread;	/* cannot find the threads of a process itself */
	bool has_usage;			/* its task records have the resource usage */
	bool follows_cpu_hotplug;	/* counts a CPU that comes online after the open */

	bool (*supports_event)(const struct event *event);
	/* Optional. Whether @event may be in @set with other groups. */
	bool (*can_share_set)(const struct backend_set *set, const struct event *event);

	/* A set starts disabled. @close is also called after a failed @open. */
	int (*open)(struct backend_set *set);
	void (*close)(struct backend_set *set);
	int (*enable)(struct backend_set *set, bool enable);
	int (*read)(struct backend_set *set);	/* into the zeroed @counts */
	/* Optional. Adds a second target to an open set. */
	int (*attach)(struct backend_set *set, const struct target *target);

	/* Optional, for sets with @nr_rings. Records are delivered in order of time. */
	int (*get_record_fd)(const struct backend_set *set);	/* if nullptr, drain on a timer */
	void (*close_sink)(struct record_sink *sink);
	int (*drain_records)(struct backend_set *const *sets, size_t nr, struct record_sink *sink);
	int (*scan_tasks)(struct backend_set *const *sets, size_t nr, struct record_sink *sink);
};

extern const struct backend perf_counter_backend, perf_event_backend, perf_event_task_backend;
extern const struct backend time_backend, usage_backend;

static inline struct event *get_member_event(const struct backend_set *set, size_t member)
{
	return &set->events->event[set->members[member].event_index];
}

static inline bool is_in_group(const struct backend_set *set, size_t member)
{
	return set->members[member].grouped ||
	       (member + 1 < set->nr_members && set->members[member + 1].grouped);
}

static inline size_t get_nr_rows(const struct backend_set *set)
{
	return set->cpus.nr && !set->summed ? set->cpus.nr : 1;
}

/* @backend_name is the only backend to use, or nullptr. */
[[nodiscard]] int probe_kernel_features(struct kernel_features *kernel,
					struct perfcounter_events *events, const char *backend_name);

/* Whether the library computes @event itself, from /proc or from task records. */
bool is_derived_event(const struct kernel_features *kernel, const struct event *event);

/* Returns the backend for the group of @nr events at @group, or nullptr if none supports it. */
const struct backend *select_backend(const struct kernel_features *kernel,
				     const struct event *group, size_t nr);

/* Returns the result of opening @event alone, in user mode, on the target of @model. */
int probe_event(const struct backend_set *model, struct event event);

/*
 * Opens @set, and handles the errors that it can: it counts user mode if kernel
 * mode is denied, splits weak groups, and removes unsupported events, perhaps all.
 */
[[nodiscard]] int backend_set_open(struct backend_set *set);
[[nodiscard]] int backend_set_read(struct backend_set *set);

/* Reads @set for the last time, and releases its descriptors. */
void backend_set_freeze(struct backend_set *set);
void backend_set_free(struct backend_set *set);

/* Returns whether RLIMIT_NOFILE grew. Only a privileged caller can raise the hard limit. */
bool raise_file_limit(bool raise_hard_limit);

#endif
