// SPDX-License-Identifier: GPL-2.0
/* The events that the jobs count.  Both system calls use the same encodings. */
#include "bench.h"

/* Hardware comes first: perf has to move a group that a software event leads. */
static const struct {
	const char *name;
	struct perf_counter_event event;
} default_events[] = {
	{ "cycles",		HARDWARE(CYCLES) },
	{ "instructions",	HARDWARE(INSTRUCTIONS) },
	{ "context-switches",	SOFTWARE(CONTEXT_SWITCHES) },
	{ "task-clock",		SOFTWARE(TASK_CLOCK) },
	{ "page-faults",	SOFTWARE(PAGE_FAULTS) },
	{ "cpu-migrations",	SOFTWARE(CPU_MIGRATIONS) },
};

bool has_event(const char *name)
{
	char path[128];

	snprintf(path, sizeof(path), SYSFS "events/%s", name);
	return !access(path, F_OK);
}

int count_default_events(void)
{
	int nr = 0;

	for (size_t i = 0; i < ARRAY_SIZE(default_events); i++)
		nr += has_event(default_events[i].name);
	return nr;
}

/* Returns the supported default events, separated by commas. */
char *format_event_names(void)
{
	static char names[128];
	char *end = names;

	for (size_t i = 0; i < ARRAY_SIZE(default_events); i++)
		if (has_event(default_events[i].name))
			end += sprintf(end, ",%s", default_events[i].name);
	return names + 1;
}

/* The default events, padded with software events: more hardware events would be multiplexed. */
const struct perf_counter_event *get_mixed_events(void)
{
	static struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS];
	int nr = 0;

	for (size_t i = 0; i < ARRAY_SIZE(default_events); i++)
		if (has_event(default_events[i].name))
			events[nr++] = default_events[i].event;
	for (; nr < PERF_COUNTER_MAX_EVENTS; nr++) {
		events[nr].type = PERF_COUNTER_TYPE_SOFTWARE;
		events[nr].config = nr % (PERF_COUNTER_SW_MAJOR_FAULTS + 1);
	}
	return events;
}

/*
 * Returns hardware events for @tree 0 or 1, no two of which can share a counter.  An
 * emulated PMU counts nothing for the raw events, but is still programmed for them.
 */
const struct perf_counter_event *get_conflicting_events(int tree)
{
	static struct perf_counter_event lists[2][PERF_COUNTER_MAX_EVENTS];
	struct perf_counter_event *events = lists[tree];

	for (int i = 0; i < PERF_COUNTER_MAX_EVENTS; i++) {
		events[i].type = PERF_COUNTER_TYPE_RAW;
		events[i].config = 0x100 + i;
		if (i < 2 && has_event(default_events[i].name))
			events[i] = default_events[i].event;
		events[i].flags = tree ? PERF_COUNTER_EVENT_EXCLUDE_KERNEL : 0;
	}
	return events;
}
