// SPDX-License-Identifier: GPL-2.0
/*
 * perf_counter: hardware events, each shared by all the sets that count it.
 *
 * Counters cannot be created in the switch path, so a hardware event gets one
 * for every online CPU when it is created.  They stay stopped until sched.c
 * finds that an active set needs them.
 */

#include <linux/capability.h>
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/percpu.h>
#include <linux/slab.h>

#include "event.h"
#include "sched.h"

static DEFINE_HASHTABLE(hw_events, 7);
static unsigned int nr_hw_events;

static int add_counter(struct pctr_hw_event *hw_event, unsigned int cpu)
{
	struct pctr_counter *counter = pctr_pmu->create(&hw_event->event, cpu);

	if (IS_ERR(counter))
		return PTR_ERR(counter);
	per_cpu_ptr(hw_event->pcpu, cpu)->counter = counter;
	return 0;
}

static void remove_counter(struct pctr_hw_event *hw_event, unsigned int cpu)
{
	struct pctr_hw_event_cpu *hw_cpu = per_cpu_ptr(hw_event->pcpu, cpu);
	struct pctr_counter *counter = hw_cpu->counter;

	WARN_ON_ONCE(hw_cpu->started);
	hw_cpu->counter = NULL;
	if (counter)
		pctr_pmu->destroy(counter);
}

static void destroy_hw_event(struct pctr_hw_event *hw_event)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		remove_counter(hw_event, cpu);
	free_percpu(hw_event->pcpu);
	pctr_quota_uncharge(hw_event->quota, PCTR_HW_EVENTS, 1);
	kfree(hw_event);
}

/* Frees one unused event, which interrupts every CPU.  Returns false if there is none. */
bool pctr_hw_events_free_one(void)
{
	struct pctr_hw_event *hw_event;
	unsigned int bucket;

	lockdep_assert_cpus_held();
	lockdep_assert_held(&pctr_mutex);

	hash_for_each(hw_events, bucket, hw_event, node) {
		if (hw_event->users)
			continue;
		hash_del(&hw_event->node);
		nr_hw_events--;
		destroy_hw_event(hw_event);
		return true;
	}
	return false;
}

/* Succeeds if any CPU supports the event, since hybrid CPUs can differ. */
static int add_counters(struct pctr_hw_event *hw_event)
{
	int result = -ENOENT;
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		/* A CPU that is still coming online gets its counter in the hotplug callback. */
		int err = per_cpu(pctr_cpus, cpu).online ? add_counter(hw_event, cpu) : -ENOENT;

		if (!err)
			result = 0;
		else if (err != -ENOENT)
			return err;
	}
	return result;
}

static struct pctr_quota *charge_hw_event(const struct perf_counter_event *event)
{
	/* Only raw events are unbounded in number, so generic events are always allowed. */
	if (event->type == PERF_COUNTER_TYPE_RAW && nr_hw_events >= PCTR_MAX_HW_EVENTS_UNPRIV &&
	    (nr_hw_events >= PCTR_MAX_HW_EVENTS || !perfmon_capable()))
		return ERR_PTR(-EDQUOT);
	return pctr_quota_charge(PCTR_HW_EVENTS, 1);
}

static struct pctr_hw_event *create_hw_event(const struct perf_counter_event *event)
{
	struct pctr_quota *quota = charge_hw_event(event);
	struct pctr_hw_event *hw_event;
	int err;

	/* Unused events that await their release must not count against a quota. */
	while (quota == ERR_PTR(-EDQUOT) && pctr_hw_events_free_one())
		quota = charge_hw_event(event);
	if (IS_ERR(quota))
		return ERR_CAST(quota);

	/* Not charged to a memory cgroup, which could stall us under pctr_mutex. */
	hw_event = kzalloc(sizeof(*hw_event), GFP_KERNEL);
	if (hw_event)
		hw_event->pcpu = alloc_percpu(struct pctr_hw_event_cpu);
	if (!hw_event || !hw_event->pcpu) {
		kfree(hw_event);
		pctr_quota_uncharge(quota, PCTR_HW_EVENTS, 1);
		return ERR_PTR(-ENOMEM);
	}
	hw_event->event = *event;
	hw_event->quota = quota;

	err = add_counters(hw_event);
	if (err) {
		destroy_hw_event(hw_event);
		return ERR_PTR(err);
	}
	return hw_event;
}

struct pctr_hw_event *pctr_hw_event_get(const struct perf_counter_event *event)
{
	struct perf_counter_event key = *event;
	struct pctr_hw_event *hw_event;
	u32 hash;

	lockdep_assert_cpus_held();
	lockdep_assert_held(&pctr_mutex);

	if (!pctr_pmu)
		return ERR_PTR(-ENOENT);

	key.flags &= ~PERF_COUNTER_EVENT_GROUPED;
	key.error = 0;
	hash = jhash2((u32 *)&key, sizeof(key) / sizeof(u32), 0);

	hash_for_each_possible(hw_events, hw_event, node, hash) {
		if (!memcmp(&hw_event->event, &key, sizeof(key)))
			goto found;
	}

	hw_event = create_hw_event(&key);
	if (IS_ERR(hw_event))
		return hw_event;
	hash_add(hw_events, &hw_event->node, hash);
	nr_hw_events++;
found:
	hw_event->users++;
	return hw_event;
}

static bool is_started_on(int cpu, void *data)
{
	struct pctr_hw_event *hw_event = data;

	/* Pairs with stop_event(). */
	return smp_load_acquire(&per_cpu_ptr(hw_event->pcpu, cpu)->started);
}

/* Returns whether it became unused.  The caller's set must be scheduled out on every CPU. */
bool pctr_hw_event_put(struct pctr_hw_event *hw_event)
{
	lockdep_assert_held(&pctr_mutex);

	if (--hw_event->users)
		return false;
	on_each_cpu_cond(is_started_on, pctr_stop_local_idle_events, hw_event, true);
	return true;
}

/* Replaces the driver, for the KUnit tests.  Returns -EBUSY if a set uses a hardware event. */
int pctr_replace_pmu(const struct pctr_pmu *pmu)
{
	guard(pctr_global)();

	while (nr_hw_events) {
		if (!pctr_hw_events_free_one())
			return -EBUSY;
	}
	WRITE_ONCE(pctr_pmu, pmu);
	return 0;
}

/* A failure does not keep the CPU offline: the event's time running stops growing there. */
void pctr_hw_events_add_cpu(unsigned int cpu)
{
	struct pctr_hw_event *hw_event;
	unsigned int bucket;

	hash_for_each(hw_events, bucket, hw_event, node)
		add_counter(hw_event, cpu);
}

void pctr_hw_events_remove_cpu(unsigned int cpu)
{
	struct pctr_hw_event *hw_event;
	unsigned int bucket;

	hash_for_each(hw_events, bucket, hw_event, node)
		remove_counter(hw_event, cpu);
}
