// SPDX-License-Identifier: GPL-2.0
/* perf_counter: creating, enabling, resetting and closing a counter set. */

#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/perf_counter.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "event.h"
#include "sched.h"
#include "set.h"

/* When this returns, every CPU uses the new state. */
static void change_state(struct pctr_set *set, enum pctr_state state)
{
	lockdep_assert_cpus_held();

	/* The release publishes the zeroed totals of a reset to pctr_set_sched_in(). */
	smp_store_release(&set->state, state);
	/* Pairs with pctr_set_sched_in(): it sees the state, or we see it scheduled in. */
	smp_mb();
	pctr_reschedule_set(set);
}

void pctr_set_enable(struct pctr_set *set, bool enable)
{
	guard(mutex)(&set->control.mutex);
	guard(cpus_read_lock)();

	change_state(set, enable ? PCTR_ON : PCTR_OFF);
}

/* The set is disabled during the reset, so that per-task counts still sum to the totals. */
void pctr_set_reset(struct pctr_set *set)
{
	enum pctr_state state;
	unsigned int cpu;

	guard(mutex)(&set->control.mutex);
	guard(cpus_read_lock)();

	state = set->state;
	change_state(set, PCTR_OFF);
	for_each_cpu(cpu, set->config.cpus)
		pctr_counts_clear(&per_cpu_ptr(set->pcpu, cpu)->counts, set->events.nr);
	WRITE_ONCE(set->control.reset_seq, set->control.reset_seq + 1);
	change_state(set, state);
	pctr_reset_peaks(set);
}

/* Frees what a CPU or a member may still use after it has seen the set alive. */
static void free_set_rcu(struct rcu_head *rcu)
{
	struct pctr_set *set = container_of(rcu, struct pctr_set, rcu);

	free_percpu(set->pcpu);
	free_cpumask_var(set->config.cpus);
	free_cpumask_var(set->used_cpus);
	put_pid(set->members.target_pid);
	put_pid_ns(set->config.pid_ns);
	put_cred(set->config.opener);
	pctr_set_put(set);
}

static void release_unused_resources(struct work_struct *work)
{
	bool freed;

	/* Drop the locks after each hardware event, so that an open waits for one at most. */
	do {
		guard(pctr_global)();
		pctr_hook_keys_disable_unused();
		freed = pctr_hw_events_free_one();
	} while (freed);
}

static DECLARE_DELAYED_WORK(release_work, release_unused_resources);

static void release_resources(struct pctr_set *set)
{
	bool any_unused = pctr_events_unbind(set);

	if (pctr_hook_keys_put(set->resources.keys) || any_unused)
		queue_delayed_work(system_unbound_wq, &release_work, PCTR_RELEASE_DELAY);
	pctr_quota_uncharge(set->resources.quota, PCTR_SETS, 1);
}

/* Also undoes a partially failed open.  It does not wait for a grace period. */
void pctr_set_close(struct pctr_set *set)
{
	if (set->resources.quota) {
		guard(pctr_global)();

		/* Unpublish the set, and wait until every CPU has scheduled it out. */
		hlist_del_init_rcu(&set->resources.node);
		change_state(set, PCTR_DEAD);
		release_resources(set);
	}

	pctr_ring_free(&set->ring);
#ifdef CONFIG_CGROUPS
	if (set->config.cgroup)
		cgroup_put(set->config.cgroup);
#endif
	kfree(set->events.array);
	call_rcu(&set->rcu, free_set_rcu);
}

static enum pctr_state get_initial_state(u32 flags)
{
	if (flags & PERF_COUNTER_ENABLE_ON_EXEC)
		return PCTR_ON_AFTER_EXEC;
	return flags & PERF_COUNTER_DISABLED ? PCTR_OFF : PCTR_ON;
}

static void init_config(struct pctr_set_config *config, const struct perf_counter_attr *attr)
{
	config->target = attr->target;
	config->per_task = attr->flags & PERF_COUNTER_PER_TASK;
	config->task_usage = attr->flags & PERF_COUNTER_TASK_USAGE;
	config->command_line = attr->flags & PERF_COUNTER_COMMAND_LINE;
	config->enable_on_exec = attr->flags & PERF_COUNTER_ENABLE_ON_EXEC;
	config->privileged = pctr_may_count_any_task();
	if (attr->flags & PERF_COUNTER_INHERIT)
		config->scope = PCTR_SCOPE_TREE;
	else if (attr->target == PERF_COUNTER_TARGET_PROCESS)
		config->scope = PCTR_SCOPE_PROCESS;
	config->pid_ns = get_pid_ns(task_active_pid_ns(current));
	if (config->task_usage || config->command_line)
		config->opener = get_current_cred();
}

static int init_set(struct pctr_set *set, const struct perf_counter_attr *attr,
		    const struct cpumask *cpus)
{
	unsigned int n = attr->nr_events;

	set->state = get_initial_state(attr->flags);
	set->events.nr = n;
	init_config(&set->config, attr);
	mutex_init(&set->control.mutex);
	spin_lock_init(&set->members.lock);
	INIT_LIST_HEAD(&set->members.list);
	init_waitqueue_head(&set->members.wait);
	refcount_set(&set->refs, 1);

	set->events.array = kzalloc(n * sizeof(*set->events.array) +
				    2 * n * sizeof(*set->control.buffer) +
				    (n + 1) * sizeof(*set->events.hw_cpu), GFP_KERNEL_ACCOUNT);
	set->pcpu = pctr_set_cpu_alloc(n);
	if (!set->events.array || !set->pcpu ||
	    !alloc_cpumask_var(&set->config.cpus, GFP_KERNEL_ACCOUNT) ||
	    !zalloc_cpumask_var(&set->used_cpus, GFP_KERNEL_ACCOUNT))
		return -ENOMEM;
	set->control.buffer = (void *)&set->events.array[n];
	set->events.hw_cpu = (void *)&set->control.buffer[2 * n];
	cpumask_copy(set->config.cpus, cpus);

	return pctr_ring_init(&set->ring, attr->ring_size, attr->ring_wakeup);
}

/* Acquires the quota, the hardware events and the hook keys. */
static int acquire_resources(struct pctr_set *set, struct perf_counter_event *events)
{
	struct pctr_quota *quota;
	int err;

	guard(pctr_global)();

	quota = pctr_quota_charge(PCTR_SETS, 1);
	if (IS_ERR(quota))
		return PTR_ERR(quota);
	set->resources.quota = quota;

	err = pctr_events_bind(set, events);
	if (err)
		return err;

	set->resources.keys = pctr_events_get_keys(events, set->events.nr) |
			      BIT(PERF_COUNTER_KEY_SWITCH);
	if (set->config.target == PERF_COUNTER_TARGET_CGROUP)
		set->resources.keys |= BIT(PERF_COUNTER_KEY_CGROUP);
	if (set->events.snapshot_mask)
		set->resources.keys |= BIT(PERF_COUNTER_KEY_SNAPSHOT);
	if (set->ring.size || pctr_set_lists_members(set))
		set->resources.keys |= BIT(PERF_COUNTER_KEY_TASK_EVENTS);
	if (set->config.task_usage)
		set->resources.keys |= BIT(PERF_COUNTER_KEY_USAGE);
	pctr_hook_keys_get(set->resources.keys);
	return 0;
}

/**
 * pctr_set_create() - create a set that has no target yet
 * @attr: validated, and permitted except for access to a target task.
 * @events: validated and permitted.  On failure, @error is set in each event
 *	that caused it.
 * @cpus: the CPUs to count on; all possible CPUs for a task target.
 *
 * Return: the set, or an error pointer.
 */
struct pctr_set *pctr_set_create(const struct perf_counter_attr *attr,
				 struct perf_counter_event *events, const struct cpumask *cpus)
{
	struct pctr_set *set = kzalloc(sizeof(*set), GFP_KERNEL_ACCOUNT);
	int err;

	if (!set)
		return ERR_PTR(-ENOMEM);

	err = init_set(set, attr, cpus);
	if (!err)
		err = acquire_resources(set, events);
	if (err) {
		pctr_set_close(set);
		return ERR_PTR(err);
	}
	return set;
}
