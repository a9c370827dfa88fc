// SPDX-License-Identifier: GPL-2.0
/* perf_counter: the ring buffer of task records, which user space maps. */

#include <linux/mm.h>
#include <linux/pid.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/time_namespace.h>
#include <linux/timekeeping.h>
#include <linux/vmalloc.h>

#include "sched.h"
#include "set.h"

static unsigned long get_nr_pages(const struct pctr_ring *ring)
{
	return 1 + (ring->size >> PAGE_SHIFT);
}

/* Call pctr_ring_free() even if this fails. */
int pctr_ring_init(struct pctr_ring *ring, u32 size, u32 wakeup)
{
	struct timespec64 offset = {};
	struct pctr_quota *quota;

	spin_lock_init(&ring->lock);
	timens_add_monotonic(&offset);
	ring->clock_offset = timespec64_to_ns(&offset);
	ring->size = size;
	ring->wakeup = max(wakeup, 1U);
	if (!size)
		return 0;

	scoped_guard(mutex, &pctr_mutex)
		quota = pctr_quota_charge(PCTR_RING_PAGES, get_nr_pages(ring));
	if (IS_ERR(quota))
		return PTR_ERR(quota);
	ring->quota = quota;

	ring->page = __vmalloc(get_nr_pages(ring) << PAGE_SHIFT,
			       GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (!ring->page)
		return -ENOMEM;
	ring->page->data_offset = PAGE_SIZE;
	ring->page->data_size = size;
	return 0;
}

/* No mapping remains, since each holds the file, but members may still write records. */
void pctr_ring_free(struct pctr_ring *ring)
{
	void *page = ring->page;

	if (!ring->quota)
		return;
	spin_lock(&ring->lock);
	ring->page = NULL;
	spin_unlock(&ring->lock);
	vfree(page);
	scoped_guard(mutex, &pctr_mutex)
		pctr_quota_uncharge(ring->quota, PCTR_RING_PAGES, get_nr_pages(ring));
}

int pctr_ring_mmap(struct pctr_ring *ring, struct vm_area_struct *vma)
{
	int err = 0;

	if (!ring->size)
		return -ENODEV;
	if (vma->vm_pgoff || vma_pages(vma) != get_nr_pages(ring) || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;

	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	for (size_t offset = 0; !err && offset < vma->vm_end - vma->vm_start; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset,
				     vmalloc_to_page((void *)ring->page + offset));
	return err;
}

/* An invalid tail makes the ring appear full. */
static u32 get_unread_bytes(const struct pctr_ring *ring)
{
	/* Pairs with the reader's release: it has consumed everything before the tail. */
	return min_t(u64, ring->head - smp_load_acquire(&ring->page->tail), ring->size);
}

static void *get_head_address(const struct pctr_ring *ring)
{
	return (void *)ring->page + PAGE_SIZE + (ring->head & (ring->size - 1));
}

/* Reserves @size contiguous bytes of @free_bytes, padding the end of the ring if necessary. */
static void *reserve_bytes(struct pctr_ring *ring, u32 size, u32 *free_bytes)
{
	u32 to_end = ring->size - (ring->head & (ring->size - 1));
	u32 pad = to_end < size ? to_end : 0;
	void *record;

	if (*free_bytes < pad + size)
		return NULL;
	*free_bytes -= pad + size;

	if (pad) {
		*(struct perf_counter_header *)get_head_address(ring) =
			(struct perf_counter_header){ PERF_COUNTER_RECORD_PAD, pad };
		ring->head += pad;
	}
	record = get_head_address(ring);
	ring->head += size;
	return record;
}

/* The time is read under the lock, so that records are in time order. */
static u64 get_ring_time(const struct pctr_ring *ring)
{
	lockdep_assert_held(&ring->lock);
	return ktime_get_ns() + ring->clock_offset;
}

static void write_lost_record(struct pctr_ring *ring, u32 *free_bytes)
{
	struct perf_counter_lost *record;

	if (likely(!ring->unreported))
		return;
	record = reserve_bytes(ring, sizeof(*record), free_bytes);
	if (!record)
		return;
	*record = (struct perf_counter_lost){
		.header = { PERF_COUNTER_RECORD_LOST, sizeof(*record) },
		.time = get_ring_time(ring),
		.count = ring->unreported,
	};
	ring->unreported = 0;
}

/*
 * Returns the address for a record, or NULL if it is dropped.  In both cases
 * the caller holds the lock until it has called publish_head().
 */
static void *reserve_record(struct pctr_ring *ring, u32 size)
{
	void *record;
	u32 free_bytes;

	lockdep_assert_held(&ring->lock);

	if (!ring->page)
		return NULL;
	free_bytes = ring->size - get_unread_bytes(ring);
	write_lost_record(ring, &free_bytes);
	record = reserve_bytes(ring, size, &free_bytes);
	if (!record) {
		ring->unreported++;
		WRITE_ONCE(ring->page->lost, ++ring->lost);
	}
	return record;
}

/* Makes the written records visible, and returns whether to wake the reader. */
static bool publish_head(struct pctr_ring *ring)
{
	if (!ring->page)
		return false;
	/* Pairs with the reader's acquire: the records come before the head. */
	smp_store_release(&ring->page->head, ring->head);
	return ring->unreported || get_unread_bytes(ring) >= ring->wakeup;
}

/* Whether to report POLLIN.  With @hung_up, any unread byte is enough. */
bool pctr_ring_poll(struct pctr_ring *ring, bool hung_up)
{
	bool readable;
	u32 free_bytes;

	if (!ring->size)
		return false;

	spin_lock(&ring->lock);
	/* Report a loss even if no other record follows it. */
	free_bytes = ring->size - get_unread_bytes(ring);
	write_lost_record(ring, &free_bytes);
	readable = publish_head(ring) || (hung_up && get_unread_bytes(ring));
	spin_unlock(&ring->lock);
	return readable;
}

/* User space can write to @record, so nothing is read back from it. */
void pctr_record_fill(struct perf_counter_task *record, const struct pctr_set *set,
		      const struct pctr_task_event *task_event, u64 time)
{
	struct task_struct *task = task_event->task, *parent = task_event->other;
	struct pid_namespace *ns = set->config.pid_ns;
	struct perf_counter_task fixed = {
		.header = { task_event->type, pctr_get_record_size(set, task_event->task_counts) },
		.time = time,
		.pid = task_tgid_nr_ns(task, ns),
		.tid = task_pid_nr_ns(task, ns),
	};

	if (task_event->type != PERF_COUNTER_RECORD_FORK)
		parent = rcu_dereference(task->real_parent);
	fixed.parent_pid = task_tgid_nr_ns(parent, ns);
	fixed.parent_tid = task_pid_nr_ns(parent, ns);

	if (task_event->type == PERF_COUNTER_RECORD_LEADER)
		fixed.old_tid = task_pid_nr_ns(task_event->other, ns);
	if (task_event->type == PERF_COUNTER_RECORD_EXIT)
		fixed.status = task->exit_code;
	/* At a detach, comm already names a program that the opener may not observe. */
	if (task_event->type != PERF_COUNTER_RECORD_DETACH)
		strscpy_pad(fixed.comm, task->comm);

	*record = fixed;
	if (!task_event->task_counts)
		return;
	pctr_task_counts_read(task_event->task_counts, record->values);
	if (set->config.task_usage)
		pctr_usage_fill((void *)&record->values[set->events.nr], task_event->type, task,
				task_event->task_counts);
}

void pctr_record_write(struct pctr_set *set, const struct pctr_task_event *task_event)
{
	u32 offset = pctr_get_record_size(set, task_event->task_counts), size = offset;
	const struct pctr_command_line *line = task_event->command_line;
	struct perf_counter_command_line line_header;
	struct pctr_ring *ring = &set->ring;
	struct perf_counter_task *record;
	bool wake;

	if (unlikely(line))
		size += pctr_command_line_init_header(&line_header, line, set, offset);

	spin_lock(&ring->lock);
	record = reserve_record(ring, size);
	if (record)
		pctr_record_fill(record, set, task_event, get_ring_time(ring));
	if (unlikely(line) && record) {
		record->header.size = size;
		pctr_command_line_fill((void *)record + offset, &line_header, line);
	}
	wake = publish_head(ring);
	spin_unlock(&ring->lock);

	/* poll() adds itself to the wait queue before it takes the ring's lock. */
	if (wake && waitqueue_active(&set->members.wait))
		wake_up_interruptible_poll(&set->members.wait, EPOLLIN | EPOLLRDNORM);
}
