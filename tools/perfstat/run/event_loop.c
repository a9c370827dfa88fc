// SPDX-License-Identifier: GPL-2.0
/* Waiting for signals, control commands, the counter set, timers and the exit of tasks. */
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "run/run.h"
#include "util/file.h"

/* Indexes in event_loop.fds. The loop owns the descriptors from FD_TIMER on. */
enum { FD_SIGNALS, FD_CONTROL, FD_COUNTER_SET, FD_CGROUP_TASK_SET, FD_TIMER, FD_FIRST_TASK };

/* Before Linux 6.9 a thread has no pidfd, and its state is read from /proc this often. */
constexpr int TASK_POLL_INTERVAL_MS = 10;

/* PIDFD_THREAD, which older headers lack. */
constexpr int PIDFD_OPEN_THREAD = O_EXCL;

static void add_fd(struct event_loop *loop, int fd)
{
	*xarray_append(&loop->fds, &loop->nr_fds) = (struct pollfd){ fd, POLLIN };
}

void event_loop_open(struct event_loop *loop, int signal_fd)
{
	*loop = (struct event_loop){ .timer_deadline = PERFCOUNTER_NO_DEADLINE };
	while (loop->nr_fds < FD_FIRST_TASK)
		add_fd(loop, -1);
	loop->fds[FD_SIGNALS].fd = signal_fd;
}

void event_loop_add_task(struct event_loop *loop, int id, bool is_thread)
{
	int fd = syscall(SYS_pidfd_open, id, is_thread ? PIDFD_OPEN_THREAD : 0);

	if (fd >= 0)
		add_fd(loop, fd);
	else if (!ids_contain(&loop->polled_tids, id))
		exit_if_enomem(ids_add(&loop->polled_tids, id));
	else
		return;
	loop->nr_live_tasks++;
}

void event_loop_close(struct event_loop *loop)
{
	for (size_t i = FD_TIMER; i < loop->nr_fds; i++)
		if (loop->fds[i].fd >= 0)
			close(loop->fds[i].fd);
	free(loop->fds);
	ids_free(&loop->polled_tids);
}

/* The timeout of poll() is relative, and has a slack of 0.1%. */
static int arm_timer(struct event_loop *loop, u64 deadline)
{
	struct itimerspec expiry = {
		.it_value = { deadline / NSEC_PER_SEC, deadline % NSEC_PER_SEC },
	};
	int *fd = &loop->fds[FD_TIMER].fd;

	if (deadline == loop->timer_deadline)
		return 0;
	loop->timer_deadline = deadline;
	if (*fd < 0)
		*fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (*fd < 0 || timerfd_settime(*fd, TFD_TIMER_ABSTIME, &expiry, nullptr))
		return print_error("timerfd: %m");
	return 0;
}

/* Returns the number of tasks that were removed. */
static size_t remove_exited_tasks(struct event_loop *loop)
{
	size_t nr_exited = 0;

	for_each(task, loop->fds + FD_FIRST_TASK, loop->nr_fds - FD_FIRST_TASK) {
		if (!task->revents)
			continue;
		close(task->fd);
		task->fd = -1;
		nr_exited++;
	}
	for (size_t i = loop->polled_tids.nr; i--;) {
		int tid = loop->polled_tids.id[i];
		struct proc_stat stat;

		if (!read_thread_stat(&stat, tid) || stat.state == 'Z')
			nr_exited += ids_remove(&loop->polled_tids, tid);
	}
	loop->nr_live_tasks -= nr_exited;
	return nr_exited;
}

/* Sets the descriptor of @fd for @set, which may be nullptr, and returns the set's deadline. */
static u64 watch_set(struct pollfd *fd, const struct perfcounter_set *set)
{
	struct perfcounter_wakeup wakeup = { -1, PERFCOUNTER_NO_DEADLINE };

	if (set)
		wakeup = perfcounter_set_get_wakeup(set);
	fd->fd = wakeup.fd;
	return wakeup.deadline;
}

int event_loop_wait(struct event_loop *loop, int control_fd, const struct perfcounter_set *set,
		    const struct perfcounter_set *cgroup_task_set, u64 deadline)
{
	int timeout_ms = loop->polled_tids.nr ? TASK_POLL_INTERVAL_MS : -1, ready_mask = 0;
	struct pollfd *fds = loop->fds;
	u64 set_deadline = watch_set(&fds[FD_COUNTER_SET], set);
	u64 task_set_deadline = watch_set(&fds[FD_CGROUP_TASK_SET], cgroup_task_set), now;

	fds[FD_CONTROL].fd = control_fd;
	if (arm_timer(loop, MIN(deadline, MIN(set_deadline, task_set_deadline))))
		return -1;
	if (TEMP_FAILURE_RETRY(poll(fds, loop->nr_fds, timeout_ms)) < 0)
		return print_error("poll: %m");

	now = get_time_ns();
	if (fds[FD_SIGNALS].revents)
		ready_mask |= READY_SIGNAL;
	if (fds[FD_CONTROL].revents)
		ready_mask |= READY_CONTROL;
	if (fds[FD_COUNTER_SET].revents || now >= set_deadline)
		ready_mask |= READY_COUNTER_SET;
	if (fds[FD_CGROUP_TASK_SET].revents || now >= task_set_deadline)
		ready_mask |= READY_CGROUP_TASK_SET;
	if (remove_exited_tasks(loop) && !loop->nr_live_tasks)
		ready_mask |= READY_TASKS_EXITED;
	return ready_mask;
}
