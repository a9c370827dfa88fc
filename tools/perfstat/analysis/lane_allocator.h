/* SPDX-License-Identifier: GPL-2.0 */
/* First-fit allocation of consecutive lanes of a timeline. */
#ifndef PERFSTAT_LANE_ALLOCATOR_H
#define PERFSTAT_LANE_ALLOCATOR_H

#include "common/common.h"

/* Zero it, and then call lane_allocator_reset(). */
struct lane_allocator {
	struct lane_node *nodes;
	u32 size, capacity;	/* in lanes; powers of two */
};

/* Frees every lane. The later requests must add up to at most @nr_lanes. */
void lane_allocator_reset(struct lane_allocator *allocator, u32 nr_lanes);

/* Returns the first of the lowest @nr consecutive free lanes, and marks them as used. */
u32 lane_allocator_acquire(struct lane_allocator *allocator, u32 nr);
void lane_allocator_release(struct lane_allocator *allocator, u32 first, u32 nr);
void lane_allocator_free(struct lane_allocator *allocator);

#endif
