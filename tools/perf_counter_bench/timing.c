// SPDX-License-Identifier: GPL-2.0
/* Timing loops.  Under scripts/vm --exact, one nanosecond is one instruction. */
#include <pthread.h>
#include <sys/resource.h>

#include "bench.h"

static pthread_barrier_t *barrier;
static int job_index, nr_interleaved_jobs;

/* Makes the next job number @index of @nr_jobs whose timed batches are interleaved. */
void interleave_jobs(int index, int nr_jobs)
{
	pthread_barrierattr_t shared;

	job_index = index;
	nr_interleaved_jobs = nr_jobs;
	if (index || nr_jobs == 1)
		return;
	barrier = barrier ?: map_shared_memory(sizeof(*barrier));
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(barrier, &shared, nr_jobs * nr_cpus);
}

/* The barrier also makes all CPUs run their batches concurrently. */
static void wait_for_batch_start(int batch)
{
	for (int i = batch ? nr_interleaved_jobs : job_index + 1; i; i--)
		pthread_barrier_wait(barrier);
}

static void wait_for_other_jobs(void)
{
	for (int i = nr_interleaved_jobs - job_index; i; i--)
		pthread_barrier_wait(barrier);
}

static int compare_doubles(const void *a, const void *b)
{
	const double *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

double compute_median(double *samples, int nr)
{
	qsort(samples, nr, sizeof(*samples), compare_doubles);
	return samples[nr / 2];
}

/* scripts/bench finds the timed regions in QEMU's trace by this otherwise unused system call. */
static void emit_trace_marker(void)
{
	getpriority(PRIO_PROCESS, 0);
}

/* Returns the duration of one step in the median batch, which excludes interruptions. */
double time_batches(void (*step)(void *), void *arg, int batch)
{
	int batches = BATCHES;
	double samples[batches];

	for (int i = 0; i < batch; i++)
		step(arg);

	emit_trace_marker();
	for (int n = 0; n < batches; n++) {
		__u64 start;

		if (nr_interleaved_jobs > 1) {
			wait_for_batch_start(n);
			/* This untimed step lets the other job block on the barrier. */
			step(arg);
		}
		start = get_time_ns();
		for (int i = 0; i < batch; i++)
			step(arg);
		samples[n] = (double)(get_time_ns() - start) / batch;
	}
	emit_trace_marker();
	if (nr_interleaved_jobs > 1)
		wait_for_other_jobs();
	return compute_median(samples, batches);
}

/*
 * Times a step that frees memory through RCU.  In a tight loop, the timing of grace
 * periods changes the allocators' work by more than the overhead of counting.  So each
 * step waits until the previous step's frees are complete, and the result excludes
 * them.
 *
 * On x86-64 every second fork is slower on any backend, so the median of single steps
 * would be bimodal.  Each sample is therefore the mean of two steps.
 */
double time_isolated_steps(void (*step)(void *), void *arg, int steps)
{
	int pairs = steps / 2;
	double samples[pairs];

	memset(samples, 0, sizeof(samples));
	for (int i = 0; i < 2 * pairs; i++) {
		__u64 start;

		usleep(40 * 1000);
		start = get_time_ns();
		step(arg);
		samples[i / 2] += (get_time_ns() - start) / 2.0;
	}
	return compute_median(samples, pairs);
}

/* Both subsystems keep their static keys enabled for a second after the last close. */
void wait_for_static_keys_off(void)
{
	usleep(1500 * 1000);
}
