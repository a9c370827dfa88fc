/* SPDX-License-Identifier: GPL-2.0 */
/* What the counting and the task records of the perf_counter backend share. */
#ifndef PERFCOUNTER_PERF_COUNTER_H
#define PERFCOUNTER_PERF_COUNTER_H

#include <linux/perf_counter.h>

#include "backend/backend.h"

static_assert(sizeof(struct perfcounter_count) == sizeof(struct perf_counter_value));
static_assert(sizeof(struct perf_counter_usage) == PERFCOUNTER_NR_USAGE_EVENTS * sizeof(u64));
static_assert(PERFCOUNTER_MAX_ARGUMENTS_SIZE == PERF_COUNTER_MAX_ARGUMENTS_SIZE);
static_assert(PERFCOUNTER_MAX_TASK_EVENTS == PERF_COUNTER_MAX_EVENTS);

struct perf_counter_state {
	int fd;
	bool was_enabled;

	struct perf_counter_ring *ring;	/* the mapping, or nullptr */
	size_t ring_size;
	u64 head, tail;

	char *rows;			/* the buffer of the ioctls that read a table */
	size_t nr_rows, max_rows;
};

/* Requests per-task counts and a ring in @attr, for @set. */
void request_ring(struct perf_counter_attr *attr, const struct backend_set *set);

/* Halves the ring in @attr. Returns false if it is one page already. */
bool shrink_ring(struct perf_counter_attr *attr);

[[nodiscard]] int map_ring(struct perf_counter_state *state, size_t size);
void unmap_ring(struct perf_counter_state *state);

[[nodiscard]] int drain_rings(struct backend_set *const *sets, size_t nr, struct record_sink *sink);
[[nodiscard]] int scan_live_tasks(struct backend_set *const *sets, size_t nr,
				  struct record_sink *sink);

#endif
