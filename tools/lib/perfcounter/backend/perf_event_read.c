// SPDX-License-Identifier: GPL-2.0
/* The perf_event backend: reading counts. */
#include <unistd.h>

#include "backend/perf_event.h"

/* Adds to @total what @member has counted on one CPU or thread. */
static int read_member(const struct backend_set *set, size_t cpu_or_thread, size_t member,
		       struct perfcounter_count *total)
{
	const struct perf_event_state *state = set->state;
	struct perfcounter_count sum = {}, part;

	for (size_t pmu = 0; pmu < state->nr_core_pmus; pmu++) {
		int fd = get_member_fds(set, cpu_or_thread, pmu)[member];
		ssize_t size;

		if (fd < 0)
			continue;
		size = read(fd, &part, sizeof(part));
		/* A pinned event that has lost its counter reads as an empty file. */
		if (size <= 0)
			return size ? -errno : -EBUSY;
		count_add_core_type(&sum, &part);
	}
	count_add(total, &sum);
	return 0;
}

/* Returns how many members it has read, or a negative errno. */
static int read_group(const struct backend_set *set, size_t cpu_or_thread,
		      struct perfcounter_count *totals)
{
	enum { NR, TIME_ENABLED, TIME_RUNNING, VALUES };
	const struct perf_event_state *state = set->state;
	bool has_dummy = state->dummy_leader_fd >= 0;
	int fd = has_dummy ? state->dummy_leader_fd : *get_member_fds(set, cpu_or_thread, 0);
	u64 group[VALUES + has_dummy + set->nr_members];
	size_t nr;

	if (read(fd, group, sizeof(group)) < 0)
		return errno == ECHILD ? 0 : -errno;
	/* The kernel dissolves the groups of a CPU that goes offline. */
	nr = MIN(group[NR] - has_dummy, set->nr_members);
	for (size_t i = 0; i < nr; i++)
		count_add(&totals[i], &(struct perfcounter_count){
			group[VALUES + has_dummy + i], group[TIME_ENABLED], group[TIME_RUNNING]
		});
	return nr;
}

static int read_members(const struct backend_set *set, size_t cpu_or_thread,
			struct perfcounter_count *totals)
{
	const struct perf_event_state *state = set->state;
	int nr_read = state->group_read ? read_group(set, cpu_or_thread, totals) : 0;
	int err = MIN(nr_read, 0);

	for (size_t i = nr_read; !err && i < set->nr_members; i++)
		err = read_member(set, cpu_or_thread, i, &totals[i]);
	return err;
}

static void apply_soft_enable(struct soft_enable *soft, struct perfcounter_count *count)
{
	struct perfcounter_count delta;

	/*
	 * A member's own times can lag behind its group's, and before Linux 6.6 a
	 * group's sum can lack a child that is exiting. The next read includes it.
	 */
	if (count->value < soft->prev_count.value ||
	    count->time_enabled < soft->prev_count.time_enabled)
		*count = soft->prev_count;
	delta = count_subtract(count, &soft->prev_count);
	if (soft->enabled)
		count_add(&soft->total, &delta);
	soft->prev_count = *count;
	*count = soft->total;
}

int read_perf_events(struct backend_set *set)
{
	struct perf_event_state *state = set->state;
	int err = 0;

	for (size_t i = 0; !err && i < state->nr_cpus_or_threads; i++)
		err = read_members(set, i, set->counts + i % get_nr_rows(set) * set->nr_members);
	for (size_t i = 0; !err && !set->cpus.nr && i < set->nr_members; i++)
		if (!get_member_event(set, i)->snapshot)
			apply_soft_enable(&state->soft_enable[i], &set->counts[i]);
	return err;
}
