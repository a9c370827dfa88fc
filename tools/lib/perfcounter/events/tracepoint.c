// SPDX-License-Identifier: GPL-2.0
/* The tracepoints that tracefs lists, and their filters. */
#include <fnmatch.h>
#include <unistd.h>

#include "events/internal.h"

/* Appends the tracepoints of @system that match @pattern. */
static int append_system(struct perfcounter_events *events, const char *directory,
			 const char *system, const char *pattern)
{
	struct strings names __cleanup(strings_free) = {};

	if (read_directory(&names, "%s/%s", directory, system))
		return -ENOMEM;
	for_each(name, names.items, names.nr) {
		struct event *event;
		long id;

		if (fnmatch(pattern, *name, FNM_CASEFOLD))
			continue;
		id = read_number(-1, "%s/%s/%s/id", directory, system, *name);
		if (id < 0)
			continue;
		event = events_append(events, nullptr);
		if (!event || replace_string(&event->name, format_string("%s:%s", system, *name)))
			return -ENOMEM;
		event->type = PERF_TYPE_TRACEPOINT;
		event->config[0] = id;
	}
	return 0;
}

int append_tracepoints(struct perfcounter_events *events, const char *system_pattern,
		       const char *name_pattern)
{
	struct strings systems __cleanup(strings_free) = {};
	char directory[PATH_MAX];
	int err;

	snprintf(directory, sizeof(directory), "%s/kernel/tracing/events", events->sysfs);
	if (access(directory, R_OK))
		snprintf(directory, sizeof(directory), "%s/kernel/debug/tracing/events",
			 events->sysfs);
	err = read_directory(&systems, "%s", directory);
	for_each(system, systems.items, systems.nr)
		if (!err && !fnmatch(system_pattern, *system, FNM_CASEFOLD))
			err = append_system(events, directory, *system, name_pattern);
	return err ?: systems.nr ? 0 : -ENOENT;
}

int visit_tracepoint_names(const char *sysfs, visit_name_fn visit, void *context)
{
	struct perfcounter_events all __cleanup(events_clear) = { .sysfs = (char *)sysfs };
	int err = append_tracepoints(&all, "*", "*");

	if (err == -ENOENT)
		return 0;
	for (size_t i = 0; !err && i < all.nr; i++)
		err = visit(context, all.event[i].name, TRACEPOINT_KIND);
	return err;
}

int perfcounter_events_add_filter(struct perfcounter_events *events, const char *filter)
{
	bool applied = false;

	for (size_t i = events->last_list_index; i < events->nr; i++) {
		struct event *event = &events->event[i];
		char *combined;

		if (!event_has_perf_type(event, PERF_TYPE_TRACEPOINT))
			continue;
		combined = event->filter ? format_string("(%s) && (%s)", event->filter, filter) :
					   strdup(filter);
		if (replace_string(&event->filter, combined))
			return -ENOMEM;
		applied = true;
	}
	if (!applied)
		return set_error(EINVAL, "--filter '%s' must follow an -e that names a tracepoint",
				 filter);
	return 0;
}
