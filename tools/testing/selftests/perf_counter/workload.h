/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Workloads with known counts.  Each function takes and returns a long, so that it can
 * be passed to call_in_worker().
 */
#ifndef PERF_COUNTER_WORKLOAD_H
#define PERF_COUNTER_WORKLOAD_H

#include <sched.h>
#include <sys/mman.h>

#include "common.h"

/* Executes @instructions, a multiple of 100, plus a few for the call. */
static inline long execute_instructions(long instructions)
{
	long rounds = instructions / 100;

	if (!rounds)
		return 0;
	/* QEMU counts a nop but spends no host time on it. */
#ifdef __aarch64__
	asm volatile("1: .rept 98; nop; .endr; subs %0, %0, #1; b.ne 1b" : "+r" (rounds) : : "cc");
#else
	asm volatile("1: .rept 98; nop; .endr; dec %0; jnz 1b" : "+r" (rounds) : : "cc");
#endif
	return 0;
}

/* Consumes at least @nanoseconds of CPU time, mostly in user mode. */
static inline long consume_cpu_time(long nanoseconds)
{
	__u64 end = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) + nanoseconds;

	while (read_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		execute_instructions(200000);
	return 0;
}

static inline char *map_pages(long pages)
{
	size_t size = pages * getpagesize();
	char *map = (char *)check_syscall(
		mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

	madvise(map, size, MADV_NOHUGEPAGE);
	return map;
}

/* Causes one minor fault in user mode for each page, and returns the mapping's address. */
static inline long fault_in_pages(long pages)
{
	char *map = map_pages(pages);

	for (long i = 0; i < pages; i++)
		__atomic_store_n(&map[i * getpagesize()], 1, __ATOMIC_RELAXED);
	return (long)map;
}

/* Like fault_in_pages(), but unmaps the pages afterwards. */
static inline long touch_pages(long pages)
{
	return munmap((void *)fault_in_pages(pages), pages * getpagesize());
}

/* Sets the caller's affinity to one CPU. */
static inline long pin_to_cpu(long cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	return check_syscall(sched_setaffinity(0, sizeof(cpus), &cpus));
}

static inline long set_fifo_priority(long priority)
{
	return check_syscall(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }));
}

#endif
