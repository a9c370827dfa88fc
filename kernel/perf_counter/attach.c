// SPDX-License-Identifier: GPL-2.0
/*
 * perf_counter: attaching a set to threads, processes, a cgroup or CPUs.
 *
 * A thread's context is replaced under siglock, where nothing can be allocated.
 * Each pass over the threads replaces the contexts whose successor exists, and
 * lists the others for allocation before the next pass.  The loop terminates
 * however fast threads are created, because a new thread inherits either the
 * set or one of a finite number of old contexts.
 */

#include <linux/cgroup.h>
#include <linux/pid.h>
#include <linux/rculist.h>

#include "event.h"
#include "sched.h"
#include "set.h"

/**
 * struct attach_state - the state of one attach to a thread or a process
 * @set: the set to attach.
 * @empty_context: used as the old context of a task that has none.
 * @replaced: the old contexts found so far, newest first, each with a
 *	reference.
 * @preallocated: per-task counts for threads that are not attached yet.
 * @nr_pending: threads that the last pass could not attach.
 * @found: whether any thread was alive.
 * @cpus: the CPUs on which attached threads may be running.
 */
struct attach_state {
	struct pctr_set *set;
	struct pctr_context empty_context;
	struct pctr_context *replaced;
	struct pctr_task_counts __rcu *preallocated;
	unsigned int nr_pending;
	bool found;
	cpumask_var_t cpus;
};

/* The successor of a context that is in @replaced, until the real one is allocated. */
#define SUCCESSOR_PENDING ERR_PTR(-EAGAIN)

static bool is_alive(const struct pctr_set *set)
{
	return !pctr_set_is_dead(set);
}

static void attach_thread(struct attach_state *state, struct task_struct *task)
{
	struct pctr_context *context = pctr_get_task_context(task);
	struct pctr_context *old = context ?: &state->empty_context;
	bool listed = pctr_set_lists_members(state->set);

	if (task->flags & PF_EXITING)
		return;
	state->found = true;
	if (pctr_context_find_set(context, state->set))
		return;

	if (!old->successor) {
		old->successor = SUCCESSOR_PENDING;
		old->next_replaced = state->replaced;
		state->replaced = context ? pctr_context_get(context) : old;
	}
	if (old->successor == SUCCESSOR_PENDING ||
	    (listed && !rcu_access_pointer(state->preallocated))) {
		state->nr_pending++;
		return;
	}

	/* The new context omits dead sets, so their per-task counts are freed. */
	pctr_task_counts_free(&task->perf_counter_task_counts, is_alive);
	if (listed) {
		pctr_task_counts_move_one(&state->preallocated, &task->perf_counter_task_counts);
		if (READ_ONCE(task->vfork_done))
			pctr_usage_mark_vfork_child(task);
		pctr_task_counts_publish(task);
	}
	atomic_inc(&state->set->members.nr_live);
	rcu_assign_pointer(task->perf_counter_context, pctr_context_get(old->successor));
	if (context)
		pctr_context_put(context);

	/*
	 * Pairs with the barrier at the start of __schedule(): a task that is
	 * switched in on any other CPU than this one sees its new context.
	 */
	smp_mb();
	__cpumask_set_cpu(task_cpu(task), state->cpus);
}

static int attach_threads(struct attach_state *state, struct task_struct *task)
{
	struct task_struct *thread;
	unsigned long flags;

	if (!lock_task_sighand(task, &flags))
		return -ESRCH;
	state->nr_pending = 0;
	if (state->set->config.target == PERF_COUNTER_TARGET_THREAD) {
		attach_thread(state, task);
	} else {
		guard(rcu)();
		for_each_thread(task, thread)
			attach_thread(state, thread);
	}
	unlock_task_sighand(task, &flags);
	return 0;
}

static int preallocate_task_counts(struct attach_state *state, unsigned int n)
{
	int err = 0;

	while (pctr_set_lists_members(state->set) && !err && n--)
		err = pctr_task_counts_alloc(&state->preallocated, state->set);
	return err;
}

static int allocate_for_pending(struct attach_state *state)
{
	struct pctr_context *old;

	for (old = state->replaced; old && old->successor == SUCCESSOR_PENDING;
	     old = old->next_replaced) {
		old->successor = pctr_context_extend(old, state->set);
		if (IS_ERR(old->successor))
			return PTR_ERR(old->successor);
	}

	if (rcu_access_pointer(state->preallocated))
		return 0;
	/* Allocate twice the need, in case threads are still being created. */
	return preallocate_task_counts(state, 2 * state->nr_pending);
}

static void finish_attach(struct attach_state *state)
{
	struct pctr_context *old, *next;

	/* A CPU caches the address of an old context, so update it before that is freed. */
	pctr_reschedule_cpus(state->cpus);

	for (old = state->replaced; old; old = next) {
		next = old->next_replaced;
		if (!IS_ERR(old->successor))
			pctr_context_put(old->successor);
		old->successor = NULL;
		if (old != &state->empty_context)
			pctr_context_put(old);
	}
	pctr_task_counts_free(&state->preallocated, NULL);
	free_cpumask_var(state->cpus);
}

static int install_contexts(struct pctr_set *set, struct task_struct *task)
{
	bool single_thread = set->config.target == PERF_COUNTER_TARGET_THREAD;
	struct attach_state state = { .set = set };
	int err;

	if (!zalloc_cpumask_var(&state.cpus, GFP_KERNEL))
		return -ENOMEM;

	/* Allocate most of the memory before taking the global mutex. */
	err = preallocate_task_counts(&state, single_thread ? 1 : get_nr_threads(task));

	guard(mutex)(&pctr_mutex);
	do {
		err = err ?: allocate_for_pending(&state) ?: attach_threads(&state, task);
	} while (!err && state.nr_pending);
	finish_attach(&state);

	return err ?: state.found ? 0 : -ESRCH;
}

/* Threads can differ in their credentials, so each one that lives is checked. */
static int check_thread_permissions(struct pctr_set *set, struct task_struct *task)
{
	struct task_struct *thread;
	int err;

	if (set->config.target == PERF_COUNTER_TARGET_THREAD)
		return pctr_check_task_permission(task);

	guard(rcu)();
	/*
	 * A thread that the iteration misses has the credentials of one that was
	 * checked, so exiting threads must be checked too.
	 */
	for_each_thread(task, thread) {
		err = pctr_check_task_permission(thread);
		if (err)
			return err;
	}
	return 0;
}

static int attach_task(struct pctr_set *set, struct task_struct *task)
{
	int err = down_read_killable(&task->signal->exec_update_lock);

	if (err)
		return err;
	err = check_thread_permissions(set, task);
	if (!err) {
		pctr_exclude_hiwater_rss(set, task);
		err = install_contexts(set, task);
	}
	up_read(&task->signal->exec_update_lock);
	return err;
}

static enum pid_type get_pid_type(const struct pctr_set *set)
{
	return set->config.target == PERF_COUNTER_TARGET_THREAD ? PIDTYPE_PID : PIDTYPE_TGID;
}

static struct pid *get_target_pid(const struct pctr_set *set, pid_t id)
{
	return id ? find_get_pid(id) : get_task_pid(current, get_pid_type(set));
}

static int attach_by_pid(struct pctr_set *set, struct pid *pid)
{
	struct task_struct *task, *tried = NULL;
	int err = -ESRCH;

	/* An exec in another thread transfers the id to that thread, so retry with it. */
	while (err == -ESRCH && (task = get_pid_task(pid, get_pid_type(set)))) {
		bool same = task == tried;

		if (tried)
			put_task_struct(tried);
		tried = task;
		if (same)
			break;
		err = attach_task(set, task);
	}
	if (tried)
		put_task_struct(tried);
	return err;
}

/* Adds a thread or a process to a set that already has a target. */
int pctr_attach_id(struct pctr_set *set, int id)
{
	struct pid *pid = get_target_pid(set, id);
	int err = attach_by_pid(set, pid);

	put_pid(pid);
	return err;
}

static int attach_first_id(struct pctr_set *set, int id)
{
	struct pid *pid = get_target_pid(set, id);
	int err;

	/* The target's exec may drop the set's reference as soon as it is attached. */
	set->members.target_pid = get_pid(pid);
	err = attach_by_pid(set, pid);
	put_pid(pid);
	return err;
}

static int attach_cpus(struct pctr_set *set)
{
	guard(pctr_global)();

	hlist_add_head_rcu(&set->resources.node, &pctr_cpu_sets);
	pctr_reschedule_cpus(set->config.cpus);
	return 0;
}

static int attach_cgroup(struct pctr_set *set, int fd)
{
#ifdef CONFIG_CGROUPS
	struct cgroup *cgroup = cgroup_get_from_fd(fd);

	if (IS_ERR(cgroup))
		return -EBADF;
	set->config.cgroup = cgroup;
	scoped_guard(pctr_global) {
		pctr_link_cgroup_set(set);
		pctr_reschedule_cpus(set->config.cpus);
	}
	pctr_reset_peaks(set);
	return 0;
#else
	return -EOPNOTSUPP;
#endif
}

/* After a failure, part of the target may be attached. */
static int attach_target(struct pctr_set *set, int id)
{
	switch (set->config.target) {
	case PERF_COUNTER_TARGET_CPUS:
		return attach_cpus(set);
	case PERF_COUNTER_TARGET_CGROUP:
		return attach_cgroup(set, id);
	default:
		return attach_first_id(set, id);
	}
}

/* Creates a set, as pctr_set_create() does, and attaches it to the target in @attr. */
struct pctr_set *pctr_set_open(const struct perf_counter_attr *attr,
			       struct perf_counter_event *events, const struct cpumask *cpus)
{
	struct pctr_set *set = pctr_set_create(attr, events, cpus);
	int err;

	if (IS_ERR(set))
		return set;
	err = attach_target(set, attr->id);
	if (err) {
		pctr_set_close(set);
		return ERR_PTR(err);
	}
	return set;
}
