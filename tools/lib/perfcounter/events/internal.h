/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of this directory share. An int result is 0 or a negative errno. */
#ifndef PERFCOUNTER_EVENTS_INTERNAL_H
#define PERFCOUNTER_EVENTS_INTERNAL_H

#include <limits.h>
#include <stdio.h>

#include "events/event.h"

/* A printf format whose argument is the mount point of sysfs. */
#define PMU_DIRECTORY "%s/bus/event_source/devices"

constexpr u64 TOPDOWN_SLOTS_CONFIG = 0x400;

/* events.c */

/* Appends a blank event, or a copy of @model, which may be in @events. Can return nullptr. */
[[nodiscard]] struct event *events_append(struct perfcounter_events *events,
					  const struct event *model);

/* Frees the events from the index @nr on. */
void events_truncate(struct perfcounter_events *events, size_t nr);

/* Frees every event and their array, and no other field. */
void events_clear(struct perfcounter_events *events);

/* Like events_find_group_end(), while each event's copies for other PMUs directly follow it. */
size_t events_find_typed_group_end(const struct perfcounter_events *events, size_t first);

/* Frees *@string and stores the allocated @value in it. Returns -ENOMEM if @value is nullptr. */
[[nodiscard]] int replace_string(char **string, char *value);

/* generic.c */

/* Encodes the hardware, software, cache, raw or time event @name. False if there is none. */
bool parse_builtin_event(struct event *event, const char *name);
bool parse_raw_config(const char *name, u64 *config);
[[nodiscard]] int visit_builtin_names(visit_name_fn visit, void *context);

/* Whether the kernel has the generic @event on the PMU of @pmu_type, or with 0 on any PMU. */
bool probe_generic_event(const struct event *event, u32 pmu_type);

/* Returns the architected Arm event of @pmu for the generic @event, or nullptr. */
const char *find_arm_alias(const struct event *event, const char *sysfs, const char *pmu);

/* terms.c. A @directory is that of a PMU or of perf_counter in sysfs. */

/* Applies "term=N,alias,..." to @event. Without a @directory, only generic terms are valid. */
[[nodiscard]] int apply_terms(struct event *event, const char *terms, const char *directory);

/* Copies the name of the file in @directory/events that matches @name, or "", to @alias. */
[[nodiscard]] int find_alias(char alias[NAME_MAX + 1], const char *directory, const char *name);

/* Reads the .unit, .scale, .snapshot and .per-pkg files of @alias. */
[[nodiscard]] int read_alias_properties(struct event *event, const char *directory,
					const char *alias);

/* Visits each alias as "@pmu/alias/", or by its bare name if @pmu is nullptr. */
[[nodiscard]] int visit_aliases(const char *directory, const char *pmu, const char *kind,
				visit_name_fn visit, void *context);

/* pmu.c. Each append_*() appends the events that match, perhaps none, without a name. */

[[nodiscard]] int append_perf_counter_event(struct perfcounter_events *events, const char *name);
[[nodiscard]] int append_by_pmu(struct perfcounter_events *events, const char *pattern,
				const char *terms);
[[nodiscard]] int append_by_alias(struct perfcounter_events *events, const char *alias,
				  const char *terms);
[[nodiscard]] int visit_sysfs_names(const char *sysfs, visit_name_fn visit, void *context);
bool pmu_has_alias(const char *sysfs, const char *pmu, const char *alias);

/* Sets @event->topdown if @event has the encoding of Intel's slots or of a metric event. */
void detect_topdown_encoding(struct event *event, const char *sysfs);

/* Fills @events->core_pmus, unless it is loaded. */
[[nodiscard]] int load_core_pmus(struct perfcounter_events *events);
void free_core_pmus(struct core_pmus *pmus);

/* tracepoint.c */

/* Appends each match of two shell patterns, with its name. Returns -ENOENT without tracefs. */
[[nodiscard]] int append_tracepoints(struct perfcounter_events *events, const char *system_pattern,
				     const char *name_pattern);
[[nodiscard]] int visit_tracepoint_names(const char *sysfs, visit_name_fn visit, void *context);

/* hybrid.c */

/* The core PMUs of a target. Each mask has one bit for each element of @pmus. */
struct pmu_selection {
	const struct core_pmus *pmus;
	const char *sysfs;
	bool targets_tasks;
	unsigned int target_mask;	/* the PMUs on whose CPUs the target can run */
	unsigned int selected_mask;	/* those of @target_mask that the cpu_type option selects */
	bool has_extended_type;		/* the upper half of config can select a PMU */
};

/* Fails if @options->cpu_type names no core PMU of the target. */
[[nodiscard]] int select_core_pmus(struct pmu_selection *selection,
				   struct perfcounter_events *events,
				   const struct perfcounter_resolve_options *options);

/*
 * Replaces each core event with one for each PMU that is to count it. A generic event
 * that all of them have stays one event, unless its group is split. @selection is
 * filled only if an event or an option involves a core PMU.
 */
[[nodiscard]] int bind_core_events(struct perfcounter_events *events,
				   struct pmu_selection *selection,
				   const struct perfcounter_resolve_options *options);

/* Gives @event, which lacks some core types of the target, a row that is named for its PMU. */
[[nodiscard]] int mark_event_partial(struct event *event, const struct pmu_selection *selection);

/* group.c */

/* Gives each group one PMU, puts slots before Intel's top-down events, and sets @merge_offset. */
[[nodiscard]] int form_groups(struct perfcounter_events *events,
			      const struct pmu_selection *selection);

/* cgroup.c */

/* Assigns the @nr @names to the events in order, or a single name to every event. */
[[nodiscard]] int assign_cgroups(struct perfcounter_events *events, char *const *names, size_t nr);

/* Repeats the events for each cgroup that the comma-separated @patterns name or match. */
[[nodiscard]] int repeat_for_cgroups(struct perfcounter_events *events, const char *patterns);

#endif
