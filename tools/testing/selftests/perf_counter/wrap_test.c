// SPDX-License-Identifier: GPL-2.0
/* Counts that exceed the width of a 32-bit counter between two reads. */
#include "pmu.h"

#define LENGTH 4500000000L

/*
 * The scheduler reserves 5% of the CPU for runnable SCHED_OTHER tasks, so SCHED_FIFO
 * alone does not prevent a switch.  This moves all such tasks to the lowest real-time
 * priority, or back.
 */
static void change_policy_of_other_tasks(int from, int to)
{
	const struct sched_param lowest = { sched_get_priority_min(to) };
	static bool moved[1 << 15];

	for (pid_t pid = 1; pid < ARRAY_SIZE(moved); pid++) {
		if (to == SCHED_FIFO)
			moved[pid] = sched_getscheduler(pid) == from;
		if (moved[pid])
			sched_setscheduler(pid, to, &lowest);
	}
}

TEST_F(counter, more_than_2_to_the_32_without_a_switch)
{
	struct counts task, cpu;
	int task_fd, cpu_fd;

	skip_unless(has_exact_instructions(), "exact instruction counts");
	set_sysctl(RT_RUNTIME, -1);
	set_fifo_priority(sched_get_priority_max(SCHED_FIFO));
	task_fd = open_set(EVENTS(INSTRUCTIONS, CYCLES, SOFTWARE(CONTEXT_SWITCHES)));
	cpu_fd = open_set(.target = PERF_COUNTER_TARGET_CPUS, EVENTS(INSTRUCTIONS));
	change_policy_of_other_tasks(SCHED_OTHER, SCHED_FIFO);

	/* Even so, the scheduler can preempt the task once, soon after the policy change. */
	for (int attempt = 0; attempt < 3; attempt++) {
		ioctl(cpu_fd, PERF_COUNTER_IOC_RESET, 0);
		ioctl(task_fd, PERF_COUNTER_IOC_RESET, 0);
		ioctl(cpu_fd, PERF_COUNTER_IOC_ENABLE, 0);
		ioctl(task_fd, PERF_COUNTER_IOC_ENABLE, 0);
		execute_instructions(LENGTH);
		ioctl(task_fd, PERF_COUNTER_IOC_DISABLE, 0);
		ioctl(cpu_fd, PERF_COUNTER_IOC_DISABLE, 0);
		task = read_set(task_fd);
		cpu = read_set(cpu_fd);
		EXPECT_NEAR(LENGTH, task.values[0].value, 10000);
		EXPECT_NEAR(LENGTH, task.values[1].value, 10000);
		EXPECT_NEAR(LENGTH, cpu.values[0].value, 10000);
		if (!task.values[2].value)
			break;
	}
	change_policy_of_other_tasks(SCHED_FIFO, SCHED_OTHER);
	EXPECT_EQ(0, task.values[2].value);
}

TEST_HARNESS_MAIN
