// SPDX-License-Identifier: GPL-2.0
/*
 * perf_counter: scheduling hardware events on the PMU.
 *
 * A hardware event is started when an active set needs it, and then left
 * running.  It is idle while no active set needs it.  An idle event is stopped
 * when its counter is needed, or after PCTR_IDLE_TIMEOUT_NS.  Groups are
 * multiplexed only if the events of the active sets do not fit; an ungrouped
 * event is a group of one.  As in perf_event, CPU and cgroup sets have priority
 * over task sets, so an unprivileged user cannot displace them.
 *
 * The core does not know the number of counters.  The PMU is full when the
 * driver's start() returns -EBUSY.
 *
 * A needed event is started or stopped only in an update that has accounted
 * every active set, so its state is constant within an accounting interval.
 */

#include "sched.h"

/**
 * struct priority_class - the active sets whose groups are rotated together
 * @first_class: the first enum pctr_class that it includes.
 * @last_class: the last one.
 * @nr_groups: the number of groups that have a hardware event.
 * @rotation: the rotation state, or NULL if @nr_groups is 0.
 */
struct priority_class {
	int first_class;
	int last_class;
	unsigned int nr_groups;
	struct pctr_rotation *rotation;
};

#define SYSTEM_PRIORITY	((struct priority_class){ PCTR_CLASS_CPU, PCTR_CLASS_CGROUP })
#define TASK_PRIORITY	((struct priority_class){ PCTR_CLASS_TASK, PCTR_CLASS_TASK })
#define ALL_PRIORITIES	((struct priority_class){ PCTR_CLASS_CPU, PCTR_CLASS_TASK })

/**
 * struct sched_state - one scheduling pass over the groups of the active sets
 * @cpu: the local CPU.
 * @nr_stopped: an upper bound on the number of needed events that are stopped.
 * @start_limit: a group that must start this many events is skipped.
 * @nr_start_failures: groups of this priority class that failed to start.
 * @any_scheduled: whether any group of this priority class is on the PMU.
 * @next: the index of the first group of the next rotation, or -1.
 */
struct sched_state {
	struct pctr_cpu *cpu;
	unsigned int nr_stopped;
	unsigned int start_limit;
	unsigned int nr_start_failures;
	bool any_scheduled;
	int next;
};

/* Returns the first active set from @set_cpu on, in the classes from @class to @last. */
static __always_inline struct pctr_set_cpu *find_active_set(struct pctr_cpu *cpu, int *class,
							    int last, struct pctr_set_cpu *set_cpu)
{
	while (set_cpu ? set_cpu->state != PCTR_ACTIVE : ++*class <= last)
		set_cpu = set_cpu ? set_cpu->next : cpu->active[*class];
	return set_cpu;
}

#define for_each_active_set(set_cpu, cpu, priority)					\
	for (int __class = (set_cpu = NULL, (priority)->first_class - 1);		\
	     (set_cpu = find_active_set(cpu, &__class, (priority)->last_class, set_cpu));	\
	     set_cpu = set_cpu->next)

static int start_event(struct pctr_cpu *cpu, struct pctr_hw_event_cpu *hw_cpu, bool force)
{
	int err = pctr_pmu->start(hw_cpu->counter, force);

	if (err)
		return err;
	hw_cpu->prev = (struct pctr_raw_count){};
	list_add_tail(&hw_cpu->node, &cpu->started_events);
	WRITE_ONCE(hw_cpu->started, true);
	return 0;
}

static void stop_event(struct pctr_cpu *cpu, struct pctr_hw_event_cpu *hw_cpu)
{
	pctr_pmu->stop(hw_cpu->counter);
	hw_cpu->tstamp = pctr_get_time(cpu);
	list_del(&hw_cpu->node);
	/* The event may be freed as soon as this is visible; pairs with is_started_on(). */
	smp_store_release(&hw_cpu->started, false);
}

/*
 * Stops up to @limit events whose sequence number @field is less than
 * @update_seq.  Returns the number stopped.
 */
#define stop_older_events(cpu, field, update_seq, limit) \
	__stop_older_events(cpu, offsetof(struct pctr_hw_event_cpu, field), update_seq, limit)

static unsigned int __stop_older_events(struct pctr_cpu *cpu, size_t field, u64 update_seq,
					unsigned int limit)
{
	struct pctr_hw_event_cpu *hw_cpu, *next;
	unsigned int stopped = 0;

	list_for_each_entry_safe(hw_cpu, next, &cpu->started_events, node) {
		if (*(u64 *)((void *)hw_cpu + field) >= update_seq)
			continue;
		stop_event(cpu, hw_cpu);
		if (++stopped == limit)
			break;
	}
	return stopped;
}

static void commit_batch(void)
{
	if (pctr_pmu->commit)
		pctr_pmu->commit();
}

/* Accounts every active set, which also reads every needed hardware event. */
void pctr_update_active_sets(struct pctr_cpu *cpu)
{
	struct pctr_set_cpu *set_cpu;

	for_each_active_set(set_cpu, cpu, &ALL_PRIORITIES)
		pctr_set_cpu_update(cpu, set_cpu);
}

/* Marks the events that @priority needs, and returns how many of them are stopped. */
static unsigned int mark_needed_events(struct pctr_cpu *cpu, struct priority_class *priority)
{
	struct pctr_hw_event_cpu __percpu **pcpu;
	struct pctr_set_cpu *set_cpu;
	unsigned int nr_stopped = 0, max_groups = 0;

	for_each_active_set(set_cpu, cpu, priority) {
		unsigned int nr_groups = hweight64(set_cpu->set->events.leader_mask);

		for (pcpu = set_cpu->set->events.hw_cpu; *pcpu; pcpu++) {
			struct pctr_hw_event_cpu *hw_cpu = pctr_cpu_ptr(cpu, *pcpu);

			if (!hw_cpu->started && hw_cpu->counter)
				nr_stopped++;
			hw_cpu->needed_seq = cpu->update_seq;
		}
		/*
		 * The rotation state is stored in the largest set.  If it were per CPU, two
		 * alternating process trees could keep resetting each other's rotation.
		 */
		if (nr_groups > max_groups) {
			max_groups = nr_groups;
			priority->rotation = &set_cpu->rotation;
		}
		priority->nr_groups += nr_groups;
	}
	return nr_stopped;
}

/* Starts an event, stopping idle events if the PMU is full. */
static __always_inline int start_event_evict_idle(struct sched_state *state,
						  struct pctr_hw_event_cpu *hw_cpu)
{
	struct pctr_cpu *cpu = state->cpu;
	int err;

	do {
		err = start_event(cpu, hw_cpu, false);
	} while (err == -EBUSY &&
		 stop_older_events(cpu, needed_seq, cpu->update_seq, max(state->nr_stopped, 1U)));
	if (!err && state->nr_stopped)
		state->nr_stopped--;
	return err;
}

/* Starts an event, stopping idle events and then those of groups not yet scheduled. */
static int start_event_evict_unreserved(struct sched_state *state, struct pctr_hw_event_cpu *hw_cpu)
{
	struct pctr_cpu *cpu = state->cpu;
	int err;

	while ((err = start_event_evict_idle(state, hw_cpu)) == -EBUSY) {
		if (!stop_older_events(cpu, reserved_seq, cpu->update_seq, 1))
			return start_event(cpu, hw_cpu, true);
	}
	return err;
}

/*
 * The fast path, for ungrouped events that all fit.  After a failure the events
 * that it started are unreserved, so the slow path can evict them.
 */
static bool schedule_without_rotation(struct sched_state *state)
{
	struct pctr_hw_event_cpu __percpu **pcpu;
	struct pctr_set_cpu *set_cpu;

	for_each_active_set(set_cpu, state->cpu, &ALL_PRIORITIES) {
		if (set_cpu->set->events.sibling_mask || set_cpu->rotation.first ||
		    set_cpu->rotation.next)
			return false;
		for (pcpu = set_cpu->set->events.hw_cpu; *pcpu; pcpu++) {
			struct pctr_hw_event_cpu *hw_cpu = pctr_cpu_ptr(state->cpu, *pcpu);

			if (!hw_cpu->started && hw_cpu->counter &&
			    start_event_evict_idle(state, hw_cpu))
				return false;
		}
	}
	return true;
}

static void record_start_failure(struct sched_state *state, int err, unsigned int nr_stopped)
{
	if (++state->nr_start_failures == PCTR_MAX_START_FAILURES)
		state->start_limit = 1;
	else if (err == -EBUSY && state->any_scheduled)
		state->start_limit = nr_stopped;
}

/* Starts all of @events or reserves none.  Returns -ENOENT if this CPU lacks one. */
static int schedule_group(struct sched_state *state, const struct pctr_set *set, u64 events)
{
	u64 update_seq = state->cpu->update_seq, reserved = 0;
	unsigned int nr_stopped = 0;
	bool failed = false;
	int err = 0;

	pctr_for_each_bit(i, events) {
		struct pctr_hw_event_cpu *hw_cpu = pctr_get_hw_event_cpu(set, i);

		if (!hw_cpu->counter)
			err = -ENOENT;
		if (hw_cpu->reserved_seq == update_seq)
			continue;
		hw_cpu->reserved_seq = update_seq;
		reserved |= BIT_ULL(i);
		nr_stopped += !hw_cpu->started;
	}
	if (!err && nr_stopped >= state->start_limit)
		err = -EBUSY;

	pctr_for_each_bit(i, reserved) {
		if (err || pctr_get_hw_event_cpu(set, i)->started)
			continue;
		err = start_event_evict_unreserved(state, pctr_get_hw_event_cpu(set, i));
		failed = err;
		if (failed)
			record_start_failure(state, err, nr_stopped);
	}
	if (!err)
		return 0;

	pctr_for_each_bit(i, reserved) {
		struct pctr_hw_event_cpu *hw_cpu = pctr_get_hw_event_cpu(set, i);

		hw_cpu->reserved_seq = 0;
		/*
		 * The first group of this rotation failed to start.  Stop its running
		 * events, so that the driver can reassign their counters on the next
		 * attempt.
		 */
		if (failed && !state->any_scheduled && hw_cpu->started)
			stop_event(state->cpu, hw_cpu);
	}
	return err;
}

/* Schedules the groups of @priority whose index is at least @from and less than @to. */
static void schedule_group_range(struct sched_state *state, const struct priority_class *priority,
				 unsigned int from, unsigned int to)
{
	struct pctr_set_cpu *set_cpu;
	unsigned int group = -1;

	for_each_active_set(set_cpu, state->cpu, priority) {
		const struct pctr_set *set = set_cpu->set;

		pctr_for_each_bit(first, set->events.leader_mask) {
			bool limit_reached = state->nr_start_failures >= PCTR_MAX_START_FAILURES;
			u64 events;
			int err;

			if (++group < from || group >= to)
				continue;
			events = pctr_set_get_group(set, first) & set->events.hardware_mask;
			err = schedule_group(state, set, events);
			if (!err)
				state->any_scheduled = true;
			else if (err != -ENOENT)
				state->cpu->rotate_necessary = true;
			/* A group that fails even when it is first must not block the rotation. */
			if (err == -EBUSY && state->next < 0 &&
			    (state->any_scheduled || limit_reached))
				state->next = group;
		}
	}
}

static void schedule_priority_class(struct sched_state *state,
				    const struct priority_class *priority)
{
	struct pctr_rotation *rotation = priority->rotation;
	unsigned int first;

	if (!rotation)
		return;

	/* Compare with half the interval, because the timer uses a different clock. */
	if (pctr_get_time(state->cpu) - rotation->start_time >= PCTR_MUX_INTERVAL_NS / 2) {
		rotation->first = rotation->next;
		rotation->start_time = pctr_get_time(state->cpu);
	}
	first = rotation->first < priority->nr_groups ? rotation->first : 0;

	state->start_limit = UINT_MAX;
	state->nr_start_failures = 0;
	state->any_scheduled = false;
	state->next = -1;
	schedule_group_range(state, priority, first, priority->nr_groups);
	if (first)
		schedule_group_range(state, priority, 0, first);
	if (state->next >= 0)
		rotation->next = state->next;
}

void pctr_start_mux_timer(struct pctr_cpu *cpu, u64 delay)
{
	if (cpu->timer_expires && cpu->timer_expires <= pctr_get_time(cpu) + delay)
		return;
	cpu->timer_expires = pctr_get_time(cpu) + delay;
	hrtimer_start(&cpu->mux_timer, delay, HRTIMER_MODE_REL_PINNED_HARD);
}

/* Starts the hardware events that the active sets need, multiplexing them if necessary. */
void pctr_schedule_events(struct pctr_cpu *cpu)
{
	struct priority_class system = SYSTEM_PRIORITY, task = TASK_PRIORITY;
	struct sched_state state = { .cpu = cpu };

	cpu->need_resched_events = false;
	cpu->rotate_necessary = false;
	state.nr_stopped = mark_needed_events(cpu, &system) + mark_needed_events(cpu, &task);
	if (!state.nr_stopped || !pctr_cpu_has_pmu(cpu))
		return;

	pctr_update_active_sets(cpu);
	if (!schedule_without_rotation(&state)) {
		schedule_priority_class(&state, &system);
		schedule_priority_class(&state, &task);
	}
	commit_batch();
	pctr_start_mux_timer(cpu,
			     cpu->rotate_necessary ? PCTR_MUX_INTERVAL_NS : PCTR_IDLE_TIMEOUT_NS);
}

/* After pctr_update_active_sets(), the idle events are those that it did not read. */
static bool has_idle_events(struct pctr_cpu *cpu)
{
	struct pctr_hw_event_cpu *hw_cpu;

	list_for_each_entry(hw_cpu, &cpu->started_events, node) {
		if (hw_cpu->read_seq != cpu->update_seq)
			return true;
	}
	return false;
}

static bool has_narrow_counters(struct pctr_cpu *cpu)
{
	struct pctr_hw_event_cpu *hw_cpu;

	list_for_each_entry(hw_cpu, &cpu->started_events, node) {
		if (hw_cpu->counter->mask != U64_MAX)
			return true;
	}
	return false;
}

void pctr_handle_mux_timer(struct pctr_cpu *cpu)
{
	cpu->timer_expires = 0;
	pctr_update_active_sets(cpu);

	if (pctr_get_time(cpu) - cpu->idle_scan_time >=
	    PCTR_IDLE_TIMEOUT_NS - PCTR_MUX_INTERVAL_NS) {
		if (stop_older_events(cpu, read_seq, cpu->idle_scan_seq + 1, UINT_MAX))
			commit_batch();
		cpu->idle_scan_time = pctr_get_time(cpu);
		cpu->idle_scan_seq = cpu->update_seq;
	}

	if (cpu->rotate_necessary)
		pctr_schedule_events(cpu);
	if (has_idle_events(cpu) || has_narrow_counters(cpu))
		pctr_start_mux_timer(cpu, PCTR_IDLE_TIMEOUT_NS);
}

static void stop_events_except(struct pctr_cpu *cpu, struct priority_class priority)
{
	mark_needed_events(cpu, &priority);
	if (stop_older_events(cpu, needed_seq, cpu->update_seq, UINT_MAX))
		commit_batch();
}

/* Stops the hardware events that no active set needs. */
void pctr_stop_idle_events(struct pctr_cpu *cpu)
{
	stop_events_except(cpu, ALL_PRIORITIES);
}

void pctr_stop_all_events(struct pctr_cpu *cpu)
{
	pctr_update_active_sets(cpu);
	if (stop_older_events(cpu, needed_seq, U64_MAX, UINT_MAX))
		commit_batch();
}

/* Frees idle counters before perf_event schedules the incoming task's events. */
void pctr_yield_to_task(struct pctr_cpu *cpu)
{
	if (!list_empty(&cpu->started_events) && pctr_pmu->task_uses_pmu &&
	    pctr_pmu->task_uses_pmu())
		pctr_stop_idle_events(cpu);
}

/* Another PMU user found the PMU full, and may have displaced our events. */
void pctr_handle_contention(struct pctr_cpu *cpu)
{
	if (list_empty(&cpu->started_events))
		return;

	/* A group whose events are all running again starts a new accounting interval. */
	pctr_update_active_sets(cpu);

	/*
	 * CPU-bound events have priority over per-task perf events.  If those are
	 * starved, stop the events of task sets for PCTR_MUX_INTERVAL_NS.
	 */
	if (pctr_get_time(cpu) - cpu->yield_time < 2 * PCTR_MUX_INTERVAL_NS ||
	    has_idle_events(cpu) || !pctr_pmu->task_is_starved || !pctr_pmu->task_is_starved()) {
		pctr_stop_idle_events(cpu);
	} else {
		stop_events_except(cpu, SYSTEM_PRIORITY);
		cpu->yield_time = pctr_get_time(cpu);
		cpu->rotate_necessary = true;
		cpu->timer_expires = 0;
		pctr_start_mux_timer(cpu, PCTR_MUX_INTERVAL_NS);
	}
}
