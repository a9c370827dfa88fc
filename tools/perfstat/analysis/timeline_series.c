// SPDX-License-Identifier: GPL-2.0
/* The series of a timeline: busy CPUs, memory and live tasks. */
#include "analysis/tasks.h"

static void add_point(struct time_series *series, u64 time, double value)
{
	*xarray_append(&series->points, &series->nr_points) = (struct series_point){ time, value };
	series->max_value = MAX(series->max_value, value);
}

static int compare_times(const void *a, const void *b)
{
	return compare_u64(*(const u64 *)a, *(const u64 *)b);
}

static void count_live_tasks(struct time_series *series, const struct task_table *table)
{
	u64 *starts __auto_free = xcalloc(table->nr_threads, sizeof(u64));
	u64 *ends __auto_free = xcalloc(table->nr_threads, sizeof(u64));
	size_t nr_starts = 0, nr_ends = 0, started = 0, ended = 0;

	for_each(thread, table->thread, table->nr_threads) {
		if (thread->state == TASK_UNATTRIBUTED)
			continue;
		starts[nr_starts++] = thread->start;
		if (thread->state != TASK_RUNNING)
			ends[nr_ends++] = thread->end;
	}
	qsort(starts, nr_starts, sizeof(u64), compare_times);
	qsort(ends, nr_ends, sizeof(u64), compare_times);

	while (started < nr_starts || ended < nr_ends) {
		u64 time = MIN(started < nr_starts ? starts[started] : UINT64_MAX,
			       ended < nr_ends ? ends[ended] : UINT64_MAX);

		while (started < nr_starts && starts[started] == time)
			started++;
		while (ended < nr_ends && ends[ended] == time)
			ended++;
		add_point(series, time, started - ended);
	}
}

void timeline_series_build(struct time_series series[NR_SERIES], const struct profile *profile,
			   const struct task_table *table)
{
	u64 interval_start = 0;

	for_each(sample, profile->sample, profile->nr_samples) {
		add_point(&series[SERIES_BUSY_CPUS], interval_start, sample->busy_cpus);
		add_point(&series[SERIES_RSS], sample->time, sample->rss);
		interval_start = sample->time;
	}
	/* No sample found a live process, as in a run that is shorter than their interval. */
	if (!series[SERIES_RSS].max_value)
		series[SERIES_RSS].nr_points = 0;
	count_live_tasks(&series[SERIES_LIVE_TASKS], table);
}
