// SPDX-License-Identifier: GPL-2.0
/*
 * The workload of "make run": a process tree that grows while it runs.
 *
 * Each second one more worker starts, and none exits before the end, so the
 * intervals show the work of children that are still alive. Every worker
 * does its jobs in short-lived children of its own, at a constant rate, so
 * the counts grow by the same step each second.
 */
#include <err.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

constexpr long SECONDS = 4;
constexpr long JOBS_PER_SECOND = 10;
constexpr long LOOPS_PER_JOB = 2000000;
constexpr long NSEC_PER_SEC = 1000000000;
constexpr long NSEC_PER_SLOT = NSEC_PER_SEC / JOBS_PER_SECOND;

static struct timespec start;

/* Waits for the middle of a slot, so that no job straddles two intervals. */
static void wait_for_slot(long slot)
{
	long nsec = start.tv_nsec + slot * NSEC_PER_SLOT + NSEC_PER_SLOT / 2;
	struct timespec deadline = { start.tv_sec + nsec / NSEC_PER_SEC, nsec % NSEC_PER_SEC };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, nullptr);
}

static void spawn_process(void (*work)(long), long arg)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid == 0) {
		work(arg);
		_exit(0);
	}
}

static void reap_children(void)
{
	int status;

	while (wait(&status) > 0) {
		if (status)
			exit(1);
	}
}

static void run_job(long loops)
{
	while (loops--)
		asm volatile("");
}

static void run_worker(long first_slot)
{
	for (long slot = first_slot; slot < SECONDS * JOBS_PER_SECOND; slot++) {
		wait_for_slot(slot);
		spawn_process(run_job, LOOPS_PER_JOB);
		reap_children();
	}
}

int main(void)
{
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long second = 0; second < SECONDS; second++) {
		wait_for_slot(second * JOBS_PER_SECOND);
		spawn_process(run_worker, second * JOBS_PER_SECOND);
	}
	reap_children();
	return 0;
}
