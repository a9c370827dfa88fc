/* SPDX-License-Identifier: GPL-2.0 */
/* perf_counter: the accounting and scheduling layer. */
#ifndef _PERF_COUNTER_SCHED_H
#define _PERF_COUNTER_SCHED_H

#include "state.h"

static inline struct perf_counter_value pctr_make_value(const struct pctr_raw_count *total,
							u64 enabled)
{
	return (struct perf_counter_value){ total->count, enabled, enabled - total->time_inactive };
}

static inline void pctr_counts_read(const struct pctr_counts *counts, unsigned int nr_events,
				    struct perf_counter_value *values)
{
	unsigned int seq;

	do {
		u64 enabled;

		seq = raw_read_seqcount_begin(&counts->seq);
		enabled = counts->enabled;
		for (unsigned int i = 0; i < nr_events; i++)
			values[i] = pctr_make_value(&counts->events[i], enabled);
	} while (read_seqcount_retry(&counts->seq, seq));
}

/* The caller excludes readers, or is inside a write section of @counts->seq. */
static inline void pctr_counts_clear(struct pctr_counts *counts, unsigned int nr_events)
{
	counts->enabled = 0;
	memset(counts->events, 0, nr_events * sizeof(*counts->events));
}

/* Returns the local state of the hardware event at @index in @set. */
static __always_inline struct pctr_hw_event_cpu *pctr_get_hw_event_cpu(const struct pctr_set *set,
								       unsigned int index)
{
	return container_of(this_cpu_ptr(set->events.array[index].raw), struct pctr_hw_event_cpu,
			    raw);
}

static inline enum pctr_set_cpu_state pctr_get_cpu_state(const struct pctr_set *set,
							 unsigned int cpu)
{
	/* Pairs with pctr_sets_sched_out(). */
	return smp_load_acquire(&per_cpu_ptr(set->pcpu, cpu)->state);
}

/* task_counts.c */
int pctr_task_counts_alloc(struct pctr_task_counts __rcu **list, struct pctr_set *set);
void pctr_task_counts_move_one(struct pctr_task_counts __rcu **from,
			       struct pctr_task_counts __rcu **to);
void pctr_task_counts_publish(struct task_struct *task);
void pctr_task_counts_free(struct pctr_task_counts __rcu **list,
			   bool (*keep)(const struct pctr_set *));
struct pctr_task_counts *pctr_task_counts_find(struct pctr_task_counts __rcu **list,
					       const struct pctr_set *set);
struct pctr_task_counts *pctr_task_counts_get_current(struct pctr_set *set);
void pctr_task_counts_read(const struct pctr_task_counts *entry, struct perf_counter_value *values);

/* account.c: a function that takes @cpu runs inside an update of the local CPU. */
struct pctr_set_cpu __percpu *pctr_set_cpu_alloc(unsigned int nr_events);
void pctr_set_sched_in(struct pctr_cpu *cpu, enum pctr_class class, struct pctr_set *set,
		       bool awaits_exec);
void pctr_set_cpu_update(struct pctr_cpu *cpu, struct pctr_set_cpu *set_cpu);
void pctr_set_cpu_read(struct pctr_cpu *cpu, struct pctr_set_cpu *set_cpu,
		       struct perf_counter_value *value);
void pctr_sets_sched_out(struct pctr_cpu *cpu, enum pctr_class class);

/* sched.c: these run inside an update of the local CPU. */
void pctr_schedule_events(struct pctr_cpu *cpu);
void pctr_update_active_sets(struct pctr_cpu *cpu);
void pctr_start_mux_timer(struct pctr_cpu *cpu, u64 delay);
void pctr_handle_mux_timer(struct pctr_cpu *cpu);
void pctr_stop_idle_events(struct pctr_cpu *cpu);
void pctr_stop_all_events(struct pctr_cpu *cpu);
void pctr_yield_to_task(struct pctr_cpu *cpu);
void pctr_handle_contention(struct pctr_cpu *cpu);

/* cpu.c: these update the local CPU. */
void pctr_reschedule_current(void);
unsigned int pctr_read_local_cpu(struct pctr_set *set, struct perf_counter_value *values);
void pctr_stop_local_idle_events(void *unused);
void pctr_mark_cpu_online(bool online);

/* cpu.c: these interrupt other CPUs, and wait for them. */
void pctr_reschedule_cpus(const struct cpumask *cpus);
void pctr_reschedule_set(struct pctr_set *set);
void pctr_update_set(struct pctr_set *set);
void pctr_mark_suspended(bool suspended);

#endif /* _PERF_COUNTER_SCHED_H */
