// SPDX-License-Identifier: GPL-2.0
/* Ids and times are those of the opener's namespaces. */
#include "test.h"

#define RING_SIZE (1 << 16)

/* The set of whichever process opened it. */
static struct perf_counter_ring *ring;
static int set;

static long open_ring(long id)
{
	set = try_open(.id = id, .flags = PERF_COUNTER_INHERIT | PERF_COUNTER_PER_TASK,
		       .ring_size = RING_SIZE, EVENTS(FAULTS));
	if (set < 0)
		return set;
	ring = ring_map(set, RING_SIZE);
	return 0;
}

static long unshare_namespace(long clone_flag)
{
	return check_syscall(unshare(clone_flag));
}

/* Returns a worker whose children are created in a new namespace. */
static struct worker *spawn_namespace_parent(long clone_flag)
{
	struct worker *parent = spawn_child();

	call_in_worker(parent, unshare_namespace, clone_flag);
	return parent;
}

/* Pid 2, whose parent is outside the namespace, has forked pid 3 and exited. */
static long check_from_inside(long unused)
{
	union record record = read_next_record(ring, PERF_COUNTER_RECORD_FORK);

	EXPECT_EQ(3, record.task.pid);
	EXPECT_EQ(3, record.task.tid);
	EXPECT_EQ(2, record.task.parent_pid);
	record = read_next_record(ring, PERF_COUNTER_RECORD_EXIT);
	EXPECT_EQ(2, record.task.pid);
	EXPECT_EQ(0, record.task.parent_pid);
	EXPECT_EQ(0, record.task.parent_tid);

	EXPECT_EQ(1, read_rows(set, PERF_COUNTER_IOC_READ_TASKS, &record, 1));
	EXPECT_EQ(3, record.task.tid);
	EXPECT_EQ(1, record.task.parent_pid);
	return 0;
}

TEST_F(counter, pids_use_opener_pid_namespace)
{
	struct worker *parent = spawn_namespace_parent(CLONE_NEWPID),
		      *first = spawn_worker(parent, create_process);
	struct worker *second = spawn_worker(parent, create_process), *third;
	union record record;

	EXPECT_EQ(-ESRCH, call_in_worker(first, open_ring, second->pid));
	ASSERT_EQ(0, call_in_worker(first, open_ring, 2));
	ASSERT_EQ(0, open_ring(second->pid));
	third = spawn_worker(second, create_process);
	stop_worker(second, 0);
	call_in_worker(first, check_from_inside, 0);

	record = read_next_record(ring, PERF_COUNTER_RECORD_FORK);
	EXPECT_EQ(third->pid, record.task.pid);
	EXPECT_EQ(second->pid, record.task.parent_pid);
	EXPECT_EQ(parent->pid, read_next_record(ring, PERF_COUNTER_RECORD_EXIT).task.parent_pid);
}

static long check_own_clock(long unused)
{
	__u64 before = get_time_ns();
	union record row;

	open_ring(0);
	if (!check_syscall(fork()))
		_exit(0);
	check_syscall(wait(nullptr));
	EXPECT_BETWEEN(before, read_next_record(ring, PERF_COUNTER_RECORD_FORK).task.time,
		       get_time_ns());
	EXPECT_EQ(1, read_rows(set, PERF_COUNTER_IOC_READ_TASKS, &row, 1));
	EXPECT_BETWEEN(before - 600 * NSEC_PER_SEC, row.task.time, before);
	return before;
}

TEST_F(counter, timestamps_use_opener_time_namespace)
{
	struct worker *parent = spawn_namespace_parent(CLONE_NEWTIME), *inside;
	char path[64];
	__u64 before;
	int offsets;

	snprintf(path, sizeof(path), "/proc/%d/timens_offsets", parent->pid);
	offsets = check_syscall(open(path, O_WRONLY));
	check_syscall(dprintf(offsets, "monotonic 86400 0\n"));
	inside = spawn_worker(parent, create_process);
	ASSERT_EQ(0, open_ring(inside->pid));

	before = get_time_ns();
	EXPECT_LT(before + 86400 * NSEC_PER_SEC, call_in_worker(inside, check_own_clock, 0));
	EXPECT_BETWEEN(before, read_next_record(ring, PERF_COUNTER_RECORD_FORK).task.time,
		       get_time_ns());
}

TEST_HARNESS_MAIN
