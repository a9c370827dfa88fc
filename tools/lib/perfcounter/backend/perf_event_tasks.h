/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts for each task from perf_event.
 *
 * With inherit_stat, each inherited event writes its task's count in a READ record
 * when the task exits. Only that event's child_mutex serialises the writers, so
 * each event needs a ring of its own, and for that it must be bound to a CPU. The
 * thread on which the events were opened, the origin, writes no such record, and
 * neither does a task that is still alive.
 *
 * Some kernels, such as Linux 6.12, write no READ record at all. Each task then gets
 * late events of its own when its FORK record is read, which give lower bounds.
 */
#ifndef PERFCOUNTER_PERF_EVENT_TASKS_H
#define PERFCOUNTER_PERF_EVENT_TASKS_H

#include "backend/perf_event.h"
#include "backend/side_band.h"

/* A thread on which events were opened, and the tasks that inherited from it. */
struct origin {
	struct backend_set *set;
	int tid;
	bool is_registered;		/* the provider has a task for it */

	struct record_ring *rings;	/* [member][cpu]; an fd of -1 does not apply */
	size_t nr_rings;
	size_t nr_open_rings;		/* the number of READ records of each task */
	struct ids side_band_fds;
	int clock_fd;			/* a dummy event of the origin alone, for its CPU time */
	/* The origin's own software events, which are not inherited; or -1. */
	int own_fds[PERFCOUNTER_MAX_TASK_EVENTS];

	size_t nr_unreported;		/* tasks whose counts are not in @reported */
	u64 ambiguous;			/* members whose remainder has a dead task's count */
	struct perfcounter_count reported[];	/* for each member */
};

struct task_backend_state {
	struct origin **origins;
	size_t nr_origins;
	struct ids late_fds;		/* of all tasks */
	bool enabled;
	u64 enable_deadline;		/* when the last ioctl is repeated, or 0 */
};

/* The state of the sink, which all sets share. */
struct task_provider {
	struct side_band side_band;
	struct record_sink *sink;
	void *tasks;			/* a tsearch() tree of struct provider_task */
	bool lacks_read_records;
};

/* The software events of one task, which has already been running. An fd can be -1. */
struct late_events {
	u64 earlier_cpu_time;	/* what the scheduler had accounted when they were opened */
	int clock_fd;
	int fds[PERFCOUNTER_MAX_TASK_EVENTS];
};

static inline bool is_clock_event(const struct event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config[0] <= PERF_COUNT_SW_TASK_CLOCK;
}

/* Whether the kernel writes a READ record when a task exits. @cpu is any online CPU. */
bool probe_read_records(int cpu);

/* Returns nullptr if @tid cannot be counted, as when it has exited. The second accepts that. */
[[nodiscard]] struct late_events *open_late_events(struct backend_set *set, int tid);
void close_late_events(struct backend_set *set, struct late_events *events);

/* Opens an event of @tid alone: @member, or with the index set->nr_members a dummy event. */
[[nodiscard]] int open_thread_event(const struct backend_set *set, size_t member, int tid,
				    bool enabled);

/* Whether a thread can have @member a second time, without taking a counter from the first. */
bool can_duplicate_member(const struct backend_set *set, size_t member);

/* Returns what the tasks of @origin have counted together for @member. */
[[nodiscard]] int read_origin_total(const struct origin *origin, size_t member,
				    struct perfcounter_count *total);

/* Adds what @member counted on one CPU. */
void add_cpu_count(struct perfcounter_count *sum, const struct perfcounter_count *part,
		   const struct event *event);

/* Repeats a recent enable or disable, for the tasks that were being created at the time. */
void repeat_enable(struct backend_set *set);

[[nodiscard]] int drain_provider(struct backend_set *const *sets, size_t nr,
				 struct record_sink *sink);
[[nodiscard]] int scan_provider(struct backend_set *const *sets, size_t nr,
				struct record_sink *sink);
void close_provider(struct record_sink *sink);

#endif
