// SPDX-License-Identifier: GPL-2.0
/* The work that a set needs between reads, and when it is due. */
#include <sys/epoll.h>

#include "backend/perf_event.h"
#include "set/set.h"

constexpr u64 SAMPLE_PERIOD_NS = 10 * NSEC_PER_MSEC;

/* perf_event's records have no arguments, which must be read before the process is gone. */
constexpr u64 RECORD_PERIOD_NS = 2 * NSEC_PER_MSEC;
constexpr u64 ACTIVE_TIME_NS = 500 * NSEC_PER_MSEC;

/* Sampling takes at most this fraction of a CPU. */
constexpr u64 SAMPLE_DUTY_DIVISOR = 50;

static bool needs_sampling(const struct backend_set *backend_set)
{
	for (size_t i = 0; i < backend_set->nr_members; i++) {
		const struct event *event = get_member_event(backend_set, i);

		if (backend_set->backend == &usage_backend)
			return false;
		/* The kernel raises a peak when it is read. */
		if (event->name_space == PERFCOUNTER_NAMESPACE_PERF_COUNTER && event->snapshot)
			return true;
		/* The times of a task cannot be read once its parent has reaped it. */
		if (event_is_time(event) && event->config[0] != PERFCOUNTER_TIME_ELAPSED &&
		    backend_set->target->id && !backend_set->target->is_command)
			return true;
	}
	return false;
}

/* Edge-triggered, since the descriptor of a set whose tasks have exited stays ready. */
static int add_wakeup_fd(struct perfcounter_set *set, int fd)
{
	if (fd < 0)
		return 0;
	if (set->epoll_fd < 0)
		set->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (set->epoll_fd < 0 ||
	    epoll_ctl(set->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN | EPOLLET }))
		return set_error(errno, "cannot add descriptor %d to an epoll set: %m", fd);
	return 0;
}

static bool drains_on_timer(const struct perfcounter_set *set)
{
	return set->record_backend &&
	       (!set->record_backend->get_record_fd || set->cgroup_tasks.path);
}

static bool needs_tracker_samples(const struct perfcounter_set *set)
{
	const struct task_tracker *tracker = &set->records.tracker;

	return tracker->needs_rss || (tracker->requested && !set->record_backend->has_usage);
}

int init_wakeups(struct perfcounter_set *set)
{
	bool needs_samples = needs_tracker_samples(set);
	int err = add_wakeup_fd(set, set->uevent_fd) ?:
		  add_wakeup_fd(set, set->cgroup_watch.inotify_fd) ?:
		  add_wakeup_fd(set, set->cgroup_tasks.inotify_fd);

	if (!err && set->exec_monitor)
		err = add_wakeup_fd(set, exec_monitor_get_fd(set->exec_monitor));
	for_each(source, set->records.sets, drains_on_timer(set) ? 0 : set->records.nr_sets)
		err = err ?: add_wakeup_fd(set, set->record_backend->get_record_fd(*source));

	for_each(each, set->sets, set->nr_sets)
		needs_samples |= needs_sampling(*each);
	set->drain_deadline = drains_on_timer(set) ? get_time_ns() : PERFCOUNTER_NO_DEADLINE;
	set->sample_deadline = needs_samples ? get_time_ns() + SAMPLE_PERIOD_NS :
					       PERFCOUNTER_NO_DEADLINE;
	return err;
}

struct perfcounter_wakeup perfcounter_set_get_wakeup(const struct perfcounter_set *set)
{
	return (struct perfcounter_wakeup){
		.fd = set->is_monitor_busy ? -1 : set->epoll_fd,
		.deadline = MIN(set->drain_deadline, set->sample_deadline),
	};
}

static void clear_ready_fds(const struct perfcounter_set *set)
{
	struct epoll_event ready[16];

	while (set->epoll_fd >= 0 &&
	       epoll_wait(set->epoll_fd, ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		;
}

static int drain_exec_monitor(struct perfcounter_set *set)
{
	int result = set->exec_monitor ? exec_monitor_drain(set->exec_monitor) : 0;

	set->is_monitor_busy = result > 0;
	return MIN(result, 0);
}

/* The period is short from one exec to well beyond the next, and long while the target is quiet. */
static void set_drain_deadline(struct perfcounter_set *set)
{
	u64 now = get_time_ns();
	bool is_active = now - set->records.last_record_time < ACTIVE_TIME_NS;

	if (drains_on_timer(set))
		set->drain_deadline = now + (is_active ? RECORD_PERIOD_NS : SAMPLE_PERIOD_NS);
	else
		set->drain_deadline = set->is_monitor_busy ? now + SAMPLE_PERIOD_NS :
							     PERFCOUNTER_NO_DEADLINE;
}

static u64 get_thread_cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static int take_samples(struct perfcounter_set *set)
{
	u64 start, cost;
	int err = 0;

	if (get_time_ns() < set->sample_deadline)
		return 0;
	start = get_thread_cpu_time();
	for_each(each, set->sets, set->nr_sets)
		err = err ?: needs_sampling(*each) ? read_backend_set(*each) : 0;
	if (needs_tracker_samples(set))
		tracker_sample(&set->records.tracker);
	err = err ?: deliver_sample(set);
	cost = get_thread_cpu_time() - start;
	set->sample_deadline = get_time_ns() + MAX(SAMPLE_PERIOD_NS, cost * SAMPLE_DUTY_DIVISOR);
	return err;
}

int perfcounter_set_process(struct perfcounter_set *set)
{
	int err;

	clear_ready_fds(set);
	err = drain_records(set) ?: drain_exec_monitor(set) ?: handle_uevents(set) ?:
	      handle_cgroup_changes(set) ?: add_cgroup_arrivals(set) ?: take_samples(set);
	set_drain_deadline(set);
	return err;
}
