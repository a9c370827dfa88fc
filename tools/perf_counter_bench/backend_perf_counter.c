// SPDX-License-Identifier: GPL-2.0
/* Counting with perf_counter. */
#include "bench.h"

/* Runs before main(), so that no timed open includes the sysfs read. */
static void __attribute__((constructor)) find_syscall(void)
{
	get_syscall_number();
}

static void open_counter_set(struct set *set)
{
	const struct job *job = set->job;
	struct perf_counter_attr attr = {
		.target = set->target,
		.id = set->id,
		.flags = job->per_task ? PERF_COUNTER_PER_TASK : 0,
		EVENT_ARRAY(set->events, job->events),
		.ring_size = job->ring ? RING_SIZE : 0,
		.ring_wakeup = job->ring ? RING_SIZE / 2 : 0,
	};
	int fd;

	if (set->target == PERF_COUNTER_TARGET_THREAD)
		attr.flags |= PERF_COUNTER_INHERIT;
	fd = check_errno(counter_open(&attr));
	set->fds[set->nr_fds++] = fd;
	if (job->ring)
		set->rings[0] = map_ring(fd);
}

static void read_counter(const struct set *set, struct perf_counter_value *values)
{
	check_syscall(read(set->fds[0], values, set->job->events * sizeof(*values)));
}

static long count_exits(const struct set *set)
{
	union record record;
	long exits = 0;

	while (ring_read_record(set->rings[0], &record))
		exits += record.header.type == PERF_COUNTER_RECORD_EXIT;
	return exits;
}

const struct backend backend_perf_counter = {
	.name = "perf_counter",
	.open = open_counter_set,
	.read = read_counter,
	.count_exits = count_exits,
	.tool = "perfstat --backend perf_counter",
};
