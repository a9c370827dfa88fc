// SPDX-License-Identifier: GPL-2.0
/* Kernel memory usage.  It is allocated in pages, so each result is a mean over many objects. */
#include <signal.h>

#include "bench.h"

#define TARGETS 256

static double read_kernel_bytes(void)
{
	static const char * const fields[] = { "Slab:", "Percpu:", "VmallocUsed:" };
	double bytes = 0, kib;
	char field[64];
	FILE *file;

	wait_for_static_keys_off();
	check_errno(write_number("/proc/sys/vm/stat_refresh", 1));
	file = fopen("/proc/meminfo", "r");
	if (!file)
		err(1, "/proc/meminfo");
	while (fscanf(file, "%63s %lf%*[^\n]", field, &kib) == 2)
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			if (!strcmp(field, fields[i]))
				bytes += kib * 1024;
	fclose(file);
	return bytes;
}

double measure_task_memory(const struct job *job)
{
	struct set_list *sets = open_sets_on_self(job);
	double bytes;

	/* The first half fills the partially used slabs that earlier jobs left. */
	start_members(job);
	bytes = -read_kernel_bytes();
	start_members(job);
	bytes += read_kernel_bytes();
	check_sets(sets, (struct min_counts){ .switches = job->tasks });
	return bytes / job->tasks;
}

static void open_sets_on_tasks(const struct job *job, const pid_t *pids, struct set_list **sets)
{
	for (int i = 0; i < TARGETS; i++)
		sets[i] = open_sets(prepare_sets(job, pids[i], get_mixed_events()));
}

/* Each set has its own task.  The first half fills partially used slabs. */
double measure_set_memory(const struct job *job)
{
	struct set_list *sets[2 * TARGETS];
	pid_t pids[2 * TARGETS];
	double bytes;

	for (int i = 0; i < 2 * TARGETS; i++)
		pids[i] = start_sleeper();
	open_sets_on_tasks(job, pids, sets);
	bytes = -read_kernel_bytes();
	open_sets_on_tasks(job, pids + TARGETS, sets + TARGETS);
	bytes += read_kernel_bytes();

	/* A sleeping task must run to handle SIGSTOP. */
	for (int i = 0; i < 2 * TARGETS; i++)
		check_syscall(kill(pids[i], SIGSTOP));
	wait_for_static_keys_off();
	for (int i = 0; i < 2 * TARGETS; i++)
		check_sets(sets[i], (struct min_counts){ .switches = 1 });
	return bytes / TARGETS;
}
