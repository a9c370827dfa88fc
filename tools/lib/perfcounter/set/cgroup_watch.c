// SPDX-License-Identifier: GPL-2.0
/* Counting the cgroups that are created, or created again, during a run. */
#include <dirent.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "set/set.h"

static u64 get_inode(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : status.st_ino;
}

/* Whether a task has run in the cgroup at @path. Version 1 tells only whether one is in it. */
static bool has_run_tasks(const char *path)
{
	static const char key[] = "usage_usec ";
	char text[TEXT_SIZE];

	if (read_text(text, "%s/cpu.stat", path) && !strncmp(text, key, strlen(key)))
		return atoll(text + strlen(key));
	return read_text(text, "%s/tasks", path) && *text;
}

static void freeze_sets(struct perfcounter_set *set, const struct counted_cgroup *cgroup)
{
	for_each(each, set->sets, set->nr_sets) {
		struct backend_set *backend_set = *each;

		if (!backend_set->frozen && backend_set->nr_members &&
		    backend_set->backend != &time_backend &&
		    backend_set->members->event_index >= cgroup->first_event &&
		    backend_set->members->event_index < cgroup->end_event)
			backend_set_freeze(backend_set);
	}
}

static int reopen_cgroup(struct perfcounter_set *set, struct counted_cgroup *cgroup)
{
	struct plan_range range = { cgroup->first_event, cgroup->end_event, -1,
				    cgroup->has_time_sets };
	size_t first_new_set = set->nr_sets;
	u64 inode = get_inode(cgroup->path);
	int err;

	if (inode == cgroup->inode)
		return 0;
	freeze_sets(set, cgroup);
	cgroup->inode = inode;
	if (!inode)
		return 0;
	cgroup->has_time_sets = true;
	err = add_sets(set, range);
	if (set->enabled && has_run_tasks(cgroup->path))
		mark_sets_partial(set, first_new_set);
	return err;
}

static struct counted_cgroup *add_counted_cgroup(struct cgroup_watch *watch, const char *name,
						 size_t first_event)
{
	char *path = cgroup_get_path(watch->root, name);
	struct counted_cgroup *cgroup;

	cgroup = path ? array_append(&watch->cgroups, &watch->nr_cgroups) : nullptr;
	if (cgroup)
		*cgroup = (struct counted_cgroup){ path, 0, first_event, first_event };
	else
		free(path);
	return cgroup;
}

static int count_new_cgroup(struct perfcounter_set *set, const char *name)
{
	struct counted_cgroup *cgroup = add_counted_cgroup(&set->cgroup_watch, name,
							   set->events->nr);
	int err = cgroup ? events_add_cgroup(set->events, name) : -ENOMEM;

	if (err)
		return err;
	cgroup->end_event = set->events->nr;
	return reopen_cgroup(set, cgroup);
}

/* Opens or closes the sets of the cgroup at @path, which has been created or removed. */
static int update_cgroup(struct perfcounter_set *set, const char *path)
{
	struct cgroup_watch *watch = &set->cgroup_watch;
	const char *name = path + strlen(watch->root);
	bool counted = false;
	int err = 0;

	for_each(cgroup, watch->cgroups, watch->nr_cgroups) {
		if (!strcmp(cgroup->path, path)) {
			counted = true;
			err = err ?: reopen_cgroup(set, cgroup);
		}
	}
	for_each(regex, set->events->cgroup_regexes, set->events->nr_cgroup_regexes)
		if (!counted && *name && !regexec(regex, name + 1, 0, nullptr, 0))
			return count_new_cgroup(set, name + 1);
	return err;
}

/* Whether a cgroup that is to be counted can appear below @path. */
static bool needs_watch(const struct perfcounter_set *set, const char *path)
{
	size_t length = strlen(path);

	if (set->events->nr_cgroup_regexes)
		return true;
	for_each(cgroup, set->cgroup_watch.cgroups, set->cgroup_watch.nr_cgroups)
		if (!strncmp(cgroup->path, path, length) && cgroup->path[length] == '/')
			return true;
	return false;
}

static int add_watch(struct cgroup_watch *watch, const char *path)
{
	int descriptor = inotify_add_watch(watch->inotify_fd, path,
					   IN_CREATE | IN_DELETE | IN_ONLYDIR);

	if (descriptor < 0) {
		watch->incomplete |= errno != ENOENT;
		return 0;
	}
	while (watch->nr_paths <= (size_t)descriptor)
		if (!array_append(&watch->paths, &watch->nr_paths))
			return -ENOMEM;
	if (!watch->paths[descriptor])
		watch->paths[descriptor] = strdup(path);
	return watch->paths[descriptor] ? 0 : -ENOMEM;
}

static int scan_child(struct perfcounter_set *set, const char *parent, const char *name);

/* Watches the subtree at @path. Once the set is open, also updates the subtree's sets. */
static int scan_subtree(struct perfcounter_set *set, const char *path)
{
	int err = set->is_open ? update_cgroup(set, path) : 0;
	struct dirent *entry;
	DIR *directory;

	if (err || !needs_watch(set, path))
		return err;
	err = add_watch(&set->cgroup_watch, path);
	directory = opendir(path);
	if (!directory)
		return err;
	while (!err && (entry = readdir(directory)))
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") &&
		    strcmp(entry->d_name, ".."))
			err = scan_child(set, path, entry->d_name);
	closedir(directory);
	return err;
}

static int scan_child(struct perfcounter_set *set, const char *parent, const char *name)
{
	char *path __auto_free = format_string("%s/%s", parent, name);

	return path ? scan_subtree(set, path) : -ENOMEM;
}

int handle_cgroup_changes(struct perfcounter_set *set)
{
	struct cgroup_watch *watch = &set->cgroup_watch;
	char buffer[4096] __attribute((aligned(alignof(struct inotify_event))));
	const struct inotify_event *event;
	ssize_t size;
	int err = 0;

	while (!err && watch->inotify_fd >= 0 &&
	       (size = read(watch->inotify_fd, buffer, sizeof(buffer))) > 0) {
		for (char *at = buffer; !err && at < buffer + size;
		     at += sizeof(*event) + event->len) {
			event = (const void *)at;
			if (event->mask & IN_Q_OVERFLOW)
				err = scan_subtree(set, watch->root);
			else if (event->len)
				err = scan_child(set, watch->paths[event->wd], event->name);
		}
	}
	return err;
}

int find_missed_cgroups(struct perfcounter_set *set)
{
	return set->cgroup_watch.incomplete ? scan_subtree(set, set->cgroup_watch.root) : 0;
}

int watch_cgroups(struct perfcounter_set *set)
{
	struct cgroup_watch *watch = &set->cgroup_watch;
	const struct event *events = set->events->event;
	struct counted_cgroup *cgroup = nullptr;
	bool is_v2;

	for (size_t i = 0; i < set->events->nr; i++) {
		if (!events[i].cgroup)
			continue;
		watch->root = watch->root ?: cgroup_get_root(&is_v2);
		if (!watch->root)
			return -ENOENT;
		if (!cgroup || cgroup->end_event != i ||
		    strcmp(events[i].cgroup, events[i - 1].cgroup)) {
			cgroup = add_counted_cgroup(watch, events[i].cgroup, i);
			if (!cgroup)
				return -ENOMEM;
			cgroup->inode = get_inode(cgroup->path);
			cgroup->has_time_sets = true;
		}
		cgroup->end_event++;
	}
	if (!cgroup)
		return 0;
	watch->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	return scan_subtree(set, watch->root);
}

void cgroup_watch_free(struct cgroup_watch *watch)
{
	if (watch->inotify_fd >= 0)
		close(watch->inotify_fd);
	for_each(path, watch->paths, watch->nr_paths)
		free(*path);
	for_each(cgroup, watch->cgroups, watch->nr_cgroups)
		free(cgroup->path);
	free(watch->paths);
	free(watch->cgroups);
}
