// SPDX-License-Identifier: GPL-2.0
/* Grouping CPUs by core, cache, cluster, die, socket or node. */
#include "analysis/counts.h"
#include "util/file.h"

struct cpu_topology {
	bool is_known;

	/* Read once from sysfs. The last two only where cores matter. */
	char label[LABEL_SIZE];
	char core_label[LABEL_SIZE], cluster_label[LABEL_SIZE];

	/* Recomputed when a CPU is added */
	char unique_core_label[LABEL_SIZE];
	size_t aggr_index;
};

static int read_topology_id(const char *directory, const char *name)
{
	long id = read_number(0, "%s/topology/%s_id", directory, name);

	/* A machine without dies or clusters reports -1, and has one of each. */
	return MAX(id, 0);
}

static u64 read_node(const char *directory)
{
	struct strings names __cleanup(strings_free) = {};
	u64 node = 0;

	exit_if_enomem(read_directory(&names, "%s", directory));
	for_each(name, names.items, names.nr)
		if (!strncmp(*name, "node", 4) && parse_u64(*name + 4, &node))
			break;
	return node;
}

/* Appends the label of the cache at @selected_level, or with 0 of the last level. */
static int append_cache_label(char *end, size_t size, const char *directory, long selected_level)
{
	long level, found_level = 0, id = 0;

	for (int i = 0; (level = read_number(0, "%s/cache/index%d/level", directory, i)); i++) {
		if (level <= found_level || (selected_level && level != selected_level))
			continue;
		found_level = level;
		/* A cache without an id is identified by the first CPU that shares it. */
		id = read_number(read_number(0, "%s/cache/index%d/shared_cpu_list", directory, i),
				 "%s/cache/index%d/id", directory, i);
	}
	if (selected_level && !found_level)
		return print_error("%s/cache shows no L%ld cache", directory, selected_level);
	snprintf(end, size, "-L%ld-ID%ld", found_level, id);
	return 0;
}

static int read_label(char label[LABEL_SIZE], const struct topology *topology, int cpu,
		      enum aggr_mode mode)
{
	char *directory __auto_free = xasprintf("%s/devices/system/cpu/cpu%d", topology->sysfs,
						cpu);
	size_t length;

	if (mode == AGGR_CPU)
		length = sprintf(label, "CPU%d", cpu);
	else if (mode == AGGR_NODE)
		length = sprintf(label, "N%" PRIu64, read_node(directory));
	else
		length = sprintf(label, "S%d", read_topology_id(directory, "physical_package"));
	if (mode > AGGR_CPU && mode <= AGGR_DIE)
		length += sprintf(label + length, "-D%d", read_topology_id(directory, "die"));

	if (mode == AGGR_CORE)
		sprintf(label + length, "-C%d", read_topology_id(directory, "core"));
	else if (mode == AGGR_CLUSTER)
		sprintf(label + length, "-CLS%d", read_topology_id(directory, "cluster"));
	else if (mode == AGGR_CACHE)
		return append_cache_label(label + length, LABEL_SIZE - length, directory,
					  topology->options->cache_level);
	return 0;
}

static int read_cpu_topology(struct topology *topology, int number)
{
	enum aggr_mode mode = topology->options->mode;
	struct cpu_topology *cpu = &topology->cpus[number];

	cpu->is_known = true;
	if (mode == AGGR_CORE || (mode == AGGR_CPU && topology->needs_cores)) {
		read_label(cpu->core_label, topology, number, AGGR_CORE);
		read_label(cpu->cluster_label, topology, number, AGGR_CLUSTER);
	}
	return mode == AGGR_CORE ? 0 : read_label(cpu->label, topology, number, mode);
}

/* The comparison functions take pointers to pointers into topology->cpus. */
static int compare_cores(const void *left, const void *right)
{
	const struct cpu_topology *a = *(void *const *)left, *b = *(void *const *)right;

	return strverscmp(a->core_label, b->core_label) ?:
	       strverscmp(a->cluster_label, b->cluster_label) ?: (a > b) - (a < b);
}

static int compare_labels(const void *left, const void *right)
{
	const struct cpu_topology *a = *(void *const *)left, *b = *(void *const *)right;

	return strverscmp(a->label, b->label);
}

/*
 * core_id can restart in each cluster. Inserts the cluster into the labels that
 * several clusters share. @cpus is sorted by compare_cores().
 */
static void make_core_labels_unique(struct cpu_topology **cpus, size_t nr)
{
	for (size_t first = 0, end = 0; first < nr; first = end) {
		bool is_shared;

		while (end < nr && !strcmp(cpus[first]->core_label, cpus[end]->core_label))
			end++;
		is_shared = strcmp(cpus[first]->cluster_label, cpus[end - 1]->cluster_label);
		for (size_t i = first; i < end; i++) {
			char *label __auto_free = !is_shared ? xstrdup(cpus[i]->core_label) :
				xasprintf("%s%s", cpus[i]->cluster_label,
					  strrchr(cpus[i]->core_label, '-'));

			snprintf(cpus[i]->unique_core_label, LABEL_SIZE, "%s", label);
		}
	}
}

/* Creates an aggr_id for each distinct label. */
static void assign_aggr_ids(struct topology *topology, struct cpu_topology **cpus, size_t nr)
{
	qsort(cpus, nr, sizeof(*cpus), compare_labels);
	topology->nr_aggr_ids = 0;
	for (size_t i = 0; i < nr; i++) {
		if (!i || compare_labels(&cpus[i - 1], &cpus[i]))
			memcpy(xarray_append(&topology->aggr_ids, &topology->nr_aggr_ids)->label,
			       cpus[i]->label, LABEL_SIZE);
		cpus[i]->aggr_index = topology->nr_aggr_ids - 1;
	}
}

/* In AGGR_CPU, links the aggr_id of each CPU to that of the first CPU of its core. */
static void assign_cores(struct topology *topology, struct cpu_topology **cpus, size_t nr)
{
	qsort(cpus, nr, sizeof(*cpus), compare_cores);
	for (size_t i = 0, first = 0; i < nr; i++) {
		struct aggr_id *id = &topology->aggr_ids[cpus[i]->aggr_index];

		if (strcmp(cpus[first]->unique_core_label, cpus[i]->unique_core_label))
			first = i;
		memcpy(id->core_label, cpus[i]->unique_core_label, LABEL_SIZE);
		id->core_index = cpus[first]->aggr_index;
	}
}

static void group_cpus(struct topology *topology)
{
	struct cpu_topology **cpus __auto_free = xcalloc(topology->nr_cpus, sizeof(*cpus));
	enum aggr_mode mode = topology->options->mode;
	size_t nr = 0;

	for_each(cpu, topology->cpus, topology->nr_cpus)
		if (cpu->is_known)
			cpus[nr++] = cpu;
	qsort(cpus, nr, sizeof(*cpus), compare_cores);
	make_core_labels_unique(cpus, nr);
	for (size_t i = 0; mode == AGGR_CORE && i < nr; i++)
		memcpy(cpus[i]->label, cpus[i]->unique_core_label, LABEL_SIZE);
	assign_aggr_ids(topology, cpus, nr);
	if (mode == AGGR_CPU && topology->needs_cores)
		assign_cores(topology, cpus, nr);
}

int topology_add_cpus(struct topology *topology, const int *cpus, size_t nr_cpus)
{
	bool has_new_cpu = false;

	if (topology->options->mode < AGGR_CPU)
		return 0;
	for_each(cpu, cpus, nr_cpus) {
		while (topology->nr_cpus <= (size_t)*cpu)
			xarray_append(&topology->cpus, &topology->nr_cpus);
		if (topology->cpus[*cpu].is_known)
			continue;
		if (read_cpu_topology(topology, *cpu))
			return -1;
		has_new_cpu = true;
	}
	if (has_new_cpu)
		group_cpus(topology);
	return 0;
}

size_t topology_get_aggr_index(const struct topology *topology, int cpu)
{
	return topology->cpus[cpu].aggr_index;
}

void topology_free(struct topology *topology)
{
	free(topology->cpus);
	free(topology->aggr_ids);
}
