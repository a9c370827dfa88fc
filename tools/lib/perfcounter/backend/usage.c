// SPDX-License-Identifier: GPL-2.0
/*
 * The backend of the events that the tracker computes: resource usage, and the
 * snapshot events where there is no perf_counter. Each set has one event.
 */
#include <linux/perf_counter.h>

#include "backend/tracker.h"

int get_usage_index(const struct event *event)
{
	if (event_is_usage(event))
		return event->config[0];
	if (!event_is_time(event) || event->config[0] == PERFCOUNTER_TIME_ELAPSED)
		return -1;
	return event->config[0] == PERFCOUNTER_TIME_USER ? PERFCOUNTER_USAGE_USER_TIME :
							   PERFCOUNTER_USAGE_SYSTEM_TIME;
}

static bool supports_event(const struct event *event)
{
	return get_usage_index(event) >= 0 ||
	       (event->name_space == PERFCOUNTER_NAMESPACE_PERF_COUNTER &&
		event->type == PERF_COUNTER_TYPE_SNAPSHOT &&
		event->config[0] <= PERF_COUNTER_SNAPSHOT_RSS);
}

static int open_set(struct backend_set *set)
{
	const struct event *event = get_member_event(set, 0);
	struct task_tracker *tracker = set->sink->tracker;
	int index = get_usage_index(event);

	/* There are no task records of CPUs, or of all threads. */
	if (!set->sink->deliver) {
		set->members->error = -EOPNOTSUPP;
		return -EOPNOTSUPP;
	}
	if (index >= 0)
		tracker->requested |= BIT(index);
	else
		tracker->needs_rss |= event->config[0] == PERF_COUNTER_SNAPSHOT_RSS;
	return 0;
}

static void close_set(struct backend_set *set)
{
}

static int enable_set(struct backend_set *set, bool enable)
{
	return 0;
}

static enum perfcounter_coverage get_coverage(const struct task_tracker *tracker, int index)
{
	if (index >= 0 && tracker->unavailable & BIT(index))
		return PERFCOUNTER_COVERAGE_NONE;
	if (tracker->has_lost_tasks)
		return PERFCOUNTER_COVERAGE_PARTIAL;
	/* The usage of a command lacks the processes that it has not reaped. */
	if (index < 0 || tracker->records_have_usage ||
	    (tracker->exact & BIT(index) && !tracker->nr_tasks))
		return PERFCOUNTER_COVERAGE_FULL;
	/* A task was last read before its exit. */
	return tracker->has_exited_tasks ? PERFCOUNTER_COVERAGE_PARTIAL : PERFCOUNTER_COVERAGE_FULL;
}

static int read_set(struct backend_set *set)
{
	const struct event *event = get_member_event(set, 0);
	struct task_tracker *tracker = set->sink->tracker;
	int index = get_usage_index(event);

	tracker_enable(tracker, tracker->enabled);
	set->counts->time_enabled = tracker->time_enabled;
	set->counts->time_running = tracker->time_enabled;
	if (index >= 0)
		set->counts->value = tracker->totals[index];
	else if (event->config[0] == PERF_COUNTER_SNAPSHOT_RSS)
		set->counts->value = tracker->rss;
	else
		set->counts->value = tracker->nr_tasks;
	set->peaks[PERF_COUNTER_SNAPSHOT_LIVE_TASKS] = tracker->peak_nr_tasks;
	set->peaks[PERF_COUNTER_SNAPSHOT_RSS] = tracker->peak_rss;
	set->coverage = get_coverage(tracker, index);
	return 0;
}

const struct backend usage_backend = {
	.name = "task records",
	.max_members = 1,
	.follows_cpu_hotplug = true,
	.supports_event = supports_event,
	.open = open_set,
	.close = close_set,
	.enable = enable_set,
	.read = read_set,
};
