/* SPDX-License-Identifier: GPL-2.0 */
/*
 * libperfcounter counts events through perf_counter_open(2) where the kernel
 * has it, and through perf_event_open(2) otherwise.
 *
 * A caller parses event names into a list, resolves the list for its target,
 * opens a set, and reads the set as often as it likes. A function that returns
 * int returns 0 or a negative errno. The library never prints or exits.
 */
#ifndef PERFCOUNTER_H
#define PERFCOUNTER_H

#include <stddef.h>
#include <stdint.h>

struct perfcounter_events;
struct perfcounter_set;
struct rusage;

/* Describes @error, which the calling thread's last failed call returned. */
const char *perfcounter_strerror(int error);

/* Events */

constexpr size_t PERFCOUNTER_MAX_EVENTS = 16384;

/* The numbering of an event's type and config. */
enum perfcounter_namespace : uint8_t {
	PERFCOUNTER_NAMESPACE_PERF_EVENT,	/* perf_counter shares a part of it */
	PERFCOUNTER_NAMESPACE_PERF_COUNTER,	/* events that only perf_counter has */
	PERFCOUNTER_NAMESPACE_TIME,		/* config is an enum perfcounter_time_event */
	PERFCOUNTER_NAMESPACE_USAGE,		/* config is an enum perfcounter_usage_event */
};

enum perfcounter_time_event : uint8_t {
	PERFCOUNTER_TIME_ELAPSED,
	PERFCOUNTER_TIME_USER,
	PERFCOUNTER_TIME_SYSTEM,
};

/* What the kernel accounts for each task, whether or not it is being counted. */
enum perfcounter_usage_event : uint8_t {
	PERFCOUNTER_USAGE_USER_TIME,		/* known by the name of the time event */
	PERFCOUNTER_USAGE_SYSTEM_TIME,		/* likewise */
	PERFCOUNTER_USAGE_RUNQUEUE_TIME,
	PERFCOUNTER_USAGE_READ_BYTES,
	PERFCOUNTER_USAGE_WRITE_BYTES,
	PERFCOUNTER_USAGE_PEAK_RSS,
	PERFCOUNTER_NR_USAGE_EVENTS
};

/* The four level 1 events add up to the slots. The others are smaller fractions of them. */
enum perfcounter_topdown_role : uint8_t {
	PERFCOUNTER_TOPDOWN_NONE,
	PERFCOUNTER_TOPDOWN_SLOTS,
	PERFCOUNTER_TOPDOWN_LEVEL1,
	PERFCOUNTER_TOPDOWN_OTHER,
};

/* A copy of one event's properties. Its strings are valid until the list changes. */
struct perfcounter_event_info {
	const char *name;	/* as it was typed, with ":u" if kernel mode was denied */
	const char *unit;	/* or "" */
	const char *pmu;	/* or "" */
	const char *cgroup;	/* or nullptr */
	double scale;		/* a count times this is in @unit */

	enum perfcounter_namespace name_space;
	uint32_t type;
	uint64_t config[3];
	/* The same as @type and @config[0], unless these are a PMU's encoding of a generic event. */
	uint32_t generic_type, generic_config;
	unsigned int filters;	/* equal in events that count the same modes */
	enum perfcounter_topdown_role topdown_role;

	bool snapshot;		/* an instantaneous value, not a running total */
	bool maximum;		/* the count of several tasks is the highest, not the sum */
	bool grouped;		/* in one group with the event before it */
	bool core;		/* @pmu is a core PMU */
	bool uncore;		/* counts for a socket or a machine, never for a task */
	bool per_core;		/* has the percore term */
	bool partial;		/* counts on only one of the target's core types */
	bool unscaled;		/* its time enabled includes time on other core types */
	size_t merge_offset;	/* how far back the event is whose row includes this one, or 0 */

	/* Set by perfcounter_set_open() */
	const char *backend;	/* its name, for display; nullptr if the library computes it */
	bool unsupported;
	bool per_task;		/* task records have its count */
	bool from_rusage;	/* the total of a command comes from wait4() */
};

enum perfcounter_preset : uint8_t {
	PERFCOUNTER_PRESET_TOPDOWN_LEVEL1,
	PERFCOUNTER_PRESET_TOPDOWN_LEVEL2,
	PERFCOUNTER_PRESET_TRANSACTION,
	PERFCOUNTER_PRESET_SMI_COST,
};

enum perfcounter_mode : uint8_t {
	PERFCOUNTER_MODE_AS_TYPED,
	PERFCOUNTER_MODE_USER,
	PERFCOUNTER_MODE_KERNEL,
};

/* How a list of events is adapted to its target. All zeros is the default for tasks. */
struct perfcounter_resolve_options {
	const int *cpus;		/* of a target of CPUs, in ascending order */
	size_t nr_cpus;
	const char *cpu_type;		/* count on this core type only; or nullptr */
	enum perfcounter_mode mode;	/* overrides the mode of every event */
	bool group_all;

	/* Events that several PMUs have are merged, unless the first two say otherwise. */
	bool split_pmus;		/* each PMU that was typed or matched gets an event */
	bool split_core_pmus;		/* so does each core PMU, whatever was typed */
	bool merge_core_pmus;		/* exempts core PMUs from @split_pmus */

	/* One cgroup for each event in order, or one for all. "" is no cgroup. */
	char *const *cgroups;
	size_t nr_cgroups;
	/* Names and regular expressions, separated by commas. Each cgroup gets every event. */
	const char *cgroup_patterns;
};

/* @sysfs is the mount point of sysfs. Returns nullptr if memory runs out. */
[[nodiscard]] struct perfcounter_events *perfcounter_events_new(const char *sysfs);
void perfcounter_events_free(struct perfcounter_events *events);

/* Appends the events of @list, which has the syntax of "perf stat -e". */
[[nodiscard]] int perfcounter_events_parse(struct perfcounter_events *events, const char *list);

/* Adds @filter to the tracepoints that the last perfcounter_events_parse() appended. */
[[nodiscard]] int perfcounter_events_add_filter(struct perfcounter_events *events,
						const char *filter);
[[nodiscard]] int perfcounter_events_add_preset(struct perfcounter_events *events,
						enum perfcounter_preset preset,
						const struct perfcounter_resolve_options *options);

/* Call this once, after the last event is appended. It adds, removes and reorders events. */
[[nodiscard]] int perfcounter_events_resolve(struct perfcounter_events *events,
					     const struct perfcounter_resolve_options *options);

size_t perfcounter_events_get_count(const struct perfcounter_events *events);
struct perfcounter_event_info perfcounter_events_describe(const struct perfcounter_events *events,
							  size_t index);

/* Selects the events of perfcounter_list_events(), before any is probed. */
typedef bool perfcounter_match_fn(void *context, const char *name, const char *kind);
typedef void perfcounter_visit_fn(void *context, const char *kind,
				  const struct perfcounter_event_info *event);

/* Visits each event that @match accepts and this machine can count. @backend may be nullptr. */
[[nodiscard]] int perfcounter_list_events(const char *sysfs, const char *backend,
					  perfcounter_match_fn match, perfcounter_visit_fn visit,
					  void *context);

/* Counts */

/* One reading of one event, not scaled. The times are in nanoseconds. */
struct perfcounter_count {
	uint64_t value;
	uint64_t time_enabled;
	uint64_t time_running;	/* the part of @time_enabled in which it had a counter */
};

/* How much of its target's work a count includes. */
enum perfcounter_coverage : uint8_t {
	PERFCOUNTER_COVERAGE_FULL,
	PERFCOUNTER_COVERAGE_PARTIAL,
	PERFCOUNTER_COVERAGE_NONE,
};

struct perfcounter_raw_count {
	struct perfcounter_count count;	/* since the set was opened */
	bool present;			/* not every event is counted in every scope */
	enum perfcounter_coverage coverage;

	/* The total of a snapshot event is its peak, and a @from_rusage event has only a total. */
	bool has_total;
	uint64_t total;
};

constexpr size_t PERFCOUNTER_COMM_SIZE = 16;

/* A CPU, a thread, or the whole of a target of tasks. */
struct perfcounter_scope {
	size_t index;	/* identifies it across reads; for a CPU, its number */
	int id;		/* the CPU or the thread */
	char comm[PERFCOUNTER_COMM_SIZE];	/* of a thread */
	bool skip_zero;	/* of interest only while it counts something */
};

/* Later reads can have more scopes and more events, as CPUs and cgroups appear. */
struct perfcounter_raw_counts {
	struct perfcounter_scope *scopes;	/* in order of their index */
	size_t nr_scopes, nr_events;
	struct perfcounter_raw_count *counts;	/* [scope][event] */
	uint64_t time_enabled;			/* elapsed nanoseconds with the set enabled */
	uint64_t timestamp;			/* CLOCK_MONOTONIC nanoseconds */
};

/* Task records */

/* The most events that have @per_task. */
constexpr size_t PERFCOUNTER_MAX_TASK_EVENTS = 64;

enum perfcounter_record_type : uint8_t {
	PERFCOUNTER_RECORD_FORK,
	PERFCOUNTER_RECORD_EXEC,
	PERFCOUNTER_RECORD_EXIT,
	PERFCOUNTER_RECORD_DETACH,	/* a set-id or unreadable exec ended its counting */
	PERFCOUNTER_RECORD_LEADER,	/* in exec, the thread @old_tid took the id @tid */
	/*
	 * A scan begins. The records that were written during it follow, and then a
	 * LIVE record for each task that it found, which may have exited since.
	 */
	PERFCOUNTER_RECORD_SCAN,
	PERFCOUNTER_RECORD_LIVE,
	/* Describes the program that the process @pid is running, and has no other fields. */
	PERFCOUNTER_RECORD_COMMAND_LINE,
	/* Describes the whole target at @time. */
	PERFCOUNTER_RECORD_SAMPLE,
};

/* The kernel or the library cuts longer arguments to this many bytes. */
constexpr size_t PERFCOUNTER_MAX_ARGUMENTS_SIZE = 32768;

struct perfcounter_record {
	enum perfcounter_record_type type;
	uint64_t time;			/* CLOCK_MONOTONIC; in LIVE, when the task was created */
	uint32_t pid, tid;
	uint32_t parent_pid, parent_tid;	/* in FORK, the creator */
	uint32_t old_tid;
	uint32_t status;		/* in EXIT, as wait(2) encodes it */
	bool status_unknown;
	char comm[PERFCOUNTER_COMM_SIZE];	/* empty in DETACH */

	/*
	 * In EXEC, EXIT, DETACH and LIVE: the task's own count of each @per_task event so
	 * far, in order. A count that is unknown has time enabled and no time running.
	 */
	const struct perfcounter_count *counts;
	uint64_t lower_bounds;		/* a bit for each count that may be too low */
	/* With @counts, the task's time on a CPU so far; in SAMPLE, that of all tasks. */
	struct perfcounter_count cpu_time;
	bool cpu_time_is_lower_bound;

	/* In COMMAND_LINE. A process can get several, and each pointer may be nullptr. */
	const char *arguments;		/* each ends with a NUL */
	size_t arguments_size;
	bool arguments_truncated;
	const char *cwd;
	const char *executable;		/* the last component of its path */

	uint64_t rss;			/* in SAMPLE, in bytes */
};

typedef void perfcounter_record_fn(void *context, const struct perfcounter_record *record);

/* Sets */

enum perfcounter_target : uint8_t {
	PERFCOUNTER_TARGET_COMMAND, /* @command_pid, a child that has yet to call exec */
	PERFCOUNTER_TARGET_TASKS, /* @pids and @tids */
	PERFCOUNTER_TARGET_ALL_THREADS, /* every thread of the system */
	PERFCOUNTER_TARGET_CPUS, /* @cpus; without any, all CPUs, those added later too */
	PERFCOUNTER_TARGET_CGROUP_TASKS, /* the processes in @cgroup, and those that enter it */
};

/* perfcounter_set_open() keeps the pointers. The lists are in ascending order. */
struct perfcounter_set_options {
	enum perfcounter_target target;
	int command_pid;	/* the caller's workload, whatever the target; or 0 */
	const int *pids, *tids, *cpus;
	size_t nr_pids, nr_tids, nr_cpus;
	const char *cgroup;
	bool descendants;	/* also count the existing descendants of @pids */

	const char *backend;	/* "perf_counter" or "perf_event" to use no other; or nullptr */
	bool inherit;		/* also count the children that are created from now on */
	bool delayed_start;	/* the first enable does not wait for the command's exec */
	bool frequent_reads;	/* accept a more expensive fork for a cheaper read */

	/*
	 * Counts for each thread. They are scopes of the raw counts, unless
	 * perfcounter_set_has_records() says that they come from task records.
	 */
	bool per_thread;
	bool require_records;	/* fail with -ENOTSUP unless there are task records */
	bool command_lines;	/* deliver COMMAND_LINE records */
	bool samples;		/* deliver a SAMPLE record about every 10 ms */
	perfcounter_record_fn *handle_record;
	void *context;
};

/*
 * Opens a disabled set. @events must outlive it. The set stores in @events what it
 * finds out about them, and appends the events of cgroups that appear later.
 * It raises RLIMIT_NOFILE if it needs to. No record is delivered during the call.
 */
[[nodiscard]] int perfcounter_set_open(struct perfcounter_set **set,
				       struct perfcounter_events *events,
				       const struct perfcounter_set_options *options);
void perfcounter_set_close(struct perfcounter_set *set);

[[nodiscard]] int perfcounter_set_enable(struct perfcounter_set *set, bool enable);

/* @counts is valid until the next call on @set. */
[[nodiscard]] int perfcounter_set_read(struct perfcounter_set *set,
				       const struct perfcounter_raw_counts **counts);

/* Call this before the last read. The counts of all tasks then add up to that read. */
[[nodiscard]] int perfcounter_set_stop(struct perfcounter_set *set);

constexpr uint64_t PERFCOUNTER_NO_DEADLINE = UINT64_MAX;

/* When perfcounter_set_process() is due. Ask again before each wait. */
struct perfcounter_wakeup {
	int fd;			/* when this is readable; or -1 */
	uint64_t deadline;	/* or at this CLOCK_MONOTONIC time */
};

struct perfcounter_wakeup perfcounter_set_get_wakeup(const struct perfcounter_set *set);

/* Delivers task records, follows CPUs and cgroups that come and go, and samples peaks. */
[[nodiscard]] int perfcounter_set_process(struct perfcounter_set *set);

/* Whether the set delivers task records to @handle_record. */
bool perfcounter_set_has_records(const struct perfcounter_set *set);

/* Delivers the pending records and a scan. Call it once after the open, for the first tasks. */
[[nodiscard]] int perfcounter_set_scan_tasks(struct perfcounter_set *set);
uint64_t perfcounter_set_get_nr_lost_records(const struct perfcounter_set *set);

/* Whether a task has left the set by running a set-id or unreadable program. */
bool perfcounter_set_has_detached_tasks(const struct perfcounter_set *set);

/* The processes of @pids, which may name any of their threads. Returns their number. */
size_t perfcounter_set_get_processes(const struct perfcounter_set *set, const int **pids);

/* Reads what /proc has about the command. Call it once that has exited, before reaping it. */
void perfcounter_set_read_command_name(struct perfcounter_set *set);

/*
 * Gives the set the resource usage from wait4(), once the command has been reaped.
 * With @has_orphans, it includes descendants that the caller has reaped itself.
 */
void perfcounter_set_store_command_usage(struct perfcounter_set *set, const struct rusage *usage,
					 bool has_orphans);

#endif
