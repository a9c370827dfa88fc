// SPDX-License-Identifier: GPL-2.0
/*
 * perf_counter: accounting the deltas of raw counts to sets.
 *
 * Scheduling a set in saves each raw count.  Scheduling it out, or updating it,
 * adds the deltas since then to its totals.  All of this runs inside an update
 * of the local CPU.
 */

#include "sched.h"

struct pctr_set_cpu __percpu *pctr_set_cpu_alloc(unsigned int nr_events)
{
	size_t size = sizeof(struct pctr_set_cpu) + 2 * nr_events * sizeof(struct pctr_raw_count);

	return __alloc_percpu_gfp(size, __alignof__(struct pctr_set_cpu), GFP_KERNEL_ACCOUNT);
}

static __always_inline struct pctr_raw_count *get_prev_counts(struct pctr_set_cpu *set_cpu)
{
	return &set_cpu->counts.events[set_cpu->set->events.nr];
}

static noinline void account_stopped_event(struct pctr_cpu *cpu, struct pctr_hw_event_cpu *hw_cpu)
{
	hw_cpu->raw.time_inactive += pctr_get_time(cpu) - hw_cpu->tstamp;
	hw_cpu->tstamp = pctr_get_time(cpu);
	cpu->last_inactive_seq = cpu->update_seq;
}

static __always_inline void read_started_event(struct pctr_cpu *cpu,
					       struct pctr_hw_event_cpu *hw_cpu)
{
	struct pctr_raw_count now = pctr_pmu->read(hw_cpu->counter);

	hw_cpu->raw.count += (now.count - hw_cpu->prev.count) & hw_cpu->counter->mask;
	hw_cpu->prev.count = now.count;
	if (unlikely(now.time_inactive != hw_cpu->prev.time_inactive)) {
		hw_cpu->raw.time_inactive += now.time_inactive - hw_cpu->prev.time_inactive;
		hw_cpu->prev.time_inactive = now.time_inactive;
		cpu->last_inactive_seq = cpu->update_seq;
	}
}

/* Reads each hardware event once in an update, however many sets use it. */
static __always_inline void read_hw_events(struct pctr_cpu *cpu, const struct pctr_set *set,
					   bool sched_in)
{
	struct pctr_hw_event_cpu __percpu **pcpu = set->events.hw_cpu;
	u64 update_seq = cpu->update_seq;

	for (; *pcpu; pcpu++) {
		struct pctr_hw_event_cpu *hw_cpu = pctr_cpu_ptr(cpu, *pcpu);

		if (unlikely(!hw_cpu->started)) {
			account_stopped_event(cpu, hw_cpu);
			cpu->need_resched_events |= sched_in && hw_cpu->counter;
		} else if (hw_cpu->read_seq != update_seq) {
			read_started_event(cpu, hw_cpu);
		}
		hw_cpu->read_seq = update_seq;
	}
}

static __always_inline void save_prev_counts(struct pctr_cpu *cpu, struct pctr_set_cpu *set_cpu)
{
	const struct pctr_event *event = set_cpu->set->events.array;
	struct pctr_raw_count *prev = get_prev_counts(set_cpu);
	unsigned long n = set_cpu->set->events.nr;

	set_cpu->tstamp = pctr_get_time(cpu);
	set_cpu->update_seq = cpu->update_seq;
	do {
		*prev++ = *pctr_cpu_ptr(cpu, event++->raw);
	} while (--n);
}

/* Returns the events of each group in which any event was inactive in this interval. */
static u64 find_incomplete_groups(struct pctr_set_cpu *set_cpu)
{
	const struct pctr_set *set = set_cpu->set;
	const struct pctr_raw_count *prev = get_prev_counts(set_cpu);
	u64 inactive = 0, incomplete = 0;

	pctr_for_each_bit(i, set->events.hardware_mask) {
		if (pctr_get_hw_event_cpu(set, i)->raw.time_inactive != prev[i].time_inactive)
			inactive |= BIT_ULL(i);
	}
	if (!inactive)
		return 0;

	/* An ungrouped event keeps the part of the interval in which it ran. */
	pctr_for_each_bit(first, set->events.leader_mask & (set->events.sibling_mask >> 1)) {
		if (pctr_set_get_group(set, first) & inactive)
			incomplete |= pctr_set_get_group(set, first);
	}
	return incomplete;
}

/* Adds the interval's inactive time to @counts, and removes the deltas of incomplete groups. */
static noinline void account_inactive_time(struct pctr_cpu *cpu, struct pctr_set_cpu *set_cpu,
					   struct pctr_counts *counts)
{
	const struct pctr_set_events *events = &set_cpu->set->events;
	u64 elapsed = pctr_get_time(cpu) - set_cpu->tstamp;
	u64 incomplete = find_incomplete_groups(set_cpu);
	const struct pctr_raw_count *prev = get_prev_counts(set_cpu);

	for (unsigned int i = 0; i < events->nr; i++) {
		const struct pctr_raw_count *now = pctr_cpu_ptr(cpu, events->array[i].raw);

		if (incomplete & BIT_ULL(i)) {
			counts->events[i].count -= now->count - prev[i].count;
			counts->events[i].time_inactive += elapsed;
		} else {
			/* The driver reads the clock at a slightly different time. */
			counts->events[i].time_inactive +=
				min(now->time_inactive - prev[i].time_inactive, elapsed);
		}
	}
}

static __always_inline void accumulate_delta(struct pctr_cpu *cpu, struct pctr_set_cpu *set_cpu,
					     struct pctr_counts *counts)
{
	const struct pctr_event *event = set_cpu->set->events.array;
	const struct pctr_raw_count *prev = get_prev_counts(set_cpu);
	struct pctr_raw_count *total = counts->events;
	unsigned long n = set_cpu->set->events.nr;

	raw_write_seqcount_begin(&counts->seq);
	counts->enabled += pctr_get_time(cpu) - set_cpu->tstamp;
	do {
		total++->count += pctr_cpu_ptr(cpu, event++->raw)->count - prev++->count;
	} while (--n);
	if (unlikely(cpu->last_inactive_seq > set_cpu->update_seq))
		account_inactive_time(cpu, set_cpu, counts);
	raw_write_seqcount_end(&counts->seq);
}

static __always_inline void account_deltas(struct pctr_cpu *cpu, struct pctr_set_cpu *set_cpu)
{
	read_hw_events(cpu, set_cpu->set, false);
	accumulate_delta(cpu, set_cpu, &set_cpu->counts);
	if (unlikely(set_cpu->task_counts))
		accumulate_delta(cpu, set_cpu, &set_cpu->task_counts->counts);
}

/**
 * pctr_set_sched_in() - start accounting a set whose target is now on this CPU
 * @cpu: the local CPU.
 * @class: the kind of target.
 * @set: any set, even a dead one.
 * @awaits_exec: the running task has not called exec since it joined @set.
 */
void pctr_set_sched_in(struct pctr_cpu *cpu, enum pctr_class class, struct pctr_set *set,
		       bool awaits_exec)
{
	struct pctr_set_cpu *set_cpu;
	unsigned int state;

	if (unlikely(pctr_set_is_dead(set)))
		return;

	set_cpu = pctr_cpu_ptr(cpu, set->pcpu);
	if (unlikely(!set_cpu->set)) {
		set_cpu->set = set;
		cpumask_set_cpu(smp_processor_id(), set->used_cpus);
	}
	/* Pairs with change_state(): we see the state, or it sees us scheduled in. */
	smp_store_mb(set_cpu->state, PCTR_SCHED_IN);
	/* Pairs with the release in change_state(). */
	state = smp_load_acquire(&set->state);
	if (unlikely(state == PCTR_DEAD))
		return;

	set_cpu->next = cpu->active[class];
	cpu->active[class] = set_cpu;
	if (unlikely(state != PCTR_ON) && (state == PCTR_OFF || awaits_exec))
		return;

	if (unlikely(set->config.per_task)) {
		set_cpu->task_counts = pctr_task_counts_get_current(set);
		cpu->context = PCTR_INVALID_CONTEXT;
	}
	read_hw_events(cpu, set, true);
	save_prev_counts(cpu, set_cpu);
	WRITE_ONCE(set_cpu->state, PCTR_ACTIVE);
}

/* Accounts the deltas of an active set up to the current update. */
void pctr_set_cpu_update(struct pctr_cpu *cpu, struct pctr_set_cpu *set_cpu)
{
	if (set_cpu->update_seq == cpu->update_seq)
		return;
	account_deltas(cpu, set_cpu);
	save_prev_counts(cpu, set_cpu);
}

/*
 * Combines pctr_set_cpu_update() and pctr_counts_read() in one pass.  The
 * caller holds the set's mutex, so there is no other reader.
 */
void pctr_set_cpu_read(struct pctr_cpu *cpu, struct pctr_set_cpu *set_cpu,
		       struct perf_counter_value *value)
{
	const struct pctr_event *event;
	struct pctr_raw_count *prev, *total = set_cpu->counts.events;
	unsigned long n;
	u64 enabled;

	read_hw_events(cpu, set_cpu->set, false);
	if (unlikely(set_cpu->task_counts || cpu->last_inactive_seq > set_cpu->update_seq)) {
		pctr_set_cpu_update(cpu, set_cpu);
		pctr_counts_read(&set_cpu->counts, set_cpu->set->events.nr, value);
		return;
	}

	event = set_cpu->set->events.array;
	prev = get_prev_counts(set_cpu);
	n = set_cpu->set->events.nr;
	enabled = set_cpu->counts.enabled + pctr_get_time(cpu) - set_cpu->tstamp;
	set_cpu->counts.enabled = enabled;
	set_cpu->tstamp = pctr_get_time(cpu);
	do {
		u64 now = pctr_cpu_ptr(cpu, event++->raw)->count;
		struct pctr_raw_count sum = *total;

		sum.count += now - prev->count;
		total++->count = sum.count;
		prev++->count = now;
		*value++ = pctr_make_value(&sum, enabled);
		/* A shared index for the three arrays costs 3 instructions more on arm64. */
		OPTIMIZER_HIDE_VAR(event);
	} while (--n);
}

void pctr_sets_sched_out(struct pctr_cpu *cpu, enum pctr_class class)
{
	struct pctr_set_cpu *set_cpu, *next;

	for (set_cpu = cpu->active[class]; set_cpu; set_cpu = next) {
		next = set_cpu->next;
		if (likely(set_cpu->state == PCTR_ACTIVE))
			account_deltas(cpu, set_cpu);
		/* Publishes the totals and releases the events; pairs with pctr_get_cpu_state(). */
		smp_store_release(&set_cpu->state, PCTR_SCHED_OUT);
	}
	cpu->active[class] = NULL;
}
