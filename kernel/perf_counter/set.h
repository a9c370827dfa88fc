/* SPDX-License-Identifier: GPL-2.0 */
/* perf_counter: the set layer: rings, contexts, snapshots, sets, reads and attach. */
#ifndef _PERF_COUNTER_SET_H
#define _PERF_COUNTER_SET_H

#include <linux/sched/signal.h>

#include "state.h"

struct linux_binprm;
struct vm_area_struct;

/* hook_keys.c: @keys is a mask of enum perf_counter_key.  Callers hold guard(pctr_global). */
void pctr_hook_keys_get(unsigned long keys);
bool pctr_hook_keys_put(unsigned long keys);
void pctr_hook_keys_disable_unused(void);

/* usage.c */
unsigned long pctr_get_exact_rss(struct mm_struct *mm);
void pctr_usage_mark_vfork_child(struct task_struct *task);
void pctr_usage_clear_vfork_child(void);
void pctr_usage_save(void);
void pctr_usage_fill(struct perf_counter_usage *to, u32 type, struct task_struct *task,
		     const struct pctr_task_counts *entry);

/**
 * struct pctr_command_line - the strings of one exec, read once for all sets
 * @arguments: at most PERF_COUNTER_MAX_ARGUMENTS_SIZE bytes, or NULL.
 * @arguments_size: above that limit if @arguments holds only a prefix.
 * @cwd: points into @cwd_buffer, or is NULL.
 * @cwd_size: the size of @cwd, with its NUL.
 * @cwd_buffer: PATH_MAX bytes, or NULL.
 */
struct pctr_command_line {
	char *arguments;
	u32 arguments_size;
	const char *cwd;
	u32 cwd_size;
	char *cwd_buffer;
};

/* command_line.c */
void pctr_command_line_read(struct pctr_command_line *line, const struct linux_binprm *bprm);
void pctr_command_line_free(struct pctr_command_line *line);
u32 pctr_command_line_init_header(struct perf_counter_command_line *header,
				  const struct pctr_command_line *line, const struct pctr_set *set,
				  u32 offset);
void pctr_command_line_fill(struct perf_counter_command_line *to,
			    const struct perf_counter_command_line *header,
			    const struct pctr_command_line *line);

/**
 * struct pctr_task_event - the contents of a task record
 * @type: an enum perf_counter_record_type.
 * @task: the task that the record describes.
 * @other: in a fork record, the creator; in a leader record, the task that now
 *	has the old id of @task.
 * @task_counts: the counts to append, or NULL.
 * @command_line: the command line to append, or NULL.
 */
struct pctr_task_event {
	u32 type;
	struct task_struct *task;
	struct task_struct *other;
	const struct pctr_task_counts *task_counts;
	const struct pctr_command_line *command_line;
};

/* Returns the size of a task record without its command line. */
static inline u32 pctr_get_record_size(const struct pctr_set *set, bool with_values)
{
	if (!with_values)
		return sizeof(struct perf_counter_task);
	return struct_size_t(struct perf_counter_task, values, set->events.nr) +
	       (set->config.task_usage ? sizeof(struct perf_counter_usage) : 0);
}

/* ring.c: callers of the record functions hold the RCU read lock. */
int pctr_ring_init(struct pctr_ring *ring, u32 size, u32 wakeup);
void pctr_ring_free(struct pctr_ring *ring);
int pctr_ring_mmap(struct pctr_ring *ring, struct vm_area_struct *vma);
bool pctr_ring_poll(struct pctr_ring *ring, bool hung_up);
void pctr_record_fill(struct perf_counter_task *record, const struct pctr_set *set,
		      const struct pctr_task_event *task_event, u64 time);
void pctr_record_write(struct pctr_set *set, const struct pctr_task_event *task_event);

/* context.c */
struct pctr_context *pctr_context_extend(const struct pctr_context *old, struct pctr_set *set);
u64 pctr_context_find_set(const struct pctr_context *context, const struct pctr_set *set);
void pctr_context_table_free(struct rcu_head *rcu);

/* @mask has a bit for each set of the context's table. */
#define pctr_for_each_set(set, context, mask)						\
	for (u64 __left = (mask);							\
	     __left && (set = (context)->table->sets[__ffs64(__left)], true);		\
	     __left &= __left - 1)

/* @task must have a stable sighand: it is the caller, or the caller's new child. */
static inline spinlock_t *pctr_get_siglock(struct task_struct *task)
{
	return &unrcu_pointer(task->sighand)->siglock;
}

/* The caller holds the task's siglock or the RCU read lock. */
static inline struct pctr_context *pctr_get_task_context(struct task_struct *task)
{
	/* Test RCU first, because a task found under RCU may have no sighand. */
	return rcu_dereference_check(task->perf_counter_context, rcu_read_lock_held() ||
				     lockdep_is_held(pctr_get_siglock(task)));
}

static inline struct pctr_context *pctr_context_get(struct pctr_context *context)
{
	refcount_inc(&context->table->refs);
	return context;
}

static inline void pctr_context_put(struct pctr_context *context)
{
	if (refcount_dec_and_test(&context->table->refs))
		call_rcu(&context->table->rcu, pctr_context_table_free);
}

/* snapshot.c */
int pctr_read_snapshots(struct pctr_set *set, struct perf_counter_value *values);
int pctr_read_peaks(struct pctr_set *set, struct perf_counter_status *status);
void pctr_reset_peaks(struct pctr_set *set);
void pctr_exclude_hiwater_rss(struct pctr_set *set, struct task_struct *task);
void pctr_update_live_peak(struct pctr_set *set);
void pctr_update_peaks_on_exec(void);
void pctr_update_peaks_on_exit(void);
void pctr_link_cgroup_set(struct pctr_set *set);

/* set.c */
struct pctr_set *pctr_set_create(const struct perf_counter_attr *attr,
				 struct perf_counter_event *events, const struct cpumask *cpus);
void pctr_set_close(struct pctr_set *set);
void pctr_set_enable(struct pctr_set *set, bool enable);
void pctr_set_reset(struct pctr_set *set);

/*
 * read.c: callers hold the set's mutex.  pctr_read_total() stores the values at
 * the start of the set's buffer.  The table readers return the number of rows,
 * and write them if it does not exceed @capacity.
 */
int pctr_read_total(struct pctr_set *set);
int pctr_read_status(struct pctr_set *set, struct perf_counter_status *status);
long pctr_read_cpus(struct pctr_set *set, void __user *rows, u32 capacity);
long pctr_read_tasks(struct pctr_set *set, void __user *rows, u32 capacity);

/* attach.c */
struct pctr_set *pctr_set_open(const struct perf_counter_attr *attr,
			       struct perf_counter_event *events, const struct cpumask *cpus);
int pctr_attach_id(struct pctr_set *set, int id);

#endif /* _PERF_COUNTER_SET_H */
