// SPDX-License-Identifier: GPL-2.0
/* From the options of a set to the threads, processes or CPUs that it counts. */
#include <unistd.h>

#include "set/set.h"

/*
 * perf_event attaches to each thread, so the open of a process is repeated until
 * its thread list is stable. Until ATTACH_TIMEOUT_NS expires, each attempt waits
 * for pending clone() calls. Then at most MAX_LATE_ATTEMPTS follow, each with a
 * timeout equal to the duration of its open.
 */
constexpr int MAX_UNTRACED_ATTEMPTS = 3;
constexpr u64 ATTACH_TIMEOUT_NS = 500 * NSEC_PER_MSEC;
constexpr int MAX_LATE_ATTEMPTS = 100;

/* How long the first attempt waits for the children that were created during it to exit. */
constexpr u64 CHILD_TIMEOUT_NS = 10 * NSEC_PER_MSEC;

static struct target *add_target(struct perfcounter_set *set, struct target model)
{
	struct target *target = malloc(sizeof(*target));
	struct target **slot = target ? array_append(&set->targets, &set->nr_targets) : nullptr;

	if (!slot) {
		free(target);
		return nullptr;
	}
	*target = model;
	target->inherit = set->options.inherit;
	target->is_command = model.id && model.id == set->options.command_pid;
	target->stable_time = get_time_ns();
	*slot = target;
	return target;
}

/* Opens @model, whose thread list is a copy of @threads. */
static int open_new_target(struct perfcounter_set *set, struct target model,
			   const struct ids *threads)
{
	struct target *target = add_target(set, model);

	if (!target || (threads && ids_add_array(&target->threads, threads->id, threads->nr)))
		return -ENOMEM;
	return open_target(set, set->nr_targets - 1);
}

/* One attempt to open a process. */
struct attempt {
	struct target process;		/* its model, and its thread list */
	struct ids children;		/* that it had before */
	size_t first_target, first_set;
};

static void attempt_free(struct attempt *attempt)
{
	ids_free(&attempt->process.threads);
	ids_free(&attempt->children);
}

static int open_attempt(struct perfcounter_set *set, struct attempt *attempt)
{
	const struct ids *threads = &attempt->process.threads;
	struct target model = attempt->process;
	int err = read_thread_ids(&attempt->process.threads, model.id);

	if (!err && set->options.descendants)
		err = read_child_ids(&attempt->children, model.id);
	if (err || (!threads->nr && model.optional))
		return err;
	if (!has_thread_targets(set))
		return open_new_target(set, model, threads);
	model.kind = TARGET_THREAD;
	model.optional = true;
	for_each(tid, threads->id, threads->nr) {
		model.id = *tid;
		err = err ?: open_new_target(set, model, nullptr);
	}
	return err;
}

static bool is_attached_per_thread(const struct perfcounter_set *set, const struct attempt *attempt)
{
	for (size_t i = attempt->first_set; i < set->nr_sets; i++)
		if (set->sets[i]->backend->attaches_per_thread)
			return true;
	return has_thread_targets(set);
}

static bool has_exited(int pid)
{
	struct proc_stat stat;

	return !read_process_stat(&stat, pid) || stat.state == 'Z';
}

/*
 * A child that was created during the open may have inherited only some events.
 * If it exits before counting starts, that does not matter.
 */
static bool wait_for_new_children(const struct attempt *attempt, u64 timeout)
{
	struct ids children __cleanup(ids_free) = {};
	u64 deadline = get_time_ns() + timeout;

	if (read_child_ids(&children, attempt->process.id))
		return false;
	for_each(child, children.id, children.nr) {
		while (!ids_contain(&attempt->children, *child) && !has_exited(*child)) {
			if (get_time_ns() > deadline)
				return false;
			usleep(timeout / NSEC_PER_USEC / 16);
		}
	}
	return true;
}

/* Whether the sets of @attempt reach each thread and each new child exactly once. */
static bool is_attempt_complete(struct perfcounter_set *set, const struct attempt *attempt,
				int nr_attempts, u64 deadline)
{
	bool has_pending_clone;

	if (!target_has_same_threads(&attempt->process))
		return false;
	has_pending_clone = !wait_for_pending_clones(&attempt->process.threads, deadline);
	for (size_t i = attempt->first_target; i < set->nr_targets; i++) {
		set->targets[i]->stable_time = get_time_ns();
		set->targets[i]->has_pending_clone = has_pending_clone;
		if (has_pending_clone)
			set->targets[i]->coverage = PERFCOUNTER_COVERAGE_PARTIAL;
	}
	return target_has_same_threads(&attempt->process) &&
	       (!set->options.descendants ||
		wait_for_new_children(attempt, CHILD_TIMEOUT_NS * MIN(nr_attempts, 16)));
}

/* perf_counter accepts a process that has inherited the set, so every child may be opened. */
static int add_children_again(const struct perfcounter_set *set, const struct attempt *attempt,
			      struct ids *children)
{
	if (!set->options.descendants)
		return 0;
	return read_child_ids(children, attempt->process.id) ?:
	       ids_add_array(children, attempt->children.id, attempt->children.nr);
}

/* Opens the process of @model. With the option, adds its uncounted children to @children. */
static int open_process(struct perfcounter_set *set, struct target model, struct ids *children)
{
	struct clone_blocker blocker __cleanup(unblock_clones) = {};
	int nr_late_attempts = 0;

	for (int nr_attempts = 1;; nr_attempts++) {
		struct attempt attempt __cleanup(attempt_free) = {
			model, .first_target = set->nr_targets, .first_set = set->nr_sets
		};
		u64 start, end;
		int err;

		if (nr_attempts > MAX_UNTRACED_ATTEMPTS && !set->options.descendants)
			block_clones(&blocker, model.id);
		start = get_time_ns();
		err = open_attempt(set, &attempt);
		end = get_time_ns();
		if (err || set->options.target == PERFCOUNTER_TARGET_ALL_THREADS)
			return err;
		if (!is_attached_per_thread(set, &attempt))
			return add_children_again(set, &attempt, children);
		if (is_attempt_complete(set, &attempt, nr_attempts,
					MAX(set->attach_deadline, end + (end - start))))
			return ids_add_array(children, attempt.children.id, attempt.children.nr);

		close_targets(set, attempt.first_target);
		if (get_time_ns() > set->attach_deadline && ++nr_late_attempts == MAX_LATE_ATTEMPTS)
			return set_error(EAGAIN, "cannot attach to pid %d: %s %d attempts; %s",
					 model.id, "its thread list changed during each of",
					 nr_attempts,
					 "run with CAP_SYS_PTRACE, or use perf_counter");
	}
}

int open_process_tree(struct perfcounter_set *set, int pid, bool is_named)
{
	struct ids pending __cleanup(ids_free) = {};
	int err = ids_add(&pending, pid);

	while (!err && pending.nr) {
		int next = pending.id[--pending.nr];
		bool is_descendant = next != pid || !is_named;
		struct target model = {
			TARGET_PROCESS, next, .optional = is_descendant, .is_descendant = is_descendant
		};

		if (is_descendant && (next == getpid() || ids_contain(&set->opened_pids, next) ||
				      has_exited(next)))
			continue;
		err = ids_add(&set->opened_pids, next) ?: open_process(set, model, &pending);
	}
	return err;
}

static int find_process(int tid)
{
	int pid = read_process_id(tid);

	return pid < 0 ? set_error(ESRCH, "there is no process or thread %d", tid) : pid;
}

static int open_tasks(struct perfcounter_set *set)
{
	const struct perfcounter_set_options *options = &set->options;
	int err = 0;

	if (options->target == PERFCOUNTER_TARGET_ALL_THREADS)
		err = read_process_ids(&set->pids);
	else if (!options->nr_pids && !options->nr_tids)
		return set_error(EINVAL, "a target of tasks needs at least one pid or tid");
	for_each(id, options->pids, options->nr_pids) {
		int pid = find_process(*id);

		if (pid < 0 || ids_add(&set->pids, pid))
			return pid < 0 ? pid : -ENOMEM;
	}
	/* A named process that descends from another is opened once, in its own right. */
	err = err ?: ids_add_array(&set->opened_pids, set->pids.id, set->pids.nr);
	for_each(pid, set->pids.id, set->pids.nr)
		err = err ?: open_process_tree(set, *pid, true);
	for (size_t i = 0; !err && i < options->nr_tids; i++) {
		int pid = find_process(options->tids[i]);

		if (pid < 0)
			return pid;
		if (!ids_contain(&set->opened_pids, pid))
			err = open_new_target(set,
					      (struct target){ TARGET_THREAD, options->tids[i] },
					      nullptr);
	}
	return err;
}

static int open_command(struct perfcounter_set *set)
{
	const struct perfcounter_set_options *options = &set->options;
	struct task_tracker *tracker = &set->records.tracker;
	int pid = options->command_pid;
	int err = open_new_target(set, (struct target){
		.kind = options->inherit ? TARGET_PROCESS : TARGET_THREAD,
		.id = pid,
		.enable_on_exec = !options->delayed_start,
		.frequent_reads = options->frequent_reads,
	}, &(struct ids){ &pid, 1 });

	if (!err && set->record_backend) {
		tracker->command = *set->targets;
		tracker_open_command_io(tracker);
	}
	return err;
}

int open_targets(struct perfcounter_set *set)
{
	set->attach_deadline = get_time_ns() + ATTACH_TIMEOUT_NS;
	switch (set->options.target) {
	case PERFCOUNTER_TARGET_CPUS:
		return open_new_target(set,
				       (struct target){ TARGET_CPUS, set->options.command_pid },
				       nullptr);
	case PERFCOUNTER_TARGET_COMMAND:
		return open_command(set);
	case PERFCOUNTER_TARGET_CGROUP_TASKS:
		/* The caller's thread, with the id 0, settles the events even for an empty cgroup. */
		return open_new_target(set, (struct target){ TARGET_THREAD }, nullptr) ?:
		       open_cgroup_tasks(set);
	default:
		return open_tasks(set);
	}
}

size_t perfcounter_set_get_processes(const struct perfcounter_set *set, const int **pids)
{
	*pids = set->pids.id;
	return set->options.nr_pids ? set->pids.nr : 0;
}
