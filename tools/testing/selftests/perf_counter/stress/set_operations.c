// SPDX-License-Identifier: GPL-2.0
/* Opens sets on random targets, and applies every operation of the ABI to them. */
#include <poll.h>
#include <pthread.h>

#include "stress.h"

#define NR_SETS 6

static struct monitored_set sets[NR_SETS];

static const unsigned long controls[] = {
	PERF_COUNTER_IOC_ENABLE, PERF_COUNTER_IOC_DISABLE, PERF_COUNTER_IOC_RESET,
};

/* Races with the main thread on the shared sets, which may be closed concurrently. */
static void *race_on_shared_sets(void *seed)
{
	static union record rows[64];

	random_state = (uintptr_t)seed;
	for (;; usleep(get_random_below(3000))) {
		struct pollfd shared = { .fd = FIRST_FREE_FD + get_random_below(NR_SETS),
					 .events = POLLIN };
		size_t size = getpagesize() * (1 + (1 << get_random_below(4)));
		void *ring = mmap(nullptr, size, PROT_READ, MAP_SHARED, shared.fd, 0);

		ioctl(shared.fd, pick_random(controls), 0);
		attach_target(shared.fd, pick_recent_task());
		ioctl(shared.fd, PERF_COUNTER_IOC_READ_STATUS, rows);
		poll(&shared, 1, get_random_below(2));
		read_rows(shared.fd,
			  is_one_in(2) ? PERF_COUNTER_IOC_READ_CPUS : PERF_COUNTER_IOC_READ_TASKS,
			  rows, get_random_below(64));
		if (ring != MAP_FAILED)
			munmap(ring, size);
	}
	return nullptr;
}

/* A task may have exited or run a set-id program, or a kthread may have reused its pid. */
static bool is_task_unavailable(long result)
{
	return result == -ESRCH || result == -EACCES || result == -EPERM;
}

static void open_random_set(struct monitored_set *set)
{
	struct perf_counter_attr *attr = &set->attr;
	__u8 cpus = 1 + get_random_below((1 << MIN(get_nprocs_conf(), 8)) - 1);
	int fd;

	*set = (struct monitored_set){ .shared = is_one_in(3), .open_time = get_time_ns() };
	attr->target = get_random_below(1 + (geteuid() || is_one_in(2) ?
					     PERF_COUNTER_TARGET_PROCESS : PERF_COUNTER_TARGET_CPUS));
	make_random_attr(attr, set->events);
	if (attr->target <= PERF_COUNTER_TARGET_PROCESS) {
		attr->id = is_one_in(8) ? 0 : pick_recent_task();
	} else if (is_one_in(2)) {
		attr->cpus = (uintptr_t)&cpus;
		attr->cpus_size = sizeof(cpus);
	}
	if (attr->target == PERF_COUNTER_TARGET_CGROUP)
		attr->id = open_any_cgroup();

	fd = counter_open(attr);
	if (attr->target == PERF_COUNTER_TARGET_CGROUP) {
		close(attr->id);
		/* It was removed after we had opened its directory. */
		if (fd == -EBADF)
			return;
	}
	if (attr->id && is_task_unavailable(fd))
		return;
	assert_invariant(fd > 0, "target %u: %s", attr->target, strerror(-fd));

	set->fd = fd;
	if (set->shared) {
		set->fd = check_syscall(dup2(fd, FIRST_FREE_FD + (set - sets)));
		close(fd);
	}
}

static void remap_ring(struct monitored_set *set)
{
	if (set->ring)
		ring_unmap(set->ring);
	set->ring = set->attr.ring_size && !is_one_in(4) ? ring_map(set->fd, set->attr.ring_size) :
							   nullptr;
}

/* The mapping holds the last reference to the set. */
static void close_set(struct monitored_set *set)
{
	close(set->fd);
	check_ring(set);
	if (set->ring)
		ring_unmap(set->ring);
	set->fd = 0;
}

static void send_random_ioctl(struct monitored_set *set)
{
	unsigned long request = pick_random(controls);

	check_syscall(ioctl(set->fd, request, 0));
	if (request == PERF_COUNTER_IOC_RESET)
		set->last = (struct counts){};
	if (request == PERF_COUNTER_IOC_ENABLE)
		set->is_disabled = false;
	check_read(set);
	if (request == PERF_COUNTER_IOC_DISABLE)
		set->is_disabled = true;
}

static void attach_recent_task(struct monitored_set *set)
{
	long result = attach_target(set->fd, pick_recent_task());

	if (set->attr.target > PERF_COUNTER_TARGET_PROCESS)
		assert_invariant(result == -EINVAL, "target %u: %ld", set->attr.target, result);
	else
		assert_invariant(!result || is_task_unavailable(result), "%s", strerror(-result));
}

void exercise_sets(int stressor)
{
	static void (*const operations[])(struct monitored_set *) = {
		check_read, check_read, check_cpus, check_tasks, check_status, check_ring,
		send_random_ioctl, send_random_ioctl, attach_recent_task, remap_ring, close_set,
	};
	struct monitored_set *set = &pick_random(sets);
	static pthread_t racing_thread;

	if (!racing_thread)
		check_errno(-pthread_create(&racing_thread, nullptr, race_on_shared_sets,
					    (void *)(uintptr_t)get_random_u64()));
	if (set->fd)
		pick_random(operations)(set);
	else
		open_random_set(set);
	if (is_one_in(4))
		usleep(get_random_below(5000));
}
