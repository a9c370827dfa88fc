// SPDX-License-Identifier: GPL-2.0
/* The scaled difference between two reads of the raw counts, and the sum of the differences. */
#include "analysis/counts.h"
#include "util/count.h"

/* The state of one event in one scope. */
struct event_state {
	struct perfcounter_count raw;	/* at the previous read */
	struct scaled_count sum;	/* of the intervals so far */
	u64 time_not_counted;		/* time enabled in intervals that were not counted */
	bool has_total;
	u64 total;
};

struct scope_state {
	struct perfcounter_scope scope;
	struct event_state *events;
	size_t nr_events;
};

u64 scale_count(const struct perfcounter_count *count)
{
	unsigned __int128 value = count->value;
	u64 time_running = count->time_running;

	if (time_running && time_running < count->time_enabled)
		value = (value * count->time_enabled + time_running / 2) / time_running;
	return value > UINT64_MAX ? UINT64_MAX : value;
}

static void store_total(const struct perfcounter_event_info *event, struct event_state *history,
			const struct perfcounter_raw_count *current)
{
	/* The peak of a snapshot event stays valid, but any other total is that of one read. */
	history->has_total = current->has_total || (history->has_total && event->snapshot);
	if (!current->has_total)
		return;
	history->total = MAX(history->total, current->total);
	/* A total from the resource usage is complete, even if earlier reads were lower bounds. */
	if (current->coverage == PERFCOUNTER_COVERAGE_NONE)
		history->sum.state = COUNT_VALID;
	if (current->coverage == PERFCOUNTER_COVERAGE_NONE ||
	    (current->coverage == PERFCOUNTER_COVERAGE_FULL && is_accounting_event(event)))
		history->sum.incomplete = false;
}

static struct scaled_count compute_delta(struct delta_state *state,
					 const struct perfcounter_event_info *event,
					 struct event_state *previous,
					 const struct perfcounter_raw_count *current)
{
	const struct perfcounter_count *raw = &current->count;
	struct scaled_count delta = {
		COUNT_VALID, current->coverage, count_subtract(raw, &previous->raw)
	};
	struct perfcounter_count *count = &delta.count, *sum = &previous->sum.count;

	previous->raw = *raw;
	if (event->unsupported) {
		delta.state = COUNT_NOT_SUPPORTED;
	} else if (current->coverage == PERFCOUNTER_COVERAGE_NONE ||
		   (delta.incomplete && !count->time_enabled && !count->value &&
		    !event->snapshot)) {
		delta.state = COUNT_NOT_COUNTED;
	} else if (event->snapshot || event->maximum) {
		count->value = raw->value;
		sum->value = 0;
	} else if (!state->result.time_enabled && !count->value) {
		delta.state = COUNT_NOT_COUNTED;
	} else if (count->time_enabled && !count->time_running && !count->value) {
		/* The event was enabled but never scheduled. An idle task counts 0 instead. */
		delta.state = COUNT_NOT_COUNTED;
		previous->time_not_counted += count->time_enabled;
	} else if (!state->no_scale && !event->unscaled) {
		count->value = scale_count(count);
	}

	count_add(sum, count);
	if (delta.state > previous->sum.state || current->coverage == PERFCOUNTER_COVERAGE_NONE)
		previous->sum.state = delta.state;
	previous->sum.incomplete = delta.incomplete ||
				   (previous->sum.incomplete && !state->has_cumulative_coverage);
	store_total(event, previous, current);
	return delta;
}

static struct scope_state *get_scope_state(struct delta_state *state,
					   const struct perfcounter_scope *scope, size_t nr_events)
{
	struct scope_state *entry;

	while (state->nr_scopes <= scope->index)
		xarray_append(&state->scopes, &state->nr_scopes);
	entry = &state->scopes[scope->index];
	entry->scope = *scope;
	while (entry->nr_events < nr_events)
		xarray_append(&entry->events, &entry->nr_events);
	return entry;
}

static void resize_result(struct delta_state *state, const struct perfcounter_scope *scopes,
			  size_t nr_scopes)
{
	struct interval_counts *result = &state->result;

	result->scopes = scopes;
	result->nr_scopes = nr_scopes;
	if (nr_scopes * result->nr_events > state->result_capacity) {
		state->result_capacity = 2 * nr_scopes * result->nr_events;
		result->counts = xreallocarray(result->counts, state->result_capacity,
					       sizeof(*result->counts));
	}
}

const struct interval_counts *delta_compute_interval(struct delta_state *state,
						     const struct perfcounter_raw_counts *raw)
{
	size_t nr_events = raw->nr_events;
	struct interval_counts *result = &state->result;

	result->nr_events = nr_events;
	resize_result(state, raw->scopes, raw->nr_scopes);
	result->time_enabled = raw->time_enabled - state->time_enabled;
	state->time_enabled = raw->time_enabled;

	for (size_t s = 0; s < raw->nr_scopes; s++) {
		struct scope_state *entry = get_scope_state(state, &raw->scopes[s], nr_events);

		for (size_t e = 0, i = s * nr_events; e < nr_events; e++, i++) {
			if (raw->counts[i].present)
				result->counts[i] = compute_delta(state, &state->events->event[e],
								  &entry->events[e],
								  &raw->counts[i]);
			else
				result->counts[i] = (struct scaled_count){};
		}
	}
	return result;
}

/*
 * The total is the exact sum of the intervals. If some were not counted, it is
 * extrapolated over them at the mean rate of the others.
 */
static struct scaled_count get_total(const struct delta_state *state,
				     const struct perfcounter_event_info *event,
				     const struct event_state *history)
{
	struct scaled_count total = history->sum;
	struct perfcounter_count covered = history->sum.count;

	covered.time_running = covered.time_enabled - history->time_not_counted;
	if (history->has_total)
		total.count.value = history->total;
	else if (history->time_not_counted && !covered.time_running)
		total.state = COUNT_NOT_COUNTED;
	else if (!state->no_scale && !event->unscaled)
		total.count.value = scale_count(&covered);
	return total;
}

const struct interval_counts *delta_compute_total(struct delta_state *state)
{
	struct interval_counts *result = &state->result;
	size_t nr_scopes = 0;

	state->total_scopes = xreallocarray(state->total_scopes, state->nr_scopes,
					    sizeof(struct perfcounter_scope));
	resize_result(state, state->total_scopes, state->nr_scopes);
	result->time_enabled = state->time_enabled;
	for (size_t s = 0; s < state->nr_scopes; s++) {
		const struct scope_state *entry = &state->scopes[s];
		struct scaled_count *totals;

		if (!entry->events)
			continue;
		totals = &result->counts[nr_scopes * result->nr_events];
		memset(totals, 0, result->nr_events * sizeof(*totals));
		for (size_t e = 0; e < entry->nr_events; e++)
			totals[e] = get_total(state, &state->events->event[e], &entry->events[e]);
		state->total_scopes[nr_scopes++] = entry->scope;
	}
	result->nr_scopes = nr_scopes;
	return result;
}

void delta_state_free(struct delta_state *state)
{
	for (size_t i = 0; i < state->nr_scopes; i++)
		free(state->scopes[i].events);
	free(state->scopes);
	free(state->total_scopes);
	free(state->result.counts);
}
