// SPDX-License-Identifier: GPL-2.0
/* Invariants that hold for every set at all times. */
#include "stress.h"

#define MAX_ROWS 512

/* The result is never freed: it is used only in a message before the process exits. */
const char *format_count(struct perf_counter_value value)
{
	char *text;

	check_syscall(asprintf(&text, "%llu in %llu of %llu ns", value.value, value.time_running,
			       value.time_enabled));
	return text;
}

bool is_snapshot(const struct perf_counter_event *event)
{
	return event->type == PERF_COUNTER_TYPE_SNAPSHOT;
}

/* Returns the index of the first event from @i on that is not a snapshot. */
static __u32 find_cumulative_event(const struct monitored_set *set, __u32 i)
{
	while (i < set->attr.nr_events && is_snapshot(&set->events[i]))
		i++;
	return i;
}

#define for_each_cumulative_event(i, set) \
	for (__u32 i = find_cumulative_event(set, 0); i < (set)->attr.nr_events; i = find_cumulative_event(set, i + 1))

static void check_values(const struct monitored_set *set, const struct perf_counter_value *values)
{
	__u64 max_time = (get_time_ns() - set->open_time + 10 * NSEC_PER_MSEC) * get_nprocs_conf();

	for_each_cumulative_event(i, set) {
		struct perf_counter_value v = values[i];

		assert_invariant(v.time_running <= v.time_enabled && v.time_enabled <= max_time,
				 "event %u: %s", i, format_count(v));
		/* A wrapped delta, or a counter's raw value, is far above this bound. */
		assert_invariant(v.value <= 32 * max_time, "event %u: %s", i, format_count(v));
		if (set->events[i].flags & PERF_COUNTER_EVENT_GROUPED &&
		    !is_snapshot(&set->events[i - 1]))
			assert_invariant(v.time_running == values[i - 1].time_running,
					 "event %u: %s after %s", i, format_count(v),
					 format_count(values[i - 1]));
	}
}

static void check_monotonic(const struct monitored_set *set, const struct counts *counts)
{
	for_each_cumulative_event(i, set) {
		struct perf_counter_value old = set->last.values[i], new = counts->values[i];

		assert_invariant(set->is_disabled ? !memcmp(&old, &new, sizeof(old)) :
				 new.value >= old.value && new.time_running >= old.time_running &&
				 new.time_enabled >= old.time_enabled,
				 "target %u, flags %#x, event %u (%u/%llu): %s, then %s",
				 set->attr.target, set->attr.flags, i, set->events[i].type,
				 set->events[i].config, format_count(old), format_count(new));
	}
}

static void add_counts(const struct monitored_set *set, struct counts *sums,
		       const struct perf_counter_value *values)
{
	for_each_cumulative_event(i, set) {
		sums->values[i].value += values[i].value;
		sums->values[i].time_enabled += values[i].time_enabled;
		sums->values[i].time_running += values[i].time_running;
	}
}

static void update_totals(struct monitored_set *set, struct counts counts)
{
	check_values(set, counts.values);
	if (!set->shared)
		check_monotonic(set, &counts);
	set->last = counts;
}

void check_read(struct monitored_set *set)
{
	update_totals(set, read_set(set->fd));
}

static union record rows[MAX_ROWS];

static size_t get_values_size(const struct monitored_set *set)
{
	return set->attr.nr_events * sizeof(struct perf_counter_value);
}

/* The sum of the per-CPU rows is checked as another read of the totals. */
void check_cpus(struct monitored_set *set)
{
	long nr = check_errno(read_rows(set->fd, PERF_COUNTER_IOC_READ_CPUS, rows, MAX_ROWS));
	struct perf_counter_cpu *row = (void *)rows;
	struct counts sums = {};

	for (; nr--; row = (void *)row->values + get_values_size(set)) {
		check_values(set, row->values);
		add_counts(set, &sums, row->values);
	}
	update_totals(set, sums);
}

static void check_usage(const struct monitored_set *set, const struct perf_counter_task *task)
{
	const struct perf_counter_usage *usage = (const void *)&task->values[set->attr.nr_events];

	if (!(set->attr.flags & PERF_COUNTER_TASK_USAGE))
		return;
	assert_invariant(usage->user_time + usage->system_time <= get_time_ns(), "%llu + %llu",
			 usage->user_time, usage->system_time);
	assert_invariant(usage->peak_rss % getpagesize() == 0 && usage->peak_rss < 1ULL << 32,
			 "%llu", usage->peak_rss);
}

/* The live tasks have counted no more than the whole set. */
void check_tasks(struct monitored_set *set)
{
	struct perf_counter_task *row = (void *)rows;
	struct counts sums = {};
	long nr;

	if (!(set->attr.flags & PERF_COUNTER_PER_TASK))
		return;

	nr = check_errno(read_rows(set->fd, PERF_COUNTER_IOC_READ_TASKS, rows, MAX_ROWS));
	for (; nr--; row = (void *)row + get_record_size(&set->attr, PERF_COUNTER_RECORD_LIVE)) {
		assert_invariant(row->header.type == PERF_COUNTER_RECORD_LIVE, "%u",
				 row->header.type);
		check_values(set, row->values);
		check_usage(set, row);
		add_counts(set, &sums, row->values);
	}
	check_read(set);
	for_each_cumulative_event(i, set)
		assert_invariant(set->shared || sums.values[i].value <= set->last.values[i].value,
				 "event %u: %s of %s", i, format_count(sums.values[i]),
				 format_count(set->last.values[i]));
}

/* Unless another thread resets the set, a peak is at least the value of an earlier read. */
void check_status(struct monitored_set *set)
{
	struct perf_counter_status status;

	check_read(set);
	status = read_status(set->fd);
	for (__u32 i = 0; i < set->attr.nr_events && !set->shared; i++) {
		bool is_rss = set->events[i].config == PERF_COUNTER_SNAPSHOT_RSS;
		__u64 peak = is_rss ? status.peak_rss : status.peak_live_tasks;

		if (is_snapshot(&set->events[i]))
			assert_invariant(peak >= set->last.values[i].value,
					 "target %u, snapshot %llu: peak %llu, value %llu",
					 set->attr.target, set->events[i].config, peak,
					 set->last.values[i].value);
	}
}

static size_t get_command_line_size(const struct monitored_set *set, const union record *record,
				    size_t offset)
{
	const struct perf_counter_command_line *line = (const void *)record + offset;

	if (record->header.type != PERF_COUNTER_RECORD_EXEC ||
	    !(set->attr.flags & PERF_COUNTER_COMMAND_LINE))
		return 0;
	return roundup(sizeof(*line) + line->arguments_size + line->cwd_size, 8);
}

static void check_record(struct monitored_set *set, const union record *record)
{
	__u32 type = record->header.type;
	size_t size = get_record_size(&set->attr, type);

	assert_invariant(type < PERF_COUNTER_RECORD_LIVE, "%u", type);
	assert_invariant(record->task.time >= set->last_record_time &&
				 record->task.time <= get_time_ns() + NSEC_PER_MSEC,
			 "type %u at %llu, after %llu", type, record->task.time,
			 set->last_record_time);
	set->last_record_time = record->task.time;
	set->records[type]++;

	if (type == PERF_COUNTER_RECORD_LOST) {
		set->lost += record->lost.count;
		assert_invariant(set->lost <= __atomic_load_n(&set->ring->lost, __ATOMIC_RELAXED),
				 "%llu", set->lost);
		return;
	}
	assert_invariant(record->header.size == size + get_command_line_size(set, record, size),
			 "type %u has size %u", type, record->header.size);
	assert_invariant(record->task.pid && record->task.tid, "type %u", type);
	if (size == sizeof(record->task))
		return;
	check_values(set, record->task.values);
	check_usage(set, &record->task);
	if (type != PERF_COUNTER_RECORD_EXEC)
		add_counts(set, &set->exited_counts, record->task.values);
}

void check_ring(struct monitored_set *set)
{
	union record record;

	while (set->ring && ring_read_record(set->ring, &record))
		check_record(set, &record);
}
