/* SPDX-License-Identifier: GPL-2.0 */
/* perf_counter: all limits and time intervals. */
#ifndef _PERF_COUNTER_LIMITS_H
#define _PERF_COUNTER_LIMITS_H

#include <linux/sizes.h>
#include <linux/time64.h>

/* The difference within each pair is reserved for CAP_PERFMON. */
#define PCTR_MAX_TASK_SETS		64
#define PCTR_MAX_TASK_SETS_UNPRIV	56
#define PCTR_MAX_HW_EVENTS		2048
#define PCTR_MAX_HW_EVENTS_UNPRIV		1536

/* For each user without CAP_PERFMON. */
#define PCTR_MAX_USER_SETS		1024
#define PCTR_MAX_USER_HW_EVENTS		256

#define PCTR_MAX_RING_SIZE		SZ_1G

/* The rotation interval when the events of the active sets do not fit the PMU. */
#define PCTR_MUX_INTERVAL_NS			(4 * NSEC_PER_MSEC)

/* Scheduling runs with interrupts disabled, so it stops after this many failed groups. */
#define PCTR_MAX_START_FAILURES		4

/*
 * A hardware event that no set has needed for this long is stopped.  Counters
 * of fewer than 64 bits are read at the same interval, so 32 bits suffice for
 * 42 events per nanosecond.
 */
#define PCTR_IDLE_TIMEOUT_NS			(100 * NSEC_PER_MSEC)

/* Summing one member's RSS costs less than faulting in this many pages for each CPU. */
#define PCTR_RSS_SUM_COST_PAGES		4

/* How long unused hardware events and hook keys are kept, so that the next open is fast. */
#define PCTR_RELEASE_DELAY		HZ

#endif /* _PERF_COUNTER_LIMITS_H */
