/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf_counter: the hooks that the rest of the kernel calls.
 * kernel/perf_counter/cpu.c explains the model.
 */
#ifndef _LINUX_PERF_COUNTER_H
#define _LINUX_PERF_COUNTER_H

#include <linux/jump_label.h>
#include <linux/percpu.h>
#include <linux/ptrace.h>
#include <linux/sched.h>

struct cgroup;
struct css_set;
struct linux_binprm;

enum perf_counter_fault {
	PERF_COUNTER_FAULT_ANY,
	PERF_COUNTER_FAULT_MINOR,
	PERF_COUNTER_FAULT_MAJOR,
	PERF_COUNTER_NR_FAULTS
};

#ifdef CONFIG_PERF_COUNTERS

/* Each key is enabled while any set needs the hooks that it guards. */
enum perf_counter_key {
	/* The first keys are those of enum perf_counter_fault. */
	PERF_COUNTER_KEY_SWITCH = PERF_COUNTER_NR_FAULTS,
	PERF_COUNTER_KEY_CGROUP,
	PERF_COUNTER_KEY_TASK_EVENTS,	/* a set has a ring or lists its members */
	PERF_COUNTER_KEY_SNAPSHOT,	/* a set has a snapshot event */
	PERF_COUNTER_KEY_USAGE,		/* a set has PERF_COUNTER_TASK_USAGE */
	PERF_COUNTER_NR_KEYS
};

extern struct static_key_false perf_counter_keys[PERF_COUNTER_NR_KEYS];

#define perf_counter_key_enabled(key) static_branch_unlikely(&perf_counter_keys[key])

struct perf_counter_faults {
	u64 kernel, user;
};

DECLARE_PER_CPU(struct perf_counter_faults, perf_counter_faults[PERF_COUNTER_NR_FAULTS]);

void __perf_counter_switch(void);
int __perf_counter_fork_prepare(struct task_struct *child, u64 clone_flags);
int __perf_counter_fork_commit(struct task_struct *child, u64 clone_flags);
void __perf_counter_fork_done(struct task_struct *child);
void perf_counter_fork_abort(struct task_struct *child);
void perf_counter_exec_leader(struct task_struct *old_leader);
void __perf_counter_exec(const struct linux_binprm *bprm);
void __perf_counter_exit(void);
void __perf_counter_exec_mmap(void);
void __perf_counter_unmap(struct mm_struct *mm);
void __perf_counter_cgroup_attach(struct task_struct *task, struct cgroup *to);
void __perf_counter_css_set_move(struct task_struct *task, struct css_set *from_cset,
				 struct css_set *to_cset);
void perf_counter_cgroup_moved(void);

static inline bool perf_counter_has_context(struct task_struct *task)
{
	return unlikely(rcu_access_pointer(task->perf_counter_context));
}

/* Returns whether @task has changed CPUs since the last call. */
static inline bool perf_counter_check_migration(struct task_struct *task)
{
	if (likely(task->perf_counter_migrations == task->se.nr_migrations))
		return false;
	task->perf_counter_migrations = task->se.nr_migrations;
	return true;
}

static __always_inline void perf_counter_switch(void)
{
	if (perf_counter_key_enabled(PERF_COUNTER_KEY_SWITCH))
		__perf_counter_switch();
	else	/* Otherwise the next set to open would count earlier migrations. */
		perf_counter_check_migration(current);
}

static __always_inline void perf_counter_fault(enum perf_counter_fault kind,
					       struct pt_regs *regs)
{
	u64 __percpu *count;
	unsigned long flags;

	if (!perf_counter_key_enabled(kind))
		return;

	count = &perf_counter_faults[kind].user;
	if (unlikely(!user_mode(regs)))
		count = &perf_counter_faults[kind].kernel;

	/* On other architectures this_cpu_inc() costs more than masking interrupts. */
	if (IS_ENABLED(CONFIG_X86)) {
		this_cpu_inc(*count);
	} else {
		local_irq_save(flags);
		__this_cpu_inc(*count);
		local_irq_restore(flags);
	}
}

static __always_inline void perf_counter_fault_done(bool major, struct pt_regs *regs)
{
	if (major)
		perf_counter_fault(PERF_COUNTER_FAULT_MAJOR, regs);
	else
		perf_counter_fault(PERF_COUNTER_FAULT_MINOR, regs);
}

static inline int perf_counter_fork_prepare(struct task_struct *child, u64 clone_flags)
{
	/* These are copies of the parent's, without a reference. */
	RCU_INIT_POINTER(child->perf_counter_context, NULL);
	RCU_INIT_POINTER(child->perf_counter_task_counts, NULL);
	child->perf_counter_migrations = 0;

	if (!rcu_access_pointer(current->perf_counter_task_counts))
		return 0;
	return __perf_counter_fork_prepare(child, clone_flags);
}

static inline int perf_counter_fork_commit(struct task_struct *child, u64 clone_flags)
{
	if (!perf_counter_has_context(current))
		return 0;
	return __perf_counter_fork_commit(child, clone_flags);
}

static __always_inline void perf_counter_fork_done(struct task_struct *child)
{
	if (perf_counter_key_enabled(PERF_COUNTER_KEY_TASK_EVENTS) &&
	    perf_counter_has_context(child))
		__perf_counter_fork_done(child);
}

static inline void perf_counter_exec(const struct linux_binprm *bprm)
{
	if (perf_counter_has_context(current))
		__perf_counter_exec(bprm);
}

static __always_inline void perf_counter_exit(void)
{
	/* While the key is enabled, an attach may be in progress. */
	if (perf_counter_key_enabled(PERF_COUNTER_KEY_SWITCH) || perf_counter_has_context(current))
		__perf_counter_exit();
}

static __always_inline void perf_counter_exec_mmap(void)
{
	if (perf_counter_key_enabled(PERF_COUNTER_KEY_SNAPSHOT) ||
	    perf_counter_key_enabled(PERF_COUNTER_KEY_USAGE))
		__perf_counter_exec_mmap();
}

static __always_inline void perf_counter_unmap(struct mm_struct *mm)
{
	if (perf_counter_key_enabled(PERF_COUNTER_KEY_SNAPSHOT))
		__perf_counter_unmap(mm);
}

static __always_inline void perf_counter_cgroup_attach(struct task_struct *task, struct cgroup *to)
{
	if (perf_counter_key_enabled(PERF_COUNTER_KEY_SNAPSHOT))
		__perf_counter_cgroup_attach(task, to);
}

static __always_inline void perf_counter_css_set_move(struct task_struct *task,
						      struct css_set *from, struct css_set *to)
{
	if (perf_counter_key_enabled(PERF_COUNTER_KEY_SNAPSHOT))
		__perf_counter_css_set_move(task, from, to);
}

#else /* !CONFIG_PERF_COUNTERS */

static inline void perf_counter_switch(void) { }
static inline void perf_counter_fault(enum perf_counter_fault kind, struct pt_regs *regs) { }
static inline void perf_counter_fault_done(bool major, struct pt_regs *regs) { }
static inline int perf_counter_fork_prepare(struct task_struct *child, u64 flags) { return 0; }
static inline int perf_counter_fork_commit(struct task_struct *child, u64 flags) { return 0; }
static inline void perf_counter_fork_done(struct task_struct *child) { }
static inline void perf_counter_fork_abort(struct task_struct *child) { }
static inline void perf_counter_exec_leader(struct task_struct *old_leader) { }
static inline void perf_counter_exec(const struct linux_binprm *bprm) { }
static inline void perf_counter_exit(void) { }
static inline void perf_counter_exec_mmap(void) { }
static inline void perf_counter_unmap(struct mm_struct *mm) { }
static inline void perf_counter_cgroup_attach(struct task_struct *task, struct cgroup *to) { }
static inline void perf_counter_css_set_move(struct task_struct *task, struct css_set *from,
					     struct css_set *to) { }
static inline void perf_counter_cgroup_moved(void) { }

#endif /* CONFIG_PERF_COUNTERS */

#ifdef CONFIG_PERF_COUNTERS_PERF_EVENTS
void perf_counter_notify_pmu_full(void);
void perf_counter_notify_rotation(void);
void perf_counter_notify_user_access(void);
#else
static inline void perf_counter_notify_pmu_full(void) { }
static inline void perf_counter_notify_rotation(void) { }
static inline void perf_counter_notify_user_access(void) { }
#endif

#ifdef CONFIG_PERF_COUNTERS_ARM_PMUV3
void perf_counter_switch_guest(bool entering);
#else
static inline void perf_counter_switch_guest(bool entering) { }
#endif

#endif /* _LINUX_PERF_COUNTER_H */
