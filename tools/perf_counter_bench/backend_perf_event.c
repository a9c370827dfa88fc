// SPDX-License-Identifier: GPL-2.0
/* Counting with perf_event, in the cheapest way that gives the same answers. */
#include "bench.h"

/* Only events bound to a CPU can both be inherited and write to a ring. */
static bool is_per_cpu(const struct set *set)
{
	return set->target != PERF_COUNTER_TARGET_THREAD || set->job->per_task;
}

static int open_event(struct set *set, struct perf_event_attr *attr, int cpu, int leader)
{
	bool cgroup = set->target == PERF_COUNTER_TARGET_CGROUP;
	int fd;

	attr->size = sizeof(*attr);
	attr->inherit = set->target == PERF_COUNTER_TARGET_THREAD;
	attr->exclude_guest = 1;
	fd = check_syscall(syscall(SYS_perf_event_open, attr,
				   set->target == PERF_COUNTER_TARGET_CPUS ? -1 : set->id, cpu,
				   leader, cgroup ? PERF_FLAG_PID_CGROUP : 0));
	set->fds[set->nr_fds++] = fd;
	return fd;
}

static void open_events(struct set *set, int cpu)
{
	bool grouped = set->backend->grouped;
	int first = set->nr_fds;

	for (int i = 0; i < set->job->events; i++) {
		struct perf_event_attr attr = {
			.type = set->events[i].type,
			.config = set->events[i].config,
			.exclude_kernel = !!set->events[i].flags,
			.inherit_stat = set->job->per_task,
			.task = set->job->per_task && !i,
			.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
				       PERF_FORMAT_TOTAL_TIME_RUNNING |
				       (grouped && !i ? PERF_FORMAT_GROUP : 0),
			/* A sibling from another PMU starts only when the group is rescheduled. */
			.disabled = grouped && !i,
		};
		int fd = open_event(set, &attr, cpu, grouped && i ? set->fds[first] : -1);

		if (attr.task)
			set->rings[cpu] = map_ring(fd);
		else if (attr.inherit_stat)
			check_syscall(ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, set->fds[first]));
	}
	if (grouped)
		check_syscall(ioctl(set->fds[first], PERF_EVENT_IOC_ENABLE, 0));
}

static void open_perf(struct set *set)
{
	struct perf_event_attr task_record_attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.task = 1,
	};

	if (!is_per_cpu(set))
		open_events(set, -1);
	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		if (is_per_cpu(set))
			open_events(set, cpu);
		else if (set->job->ring)
			set->rings[cpu] = map_ring(open_event(set, &task_record_attr, cpu, -1));
	}
}

/* Reads the events of one CPU, or the only ones. */
static void read_events(const struct set *set, const int *fds, struct perf_counter_value *values)
{
	struct {
		__u64 nr, enabled, running, values[PERF_COUNTER_MAX_EVENTS];
	} group;
	int nr = set->job->events;

	if (!set->backend->grouped) {
		for (int i = 0; i < nr; i++)
			check_syscall(read(fds[i], &values[i], sizeof(*values)));
		return;
	}
	check_syscall(read(fds[0], &group, sizeof(group)));
	for (int i = 0; i < nr; i++)
		values[i] = (typeof(*values)){ group.values[i], group.enabled, group.running };
}

static void read_perf(const struct set *set, struct perf_counter_value *values)
{
	struct perf_counter_value more[PERF_COUNTER_MAX_EVENTS];
	int nr = set->job->events;

	read_events(set, set->fds, values);
	for (int cpu = 1; is_per_cpu(set) && cpu < nr_cpus; cpu++) {
		read_events(set, set->fds + cpu * nr, more);
		add_values(values, more, nr);
	}
}

static long count_exits(const struct set *set)
{
	const struct perf_event_header *record;
	long exits = 0;

	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		const struct perf_event_mmap_page *ring = set->rings[cpu];

		for (__u64 offset = 0; offset < ring->data_head; offset += record->size) {
			record = set->rings[cpu] + ring->data_offset + offset;
			exits += record->type == PERF_RECORD_EXIT;
		}
	}
	return exits;
}

#define PERF_EVENT_BACKEND				\
	.open = open_perf,			\
	.read = read_perf,			\
	.count_exits = count_exits,		\
	.tool = "perf stat"

const struct backend backend_perf_event = { "perf_event", PERF_EVENT_BACKEND };
const struct backend backend_perf_group = { "perf_event, grouped", PERF_EVENT_BACKEND,
					    .grouped = true };
