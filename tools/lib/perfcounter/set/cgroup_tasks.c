// SPDX-License-Identifier: GPL-2.0
/*
 * Counts for each task of a cgroup. Neither kernel interface has them, so the
 * processes in the cgroup are targets, and those that enter it later are added.
 */
#include <dirent.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "set/set.h"

/* inotify reports a write to cgroup.procs, but not a clone into the cgroup. */
constexpr u64 SCAN_PERIOD_NS = 50 * NSEC_PER_MSEC;

/* Adds the processes in and below the cgroup at @path to @pids, and watches for more. */
static int read_subtree(const struct cgroup_tasks *tasks, const char *path, struct ids *pids)
{
	char *procs __auto_free = format_string("%s/cgroup.procs", path);
	FILE *file = procs ? fopen(procs, "re") : nullptr;
	struct dirent *entry;
	int pid, err = 0;
	DIR *directory;

	if (!file)
		return procs ? 0 : -ENOMEM;
	inotify_add_watch(tasks->inotify_fd, path, IN_MODIFY | IN_CREATE);
	while (!err && fscanf(file, "%d", &pid) == 1)
		err = pid ? ids_add(pids, pid) : 0;
	fclose(file);

	directory = opendir(path);
	while (!err && directory && (entry = readdir(directory))) {
		char *child __auto_free = nullptr;

		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		child = format_string("%s/%s", path, entry->d_name);
		err = child ? read_subtree(tasks, child, pids) : -ENOMEM;
	}
	if (directory)
		closedir(directory);
	return err;
}

/* Whether @pid may have inherited the sets, although no FORK record has said so yet. */
static bool may_have_inherited(const struct perfcounter_set *set, int pid)
{
	struct proc_stat stat;

	return read_process_stat(&stat, pid) &&
	       (tracker_find_task(&set->records.tracker, stat.parent_pid) ||
		ids_contain(&set->opened_pids, stat.parent_pid));
}

static int open_untracked(struct perfcounter_set *set, const struct ids *pids, struct ids *deferred)
{
	int err = 0;

	for (size_t i = 0; !err && i < pids->nr; i++) {
		int pid = pids->id[i];

		if (tracker_find_task(&set->records.tracker, pid) ||
		    ids_contain(&set->opened_pids, pid))
			continue;
		if (!ids_contain(&set->cgroup_tasks.deferred, pid) && may_have_inherited(set, pid))
			err = ids_add(deferred, pid);
		else
			err = open_process_tree(set, pid, false);
	}
	return err;
}

static int open_new_processes(struct perfcounter_set *set)
{
	struct cgroup_tasks *tasks = &set->cgroup_tasks;
	struct ids pids __cleanup(ids_free) = {};
	struct ids deferred = {};
	int err = read_subtree(tasks, tasks->path, &pids);

	/* The id of a process that has left the cgroup, or has exited, can be used again. */
	for (size_t i = set->opened_pids.nr; i--;)
		if (!ids_contain(&pids, set->opened_pids.id[i]))
			ids_remove(&set->opened_pids, set->opened_pids.id[i]);
	err = err ?: open_untracked(set, &pids, &deferred);
	ids_free(&tasks->deferred);
	tasks->deferred = deferred;
	tasks->scan_deadline = get_time_ns() + SCAN_PERIOD_NS;
	return err;
}

int open_cgroup_tasks(struct perfcounter_set *set)
{
	struct cgroup_tasks *tasks = &set->cgroup_tasks;
	bool is_v2;
	const char *root = cgroup_get_root(&is_v2);

	if (!root)
		return -ENOENT;
	tasks->path = cgroup_get_path(root, set->options.cgroup);
	if (!tasks->path)
		return -ENOMEM;
	tasks->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	return 0;
}

int add_cgroup_arrivals(struct perfcounter_set *set)
{
	struct cgroup_tasks *tasks = &set->cgroup_tasks;
	size_t first_new_set = set->nr_sets, nr_targets = set->nr_targets;
	bool changed = false;
	char events[4096];
	int err;

	while (tasks->inotify_fd >= 0 && read(tasks->inotify_fd, events, sizeof(events)) > 0)
		changed = true;
	if (!tasks->path || (!changed && get_time_ns() < tasks->scan_deadline))
		return 0;
	set->attach_deadline = get_time_ns() + SCAN_PERIOD_NS;
	err = open_new_processes(set) ?: enable_new_sets(set, first_new_set);
	return err ?: set->nr_targets > nr_targets ? perfcounter_set_scan_tasks(set) : 0;
}

void cgroup_tasks_free(struct cgroup_tasks *tasks)
{
	if (tasks->inotify_fd >= 0)
		close(tasks->inotify_fd);
	ids_free(&tasks->deferred);
	free(tasks->path);
}
