// SPDX-License-Identifier: GPL-2.0
/*
 * perf_counter: the context switch hook, and all other updates of a CPU's
 * state.
 *
 * Counters belong to CPUs and keep running.  A set accumulates only the deltas
 * that occur while its target is on a CPU.
 *
 * Each event has a monotonic raw count on each CPU: the clock, a software
 * count, or a hardware event that all sets share (hw_event.c).  A set has
 * totals on each CPU.  It is scheduled in while its target runs there, and the
 * delta of each raw count between sched-in and sched-out is added to the totals
 * (account.c).  A read sums the per-CPU totals and visits no task.
 *
 * A task points to a context, the immutable list of its sets (context.c), and
 * its children point to the same one.  Fork therefore takes a reference, and a
 * switch inside a process tree only compares two pointers.  A switch into or
 * out of the tree reads the hardware events and leaves them running.  The PMU
 * is programmed only when a set needs a stopped event (sched.c).
 *
 * A CPU changes its state in updates.  An update runs with interrupts disabled,
 * has one timestamp and reads each hardware event at most once, so the outgoing
 * sets stop counting at exactly the values at which the incoming sets start.
 */

#include <linux/cgroup.h>
#include <linux/sched/clock.h>
#include <linux/smp.h>

#include "sched.h"

static __always_inline void read_fault_counts(struct pctr_cpu *cpu, enum perf_counter_fault kind)
{
	struct pctr_raw_count *raw = &cpu->sw_counts[PCTR_SW_FAULT(kind)];
	struct perf_counter_faults faults;

	if (!perf_counter_key_enabled(kind))
		return;
	faults = *this_cpu_ptr(&perf_counter_faults[kind]);
	raw[0].count = faults.kernel + faults.user;
	raw[PERF_COUNTER_EVENT_EXCLUDE_USER].count = faults.kernel;
	raw[PERF_COUNTER_EVENT_EXCLUDE_KERNEL].count = faults.user;
}

static __always_inline struct pctr_cpu *begin_update(void)
{
	struct pctr_cpu *cpu = this_cpu_ptr(&pctr_cpus);

	lockdep_assert_irqs_disabled();

	cpu->update_seq++;
	/* The time must not go backwards, or totals would decrease. */
	cpu->sw_counts[PCTR_SW_CLOCK].count = max(local_clock_noinstr(), pctr_get_time(cpu));
	read_fault_counts(cpu, PERF_COUNTER_FAULT_ANY);
	read_fault_counts(cpu, PERF_COUNTER_FAULT_MINOR);
	read_fault_counts(cpu, PERF_COUNTER_FAULT_MAJOR);
	return cpu;
}

static __always_inline void end_update(struct pctr_cpu *cpu)
{
	if (unlikely(cpu->need_resched_events))
		pctr_schedule_events(cpu);
	else if (unlikely(!cpu->timer_expires) && !list_empty(&cpu->started_events))
		pctr_start_mux_timer(cpu, PCTR_IDLE_TIMEOUT_NS);
}

static __always_inline struct pctr_context *get_current_context(void)
{
	return rcu_dereference_sched(current->perf_counter_context);
}

static __always_inline void switch_task_context(struct pctr_cpu *cpu, struct pctr_context *context)
{
	if (cpu->active[PCTR_CLASS_TASK])
		pctr_sets_sched_out(cpu, PCTR_CLASS_TASK);
	cpu->context = context;
	if (!context)
		return;
	pctr_for_each_bit(i, context->members)
		pctr_set_sched_in(cpu, PCTR_CLASS_TASK, context->table->sets[i],
				  context->awaiting_exec >> i & 1);
}

static void sched_in_list(struct pctr_cpu *cpu, enum pctr_class class, struct hlist_head *sets)
{
	struct pctr_set *set;

	hlist_for_each_entry_rcu(set, sets, resources.node, irqs_disabled()) {
		if (cpumask_test_cpu(smp_processor_id(), set->config.cpus))
			pctr_set_sched_in(cpu, class, set, false);
	}
}

#ifdef CONFIG_CGROUPS
static __always_inline bool has_cgroup_sets(void)
{
	return perf_counter_key_enabled(PERF_COUNTER_KEY_CGROUP);
}

static __always_inline struct cgroup *get_current_cgroup(void)
{
	/* The idle task is in the root cgroup, but idle time is not counted for it. */
	if (is_idle_task(current))
		return NULL;
	return rcu_dereference_sched(current->cgroups)->dfl_cgrp;
}

/* Each cgroup lists its own sets, so sets on other cgroups add no cost. */
static void switch_cgroup(struct pctr_cpu *cpu)
{
	pctr_sets_sched_out(cpu, PCTR_CLASS_CGROUP);
	cpu->cgroup = get_current_cgroup();
	for (struct cgroup *cgroup = cpu->cgroup; cgroup; cgroup = cgroup_parent(cgroup))
		sched_in_list(cpu, PCTR_CLASS_CGROUP, &cgroup->perf_counter_sets);
}
#else
static bool has_cgroup_sets(void) { return false; }
static struct cgroup *get_current_cgroup(void) { return NULL; }
static void switch_cgroup(struct pctr_cpu *cpu) { }
#endif

static __always_inline bool has_cgroup_changed(const struct pctr_cpu *cpu)
{
	return has_cgroup_sets() && get_current_cgroup() != cpu->cgroup;
}

/* A migration belongs to the incoming task, so count it after its sets are scheduled in. */
static __always_inline void count_migration(struct pctr_cpu *cpu)
{
	if (perf_counter_check_migration(current))
		cpu->sw_counts[PCTR_SW_MIGRATIONS].count++;
}

static noinline void switch_sets(void)
{
	struct pctr_cpu *cpu = begin_update();
	struct pctr_context *context = get_current_context();

	if (has_cgroup_changed(cpu))
		switch_cgroup(cpu);
	if (likely(context != cpu->context))
		switch_task_context(cpu, context);
	if (unlikely(pctr_task_may_use_pmu(current)))
		pctr_yield_to_task(cpu);
	end_update(cpu);
	count_migration(cpu);
}

/* Runs in the incoming task, under the runqueue lock, before perf_event's hook. */
void __perf_counter_switch(void)
{
	struct pctr_cpu *cpu = this_cpu_ptr(&pctr_cpus);

	/* The switch belongs to the outgoing task, so count it before its sched-out. */
	cpu->sw_counts[PCTR_SW_SWITCHES].count++;

	if (get_current_context() != cpu->context || has_cgroup_changed(cpu) ||
	    pctr_task_may_use_pmu(current))
		switch_sets();
	else
		count_migration(cpu);
}

/* Called by a task that has just replaced its own context. */
void pctr_reschedule_current(void)
{
	struct pctr_cpu *cpu;

	guard(irqsave)();
	cpu = begin_update();
	switch_task_context(cpu, get_current_context());
	end_update(cpu);
}

static void reschedule_sets(void *unused)
{
	struct pctr_cpu *cpu = begin_update();

	pctr_sets_sched_out(cpu, PCTR_CLASS_CPU);
	if (cpu->online)
		sched_in_list(cpu, PCTR_CLASS_CPU, &pctr_cpu_sets);
	switch_cgroup(cpu);
	switch_task_context(cpu, get_current_context());
	end_update(cpu);
}

void pctr_reschedule_cpus(const struct cpumask *cpus)
{
	on_each_cpu_mask(cpus, reschedule_sets, NULL, true);
}

static bool is_scheduled_in(int cpu, void *set)
{
	return pctr_get_cpu_state(set, cpu) != PCTR_SCHED_OUT;
}

void pctr_reschedule_set(struct pctr_set *set)
{
	on_each_cpu_cond(is_scheduled_in, reschedule_sets, set, true);
}

static void reschedule_cgroup_sets(void *unused)
{
	struct pctr_cpu *cpu = this_cpu_ptr(&pctr_cpus);

	if (!has_cgroup_changed(cpu))
		return;
	switch_cgroup(begin_update());
	end_update(cpu);
}

/* Called after tasks have migrated between cgroups, since some may be running. */
void perf_counter_cgroup_moved(void)
{
	if (has_cgroup_sets())
		on_each_cpu(reschedule_cgroup_sets, NULL, true);
}

static bool is_active(int cpu, void *set)
{
	return pctr_get_cpu_state(set, cpu) == PCTR_ACTIVE;
}

static void update_local_set(void *set)
{
	struct pctr_set_cpu *set_cpu = this_cpu_ptr(((struct pctr_set *)set)->pcpu);

	if (set_cpu->state == PCTR_ACTIVE)
		pctr_set_cpu_update(begin_update(), set_cpu);
}

/* Updates the totals of @set.  Only the CPUs on which it is active are interrupted. */
void pctr_update_set(struct pctr_set *set)
{
	on_each_cpu_cond(is_active, update_local_set, set, true);
}

/* Updates and reads the totals of @set on the local CPU.  Returns that CPU's number. */
unsigned int pctr_read_local_cpu(struct pctr_set *set, struct perf_counter_value *values)
{
	struct pctr_set_cpu *set_cpu;

	guard(irqsave)();
	set_cpu = this_cpu_ptr(set->pcpu);
	if (set_cpu->state == PCTR_ACTIVE)
		pctr_set_cpu_read(begin_update(), set_cpu, values);
	else
		pctr_counts_read(&set_cpu->counts, set->events.nr, values);
	return smp_processor_id();
}

/* Stops the hardware events that no active set on the local CPU needs. */
void pctr_stop_local_idle_events(void *unused)
{
	pctr_stop_idle_events(begin_update());
}

static enum hrtimer_restart mux_timer_fn(struct hrtimer *timer)
{
	pctr_handle_mux_timer(begin_update());
	return HRTIMER_NORESTART;
}

static void contention_work_fn(struct irq_work *work)
{
	pctr_handle_contention(begin_update());
}

static void queue_contention_work(void)
{
	irq_work_queue(&this_cpu_ptr(&pctr_cpus)->contention_work);
}

static void update_active_sets(void)
{
	pctr_update_active_sets(begin_update());
}

static const struct pctr_pmu_callbacks pmu_callbacks = {
	.notify_contention	= queue_contention_work,
	.update_counts		= update_active_sets,
};

/* Applies a change in the result of pctr_cpu_has_pmu(). */
static void update_pmu_availability(void *unused)
{
	struct pctr_cpu *cpu = this_cpu_ptr(&pctr_cpus);

	reschedule_sets(NULL);
	if (!pctr_cpu_has_pmu(cpu))
		pctr_stop_all_events(cpu);
}

/* Tasks can still run after @online becomes false, and their software events still count. */
void pctr_mark_cpu_online(bool online)
{
	struct pctr_cpu *cpu = this_cpu_ptr(&pctr_cpus);

	scoped_guard(irqsave) {
		cpu->online = online;
		update_pmu_availability(NULL);
	}
	if (!online) {
		hrtimer_cancel(&cpu->mux_timer);
		cpu->timer_expires = 0;
	}
}

void pctr_mark_suspended(bool suspended)
{
	WRITE_ONCE(pctr_suspended, suspended);
	on_each_cpu(update_pmu_availability, NULL, true);
}

static int __init pctr_cpus_init(void)
{
	unsigned int i;

	for_each_possible_cpu(i) {
		struct pctr_cpu *cpu = per_cpu_ptr(&pctr_cpus, i);

		INIT_LIST_HEAD(&cpu->started_events);
		hrtimer_init(&cpu->mux_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
		cpu->mux_timer.function = mux_timer_fn;
		cpu->contention_work = IRQ_WORK_INIT_HARD(contention_work_fn);
	}
	pctr_pmu_set_callbacks(&pmu_callbacks);
	return 0;
}
early_initcall(pctr_cpus_init);
