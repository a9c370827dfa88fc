// SPDX-License-Identifier: GPL-2.0
/* The snapshot events: live-tasks and rss. */
#include "test.h"

#define SNAPSHOTS		EVENTS(SNAPSHOT(LIVE_TASKS), SNAPSHOT(RSS))
#define read_live_tasks(fd)	read_value(fd)

static long read_rss_pages(int fd)
{
	return read_set(fd).values[1].value / getpagesize();
}

static long read_proc_rss_pages(struct worker *worker)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", worker->tid);
	return read_field(path, "VmRSS:") * 1024 / getpagesize();
}

TEST_F(counter, live_tasks_follows_fork_and_exit)
{
	struct worker *parent = spawn_child(), *child, *thread;
	int fd = open_set(.id = parent->tid, .flags = PERF_COUNTER_INHERIT, SNAPSHOTS);

	EXPECT_EQ(1, read_live_tasks(fd));
	child = spawn_worker(parent, create_process);
	thread = spawn_worker(child, create_thread);
	EXPECT_EQ(3, read_live_tasks(fd));
	call_in_worker(child, create_idle_threads, 20);
	EXPECT_EQ(23, read_live_tasks(fd));
	stop_worker(thread, 0);
	EXPECT_EQ(22, read_live_tasks(fd));
	call_in_worker(child, exec_self, 0);
	EXPECT_EQ(2, read_live_tasks(fd));
	/* A zombie is not alive. */
	stop_worker(child, 0);
	EXPECT_EQ(1, read_live_tasks(fd));
	stop_worker(parent, 0);
	EXPECT_EQ(0, read_live_tasks(fd));
	EXPECT_EQ(0, read_rss_pages(fd));
}

TEST_F(counter, snapshots_ignore_disable_reset_and_exec)
{
	struct worker *worker = spawn_child();
	int fd = open_set(.id = worker->tid, .flags = PERF_COUNTER_ENABLE_ON_EXEC, SNAPSHOTS);
	const unsigned long requests[] = {
		PERF_COUNTER_IOC_RESET, PERF_COUNTER_IOC_ENABLE, PERF_COUNTER_IOC_DISABLE,
	};

	for (int i = 0; i < ARRAY_SIZE(requests); i++) {
		check_syscall(ioctl(fd, requests[i], 0));
		EXPECT_EQ(1, read_live_tasks(fd));
		EXPECT_EQ(read_proc_rss_pages(worker), read_rss_pages(fd));
	}
}

static long release_300_pages(long address)
{
	return check_syscall(munmap((void *)address, 300 * getpagesize()));
}

TEST_F(counter, rss_is_exact_to_the_page)
{
	struct worker *parent = spawn_child(), *child;
	int fd = open_set(.id = parent->tid, .flags = PERF_COUNTER_INHERIT, SNAPSHOTS);
	long before, address;

	child = spawn_worker(parent, create_process);
	prefault_worker(child);
	before = read_rss_pages(fd);
	EXPECT_EQ(read_proc_rss_pages(parent) + read_proc_rss_pages(child), before);

	/* Fewer pages than the batch size of a percpu_counter. */
	call_in_worker(child, fault_in_pages, 3);
	EXPECT_EQ(before + 3, read_rss_pages(fd));
	address = call_in_worker(child, fault_in_pages, 300);
	EXPECT_EQ(before + 303, read_rss_pages(fd));
	call_in_worker(child, release_300_pages, address);
	EXPECT_EQ(read_proc_rss_pages(parent) + read_proc_rss_pages(child), read_rss_pages(fd));
	EXPECT_GT(before + 300, read_rss_pages(fd));
}

/* As vfork() does, without stopping the parent. */
static long share_address_space(long unused)
{
	return check_syscall(clone(sleep_forever, map_pages(4) + 4 * getpagesize(),
				   CLONE_VM | SIGCHLD, nullptr));
}

TEST_F(counter, an_address_space_counts_once)
{
	struct worker *leader = spawn_child(), *thread, *other;
	int fd = open_set(.id = leader->tid, .flags = PERF_COUNTER_INHERIT, SNAPSHOTS);

	call_in_worker(leader, fault_in_pages, 500);
	thread = spawn_worker(leader, create_thread);
	/* In creation order, another address space is between the tasks that share one. */
	other = spawn_worker(leader, create_process);
	wait_for_state(call_in_worker(leader, share_address_space, 0), 'S');
	EXPECT_EQ(4, read_live_tasks(fd));
	EXPECT_EQ(read_proc_rss_pages(thread) + read_proc_rss_pages(other), read_rss_pages(fd));
}

TEST_F(counter, rss_without_the_leader)
{
	struct worker *leader = spawn_child(), *thread = spawn_worker(leader, create_thread);
	int process_fd = open_set(.target = PERF_COUNTER_TARGET_PROCESS, .id = leader->pid,
				  SNAPSHOTS);
	int thread_fd = open_set(.id = thread->tid, SNAPSHOTS);

	EXPECT_EQ(read_proc_rss_pages(thread), read_rss_pages(thread_fd));
	stop_worker(leader, 0);
	EXPECT_EQ(1, read_live_tasks(process_fd));
	EXPECT_EQ(read_proc_rss_pages(thread), read_rss_pages(process_fd));
}

TEST_F(counter, many_address_spaces)
{
	struct worker *workers[100] = { spawn_child() };
	int fd = open_set(.id = workers[0]->tid, .flags = PERF_COUNTER_INHERIT, SNAPSHOTS);
	const int count = MIN(scale_count(500), 100);
	long expected = 0;

	for (int i = 1; i < count; i++)
		workers[i] = spawn_worker(workers[0], create_process);
	for (int i = 0; i < count; i++)
		expected += read_proc_rss_pages(workers[i]);
	EXPECT_EQ(expected, read_rss_pages(fd));
}

TEST_F(counter, cgroup_snapshots)
{
	int top = open_test_cgroup();
	int fd = open_set(.target = PERF_COUNTER_TARGET_CGROUP, .id = top, SNAPSHOTS);
	struct worker *one = spawn_child(), *other = spawn_child();

	EXPECT_EQ(0, read_live_tasks(fd));
	ASSERT_EQ(0, cgroup_move(top, one->pid));
	ASSERT_EQ(0, cgroup_move(cgroup_create(top, "below"), other->pid));
	spawn_worker(other, create_thread);
	EXPECT_EQ(3, read_live_tasks(fd));
	EXPECT_EQ(read_proc_rss_pages(one) + read_proc_rss_pages(other), read_rss_pages(fd));
	stop_worker(one, 0);
	EXPECT_EQ(2, read_live_tasks(fd));
	EXPECT_EQ(read_proc_rss_pages(other), read_rss_pages(fd));
}

TEST_HARNESS_MAIN
