// SPDX-License-Identifier: GPL-2.0
/* The cost of open, read and close, and the fraction of time for which events are scheduled. */
#include "bench.h"

/* Gives the sets something to count, and checks that they do. */
static void exercise_sets(const struct job *job, const struct set_list *sets)
{
	join_target(job);
	usleep(1000);
	touch_pages(1);
	check_sets(sets, (struct min_counts){ .switches = 1, .faults = 1 });
}

static void read_once(void *arg)
{
	struct perf_counter_value values[PERF_COUNTER_MAX_EVENTS];
	const struct set_list *sets = arg;

	for (int i = 0; i < sets->nr; i++)
		sets->set[i].backend->read(&sets->set[i], values);
}

double measure_read(const struct job *job)
{
	struct set_list *sets = open_sets_on_self(job);
	bool slow = job->tasks >= 1000 || job->busy || job->all_cpus || job->cgroups;

	start_members(job);
	exercise_sets(job, sets);
	return time_batches(read_once, sets, slow ? 2 : 50);
}

double measure_open(const struct job *job)
{
	struct set_list *sets = prepare_sets(job, 0, get_mixed_events());
	__u64 start = get_time_ns(), time;

	open_sets(sets);
	time = get_time_ns() - start;
	exercise_sets(job, sets);
	return time;
}

/* Measures an open while the static keys are enabled and the hardware events are cached. */
double measure_reopen(const struct job *job)
{
	close_sets(open_sets_on_self(job));
	usleep(100 * 1000);
	return measure_open(job);
}

double measure_close(const struct job *job)
{
	struct set_list *sets = open_sets_on_self(job);
	__u64 start;

	start_members(job);
	exercise_sets(job, sets);
	start = get_time_ns();
	close_sets(sets);
	return get_time_ns() - start;
}

/* Returns the first event's time_running as a percentage of time_enabled, over all sets. */
double measure_time_running(const struct job *job)
{
	struct perf_counter_value sums[PERF_COUNTER_MAX_EVENTS];
	struct set_list *sets = open_sets_on_self(job);

	consume_cpu_time(100 * NSEC_PER_MSEC);
	exercise_sets(job, sets);
	sum_sets(sets, sums);
	return 100.0 * sums[0].time_running / sums[0].time_enabled;
}
