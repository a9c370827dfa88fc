// SPDX-License-Identifier: GPL-2.0
/*
 * perf_counter: the resource usage in the records of a set with
 * PERF_COUNTER_TASK_USAGE.
 *
 * The values are those that the scheduler, the VFS and the memory manager
 * already account.  An exec or detach record is written after the old address
 * space and credentials are gone, so what depends on them is saved beforehand.
 */

#include <linux/mm.h>
#include <linux/sched/cputime.h>
#include <linux/sched/task.h>

#include "event.h"
#include "set.h"

/* The caller holds the RCU read lock or the task's siglock, or the task is its new child. */
#define for_each_task_entry(entry, task)					\
	for (entry = rcu_dereference_raw((task)->perf_counter_task_counts); entry;	\
	     entry = rcu_dereference_raw(entry->next))

unsigned long pctr_get_exact_rss(struct mm_struct *mm)
{
	return percpu_counter_sum_positive(&mm->rss_stat[MM_FILEPAGES]) +
	       percpu_counter_sum_positive(&mm->rss_stat[MM_ANONPAGES]) +
	       percpu_counter_sum_positive(&mm->rss_stat[MM_SHMEMPAGES]);
}

/* Call before the new entries of @task are published.  Exec clears vfork_done too early. */
void pctr_usage_mark_vfork_child(struct task_struct *task)
{
	struct pctr_task_counts *entry;

	for_each_task_entry(entry, task) {
		if (!entry->task)
			entry->usage.vfork_child = true;
	}
}

/* The current task has its own address space after an exec. */
void pctr_usage_clear_vfork_child(void)
{
	struct pctr_task_counts *entry;

	guard(rcu)();
	for_each_task_entry(entry, current)
		WRITE_ONCE(entry->usage.vfork_child, false);
}

static unsigned long get_hiwater_rss(const struct pctr_task_counts *entry, struct mm_struct *mm)
{
	if (READ_ONCE(entry->usage.vfork_child))
		return 0;
	return max(READ_ONCE(mm->hiwater_rss), pctr_get_exact_rss(mm));
}

/* The current task is about to release its address space, and no attach can follow. */
void pctr_usage_save(void)
{
	struct pctr_task_counts *entry;

	guard(rcu)();
	for_each_task_entry(entry, current) {
		const struct pctr_set *set = entry->set;

		if (!set->config.task_usage || pctr_set_is_dead(set) || !current->mm)
			continue;
		WRITE_ONCE(entry->usage.peak_rss, get_hiwater_rss(entry, current->mm));
		WRITE_ONCE(entry->usage.io_permitted,
			   pctr_may_inspect_task(set->config.opener, current));
	}
}

static void read_task_accounting(struct perf_counter_usage *usage, struct task_struct *task)
{
	u64 user_time, system_time;

	/* Otherwise the runtime of a running task lags by up to one tick. */
	task_sched_runtime(task);
	task_cputime_adjusted(task, &user_time, &system_time);
	usage->user_time = user_time;
	usage->system_time = system_time;
#ifdef CONFIG_SCHED_INFO
	usage->runqueue_time = READ_ONCE(task->sched_info.run_delay);
#endif
#ifdef CONFIG_TASK_XACCT
	usage->read_bytes = READ_ONCE(task->ioac.rchar);
	usage->write_bytes = READ_ONCE(task->ioac.wchar);
#endif
}

/* Replaces the saved @state with the current one, unless @task has exited meanwhile. */
static void read_live_state(struct pctr_task_usage *state, struct task_struct *task,
			    const struct pctr_task_counts *entry)
{
	task_lock(task);
	if (task->mm) {
		state->peak_rss = get_hiwater_rss(entry, task->mm);
		state->io_permitted = pctr_may_inspect_task(entry->set->config.opener, task);
	} else {
		state->peak_rss = READ_ONCE(entry->usage.peak_rss);
		state->io_permitted = READ_ONCE(entry->usage.io_permitted);
	}
	task_unlock(task);
}

/* Fills in the usage for a record of @type.  Except for a live row, @task is the caller. */
void pctr_usage_fill(struct perf_counter_usage *to, u32 type, struct task_struct *task,
		     const struct pctr_task_counts *entry)
{
	struct perf_counter_usage usage = { .runqueue_time = PERF_COUNTER_USAGE_UNKNOWN,
					    .read_bytes = PERF_COUNTER_USAGE_UNKNOWN,
					    .write_bytes = PERF_COUNTER_USAGE_UNKNOWN };
	struct pctr_task_usage state;

	read_task_accounting(&usage, task);
	if (type == PERF_COUNTER_RECORD_LIVE) {
		/* Check the permission last, in case @task is gaining privileges. */
		smp_rmb();
		read_live_state(&state, task, entry);
	} else {
		state = entry->usage;
	}

	/* The I/O counts survive an exec, so access to the new program reveals them too. */
	if (type == PERF_COUNTER_RECORD_EXEC && !state.io_permitted)
		state.io_permitted = pctr_may_inspect_task(entry->set->config.opener, task);
	if (!state.io_permitted) {
		usage.read_bytes = PERF_COUNTER_USAGE_UNKNOWN;
		usage.write_bytes = PERF_COUNTER_USAGE_UNKNOWN;
	}
	usage.peak_rss = (u64)state.peak_rss << PAGE_SHIFT;
	*to = usage;
}
