// SPDX-License-Identifier: GPL-2.0
/* The list of events: its memory, its groups, and the properties of one event. */
#include "events/internal.h"

struct perfcounter_events *perfcounter_events_new(const char *sysfs)
{
	struct perfcounter_events *events = calloc(1, sizeof(*events));

	if (events && !replace_string(&events->sysfs, strdup(sysfs)))
		return events;
	free(events);
	return nullptr;
}

void perfcounter_events_free(struct perfcounter_events *events)
{
	if (!events)
		return;
	events_clear(events);
	free_core_pmus(&events->core_pmus);
	strings_free(&events->cgroups);
	for_each(regex, events->cgroup_regexes, events->nr_cgroup_regexes)
		regfree(regex);
	free(events->cgroup_regexes);
	free(events->sysfs);
	free(events);
}

int replace_string(char **string, char *value)
{
	if (!value)
		return -ENOMEM;
	free(*string);
	*string = value;
	return 0;
}

static int copy_event(struct event *event, const struct event *source)
{
	*event = *source;
	event->name = source->name ? strdup(source->name) : nullptr;
	event->filter = source->filter ? strdup(source->filter) : nullptr;
	event->cpus = (struct ids){};
	if ((source->name && !event->name) || (source->filter && !event->filter))
		return -ENOMEM;
	return ids_add_array(&event->cpus, source->cpus.id, source->cpus.nr);
}

struct event *events_append(struct perfcounter_events *events, const struct event *model)
{
	/* Growing the array can move @model. */
	const struct event source = model ? *model : (struct event){ .scale = 1 };
	struct event *event = array_append(&events->event, &events->nr);

	if (event && copy_event(event, &source)) {
		events_truncate(events, events->nr - 1);
		return nullptr;
	}
	return event;
}

void events_truncate(struct perfcounter_events *events, size_t nr)
{
	while (events->nr > nr) {
		struct event *event = &events->event[--events->nr];

		free(event->name);
		free(event->filter);
		ids_free(&event->cpus);
	}
}

void events_clear(struct perfcounter_events *events)
{
	events_truncate(events, 0);
	free(events->event);
	events->event = nullptr;
}

size_t events_find_group_end(const struct perfcounter_events *events, size_t first)
{
	do
		first++;
	while (first < events->nr && events->event[first].grouped);
	return first;
}

size_t events_find_typed_group_end(const struct perfcounter_events *events, size_t first)
{
	do
		first = events_find_group_end(events, first);
	while (first < events->nr && events->event[first].merge_offset);
	return first;
}

static bool is_software_event(const struct event *event, enum perf_sw_ids id)
{
	return event_has_perf_type(event, PERF_TYPE_SOFTWARE) && event->config[0] == id;
}

bool event_is_kernel_only(const struct event *event)
{
	if (event_has_perf_type(event, PERF_TYPE_TRACEPOINT))
		return event->kernel_denied && strncasecmp(event->name, "syscalls:", 9);
	return is_software_event(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       is_software_event(event, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	       is_software_event(event, PERF_COUNT_SW_CGROUP_SWITCHES);
}

static bool name_has_modifiers(const struct event *event)
{
	const char *last = strrchr(event->name, '/') ?: strrchr(event->name, ':');

	/* The name of a tracepoint can consist of modifier letters. */
	if (event->type == PERF_TYPE_TRACEPOINT && last == strchr(event->name, ':'))
		return false;
	return last && !last[1 + strspn(last + 1, MODIFIER_LETTERS)];
}

int event_deny_kernel_mode(struct event *event)
{
	const char *suffix = name_has_modifiers(event) ? "u" : ":u";

	if (strcasecmp(strrchr(event->name, ':') ?: "", ":u") &&
	    replace_string(&event->name, format_string("%s%s", event->name, suffix)))
		return -ENOMEM;
	event->modifiers |= MODIFIER_USER;
	event->kernel_denied = true;
	return 0;
}

size_t perfcounter_events_get_count(const struct perfcounter_events *events)
{
	return events->nr;
}

struct perfcounter_event_info perfcounter_events_describe(const struct perfcounter_events *events,
							  size_t index)
{
	const struct event *event = &events->event[index];

	return (struct perfcounter_event_info){
		.name = event->name,
		.unit = event->unit,
		.pmu = event->pmu,
		.cgroup = event->cgroup,
		.scale = event->scale,
		.name_space = event->name_space,
		.type = event->type,
		.config = { event->config[0], event->config[1], event->config[2] },
		.generic_type = event->translated ? event->generic_type : event->type,
		.generic_config = event->translated ? event->generic_config : event->config[0],
		.filters = event->modifiers & MODIFIER_FILTERS,
		.topdown_role = event->topdown_role,
		.snapshot = event->snapshot,
		.maximum = event_is_usage(event) && event->snapshot,
		.grouped = event->grouped,
		.core = event->core,
		.uncore = event_is_uncore(event),
		.per_core = event->per_core,
		.partial = event->partial,
		.unscaled = event->unscaled,
		.merge_offset = event->merge_offset,
		.backend = event_is_time(event) || event->is_tracked ? nullptr : event->backend,
		.unsupported = event->unsupported,
		.per_task = event->per_task,
		.from_rusage = event_is_time(event) ?
			       event->config[0] != PERFCOUNTER_TIME_ELAPSED && !event->is_tracked :
			       event->kernel_denied &&
			       is_software_event(event, PERF_COUNT_SW_CONTEXT_SWITCHES),
	};
}
