// SPDX-License-Identifier: GPL-2.0
/* CPU-wide sets, per-CPU values and CPU hotplug. */
#include "pmu.h"

#define CPUS(mask) \
	.target = PERF_COUNTER_TARGET_CPUS, .cpus = (uintptr_t)(__u8[]){ mask }, .cpus_size = 1
#define ALL_CPUS .target = PERF_COUNTER_TARGET_CPUS
#define TWO_EVENTS EVENTS(FAULTS, has_pmu() ? HARDWARE(CYCLES) : SOFTWARE(CPU_CLOCK))

/* A row of a set of two events. */
struct row {
	__u32 cpu, online;
	struct perf_counter_value faults, ticks;
};

static struct row rows[CPU_SETSIZE];

static long read_cpus(int fd)
{
	return read_rows(fd, PERF_COUNTER_IOC_READ_CPUS, rows, ARRAY_SIZE(rows));
}

TEST_F(counter, cpu_set_counts_all_tasks_and_idle_time)
{
	struct worker *worker = spawn_on_cpu(0);
	__u64 start_time = get_time_ns(), opened, elapsed;
	int fd = open_set(CPUS(1), EVENTS(FAULTS, SOFTWARE(CPU_CLOCK), SOFTWARE(CONTEXT_SWITCHES)));
	struct counts counts;

	opened = get_time_ns();
	EXPECT_LE(100, count_worker_faults(fd, worker, 100));
	usleep(100000);
	elapsed = get_time_ns() - opened;
	counts = read_set(fd);
	/* The scheduler's clock may drift from CLOCK_MONOTONIC. */
	EXPECT_BETWEEN(elapsed * 98 / 100, counts.values[1].value,
		       (get_time_ns() - start_time) * 102 / 100);
	EXPECT_EQ(counts.values[1].value, counts.values[1].time_enabled);
	EXPECT_LE(2, counts.values[2].value);

	check_syscall(ioctl(fd, PERF_COUNTER_IOC_DISABLE, 0));
	EXPECT_EQ(0, count_worker_faults(fd, worker, 100));
	check_syscall(ioctl(fd, PERF_COUNTER_IOC_RESET, 0));
	EXPECT_EQ(0, read_set(fd).values[1].time_enabled);
	check_syscall(ioctl(fd, PERF_COUNTER_IOC_ENABLE, 0));
	EXPECT_LE(100, count_worker_faults(fd, worker, 100));
	EXPECT_EQ(0, poll_set(fd, 0));
}

TEST_F(counter, cpu_set_counts_hardware_event)
{
	const long length = scale_instructions(200000000);
	struct worker *worker = spawn_on_cpu(0);
	int fd, task;

	skip_unless_pmu();
	fd = open_set(CPUS(1), EVENTS(get_workload_event()));
	task = open_set(.id = worker->tid, EVENTS(get_workload_event()));
	call_in_worker(worker, execute_instructions, length);
	EXPECT_INSTRUCTIONS(length, read_value(task), 10000);
	EXPECT_INSTRUCTIONS(length, read_value(fd), 1000);
	expect_not_multiplexed(fd, 1);
}

TEST_F(counter, per_cpu_rows_sum_to_total)
{
	int fd = open_set(ALL_CPUS, TWO_EVENTS);
	struct perf_counter_value sum[2] = {};
	struct counts counts;

	for (int cpu = 0; cpu < get_nprocs(); cpu++)
		call_in_worker(spawn_on_cpu(cpu), touch_pages, 100);
	check_syscall(ioctl(fd, PERF_COUNTER_IOC_DISABLE, 0));
	ASSERT_EQ(get_nprocs_conf(), read_cpus(fd));
	for (int cpu = 0; cpu < get_nprocs(); cpu++) {
		EXPECT_EQ(cpu, rows[cpu].cpu);
		EXPECT_EQ(1, rows[cpu].online);
		EXPECT_LE(100, rows[cpu].faults.value);
		sum[0].value += rows[cpu].faults.value;
		sum[0].time_enabled += rows[cpu].faults.time_enabled;
		sum[0].time_running += rows[cpu].faults.time_running;
		sum[1].value += rows[cpu].ticks.value;
	}
	counts = read_set(fd);
	EXPECT_EQ(0, memcmp(&sum[0], &counts.values[0], sizeof(sum[0])));
	EXPECT_EQ(sum[1].value, counts.values[1].value);
}

TEST_F(counter, task_set_has_per_cpu_rows)
{
	struct worker *worker = spawn_on_cpu(0);
	int fd;

	prefault_worker(worker);
	fd = open_set(.id = worker->tid, EVENTS(FAULTS, SNAPSHOT(LIVE_TASKS)));
	for (int cpu = 0; cpu < get_nprocs(); cpu++) {
		call_in_worker(worker, pin_to_cpu, cpu);
		call_in_worker(worker, touch_pages, 10 + cpu);
	}
	ASSERT_EQ(get_nprocs_conf(), read_cpus(fd));
	for (int cpu = 0; cpu < get_nprocs(); cpu++) {
		EXPECT_EQ(10 + cpu, rows[cpu].faults.value);
		EXPECT_EQ(0, rows[cpu].ticks.value);
	}
}

TEST_F(counter, cpu_mask_restricts_counting)
{
	struct worker *outside, *inside;
	int fd;

	skip_unless_smp();
	pin_to_cpu(0);
	outside = spawn_on_cpu(0);
	inside = spawn_on_cpu(1);
	fd = open_set(CPUS(1 << 1), TWO_EVENTS);
	EXPECT_BETWEEN(0, count_worker_faults(fd, outside, 500), 499);
	EXPECT_BETWEEN(500, count_worker_faults(fd, inside, 500), 999);
	ASSERT_EQ(1, read_cpus(fd));
	EXPECT_EQ(1, rows[0].cpu);
	EXPECT_EQ(2, read_cpus(open_set(CPUS(3), TWO_EVENTS)));
}

static void expect_monotonic(int fd, struct counts *last)
{
	struct counts counts = read_set(fd);

	for (int i = 0; i < 2; i++) {
		EXPECT_LE(last->values[i].value, counts.values[i].value);
		EXPECT_LE(last->values[i].time_enabled, counts.values[i].time_enabled);
		EXPECT_LE(last->values[i].time_running, counts.values[i].time_running);
	}
	*last = counts;
}

static void expect_counting_on_cpu_1(int fd, struct worker *worker)
{
	struct row before;

	call_in_worker(worker, pin_to_cpu, 1);
	prefault_worker(worker);
	ASSERT_LE(2, read_cpus(fd));
	before = rows[1];
	call_in_worker(worker, touch_pages, 50);
	read_cpus(fd);
	EXPECT_EQ(1, rows[1].online);
	EXPECT_LE(before.faults.value + 50, rows[1].faults.value);
	EXPECT_LT(before.ticks.value, rows[1].ticks.value);
	EXPECT_EQ(rows[1].ticks.time_enabled - before.ticks.time_enabled,
		  rows[1].ticks.time_running - before.ticks.time_running);
}

TEST_F(counter, counting_resumes_after_hotplug)
{
	struct counts last[3] = {};
	struct worker *worker;
	int fds[3];

	skip_unless_smp();
	worker = spawn_child();
	ASSERT_EQ(0, cgroup_move(open_test_cgroup(), worker->pid));
	fds[0] = open_set(ALL_CPUS, TWO_EVENTS);
	fds[1] = open_set(.id = worker->tid, TWO_EVENTS);
	fds[2] = open_set(.target = PERF_COUNTER_TARGET_CGROUP, .id = open_test_cgroup(),
			  TWO_EVENTS);

	for (int round = 0; round < 2; round++) {
		struct row offline;

		for (int i = 0; i < 3; i++) {
			expect_counting_on_cpu_1(fds[i], worker);
			expect_monotonic(fds[i], &last[i]);
		}
		ASSERT_EQ(0, set_cpu_online(1, false));
		for (int i = 0; i < 3; i++)
			expect_monotonic(fds[i], &last[i]);

		read_cpus(fds[0]);
		offline = rows[1];
		EXPECT_EQ(0, offline.online);
		EXPECT_EQ(20, count_worker_faults(fds[1], worker, 20));
		read_cpus(fds[0]);
		EXPECT_EQ(0, memcmp(&offline, &rows[1], sizeof(offline)));
		ASSERT_EQ(0, set_cpu_online(1, true));
	}
	for (int i = 0; i < 3; i++) {
		expect_counting_on_cpu_1(fds[i], worker);
		expect_monotonic(fds[i], &last[i]);
	}
}

TEST_F(counter, opened_and_closed_while_a_cpu_is_offline)
{
	int fd, cpu1_fd, closed;

	skip_unless_smp();
	closed = open_set(CPUS(1 << 1), EVENTS(has_pmu() ? CYCLES : FAULTS));
	ASSERT_EQ(0, set_cpu_online(1, false));
	close(closed);
	fd = open_set(ALL_CPUS, TWO_EVENTS);
	cpu1_fd = open_set(CPUS(1 << 1), TWO_EVENTS);
	usleep(10000);
	EXPECT_EQ(0, read_set(cpu1_fd).values[1].time_enabled);

	ASSERT_EQ(0, set_cpu_online(1, true));
	expect_counting_on_cpu_1(fd, spawn_child());
	EXPECT_LT(0, read_set(cpu1_fd).values[1].value);
}

TEST_HARNESS_MAIN
