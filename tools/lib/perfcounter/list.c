// SPDX-License-Identifier: GPL-2.0
/* Listing the events that this machine can count. */
#include "backend/backend.h"

struct listing {
	const char *sysfs;
	struct kernel_features kernel;
	struct core_pmus core_pmus;
	perfcounter_match_fn *match;
	perfcounter_visit_fn *visit;
	void *context;
};

static void free_events(struct perfcounter_events **events)
{
	perfcounter_events_free(*events);
}

/* Tries the first of @events on the calling thread. A denial does not show that it is missing. */
static bool can_open_event(const struct listing *listing, const struct backend *backend,
			   struct perfcounter_events *events)
{
	struct backend_set model = {
		.backend = backend,
		.kernel = &listing->kernel,
		.events = events,
		.target = &(struct target){ TARGET_THREAD },
		.cgroup_fd = -1,
	};
	int err = probe_event(&model, *events->event);

	return !err || err == -EACCES || err == -EPERM;
}

/* Opening a tracepoint takes tens of milliseconds, and there are thousands, so none is probed. */
static int list_tracepoint(const struct listing *listing, const char *name)
{
	const struct event tracepoint = { .type = PERF_TYPE_TRACEPOINT };
	const struct backend *backend = select_backend(&listing->kernel, &tracepoint, 1);

	if (backend)
		listing->visit(listing->context, TRACEPOINT_KIND, &(struct perfcounter_event_info){
			.name = name, .unit = "", .pmu = "", .scale = 1, .backend = backend->name
		});
	return 0;
}

static int list_event(void *context, const char *name, const char *kind)
{
	struct perfcounter_events *events __cleanup(free_events) = nullptr;
	const struct listing *listing = context;
	struct perfcounter_event_info info;
	const struct backend *backend = nullptr;
	bool is_available = true;
	int err;

	if (!listing->match(listing->context, name, kind))
		return 0;
	if (!strcmp(kind, TRACEPOINT_KIND))
		return list_tracepoint(listing, name);

	events = perfcounter_events_new(listing->sysfs);
	err = events ? perfcounter_events_parse(events, name) : -ENOMEM;
	/* An alias that needs a parameter cannot be counted by its name alone. */
	if (err)
		return err == -ENOMEM ? err : 0;
	if (!is_derived_event(&listing->kernel, events->event)) {
		backend = select_backend(&listing->kernel, events->event, 1);
		events->core_pmus = listing->core_pmus;
		is_available = backend &&
			       (*events->event->pmu || can_open_event(listing, backend, events));
		events->core_pmus.nr = 0;
	}
	if (!is_available)
		return 0;
	info = perfcounter_events_describe(events, 0);
	info.name = name;
	info.backend = backend ? backend->name : nullptr;
	listing->visit(listing->context, kind, &info);
	return 0;
}

int perfcounter_list_events(const char *sysfs, const char *backend, perfcounter_match_fn *match,
			    perfcounter_visit_fn *visit, void *context)
{
	struct listing listing = {
		.sysfs = sysfs, .match = match, .visit = visit, .context = context
	};
	struct perfcounter_events *cycles __cleanup(free_events) = perfcounter_events_new(sysfs);
	int err = cycles ? probe_kernel_features(&listing.kernel, cycles, backend) : -ENOMEM;

	/* Resolving a generic event finds the core PMUs, on each of which the others are tried. */
	err = err ?: perfcounter_events_parse(cycles, "cycles") ?:
	      perfcounter_events_resolve(cycles, &(struct perfcounter_resolve_options){});
	if (err)
		return err;
	listing.core_pmus = cycles->core_pmus;
	return events_visit_names(sysfs, list_event, &listing);
}
