/* SPDX-License-Identifier: GPL-2.0 */
/* Arithmetic on counts. */
#ifndef PERFCOUNTER_UTIL_COUNT_H
#define PERFCOUNTER_UTIL_COUNT_H

#include <perfcounter.h>

static inline void count_add(struct perfcounter_count *sum, const struct perfcounter_count *part)
{
	sum->value += part->value;
	sum->time_enabled += part->time_enabled;
	sum->time_running += part->time_running;
}

static inline struct perfcounter_count count_subtract(const struct perfcounter_count *current,
						      const struct perfcounter_count *previous)
{
	return (struct perfcounter_count){
		.value = current->value - previous->value,
		.time_enabled = current->time_enabled - previous->time_enabled,
		.time_running = current->time_running - previous->time_running,
	};
}

/*
 * Adds what a task counted on another core type. Each type's event is enabled
 * all the time, and runs only while the task is on that type.
 */
static inline void count_add_core_type(struct perfcounter_count *sum,
				       const struct perfcounter_count *part)
{
	sum->value += part->value;
	sum->time_running += part->time_running;
	if (part->time_enabled > sum->time_enabled)
		sum->time_enabled = part->time_enabled;
}

#endif
