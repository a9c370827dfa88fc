// SPDX-License-Identifier: GPL-2.0
/* PERF_COUNTER_IOC_ATTACH: several threads or processes in one set. */
#include <dirent.h>

#include "test.h"

#define PROCESS(pid)	.target = PERF_COUNTER_TARGET_PROCESS, .id = (pid)
#define ALL_EVENTS	EVENTS(FAULTS, SNAPSHOT(LIVE_TASKS), SNAPSHOT(RSS))

static long read_live_tasks(int fd)
{
	return read_set(fd).values[1].value;
}

/* Returns the number of threads of @pid, whose ids are stored in @tids. */
static int list_threads(pid_t pid, pid_t *tids)
{
	struct dirent *entry;
	int nr_threads = 0;
	char path[64];
	DIR *directory;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	directory = opendir(path);
	while ((entry = readdir(directory))) {
		if (atoi(entry->d_name))
			tids[nr_threads++] = atoi(entry->d_name);
	}
	closedir(directory);
	return nr_threads;
}

TEST_F(counter, processes_share_one_set_and_ring)
{
	struct worker *first = spawn_child(), *second = spawn_child(), *other = spawn_child();
	struct worker *thread = spawn_worker(second, create_thread), *child;
	int fd = open_set(PROCESS(first->pid), .ring_size = getpagesize(), ALL_EVENTS,
			  .flags = PERF_COUNTER_INHERIT | PERF_COUNTER_PER_TASK);
	struct perf_counter_ring *ring = ring_map(fd, getpagesize());

	EXPECT_EQ(0, count_worker_faults(fd, second, 10));
	ASSERT_EQ(0, attach_target(fd, second->pid));
	child = spawn_worker(second, create_process);
	EXPECT_EQ(child->pid, read_next_record(ring, PERF_COUNTER_RECORD_FORK).task.pid);
	EXPECT_EQ(11, count_worker_faults(fd, first, 11));
	EXPECT_EQ(12, count_worker_faults(fd, thread, 12));
	EXPECT_EQ(13, count_worker_faults(fd, child, 13));
	EXPECT_EQ(0, count_worker_faults(fd, other, 14));

	/* Members, by attach or by inheritance, stay in the set once. */
	EXPECT_EQ(0, attach_target(fd, first->pid));
	EXPECT_EQ(0, attach_target(fd, child->pid));
	EXPECT_EQ(4, read_live_tasks(fd));
	EXPECT_EQ(15, count_worker_faults(fd, child, 15));
	stop_worker(thread, 0);
	EXPECT_LE(12, read_next_record(ring, PERF_COUNTER_RECORD_EXIT).task.values[0].value);
}

TEST_F(counter, threads_share_one_address_space)
{
	struct worker *leader = spawn_child(), *threads[3];
	int fd, leader_fd;

	for (int i = 0; i < 3; i++)
		threads[i] = spawn_worker(leader, create_thread);
	fd = open_set(.id = threads[0]->tid, ALL_EVENTS);
	leader_fd = open_set(.id = leader->tid, ALL_EVENTS);
	for (int i = 1; i < 3; i++)
		ASSERT_EQ(0, attach_target(fd, threads[i]->tid));
	EXPECT_EQ(10, count_worker_faults(fd, threads[2], 10));
	EXPECT_EQ(0, count_worker_faults(fd, leader, 10));
	EXPECT_EQ(3, read_live_tasks(fd));
	EXPECT_LT(0, read_set(fd).values[2].value);
	EXPECT_EQ(read_set(leader_fd).values[2].value, read_set(fd).values[2].value);
}

TEST_F(counter, attach_after_hang_up)
{
	struct worker *first = spawn_child(), *second = spawn_child();
	int fd = open_set(.id = first->tid, .flags = PERF_COUNTER_ENABLE_ON_EXEC, ALL_EVENTS);

	kill_child(first);
	EXPECT_EQ(POLLHUP, poll_set(fd, 0));
	ASSERT_EQ(0, attach_target(fd, second->tid));
	EXPECT_EQ(0, poll_set(fd, 0));
	EXPECT_EQ(0, count_worker_faults(fd, second, 10));
	call_in_worker(second, exec_self, 0);
	EXPECT_EQ(10, count_worker_faults(fd, second, 10));
	ASSERT_EQ(0, attach_target(fd, 0));
	EXPECT_EQ(2, read_live_tasks(fd));
}

TEST_F(counter, errors_leave_the_set_usable)
{
	struct worker *member = spawn_child(), *exited = spawn_child(), *full = spawn_child();
	struct worker *thread = spawn_worker(full, create_thread), *late = spawn_child();
	int fd = open_set(PROCESS(member->pid), ALL_EVENTS);

	stop_worker(exited, 0);
	for (int i = 0; i < 64; i++)
		open_set(.id = thread->tid, EVENTS(FAULTS));
	EXPECT_EQ(-EINVAL, attach_target(fd, -1));
	EXPECT_EQ(-ESRCH, attach_target(fd, INT_MAX));
	EXPECT_EQ(-ESRCH, attach_target(fd, exited->pid));
	EXPECT_EQ(-ESRCH, attach_target(fd, thread->tid));
	EXPECT_EQ(-EPERM, attach_target(fd, 2));
	EXPECT_EQ(-ENOSPC, attach_target(fd, full->pid));
	EXPECT_EQ(1, read_live_tasks(fd));
	EXPECT_EQ(0, count_worker_faults(fd, full, 10));
	EXPECT_EQ(10, count_worker_faults(fd, member, 10));
	EXPECT_EQ(0, attach_target(fd, late->pid));
	EXPECT_EQ(10, count_worker_faults(fd, late, 10));

	fd = open_set(.target = PERF_COUNTER_TARGET_CPUS, EVENTS(FAULTS));
	EXPECT_EQ(-EINVAL, attach_target(fd, 0));
	fd = open_set(.target = PERF_COUNTER_TARGET_CGROUP, .id = open_test_cgroup(),
		      EVENTS(FAULTS));
	EXPECT_EQ(-EINVAL, attach_target(fd, late->pid));
}

static long raise_paranoid(long level)
{
	set_paranoid(level);
	return 0;
}

TEST_F(counter, permissions_are_checked_again)
{
	struct worker *root = spawn_child(), *own;
	int root_fd = open_set(EVENTS(FAULTS)), fd;

	set_paranoid(2);
	switch_user(NOBODY);
	own = spawn_child();
	fd = open_set(EVENTS(FAULTS));
	EXPECT_EQ(-EACCES, attach_target(fd, root->tid));
	EXPECT_EQ(-EACCES, attach_target(root_fd, own->tid));
	call_in_worker(root, raise_paranoid, 3);
	EXPECT_EQ(-EACCES, attach_target(fd, own->tid));
	call_in_worker(root, raise_paranoid, 2);
	EXPECT_EQ(0, attach_target(fd, own->tid));
}

static long attach_self(long fd)
{
	return attach_target(fd, 0);
}

static long unshare_user_namespace(long unused)
{
	return check_syscall(unshare(CLONE_NEWUSER));
}

TEST_F(counter, passed_descriptor_needs_equal_credentials)
{
	struct worker *worker;
	int fd;

	set_paranoid(2);
	check_syscall(setresuid(NOBODY, NOBODY, 0));
	fd = check_syscall(fcntl(open_set(EVENTS(FAULTS)), F_DUPFD, POOL_FD + 1));
	EXPECT_EQ(0, call_in_worker(spawn_child(), attach_self, fd));
	worker = spawn_child();
	call_in_worker(worker, unshare_user_namespace, 0);
	EXPECT_EQ(-EACCES, call_in_worker(worker, attach_self, fd));
	check_syscall(setresuid(0, 0, 0));
	EXPECT_EQ(-EACCES, attach_target(fd, spawn_child()->tid));
}

static pid_t tids[10001];
static int nr_tids;

static long attach_all_tids(long fd)
{
	for (int i = 0; i < nr_tids; i++)
		check_syscall(ioctl(fd, PERF_COUNTER_IOC_ATTACH, tids[i]));
	return 0;
}

TEST_F(counter, concurrent_attach_read_reset_and_close)
{
	struct worker *target = spawn_child(), *attachers[2];
	int fd = open_set(.id = target->tid, .flags = PERF_COUNTER_PER_TASK, ALL_EVENTS);

	call_in_worker(target, create_idle_threads, scale_count(10000));
	nr_tids = list_threads(target->pid, tids);
	for (int i = 0; i < 2; i++)
		attachers[i] = spawn_worker(nullptr, create_thread);
	for (int i = 0; i < 2; i++)
		start_call(attachers[i], attach_all_tids, check_syscall(dup(fd)));
	while (!is_call_complete(attachers[0]) || !is_call_complete(attachers[1])) {
		EXPECT_BETWEEN(1, read_live_tasks(fd), nr_tids);
		check_syscall(ioctl(fd, PERF_COUNTER_IOC_RESET, 0));
		close(open_set(.id = target->tid, ALL_EVENTS));
		usleep(1000);
	}
	EXPECT_EQ(scale_count(10000) + 1, read_live_tasks(fd));
	EXPECT_EQ(nr_tids, read_status(fd).peak_live_tasks);
	EXPECT_EQ(10, count_worker_faults(fd, target, 10));
	kill_child(target);
	EXPECT_EQ(0, read_live_tasks(fd));
}

TEST_F(counter, cost_is_independent_of_set_size)
{
	struct worker *target = spawn_child();
	long min_cost[2] = { LONG_MAX, LONG_MAX };
	int fd, instructions_fd;

	skip_unless(has_exact_instructions(), "exact instruction counts");
	call_in_worker(target, create_idle_threads, 2000);
	nr_tids = list_threads(target->pid, tids);
	fd = open_set(.id = tids[0], .flags = PERF_COUNTER_PER_TASK, ALL_EVENTS);
	instructions_fd = open_set(EVENTS(HARDWARE(INSTRUCTIONS)));
	for (int i = 1; i < nr_tids; i++) {
		long before = read_value(instructions_fd), cost;

		ASSERT_EQ(0, attach_target(fd, tids[i]));
		cost = read_value(instructions_fd) - before;
		min_cost[i > nr_tids / 2] = MIN(min_cost[i > nr_tids / 2], cost);
	}
	EXPECT_NEAR(min_cost[0], min_cost[1], 10);
}

TEST_HARNESS_MAIN
