// SPDX-License-Identifier: GPL-2.0
/* Enable, disable, reset, enable-on-exec, time_enabled and time_running. */
#include "test.h"

#define ON_EXEC (PERF_COUNTER_ENABLE_ON_EXEC | PERF_COUNTER_INHERIT)

static void send_ioctl(int fd, unsigned long request)
{
	check_syscall(ioctl(fd, request, 0));
}

static bool is_zero(int fd)
{
	struct counts counts = read_set(fd), zero = {};

	return !memcmp(&counts, &zero, sizeof(zero));
}

static bool is_unchanging(int fd)
{
	struct counts before = read_set(fd), after;

	usleep(10000);
	after = read_set(fd);
	return !memcmp(&before, &after, sizeof(after));
}

TEST_F(counter, enable_and_disable_reach_every_member)
{
	struct worker *parent = spawn_child(), *child;
	int fd = open_set(.id = parent->tid, .flags = PERF_COUNTER_DISABLED | PERF_COUNTER_INHERIT,
			  EVENTS(FAULTS, SOFTWARE(TASK_CLOCK)));

	child = spawn_worker(parent, create_process);
	call_in_worker(child, touch_pages, 10);
	EXPECT_TRUE(is_zero(fd));

	/* Neither call nests. */
	for (int times = 1; times <= 2; times++) {
		for (int i = 0; i < times; i++)
			send_ioctl(fd, PERF_COUNTER_IOC_ENABLE);
		EXPECT_EQ(11, count_worker_faults(fd, parent, 11));
		EXPECT_EQ(12, count_worker_faults(fd, child, 12));
		for (int i = times; i <= 2; i++)
			send_ioctl(fd, PERF_COUNTER_IOC_DISABLE);
		EXPECT_EQ(0, count_worker_faults(fd, parent, 13));
		EXPECT_EQ(0, count_worker_faults(fd, child, 14));
	}
	EXPECT_LE(2 * (11 + 12), read_value(fd));
}

/* Each call must take effect on the caller's own CPU without a switch. */
TEST_F(counter, ioctls_apply_to_running_caller)
{
	int fd = open_set(.flags = PERF_COUNTER_DISABLED, EVENTS(FAULTS));

	/* The first round faults in this code. */
	for (int round = 0; round < 2; round++) {
		send_ioctl(fd, PERF_COUNTER_IOC_ENABLE);
		touch_pages(3);
		send_ioctl(fd, PERF_COUNTER_IOC_RESET);
		touch_pages(5);
		send_ioctl(fd, PERF_COUNTER_IOC_DISABLE);
		touch_pages(7);
		send_ioctl(fd, PERF_COUNTER_IOC_ENABLE);
		touch_pages(20);
		send_ioctl(fd, PERF_COUNTER_IOC_DISABLE);
	}
	EXPECT_EQ(25, read_value(fd));
}

/* Each call must also take effect on a remote CPU, where the task is never switched out. */
TEST_F(counter, ioctls_apply_on_remote_cpu)
{
	struct worker *worker = spawn_on_cpu(get_nprocs() - 1);
	struct perf_counter_value last = {}, count;
	__u64 before;
	int fd;

	pin_to_cpu(0);
	start_call(worker, consume_cpu_time, 1000 * NSEC_PER_SEC);
	fd = open_set(.id = worker->tid, EVENTS(SOFTWARE(TASK_CLOCK)));
	for (int i = 0; i < 20; i++) {
		ASSERT_TRUE(wait_until(read_value(fd) > last.value));
		count = read_set(fd).values[0];
		EXPECT_LT(last.time_enabled, count.time_enabled);
		EXPECT_EQ(count.time_enabled, count.time_running);
		last = count;
	}

	send_ioctl(fd, PERF_COUNTER_IOC_DISABLE);
	EXPECT_TRUE(is_unchanging(fd));
	send_ioctl(fd, PERF_COUNTER_IOC_RESET);
	EXPECT_TRUE(is_zero(fd));
	send_ioctl(fd, PERF_COUNTER_IOC_ENABLE);
	EXPECT_TRUE(wait_until(read_value(fd) > 20 * NSEC_PER_MSEC));

	before = get_time_ns();
	send_ioctl(fd, PERF_COUNTER_IOC_RESET);
	count = read_set(fd).values[0];
	EXPECT_GE((get_time_ns() - before) * 101 / 100, count.value);
	kill_child(worker);
}

static int *fault_requested;

/* Causes one page fault for each request, and never sleeps. */
static long fault_on_demand(long unused)
{
	for (;;) {
		sched_yield();
		if (__atomic_load_n(fault_requested, __ATOMIC_ACQUIRE)) {
			fault_in_pages(1);
			__atomic_store_n(fault_requested, 0, __ATOMIC_RELEASE);
		}
	}
	return 0;
}

static void request_fault(void)
{
	__atomic_store_n(fault_requested, 1, __ATOMIC_RELEASE);
	ASSERT_TRUE(wait_until(!__atomic_load_n(fault_requested, __ATOMIC_ACQUIRE)));
}

TEST_F(counter, all_read_interfaces_return_current_counts)
{
	const int last = get_nprocs() - 1;
	struct {
		__u32 cpu, online;
		struct perf_counter_value faults;
	} cpus[CPU_SETSIZE];
	struct worker *worker;
	union record task;
	int fd;

	fault_requested = map_shared(sizeof(*fault_requested), -1);
	worker = spawn_on_cpu(last);
	pin_to_cpu(0);
	start_call(worker, fault_on_demand, 0);
	request_fault();
	request_fault();
	fd = open_set(.id = worker->tid, .flags = PERF_COUNTER_PER_TASK, EVENTS(FAULTS));

	for (int faults = 0; faults < 9; faults += 3) {
		request_fault();
		EXPECT_EQ(faults + 1, read_value(fd));
		request_fault();
		ASSERT_LT(last, read_rows(fd, PERF_COUNTER_IOC_READ_CPUS, cpus, CPU_SETSIZE));
		EXPECT_EQ(faults + 2, cpus[last].faults.value);
		request_fault();
		ASSERT_EQ(1, read_rows(fd, PERF_COUNTER_IOC_READ_TASKS, &task, 1));
		EXPECT_EQ(faults + 3, task.task.values[0].value);
	}
	kill_child(worker);
}

TEST_F(counter, reset_clears_counts_of_exited_children)
{
	struct worker *parent = spawn_child(), *child;
	int fd = open_set(.id = parent->tid, .flags = PERF_COUNTER_INHERIT,
			  EVENTS(FAULTS, SOFTWARE(TASK_CLOCK), SOFTWARE(CONTEXT_SWITCHES)));

	child = spawn_worker(parent, create_process);
	call_in_worker(child, touch_pages, 50);
	stop_worker(child, 0);
	EXPECT_LE(50, read_value(fd));
	prefault_worker(parent);
	ASSERT_TRUE(wait_until(is_unchanging(fd)));

	send_ioctl(fd, PERF_COUNTER_IOC_RESET);
	EXPECT_TRUE(is_zero(fd));
	call_in_worker(parent, touch_pages, 7);
	EXPECT_EQ(7, read_value(fd));
}

TEST_F(counter, enable_on_exec_is_per_task)
{
	struct worker *parent = spawn_child(), *early, *program, *late;
	int fd = open_set(.id = parent->tid, .flags = ON_EXEC,
			  EVENTS(FAULTS, SOFTWARE(TASK_CLOCK)));

	early = spawn_worker(parent, create_process);
	program = spawn_worker(parent, create_process);
	EXPECT_TRUE(is_zero(fd));

	call_in_worker(program, exec_self, 0);
	late = spawn_worker(program, create_process);
	EXPECT_EQ(10, count_worker_faults(fd, program, 10));
	EXPECT_EQ(11, count_worker_faults(fd, late, 11));
	EXPECT_EQ(12, count_worker_faults(fd, spawn_worker(program, create_thread), 12));
	EXPECT_EQ(0, count_worker_faults(fd, parent, 13));
	EXPECT_EQ(0, count_worker_faults(fd, early, 14));
	EXPECT_EQ(0, count_worker_faults(fd, spawn_worker(parent, create_process), 15));

	call_in_worker(early, exec_self, 0);
	EXPECT_EQ(16, count_worker_faults(fd, early, 16));
}

static long exec_invalid_path(long unused)
{
	return get_result_or_errno(execl("/", "/", nullptr));
}

TEST_F(counter, a_failed_exec_does_not_enable)
{
	struct worker *worker = spawn_child();
	int fd = open_set(.id = worker->tid, .flags = PERF_COUNTER_ENABLE_ON_EXEC, EVENTS(FAULTS));

	EXPECT_EQ(-EACCES, call_in_worker(worker, exec_invalid_path, 0));
	EXPECT_EQ(0, count_worker_faults(fd, worker, 10));
	call_in_worker(worker, exec_self, 0);
	EXPECT_EQ(10, count_worker_faults(fd, worker, 10));
}

TEST_F(counter, an_ioctl_overrides_enable_on_exec)
{
	struct worker *worker = spawn_child();
	int enabled = open_set(.id = worker->tid, .flags = ON_EXEC, EVENTS(FAULTS));
	int disabled = open_set(.id = worker->tid, .flags = ON_EXEC, EVENTS(FAULTS));
	struct worker *child = spawn_worker(worker, create_process);

	send_ioctl(enabled, PERF_COUNTER_IOC_ENABLE);
	send_ioctl(disabled, PERF_COUNTER_IOC_DISABLE);
	EXPECT_EQ(10, count_worker_faults(enabled, worker, 10));
	EXPECT_EQ(11, count_worker_faults(enabled, child, 11));

	call_in_worker(worker, exec_self, 0);
	EXPECT_EQ(12, count_worker_faults(enabled, worker, 12));
	EXPECT_TRUE(is_zero(disabled));
	send_ioctl(disabled, PERF_COUNTER_IOC_ENABLE);
	EXPECT_EQ(13, count_worker_faults(disabled, child, 13));
}

TEST_F(counter, time_enabled_excludes_sleep)
{
	struct worker *worker = spawn_child();
	int fd = open_set(.id = worker->tid, EVENTS(FAULTS));

	prefault_worker(worker);
	EXPECT_LT(0, read_set(fd).values[0].time_enabled);
	EXPECT_TRUE(wait_until(is_unchanging(fd)));
}

TEST_HARNESS_MAIN
