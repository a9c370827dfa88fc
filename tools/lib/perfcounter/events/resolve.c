// SPDX-License-Identifier: GPL-2.0
/* The sequence of passes that adapts a parsed list of events to its target. */
#include "events/internal.h"

static void apply_options(struct perfcounter_events *events,
			  const struct perfcounter_resolve_options *options)
{
	unsigned int mode = options->mode == PERFCOUNTER_MODE_USER ? MODIFIER_USER :
								     MODIFIER_KERNEL;

	events->group_all = options->group_all;
	for (size_t i = 0; i < events->nr; i++) {
		struct event *event = &events->event[i];

		if (options->mode != PERFCOUNTER_MODE_AS_TYPED)
			event->modifiers = (event->modifiers & ~MODIFIER_MODES) | mode;
		if (options->group_all)
			event->grouped = i > 0;
		event->source_id = 1 + i - event->merge_offset;
	}
}

/* With group_all, an unsupported generic event stays out of the group instead of failing it. */
static void mark_unsupported_events(struct perfcounter_events *events)
{
	for_each(event, events->event, events->nr)
		if (event_is_generic(event) && !*event->pmu && !probe_generic_event(event, 0))
			event->unsupported = true;
}

static bool needs_row_per_pmu(const struct event *event,
			      const struct perfcounter_resolve_options *options)
{
	if (event->core && options->split_core_pmus)
		return true;
	if (event->expanded || (event->core && options->merge_core_pmus))
		return false;
	return options->split_pmus;
}

/* Gives an event that several PMUs have a separate row and name for each, as @options ask. */
static int split_merged_events(struct perfcounter_events *events,
			       const struct perfcounter_resolve_options *options)
{
	bool *is_merge_target __auto_free = calloc(events->nr ?: 1, sizeof(bool));
	int err = is_merge_target ? 0 : -ENOMEM;

	for (size_t i = events->nr; !err && i--;) {
		struct event *event = &events->event[i];
		const char *terms = strchr(event->name, '/');

		if ((!event->merge_offset && !is_merge_target[i]) ||
		    !needs_row_per_pmu(event, options))
			continue;
		is_merge_target[i - event->merge_offset] = true;
		event->merge_offset = 0;
		event->partial = event->core;
		event->unscaled = event->core && !options->nr_cpus;
		err = replace_string(&event->name,
				     terms ? format_string("%s%s", event->pmu, terms) :
					     format_string("%s [%s]", event->name, event->pmu));
	}
	return err;
}

int perfcounter_events_resolve(struct perfcounter_events *events,
			       const struct perfcounter_resolve_options *options)
{
	struct pmu_selection selection = {};
	int err;

	if (options->nr_cgroups && options->cgroup_patterns)
		return set_error(EINVAL, "cgroups and cgroup_patterns cannot both be given");
	apply_options(events, options);
	err = assign_cgroups(events, options->cgroups, options->nr_cgroups) ?:
	      bind_core_events(events, &selection, options);
	if (err)
		return err;
	if (options->group_all)
		mark_unsupported_events(events);
	err = form_groups(events, &selection) ?: split_merged_events(events, options);
	if (!err && options->cgroup_patterns)
		err = repeat_for_cgroups(events, options->cgroup_patterns);
	return err;
}
