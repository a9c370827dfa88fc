/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf_counter: a mock PMU driver, whose counts are known exactly.
 *
 * Raw event n occurs n times in each unit of work.  The first online CPU is a
 * big core, and the others are little cores.
 */
#ifndef _PERF_COUNTER_TESTS_MOCK_H
#define _PERF_COUNTER_TESTS_MOCK_H

#include <linux/atomic.h>
#include <linux/cpumask.h>

#include "../pmu/pmu.h"

#define MOCK_NR_EVENTS	16
/* The event that little cores lack. */
#define MOCK_BIG_ONLY	(MOCK_NR_EVENTS - 1)

/* The PMU type numbers of the two kinds of core. */
enum { MOCK_BIG = 8, MOCK_LITTLE };

/**
 * struct mock - the configuration and the call statistics of the mock PMU
 * @capacity: the number of counters on each CPU.
 * @mask: their valid bits.
 * @count_time: whether each nanosecond is also a unit of work.
 * @occupied: another user holds the PMU, so only a forced start succeeds.
 * @starved: the result of task_is_starved().
 * @create_errors: for each event, the error of create() on a little core.
 * @start_errors: for each event, the error of start().
 * @nr_counters: counters that exist.
 * @nr_started: counters that are started, on all CPUs.
 * @starts: for each event, the successful calls of start().
 * @reads: the calls of read().
 * @commits: the calls of commit().
 * @violations: calls that broke the rules of &struct pctr_pmu.
 */
struct mock {
	unsigned int capacity;
	u64 mask;
	bool count_time;
	bool occupied;
	bool starved;
	int create_errors[MOCK_NR_EVENTS];
	int start_errors[MOCK_NR_EVENTS];

	atomic_t nr_counters;
	atomic_t nr_started;
	atomic_t starts[MOCK_NR_EVENTS];
	atomic_t reads;
	atomic_t commits;
	atomic_t violations;
};

extern struct mock pctr_mock;
extern const struct pctr_pmu pctr_mock_pmu;

static inline unsigned int mock_get_big_cpu(void)
{
	return cpumask_first(cpu_online_mask);
}

void pctr_mock_add_work(unsigned int cpu, u64 units);
void pctr_mock_add_work_and_displace(unsigned int cpu, u64 units, unsigned int event, u64 ns);

#endif /* _PERF_COUNTER_TESTS_MOCK_H */
