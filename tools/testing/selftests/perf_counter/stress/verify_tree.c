// SPDX-License-Identifier: GPL-2.0
/* Counts one process tree from its first fork to its last exit, and verifies the totals. */
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "stress.h"

/* Returns the tree's root task, which blocks until *@start_fd is closed. */
static pid_t fork_tree_root(int stressor, int *start_fd)
{
	__u64 seed = get_random_u64();
	int pipe_fds[2];
	pid_t root;
	char byte;

	check_syscall(pipe(pipe_fds));
	root = check_syscall(fork());
	if (!root) {
		close(pipe_fds[1]);
		check_syscall(read(pipe_fds[0], &byte, 1));
		random_state = seed;
		run_task(stressor, 1 + get_random_below(2));
	}
	check_syscall(setpgid(root, root));
	close(pipe_fds[0]);
	*start_fd = pipe_fds[1];
	return root;
}

static void open_tree_set(struct monitored_set *set, pid_t root)
{
	set->attr.target = get_random_below(PERF_COUNTER_TARGET_PROCESS + 1);
	set->attr.id = root;
	make_random_attr(&set->attr, set->events);
	set->events[0] = SOFTWARE(PAGE_FAULTS);
	set->events[1].flags &= ~PERF_COUNTER_EVENT_GROUPED;
	set->attr.flags = PERF_COUNTER_INHERIT | (is_one_in(4) ? 0 : PERF_COUNTER_PER_TASK) |
			  (is_one_in(8) ? PERF_COUNTER_ENABLE_ON_EXEC : 0);
	set->attr.ring_size = getpagesize() << (is_one_in(3) ? 0 : 6);
	set->attr.ring_wakeup = get_random_below(getpagesize() / 2);
	add_random_record_flags(&set->attr);

	set->open_time = get_time_ns();
	set->fd = check_errno(counter_open(&set->attr));
	set->ring = ring_map(set->fd, set->attr.ring_size);
}

static bool poll_for_hangup(const struct monitored_set *set, int timeout)
{
	struct pollfd event = { .fd = set->fd, .events = POLLIN };

	check_syscall(poll(&event, 1, timeout));
	return event.revents & POLLHUP;
}

static void check_record_counts(const struct monitored_set *set, const struct tree_stats *stats,
				bool killed)
{
	long forks = set->records[PERF_COUNTER_RECORD_FORK];
	long detached = set->records[PERF_COUNTER_RECORD_DETACH];
	long exits = set->records[PERF_COUNTER_RECORD_EXIT] + detached;
	/* A DETACH record replaces both an EXEC and an EXIT record. */
	long received = forks + exits + detached + set->records[PERF_COUNTER_RECORD_EXEC] +
			set->records[PERF_COUNTER_RECORD_LEADER];
	long generated = 2 * stats->forks + 1 + stats->execs + stats->leaders;
	long lost = set->lost;

	assert_invariant(set->lost == set->ring->lost, "%llu and %llu", set->lost, set->ring->lost);
	assert_invariant(lost || exits == forks + 1, "%ld forks, %ld exits", forks, exits);
	if (killed)
		return;
	assert_invariant(lost || forks == stats->forks, "%ld of %ld forks", forks, stats->forks);
	assert_invariant(received + lost <= generated &&
				 generated <= received + lost + MIN(lost, stats->execs),
			 "%ld records generated, %ld received, %ld lost", generated, received,
			 lost);
}

static void check_final_counts(const struct monitored_set *set)
{
	bool all_exits = set->attr.flags & PERF_COUNTER_PER_TASK && !set->lost;

	for (__u32 i = 0; i < set->attr.nr_events; i++) {
		struct perf_counter_value total = set->last.values[i];
		struct perf_counter_value sum = set->exited_counts.values[i];

		if (is_snapshot(&set->events[i]))
			assert_invariant(!total.value, "snapshot %llu is %llu",
					 set->events[i].config, total.value);
		else if (all_exits)
			assert_invariant(!memcmp(&total, &sum, sizeof(sum)),
					 "event %u: %s, but the sum over tasks is %s", i,
					 format_count(total), format_count(sum));
	}
}

void verify_tree(int stressor)
{
	static void (*const checks[])(struct monitored_set *) = {
		check_read, check_cpus, check_tasks, check_status, check_ring,
	};
	struct tree_stats *stats = &shared_state->tree_stats[stressor];
	bool killed = is_one_in(4), toggled = is_one_in(4);
	struct monitored_set set = {};
	int start_fd, status;
	pid_t root;

	memset(stats, 0, sizeof(*stats));
	check_syscall(prctl(PR_SET_CHILD_SUBREAPER, 1));
	root = fork_tree_root(stressor, &start_fd);
	open_tree_set(&set, root);
	close(start_fd);

	while (!poll_for_hangup(&set, get_random_below(20))) {
		pick_random(checks)(&set);
		if (toggled)
			check_syscall(ioctl(set.fd, is_one_in(2) ? PERF_COUNTER_IOC_ENABLE :
								   PERF_COUNTER_IOC_DISABLE, 0));
		if (killed && is_one_in(8))
			kill(-root, SIGKILL);
		usleep(get_random_below(3000));
	}
	while (wait(&status) > 0)
		assert_invariant(!status || status == SIGKILL, "a task ended with status %#x",
				 status);

	/* poll() writes the final LOST record once the ring has free space. */
	check_ring(&set);
	poll_for_hangup(&set, 0);
	check_ring(&set);
	check_read(&set);
	check_record_counts(&set, stats, killed);
	check_final_counts(&set);
	if (!toggled && !(set.attr.flags & PERF_COUNTER_ENABLE_ON_EXEC))
		assert_invariant(set.last.values[0].value >= stats->faults, "%llu of %ld faults",
				 set.last.values[0].value, stats->faults);

	close(set.fd);
	ring_unmap(set.ring);
}
