// SPDX-License-Identifier: GPL-2.0
/* perf_counter: validating events, and binding them to per-CPU raw counts. */

#include <linux/nospec.h>

#include "event.h"

#define FILTERS (PERF_COUNTER_EVENT_EXCLUDE_USER | PERF_COUNTER_EVENT_EXCLUDE_KERNEL)

static const u8 sw_count_indexes[] = {
	[PERF_COUNTER_SW_CPU_CLOCK]		= PCTR_SW_CLOCK,
	[PERF_COUNTER_SW_TASK_CLOCK]		= PCTR_SW_CLOCK,
	[PERF_COUNTER_SW_PAGE_FAULTS]		= PCTR_SW_FAULT(PERF_COUNTER_FAULT_ANY),
	[PERF_COUNTER_SW_CONTEXT_SWITCHES]	= PCTR_SW_SWITCHES,
	[PERF_COUNTER_SW_CPU_MIGRATIONS]	= PCTR_SW_MIGRATIONS,
	[PERF_COUNTER_SW_MINOR_FAULTS]		= PCTR_SW_FAULT(PERF_COUNTER_FAULT_MINOR),
	[PERF_COUNTER_SW_MAJOR_FAULTS]		= PCTR_SW_FAULT(PERF_COUNTER_FAULT_MAJOR),
};

static bool is_cache_event(u64 config)
{
	return (config & 0xff) < PCTR_NR_CACHES && (config >> 8 & 0xff) < PCTR_NR_CACHE_OPS &&
	       config >> 16 < PCTR_NR_CACHE_RESULTS;
}

static int check_event(const struct perf_counter_event *event, bool first, u32 target)
{
	if (event->flags & ~(first ? FILTERS : FILTERS | PERF_COUNTER_EVENT_GROUPED) ||
	    (event->flags & FILTERS) == FILTERS)
		return -EINVAL;
	if (event->type != PERF_COUNTER_TYPE_RAW && (event->config1 || event->config2))
		return -EINVAL;

	switch (event->type) {
	case PERF_COUNTER_TYPE_SOFTWARE:
		if (event->pmu)
			return -EINVAL;
		return event->config < ARRAY_SIZE(sw_count_indexes) ? 0 : -ENOENT;
	case PERF_COUNTER_TYPE_SNAPSHOT:
		if (event->pmu)
			return -EINVAL;
		if (event->config > PERF_COUNTER_SNAPSHOT_RSS)
			return -ENOENT;
		return target == PERF_COUNTER_TARGET_CPUS ? -EOPNOTSUPP : 0;
	case PERF_COUNTER_TYPE_HARDWARE:
		if (event->config > PERF_COUNTER_HW_REF_CYCLES)
			return -ENOENT;
		return pctr_check_event_permission(event);
	case PERF_COUNTER_TYPE_CACHE:
		return is_cache_event(event->config) ? pctr_check_event_permission(event) : -ENOENT;
	case PERF_COUNTER_TYPE_RAW:
		return pctr_check_event_permission(event);
	default:
		return -EINVAL;
	}
}

/* Sets the error field of every event, and returns the first error. */
int pctr_events_check(struct perf_counter_event *events, unsigned int n, u32 target)
{
	int first_err = 0;

	for (unsigned int i = 0; i < n; i++) {
		int err = check_event(&events[i], i == 0, target);

		events[i].error = -err;
		first_err = first_err ?: err;
	}
	return first_err;
}

static unsigned int get_sw_count_index(const struct perf_counter_event *event)
{
	u64 config = array_index_nospec(event->config, ARRAY_SIZE(sw_count_indexes));
	unsigned int index = sw_count_indexes[config];

	return index < PCTR_SW_FAULTS ? index : index + (event->flags & FILTERS);
}

/* Returns the mask of the page fault hook keys that @events need. */
unsigned long pctr_events_get_keys(const struct perf_counter_event *events, unsigned int n)
{
	unsigned long keys = 0;

	for (unsigned int i = 0; i < n; i++) {
		unsigned int index;

		if (events[i].type != PERF_COUNTER_TYPE_SOFTWARE)
			continue;
		index = get_sw_count_index(&events[i]);
		if (index >= PCTR_SW_FAULTS)
			keys |= BIT((index - PCTR_SW_FAULTS) / PCTR_NR_FILTERS);
	}
	return keys;
}

static int bind_event(struct pctr_set *set, unsigned int i,
		      const struct perf_counter_event *requested)
{
	struct pctr_event *event = &set->events.array[i];
	struct pctr_hw_event *hw_event;
	unsigned int leader;

	if (requested->flags & PERF_COUNTER_EVENT_GROUPED)
		set->events.sibling_mask |= BIT_ULL(i);

	switch (requested->type) {
	case PERF_COUNTER_TYPE_SOFTWARE:
		event->raw = &pctr_cpus.sw_counts[get_sw_count_index(requested)];
		return 0;
	case PERF_COUNTER_TYPE_SNAPSHOT:
		event->raw = &pctr_cpus.sw_counts[PCTR_SW_ZERO];
		if (requested->config == PERF_COUNTER_SNAPSHOT_RSS)
			set->events.rss_mask |= BIT_ULL(i);
		set->events.snapshot_mask |= BIT_ULL(i);
		return 0;
	default:
		hw_event = pctr_hw_event_get(requested);
		if (IS_ERR(hw_event))
			return PTR_ERR(hw_event);
		event->raw = &hw_event->pcpu->raw;
		event->hw_event = hw_event;
		set->events.hw_cpu[hweight64(set->events.hardware_mask)] = hw_event->pcpu;
		set->events.hardware_mask |= BIT_ULL(i);
		leader = __fls(~set->events.sibling_mask & GENMASK_ULL(i, 0));
		set->events.leader_mask |= BIT_ULL(leader);
		return 0;
	}
}

/* Reports errors like pctr_events_check().  Call pctr_events_unbind() even on failure. */
int pctr_events_bind(struct pctr_set *set, struct perf_counter_event *events)
{
	int first_err = 0;

	for (unsigned int i = 0; i < set->events.nr; i++) {
		int err = bind_event(set, i, &events[i]);

		/* These errors are not specific to the event. */
		if (err == -ENOMEM || err == -EDQUOT)
			return err;
		events[i].error = -err;
		first_err = first_err ?: err;
	}
	return first_err;
}

/* Returns whether any hardware event became unused. */
bool pctr_events_unbind(struct pctr_set *set)
{
	bool any_unused = false;

	pctr_for_each_bit(i, set->events.hardware_mask)
		any_unused |= pctr_hw_event_put(set->events.array[i].hw_event);
	return any_unused;
}
