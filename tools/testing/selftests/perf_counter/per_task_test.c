// SPDX-License-Identifier: GPL-2.0
/* Per-task counts, in exit records and in PERF_COUNTER_IOC_READ_TASKS. */
#include "pmu.h"

#define RING_SIZE	(1 << 20)
#define NR_EVENTS	4
#define ROW_SIZE \
	(sizeof(struct perf_counter_task) + NR_EVENTS * sizeof(struct perf_counter_value))
#define MAX_ROWS	64

static struct perf_counter_ring *ring;
static __u64 rows[MAX_ROWS][ROW_SIZE / 8];

static int open_tree(struct worker *root, __u32 flags)
{
	int fd = open_set(.id = root->tid, .ring_size = RING_SIZE,
			  .flags = PERF_COUNTER_INHERIT | PERF_COUNTER_PER_TASK | flags,
			  EVENTS(FAULTS, has_pmu() ? get_workload_event() : SOFTWARE(CPU_CLOCK),
				 SOFTWARE(CONTEXT_SWITCHES), SOFTWARE(TASK_CLOCK)));

	ring = ring_map(fd, RING_SIZE);
	return fd;
}

static long read_tasks(int fd)
{
	return check_errno(read_rows(fd, PERF_COUNTER_IOC_READ_TASKS, rows, MAX_ROWS));
}

static struct perf_counter_task *find_task_row(int fd, struct worker *worker)
{
	for (long i = read_tasks(fd); i--;)
		if (((struct perf_counter_task *)rows[i])->tid == worker->tid)
			return (void *)rows[i];
	errx(1, "task %d has no row", worker->tid);
}

static void add_task(struct counts *sum, const struct perf_counter_task *task)
{
	EXPECT_EQ(ROW_SIZE, task->header.size);
	for (int i = 0; i < NR_EVENTS; i++) {
		sum->values[i].value += task->values[i].value;
		sum->values[i].time_enabled += task->values[i].time_enabled;
		sum->values[i].time_running += task->values[i].time_running;
	}
}

/* Checks that the exit records and the live tasks sum to the total.  Returns the exit count. */
static long expect_exact_sum(int fd)
{
	struct counts sum = {}, total;
	union record record;
	long exits = 0;

	check_syscall(ioctl(fd, PERF_COUNTER_IOC_DISABLE, 0));
	while (ring_read_record(ring, &record)) {
		if (record.header.type != PERF_COUNTER_RECORD_EXIT)
			continue;
		add_task(&sum, &record.task);
		exits++;
	}
	for (long i = read_tasks(fd); i--;)
		add_task(&sum, (void *)rows[i]);

	total = read_set(fd);
	for (int i = 0; i < NR_EVENTS; i++) {
		EXPECT_EQ(total.values[i].value, sum.values[i].value);
		EXPECT_EQ(total.values[i].time_enabled, sum.values[i].time_enabled);
		EXPECT_EQ(total.values[i].time_running, sum.values[i].time_running);
	}
	EXPECT_LT(0, total.values[0].value);
	return exits;
}

/* The tasks share a CPU and a context, so only per-task counting acts on their switches. */
TEST_F(counter, each_task_has_own_counts)
{
	const long length = scale_instructions(100000000);
	struct worker *tasks[3] = { spawn_on_cpu(0) };
	int fd = open_tree(tasks[0], 0);
	union record record;

	tasks[1] = spawn_worker(tasks[0], create_process);
	tasks[2] = spawn_worker(tasks[1], create_thread);
	for (int i = 0; i < 3; i++)
		prefault_worker(tasks[i]);
	check_syscall(ioctl(fd, PERF_COUNTER_IOC_RESET, 0));
	for (int i = 0; i < 3; i++)
		start_call(tasks[i], touch_pages, 100 * (i + 1));
	for (int i = 0; i < 3; i++)
		finish_call(tasks[i]);
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(100 * (i + 1), find_task_row(fd, tasks[i])->values[0].value);

	for (int i = 0; i < 3; i++)
		start_call(tasks[i], execute_instructions, length * (i + 1));
	for (int i = 0; i < 3; i++) {
		finish_call(tasks[i]);
		EXPECT_INSTRUCTIONS(length * (i + 1), find_task_row(fd, tasks[i])->values[1].value,
				    10000);
	}

	read_next_record(ring, PERF_COUNTER_RECORD_FORK);
	read_next_record(ring, PERF_COUNTER_RECORD_FORK);
	stop_worker(tasks[2], 0);
	record = read_next_record(ring, PERF_COUNTER_RECORD_EXIT);
	EXPECT_BETWEEN(300, record.task.values[0].value, 310);
	EXPECT_INSTRUCTIONS(3 * length, record.task.values[1].value, 10000);
	EXPECT_EQ(2, read_tasks(fd));
}

TEST_F(counter, a_row_describes_its_task)
{
	struct worker *parent = spawn_child(), *child, *thread;
	int fd = open_tree(parent, 0);
	struct perf_counter_task *row;
	__u64 before;

	child = spawn_worker(parent, create_process);
	before = get_time_ns();
	thread = spawn_worker(child, create_thread);
	EXPECT_EQ(3, read_tasks(fd));
	EXPECT_EQ(-ENOSPC, read_rows(fd, PERF_COUNTER_IOC_READ_TASKS, rows, 2));

	row = find_task_row(fd, thread);
	EXPECT_EQ(PERF_COUNTER_RECORD_LIVE, row->header.type);
	EXPECT_EQ(child->pid, row->pid);
	EXPECT_EQ(parent->pid, row->parent_pid);
	EXPECT_BETWEEN(before, row->time, get_time_ns());
	EXPECT_STREQ("per_task_test", row->comm);
}

static long fork_and_work(long children)
{
	for (long i = 0; i < children; i++) {
		pid_t child = check_syscall(fork());

		touch_pages(2);
		execute_instructions(100000);
		if (!child)
			_exit(0);
	}
	while (wait(nullptr) > 0)
		;
	return 0;
}

TEST_F(counter, task_counts_sum_to_total)
{
	const long children = scale_count(100) + 2;
	struct worker *tasks[4] = { spawn_child() };
	int fd = open_tree(tasks[0], 0);

	for (int i = 1; i < 4; i++)
		tasks[i] = spawn_worker(tasks[i - 1], create_process);
	call_in_worker(tasks[3], exec_self, 0);
	start_call(tasks[3], fork_and_work, children);
	call_in_worker(spawn_worker(tasks[0], create_process), fork_and_work, children);
	finish_call(tasks[3]);
	stop_worker(tasks[1], 0);
	EXPECT_EQ(2 * children + 1, expect_exact_sum(fd));
}

TEST_F(counter, task_counts_sum_while_running)
{
	struct worker *root = spawn_child(), *busy;
	int fd = open_tree(root, 0);
	__u64 initial_value;

	busy = spawn_worker(root, create_thread);
	start_call(busy, execute_instructions, LONG_MAX);
	initial_value = find_task_row(fd, busy)->values[3].value;
	EXPECT_TRUE(wait_until(find_task_row(fd, busy)->values[3].value >
			       initial_value + 5 * NSEC_PER_MSEC));

	check_syscall(ioctl(fd, PERF_COUNTER_IOC_RESET, 0));
	call_in_worker(root, touch_pages, 10);
	expect_exact_sum(fd);
	kill_child(root);
}

TEST_F(counter, task_counts_sum_with_enable_on_exec)
{
	struct worker *root = spawn_child(), *child, *thread;
	int fd = open_tree(root, PERF_COUNTER_ENABLE_ON_EXEC);

	child = spawn_worker(root, create_process);
	thread = spawn_worker(child, create_thread);
	call_in_worker(thread, exec_self, 0);
	call_in_worker(thread, fork_and_work, 3);
	call_in_worker(root, touch_pages, 10);
	EXPECT_EQ(0, find_task_row(fd, root)->values[0].time_enabled);
	EXPECT_EQ(1 + 3, expect_exact_sum(fd));
}

TEST_F(counter, task_counts_sum_when_multiplexed)
{
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS];
	int count = 2 * probe_pmu_capacity(), fd;
	struct worker *root = spawn_on_cpu(0), *child;

	fill_raw_events(events, count, 0);
	open_set(.id = root->tid, .flags = PERF_COUNTER_INHERIT, EVENT_ARRAY(events, count));
	fd = open_tree(root, 0);
	child = spawn_worker(root, create_process);
	start_call(child, consume_cpu_time, 60 * NSEC_PER_MSEC);
	call_in_worker(root, consume_cpu_time, 60 * NSEC_PER_MSEC);
	finish_call(child);
	stop_worker(child, 0);
	EXPECT_EQ(1, expect_exact_sum(fd));
}

TEST_F(counter, two_sets_keep_separate_rows)
{
	struct worker *root = spawn_child(), *child;
	int first = open_tree(root, 0), second = open_tree(root, 0);

	child = spawn_worker(root, create_process);
	prefault_worker(child);
	check_syscall(ioctl(first, PERF_COUNTER_IOC_RESET, 0));
	call_in_worker(child, touch_pages, 10);
	check_syscall(ioctl(second, PERF_COUNTER_IOC_RESET, 0));
	call_in_worker(child, touch_pages, 20);
	EXPECT_EQ(30, find_task_row(first, child)->values[0].value);
	EXPECT_EQ(20, find_task_row(second, child)->values[0].value);
}

TEST_HARNESS_MAIN
