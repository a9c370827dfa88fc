/* SPDX-License-Identifier: GPL-2.0 */
/* The list of events, as the backends and the sets see it. */
#ifndef PERFCOUNTER_EVENT_H
#define PERFCOUNTER_EVENT_H

#include <linux/perf_event.h>
#include <perfcounter.h>
#include <regex.h>

#include "util/error.h"
#include "util/file.h"

/* A printf format whose argument is the mount point of sysfs. */
#define PERF_COUNTER_DIRECTORY "%s/kernel/perf_counter"

/* One bit for each letter of MODIFIER_LETTERS. p, P and S affect only samples. */
#define MODIFIER_LETTERS "ukhGHIDWepPSR"
enum modifier : unsigned int {
	MODIFIER_USER = BIT(0),
	MODIFIER_KERNEL = BIT(1),
	MODIFIER_HYPERVISOR = BIT(2),
	MODIFIER_GUEST = BIT(3),
	MODIFIER_HOST = BIT(4),
	MODIFIER_NOT_IDLE = BIT(5),
	MODIFIER_PINNED = BIT(6),
	MODIFIER_WEAK = BIT(7),
	MODIFIER_EXCLUSIVE = BIT(8),
	MODIFIER_RETIRE_LATENCY = BIT(12),

	MODIFIER_MODES = MODIFIER_USER | MODIFIER_KERNEL | MODIFIER_HYPERVISOR,
	/* The modifiers that select what is counted. */
	MODIFIER_FILTERS = MODIFIER_MODES | MODIFIER_GUEST | MODIFIER_HOST | MODIFIER_NOT_IDLE,
};

/* struct perfcounter_event_info describes the fields that it shares. */
struct event {
	char *name;
	char unit[32];
	double scale;
	bool snapshot;
	bool per_package;	/* every CPU of a package gives the same count */
	bool per_core;

	enum perfcounter_namespace name_space;
	u32 type;
	u64 config[4];		/* of a breakpoint: 0, the address and the length */
	u32 breakpoint_type;	/* HW_BREAKPOINT_* */
	char *filter;		/* of a tracepoint, or nullptr */
	unsigned int modifiers;
	char pmu[64];		/* empty unless the event came from a PMU's sysfs directory */
	bool pmu_typed;		/* the name has a PMU, or a pattern of PMUs */
	bool core;
	bool topdown;		/* Intel's slots, or an event that needs slots as its leader */
	enum perfcounter_topdown_role topdown_role;
	struct ids cpus;	/* the only CPUs on which it counts; empty for all */
	const char *cgroup;	/* an element of the list's @cgroups, or nullptr */

	bool grouped;
	size_t merge_offset;

	/* Set by perfcounter_events_resolve() */
	size_t source_id;	/* equal in events that were typed as one; 0 if none merges */
	size_t group_id;
	bool expanded;		/* was typed for no PMU, and is one PMU's copy */
	bool partial, unscaled;
	bool translated;	/* is a PMU's encoding of the generic event below */
	u32 generic_type, generic_config;

	/* Set by perfcounter_set_open() */
	const char *backend;
	bool unsupported;
	bool kernel_denied;	/* so it counts user mode only */
	bool is_tracked;	/* the library computes it from task records */
	bool per_task;
	size_t count_index;	/* among the counts of a task record, if @per_task */
};

constexpr size_t MAX_CORE_PMUS = 8;

/* One PMU for each core type. If there is only one, its @cpus may be empty. */
struct core_pmus {
	bool loaded;
	size_t nr;
	struct core_pmu {
		char name[64];
		u32 type;
		struct ids cpus;
	} pmu[MAX_CORE_PMUS];
};

/* What the first open finds out about perf_counter, so that later opens need not ask. */
struct perf_counter_probe {
	bool done;
	long syscall;		/* its number, or -1 if it cannot be used */
	int seccomp_error;	/* the errno with which a filter denies it, or 0 */
	bool has_task_usage;
};

struct perfcounter_events {
	char *sysfs;
	struct event *event;
	size_t nr;
	size_t last_list_index;		/* of the first event that the last parse added */

	bool group_all;			/* from struct perfcounter_resolve_options */

	/* perfcounter_events_resolve() loads them if any event is on a core PMU. */
	struct core_pmus core_pmus;

	struct perf_counter_probe perf_counter_probe;

	struct strings cgroups;
	/* With @cgroup_patterns: the expressions among them, and the events of one cgroup. */
	regex_t *cgroup_regexes;
	size_t nr_cgroup_regexes;
	size_t nr_events_per_cgroup;
};

/* Whether @event counts in @mode, which is one of MODIFIER_MODES. */
static inline bool event_counts_mode(const struct event *event, enum modifier mode)
{
	return !(event->modifiers & MODIFIER_MODES) || event->modifiers & mode;
}

static inline bool event_has_perf_type(const struct event *event, u32 type)
{
	return event->name_space == PERFCOUNTER_NAMESPACE_PERF_EVENT && event->type == type;
}

/* A hardware or cache event, which each PMU maps to one of its own. */
static inline bool event_is_generic(const struct event *event)
{
	return event_has_perf_type(event, PERF_TYPE_HARDWARE) ||
	       event_has_perf_type(event, PERF_TYPE_HW_CACHE);
}

static inline bool event_is_on_core_pmu(const struct event *event)
{
	return event->core || event_is_generic(event) || event->type == PERF_TYPE_RAW;
}

static inline bool event_is_uncore(const struct event *event)
{
	return event->cpus.nr && !event->core;
}

static inline bool event_is_time(const struct event *event)
{
	return event->name_space == PERFCOUNTER_NAMESPACE_TIME;
}

static inline bool event_is_usage(const struct event *event)
{
	return event->name_space == PERFCOUNTER_NAMESPACE_USAGE;
}

/* Whether @event occurs only in kernel mode, so that user mode alone would count 0. */
bool event_is_kernel_only(const struct event *event);

/* Restricts @event to user mode, and appends ":u" to its name unless it ends so. */
[[nodiscard]] int event_deny_kernel_mode(struct event *event);

/* Returns the index just past the group that begins at @first. */
size_t events_find_group_end(const struct perfcounter_events *events, size_t first);

/* Appends a copy of the first @nr_events_per_cgroup events, for the cgroup @name. */
[[nodiscard]] int events_add_cgroup(struct perfcounter_events *events, const char *name);

/* Calls @visit with every name that the parser knows. A result other than 0 ends the walk. */
#define TRACEPOINT_KIND "tracepoint"
typedef int visit_name_fn(void *context, const char *name, const char *kind);
[[nodiscard]] int events_visit_names(const char *sysfs, visit_name_fn visit, void *context);

/* Returns the mount point of perf_event's hierarchy, or nullptr after set_error(ENOENT). */
const char *cgroup_get_root(bool *is_v2);

/* Returns the allocated absolute path of the cgroup @name, or nullptr if memory runs out. */
[[nodiscard]] char *cgroup_get_path(const char *root, const char *name);

#endif
