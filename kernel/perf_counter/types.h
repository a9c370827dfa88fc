/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf_counter: the data structures of the core.  cpu.c explains the model.
 *
 * A field is constant after the open unless its description names a lock.
 */
#ifndef _PERF_COUNTER_TYPES_H
#define _PERF_COUNTER_TYPES_H

#include <linux/cpumask.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/seqlock.h>
#include <linux/slab.h>
#include <linux/wait.h>

#include "pmu/pmu.h"

/**
 * struct pctr_hw_event_cpu - a hardware event on one CPU, written only by that
 * CPU
 * @raw: monotonic across any number of starts and stops.  It includes all
 *	users' work, so it must never reach user space.
 * @counter: the driver's counter, or NULL if this CPU lacks the event or is
 *	offline.
 * @prev: the value that the driver last returned.
 * @tstamp: while the event is stopped, when @raw was last updated.
 * @read_seq: the last update of the CPU that refreshed @raw.
 * @needed_seq: the last update in which an active set needed the event.
 * @reserved_seq: the last update in which a counter was reserved for it.
 * @node: in &pctr_cpu.started_events.
 * @started: whether it is on that list.  Other CPUs may read it.
 */
struct pctr_hw_event_cpu {
	struct pctr_raw_count raw;
	struct pctr_counter *counter;
	struct pctr_raw_count prev;
	u64 tstamp;
	u64 read_seq;
	u64 needed_seq;
	u64 reserved_seq;
	struct list_head node;
	bool started;
};

/**
 * struct pctr_hw_event - a hardware event, shared by all sets that count it
 * @event: its configuration, and its key in the hash table.
 * @node: in the hash table; under pctr_mutex.
 * @users: references from live sets; under pctr_mutex.  At 0 it is freed after
 *	PCTR_RELEASE_DELAY.
 * @quota: that of the user who created it.
 * @pcpu: its state on each CPU.
 */
struct pctr_hw_event {
	struct perf_counter_event event;
	struct hlist_node node;
	unsigned int users;
	struct pctr_quota *quota;
	struct pctr_hw_event_cpu __percpu *pcpu;
};

/**
 * struct pctr_event - one event of a set
 * @raw: the per-CPU count whose deltas the set accumulates.
 * @hw_event: the hardware event that contains @raw, or NULL.
 */
struct pctr_event {
	struct pctr_raw_count __percpu *raw;
	struct pctr_hw_event *hw_event;
};

/**
 * struct pctr_counts - the totals of a set's events, for one CPU or one task
 * @seq: protects the other fields, which one CPU writes with interrupts
 *	disabled.  All zeros is a valid state, because only the raw operations
 *	are used.
 * @enabled: time enabled.
 * @events: each event's count, and the part of @enabled in which it was
 *	inactive.
 */
struct pctr_counts {
	seqcount_t seq;
	u64 enabled;
	struct pctr_raw_count events[];
};

enum pctr_set_cpu_state {
	PCTR_SCHED_OUT,
	PCTR_SCHED_IN,	/* the target is on this CPU, so a state change needs an IPI */
	PCTR_ACTIVE,	/* the set is also enabled, so its totals lag the raw counts */
};

/**
 * struct pctr_rotation - the multiplexing state of a priority class
 * @first: the index of the group that is scheduled first.
 * @next: the value of @first for the next interval.
 * @start_time: when the current interval began.
 */
struct pctr_rotation {
	unsigned int first;
	unsigned int next;
	u64 start_time;
};

/**
 * struct pctr_set_cpu - a set on one CPU, written only by that CPU
 * @next: in &pctr_cpu.active.
 * @set: the set; NULL until the first sched-in.
 * @task_counts: those of the running task, with PERF_COUNTER_PER_TASK.
 * @state: an enum pctr_set_cpu_state.
 * @tstamp: when the previous raw counts were saved.
 * @update_seq: the update of the CPU in which they were saved.
 * @rotation: used if this is the largest set of its priority class.
 * @counts: the totals up to @tstamp.  The previous raw counts, one for each
 *	event, follow it in memory.
 *
 * Other CPUs read only @state and @counts.
 */
struct pctr_set_cpu {
	struct pctr_set_cpu *next;
	struct pctr_set *set;
	struct pctr_task_counts *task_counts;
	unsigned int state;
	u64 tstamp;
	u64 update_seq;
	struct pctr_rotation rotation;
	struct pctr_counts counts;
};

/**
 * struct pctr_task_usage - what a member's records need to know of an address
 * space that it has released; written by the task, or before publication
 * @peak_rss: the high-water mark at its last exec or at its exit, in pages.
 * @io_permitted: whether the opener could read its I/O counts at that time.
 * @vfork_child: it still uses the address space of the parent that called vfork.
 */
struct pctr_task_usage {
	unsigned long peak_rss;
	bool io_permitted;
	bool vfork_child;
};

/**
 * struct pctr_task_counts - one task's entry in a set that lists its members
 * @next: in the task's list; under its siglock and RCU.
 * @set: kept allocated by the task's context.
 * @task: NULL until the entry is in the set's list.
 * @node: in &pctr_set_members.list.
 * @reset_seq: @counts is valid only if this equals the set's, so that a reset
 *	need not clear every member.
 * @usage: used with PERF_COUNTER_TASK_USAGE.
 * @rcu: both lists are read under RCU.
 * @counts: written by the CPU that runs the task.  It has no events without
 *	PERF_COUNTER_PER_TASK.
 */
struct pctr_task_counts {
	struct pctr_task_counts __rcu *next;
	struct pctr_set *set;
	struct task_struct *task;
	struct list_head node;
	unsigned long reset_seq;
	struct pctr_task_usage usage;
	struct rcu_head rcu;
	struct pctr_counts counts;
};

/**
 * struct pctr_ring - the ring buffer of a set's task records
 * @lock: protects @page, @head, @lost and @unreported.
 * @page: the mapped memory, or NULL once freed.  User space can write all of
 *	it, so the kernel reads back only the tail.
 * @size: the size of the data area, or 0 if the set has no ring.
 * @wakeup: the number of unread bytes at which poll() reports data.
 * @clock_offset: that of the opener's time namespace.
 * @head: the total number of bytes written.
 * @lost: the total number of records dropped.
 * @unreported: dropped records that no lost record has reported yet.
 * @quota: charged for the pages.
 */
struct pctr_ring {
	spinlock_t lock;
	struct perf_counter_ring *page;
	u32 size;
	u32 wakeup;
	u64 clock_offset;
	u64 head;
	u64 lost;
	u64 unreported;
	struct pctr_quota *quota;
};

enum pctr_state {
	PCTR_DEAD,
	PCTR_OFF,
	PCTR_ON_AFTER_EXEC,
	PCTR_ON,
};

/* Which new tasks inherit a set.  Each scope includes the previous one. */
enum pctr_scope {
	PCTR_SCOPE_THREAD,
	PCTR_SCOPE_PROCESS,
	PCTR_SCOPE_TREE,
	PCTR_NR_SCOPES
};

/**
 * struct pctr_set_events - a set's events; constant, and freed at close
 * @nr: the length of @array.
 * @array: the events.  @hw_cpu and &pctr_set_control.buffer share its
 *	allocation.
 * @hw_cpu: the per-CPU state of each hardware event, terminated by NULL.
 * @hardware_mask: a bit for each hardware event.
 * @sibling_mask: a bit for each event that is grouped with the previous one.
 * @leader_mask: a bit for the leader of each group that has a hardware event.
 * @snapshot_mask: a bit for each snapshot event.
 * @rss_mask: a bit for each rss event.
 */
struct pctr_set_events {
	unsigned int nr;
	struct pctr_event *array;
	struct pctr_hw_event_cpu __percpu **hw_cpu;
	u64 hardware_mask;
	u64 sibling_mask;
	u64 leader_mask;
	u64 snapshot_mask;
	u64 rss_mask;
};

/**
 * struct pctr_set_config - constant, and valid for one grace period after
 * close
 * @target: an enum perf_counter_target.
 * @scope: for a task target, an enum pctr_scope.
 * @per_task: whether it was opened with PERF_COUNTER_PER_TASK.
 * @task_usage: whether it was opened with PERF_COUNTER_TASK_USAGE.
 * @command_line: whether it was opened with PERF_COUNTER_COMMAND_LINE.
 * @enable_on_exec: whether it was opened with PERF_COUNTER_ENABLE_ON_EXEC.
 * @privileged: whether the opener may count any task, including set-id
 *	programs.
 * @cpus: the CPUs on which it counts.
 * @cgroup: the target cgroup, or NULL.
 * @pid_ns: the opener's pid namespace.
 * @opener: the opener's credentials, with @task_usage or @command_line.
 */
struct pctr_set_config {
	u8 target;
	u8 scope;
	bool per_task;
	bool task_usage;
	bool command_line;
	bool enable_on_exec;
	bool privileged;
	cpumask_var_t cpus;
	struct cgroup *cgroup;
	struct pid_namespace *pid_ns;
	const struct cred *opener;
};

/**
 * struct pctr_set_control - the state of the file operations
 * @mutex: serializes reads and state changes, and protects the other fields.
 * @buffer: two rows of values.
 * @reset_seq: the number of resets; changes only while the set is disabled.
 */
struct pctr_set_control {
	struct mutex mutex;
	struct perf_counter_value *buffer;
	unsigned long reset_seq;
};

/**
 * struct pctr_peaks - the maxima of a set's snapshot events since its last
 * reset
 * @live_tasks: in tasks.
 * @rss: in pages.
 * @stale_hiwater: the highest mm->hiwater_rss that predates a member's attach
 *	or a reset.  Only a higher value is known to have been reached in the
 *	set.
 */
struct pctr_peaks {
	atomic_long_t live_tasks;
	atomic_long_t rss;
	atomic_long_t stale_hiwater;
};

/**
 * struct pctr_set_members - the state that members update, even after close
 * @nr_live: members that have not exited; for a cgroup, only with a snapshot
 *	event.
 * @nr_detached: members that left at a set-id exec.
 * @status_flags: PERF_COUNTER_STATUS_*; written only by the target.
 * @lock: protects @list against writers.  Readers use RCU.
 * @list: the struct pctr_task_counts of each member, if
 *	pctr_set_lists_members().
 * @target_pid: the thread or process given at open; written only by its exec.
 * @peaks: updated atomically.
 * @wait: the wait queue of poll().
 */
struct pctr_set_members {
	atomic_t nr_live;
	atomic_t nr_detached;
	u32 status_flags;
	spinlock_t lock;
	struct list_head list;
	struct pid *target_pid;
	struct pctr_peaks peaks;
	wait_queue_head_t wait;
};

/**
 * struct pctr_set_resources - acquired and released under pctr_mutex
 * @node: in the list of its cgroup's sets, or in pctr_cpu_sets; read under
 *	RCU.
 * @keys: the mask of hook keys that it holds.
 * @quota: the opener's quota, or NULL until the set is charged.
 */
struct pctr_set_resources {
	struct hlist_node node;
	unsigned long keys;
	struct pctr_quota *quota;
};

/**
 * struct pctr_set - a counter set, which is what a descriptor refers to
 * @state: an enum pctr_state, changed under &pctr_set_control.mutex or at
 *	close.
 * @refs: one for the descriptor, and one for each context table that lists it.
 * @pcpu: its totals on each CPU.
 * @events: what it counts.
 * @config: its target and flags.
 * @used_cpus: the CPUs on which it was ever scheduled in; bits are set
 *	atomically.
 * @control: the state of the file operations.
 * @members: the state that members update.
 * @ring: its task records.
 * @resources: what it holds of the global state.
 * @rcu: frees @pcpu, the CPU masks, the pid references and the credentials.
 *
 * Closing a set does not visit its members, so their contexts keep this
 * structure allocated.  They must not dereference its pointers once it is
 * dead.
 */
struct pctr_set {
	unsigned int state;
	refcount_t refs;
	struct pctr_set_cpu __percpu *pcpu;
	struct pctr_set_events events;
	struct pctr_set_config config;
	cpumask_var_t used_cpus;
	struct pctr_set_control control;
	struct pctr_set_members members;
	struct pctr_ring ring;
	struct pctr_set_resources resources;
	struct rcu_head rcu;
};

/**
 * struct pctr_context - an immutable list of sets, shared by tasks
 * @table: lists the sets, and holds the reference count.
 * @members: a bit for each of the table's sets that the task belongs to.
 * @awaiting_exec: those of @members that count the task only from its next
 *	exec.
 * @recorded: those of @members that have a ring.
 * @listed: those of @members that list their members.
 * @thread: the context of a thread that the task creates, or NULL.
 * @process: the context of a process that it creates, or NULL.
 * @exec: its own context after an exec.
 * @secure_exec: its own context after a set-id exec, or NULL.
 * @successor: the context that an attach replaces it with; under pctr_mutex.
 * @next_replaced: in that attach's list of old contexts; under pctr_mutex.
 */
struct pctr_context {
	struct pctr_context_table *table;
	u64 members;
	u64 awaiting_exec;
	u64 recorded;
	u64 listed;
	struct pctr_context *thread;
	struct pctr_context *process;
	struct pctr_context *exec;
	struct pctr_context *secure_exec;

	struct pctr_context *successor;
	struct pctr_context *next_replaced;
};

/**
 * struct pctr_context_table - a context, and all that fork and exec derive
 * from it
 * @refs: one for each task that points to any of the contexts.
 * @rcu: the switch hook follows a task's pointer without a reference.
 * @nr_sets: the length of @sets.
 * @sets: each holds a reference.  The contexts follow this array in memory.
 *
 * Fork and exec cannot allocate at the point where they change contexts, so
 * every possible result is computed when a set is attached.
 */
struct pctr_context_table {
	refcount_t refs;
	struct rcu_head rcu;
	unsigned int nr_sets;
	struct pctr_set *sets[] __counted_by(nr_sets);
};

static inline bool pctr_is_task_target(u32 target)
{
	return target == PERF_COUNTER_TARGET_THREAD || target == PERF_COUNTER_TARGET_PROCESS;
}

/* Whether each member of a task set has a struct pctr_task_counts. */
static inline bool pctr_set_lists_members(const struct pctr_set *set)
{
	return set->config.per_task || set->events.rss_mask;
}

static inline bool pctr_set_is_dead(const struct pctr_set *set)
{
	return READ_ONCE(set->state) == PCTR_DEAD;
}

/* Returns the mask of the group whose leader is event @leader. */
static inline u64 pctr_set_get_group(const struct pctr_set *set, unsigned int leader)
{
	u64 run = set->events.sibling_mask >> leader | 1;

	return (run & ~(run + 1)) << leader;
}

static inline void pctr_set_put(struct pctr_set *set)
{
	if (refcount_dec_and_test(&set->refs))
		kfree(set);
}

#endif /* _PERF_COUNTER_TYPES_H */
