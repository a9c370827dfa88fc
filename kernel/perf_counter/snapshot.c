// SPDX-License-Identifier: GPL-2.0
/*
 * perf_counter: snapshot events (live-tasks and rss) and their peaks.
 *
 * live-tasks is a counter.  rss is summed over the members when it is read: a
 * task set lists its members, and a cgroup set iterates over its subtree.
 *
 * The peak of rss is the maximum of:
 *
 * - every sum that a reader computes;
 * - a member's own RSS just before it unmaps memory, calls exec or exits;
 * - the sum at those points, if the member's page faults amortize its cost;
 * - a member's mm->hiwater_rss, which also covers reclaim, unless that value
 *   may date from before the member joined the set.
 */

#include <linux/cgroup.h>
#include <linux/mm.h>
#include <linux/perf_counter.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/sort.h>

#ifdef CONFIG_CGROUPS
#include "../cgroup/cgroup-internal.h"
#endif

#include "sched.h"
#include "set.h"

/* @mm only identifies an address space, and is never dereferenced. */
struct mm_rss {
	const void *mm;
	unsigned long pages;
};

/**
 * struct rss_sum - the state of one summation over the members of a set
 * @entries: the address spaces found, possibly with duplicates.
 * @nr_entries: the number of valid @entries.
 * @capacity: the number of allocated @entries.
 * @include_pending: also sum members that are waiting for their exec.
 */
struct rss_sum {
	struct mm_rss *entries;
	size_t nr_entries;
	size_t capacity;
	bool include_pending;
};

/* Called under RCU and task_lock(), for a user task that has an address space. */
typedef void (*member_fn)(struct pctr_set *set, struct task_struct *task, void *data);

static void update_maximum(atomic_long_t *maximum, long value)
{
	long old = atomic_long_read(maximum);

	while (old < value && !atomic_long_try_cmpxchg_relaxed(maximum, &old, value))
		;
}

/*
 * Call before decrementing the number of members.  Each maximum of that number
 * either precedes a decrement or is the current value, so fork need not track it.
 */
void pctr_update_live_peak(struct pctr_set *set)
{
	update_maximum(&set->members.peaks.live_tasks, atomic_read(&set->members.nr_live));
}

/* Returns whether @task has an address space, and so whether @fn was called. */
static bool visit_member(struct pctr_set *set, struct task_struct *task, member_fn fn, void *data)
{
	bool has_mm;

	task_lock(task);
	has_mm = task->mm && !(task->flags & PF_KTHREAD);
	if (has_mm)
		fn(set, task, data);
	task_unlock(task);
	return has_mm;
}

/* Visits @task or, if it has exited, another thread of its process. */
static void visit_process(struct pctr_set *set, struct task_struct *task, member_fn fn)
{
	struct task_struct *thread;

	guard(rcu)();
	if (visit_member(set, task, fn, NULL) || !pid_alive(task))
		return;
	for_each_thread(task, thread) {
		if (visit_member(set, thread, fn, NULL))
			return;
	}
}

#ifdef CONFIG_CGROUPS
/* Iterates over the sets that count @leaf, stopping at the first ancestor of @exclude. */
#define for_each_cgroup_set(set, leaf, exclude)						\
	for (struct cgroup *__cgroup = (leaf);						\
	     __cgroup && !is_in_subtree(exclude, __cgroup); __cgroup = cgroup_parent(__cgroup)) \
		hlist_for_each_entry_rcu(set, &__cgroup->perf_counter_sets, resources.node)

static bool is_in_subtree(struct cgroup *cgroup, struct cgroup *root)
{
	return cgroup && cgroup_is_descendant(cgroup, root);
}

static void visit_cgroup_members(struct pctr_set *set, member_fn fn, void *data)
{
	struct cgroup_subsys_state *css;
	struct task_struct *task;
	struct css_task_iter iter;

	css_for_each_descendant_pre(css, &set->config.cgroup->self) {
		css_task_iter_start(css, 0, &iter);
		while ((task = css_task_iter_next(&iter)))
			visit_member(set, task, fn, data);
		css_task_iter_end(&iter);
	}
}

/* A removed cgroup is visited too, until its last reference is dropped. */
static unsigned int get_nr_descendants(const struct pctr_set *set)
{
	struct cgroup *cgroup = set->config.cgroup;

	if (!cgroup)
		return 0;
	return READ_ONCE(cgroup->nr_descendants) + READ_ONCE(cgroup->nr_dying_descendants);
}
#else
static void visit_cgroup_members(struct pctr_set *set, member_fn fn, void *data) { }
static unsigned int get_nr_descendants(const struct pctr_set *set) { return 0; }
#endif

static void visit_members(struct pctr_set *set, member_fn fn, void *data)
{
	struct pctr_task_counts *member;

	guard(rcu)();
	if (set->config.cgroup) {
		visit_cgroup_members(set, fn, data);
		return;
	}
	list_for_each_entry_rcu(member, &set->members.list, node)
		visit_member(set, member->task, fn, data);
}

/* Returns the most pages that @mm is known to have had while in @set. */
static unsigned long get_peak_rss(struct pctr_set *set, struct mm_struct *mm)
{
	unsigned long hiwater = READ_ONCE(mm->hiwater_rss), pages = get_mm_rss(mm);

	if (hiwater > atomic_long_read(&set->members.peaks.stale_hiwater))
		return max(hiwater, pages);
	return pages;
}

static void exclude_hiwater(struct pctr_set *set, struct task_struct *task, void *unused)
{
	unsigned long hiwater = READ_ONCE(task->mm->hiwater_rss);

	if (hiwater > get_mm_rss(task->mm))
		update_maximum(&set->members.peaks.stale_hiwater, hiwater);
}

/* Call before @task joins @set, so that its earlier high-water mark is ignored. */
void pctr_exclude_hiwater_rss(struct pctr_set *set, struct task_struct *task)
{
	if (set->events.rss_mask)
		visit_process(set, task, exclude_hiwater);
}

/* Whether @set, which is @bit in the masks of @context, waits for the task's exec. */
static bool is_exec_pending(const struct pctr_set *set, const struct pctr_context *context, u64 bit)
{
	return context->awaiting_exec & bit && READ_ONCE(set->state) != PCTR_ON;
}

static void add_member_rss(struct pctr_set *set, struct task_struct *task, void *data)
{
	struct rss_sum *sum = data;
	struct mm_rss *entry = &sum->entries[sum->nr_entries];
	bool pending = false;
	unsigned long peak;

	if (sum->nr_entries == sum->capacity || (sum->nr_entries && entry[-1].mm == task->mm))
		return;
	*entry = (struct mm_rss){ task->mm, pctr_get_exact_rss(task->mm) };
	peak = get_peak_rss(set, task->mm);

	if (!set->config.cgroup) {
		struct pctr_context *context;
		u64 bit;

		/* Test membership last, or we might read a set-id program after its detach. */
		smp_rmb();
		context = pctr_get_task_context(task);
		bit = pctr_context_find_set(context, set);
		if (!bit)
			return;
		pending = is_exec_pending(set, context, bit);
	}
	if (!pending)
		update_maximum(&set->members.peaks.rss, peak);
	if (!pending || sum->include_pending)
		sum->nr_entries++;
}

static int compare_mm(const void *a, const void *b)
{
	const struct mm_rss *left = a, *right = b;

	return (left->mm > right->mm) - (left->mm < right->mm);
}

/* Returns the resident pages of all members, or -ENOMEM, and updates the peak. */
static long sum_rss(struct pctr_set *set, bool include_pending, gfp_t gfp)
{
	struct rss_sum sum = { .include_pending = include_pending };
	long pages = 0;

	do {
		kvfree(sum.entries);
		sum.nr_entries = 0;
		sum.capacity = max_t(size_t, 2 * sum.capacity,
				     atomic_read(&set->members.nr_live) + 8);
		sum.entries = kvmalloc_array(sum.capacity, sizeof(*sum.entries), gfp);
		if (!sum.entries)
			return -ENOMEM;
		visit_members(set, add_member_rss, &sum);
	} while (sum.nr_entries == sum.capacity);

	sort(sum.entries, sum.nr_entries, sizeof(*sum.entries), compare_mm, NULL);
	for (size_t i = 0; i < sum.nr_entries; i++) {
		if (!i || sum.entries[i].mm != sum.entries[i - 1].mm)
			pages += sum.entries[i].pages;
	}
	kvfree(sum.entries);
	update_maximum(&set->members.peaks.rss, pages);
	return pages;
}

/* Fills in the value of each snapshot event. */
int pctr_read_snapshots(struct pctr_set *set, struct perf_counter_value *values)
{
	long pages = set->events.rss_mask ? sum_rss(set, true, GFP_KERNEL_ACCOUNT) : 0;
	int nr_live = atomic_read(&set->members.nr_live);

	if (pages < 0)
		return pages;
	update_maximum(&set->members.peaks.live_tasks, nr_live);
	pctr_for_each_bit(i, set->events.snapshot_mask)
		values[i].value = set->events.rss_mask & BIT_ULL(i) ? pages << PAGE_SHIFT : nr_live;
	return 0;
}

int pctr_read_peaks(struct pctr_set *set, struct perf_counter_status *status)
{
	if (set->events.snapshot_mask & ~set->events.rss_mask) {
		pctr_update_live_peak(set);
		status->peak_live_tasks = atomic_long_read(&set->members.peaks.live_tasks);
	}
	if (set->events.rss_mask) {
		if (sum_rss(set, false, GFP_KERNEL_ACCOUNT) < 0)
			return -ENOMEM;
		status->peak_rss = atomic_long_read(&set->members.peaks.rss) << PAGE_SHIFT;
	}
	return 0;
}

void pctr_reset_peaks(struct pctr_set *set)
{
	if (set->events.rss_mask)
		visit_members(set, exclude_hiwater, NULL);
	atomic_long_set(&set->members.peaks.rss, 0);
	atomic_long_set(&set->members.peaks.live_tasks, 0);
}

static void update_set_peak(struct pctr_set *set, unsigned long pages, unsigned long budget)
{
	unsigned long nr_visits = atomic_read(&set->members.nr_live) + get_nr_descendants(set);

	update_maximum(&set->members.peaks.rss, max(pages, get_peak_rss(set, current->mm)));
	if (budget >= nr_visits * num_online_cpus() * PCTR_RSS_SUM_COST_PAGES)
		sum_rss(set, false, GFP_NOWAIT | __GFP_NOWARN);
}

/**
 * update_peaks() - update the peak RSS of every set that counts the current task
 * @pages: a lower bound for the peak, or 0.
 * @budget: pages whose faults have not yet amortized a sum over the members.
 */
static void update_peaks(unsigned long pages, unsigned long budget)
{
	struct pctr_context *context;
	struct pctr_set *set;

	if (!current->mm || current->flags & PF_KTHREAD)
		return;

	guard(rcu)();
	context = pctr_get_task_context(current);
	pctr_for_each_bit(i, context ? context->listed : 0) {
		set = context->table->sets[i];
		if (set->events.rss_mask && !pctr_set_is_dead(set) &&
		    !is_exec_pending(set, context, BIT_ULL(i)))
			update_set_peak(set, pages, budget);
	}
#ifdef CONFIG_CGROUPS
	for_each_cgroup_set(set, task_dfl_cgroup(current), NULL) {
		if (set->events.rss_mask)
			update_set_peak(set, pages, budget);
	}
#endif
}

/* The current task is about to drop its address space; @last if no other thread lives. */
static void update_peaks_on_release(bool last)
{
	struct mm_struct *mm = current->mm;
	unsigned long pages = 0;

	/* After vfork the parent keeps the pages, so they amortize nothing. */
	if (mm && last && atomic_read(&mm->mm_users) <= data_race(get_nr_threads(current)))
		pages = pctr_get_exact_rss(mm);
	update_peaks(pages, pages);
}

void pctr_update_peaks_on_exit(void)
{
	update_peaks_on_release(!atomic_read(&current->signal->live));
}

void pctr_update_peaks_on_exec(void)
{
	update_peaks_on_release(true);
}

/* Runs before update_hiwater_rss(), so growth since the last unmap is still visible. */
void __perf_counter_unmap(struct mm_struct *mm)
{
	if (mm == current->mm)
		update_peaks(0, max_t(long, get_mm_rss(mm) - READ_ONCE(mm->hiwater_rss), 0));
}

#ifdef CONFIG_CGROUPS
/* Adds @set to its cgroup, with a count of tasks that no fork, exit or move can miss. */
void pctr_link_cgroup_set(struct pctr_set *set)
{
	struct cgroup_subsys_state *css;

	guard(rcu)();
	spin_lock_irq(&css_set_lock);
	if (set->events.snapshot_mask) {
		css_for_each_descendant_pre(css, &set->config.cgroup->self)
			atomic_add(__cgroup_task_count(css->cgroup), &set->members.nr_live);
	}
	hlist_add_head_rcu(&set->resources.node, &set->config.cgroup->perf_counter_sets);
	spin_unlock_irq(&css_set_lock);
}

/* Under css_set_lock.  @from_cset is NULL in a fork, and @to_cset in an exit. */
void __perf_counter_css_set_move(struct task_struct *task, struct css_set *from_cset,
				 struct css_set *to_cset)
{
	struct cgroup *from = from_cset ? from_cset->dfl_cgrp : NULL;
	struct cgroup *to = to_cset ? to_cset->dfl_cgrp : NULL;
	struct pctr_set *set;

	guard(rcu)();
	for_each_cgroup_set(set, from, to) {
		if (!set->events.snapshot_mask)
			continue;
		pctr_update_live_peak(set);
		atomic_dec(&set->members.nr_live);
	}
	for_each_cgroup_set(set, to, from) {
		if (set->events.snapshot_mask)
			atomic_inc(&set->members.nr_live);
	}

	/* CLONE_INTO_CGROUP with CLONE_VM brings in an existing address space. */
	if (from || !task->mm)
		return;
	for_each_cgroup_set(set, to, task_dfl_cgroup(current)) {
		if (set->events.rss_mask)
			exclude_hiwater(set, task, NULL);
	}
}

static void include_hiwater(struct pctr_set *set, struct task_struct *task, void *unused)
{
	update_maximum(&set->members.peaks.rss, get_peak_rss(set, task->mm));
}

/* @task, and possibly its whole process, is about to migrate to @to. */
void __perf_counter_cgroup_attach(struct task_struct *task, struct cgroup *to)
{
	struct pctr_set *set;
	struct cgroup *from;

	guard(rcu)();
	from = task_dfl_cgroup(task);
	for_each_cgroup_set(set, to, from)
		pctr_exclude_hiwater_rss(set, task);
	for_each_cgroup_set(set, from, to) {
		if (set->events.rss_mask)
			visit_process(set, task, include_hiwater);
	}
}
#endif
