// SPDX-License-Identifier: GPL-2.0
/* perf_counter: reading a set in total, by CPU or by task. */

#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "sched.h"
#include "set.h"

static const struct pctr_counts *get_cpu_counts(const struct pctr_set *set, unsigned int cpu)
{
	return &per_cpu_ptr(set->pcpu, cpu)->counts;
}

static noinline void add_other_cpus(struct pctr_set *set, unsigned int self)
{
	unsigned int cpu = -1, n = set->events.nr;
	struct perf_counter_value *sum = set->control.buffer, *cpu_values = sum + n;
	bool updated = false;

	/* A CPU that is added concurrently has counted nothing before this read. */
	while ((cpu = data_race(cpumask_next(cpu, set->used_cpus))) < nr_cpu_ids) {
		if (cpu == self)
			continue;
		if (!updated && pctr_get_cpu_state(set, cpu) == PCTR_ACTIVE) {
			pctr_update_set(set);
			updated = true;
		}
		pctr_counts_read(get_cpu_counts(set, cpu), n, cpu_values);
		for (unsigned int i = 0; i < n; i++) {
			sum[i].value += cpu_values[i].value;
			sum[i].time_enabled += cpu_values[i].time_enabled;
			sum[i].time_running += cpu_values[i].time_running;
		}
	}
}

int pctr_read_total(struct pctr_set *set)
{
	unsigned int self;

	lockdep_assert_held(&set->control.mutex);

	self = pctr_read_local_cpu(set, set->control.buffer);
	if (nr_cpu_ids > 1)
		add_other_cpus(set, self);
	if (unlikely(set->events.snapshot_mask))
		return pctr_read_snapshots(set, set->control.buffer);
	return 0;
}

int pctr_read_status(struct pctr_set *set, struct perf_counter_status *status)
{
	lockdep_assert_held(&set->control.mutex);

	memset(status, 0, sizeof(*status));
	/* Pairs with count_detach(): the flag implies a nonzero count. */
	status->flags = smp_load_acquire(&set->members.status_flags);
	status->nr_detached = atomic_read(&set->members.nr_detached);
	return pctr_read_peaks(set, status);
}

long pctr_read_cpus(struct pctr_set *set, void __user *rows, u32 capacity)
{
	size_t size = set->events.nr * sizeof(*set->control.buffer);
	unsigned int cpu, nr_rows = cpumask_weight(set->config.cpus);

	lockdep_assert_held(&set->control.mutex);

	if (nr_rows > capacity)
		return nr_rows;

	pctr_update_set(set);
	for_each_cpu(cpu, set->config.cpus) {
		struct perf_counter_cpu row = { cpu, cpu_online(cpu) };

		pctr_counts_read(get_cpu_counts(set, cpu), set->events.nr, set->control.buffer);
		if (copy_to_user(rows, &row, sizeof(row)) ||
		    copy_to_user(rows + sizeof(row), set->control.buffer, size))
			return -EFAULT;
		rows += sizeof(row) + size;
	}
	return nr_rows;
}

static size_t fill_member_rows(struct pctr_set *set, void *rows, size_t capacity)
{
	size_t n = 0, size = pctr_get_record_size(set, true);
	struct pctr_task_counts *task_counts;

	/* A task is freed one grace period after its counts have left the list. */
	guard(rcu)();
	list_for_each_entry_rcu(task_counts, &set->members.list, node) {
		struct pctr_task_event task_event = { PERF_COUNTER_RECORD_LIVE, task_counts->task,
						      NULL, task_counts };

		if (n < capacity)
			pctr_record_fill(rows + n * size, set, &task_event,
					 task_counts->task->start_time + set->ring.clock_offset);
		n++;
	}
	return n;
}

long pctr_read_tasks(struct pctr_set *set, void __user *rows, u32 capacity)
{
	size_t size = pctr_get_record_size(set, true);
	size_t n = atomic_read(&set->members.nr_live), nr_allocated;
	void *copy = NULL;
	long result;

	if (!set->config.per_task)
		return -EINVAL;

	/* Size the buffer by the number of members, since @capacity comes from user space. */
	do {
		nr_allocated = min_t(size_t, capacity, n + n / 4 + 16);
		kvfree(copy);
		copy = kvmalloc_array(nr_allocated, size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
		if (!copy)
			return -ENOMEM;
		pctr_update_set(set);
		n = fill_member_rows(set, copy, nr_allocated);
	} while (n > nr_allocated && n <= capacity);

	result = n <= capacity && copy_to_user(rows, copy, n * size) ? -EFAULT : n;
	kvfree(copy);
	return result;
}
