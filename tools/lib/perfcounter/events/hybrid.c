// SPDX-License-Identifier: GPL-2.0
/* Hybrid CPUs: which core PMUs count each event. */
#include "events/internal.h"

static bool has_target_cpu(const struct core_pmu *pmu,
			   const struct perfcounter_resolve_options *options)
{
	for_each(cpu, options->cpus, options->nr_cpus)
		if (ids_contain(&pmu->cpus, *cpu))
			return true;
	return !options->nr_cpus;
}

static bool matches_cpu_type(const char *pmu, const char *cpu_type)
{
	return is_same_name(pmu, cpu_type) ||
	       (!strncmp(pmu, "cpu_", 4) && is_same_name(pmu + 4, cpu_type));
}

int select_core_pmus(struct pmu_selection *selection, struct perfcounter_events *events,
		     const struct perfcounter_resolve_options *options)
{
	const struct core_pmus *pmus = &events->core_pmus;

	*selection = (struct pmu_selection){ pmus, events->sysfs, !options->nr_cpus };
	if (load_core_pmus(events))
		return -ENOMEM;
	for (size_t i = 0; i < pmus->nr; i++) {
		if (pmus->nr > 1 && !has_target_cpu(&pmus->pmu[i], options))
			continue;
		selection->target_mask |= BIT(i);
		if (!options->cpu_type || matches_cpu_type(pmus->pmu[i].name, options->cpu_type))
			selection->selected_mask |= BIT(i);
	}
	if (options->cpu_type && !selection->selected_mask)
		return set_error(ENOENT,
				 "--cputype '%s' is not a core PMU of the target's CPUs; see "
				 PMU_DIRECTORY, options->cpu_type, events->sysfs);
	return 0;
}

/* Returns the allocated name of @event in the form pmu/terms/modifiers, or nullptr. */
static char *format_name_with_pmu(const struct event *event)
{
	const char *name = event->name, *terms = strchr(name, '/');
	char typed_pmu[sizeof(event->pmu) + 1];
	int length = strcspn(name, ":/");

	if (event->pmu_typed && !terms)
		return strdup(name);
	if (event->pmu_typed) {
		snprintf(typed_pmu, sizeof(typed_pmu), "%.*s", (int)(terms - name), name);
		if (is_same_name(event->pmu, typed_pmu))
			return strdup(name);
		return format_string("%s%s", event->pmu, terms);
	}
	if (terms)
		return format_string("%s/%.*s,%s", event->pmu, length, name, terms + 1);
	return format_string("%s/%.*s/%s", event->pmu, length, name,
			     name + length + !!name[length]);
}

int mark_event_partial(struct event *event, const struct pmu_selection *selection)
{
	event->source_id = 0;
	event->partial = true;
	event->unscaled = selection->targets_tasks;
	return replace_string(&event->name, format_name_with_pmu(event));
}

static bool names_other_pmu(const struct event *event, const struct core_pmu *pmu)
{
	return *event->pmu && strcmp(event->pmu, pmu->name);
}

static bool can_count_event(const struct core_pmu *pmu, const struct event *event,
			    const struct pmu_selection *selection)
{
	if (!event_is_on_core_pmu(event) || names_other_pmu(event, pmu))
		return false;
	if (!event_is_generic(event))
		return !event->topdown || pmu->type == event->type;
	if (selection->has_extended_type)
		return probe_generic_event(event, pmu->type);
	return find_arm_alias(event, selection->sysfs, pmu->name);
}

/* Returns the PMUs that are to count the @nr events at @first, which were typed as one. */
static unsigned int get_pmu_mask(const struct event *first, size_t nr,
				 const struct pmu_selection *selection)
{
	unsigned int mask = 0;

	for_each(event, first, nr)
		for (size_t i = 0; i < selection->pmus->nr; i++)
			if (selection->target_mask & BIT(i) &&
			    can_count_event(&selection->pmus->pmu[i], event, selection))
				mask |= BIT(i);
	return mask & selection->selected_mask ?: mask;
}

/* Encodes the generic @event as the architected Arm event of @pmu, if @pmu has it. */
static int translate_generic_event(struct event *event, const struct core_pmu *pmu,
				   const char *sysfs)
{
	const char *alias = find_arm_alias(event, sysfs, pmu->name);
	struct perfcounter_events found __cleanup(events_clear) = { .sysfs = (char *)sysfs };
	int err = alias ? append_by_pmu(&found, pmu->name, alias) : 0;

	if (err || !found.nr)
		return err;
	event->translated = true;
	event->generic_type = event->type;
	event->generic_config = event->config[0];
	event->type = found.event->type;
	event->config[0] = found.event->config[0];
	return 0;
}

static int bind_event(struct event *event, const struct core_pmu *pmu,
		      const struct pmu_selection *selection)
{
	if (!*event->pmu) {
		snprintf(event->pmu, sizeof(event->pmu), "%s", pmu->name);
		event->core = true;
		event->expanded = true;
		if (ids_add_array(&event->cpus, pmu->cpus.id, pmu->cpus.nr))
			return -ENOMEM;
	}
	if (!event_is_generic(event))
		event->type = pmu->type;
	else if (selection->has_extended_type)
		event->config[0] |= (u64)pmu->type << PERF_PMU_TYPE_SHIFT;
	else
		return translate_generic_event(event, pmu, selection->sysfs);
	return 0;
}

/* Appends a copy of @model for each PMU of @mask that it applies to. */
static int append_bound_events(struct perfcounter_events *bound, const struct event *model,
			       unsigned int mask, const struct pmu_selection *selection)
{
	int err = 0;

	for (size_t i = 0; !err && i < selection->pmus->nr; i++) {
		const struct core_pmu *pmu = &selection->pmus->pmu[i];
		struct event *event;

		if (!(mask & BIT(i)) || names_other_pmu(model, pmu))
			continue;
		event = events_append(bound, model);
		err = event ? bind_event(event, pmu, selection) : -ENOMEM;
		if (!err && mask != selection->target_mask)
			err = mark_event_partial(event, selection);
	}
	return err;
}

/* Appends the bound form of the @nr events at @group, which were typed as one group. */
static int bind_group(struct perfcounter_events *bound, const struct event *group, size_t nr,
		      const struct pmu_selection *selection)
{
	unsigned int *masks __auto_free = calloc(nr, sizeof(*masks));
	size_t leader = bound->nr;
	bool split = false;
	int err = 0;

	if (!masks)
		return -ENOMEM;
	for (size_t first = 0, end; first < nr; first = end) {
		for (end = first + 1; end < nr && group[end].merge_offset;)
			end++;
		masks[first] = get_pmu_mask(&group[first], end - first, selection);
		split |= masks[first] && (masks[first] != selection->target_mask ||
					  *group[first].pmu || !event_is_generic(&group[first]) ||
					  !selection->has_extended_type);
	}
	for (size_t i = 0; !err && i < nr; i++) {
		unsigned int mask = masks[i - group[i].merge_offset];

		if (split && mask && event_is_on_core_pmu(&group[i]))
			err = append_bound_events(bound, &group[i], mask, selection);
		else if (!events_append(bound, &group[i]))
			err = -ENOMEM;
	}
	for (size_t i = leader; i < bound->nr; i++)
		bound->event[i].grouped = i > leader;
	/* The event that the leader was to merge into may have been omitted. */
	if (bound->nr > leader)
		bound->event[leader].merge_offset = 0;
	return err;
}

static int bind_hybrid_events(struct perfcounter_events *events, struct pmu_selection *selection)
{
	struct perfcounter_events bound __cleanup(events_clear) = {};
	const struct event cycles = { .type = PERF_TYPE_HARDWARE };

	selection->has_extended_type = probe_generic_event(&cycles, selection->pmus->pmu[0].type);
	for (size_t first = 0, end; first < events->nr; first = end) {
		int err;

		end = events_find_typed_group_end(events, first);
		err = bind_group(&bound, &events->event[first], end - first, selection);
		if (err)
			return err;
	}
	events_clear(events);
	events->event = bound.event;
	events->nr = bound.nr;
	bound = (struct perfcounter_events){};
	return 0;
}

int bind_core_events(struct perfcounter_events *events, struct pmu_selection *selection,
		     const struct perfcounter_resolve_options *options)
{
	bool needs_pmus = options->cpu_type;
	int err;

	for_each(event, events->event, events->nr)
		needs_pmus |= event_is_on_core_pmu(event);
	if (!needs_pmus)
		return 0;
	err = select_core_pmus(selection, events, options);
	if (err)
		return err;
	if (events->core_pmus.nr > 1)
		return bind_hybrid_events(events, selection);
	/* The only core PMU needs no type in config, where Arm before Linux 6.6 rejects one. */
	for_each(event, events->event, events->nr)
		if (event_is_generic(event) && *event->pmu)
			event->config[0] &= PERF_HW_EVENT_MASK;
	return 0;
}
