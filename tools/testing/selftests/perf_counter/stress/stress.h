/* SPDX-License-Identifier: GPL-2.0 */
/* Declarations that the stressors of stress_test.c share. */
#ifndef PERF_COUNTER_STRESS_H
#define PERF_COUNTER_STRESS_H

#include "../ring.h"
#include "../workload.h"
#include "random.h"

/* Descriptors that every task keeps across exec. */
enum { SHARED_STATE_FD = 200, SETUID_FD, FIRST_FREE_FD };

#define MAX_STRESSORS 16

/* Statistics that the tasks of one tree record about themselves. */
struct tree_stats {
	_Atomic long forks, execs, leaders, faults;
};

/* Memory that all tasks of the test share. */
extern struct shared_state {
	/* Recent tids of root and of the unprivileged user.  Many have exited. */
	_Atomic pid_t tasks[2][8];
	struct tree_stats tree_stats[MAX_STRESSORS];
	long steps[MAX_STRESSORS];
} *shared_state;

static inline pid_t pick_recent_task(void)
{
	return pick_random(shared_state->tasks[geteuid() || is_one_in(2)]);
}

/* Exits the stressor, which fails the test, unless @condition holds. */
#define assert_invariant(condition, format, ...) do {						\
	if (!(condition))								\
		errx(1, "%s:%d: %s: " format, __FILE__, __LINE__, #condition, ##__VA_ARGS__); \
} while (0)

/* A set, and the values that have been read from it so far. */
struct monitored_set {
	struct perf_counter_attr attr;
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS];
	int fd;
	/* Another thread may reset it, enable it or poll it at any time. */
	bool shared;
	/* The set has been disabled since @last was read. */
	bool is_disabled;
	__u64 open_time;
	struct counts last;

	struct perf_counter_ring *ring;
	__u64 last_record_time, lost;
	long records[PERF_COUNTER_RECORD_LIVE];
	struct counts exited_counts;
};

/* invariants.c */
const char *format_count(struct perf_counter_value value);
bool is_snapshot(const struct perf_counter_event *event);
void check_read(struct monitored_set *set);
void check_cpus(struct monitored_set *set);
void check_tasks(struct monitored_set *set);
void check_status(struct monitored_set *set);
void check_ring(struct monitored_set *set);

/* task_tree.c */
void map_shared_state(void);
[[noreturn]] void run_task(int stressor, int depth);
[[noreturn]] void resume_task_after_exec(char **argv);

/* The step function of each stressor: verify_tree.c, set_operations.c and interference.c */
void verify_tree(int stressor);
void exercise_sets(int stressor);
void toggle_cpu(int stressor);
void shuffle_cgroups(int stressor);
void use_perf_event(int stressor);

/* interference.c */
int open_any_cgroup(void);
void restore_system(void);

#endif
