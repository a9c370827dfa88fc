/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf_counter: the interface between the core and a PMU driver.
 *
 * A driver starts, stops and reads counters on the local CPU.  The core decides
 * which counters run, and to which sets their counts are added.
 */
#ifndef _PERF_COUNTER_PMU_H
#define _PERF_COUNTER_PMU_H

#include <linux/sched.h>
#include <linux/types.h>
#include <uapi/linux/perf_counter.h>

#if defined(CONFIG_PERF_COUNTERS_PERF_EVENTS) && defined(CONFIG_X86)
#include <asm/tlbflush.h>
#endif

/* Iterates over the set bits of a u64, in fewer instructions than for_each_set_bit(). */
#define pctr_for_each_bit(i, mask) \
	for (u64 __left = (mask), i; __left && (i = __ffs64(__left), true); __left &= __left - 1)

/**
 * struct pctr_raw_count - a monotonic count
 * @count: the number of events so far.
 * @time_inactive: nanoseconds so far during which events were not counted.
 */
struct pctr_raw_count {
	u64 count;
	u64 time_inactive;
};

/**
 * struct pctr_counter - one hardware event on one CPU, embedded by the driver
 * @mask: the valid bits of its count.  The core handles wraparound.
 */
struct pctr_counter {
	u64 mask;
};

/* The permissions that an open can require, in order of increasing privilege. */
enum pctr_permission {
	PCTR_PERM_OPEN,
	PCTR_PERM_KERNEL,
	PCTR_PERM_CPU,
};

/* Returns the highest paranoid level at which every user has @permission. */
static inline int pctr_get_paranoid_limit(enum pctr_permission permission)
{
	return PCTR_PERM_CPU - permission;
}

/**
 * struct pctr_pmu - a PMU driver
 * @name: shown in sysfs.
 * @create: allocate a stopped counter for a hardware, cache or raw event on an
 *	online CPU.  The event's flags contain only the two exclude bits.
 *	Returns -ENOENT if that CPU lacks the event.  May sleep, and runs on
 *	any CPU.
 * @destroy: free a stopped counter.  May sleep, and runs on any CPU.
 * @start: start counting from zero.  Returns -EBUSY if stopping another
 *	counter might help.  @force is true if the core has no counter left to
 *	stop.
 * @stop: stop counting.  The count is discarded.
 * @commit: optional; ends a batch of calls to @start and @stop.  No counter is
 *	read inside a batch.
 * @read: return a started counter's count, and the time since @start for which
 *	other PMU users displaced it.
 * @get_required_permission: optional; return the permission that an event
 *	needs in addition to that for its exclude bits, or an errno to reject
 *	it.
 * @check_permission: optional; return 0 if the policy of the PMU's owner
 *	grants the caller a permission.
 * @task_uses_pmu: optional; called on a switch to a task for which
 *	pctr_task_may_use_pmu() is true.  Returns whether it will use the PMU.
 * @task_is_starved: optional; return whether the current task has events of
 *	another PMU user waiting, and none running.
 *
 * @start, @stop, @commit, @read, @task_uses_pmu and @task_is_starved run on
 *	the counter's CPU with interrupts disabled, possibly under the runqueue
 *	lock.
 */
struct pctr_pmu {
	const char *name;
	struct pctr_counter *(*create)(const struct perf_counter_event *event, unsigned int cpu);
	void (*destroy)(struct pctr_counter *counter);
	int (*start)(struct pctr_counter *counter, bool force);
	void (*stop)(struct pctr_counter *counter);
	void (*commit)(void);
	struct pctr_raw_count (*read)(struct pctr_counter *counter);
	int (*get_required_permission)(const struct perf_counter_event *event);
	int (*check_permission)(enum pctr_permission permission);
	bool (*task_uses_pmu)(void);
	bool (*task_is_starved)(void);
};

/**
 * struct pctr_pmu_callbacks - how the core receives a driver's notifications
 * @notify_contention: handles pctr_pmu_notify_contention().
 * @update_counts: handles pctr_pmu_update_counts().
 */
struct pctr_pmu_callbacks {
	void (*notify_contention)(void);
	void (*update_counts)(void);
};

/* NULL without a driver.  It changes only while no hardware event exists. */
extern const struct pctr_pmu *pctr_pmu;

/* A driver calls this before late_initcall().  Returns -EBUSY if one is registered. */
int pctr_pmu_register(const struct pctr_pmu *pmu);
void pctr_pmu_set_callbacks(const struct pctr_pmu_callbacks *callbacks);

/* Reports that another user found the local PMU full.  Safe under any lock. */
void pctr_pmu_notify_contention(void);

/*
 * Accounts the active sets before another user displaces counters on the local
 * CPU.  Call it with interrupts disabled and outside a batch.
 */
void pctr_pmu_update_counts(void);

/* Whether user space can read the local counters with RDPMC. */
static __always_inline bool pctr_is_rdpmc_enabled(void)
{
#if defined(CONFIG_PERF_COUNTERS_PERF_EVENTS) && defined(CONFIG_X86)
	return this_cpu_read(cpu_tlbstate.cr4) & X86_CR4_PCE;
#else
	return false;
#endif
}

/* A test for every switch.  Returns false if @task cannot be another PMU user. */
static __always_inline bool pctr_task_may_use_pmu(struct task_struct *task)
{
#ifdef CONFIG_PERF_COUNTERS_PERF_EVENTS
	return READ_ONCE(task->perf_event_ctxp) || pctr_is_rdpmc_enabled();
#else
	return false;
#endif
}

#endif /* _PERF_COUNTER_PMU_H */
