// SPDX-License-Identifier: GPL-2.0
/* Process creation for the jobs. measure.c kills the processes that a job leaves. */
#include <signal.h>
#include <stdatomic.h>

#include "bench.h"

int nr_cpus;

void *map_shared_memory(size_t size)
{
	return (void *)check_syscall(
		mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

/* With no preemption at a wake-up, every run switches in the same way. */
void use_fifo_scheduling(void)
{
	check_syscall(
		sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }));
}

static atomic_int nr_starting;

static int sleep_forever(void *unused)
{
	nr_starting--;
	return pause();
}

static int spin_forever(void *cpu)
{
	pin_to_cpu((long)cpu);
	nr_starting--;
	for (;;)
		;
	return 0;
}

/* The child shares memory and descriptors, so that ten thousand can be created quickly. */
static pid_t clone_task(int (*function)(void *), long arg)
{
	nr_starting++;
	return check_syscall(clone(function, map_pages(1) + getpagesize(),
				   CLONE_VM | CLONE_FILES | CLONE_FS | SIGCHLD, (void *)arg));
}

pid_t start_sleeper(void)
{
	return clone_task(sleep_forever, 0);
}

/* Adds the job's other members to the caller's tree, and waits until they have run. */
void start_members(const struct job *job)
{
	for (int i = 0; i < job->tasks; i++)
		start_sleeper();
	for (int cpu = 1; job->busy && cpu < nr_cpus; cpu++)
		clone_task(spin_forever, cpu);
	do {
		usleep(1000);
	} while (nr_starting);
}
