/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the perf_event backend share. */
#ifndef PERFCOUNTER_PERF_EVENT_H
#define PERFCOUNTER_PERF_EVENT_H

#include "backend/backend.h"

/* perf_event_attr.config3 is newer than the kernel headers of some distributions. */
constexpr size_t CONFIG3_INDEX = 128 / sizeof(u64);

union extended_attr {
	struct perf_event_attr attr;
	u64 words[CONFIG3_INDEX + 1];
};

bool is_perf_event(const struct event *event);
union extended_attr encode_perf_event(const struct backend_set *set, const struct event *event,
				      bool leader);

/* The error is never EINVAL, which would report @event as unsupported. */
[[nodiscard]] int apply_filter(int fd, const struct event *event);

/* A generic event that names no PMU counts on one core type only, so each needs its own. */
static inline bool needs_each_core_pmu(const struct event *event)
{
	return event_is_generic(event) && !*event->pmu;
}

/*
 * An enable or disable ioctl can miss a task that is being created, and all its
 * descendants. So events on tasks always run, and what they count while the set
 * is disabled is subtracted.
 */
struct soft_enable {
	bool enabled;
	struct perfcounter_count prev_count;	/* the raw count at the last read */
	struct perfcounter_count total;		/* while enabled, up to that read */
};

/*
 * A set has a descriptor for each member, on each core PMU, for each CPU or
 * thread. One that does not apply is -1.
 *
 * While a child is inheriting a group, or is exiting, a read of the group's
 * leader fails, but the other members can be read one by one. So the leader of
 * a task's group is a dummy event.
 */
struct perf_event_state {
	size_t nr_cpus_or_threads, nr_core_pmus;
	bool group_read;	/* the members form one group on each CPU or thread */
	int dummy_leader_fd;	/* or -1 */
	int *fds;
	size_t nr_fds;
	struct soft_enable soft_enable[];	/* for each member */
};

static inline int *get_member_fds(const struct backend_set *set, size_t cpu_or_thread,
				  size_t core_pmu)
{
	const struct perf_event_state *state = set->state;

	return state->fds + (cpu_or_thread * state->nr_core_pmus + core_pmu) * set->nr_members;
}

[[nodiscard]] int read_perf_events(struct backend_set *set);

/* Finds the tasks that perf_event stops counting at the exec of a set-id or unreadable program. */
struct exec_monitor;

/* Sets @monitor to nullptr if the kernel gives no records, as without locked memory. */
[[nodiscard]] int exec_monitor_open(struct exec_monitor **monitor, struct target *const *targets,
				    size_t nr_targets, const char *sysfs);
void exec_monitor_close(struct exec_monitor *monitor);

/*
 * The descriptor is readable when exec_monitor_drain() is due. Each exit of a
 * task wakes whoever polls it, so drain on a timer while there are records.
 */
int exec_monitor_get_fd(const struct exec_monitor *monitor);

/* Updates the coverage of the targets. Returns 1 if there were records, 0 or -ENOMEM. */
[[nodiscard]] int exec_monitor_drain(struct exec_monitor *monitor);

#endif
