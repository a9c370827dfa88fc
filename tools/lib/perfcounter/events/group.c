// SPDX-License-Identifier: GPL-2.0
/*
 * Turns the groups that were typed into groups that the kernel accepts. Each
 * step assigns group_id, the index of a group's first event, and the last step
 * sorts the list by it.
 */
#include "events/internal.h"

/* A top-down mask has a bit for each metric event of a group, and this one for slots. */
constexpr unsigned int SLOTS_BIT = BIT(16);

struct group {
	size_t nr_members;	/* before top-down events are merged */
	unsigned int topdown_mask;
};

/*
 * A software event in the group of one core PMU would count only on that PMU's
 * CPUs, so on a hybrid CPU it is grouped with no PMU's events.
 */
static bool can_share_group(const struct event *a, const struct event *b, bool hybrid)
{
	if (a->unsupported || b->unsupported)
		return false;
	if (hybrid && (a->core || b->core))
		return !strcmp(a->pmu, b->pmu);
	return a->merge_offset == b->merge_offset;
}

/* With two instances of a PMU, {a0 a1 b0 b1} becomes {a0 b0} {a1 b1}. */
static void split_groups_by_pmu(struct perfcounter_events *events)
{
	bool hybrid = events->core_pmus.nr > 1;
	struct event *all = events->event;

	for (size_t first = 0, end; first < events->nr; first = end) {
		end = events_find_typed_group_end(events, first);
		for (size_t i = first; i < end; i++) {
			size_t leader = first;

			while (leader < i && !can_share_group(&all[leader], &all[i], hybrid))
				leader++;
			all[i].group_id = leader;
		}
	}
}

static unsigned int get_topdown_bit(const struct event *event)
{
	if (!event->topdown || event->unsupported)
		return 0;
	if (event->topdown_role == PERFCOUNTER_TOPDOWN_SLOTS)
		return SLOTS_BIT;
	return BIT(event->config[0] >> 8 & 0xf);
}

/* Moves the ungrouped top-down event at @index into the first such group that lacks it. */
static void merge_topdown_event(struct perfcounter_events *events, struct group *groups,
				size_t index)
{
	struct event *event = &events->event[index];

	for (size_t i = 0; i < index; i++) {
		const struct event *leader = &events->event[i];

		if (groups[i].nr_members != 1 || !groups[i].topdown_mask ||
		    groups[i].topdown_mask & groups[index].topdown_mask ||
		    leader->type != event->type || leader->modifiers != event->modifiers ||
		    strcmp(leader->cgroup ?: "", event->cgroup ?: ""))
			continue;
		event->group_id = i;
		groups[i].topdown_mask |= groups[index].topdown_mask;
		groups[index] = (struct group){};
		return;
	}
}

/* Appends slots to the group of @metric, which is a copy of a top-down metric event. */
static int append_slots(struct perfcounter_events *events, struct event metric,
			const struct pmu_selection *selection)
{
	char name[32] = "slots", *end = name + strlen(name);
	struct event *slots;

	if (metric.modifiers & MODIFIER_FILTERS)
		*end++ = ':';
	for (size_t i = 0; MODIFIER_LETTERS[i]; i++)
		if (metric.modifiers & MODIFIER_FILTERS & BIT(i))
			*end++ = MODIFIER_LETTERS[i];
	metric.name = name;
	slots = events_append(events, &metric);
	if (!slots)
		return -ENOMEM;
	slots->config[0] = TOPDOWN_SLOTS_CONFIG;
	slots->topdown_role = PERFCOUNTER_TOPDOWN_SLOTS;
	slots->source_id = 0;
	slots->pmu_typed = false;
	if (__builtin_popcount(selection->target_mask) > 1)
		return mark_event_partial(slots, selection);
	return 0;
}

/* The kernel accepts a top-down metric event only in a group whose leader is slots. */
static int group_topdown_events(struct perfcounter_events *events, struct group *groups,
				const struct pmu_selection *selection)
{
	size_t nr = events->nr;
	int err = 0;

	for_each(event, events->event, nr) {
		groups[event->group_id].nr_members++;
		groups[event->group_id].topdown_mask |= get_topdown_bit(event);
	}
	for (size_t i = 0; i < nr; i++)
		if (groups[i].nr_members == 1 && groups[i].topdown_mask)
			merge_topdown_event(events, groups, i);
	for (size_t i = 0; !err && i < nr; i++) {
		struct group *group = &groups[events->event[i].group_id];

		if (get_topdown_bit(&events->event[i]) && !(group->topdown_mask & SLOTS_BIT)) {
			group->topdown_mask |= SLOTS_BIT;
			err = append_slots(events, events->event[i], selection);
		}
	}
	return err;
}

struct sort_entry {
	struct event event;
	bool must_lead;
	size_t index;
};

static int compare_sort_entries(const void *left, const void *right)
{
	const struct sort_entry *a = left, *b = right;

	if (a->event.group_id != b->event.group_id)
		return a->event.group_id < b->event.group_id ? -1 : 1;
	if (a->must_lead != b->must_lead)
		return a->must_lead ? -1 : 1;
	return (a->index > b->index) - (a->index < b->index);
}

static int sort_by_group(struct perfcounter_events *events, const struct group *groups)
{
	struct sort_entry *entries __auto_free = calloc(events->nr, sizeof(*entries));

	if (!entries)
		return -ENOMEM;
	for (size_t i = 0; i < events->nr; i++) {
		const struct event *event = &events->event[i];
		bool must_lead = get_topdown_bit(event) == SLOTS_BIT &&
				 groups[event->group_id].topdown_mask != SLOTS_BIT;

		entries[i] = (struct sort_entry){ *event, must_lead, i };
	}
	qsort(entries, events->nr, sizeof(*entries), compare_sort_entries);
	for (size_t i = 0; i < events->nr; i++) {
		struct event *event = &events->event[i];

		*event = entries[i].event;
		event->grouped = i && event->group_id == event[-1].group_id;
	}
	return 0;
}

/* Makes each event merge into the first one with the same source_id. */
static int set_merge_offsets(struct perfcounter_events *events)
{
	struct event **first __auto_free = nullptr;
	size_t max_id = 0;

	for_each(event, events->event, events->nr)
		max_id = MAX(max_id, event->source_id);
	first = calloc(max_id + 1, sizeof(*first));
	if (!first)
		return -ENOMEM;
	for_each(event, events->event, events->nr) {
		if (!event->source_id || !first[event->source_id])
			first[event->source_id] = event;
		event->merge_offset = event - first[event->source_id];
	}
	return 0;
}

int form_groups(struct perfcounter_events *events, const struct pmu_selection *selection)
{
	struct group *groups __auto_free = nullptr;

	if (!events->nr)
		return 0;
	groups = calloc(events->nr, sizeof(*groups));
	if (!groups)
		return -ENOMEM;
	split_groups_by_pmu(events);
	return group_topdown_events(events, groups, selection) ?: sort_by_group(events, groups) ?:
	       set_merge_offsets(events);
}
