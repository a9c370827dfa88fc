// SPDX-License-Identifier: GPL-2.0
/* Lower bounds of the counts of each task, for a kernel that writes no READ records. */
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/perf_event_tasks.h"

static int exit_immediately(void *unused)
{
	return 0;
}

/* The child has no exit signal, so the caller's handling of SIGCHLD does not see it. */
static bool run_empty_child(void)
{
	alignas(16) char stack[16384];
	int pid = clone(exit_immediately, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, nullptr);

	return pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, nullptr, __WCLONE)) == pid;
}

bool probe_read_records(int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.inherit = true,
		.inherit_stat = true,
		.exclude_kernel = true,
		.exclude_hv = true,
	};
	struct record_ring ring = {
		.fd = syscall(SYS_perf_event_open, &attr, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC)
	};
	bool has_records;

	/* The cause of a failure is reported when the events themselves are opened. */
	if (ring.fd < 0)
		return true;
	has_records = record_ring_map(&ring, 0) || !run_empty_child() ||
		      __atomic_load_n(&ring.page->data_head, __ATOMIC_ACQUIRE);
	record_ring_unmap(&ring);
	close(ring.fd);
	return has_records;
}

static int open_late_event(struct backend_set *set, size_t member, int tid)
{
	struct task_backend_state *state = set->state;
	int fd = open_thread_event(set, member, tid, state->enabled);

	if (fd >= 0 && ids_add(&state->late_fds, fd)) {
		close(fd);
		return -1;
	}
	return MAX(fd, -1);
}

static void close_late_event(struct backend_set *set, int fd)
{
	struct task_backend_state *state = set->state;

	if (ids_remove(&state->late_fds, fd))
		close(fd);
}

struct late_events *open_late_events(struct backend_set *set, int tid)
{
	const struct task_backend_state *state = set->state;
	struct late_events *events = calloc(1, sizeof(*events));

	if (!events)
		return nullptr;
	/* The scheduler's time would include a period in which the set was disabled. */
	if (state->enabled && !state->enable_deadline)
		events->earlier_cpu_time = read_number(0, "/proc/%d/task/%d/schedstat", tid, tid);
	events->clock_fd = open_late_event(set, set->nr_members, tid);
	if (events->clock_fd < 0) {
		free(events);
		return nullptr;
	}
	for (size_t i = 0; i < set->nr_members; i++) {
		bool needs_event = can_duplicate_member(set, i) &&
				   !is_clock_event(get_member_event(set, i));

		events->fds[i] = needs_event ? open_late_event(set, i, tid) : -1;
	}
	return events;
}

void close_late_events(struct backend_set *set, struct late_events *events)
{
	if (!events)
		return;
	close_late_event(set, events->clock_fd);
	for_each(fd, events->fds, set->nr_members)
		close_late_event(set, *fd);
	free(events);
}
