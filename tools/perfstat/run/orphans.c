// SPDX-License-Identifier: GPL-2.0
/* The processes that a command leaves running, and the usage of those that it orphans. */
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run/run.h"
#include "util/file.h"

/* An orphan that is exiting when the command ends is polled this often, for this long. */
constexpr unsigned int EXIT_POLL_INTERVAL_US = 200;
constexpr u64 EXIT_TIMEOUT_NS = 100 * NSEC_PER_MSEC;

static void read_own_children(struct ids *children)
{
	/* Nearly always there is no child, and /proc need not be read. */
	if (!waitid(P_ALL, 0, &(siginfo_t){}, WEXITED | WNOHANG | WNOWAIT))
		exit_if_enomem(read_child_ids(children, getpid()));
}

/* Returns the number of live processes in the tree of @pid, including @pid. */
static size_t count_process_tree(struct orphans *orphans, int pid)
{
	struct ids threads __cleanup(ids_free) = {};
	struct ids children __cleanup(ids_free) = {};
	struct proc_stat stat;
	size_t nr;

	if (!read_process_stat(&stat, pid))
		return 0;
	exit_if_enomem(read_thread_ids(&threads, pid) ?: read_child_ids(&children, pid));
	nr = stat.state != 'Z' || threads.nr > 1;
	for_each(child, children.id, children.nr) {
		exit_if_enomem(ids_add(&orphans->indirect_descendants, *child));
		nr += count_process_tree(orphans, *child);
	}
	return nr;
}

void orphans_begin_run(struct orphans *orphans)
{
	struct ids *children = &orphans->earlier_children;

	ids_free(children);
	read_own_children(children);
	/* Record the descendants of the children that perfstat inherited across exec. */
	for (size_t i = 0; !orphans->is_initialized && i < children->nr; i++)
		count_process_tree(orphans, children->id[i]);
	orphans->is_initialized = true;
	orphans->usage = (struct rusage){};
	orphans->nr_reaped = 0;
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static bool belongs_to_run(const struct orphans *orphans, int pid)
{
	return !ids_contain(&orphans->earlier_children, pid) &&
	       !ids_contain(&orphans->indirect_descendants, pid);
}

static void add_usage(struct rusage *sum, const struct rusage *usage)
{
	timeradd(&sum->ru_utime, &usage->ru_utime, &sum->ru_utime);
	timeradd(&sum->ru_stime, &usage->ru_stime, &sum->ru_stime);
	sum->ru_nvcsw += usage->ru_nvcsw;
	sum->ru_nivcsw += usage->ru_nivcsw;
	sum->ru_maxrss = MAX(sum->ru_maxrss, usage->ru_maxrss);
}

void orphans_record_exit(struct orphans *orphans, int pid, const struct rusage *usage)
{
	if (!belongs_to_run(orphans, pid))
		return;
	add_usage(&orphans->usage, usage);
	orphans->nr_reaped++;
}

/* A process releases its memory and closes its pipes before it can be reaped. */
static void reap_if_exiting(struct orphans *orphans, int pid, u64 deadline)
{
	struct rusage usage;

	while (!read_number(-1, "/proc/%d/statm", pid) && get_time_ns() < deadline) {
		if (wait4(pid, nullptr, WNOHANG, &usage) > 0) {
			orphans_record_exit(orphans, pid, &usage);
			return;
		}
		usleep(EXIT_POLL_INTERVAL_US);
	}
}

bool orphans_add_usage(struct orphans *orphans, struct rusage *usage)
{
	struct ids children __cleanup(ids_free) = {};
	u64 deadline = get_time_ns() + EXIT_TIMEOUT_NS;

	read_own_children(&children);
	for_each(pid, children.id, children.nr)
		if (belongs_to_run(orphans, *pid))
			reap_if_exiting(orphans, *pid, deadline);
	add_usage(usage, &orphans->usage);
	return orphans->nr_reaped;
}

size_t orphans_end_run(struct orphans *orphans)
{
	struct ids children __cleanup(ids_free) = {};
	size_t nr = 0;

	prctl(PR_SET_CHILD_SUBREAPER, 0);
	read_own_children(&children);
	for_each(pid, children.id, children.nr)
		if (belongs_to_run(orphans, *pid))
			nr += count_process_tree(orphans, *pid);
	return nr;
}

void orphans_free(struct orphans *orphans)
{
	ids_free(&orphans->earlier_children);
	ids_free(&orphans->indirect_descendants);
}
