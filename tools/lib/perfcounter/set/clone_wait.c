// SPDX-License-Identifier: GPL-2.0
/*
 * A new thread inherits its events early in clone(), and appears in /proc late.
 * Events that are opened in between miss it and all its descendants, and that
 * window is long if its creator is preempted. Nothing reports that a thread is
 * inside the window. But it has left it once it sleeps interruptibly, stops or
 * exits, or has run for much longer than a clone() takes.
 */
#include <sys/syscall.h>
#include <unistd.h>

#include "set/set.h"

/* A guest's task-clock also runs while its host preempts it, so one long sample is no proof. */
constexpr int NR_RUNNING_SAMPLES = 5;
constexpr u64 SAMPLE_PERIOD_NS = 200 * NSEC_PER_USEC;

struct cloning_thread {
	int tid, clock_fd, nr_running_samples;
	u64 prev_clock;
};

static bool may_be_cloning(int tid)
{
	struct proc_stat stat;

	return read_thread_stat(&stat, tid) && (stat.state == 'R' || stat.state == 'D');
}

static int open_task_clock(int tid)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.exclude_kernel = true,	/* needs no privilege, and changes no count */
	};

	return syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool is_clone_complete(struct cloning_thread *thread)
{
	u64 clock;

	if (!may_be_cloning(thread->tid) || read(thread->clock_fd, &clock, sizeof(clock)) < 0)
		return true;
	thread->nr_running_samples += clock > thread->prev_clock;
	thread->prev_clock = clock;
	return thread->nr_running_samples == NR_RUNNING_SAMPLES;
}

bool wait_for_pending_clones(const struct ids *threads, u64 deadline)
{
	struct cloning_thread *pending __auto_free = calloc(threads->nr, sizeof(*pending));
	size_t nr_pending = 0;
	bool complete = true;

	/* A wait that is too short for all samples would only give new threads time to appear. */
	for (size_t i = 0; pending && i < threads->nr &&
	     get_time_ns() + NR_RUNNING_SAMPLES * SAMPLE_PERIOD_NS < deadline; i++) {
		int tid = threads->id[i], fd = may_be_cloning(tid) ? open_task_clock(tid) : -1;

		if (fd >= 0)
			pending[nr_pending++] = (struct cloning_thread){ tid, fd };
	}
	while (nr_pending) {
		usleep(SAMPLE_PERIOD_NS / NSEC_PER_USEC);
		for (size_t i = nr_pending; i--;) {
			bool done = is_clone_complete(&pending[i]);

			if (!done && get_time_ns() < deadline)
				continue;
			/* One that has run at all since has most likely left clone(). */
			complete &= done || pending[i].nr_running_samples;
			close(pending[i].clock_fd);
			pending[i] = pending[--nr_pending];
		}
	}
	return complete;
}
