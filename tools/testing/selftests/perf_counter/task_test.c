// SPDX-License-Identifier: GPL-2.0
/* Which tasks belong to a set on a thread or a process, through fork, exec and exit. */
#include <linux/io_uring.h>
#include <sys/resource.h>

#include "pmu.h"

#define PROCESS .target = PERF_COUNTER_TARGET_PROCESS

TEST_F(counter, membership)
{
	enum { TARGET, OLD_THREAD, OLD_CHILD, THREAD, OLD_THREADS_THREAD, CHILD, GRANDCHILD,
	       CHILDS_THREAD, UNRELATED, TASKS };
	static const struct {
		__u32 target, flags;
		const char *members;
	} sets[] = {
		{ PERF_COUNTER_TARGET_THREAD,	0,			"x--------" },
		{ PERF_COUNTER_TARGET_THREAD,	PERF_COUNTER_INHERIT,	"x--x-xxx-" },
		{ PERF_COUNTER_TARGET_PROCESS,	0,			"xx-xx----" },
		{ PERF_COUNTER_TARGET_PROCESS,	PERF_COUNTER_INHERIT,	"xx-xxxxx-" },
	};
	struct worker *tasks[TASKS];
	int fds[ARRAY_SIZE(sets)];

	tasks[TARGET] = spawn_child();
	tasks[OLD_THREAD] = spawn_worker(tasks[TARGET], create_thread);
	tasks[OLD_CHILD] = spawn_worker(tasks[TARGET], create_process);
	for (int i = 0; i < ARRAY_SIZE(sets); i++)
		fds[i] = open_set(.target = sets[i].target, .id = tasks[TARGET]->pid,
				  .flags = sets[i].flags, EVENTS(FAULTS, SNAPSHOT(LIVE_TASKS)));
	tasks[THREAD] = spawn_worker(tasks[TARGET], create_thread);
	tasks[OLD_THREADS_THREAD] = spawn_worker(tasks[OLD_THREAD], create_thread);
	tasks[CHILD] = spawn_worker(tasks[THREAD], create_process);
	tasks[GRANDCHILD] = spawn_worker(tasks[CHILD], create_process);
	tasks[CHILDS_THREAD] = spawn_worker(tasks[CHILD], create_thread);
	tasks[UNRELATED] = spawn_child();

	for (int i = 0; i < ARRAY_SIZE(sets); i++) {
		int members = 0;

		for (int task = 0; task < TASKS; task++) {
			bool member = sets[i].members[task] == 'x';

			EXPECT_EQ(5 * member, count_worker_faults(fds[i], tasks[task], 5))
				TH_LOG("set %d, task %d", i, task);
			members += member;
		}
		EXPECT_EQ(members, read_set(fds[i]).values[1].value);
	}
}

TEST_F(counter, id_zero_is_the_caller)
{
	struct worker *sibling = spawn_worker(nullptr, create_thread);
	int thread = open_set(EVENTS(FAULTS)), process = open_set(PROCESS, EVENTS(FAULTS));

	touch_pages(100);
	call_in_worker(sibling, touch_pages, 200);
	EXPECT_BETWEEN(100, read_value(thread), 199);
	EXPECT_BETWEEN(300, read_value(process), 399);
}

TEST_F(counter, totals_outlive_the_members)
{
	struct worker *parent = spawn_child(), *orphan;
	int fd = open_set(.id = parent->tid, .flags = PERF_COUNTER_INHERIT,
			  EVENTS(FAULTS, SOFTWARE(TASK_CLOCK)));
	struct counts last, later;

	orphan = spawn_worker(parent, create_process);
	call_in_worker(parent, touch_pages, 200);
	kill_child(parent);
	EXPECT_EQ(300, count_worker_faults(fd, orphan, 300));
	EXPECT_EQ(0, poll_set(fd, 0));

	stop_worker(orphan, 0);
	EXPECT_EQ(POLLHUP, poll_set(fd, 0));
	last = read_set(fd);
	EXPECT_BETWEEN(500, last.values[0].value, 699);
	usleep(20000);
	later = read_set(fd);
	EXPECT_EQ(0, memcmp(&last, &later, sizeof(last)));
}

/* With perf_event, children that are still alive are what makes a read slow. */
TEST_F(counter, live_children_show_in_every_interval)
{
	const long length = scale_instructions(500000000);
	struct worker *parent = spawn_child(), *children[4];
	struct perf_counter_event event = has_pmu() ? get_workload_event() : SOFTWARE(TASK_CLOCK);
	int fd = open_set(.id = parent->tid, .flags = PERF_COUNTER_INHERIT, EVENTS(event));
	long last = 0, sum = 0, intervals = 0, busy;

	for (int i = 0; i < ARRAY_SIZE(children); i++)
		children[i] = spawn_worker(parent, create_process);
	for (int i = 0; i < ARRAY_SIZE(children); i++)
		start_call(children[i], execute_instructions, length);
	do {
		long value;

		usleep(20000);
		busy = 0;
		for (int i = 0; i < ARRAY_SIZE(children); i++)
			busy += !is_call_complete(children[i]);
		value = read_value(fd);
		/* The children have most of the only CPU, whose clock counts instructions. */
		EXPECT_LE(has_icount() && busy ? 15000000 : 0, value - last);
		sum += value - last;
		last = value;
		intervals++;
	} while (busy);

	EXPECT_INSTRUCTIONS(4 * length, sum, 10000);
	if (has_icount())
		EXPECT_LE(50, intervals);
}

TEST_F(counter, live_tasks_counts_a_thousand_threads)
{
	struct worker *worker = spawn_child();
	int fd = open_set(.id = worker->tid, .flags = PERF_COUNTER_INHERIT,
			  EVENTS(SNAPSHOT(LIVE_TASKS), FAULTS));
	const long thread_count = scale_count(1000);

	call_in_worker(worker, create_idle_threads, 1);
	EXPECT_EQ(2, read_value(fd));
	call_in_worker(worker, create_idle_threads, thread_count - 1);
	EXPECT_EQ(thread_count + 1, read_value(fd));
	kill_child(worker);
}

/* Returns the minimum duration of ten reads, whose first event must be @expected_value. */
static __u64 measure_read_cost(int fd, long expected_value)
{
	__u64 cost = -1;

	for (int i = 0; i < 10; i++) {
		__u64 start_time = get_time_ns();

		EXPECT_EQ(expected_value, read_value(fd));
		cost = MIN(cost, get_time_ns() - start_time);
	}
	return cost;
}

TEST_F(counter, read_cost_is_independent_of_task_count)
{
	struct worker *worker = spawn_child();
	int fd = open_set(.id = worker->tid, .flags = PERF_COUNTER_INHERIT,
			  EVENTS(SNAPSHOT(LIVE_TASKS), FAULTS));
	const long thread_count = scale_count(1000);
	__u64 base_cost;

	skip_unless_icount();
	call_in_worker(worker, create_idle_threads, 1);
	base_cost = measure_read_cost(fd, 2);
	call_in_worker(worker, create_idle_threads, thread_count - 1);
	EXPECT_NEAR(base_cost, measure_read_cost(fd, thread_count + 1), 10);
	kill_child(worker);
}

TEST_F(counter, exec_from_a_thread)
{
	struct worker *leader = spawn_child(), *thread = spawn_worker(leader, create_thread);
	int leader_fd = open_set(.id = leader->tid, EVENTS(FAULTS));
	int thread_fd = open_set(.id = thread->tid, EVENTS(FAULTS));
	int process_fd = open_set(PROCESS, .id = leader->pid, EVENTS(FAULTS));

	call_in_worker(thread, exec_self, 0);
	ASSERT_EQ(leader->tid, thread->tid);
	EXPECT_EQ(0, count_worker_faults(leader_fd, thread, 10));
	EXPECT_EQ(POLLHUP, poll_set(leader_fd, 0));
	EXPECT_EQ(11, count_worker_faults(thread_fd, thread, 11));
	EXPECT_EQ(12, count_worker_faults(process_fd, thread, 12));
	EXPECT_EQ(13, count_worker_faults(process_fd, spawn_worker(thread, create_thread), 13));
}

TEST_F(counter, a_process_whose_leader_has_exited)
{
	struct worker *leader = spawn_child(), *thread = spawn_worker(leader, create_thread);
	int fd;

	stop_worker(leader, 0);
	fd = open_set(PROCESS, .id = leader->pid, EVENTS(FAULTS, SNAPSHOT(LIVE_TASKS)));
	EXPECT_EQ(10, count_worker_faults(fd, thread, 10));
	EXPECT_EQ(1, read_set(fd).values[1].value);
}

static long start_io_uring_thread(long unused)
{
	struct io_uring_params params = { .flags = IORING_SETUP_SQPOLL };

	return check_syscall(syscall(__NR_io_uring_setup, 1, &params));
}

TEST_F(counter, io_uring_threads_are_members)
{
	struct worker *worker = spawn_child();
	int fd = open_set(PROCESS, .id = worker->pid, EVENTS(SNAPSHOT(LIVE_TASKS)));

	call_in_worker(worker, start_io_uring_thread, 0);
	EXPECT_EQ(2, read_value(fd));
	kill_child(worker);
	EXPECT_EQ(0, read_value(fd));
}

static long fail_to_fork(long times)
{
	while (times--)
		EXPECT_EQ(-EAGAIN, get_result_or_errno(fork()));
	return 0;
}

static long set_nproc_limit_to_zero(long user)
{
	switch_user(user);
	return check_syscall(setrlimit(RLIMIT_NPROC, &(struct rlimit){}));
}

/* The pids controller fails a fork late, and RLIMIT_NPROC fails it early. */
TEST_F(counter, a_failed_fork_leaves_no_member)
{
	struct worker *worker = spawn_child();
	int fd = open_set(.id = worker->tid, .flags = PERF_COUNTER_INHERIT | PERF_COUNTER_PER_TASK,
			  .ring_size = getpagesize(), EVENTS(FAULTS, SNAPSHOT(LIVE_TASKS)));
	struct perf_counter_ring *ring = ring_map(fd, getpagesize());

	enable_controller("pids");
	ASSERT_EQ(0, cgroup_move(open_test_cgroup(), worker->pid));
	ASSERT_EQ(0, write_number(TEST_CGROUP "/pids.max", 1));
	call_in_worker(worker, fail_to_fork, 10);
	call_in_worker(worker, set_nproc_limit_to_zero, NOBODY);
	call_in_worker(worker, fail_to_fork, 10);

	EXPECT_TRUE(ring_is_empty(ring));
	EXPECT_EQ(1, read_set(fd).values[1].value);
	EXPECT_EQ(10, count_worker_faults(fd, worker, 10));
	stop_worker(worker, 0);
	EXPECT_TRUE(poll_set(fd, 0) & POLLHUP);
}

/* Set i is opened on generation i, and so counts it and all that follow. */
TEST_F(counter, forty_nested_sets)
{
	struct worker *generations[40];
	int fds[40];

	pin_to_cpu(0);
	for (int i = 0; i < 40; i++) {
		generations[i] = spawn_worker(i ? generations[i - 1] : nullptr,
					      i % 10 ? create_thread : create_process);
		fds[i] = open_set(.id = generations[i]->tid, .flags = PERF_COUNTER_INHERIT,
				  EVENTS(FAULTS));
	}
	for (int i = 0; i < 40; i++)
		prefault_worker(generations[i]);
	for (int i = 0; i < 40; i++)
		check_syscall(ioctl(fds[i], PERF_COUNTER_IOC_RESET, 0));
	for (int i = 0; i < 40; i++)
		call_in_worker(generations[i], touch_pages, 3);
	for (int i = 0; i < 40; i++)
		EXPECT_EQ(3 * (40 - i), read_value(fds[i]));
}

/* The sets are opened one at a time, and half of them are closed during the workload. */
TEST_F(counter, forty_overlapping_sets)
{
	struct worker *worker = spawn_child();
	int fds[40];

	prefault_worker(worker);
	for (int i = 0; i < 40; i++) {
		fds[i] = open_set(.target = i % 3 == 0, .id = worker->pid,
				  .flags = i % 5 ? 0 : PERF_COUNTER_PER_TASK, EVENTS(FAULTS));
		call_in_worker(worker, touch_pages, 2);
	}
	for (int i = 0; i < 40; i += 2) {
		close(fds[i]);
		call_in_worker(worker, touch_pages, 1);
	}
	for (int i = 1; i < 40; i += 2)
		EXPECT_EQ(2 * (40 - i) + 20, read_value(fds[i]));
}

TEST_F(counter, members_outlive_a_closed_set)
{
	const __u32 flags = PERF_COUNTER_INHERIT | PERF_COUNTER_PER_TASK;
	struct worker *parent = spawn_child(), *child;
	int kept = open_set(.id = parent->tid, .flags = flags, EVENTS(FAULTS));
	int closed = open_set(.id = parent->tid, .flags = flags | PERF_COUNTER_ENABLE_ON_EXEC,
			      .ring_size = getpagesize(), EVENTS(has_pmu() ? CYCLES : FAULTS));

	child = spawn_worker(parent, create_process);
	close(closed);
	call_in_worker(child, exec_self, 0);
	EXPECT_EQ(10, count_worker_faults(kept, child, 10));
	EXPECT_EQ(11, count_worker_faults(kept, spawn_worker(parent, create_process), 11));
	stop_worker(child, 0);
	EXPECT_EQ(12, count_worker_faults(kept, parent, 12));
}

TEST_HARNESS_MAIN
