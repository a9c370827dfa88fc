// SPDX-License-Identifier: GPL-2.0
/* perf_counter: the system call, and the operations on its file descriptor. */

#include <linux/anon_inodes.h>
#include <linux/fs.h>
#include <linux/log2.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/syscalls.h>
#include <linux/uaccess.h>

#include "event.h"
#include "set.h"

#define TASK_FLAGS (PERF_COUNTER_INHERIT | PERF_COUNTER_ENABLE_ON_EXEC | PERF_COUNTER_PER_TASK | \
		    PERF_COUNTER_TASK_USAGE | PERF_COUNTER_COMMAND_LINE)

/* The sizes of the first version, which callers may always pass. */
#define ATTR_SIZE_MIN	offsetofend(struct perf_counter_attr, ring_wakeup)
#define EVENT_SIZE_MIN	offsetofend(struct perf_counter_event, error)

static_assert(sizeof(struct perf_counter_attr) == 48);
static_assert(sizeof(struct perf_counter_event) == 40);
static_assert(sizeof(struct perf_counter_value) == 24);
static_assert(sizeof(struct perf_counter_cpu) == 8);
static_assert(sizeof(struct perf_counter_lost) == 24);
static_assert(sizeof(struct perf_counter_task) == 56);
static_assert(sizeof(struct perf_counter_usage) == 48);
static_assert(sizeof(struct perf_counter_command_line) == 16);
static_assert(sizeof(struct perf_counter_rows) == 16);
static_assert(sizeof(struct perf_counter_status) == 64);
static_assert(offsetof(struct perf_counter_ring, tail) == 128);

static ssize_t pctr_file_read(struct file *file, char __user *buffer, size_t capacity, loff_t *pos)
{
	struct pctr_set *set = file->private_data;
	size_t size = set->events.nr * sizeof(*set->control.buffer);
	int err;

	if (capacity < size)
		return -ENOSPC;

	mutex_lock(&set->control.mutex);
	err = pctr_read_total(set);
	if (!err && copy_to_user(buffer, set->control.buffer, size))
		err = -EFAULT;
	mutex_unlock(&set->control.mutex);
	return err ? err : size;
}

static long read_table(struct pctr_set *set, struct perf_counter_rows __user *arg,
		       long (*read)(struct pctr_set *set, void __user *rows, u32 capacity))
{
	struct perf_counter_rows table;
	long nr_rows;

	if (copy_from_user(&table, arg, sizeof(table)))
		return -EFAULT;
	if (table.reserved)
		return -EINVAL;

	mutex_lock(&set->control.mutex);
	nr_rows = read(set, u64_to_user_ptr(table.rows), table.nr_rows);
	mutex_unlock(&set->control.mutex);

	if (nr_rows < 0)
		return nr_rows;
	if (put_user(nr_rows, &arg->nr_rows))
		return -EFAULT;
	return nr_rows > table.nr_rows ? -ENOSPC : 0;
}

static long read_status(struct pctr_set *set, struct perf_counter_status __user *arg)
{
	struct perf_counter_status status;
	int err;

	mutex_lock(&set->control.mutex);
	err = pctr_read_status(set, &status);
	mutex_unlock(&set->control.mutex);
	if (err)
		return err;
	return copy_to_user(arg, &status, sizeof(status)) ? -EFAULT : 0;
}

static long attach_another_target(struct file *file, unsigned long id)
{
	struct pctr_set *set = file->private_data;
	int err;

	if (id > INT_MAX || !pctr_is_task_target(set->config.target))
		return -EINVAL;

	/* The paranoid settings may have been raised since the open. */
	err = pctr_check_opener_cred(file->f_cred) ?: pctr_check_permission(PCTR_PERM_OPEN);
	pctr_for_each_bit(i, set->events.hardware_mask)
		err = err ?: pctr_check_event_permission(&set->events.array[i].hw_event->event);
	return err ?: pctr_attach_id(set, id);
}

static long pctr_file_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct pctr_set *set = file->private_data;

	switch (command) {
	case PERF_COUNTER_IOC_ENABLE:
	case PERF_COUNTER_IOC_DISABLE:
		if (arg)
			return -EINVAL;
		pctr_set_enable(set, command == PERF_COUNTER_IOC_ENABLE);
		return 0;
	case PERF_COUNTER_IOC_RESET:
		if (arg)
			return -EINVAL;
		pctr_set_reset(set);
		return 0;
	case PERF_COUNTER_IOC_READ_CPUS:
		return read_table(set, (void __user *)arg, pctr_read_cpus);
	case PERF_COUNTER_IOC_READ_TASKS:
		return read_table(set, (void __user *)arg, pctr_read_tasks);
	case PERF_COUNTER_IOC_READ_STATUS:
		return read_status(set, (void __user *)arg);
	case PERF_COUNTER_IOC_ATTACH:
		return attach_another_target(file, arg);
	default:
		return -ENOTTY;
	}
}

static __poll_t pctr_file_poll(struct file *file, poll_table *wait)
{
	struct pctr_set *set = file->private_data;
	__poll_t events = 0;

	poll_wait(file, &set->members.wait, wait);

	/* The acquire orders the last exit record before the hang-up. */
	if (pctr_is_task_target(set->config.target) && !atomic_read_acquire(&set->members.nr_live))
		events = EPOLLHUP;
	if (pctr_ring_poll(&set->ring, events))
		events |= EPOLLIN | EPOLLRDNORM;
	return events;
}

static int pctr_file_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct pctr_set *set = file->private_data;

	return pctr_ring_mmap(&set->ring, vma);
}

static int pctr_file_release(struct inode *inode, struct file *file)
{
	pctr_set_close(file->private_data);
	return 0;
}

static const struct file_operations pctr_fops = {
	.read		= pctr_file_read,
	.unlocked_ioctl	= pctr_file_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
	.poll		= pctr_file_poll,
	.mmap		= pctr_file_mmap,
	.release	= pctr_file_release,
};

static bool is_ring_valid(const struct perf_counter_attr *attr)
{
	if (attr->ring_size && (!is_power_of_2(attr->ring_size) || attr->ring_size < PAGE_SIZE ||
				attr->ring_size > PCTR_MAX_RING_SIZE))
		return false;
	return attr->ring_wakeup <= attr->ring_size / 2;
}

static bool are_flags_valid(const struct perf_counter_attr *attr)
{
	if (attr->flags & PERF_COUNTER_TASK_USAGE && !(attr->flags & PERF_COUNTER_PER_TASK))
		return false;
	if (attr->flags & PERF_COUNTER_COMMAND_LINE && !attr->ring_size)
		return false;
	return !(attr->flags & ~(PERF_COUNTER_DISABLED | TASK_FLAGS));
}

static int check_attr(const struct perf_counter_attr *attr)
{
	if (attr->nr_events > PERF_COUNTER_MAX_EVENTS || attr->event_size > PAGE_SIZE ||
	    attr->cpus_size > PAGE_SIZE)
		return -E2BIG;
	if (attr->target > PERF_COUNTER_TARGET_CPUS || attr->id < 0 || !are_flags_valid(attr) ||
	    !attr->nr_events || attr->event_size < EVENT_SIZE_MIN ||
	    !attr->cpus != !attr->cpus_size || !is_ring_valid(attr))
		return -EINVAL;

	if (pctr_is_task_target(attr->target))
		return attr->cpus ? -EINVAL : 0;
	if (attr->flags & TASK_FLAGS || attr->ring_size ||
	    (attr->target == PERF_COUNTER_TARGET_CPUS && attr->id))
		return -EINVAL;
	return pctr_check_permission(PCTR_PERM_CPU);
}

static int copy_cpus_from_user(const struct perf_counter_attr *attr, struct cpumask *cpus)
{
	u8 *bitmap __free(kfree) = NULL;

	if (!attr->cpus) {
		cpumask_copy(cpus, cpu_possible_mask);
		return 0;
	}

	bitmap = memdup_user(u64_to_user_ptr(attr->cpus), attr->cpus_size);
	if (IS_ERR(bitmap))
		return PTR_ERR(no_free_ptr(bitmap));

	cpumask_clear(cpus);
	for (unsigned int cpu = 0; cpu < attr->cpus_size * BITS_PER_BYTE; cpu++) {
		if (!(bitmap[cpu / BITS_PER_BYTE] & BIT(cpu % BITS_PER_BYTE)))
			continue;
		if (cpu >= nr_cpu_ids || !cpu_possible(cpu))
			return -ENODEV;
		__cpumask_set_cpu(cpu, cpus);
	}
	return cpumask_empty(cpus) ? -EINVAL : 0;
}

static struct perf_counter_event __user *get_user_event(const struct perf_counter_attr *attr,
							unsigned int i)
{
	return u64_to_user_ptr(attr->events) + i * attr->event_size;
}

static int copy_events_from_user(const struct perf_counter_attr *attr,
				 struct perf_counter_event *events)
{
	int err = 0;

	for (unsigned int i = 0; !err && i < attr->nr_events; i++)
		err = copy_struct_from_user(&events[i], sizeof(*events), get_user_event(attr, i),
					    attr->event_size);
	return err;
}

/* If the array is read-only, the caller gets only the errno. */
static void copy_event_errors_to_user(const struct perf_counter_attr *attr,
				      const struct perf_counter_event *events)
{
	for (unsigned int i = 0; i < attr->nr_events; i++) {
		if (put_user(events[i].error, &get_user_event(attr, i)->error))
			break;
	}
}

static struct pctr_set *open_set(const struct perf_counter_attr *attr, const struct cpumask *cpus)
{
	struct perf_counter_event *events __free(kfree) =
		kmalloc_array(attr->nr_events, sizeof(*events), GFP_KERNEL);
	struct pctr_set *set;
	int err;

	if (!events)
		return ERR_PTR(-ENOMEM);
	err = copy_events_from_user(attr, events);
	if (err)
		return ERR_PTR(err);

	err = pctr_events_check(events, attr->nr_events, attr->target);
	set = err ? ERR_PTR(err) : pctr_set_open(attr, events, cpus);
	if (IS_ERR(set))
		copy_event_errors_to_user(attr, events);
	return set;
}

/**
 * sys_perf_counter_open - count events on a thread, a process, a cgroup or CPUs
 * @uattr: what to count.
 * @size: the size of that structure.
 * @flags: 0.
 *
 * Return: a close-on-exec descriptor, or
 *
 * - %-EINVAL: a value is unknown or out of range, or makes no sense with another.
 * - %-E2BIG: too many events, a size above a page, or an unknown field not 0.
 * - %-EFAULT: a bad address.
 * - %-ENOENT: no online CPU can count an event.
 * - %-EOPNOTSUPP: an event or the target cannot be counted in this way.
 * - %-ENODEV: a CPU that can never be online.
 * - %-EACCES: a paranoid setting, a security module or the ptrace rules forbid it.
 * - %-EPERM: the target is a kernel thread.
 * - %-ESRCH: the target does not exist, or is exiting.
 * - %-EBADF: the id is no descriptor of a version 2 cgroup.
 * - %-ENOSPC: a target task belongs to too many sets.
 * - %-EDQUOT: the user has too many sets or hardware events.
 * - %-EAGAIN: the user's rings would exceed %RLIMIT_MEMLOCK.
 * - %-ENOMEM, %-EMFILE, %-ENFILE: no memory, or no descriptor.
 */
SYSCALL_DEFINE3(perf_counter_open, const struct perf_counter_attr __user *, uattr,
		size_t, size, __u32, flags)
{
	struct perf_counter_attr attr;
	struct pctr_set *set;
	cpumask_var_t cpus;
	int err, fd;

	if (flags || size < ATTR_SIZE_MIN)
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;
	err = copy_struct_from_user(&attr, sizeof(attr), uattr, size) ?:
	      pctr_check_permission(PCTR_PERM_OPEN) ?: check_attr(&attr);
	if (err)
		return err;

	if (!alloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	err = copy_cpus_from_user(&attr, cpus);
	set = err ? ERR_PTR(err) : open_set(&attr, cpus);
	free_cpumask_var(cpus);
	if (IS_ERR(set))
		return PTR_ERR(set);

	fd = anon_inode_getfd("[perf_counter]", &pctr_fops, set, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		pctr_set_close(set);
	return fd;
}
