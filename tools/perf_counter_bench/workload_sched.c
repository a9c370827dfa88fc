// SPDX-License-Identifier: GPL-2.0
/* The overhead on a context switch, a fork and a page fault, measured on all CPUs concurrently. */
#include <sys/wait.h>

#include "bench.h"

/* Steps in each batch. */
#define ROUND_TRIPS	(has_icount() ? 10 : 40)
#define FORKS	(has_icount() ? 10 : 4)
#define FAULTS	100

/* One timed process for each CPU, and for the switch workloads also its partner process. */
struct worker_group {
	const struct job *job;
	int start_pipe[2];
	double *times;
	struct worker {
		int ping[2], pong[2];
	} workers[MAX_CPUS];
};

static long count_total_steps(int batch)
{
	return (long)batch * BATCHES * nr_cpus;
}

static void exchange_token(int to, int from)
{
	char token = 0;

	check_syscall(write(to, &token, 1));
	check_syscall(read(from, &token, 1));
}

static void init_worker_group(struct worker_group *group, const struct job *job)
{
	group->job = job;
	group->times = map_shared_memory(nr_cpus * sizeof(double));
	check_syscall(pipe(group->start_pipe));
	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		check_syscall(pipe(group->workers[cpu].ping));
		check_syscall(pipe(group->workers[cpu].pong));
	}
}

/* Like fork().  The child returns on @cpu, after all workers have been created. */
static pid_t fork_worker(struct worker_group *group, int cpu, bool member)
{
	pid_t pid = check_syscall(fork());
	char token;

	if (pid)
		return pid;
	pin_to_cpu(cpu);
	if (member)
		join_target(group->job);
	close(group->start_pipe[1]);
	check_syscall(read(group->start_pipe[0], &token, 1));
	return 0;
}

static double run_worker_group(struct worker_group *group)
{
	int status;

	usleep(100 * 1000);
	close(group->start_pipe[1]);
	/* Only timed processes exit.  If one fails, the others block indefinitely. */
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		if (wait(&status) < 0 || status)
			errx(1, "a worker failed");
	return compute_median(group->times, nr_cpus);
}

static void run_round_trip(void *arg)
{
	struct worker *worker = arg;

	exchange_token(worker->ping[1], worker->pong[0]);
}

static void fork_timed_workers(struct worker_group *group, bool members)
{
	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		struct worker *worker = &group->workers[cpu];

		if (fork_worker(group, cpu, members))
			continue;
		use_fifo_scheduling();
		group->times[cpu] = time_batches(run_round_trip, worker, ROUND_TRIPS) / 2;
		_exit(0);
	}
}

static pid_t fork_partner(struct worker_group *group, int cpu, bool member)
{
	struct worker *worker = &group->workers[cpu];
	pid_t pid = fork_worker(group, cpu, member);
	char token;

	if (pid)
		return pid;
	use_fifo_scheduling();
	check_syscall(read(worker->ping[0], &token, 1));
	for (;;)
		exchange_token(worker->pong[1], worker->ping[0]);
}

static void fork_partners(struct worker_group *group, bool members)
{
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		fork_partner(group, cpu, members);
}

/* Switches between two processes, of which @members are counted. */
static double time_switch(const struct job *job, int members)
{
	struct set_list *sets;
	struct worker_group group;
	double time;

	init_worker_group(&group, job);
	if (members < 2)
		fork_partners(&group, false);
	if (members < 1)
		fork_timed_workers(&group, false);
	sets = open_sets_on_self(job);
	start_members(job);
	if (members == 2)
		fork_partners(&group, true);
	if (members >= 1)
		fork_timed_workers(&group, true);

	time = run_worker_group(&group);
	check_sets(sets,
		   (struct min_counts){ .switches = members * count_total_steps(ROUND_TRIPS) });
	return time;
}

double measure_switch_inside(const struct job *job)
{
	return time_switch(job, 2);
}

double measure_switch_edge(const struct job *job)
{
	return time_switch(job, 1);
}

double measure_switch_outside(const struct job *job)
{
	return time_switch(job, 0);
}

/* Switches between two trees whose events each fit the PMU, but not together. */
static double time_conflicting_trees(const struct job *job, const struct job *other_job)
{
	struct set_list *sets, *other_sets[MAX_CPUS];
	struct worker_group group;
	double time;

	init_worker_group(&group, job);
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		other_sets[cpu] = open_sets(prepare_sets(other_job,
							 fork_partner(&group, cpu, false),
							 get_conflicting_events(1)));
	sets = open_sets(prepare_sets(job, 0, get_conflicting_events(0)));
	fork_timed_workers(&group, true);

	time = run_worker_group(&group);
	check_sets(sets, (struct min_counts){});
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		check_sets(other_sets[cpu], (struct min_counts){});
	return time;
}

double measure_switch_reprogram(const struct job *job)
{
	return time_conflicting_trees(job, job);
}

/* Like measure_switch_reprogram(), but perf_event always counts the other tree. */
double measure_switch_to_perf(const struct job *job)
{
	struct job other_job = *job;

	if (job->backend == &backend_perf_counter)
		other_job.backend = &backend_perf_group;
	return time_conflicting_trees(job, &other_job);
}

static void fork_and_wait(void *unused)
{
	pid_t pid = check_syscall(fork());

	if (!pid)
		_exit(0);
	waitpid(pid, nullptr, 0);
}

static double time_forks(void)
{
	if (has_icount())
		return time_isolated_steps(fork_and_wait, nullptr, FORKS * BATCHES);
	return time_batches(fork_and_wait, nullptr, FORKS);
}

/* With the same page each time, the allocator's work does not vary. */
static void refault_page(void *page)
{
	check_syscall(madvise(page, 1, MADV_DONTNEED));
	*(char *)page = 1;
}

static double time_faults(void)
{
	return time_batches(refault_page, map_pages(1), FAULTS);
}

/* Times a workload that one member on each CPU runs without a partner. */
static double time_independent_workers(const struct job *job, double (*workload)(void),
				       struct min_counts expected)
{
	struct set_list *sets = open_sets_on_self(job);
	struct worker_group group;
	double time;

	init_worker_group(&group, job);
	start_members(job);
	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		if (fork_worker(&group, cpu, true))
			continue;
		/* A tool's workload has no copy of the descriptors to fork. */
		closefrom(STDERR_FILENO + 1);
		use_fifo_scheduling();
		group.times[cpu] = workload();
		_exit(0);
	}

	time = run_worker_group(&group);
	check_sets(sets, expected);
	return time;
}

double measure_fork(const struct job *job)
{
	long forks = count_total_steps(FORKS);

	return time_independent_workers(job, time_forks,
					(struct min_counts){ forks / 2, forks, forks });
}

double measure_page_fault(const struct job *job)
{
	return time_independent_workers(job, time_faults,
					(struct min_counts){ .faults = count_total_steps(FAULTS) });
}
