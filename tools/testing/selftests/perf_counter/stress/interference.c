// SPDX-License-Identifier: GPL-2.0
/* Stressors that change the system: CPU hotplug, cgroup migration and perf_event users. */
#include "stress.h"

#define TOP CGROUP_ROOT "perf_counter_stress"

/* Each comes before its parent. */
static const char * const cgroups[] = { TOP "/a/b", TOP "/a", TOP "/c", TOP };

/* Hotplug stops all CPUs, so the pause after it is longer than the operation. */
void toggle_cpu(int stressor)
{
	__u64 start = get_time_ns();

	if (get_nprocs_conf() > 1)
		set_cpu_online(1 + get_random_below(get_nprocs_conf() - 1), !is_one_in(3));
	usleep(get_random_below(100000) + 3 * MIN(get_time_ns() - start, NSEC_PER_SEC) / 1000);
}

/* Any of the cgroups may be removed concurrently, so this falls back to the root. */
int open_any_cgroup(void)
{
	int fd = open(pick_random(cgroups), O_RDONLY | O_DIRECTORY);

	return fd < 0 ? check_syscall(open(CGROUP_ROOT, O_RDONLY | O_DIRECTORY)) : fd;
}

void shuffle_cgroups(int stressor)
{
	int cgroup;

	mkdir(pick_random(cgroups), 0755);
	cgroup = open_any_cgroup();
	cgroup_move(cgroup, pick_recent_task());
	close(cgroup);
	if (is_one_in(4))
		rmdir(pick_random(cgroups));
	usleep(get_random_below(10000));
}

void restore_system(void)
{
	for (int cpu = 1; cpu < get_nprocs_conf(); cpu++)
		set_cpu_online(cpu, true);
	for (size_t i = 0; i < sizeof(cgroups) / sizeof(*cgroups); i++)
		rmdir(cgroups[i]);
}

/* Opens competing perf events on a CPU or a task.  Some are pinned or mapped. */
void use_perf_event(int stressor)
{
	pid_t pid = is_one_in(2) ? -1 : is_one_in(4) ? 0 : pick_recent_task();
	int cpu = pid < 0 ? get_random_below(get_nprocs_conf()) : -1;
	int fds[8], nr = 1 + get_random_below(8);
	struct perf_counter_value value;
	void *page;

	for (int i = 0; i < nr; i++) {
		struct perf_event_attr attr = { .inherit = i && is_one_in(2),
						.pinned = is_one_in(8) };

		fds[i] = perf_open(make_random_event(false), attr, pid, cpu, -1);
	}
	page = mmap(nullptr, getpagesize(), PROT_READ, MAP_SHARED, is_one_in(2) ? fds[0] : -1, 0);
	usleep(get_random_below(100000));
	if (page != MAP_FAILED)
		munmap(page, getpagesize());
	while (nr--) {
		/* perf_event reads the two times without a lock, so disable the event first. */
		ioctl(fds[nr], PERF_EVENT_IOC_DISABLE, 0);
		if (read(fds[nr], &value, sizeof(value)) > 0)
			assert_invariant(value.time_running <= value.time_enabled, "%s",
					 format_count(value));
		close(fds[nr]);
	}
	usleep(get_random_below(50000));
}
