// SPDX-License-Identifier: GPL-2.0
/* Summing the counts of scopes into rows. */
#include "analysis/counts.h"

static void add_count(struct row *row, const struct scaled_count *scaled, bool is_new_cpu)
{
	row->state = MAX(row->state, scaled->state);
	row->incomplete |= scaled->incomplete;
	row->nr_cpus += is_new_cpu;
	row->value += scaled->count.value;
	row->time_enabled += scaled->count.time_enabled;
	row->time_running += scaled->count.time_running;
}

/* Gives the first CPU of each core the sum of the core's rows for one event. */
static void sum_core_threads(struct report *report, size_t event)
{
	for (size_t i = 0; i < report->nr_aggr_ids; i++) {
		struct row *row = report_get_row(report, i, event);
		struct row *sum = report_get_row(report, report->aggr_ids[i].core_index, event);
		struct perfcounter_count count = {
			row->value, row->time_enabled, row->time_running
		};

		if (row == sum || row->state == COUNT_ABSENT)
			continue;
		add_count(sum, &(struct scaled_count){ row->state, row->incomplete, count }, true);
		*row = (struct row){};
	}
	for (size_t i = 0; report->percore_show_thread && i < report->nr_aggr_ids; i++)
		*report_get_row(report, i, event) =
			*report_get_row(report, report->aggr_ids[i].core_index, event);
}

/* The size rarely changes between intervals, so the memory is reused. */
static void clear_report(struct report *report, size_t nr_aggr_ids, size_t nr_events)
{
	if (report->rows && report->nr_events == nr_events && report->nr_aggr_ids == nr_aggr_ids) {
		memset(report->aggr_ids, 0, nr_aggr_ids * sizeof(*report->aggr_ids));
		memset(report->rows, 0, nr_aggr_ids * nr_events * sizeof(*report->rows));
		return;
	}
	report_free(report);
	*report = (struct report){
		.nr_events = nr_events,
		.aggr_ids = xcalloc(nr_aggr_ids, sizeof(*report->aggr_ids)),
		.nr_aggr_ids = nr_aggr_ids,
		.rows = xcalloc(nr_aggr_ids * nr_events, sizeof(*report->rows)),
	};
}

static void init_aggr_ids(struct report *report, const struct interval_counts *interval,
			  const struct topology *topology)
{
	enum aggr_mode mode = topology->options->mode;
	size_t nr = mode == AGGR_THREAD ? interval->nr_scopes : mode ? topology->nr_aggr_ids : 1;

	clear_report(report, nr, interval->nr_events);
	for (size_t i = 0; mode && i < nr; i++) {
		struct aggr_id *id = &report->aggr_ids[i];

		if (mode != AGGR_THREAD) {
			*id = topology->aggr_ids[i];
			continue;
		}
		snprintf(id->label, sizeof(id->label), "%s-%d", interval->scopes[i].comm,
			 interval->scopes[i].id);
		id->skip_zero = interval->scopes[i].skip_zero;
	}
}

/* @counts has an element for each event. */
static void add_scope_counts(struct report *report, size_t aggr_index,
			     const struct scaled_count *counts)
{
	for (size_t i = 0; i < report->nr_events; i++) {
		size_t merged_into = i - report->events->event[i].merge_offset;

		if (counts[i].state != COUNT_ABSENT)
			add_count(report_get_row(report, aggr_index, merged_into), &counts[i],
				  merged_into == i || counts[merged_into].state == COUNT_ABSENT);
		if (counts[i].count.value || counts[i].count.time_enabled)
			report->aggr_ids[aggr_index].skip_zero = false;
	}
}

void aggregate_counts(struct report *report, const struct interval_counts *interval,
		      const struct event_list *events, const struct topology *topology)
{
	enum aggr_mode mode = topology->options->mode;

	init_aggr_ids(report, interval, topology);
	report->events = events;
	report->aggr_mode = mode;
	report->percore_show_thread = topology->options->percore_show_thread;
	report->time_enabled = interval->time_enabled;

	for (size_t i = 0; report->nr_events && i < interval->nr_scopes; i++) {
		size_t aggr_index = mode == AGGR_THREAD ? i : 0;

		if (mode >= AGGR_CPU)
			aggr_index = topology_get_aggr_index(topology, interval->scopes[i].id);
		add_scope_counts(report, aggr_index, &interval->counts[i * report->nr_events]);
	}
	for (size_t i = 0; mode == AGGR_CPU && i < report->nr_events; i++)
		if (events->event[i].per_core)
			sum_core_threads(report, i);
	for_each(row, report->rows, report->nr_aggr_ids * report->nr_events)
		row->incomplete &= row->state == COUNT_VALID;
}

void report_free(struct report *report)
{
	free(report->aggr_ids);
	free(report->rows);
}
