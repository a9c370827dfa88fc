// SPDX-License-Identifier: GPL-2.0
/* Opening the sets of a job on any backend, and checking their counts. */
#include "bench.h"

#define CGROUP CGROUP_ROOT "perf_counter_bench."

static const char *get_cgroup_path(int index)
{
	static char path[64];

	snprintf(path, sizeof(path), CGROUP "%d", index);
	return path;
}

void remove_cgroups(const struct job *job)
{
	for (int i = 0; i < job->cgroups; i++)
		rmdir(get_cgroup_path(i));
}

/* Moves the caller into the first target cgroup, if any.  The other cgroups stay empty. */
void join_target(const struct job *job)
{
	if (job->cgroups)
		check_errno(write_number(CGROUP "0/cgroup.procs", 0));
}

/* The pages are touched here, so that no backend faults on them while it is timed. */
static void *allocate_prefaulted(size_t size)
{
	void *memory = malloc(size);

	if (!memory)
		err(1, "malloc");
	explicit_bzero(memory, size);
	return memory;
}

/* Does the untimed preparation for open_sets(). */
struct set_list *prepare_sets(const struct job *job, pid_t pid,
			      const struct perf_counter_event *events)
{
	int nr = job->cgroups ?: job->sets;
	struct set_list *sets = allocate_prefaulted(sizeof(*sets) + nr * sizeof(struct set));

	/* A new cgroup is unknown to perf_event until some controller has been enabled. */
	if (job->cgroups)
		enable_controller("pids");
	sets->nr = nr;
	for (int i = 0; i < nr; i++) {
		struct set *set = &sets->set[i];

		set->job = job;
		set->backend = job->backend;
		set->events = events;
		set->fds = allocate_prefaulted((job->events + 1) * nr_cpus * sizeof(int));
		set->target = job->cgroups  ? PERF_COUNTER_TARGET_CGROUP :
			      job->all_cpus ? PERF_COUNTER_TARGET_CPUS : PERF_COUNTER_TARGET_THREAD;
		set->id = job->cgroups ? cgroup_create(AT_FDCWD, get_cgroup_path(i)) : pid;
	}
	return sets;
}

struct set_list *open_sets(struct set_list *sets)
{
	for (struct set *set = sets->set; set < sets->set + sets->nr; set++)
		if (set->backend->open)
			set->backend->open(set);
	return sets;
}

/* Counts the caller and its descendants, unless the job names another target. */
struct set_list *open_sets_on_self(const struct job *job)
{
	return open_sets(prepare_sets(job, 0, get_mixed_events()));
}

void close_sets(struct set_list *sets)
{
	for (struct set *set = sets->set; set < sets->set + sets->nr; set++)
		while (set->nr_fds)
			close(set->fds[--set->nr_fds]);
}

/* A tool's workload has no copy of the mapping, so neither do our children. */
void *map_ring(int fd)
{
	void *ring = ring_map(fd, RING_SIZE);

	check_syscall(madvise(ring, getpagesize() + RING_SIZE, MADV_DONTFORK));
	return ring;
}

void add_values(struct perf_counter_value *sums, const struct perf_counter_value *values, int nr)
{
	for (int i = 0; i < nr; i++) {
		sums[i].value += values[i].value;
		sums[i].time_enabled += values[i].time_enabled;
		sums[i].time_running += values[i].time_running;
	}
}

void sum_sets(const struct set_list *sets, struct perf_counter_value *sums)
{
	struct perf_counter_value values[PERF_COUNTER_MAX_EVENTS];
	int nr = sets->set->job->events;

	memset(sums, 0, nr * sizeof(*sums));
	for (const struct set *set = sets->set; set < sets->set + sets->nr; set++) {
		set->backend->read(set, values);
		add_values(sums, values, nr);
	}
}

static long get_min_count(const struct perf_counter_event *event, struct min_counts expected)
{
	if (event->type != PERF_COUNTER_TYPE_SOFTWARE)
		return event->type == PERF_COUNTER_TYPE_HARDWARE;

	switch (event->config) {
	case PERF_COUNTER_SW_CPU_CLOCK:
	case PERF_COUNTER_SW_TASK_CLOCK:
		return 1;
	case PERF_COUNTER_SW_CONTEXT_SWITCHES:
		return expected.switches;
	case PERF_COUNTER_SW_PAGE_FAULTS:
	case PERF_COUNTER_SW_MINOR_FAULTS:
		return expected.faults;
	default:
		return 0;
	}
}

/* Exits unless the workload was counted.  Only perf_event is allowed to multiplex. */
void check_sets(const struct set_list *sets, struct min_counts expected)
{
	struct perf_counter_value sums[PERF_COUNTER_MAX_EVENTS];
	const struct set *set = sets->set;
	const struct job *job = set->job;

	if (!set->backend->open)
		return;

	sum_sets(sets, sums);
	for (int i = 0; i < job->events; i++) {
		double running_fraction = (double)sums[i].time_running / sums[i].time_enabled;
		double min_count = get_min_count(&set->events[i], expected) * job->sets;

		if (running_fraction < 1 && set->backend != &backend_perf_counter)
			min_count *= running_fraction / 2;
		if (sums[i].value < min_count || !sums[i].time_running ||
		    (running_fraction < 0.99 && set->backend == &backend_perf_counter))
			errx(1, "event %d counted %llu in %llu of %llu ns; expected %.0f", i,
			     sums[i].value, sums[i].time_running, sums[i].time_enabled, min_count);
	}
	if (job->ring && set->backend->count_exits(set) < expected.exits)
		errx(1, "fewer than %ld exits were recorded", expected.exits);
}
