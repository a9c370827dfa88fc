// SPDX-License-Identifier: GPL-2.0
/*
 * perf_counter: per-task counts, which also form a set's list of members.
 *
 * Every delta that is added to a set's totals is also added to the counts of
 * the running task, so the per-task counts sum to the totals exactly.
 *
 * A caller owns the list that it passes, or holds the task's siglock.  RCU is
 * sufficient for pctr_task_counts_find().
 */

#include <linux/rculist.h>
#include <linux/slab.h>

#include "sched.h"

static struct pctr_task_counts *get_first_entry(struct pctr_task_counts __rcu **list)
{
	return rcu_dereference_raw(*list);
}

static void push_entry(struct pctr_task_counts __rcu **list, struct pctr_task_counts *entry)
{
	RCU_INIT_POINTER(entry->next, get_first_entry(list));
	rcu_assign_pointer(*list, entry);
}

static struct pctr_task_counts *pop_entry(struct pctr_task_counts __rcu **list)
{
	struct pctr_task_counts *entry = get_first_entry(list);

	rcu_assign_pointer(*list, get_first_entry(&entry->next));
	return entry;
}

int pctr_task_counts_alloc(struct pctr_task_counts __rcu **list, struct pctr_set *set)
{
	unsigned int nr_events = set->config.per_task ? set->events.nr : 0;
	struct pctr_task_counts *entry;

	entry = kzalloc(struct_size(entry, counts.events, nr_events), GFP_KERNEL_ACCOUNT);
	if (!entry)
		return -ENOMEM;
	entry->set = set;
	push_entry(list, entry);
	return 0;
}

void pctr_task_counts_move_one(struct pctr_task_counts __rcu **from,
			       struct pctr_task_counts __rcu **to)
{
	push_entry(to, pop_entry(from));
}

/* Adds the task's new entries to the member lists of their sets. */
void pctr_task_counts_publish(struct task_struct *task)
{
	struct pctr_task_counts *entry = get_first_entry(&task->perf_counter_task_counts);
	unsigned long flags;

	for (; entry; entry = get_first_entry(&entry->next)) {
		if (entry->task)
			continue;
		entry->task = task;
		spin_lock_irqsave(&entry->set->members.lock, flags);
		list_add_tail_rcu(&entry->node, &entry->set->members.list);
		spin_unlock_irqrestore(&entry->set->members.lock, flags);
	}
}

/* Frees the entries for which @keep is NULL or returns false.  No active set may point to them. */
void pctr_task_counts_free(struct pctr_task_counts __rcu **list,
			   bool (*keep)(const struct pctr_set *))
{
	struct pctr_task_counts *entry;
	unsigned long flags;

	while ((entry = get_first_entry(list))) {
		if (keep && keep(entry->set)) {
			list = &entry->next;
			continue;
		}
		pop_entry(list);
		if (entry->task) {
			spin_lock_irqsave(&entry->set->members.lock, flags);
			list_del_rcu(&entry->node);
			spin_unlock_irqrestore(&entry->set->members.lock, flags);
		}
		kfree_rcu(entry, rcu);
	}
}

struct pctr_task_counts *pctr_task_counts_find(struct pctr_task_counts __rcu **list,
					       const struct pctr_set *set)
{
	struct pctr_task_counts *entry = get_first_entry(list);

	while (entry && entry->set != set)
		entry = get_first_entry(&entry->next);
	return entry;
}

/* Returns the current task's counts, cleared if the set was reset; NULL if it is dead. */
struct pctr_task_counts *pctr_task_counts_get_current(struct pctr_set *set)
{
	unsigned long reset_seq = READ_ONCE(set->control.reset_seq);
	struct pctr_task_counts *entry;

	entry = pctr_task_counts_find(&current->perf_counter_task_counts, set);
	if (entry && unlikely(entry->reset_seq != reset_seq)) {
		raw_write_seqcount_begin(&entry->counts.seq);
		pctr_counts_clear(&entry->counts, set->events.nr);
		raw_write_seqcount_end(&entry->counts.seq);
		/* Pairs with pctr_task_counts_read(). */
		smp_store_release(&entry->reset_seq, reset_seq);
	}
	return entry;
}

void pctr_task_counts_read(const struct pctr_task_counts *entry, struct perf_counter_value *values)
{
	const struct pctr_set *set = entry->set;

	/* Pairs with pctr_task_counts_get_current(). */
	if (smp_load_acquire(&entry->reset_seq) == READ_ONCE(set->control.reset_seq))
		pctr_counts_read(&entry->counts, set->events.nr, values);
	else
		memset(values, 0, set->events.nr * sizeof(*values));
}
