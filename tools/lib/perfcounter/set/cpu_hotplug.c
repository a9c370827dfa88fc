// SPDX-License-Identifier: GPL-2.0
/* Counting the CPUs that come online during a run. */
#include <linux/netlink.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "set/set.h"

/* Returns -1 where there are no uevents. find_missed_cpus() covers that case. */
static int open_uevent_socket(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
			NETLINK_KOBJECT_UEVENT);

	if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address))) {
		close(fd);
		return -1;
	}
	return fd;
}

int watch_cpus(struct perfcounter_set *set)
{
	const struct perfcounter_set_options *options = &set->options;
	int err;

	set->uevent_fd = open_uevent_socket();
	err = read_cpu_list(&set->online_cpus, set->events->sysfs, "online");
	if (err || !set->online_cpus.nr)
		return set_error(-err ?: EINVAL, "cannot read %s/devices/system/cpu/online: %s",
				 set->events->sysfs, strerror(-err ?: EINVAL));
	err = options->nr_cpus ?
		      ids_add_array(&set->cpus, options->cpus, options->nr_cpus) :
		      ids_add_array(&set->cpus, set->online_cpus.id, set->online_cpus.nr);
	if (!err)
		set->first_cpu = *set->cpus.id;
	return err;
}

/* The CPU list of a core PMU has only the CPUs that were online when it was read. */
static int add_cpu_to_core_pmu(struct perfcounter_events *events, struct core_pmu *pmu, int cpu)
{
	struct ids cpus __cleanup(ids_free) = {};
	char text[TEXT_SIZE];

	if (!read_text(text, "%s/bus/event_source/devices/%s/cpus", events->sysfs, pmu->name) ||
	    ids_parse_ranges(&cpus, text) || !ids_contain(&cpus, cpu))
		return 0;
	for_each(event, events->event, events->nr)
		if (event->core && !strcmp(event->pmu, pmu->name) && ids_add(&event->cpus, cpu))
			return -ENOMEM;
	return ids_add(&pmu->cpus, cpu);
}

/* perf_event removes the events of a CPU that goes offline, and does not restore them. */
static int add_cpu(struct perfcounter_set *set, int cpu)
{
	struct perfcounter_events *events = set->events;
	size_t first_new_set = set->nr_sets;
	int err;

	if (ids_contain(&set->online_cpus, cpu))
		return 0;
	err = ids_add(&set->online_cpus, cpu);
	if (err || (set->options.nr_cpus && !ids_contain(&set->cpus, cpu)))
		return err;
	for_each(pmu, events->core_pmus.pmu, events->core_pmus.nr)
		err = err ?: add_cpu_to_core_pmu(events, pmu, cpu);
	err = err ?: ids_add(&set->cpus, cpu) ?:
	      add_sets(set, (struct plan_range){ 0, events->nr, cpu, .skip_time_events = true });
	/* Nothing tells what ran on the CPU before this. */
	if (set->enabled)
		mark_sets_partial(set, first_new_set);
	return err;
}

static bool is_cpu_online(const struct perfcounter_set *set, int cpu)
{
	return read_number(1, "%s/devices/system/cpu/cpu%d/online", set->events->sysfs, cpu);
}

int handle_uevents(struct perfcounter_set *set)
{
	char message[128], action[16];
	int cpu, err = 0;
	ssize_t size;

	while (!err && set->uevent_fd >= 0) {
		size = recv(set->uevent_fd, message, sizeof(message) - 1, 0);
		if (size < 0 && errno == ENOBUFS) {
			err = find_missed_cpus(set);
			continue;
		}
		if (size <= 0)
			break;
		message[size] = '\0';
		if (sscanf(message, "%15[a-z]@/devices/system/cpu/cpu%d", action, &cpu) != 2)
			continue;
		if (!strcmp(action, "offline"))
			ids_remove(&set->online_cpus, cpu);
		/* If it is offline again by now, another message follows. */
		else if (!strcmp(action, "online") && is_cpu_online(set, cpu))
			err = add_cpu(set, cpu);
	}
	return err;
}

int find_missed_cpus(struct perfcounter_set *set)
{
	struct ids online __cleanup(ids_free) = {};
	int err = read_cpu_list(&online, set->events->sysfs, "online");

	if (err && err != -ENOMEM)
		return set_error(-err, "cannot read the list of online CPUs: %s", strerror(-err));
	for_each(cpu, online.id, online.nr)
		err = err ?: add_cpu(set, *cpu);
	return err;
}
