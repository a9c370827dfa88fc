// SPDX-License-Identifier: GPL-2.0
/* The cgroups of events: their hierarchy, their paths, and the patterns that match them. */
#include <mntent.h>
#include <pthread.h>

#include "events/internal.h"

struct hierarchy {
	char root[PATH_MAX];	/* empty if none is mounted */
	bool is_v1;
};

/* perf_event uses cgroup v2, unless its controller is bound to a v1 hierarchy. */
static void find_hierarchy(struct hierarchy *hierarchy)
{
	FILE *mounts = setmntent("/proc/mounts", "re");
	char line[PATH_MAX];
	struct mntent mount;

	if (!mounts)
		return;
	while (getmntent_r(mounts, &mount, line, sizeof(line))) {
		bool is_v1 = !strcmp(mount.mnt_type, "cgroup") && hasmntopt(&mount, "perf_event");

		if (is_v1 || (!*hierarchy->root && !strcmp(mount.mnt_type, "cgroup2"))) {
			snprintf(hierarchy->root, sizeof(hierarchy->root), "%s", mount.mnt_dir);
			hierarchy->is_v1 = is_v1;
		}
	}
	endmntent(mounts);
}

const char *cgroup_get_root(bool *is_v2)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	/* @lock protects it until it has a root, after which it never changes. */
	static struct hierarchy hierarchy;
	bool found;

	pthread_mutex_lock(&lock);
	if (!*hierarchy.root)
		find_hierarchy(&hierarchy);
	found = *hierarchy.root;
	*is_v2 = !hierarchy.is_v1;
	pthread_mutex_unlock(&lock);
	if (found)
		return hierarchy.root;
	set_error(ENOENT, "no cgroups here: mount -t cgroup2 none /sys/fs/cgroup");
	return nullptr;
}

char *cgroup_get_path(const char *root, const char *name)
{
	size_t root_length = strlen(root);
	char *path, *end, *rest, *component;

	if (!strncmp(name, root, root_length))
		name += root_length;
	path = format_string("%s/%s", root, name);
	if (!path)
		return nullptr;

	/* Removes empty and "." components in place. @end never passes @rest. */
	end = path + root_length;
	rest = end + 1;
	while ((component = get_next_token(&rest, "/"))) {
		size_t length = strlen(component);

		if (!strcmp(component, "."))
			continue;
		*end++ = '/';
		memmove(end, component, length);
		end += length;
	}
	*end = '\0';
	return path;
}

int assign_cgroups(struct perfcounter_events *events, char *const *names, size_t nr)
{
	size_t next = 0;

	if (!nr)
		return 0;
	for_each(name, names, nr)
		if (strings_add(&events->cgroups, *name))
			return -ENOMEM;
	for_each(event, events->event, events->nr) {
		const char *name = "";

		if (event->merge_offset)
			name = (event - event->merge_offset)->cgroup ?: "";
		else if (next < nr || nr == 1)
			name = events->cgroups.items[next++ % nr];
		event->cgroup = *name ? name : nullptr;
		if (event->grouped && strcmp(name, event[-1].cgroup ?: ""))
			return set_error(EINVAL,
					 "'%s' needs the same cgroup as the rest of its group",
					 event->name);
	}
	if (next < nr)
		return set_error(EINVAL, "-G names more cgroups than there are events; %s",
				 "try --for-each-cgroup");
	return 0;
}

int events_add_cgroup(struct perfcounter_events *events, const char *name)
{
	size_t first = events->nr;

	if (first + events->nr_events_per_cgroup > PERFCOUNTER_MAX_EVENTS)
		return set_error(E2BIG, "--for-each-cgroup makes more than %zu events",
				 PERFCOUNTER_MAX_EVENTS);
	if (strings_add(&events->cgroups, name))
		return -ENOMEM;
	for (size_t i = 0; i < events->nr_events_per_cgroup; i++) {
		struct event *event = events_append(events, &events->event[i]);

		if (!event) {
			events_truncate(events, first);
			return -ENOMEM;
		}
		event->cgroup = events->cgroups.items[events->cgroups.nr - 1];
	}
	return 0;
}

/* Adds the cgroups at and below @name whose whole names match @regex. The root is "". */
static int add_matching_cgroups(struct strings *names, const regex_t *regex, const char *root,
				const char *name)
{
	struct strings entries __cleanup(strings_free) = {};
	int err = read_directory(&entries, "%s/%s", root, name);

	/* Without entries, @name is a control file and not a cgroup. */
	if (!err && entries.nr && !regexec(regex, *name ? name : "/", 0, nullptr, 0))
		err = strings_add(names, *name ? name : "/");
	for (size_t i = 0; !err && i < entries.nr; i++) {
		char *child __auto_free = format_string("%s%s%s", name, *name ? "/" : "",
							entries.items[i]);

		err = child ? add_matching_cgroups(names, regex, root, child) : -ENOMEM;
	}
	return err;
}

/* Appends the compiled @pattern to @events->cgroup_regexes. */
static int compile_pattern(struct perfcounter_events *events, const char *pattern)
{
	char *anchored __auto_free = format_string("^(%s)$", pattern);
	regex_t *regex;
	int result;

	if (!anchored)
		return -ENOMEM;
	regex = array_append(&events->cgroup_regexes, &events->nr_cgroup_regexes);
	if (!regex)
		return -ENOMEM;
	result = regcomp(regex, anchored, REG_EXTENDED | REG_NOSUB);
	if (!result)
		return 0;
	events->nr_cgroup_regexes--;
	if (result == REG_ESPACE)
		return -ENOMEM;
	return set_error(EINVAL, "'%s' is not a regular expression", pattern);
}

static int expand_pattern(struct strings *names, struct perfcounter_events *events,
			  const char *pattern)
{
	const char *root = cgroup_get_root(&(bool){ false });
	size_t previous_nr = names->nr, index = events->nr_cgroup_regexes;
	int err = root ? compile_pattern(events, pattern) : -ENOENT;

	err = err ?: add_matching_cgroups(names, &events->cgroup_regexes[index], root, "");
	if (!err && names->nr == previous_nr)
		return set_error(ENOENT, "no cgroup in %s matches '%s'", root, pattern);
	return err;
}

int repeat_for_cgroups(struct perfcounter_events *events, const char *patterns)
{
	struct strings names __cleanup(strings_free) = {};
	char *copy __auto_free = strdup(patterns);
	int err = copy ? 0 : -ENOMEM;
	char *rest = copy, *item;

	while (!err && (item = get_next_token(&rest, ",")))
		err = strpbrk(item, "^$*+?|()[]{}") ? expand_pattern(&names, events, item) :
						      strings_add(&names, item);
	if (err)
		return err;
	if (!names.nr)
		return set_error(EINVAL, "--for-each-cgroup names no cgroup");
	if (strings_add(&events->cgroups, names.items[0]))
		return -ENOMEM;
	events->nr_events_per_cgroup = events->nr;
	for_each(event, events->event, events->nr)
		event->cgroup = events->cgroups.items[0];
	for (size_t i = 1; !err && i < names.nr; i++)
		err = events_add_cgroup(events, names.items[i]);
	return err;
}
