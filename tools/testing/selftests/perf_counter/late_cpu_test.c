// SPDX-License-Identifier: GPL-2.0
/* Sets that name no CPUs also count a CPU that comes online after the open. */
#include "test.h"

static void check_late_cpu(__u32 target, int id)
{
	struct perf_counter_event events[] = { FAULTS, has_pmu() ? CYCLES : SOFTWARE(CPU_CLOCK) };
	struct {
		__u32 cpu, online;
		struct perf_counter_value values[2];
	} rows[64];
	struct worker *worker;
	int fd;

	skip_unless_smp();
	ASSERT_EQ(0, set_cpu_online(1, false));
	fd = open_set(.target = target, .id = id, EVENT_ARRAY(events, 2));
	ASSERT_EQ(0, set_cpu_online(1, true));
	worker = spawn_on_cpu(1);
	ASSERT_EQ(0, cgroup_move(open_test_cgroup(), worker->pid));
	call_in_worker(worker, touch_pages, 500);

	ASSERT_LE(2, read_rows(fd, PERF_COUNTER_IOC_READ_CPUS, rows, ARRAY_SIZE(rows)));
	EXPECT_LE(500, rows[1].values[0].value);
	EXPECT_LT(0, rows[1].values[1].value);
	EXPECT_EQ(rows[1].values[1].time_enabled, rows[1].values[1].time_running);
	EXPECT_LE(500, read_value(fd));
}

TEST_F(counter, all_cpus)
{
	check_late_cpu(PERF_COUNTER_TARGET_CPUS, 0);
}

TEST_F(counter, cgroup)
{
	check_late_cpu(PERF_COUNTER_TARGET_CGROUP, open_test_cgroup());
}

TEST_HARNESS_MAIN
