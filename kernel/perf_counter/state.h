/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf_counter: the global and per-CPU state, and the per-user quotas.
 *
 * Lock order, outermost first:
 *
 *	pctr_set_control.mutex, or the target's exec_update_lock
 *	  cpus_read_lock()
 *	    pctr_mutex
 *	      css_set_lock
 *	      siglock
 *	        pctr_set_members.lock
 *	      pctr_ring.lock
 *
 * The state of a CPU has no lock.  Only that CPU changes it, with interrupts
 * disabled, which also makes it an RCU reader.
 */
#ifndef _PERF_COUNTER_STATE_H
#define _PERF_COUNTER_STATE_H

#include <linux/cleanup.h>
#include <linux/cpu.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/perf_counter.h>

#include "limits.h"
#include "types.h"

/* Each kind of fault has a raw count for each valid combination of the exclude bits. */
#define PCTR_NR_FILTERS		3
#define PCTR_SW_FAULT(kind)	(PCTR_SW_FAULTS + (kind) * PCTR_NR_FILTERS)

/* The indexes of pctr_cpu.sw_counts. */
enum pctr_sw_index {
	PCTR_SW_ZERO,
	PCTR_SW_CLOCK,
	PCTR_SW_SWITCHES,
	PCTR_SW_MIGRATIONS,
	PCTR_SW_FAULTS,
	PCTR_NR_SW_COUNTS = PCTR_SW_FAULT(PERF_COUNTER_NR_FAULTS)
};

/* The kinds of target for which a set is scheduled in. */
enum pctr_class {
	PCTR_CLASS_CPU,
	PCTR_CLASS_CGROUP,
	PCTR_CLASS_TASK,
	PCTR_NR_CLASSES
};

/* Equals no task's context, so it forces a reschedule at the next switch. */
#define PCTR_INVALID_CONTEXT ((struct pctr_context *)1)

/**
 * struct pctr_cpu - written only by its own CPU, with interrupts disabled
 * @context: the context whose sets are scheduled in; never dereferenced.
 * @cgroup: the cgroup whose sets are scheduled in; never dereferenced.
 * @update_seq: the sequence number of the current update.
 * @last_inactive_seq: the last update that found a hardware event inactive.
 * @active: the sets of each class that are scheduled in.
 * @started_events: the hardware events that are started.
 * @online: false from early in going offline until late in coming online.
 * @need_resched_events: a set scheduled in by this update needs a stopped
 *	event.
 * @rotate_necessary: the events of the active sets did not all fit the PMU.
 * @timer_expires: when @mux_timer fires, or 0.
 * @idle_scan_time: when idle events were last checked for their timeout.
 * @idle_scan_seq: the update in which they were.
 * @yield_time: when the PMU was last yielded to a starved task.
 * @sw_counts: the raw counts of the software events.
 * @mux_timer: rotates groups, stops idle events and reads narrow counters.
 * @contention_work: frees counters for other PMU users.
 */
struct pctr_cpu {
	struct pctr_context *context;
	struct cgroup *cgroup;
	u64 update_seq;
	u64 last_inactive_seq;
	struct pctr_set_cpu *active[PCTR_NR_CLASSES];
	struct list_head started_events;
	bool online;
	bool need_resched_events;
	bool rotate_necessary;
	u64 timer_expires;
	u64 idle_scan_time;
	u64 idle_scan_seq;
	u64 yield_time;
	struct pctr_raw_count sw_counts[PCTR_NR_SW_COUNTS];
	struct hrtimer mux_timer;
	struct irq_work contention_work;
};

DECLARE_PER_CPU_ALIGNED(struct pctr_cpu, pctr_cpus);

/* Serializes the creation and destruction of sets, hardware events and contexts. */
extern struct mutex pctr_mutex;

/* Takes the CPU hotplug lock and pctr_mutex. */
DEFINE_LOCK_GUARD_0(pctr_global,
		    ({ cpus_read_lock(); mutex_lock(&pctr_mutex); }),
		    ({ mutex_unlock(&pctr_mutex); cpus_read_unlock(); }))

/* The sets whose target is CPUs; under pctr_mutex and RCU. */
extern struct hlist_head pctr_cpu_sets;

/* True from the start of a system suspend until the end of the resume. */
extern bool pctr_suspended;

static inline bool pctr_cpu_has_pmu(const struct pctr_cpu *cpu)
{
	return cpu->online && !READ_ONCE(pctr_suspended);
}

/* this_cpu_ptr() for the local @cpu, in a form that the compiler can hoist out of a loop. */
#ifdef CONFIG_SMP
#define pctr_cpu_ptr(cpu, pointer) \
	SHIFT_PERCPU_PTR(pointer, (unsigned long)(cpu) - (__force unsigned long)&pctr_cpus)
#else
#define pctr_cpu_ptr(cpu, pointer) ((void)(cpu), this_cpu_ptr(pointer))
#endif

/* Returns the timestamp of the current update. */
static __always_inline u64 pctr_get_time(const struct pctr_cpu *cpu)
{
	return cpu->sw_counts[PCTR_SW_CLOCK].count;
}

/* quota.c: callers hold pctr_mutex. */
enum pctr_resource {
	PCTR_SETS,
	PCTR_HW_EVENTS,
	PCTR_RING_PAGES,
	PCTR_NR_RESOURCES
};

struct pctr_quota *pctr_quota_charge(enum pctr_resource resource, unsigned long amount);
void pctr_quota_uncharge(struct pctr_quota *quota, enum pctr_resource resource,
			 unsigned long amount);

#endif /* _PERF_COUNTER_STATE_H */
