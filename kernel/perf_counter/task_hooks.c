// SPDX-License-Identifier: GPL-2.0
/* perf_counter: the fork, exec and exit hooks. */

#include <linux/perf_counter.h>
#include <linux/poll.h>
#include <linux/sched/coredump.h>

#include "sched.h"
#include "set.h"

static noinline void write_task_records(struct pctr_context *context, u64 mask, u32 type,
					struct task_struct *task, struct task_struct *other)
{
	bool with_counts = type == PERF_COUNTER_RECORD_EXIT || type == PERF_COUNTER_RECORD_DETACH;
	struct pctr_task_event task_event = { type, task, other };
	struct pctr_set *set;

	guard(rcu)();
	pctr_for_each_set(set, context, mask) {
		if (pctr_set_is_dead(set))
			continue;
		task_event.task_counts = NULL;
		if (with_counts && set->config.per_task)
			task_event.task_counts =
				pctr_task_counts_find(&task->perf_counter_task_counts, set);
		pctr_record_write(set, &task_event);
	}
}

/* For a task that stays in its sets, whose context an attach may replace concurrently. */
static __always_inline void emit_task_event(u32 type, struct task_struct *task,
					    struct task_struct *other)
{
	struct pctr_context *context;

	guard(rcu)();
	context = pctr_get_task_context(task);
	if (context && context->recorded)
		write_task_records(context, context->recorded, type, task, other);
}

static struct pctr_context *get_inherited_context(u64 clone_flags)
{
	struct pctr_context *context = pctr_get_task_context(current);

	return clone_flags & CLONE_THREAD ? context->thread : context->process;
}

/* The child is not yet visible to other tasks, so no lock is needed. */
static struct pctr_context *get_child_context(struct task_struct *child)
{
	return rcu_dereference_protected(child->perf_counter_context, true);
}

/* Allocates the child's per-task counts.  Called only if the parent has any. */
int __perf_counter_fork_prepare(struct task_struct *child, u64 clone_flags)
{
	struct pctr_context *context;
	struct pctr_set *set;

	spin_lock_irq(pctr_get_siglock(current));
	context = get_inherited_context(clone_flags);
	if (context)
		RCU_INIT_POINTER(child->perf_counter_context, pctr_context_get(context));
	spin_unlock_irq(pctr_get_siglock(current));
	if (!context)
		return 0;

	pctr_for_each_set(set, context, context->listed) {
		if (!pctr_set_is_dead(set) &&
		    pctr_task_counts_alloc(&child->perf_counter_task_counts, set))
			return -ENOMEM;
	}
	if (perf_counter_key_enabled(PERF_COUNTER_KEY_USAGE) &&
	    (clone_flags & (CLONE_VFORK | CLONE_VM | CLONE_THREAD)) == (CLONE_VFORK | CLONE_VM))
		pctr_usage_mark_vfork_child(child);
	return 0;
}

void perf_counter_fork_abort(struct task_struct *child)
{
	struct pctr_context *context = get_child_context(child);

	pctr_task_counts_free(&child->perf_counter_task_counts, NULL);
	if (context)
		pctr_context_put(context);
}

/*
 * The last step of fork that can fail.  It holds the parent's siglock, as an
 * attach does, so the child either inherits a new set or is found by the
 * attach.
 */
int __perf_counter_fork_commit(struct task_struct *child, u64 clone_flags)
{
	struct pctr_context *context = get_inherited_context(clone_flags);
	struct pctr_context *prepared = get_child_context(child);
	struct pctr_set *set;
	bool any_alive = false;

	/* Restart the fork if an attach has replaced the context since the allocation. */
	if (unlikely(prepared) && prepared != context)
		return restart_syscall();
	if (!context)
		return 0;

	if (likely(!prepared)) {
		pctr_for_each_set(set, context, context->listed) {
			if (!pctr_set_is_dead(set))
				return restart_syscall();
		}
	}

	pctr_for_each_set(set, context, context->members) {
		atomic_inc(&set->members.nr_live);
		any_alive |= !pctr_set_is_dead(set);
	}
	/* A context that has only dead sets is not inherited. */
	if (likely(!prepared && any_alive))
		RCU_INIT_POINTER(child->perf_counter_context, pctr_context_get(context));
	return 0;
}

/* The child has its ids, and has not run. */
void __perf_counter_fork_done(struct task_struct *child)
{
	emit_task_event(PERF_COUNTER_RECORD_FORK, child, current);

	if (unlikely(rcu_access_pointer(child->perf_counter_task_counts))) {
		spin_lock_irq(pctr_get_siglock(child));
		pctr_task_counts_publish(child);
		spin_unlock_irq(pctr_get_siglock(child));
	}
}

static bool is_privileged(const struct pctr_set *set)
{
	return set->config.privileged;
}

static void count_detach(struct pctr_context *context, u64 mask)
{
	struct pctr_set *set;

	pctr_for_each_set(set, context, mask) {
		atomic_inc(&set->members.nr_detached);
		if (READ_ONCE(set->members.target_pid) != task_pid(current))
			continue;
		/* Pairs with pctr_read_status(). */
		smp_store_release(&set->members.status_flags, PERF_COUNTER_STATUS_TARGET_DETACHED);
	}
}

/* Removes the current task from all its sets at exit, or from the unprivileged ones at exec. */
static __always_inline void detach_current_task(u32 type)
{
	bool exec = type == PERF_COUNTER_RECORD_DETACH;
	struct pctr_context *context, *next;
	struct pctr_set *set;
	u64 leaving;

	/* Lock even without a context, to serialize with a concurrent attach. */
	spin_lock_irq(pctr_get_siglock(current));
	context = pctr_get_task_context(current);
	next = exec ? context->secure_exec : NULL;
	/* Both contexts were published together. */
	RCU_INIT_POINTER(current->perf_counter_context, next);
	spin_unlock_irq(pctr_get_siglock(current));
	if (!context)
		return;

	/* No attach can follow, so the per-task counts are private after this sched-out. */
	pctr_reschedule_current();

	leaving = context->members & ~(next ? next->members : 0);
	if (exec)
		count_detach(context, leaving);
	else if (perf_counter_key_enabled(PERF_COUNTER_KEY_USAGE))
		pctr_usage_save();
	if (context->recorded)
		write_task_records(context, context->recorded & leaving, type, current, NULL);
	if (unlikely(rcu_access_pointer(current->perf_counter_task_counts)))
		pctr_task_counts_free(&current->perf_counter_task_counts,
				      exec ? is_privileged : NULL);
	if (perf_counter_key_enabled(PERF_COUNTER_KEY_SNAPSHOT)) {
		pctr_for_each_set(set, context, leaving)
			pctr_update_live_peak(set);
	}
	pctr_for_each_set(set, context, leaving) {
		if (atomic_dec_and_test(&set->members.nr_live))
			wake_up_interruptible_all(&set->members.wait);
	}
	if (!next)
		pctr_context_put(context);
}

/* PF_EXITING is set, which prevents an attach. */
void __perf_counter_exit(void)
{
	if (perf_counter_key_enabled(PERF_COUNTER_KEY_SNAPSHOT))
		pctr_update_peaks_on_exit();
	detach_current_task(PERF_COUNTER_RECORD_EXIT);
}

/* The current task has just swapped ids with @old_leader. */
void perf_counter_exec_leader(struct task_struct *old_leader)
{
	struct pid *old_pid = task_pid(old_leader);
	struct pctr_context *context;
	struct pctr_set *set;

	emit_task_event(PERF_COUNTER_RECORD_LEADER, current, old_leader);

	guard(rcu)();
	context = pctr_get_task_context(current);
	pctr_for_each_set(set, context, context ? context->members : 0) {
		if (pctr_set_is_dead(set) || READ_ONCE(set->members.target_pid) != old_pid)
			continue;
		WRITE_ONCE(set->members.target_pid, get_pid(task_pid(current)));
		put_pid(old_pid);
	}
}

/* The old address space is about to be released, and exec_update_lock prevents an attach. */
void __perf_counter_exec_mmap(void)
{
	if (perf_counter_key_enabled(PERF_COUNTER_KEY_SNAPSHOT))
		pctr_update_peaks_on_exec();
	pctr_usage_save();
}

static void write_exec_records(struct pctr_context *context, u64 mask,
			       const struct linux_binprm *bprm)
{
	struct pctr_task_event task_event = { PERF_COUNTER_RECORD_EXEC, current };
	bool needs_line = false, needs_counts = false;
	struct pctr_command_line line = {};
	struct pctr_set *set;

	pctr_for_each_set(set, context, mask) {
		needs_line |= set->config.command_line && !pctr_set_is_dead(set);
		needs_counts |= set->config.task_usage && !pctr_set_is_dead(set);
	}
	if (needs_line)
		pctr_command_line_read(&line, bprm);
	/* The sched-out brings the task's counts up to date. */
	if (needs_counts)
		pctr_reschedule_current();

	scoped_guard(rcu) {
		pctr_for_each_set(set, context, mask) {
			if (pctr_set_is_dead(set))
				continue;
			task_event.task_counts = !set->config.task_usage ? NULL :
				pctr_task_counts_find(&current->perf_counter_task_counts, set);
			task_event.command_line = set->config.command_line ? &line : NULL;
			pctr_record_write(set, &task_event);
		}
	}
	if (needs_line)
		pctr_command_line_free(&line);
}

/* The new credentials are committed, and exec_update_lock prevents an attach. */
void __perf_counter_exec(const struct linux_binprm *bprm)
{
	struct pctr_context *context = rcu_dereference_protected(current->perf_counter_context,
		lockdep_is_held(&current->signal->exec_update_lock));
	bool secure = get_dumpable(current->mm) != SUID_DUMP_USER;
	struct pctr_context *next = secure ? context->secure_exec : context->exec;

	if (perf_counter_key_enabled(PERF_COUNTER_KEY_USAGE))
		pctr_usage_clear_vfork_child();
	/* This precedes the change of context, so a set that the exec enables is still at 0. */
	if (next && next->recorded)
		write_exec_records(context, next->recorded, bprm);

	if (secure) {
		detach_current_task(PERF_COUNTER_RECORD_DETACH);
	} else if (next != context) {
		spin_lock_irq(pctr_get_siglock(current));
		rcu_assign_pointer(current->perf_counter_context, next);
		spin_unlock_irq(pctr_get_siglock(current));
		pctr_reschedule_current();
	}
}
