/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel benchmark.  A job is one workload with one set of parameters.  It runs
 * once for each backend (none, perf_event without and with a group, perf_counter),
 * each time in a new process, and yields one value.
 */
#ifndef BENCH_H
#define BENCH_H

#include "ring.h"
#include "system.h"
#include "workload.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define BATCHES		(has_icount() ? 20 : 100)
#define MAX_CPUS	256
#define RING_SIZE	(4 << 20)

struct job {
	const struct backend *backend;
	int events;	/* in each set */
	int sets;	/* on the same target */
	int tasks;	/* sleeping members */
	int busy;	/* a member spins on every other CPU */
	int cgroups;	/* count this many cgroups, not a process tree */
	int all_cpus;	/* count the CPUs, not a process tree */
	int ring;	/* record forks and exits */
	int per_task;	/* and each task's own counts */
};

/* The same events on one target: one perf_counter descriptor, or many of perf_event. */
struct set {
	const struct job *job;
	const struct backend *backend;
	const struct perf_counter_event *events;
	enum perf_counter_target target;
	int id;
	int *fds, nr_fds;
	void *rings[MAX_CPUS];
};

struct backend {
	const char *name;
	/* Null for the baseline, which opens nothing. */
	void (*open)(struct set *set);
	void (*read)(const struct set *set, struct perf_counter_value *values);
	long (*count_exits)(const struct set *set);
	/* The command line of the tool that uses this backend, up to the event list. */
	const char *tool;
	bool grouped;
};

extern const struct backend backend_perf_event, backend_perf_group, backend_perf_counter;

/* Lower bounds on the counts of a job. */
struct min_counts {
	long switches, faults, exits;
};

/* The sets of one job. */
struct set_list {
	int nr;
	struct set set[];
};

/* events.c */
bool has_event(const char *name);
int count_default_events(void);
const struct perf_counter_event *get_mixed_events(void);
const struct perf_counter_event *get_conflicting_events(int tree);
char *format_event_names(void);

/* sets.c */
struct set_list *prepare_sets(const struct job *job, pid_t pid,
			      const struct perf_counter_event *events);
struct set_list *open_sets(struct set_list *sets);
struct set_list *open_sets_on_self(const struct job *job);
void close_sets(struct set_list *sets);
void add_values(struct perf_counter_value *sums, const struct perf_counter_value *values, int nr);
void sum_sets(const struct set_list *sets, struct perf_counter_value *sums);
void check_sets(const struct set_list *sets, struct min_counts expected);
void *map_ring(int fd);
void join_target(const struct job *job);
void remove_cgroups(const struct job *job);

/* process.c */
extern int nr_cpus;
void *map_shared_memory(size_t size);
void use_fifo_scheduling(void);
void start_members(const struct job *job);
pid_t start_sleeper(void);

/* timing.c */
void interleave_jobs(int index, int nr_jobs);
double compute_median(double *samples, int nr);
double time_batches(void (*step)(void *), void *arg, int batch);
double time_isolated_steps(void (*step)(void *), void *arg, int steps);
void wait_for_static_keys_off(void);

/* workload_*.c */
double measure_switch_inside(const struct job *job);
double measure_switch_edge(const struct job *job);
double measure_switch_outside(const struct job *job);
double measure_switch_reprogram(const struct job *job);
double measure_switch_to_perf(const struct job *job);
double measure_fork(const struct job *job);
double measure_page_fault(const struct job *job);
double measure_read(const struct job *job);
double measure_open(const struct job *job);
double measure_reopen(const struct job *job);
double measure_close(const struct job *job);
double measure_time_running(const struct job *job);
double measure_task_memory(const struct job *job);
double measure_set_memory(const struct job *job);
double measure_script(const struct job *job);
double measure_pipeline(const struct job *job);
double measure_build(const struct job *job);
double measure_tool_interval(const struct job *job);

/* measure.c */
enum unit { NANOSECONDS, BYTES, PERCENT };

enum workload_flags : unsigned int {
	RELATIVE	 = 1 << 0,	/* report the overhead over the baseline */
	PER_CPU_WORKERS	 = 1 << 1,	/* each CPU has a member in time_batches() */
	NONDETERMINISTIC = 1 << 2,	/* varies between runs, even under icount */
	WARM_UP		 = 1 << 3,	/* its first run fills caches */
	SLAB_SENSITIVE	 = 1 << 4,	/* under icount, use the minimum of two runs */
	NEEDS_PMU	 = 1 << 5,
	NEEDS_PERF	 = 1 << 6,
};

struct workload {
	const char *name;
	double (*measure)(const struct job *job);
	enum unit unit;
	enum workload_flags flags;
	const char *help;
};

/* NAN if not measured.  Only elapsed time has a confidence interval of nonzero width. */
struct estimate {
	double value, low, high;
};

struct result {
	enum unit unit;
	double base;
	struct estimate event, counter;	/* relative to @base */
};

struct result measure_job(const struct workload *workload, const struct job *job);

/* report.c */
const char *get_target_row(unsigned int index);
void load_reference_table(const char *path);
void print_heading(void);
void print_row(const char *row, struct result result);

#endif /* BENCH_H */
