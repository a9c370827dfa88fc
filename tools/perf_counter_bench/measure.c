// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a job on every backend.
 *
 * Instruction counts are reproducible.  Elapsed time drifts by more than the overhead
 * of counting, so the backends run in several rounds, and per-CPU workers are compared
 * with an uncounted control job that is interleaved with them every few milliseconds.
 * That excludes the overhead that all tasks have while any set is open, which the
 * switch-outside row measures.
 */
#include <math.h>
#include <signal.h>
#include <sys/wait.h>

#include "bench.h"

/*
 * The second lowest and second highest of 9 samples give a 95% confidence interval of
 * the median.
 */
#define ROUNDS 9

static const struct backend backend_none = { .name = "nothing open" };

/* A task that has had a perf_event keeps some overhead, so each job gets a new process. */
static pid_t start_job(const struct workload *workload, const struct job *job, double *result)
{
	pid_t pid = check_syscall(fork());

	if (pid)
		return pid;
	setpgid(0, 0);
	pin_to_cpu(0);
	*result = workload->measure(job);
	_exit(0);
}

/* Returns the job's result on @backend, minus that of the control job if @has_control. */
static double measure_once(const struct workload *workload, struct job job,
			   const struct backend *backend, bool has_control)
{
	static double *results;
	int status = 0, nr = 1 + has_control;
	pid_t pids[2] = {};

	results = results ?: map_shared_memory(2 * sizeof(*results));
	wait_for_static_keys_off();
	/* The cost of allocating a pid depends on its value. */
	write_number("/proc/sys/kernel/ns_last_pid", 8192);
	for (int i = 0; i < nr; i++) {
		job.backend = i ? &backend_none : backend;
		interleave_jobs(i, nr);
		pids[i] = start_job(workload, &job, &results[i]);
	}
	for (int remaining = nr; remaining && !status;) {
		int wait_status;
		pid_t pid = check_syscall(wait(&wait_status));

		if (pid == pids[0] || pid == pids[1]) {
			status = wait_status;
			remaining--;
		}
	}
	for (int i = 0; i < nr; i++)
		kill(-pids[i], SIGKILL);
	while (wait(nullptr) > 0)
		;
	remove_cgroups(&job);
	if (status)
		errx(1, "%s failed with %s", workload->name, backend->name);
	return has_control ? results[0] - results[1] : results[0];
}

/*
 * Whether a fork's objects span two slabs, and so take the allocator's slow path, can
 * alternate with each new process, even with nothing open.  With a single run each,
 * every backend would always get the same one of the two cases.
 */
static double measure_backend(const struct workload *workload, const struct job *job,
			      const struct backend *backend, bool has_control)
{
	double first = measure_once(workload, *job, backend, has_control);

	if (!(workload->flags & SLAB_SENSITIVE) || !has_icount())
		return first;
	return fmin(first, measure_once(workload, *job, backend, has_control));
}

static struct estimate summarize_samples(double *samples, int nr)
{
	double middle = compute_median(samples, nr);

	if (nr < ROUNDS)
		return (struct estimate){ middle, middle, middle };
	return (struct estimate){ middle, samples[1], samples[nr - 2] };
}

struct result measure_job(const struct workload *workload, const struct job *job)
{
	bool elapsed = workload->unit == NANOSECONDS && !has_icount();
	bool has_control = elapsed && workload->flags & PER_CPU_WORKERS && !job->cgroups &&
			   !job->all_cpus;
	int rounds = elapsed ? ROUNDS : workload->flags & NONDETERMINISTIC ? 3 : 1;
	double base[ROUNDS], single[ROUNDS], grouped[ROUNDS], counter[ROUNDS];
	struct result result = { workload->unit };
	struct estimate group;

	if (workload->flags & WARM_UP)
		measure_once(workload, *job, &backend_none, false);
	for (int i = 0; i < rounds; i++) {
		double baseline;

		base[i] = single[i] = grouped[i] = NAN;
		if (workload->flags & RELATIVE)
			base[i] = measure_backend(workload, job, &backend_none, false);
		/* Subtract in each round, so that the interval includes the baseline's noise. */
		baseline = elapsed && workload->flags & RELATIVE && !has_control ? base[i] : 0;
		if (has_perf_event()) {
			single[i] = measure_backend(workload, job, &backend_perf_event,
						    has_control);
			grouped[i] = measure_backend(workload, job, &backend_perf_group,
						     has_control);
		}
		counter[i] = measure_backend(workload, job, &backend_perf_counter, has_control);
		single[i] -= baseline;
		grouped[i] -= baseline;
		counter[i] -= baseline;
	}

	result.base = compute_median(base, rounds);
	for (int i = 0; !elapsed && workload->flags & RELATIVE && i < rounds; i++) {
		single[i] -= result.base;
		grouped[i] -= result.base;
		counter[i] -= result.base;
	}
	result.counter = summarize_samples(counter, rounds);
	result.event = summarize_samples(single, rounds);
	group = summarize_samples(grouped, rounds);
	if ((group.value < result.event.value) != (workload->unit == PERCENT))
		result.event = group;
	return result;
}
