// SPDX-License-Identifier: GPL-2.0
/* Which sets continue across a set-id or unreadable exec, and what the others report. */
#include "test.h"

#define SET_USER_ID	04755
#define RING_PAGES	4
#define HELD_PAGES	3000

static int open_full_set(struct worker *worker, __u32 flags)
{
	return open_set(.target = PERF_COUNTER_TARGET_PROCESS, .id = worker->pid,
			.flags = PERF_COUNTER_INHERIT | PERF_COUNTER_PER_TASK | flags,
			.ring_size = RING_PAGES * getpagesize(),
			EVENTS(FAULTS, SNAPSHOT(LIVE_TASKS), SNAPSHOT(RSS)));
}

static long count_task_rows(int fd)
{
	union record rows[4];

	return read_rows(fd, PERF_COUNTER_IOC_READ_TASKS, rows, ARRAY_SIZE(rows));
}

static void expect_status(int fd, __u32 flags, __u32 nr_detached)
{
	struct perf_counter_status status = read_status(fd);

	EXPECT_EQ(flags, status.flags);
	EXPECT_EQ(nr_detached, status.nr_detached);
	for (int i = 0; i < ARRAY_SIZE(status.reserved); i++)
		EXPECT_EQ(0, status.reserved[i]);
}

/* Makes @worker exec @program, use memory, fork and exit.  Checks both kinds of set. */
static void expect_only_privileged_set_counts(struct worker *worker, int program, int privileged,
					      int unprivileged)
{
	struct perf_counter_ring *kept = ring_map(privileged, RING_PAGES * getpagesize());
	struct perf_counter_ring *detached = ring_map(unprivileged, RING_PAGES * getpagesize());
	union record last, exec, child_exit, parent_exit;
	struct worker *child;

	call_in_worker(worker, exec_self, program);
	last = read_next_record(detached, PERF_COUNTER_RECORD_DETACH);
	EXPECT_STREQ("", last.task.comm);
	exec = read_next_record(kept, PERF_COUNTER_RECORD_EXEC);
	EXPECT_STRNE("", exec.task.comm);

	EXPECT_EQ(100, count_worker_faults(privileged, worker, 100));
	child = spawn_worker(worker, create_process);
	EXPECT_EQ(50, count_worker_faults(privileged, child, 50));
	call_in_worker(child, fault_in_pages, HELD_PAGES);
	EXPECT_EQ(2, count_task_rows(privileged));
	EXPECT_EQ(2, read_set(privileged).values[1].value);
	EXPECT_EQ(0, count_task_rows(unprivileged));
	EXPECT_EQ(0, read_set(unprivileged).values[1].value);
	EXPECT_EQ(0, read_set(unprivileged).values[2].value);
	EXPECT_EQ(POLLHUP, poll_set(unprivileged, 0));
	stop_worker(child, 0);
	stop_worker(worker, 0);

	read_next_record(kept, PERF_COUNTER_RECORD_FORK);
	child_exit = read_next_record(kept, PERF_COUNTER_RECORD_EXIT);
	parent_exit = read_next_record(kept, PERF_COUNTER_RECORD_EXIT);
	EXPECT_EQ(read_value(privileged),
		  child_exit.task.values[0].value + parent_exit.task.values[0].value);
	EXPECT_LE(HELD_PAGES * getpagesize(), read_status(privileged).peak_rss);
	expect_status(privileged, 0, 0);

	EXPECT_TRUE(ring_is_empty(detached));
	EXPECT_EQ(last.task.values[0].value, read_value(unprivileged));
	EXPECT_GT(HELD_PAGES * getpagesize(), read_status(unprivileged).peak_rss);
	EXPECT_EQ(1, read_status(unprivileged).peak_live_tasks);
	expect_status(unprivileged, PERF_COUNTER_STATUS_TARGET_DETACHED, 1);
}

static void check_root_and_user(mode_t mode, __u32 flags)
{
	int program = copy_worker_program(mode), root_fd;
	struct worker *worker = spawn_child();

	set_paranoid(2);
	call_in_worker(worker, switch_user, NOBODY);
	root_fd = open_full_set(worker, flags);
	switch_user(NOBODY);
	expect_only_privileged_set_counts(worker, program, root_fd, open_full_set(worker, flags));
}

TEST_F(counter, set_user_id)
{
	check_root_and_user(SET_USER_ID, 0);
}

TEST_F(counter, set_group_id)
{
	check_root_and_user(02755, 0);
}

TEST_F(counter, unreadable)
{
	check_root_and_user(0711, 0);
}

TEST_F(counter, enable_on_exec)
{
	check_root_and_user(SET_USER_ID, PERF_COUNTER_ENABLE_ON_EXEC);
}

/* The capability is dropped before the exec: only the one held at open matters. */
static void check_capability(int capability)
{
	int program = copy_worker_program(SET_USER_ID), privileged;
	struct worker *worker = spawn_child();

	set_paranoid(2);
	call_in_worker(worker, switch_user, NOBODY);
	check_syscall(prctl(PR_SET_KEEPCAPS, 1));
	switch_user(NOBODY);
	set_only_capability(capability);
	privileged = open_full_set(worker, 0);
	set_only_capability(-1);
	expect_only_privileged_set_counts(worker, program, privileged, open_full_set(worker, 0));
}

TEST_F(counter, cap_sys_ptrace_keeps_counting)
{
	check_capability(CAP_SYS_PTRACE);
}

TEST_F(counter, cap_perfmon_keeps_counting)
{
	check_capability(CAP_PERFMON);
}

TEST_F(counter, root_of_a_user_namespace_is_detached)
{
	int program = copy_worker_program(0711), root_fd, fd;
	struct worker *worker;
	struct perf_counter_ring *ring;

	set_paranoid(2);
	/* The worker must be in the new namespace, so root's set is inherited. */
	root_fd = open_set(.flags = PERF_COUNTER_INHERIT, EVENTS(FAULTS));
	switch_user(NOBODY);
	check_syscall(unshare(CLONE_NEWUSER));
	worker = spawn_child();
	fd = open_full_set(worker, 0);
	ring = ring_map(fd, RING_PAGES * getpagesize());
	call_in_worker(worker, exec_self, program);
	read_next_record(ring, PERF_COUNTER_RECORD_DETACH);
	EXPECT_EQ(0, count_worker_faults(fd, worker, 500));
	EXPECT_LE(500, count_worker_faults(root_fd, worker, 500));
	EXPECT_EQ(0, count_task_rows(fd));
	EXPECT_TRUE(ring_is_empty(ring));
	expect_status(fd, PERF_COUNTER_STATUS_TARGET_DETACHED, 1);
	expect_status(root_fd, 0, 0);
}

/* Every scope, before and after exec, privileged and not, on one task. */
TEST_F(counter, scopes_are_kept)
{
	int program = copy_worker_program(SET_USER_ID), fds[2][3];
	struct worker *worker = spawn_child(), *tasks[3] = { worker };

	set_paranoid(2);
	call_in_worker(worker, switch_user, NOBODY);
	for (int user = 0; user < 2; user++) {
		for (int scope = 0; scope < 3; scope++)
			fds[user][scope] = open_set(.target = scope == 1, .id = worker->pid,
						    .flags = PERF_COUNTER_ENABLE_ON_EXEC |
							     (scope == 2 ? PERF_COUNTER_INHERIT : 0),
						    EVENTS(FAULTS));
		if (!user)
			switch_user(NOBODY);
	}
	call_in_worker(worker, exec_self, program);
	tasks[1] = spawn_worker(worker, create_thread);
	tasks[2] = spawn_worker(worker, create_process);
	for (int scope = 0; scope < 3; scope++) {
		for (int task = 0; task < 3; task++)
			EXPECT_EQ(task <= scope ? 10 : 0,
				  count_worker_faults(fds[0][scope], tasks[task], 10));
		EXPECT_EQ(0, read_set(fds[1][scope]).values[0].time_enabled);
	}
}

TEST_F(counter, descendants_are_not_the_target)
{
	int program = copy_worker_program(SET_USER_ID), fd;
	struct worker *parent;

	set_paranoid(2);
	switch_user(NOBODY);
	parent = spawn_child();
	fd = open_set(.id = parent->tid, .flags = PERF_COUNTER_INHERIT, EVENTS(FAULTS));
	expect_status(fd, 0, 0);
	for (int i = 1; i <= 2; i++) {
		call_in_worker(spawn_worker(parent, create_process), exec_self, program);
		expect_status(fd, 0, i);
	}
	/* Their work is still missing after a reset. */
	check_syscall(ioctl(fd, PERF_COUNTER_IOC_RESET, 0));
	call_in_worker(parent, exec_self, program);
	expect_status(fd, PERF_COUNTER_STATUS_TARGET_DETACHED, 3);
	EXPECT_EQ(0, read_status(fd).peak_live_tasks);
	EXPECT_EQ(0, read_status(fd).peak_rss);
	EXPECT_EQ(-EFAULT, get_result_or_errno(ioctl(fd, PERF_COUNTER_IOC_READ_STATUS, nullptr)));
}

TEST_F(counter, target_thread_changes_id_at_exec)
{
	int program = copy_worker_program(SET_USER_ID), thread_fd, process_fd;
	struct worker *leader, *thread;

	set_paranoid(2);
	switch_user(NOBODY);
	leader = spawn_child();
	thread = spawn_worker(leader, create_thread);
	thread_fd = open_set(.id = thread->tid, EVENTS(FAULTS));
	process_fd = open_set(.target = PERF_COUNTER_TARGET_PROCESS, .id = leader->pid,
			      EVENTS(FAULTS));
	call_in_worker(thread, exec_self, program);
	expect_status(thread_fd, PERF_COUNTER_STATUS_TARGET_DETACHED, 1);
	expect_status(process_fd, PERF_COUNTER_STATUS_TARGET_DETACHED, 1);
}

static long set_next_pid(long pid)
{
	return check_errno(write_number("/proc/sys/kernel/ns_last_pid", pid - 1));
}

TEST_F(counter, reused_pid_is_not_the_target)
{
	int program = copy_worker_program(SET_USER_ID), fd;
	struct worker *root = spawn_child(), *target, *child, *successor;

	set_paranoid(2);
	switch_user(NOBODY);
	target = spawn_child();
	fd = open_set(.id = target->pid, .flags = PERF_COUNTER_INHERIT, EVENTS(FAULTS));
	child = spawn_worker(target, create_process);
	kill_child(target);
	call_in_worker(root, set_next_pid, target->pid);
	successor = spawn_worker(child, create_process);
	ASSERT_EQ(target->pid, successor->pid);
	call_in_worker(successor, exec_self, program);
	expect_status(fd, 0, 1);
}

TEST_HARNESS_MAIN
