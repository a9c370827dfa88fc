// SPDX-License-Identifier: GPL-2.0
/* The ring buffer: record contents and order, lost records, poll() and a corrupted header. */
#include <stddef.h>

#include "test.h"

#define RECORD_SIZE	sizeof(struct perf_counter_task)
#define FORK		PERF_COUNTER_RECORD_FORK
#define EXEC		PERF_COUNTER_RECORD_EXEC
#define EXIT		PERF_COUNTER_RECORD_EXIT
#define LOST		PERF_COUNTER_RECORD_LOST

static int open_ring(pid_t tid, __u32 size, __u32 wakeup, struct perf_counter_ring **ring)
{
	int fd = open_set(.id = tid, .flags = PERF_COUNTER_INHERIT | PERF_COUNTER_DISABLED,
			  .ring_size = size, .ring_wakeup = wakeup, EVENTS(FAULTS));

	*ring = ring_map(fd, size);
	return fd;
}

/* Checks every field of the next record.  Its timestamp must not precede @earliest_time. */
static void expect_record(struct perf_counter_ring *ring, __u32 type, __u64 earliest_time,
			  const struct perf_counter_task *expected)
{
	union record actual = read_next_record(ring, type);

	EXPECT_EQ(RECORD_SIZE, actual.header.size);
	EXPECT_BETWEEN(earliest_time, actual.task.time, get_time_ns());
	EXPECT_EQ(expected->pid, actual.task.pid);
	EXPECT_EQ(expected->tid, actual.task.tid);
	EXPECT_EQ(expected->parent_pid, actual.task.parent_pid);
	EXPECT_EQ(expected->parent_tid, actual.task.parent_tid);
	EXPECT_EQ(expected->old_tid, actual.task.old_tid);
	EXPECT_EQ(expected->status, actual.task.status);
	EXPECT_EQ(0, memcmp(expected->comm, actual.task.comm, sizeof(expected->comm)))
		TH_LOG("the name is %.16s", actual.task.comm);
}

#define TASK(task, parent, ...) \
	(&(struct perf_counter_task){ .pid = (task)->pid, .tid = (task)->tid, \
		.parent_pid = (parent)->pid, .parent_tid = (parent)->tid, __VA_ARGS__ })

/* Unless comm is zero-padded, the record exposes the end of the previous, longer name. */
static long rename_to_ab(long unused)
{
	prctl(PR_SET_NAME, "a very long name");
	return prctl(PR_SET_NAME, "ab");
}

TEST_F(counter, fork_exec_and_exit)
{
	struct worker *root = spawn_child(), *thread, *child;
	struct perf_counter_ring *ring;
	__u64 earliest_time = get_time_ns();

	call_in_worker(root, rename_to_ab, 0);
	open_ring(root->tid, getpagesize(), 0, &ring);
	EXPECT_EQ(getpagesize(), ring->data_offset);
	EXPECT_EQ(getpagesize(), ring->data_size);
	EXPECT_EQ(0, ring->head);

	thread = spawn_worker(root, create_thread);
	expect_record(ring, FORK, earliest_time, TASK(thread, root, .comm = "ab"));
	earliest_time = get_time_ns();
	child = spawn_worker(thread, create_process);
	expect_record(ring, FORK, earliest_time, TASK(child, thread, .comm = "ab"));
	earliest_time = get_time_ns();
	call_in_worker(child, exec_self, 0);
	expect_record(ring, EXEC, earliest_time, TASK(child, thread, .comm = "exe"));
	earliest_time = get_time_ns();
	stop_worker(child, 7);
	expect_record(ring, EXIT, earliest_time,
		      TASK(child, thread, .comm = "exe", .status = 7 << 8));

	kill_child(root);
	EXPECT_EQ(SIGKILL, read_next_record(ring, EXIT).task.status);
	EXPECT_EQ(SIGKILL, read_next_record(ring, EXIT).task.status);
	EXPECT_TRUE(ring_is_empty(ring));
	EXPECT_EQ(0, ring->lost);
}

TEST_F(counter, exec_from_a_thread)
{
	struct worker *leader = spawn_child(), parent = { .pid = getpid(), .tid = getpid() };
	struct perf_counter_ring *ring;
	struct worker *thread;
	__u32 old_tid;

	open_ring(leader->tid, getpagesize(), 0, &ring);
	thread = spawn_worker(leader, create_thread);
	old_tid = read_next_record(ring, FORK).task.tid;
	call_in_worker(thread, exec_self, 0);

	EXPECT_EQ(leader->tid, read_next_record(ring, EXIT).task.tid);
	expect_record(ring, PERF_COUNTER_RECORD_LEADER, 0,
		      TASK(leader, &parent, .old_tid = old_tid, .comm = "ring_test"));
	expect_record(ring, EXEC, 0, TASK(leader, &parent, .comm = "exe"));
	EXPECT_TRUE(ring_is_empty(ring));
}

TEST_F(counter, only_members_are_recorded)
{
	struct worker *root = spawn_child(), *thread;
	int fd = open_set(.target = PERF_COUNTER_TARGET_PROCESS, .id = root->pid,
			  .ring_size = getpagesize(), EVENTS(FAULTS));
	struct perf_counter_ring *ring = ring_map(fd, getpagesize());

	stop_worker(spawn_worker(root, create_process), 0);
	stop_worker(spawn_child(), 0);
	EXPECT_TRUE(ring_is_empty(ring));
	thread = spawn_worker(root, create_thread);
	EXPECT_EQ(thread->tid, read_next_record(ring, FORK).task.tid);
}

/* Generates two records for each child. */
static long fork_children(long children)
{
	while (children--) {
		pid_t child = vfork();

		if (!child)
			_exit(0);
		check_syscall(waitpid(check_syscall(child), nullptr, 0));
	}
	return 0;
}

struct fork_window {
	__u64 before, after;
	pid_t pid;
};

struct record_stats {
	long records, forks, lost, next_window;
	__u64 time;
};

/* If @fork_windows is not null, each fork record must match one of its entries, in order. */
static void drain_ring(struct perf_counter_ring *ring, struct record_stats *stats,
		       const struct fork_window *fork_windows)
{
	union record record;

	while (ring_read_record(ring, &record)) {
		ASSERT_LE(stats->time, record.task.time);
		stats->time = record.task.time;
		if (record.header.type == LOST) {
			stats->lost += record.lost.count;
			continue;
		}
		stats->records++;
		stats->forks += record.header.type == FORK;
		if (record.header.type == FORK && fork_windows) {
			const struct fork_window *fork_window;

			do {
				fork_window = &fork_windows[stats->next_window++];
				ASSERT_NE(0, fork_window->pid);
			} while (fork_window->pid != record.task.pid);
			EXPECT_BETWEEN(fork_window->before, record.task.time, fork_window->after);
		}
	}
}

/* Also reads the final LOST record, which poll() writes. */
static void drain_ring_and_poll(int fd, struct perf_counter_ring *ring, struct record_stats *stats,
				const struct fork_window *fork_windows)
{
	drain_ring(ring, stats, fork_windows);
	poll_set(fd, 0);
	drain_ring(ring, stats, fork_windows);
}

TEST_F(counter, ten_thousand_forks_are_recorded_or_lost)
{
	const long forks = MAX(scale_count(10000), getpagesize() / 50);
	struct fork_window *fork_windows = map_shared((forks + 1) * sizeof(*fork_windows), -1);
	struct perf_counter_ring *large, *small;
	struct record_stats large_stats = {}, small_stats = {};
	int fd = open_ring(0, getpagesize(), 0, &small);

	open_ring(0, 2 << 20, 0, &large);
	/* An emulator is slow to wake another CPU. */
	pin_to_cpu(0);
	for (long i = 0; i < forks; i++) {
		pid_t child;

		fork_windows[i].before = get_time_ns();
		child = check_syscall(fork());
		if (!child)
			_exit(0);
		fork_windows[i].after = get_time_ns();
		fork_windows[i].pid = check_syscall(waitpid(child, nullptr, 0));
		if (i % (getpagesize() / 64) == 0)
			drain_ring(small, &small_stats, fork_windows);
	}

	drain_ring(large, &large_stats, fork_windows);
	EXPECT_EQ(forks, large_stats.forks);
	EXPECT_EQ(2 * forks, large_stats.records);
	EXPECT_EQ(0, large->lost);

	drain_ring_and_poll(fd, small, &small_stats, fork_windows);
	EXPECT_BETWEEN(1, small_stats.forks, forks - 1);
	EXPECT_EQ(2 * forks, small_stats.records + small_stats.lost);
	EXPECT_EQ(small_stats.lost, small->lost);
}

TEST_F(counter, writers_on_every_cpu_stay_in_order)
{
	const long children = scale_count(100) + 10;
	struct worker *root = spawn_child(), *writers[4];
	struct perf_counter_ring *ring;
	int fd = open_ring(root->tid, getpagesize(), 0, &ring);
	struct record_stats stats = {};

	for (int i = 0; i < 4; i++) {
		writers[i] = spawn_worker(root, create_process);
		call_in_worker(writers[i], pin_to_cpu, i % get_nprocs());
	}
	for (int i = 0; i < 4; i++)
		start_call(writers[i], fork_children, children);
	for (int i = 0; i < 4; i++)
		while (!is_call_complete(writers[i])) {
			poll_set(fd, 10);
			drain_ring(ring, &stats, nullptr);
		}
	drain_ring_and_poll(fd, ring, &stats, nullptr);
	EXPECT_EQ(4 + 4 * 2 * children, stats.records + stats.lost);
}

TEST_F(counter, lost_record_precedes_next_record)
{
	const long children = getpagesize() / RECORD_SIZE;
	struct worker *root = spawn_on_cpu(0);
	struct perf_counter_ring *ring;
	struct record_stats stats = {};

	open_ring(root->tid, getpagesize(), 0, &ring);
	call_in_worker(root, fork_children, children);
	drain_ring(ring, &stats, nullptr);
	EXPECT_BETWEEN(children - 1, stats.records, children);
	EXPECT_EQ(2 * children - stats.records, ring->lost);

	call_in_worker(root, fork_children, 1);
	EXPECT_EQ(ring->lost, read_next_record(ring, LOST).lost.count);
	read_next_record(ring, FORK);
	read_next_record(ring, EXIT);
	EXPECT_TRUE(ring_is_empty(ring));
}

static long fork_after_delay(long children)
{
	usleep(20000);
	return fork_children(children);
}

static long exit_after_delay(long status)
{
	usleep(20000);
	return exit_thread(status);
}

TEST_F(counter, poll_wakes_for_data_and_for_the_last_exit)
{
	struct worker *root = spawn_child();
	struct perf_counter_ring *ring;
	int fd = open_ring(root->tid, getpagesize(), 0, &ring);
	int no_ring_fd = open_set(.id = root->tid, EVENTS(FAULTS));

	EXPECT_EQ(0, poll_set(fd, 0));
	start_call(root, fork_after_delay, 1);
	EXPECT_EQ(POLLIN, poll_set(fd, -1));
	finish_call(root);
	/* POLLIN is level-triggered: it stays set until the records are consumed. */
	EXPECT_EQ(POLLIN, poll_set(fd, 0));
	drain_ring(ring, &(struct record_stats){}, nullptr);
	EXPECT_EQ(0, poll_set(fd, 0));

	start_call(root, exit_after_delay, 0);
	EXPECT_EQ(POLLHUP, poll_set(no_ring_fd, -1));
	wait_for_state(root->tid, 'Z');
	EXPECT_EQ(POLLIN | POLLHUP, poll_set(fd, 0));
	read_next_record(ring, EXIT);
	EXPECT_EQ(POLLHUP, poll_set(fd, 0));
}

TEST_F(counter, poll_waits_for_the_watermark)
{
	struct worker *root = spawn_child();
	struct perf_counter_ring *ring;
	int fd = open_ring(root->tid, getpagesize(), 6 * RECORD_SIZE, &ring);

	/* The second round shows that the wake-up is armed again. */
	for (int round = 0; round < 2; round++) {
		call_in_worker(root, fork_children, 2);
		EXPECT_EQ(0, poll_set(fd, 0));
		start_call(root, fork_after_delay, 1);
		EXPECT_EQ(POLLIN, poll_set(fd, -1));
		finish_call(root);
		drain_ring(ring, &(struct record_stats){}, nullptr);
	}
	start_call(root, exit_after_delay, 0);
	EXPECT_EQ(POLLIN | POLLHUP, poll_set(fd, -1));
}

TEST_F(counter, invalid_tail_is_treated_as_full)
{
	struct worker *root = spawn_child();
	struct perf_counter_ring *ring;
	int fd = open_ring(root->tid, getpagesize(), 0, &ring);
	const __u64 head = 2 * RECORD_SIZE;
	const __u64 tails[] = { head + 8, 1ULL << 32, 1ULL << 63, -(__u64)getpagesize() };

	call_in_worker(root, fork_children, 1);
	for (int i = 0; i < ARRAY_SIZE(tails); i++) {
		ring->tail = tails[i];
		call_in_worker(root, fork_children, 1);
		poll_set(fd, 0);
		EXPECT_EQ(head, ring->head);
		EXPECT_EQ(2 * (i + 1), ring->lost);
	}
	ring->tail = head;
	EXPECT_EQ(POLLIN, poll_set(fd, 0));
	EXPECT_EQ(2 * ARRAY_SIZE(tails), read_next_record(ring, LOST).lost.count);
}

TEST_F(counter, kernel_ignores_corrupted_header)
{
	struct worker *root = spawn_child();
	struct perf_counter_ring *ring;

	open_ring(root->tid, getpagesize(), 0, &ring);
	memset(ring, 0x7f, offsetof(struct perf_counter_ring, tail));
	call_in_worker(root, fork_children, 1);
	EXPECT_EQ(2 * RECORD_SIZE, ring->head);
	ring->data_offset = getpagesize();
	ring->data_size = getpagesize();
	read_next_record(ring, FORK);
	read_next_record(ring, EXIT);
}

TEST_F(counter, a_mapping_keeps_the_set_alive)
{
	struct worker *root = spawn_child();
	struct perf_counter_ring *first, *second;
	int fd = open_ring(root->tid, getpagesize(), 0, &first);

	second = ring_map(fd, getpagesize());
	close(fd);
	call_in_worker(root, fork_children, 1);
	read_next_record(first, FORK);
	ring_unmap(first);
	read_next_record(second, EXIT);
	call_in_worker(root, fork_children, 1);
	read_next_record(second, FORK);
	ring_unmap(second);
	call_in_worker(root, fork_children, 1);
}

TEST_HARNESS_MAIN
