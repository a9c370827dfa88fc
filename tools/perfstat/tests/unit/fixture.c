// SPDX-License-Identifier: GPL-2.0
#include <ftw.h>
#include <sys/stat.h>

#include "tests/unit/fixture.h"

#define PMU "bus/event_source/devices/"

static const char *const files[][2] = {
	{ "devices/system/cpu/online", "0-255" },
	{ "kernel/perf_counter/syscall", "1000" },
	{ "kernel/perf_counter/events/cycles", "type=0,config=0x0" },
	{ "kernel/perf_counter/events/width", "type=256,config=0x7" },
	{ "kernel/perf_counter/events/width.snapshot", "1" },
	{ "kernel/perf_counter/events/width.unit", "MiB" },
	{ "kernel/perf_counter/events/width.scale", "0.25" },
	{ "kernel/tracing/events/sched/sched_switch/id", "300" },
	{ "kernel/tracing/events/sched/sched_wakeup/id", "301" },
	{ "kernel/tracing/events/irq/softirq_entry/id", "302" },
	{ PMU "cpu_core/type", "4" },
	{ PMU "cpu_core/cpus", "0-127" },
	{ PMU "cpu_core/format/event", "config:0-7,32-35" },
	{ PMU "cpu_core/format/umask", "config:8-15" },
	{ PMU "cpu_core/format/edge", "config:18" },
	{ PMU "cpu_core/format/ldlat", "config1:0-15" },
	{ PMU "cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ PMU "cpu_core/events/slots", "event=0x00,umask=0x4" },
	{ PMU "cpu_core/events/topdown-retiring", "event=0x00,umask=0x80" },
	{ PMU "cpu_core/events/topdown-bad-spec", "event=0x00,umask=0x81" },
	{ PMU "cpu_core/events/topdown-fe-bound", "event=0x00,umask=0x82" },
	{ PMU "cpu_core/events/topdown-be-bound", "event=0x00,umask=0x83" },
	{ PMU "cpu_core/events/topdown-heavy-ops", "event=0x00,umask=0x84" },
	{ PMU "cpu_core/events/topdown-br-mispredict", "event=0x00,umask=0x85" },
	{ PMU "cpu_core/events/topdown-fetch-lat", "event=0x00,umask=0x86" },
	{ PMU "cpu_core/events/topdown-mem-bound", "event=0x00,umask=0x87" },
	{ PMU "cpu_core/events/open", "event=1,umask=?" },
	{ PMU "cpu_atom/type", "8" },
	{ PMU "cpu_atom/cpus", "128-255" },
	{ PMU "cpu_atom/format/event", "config:0-7" },
	{ PMU "cpu_atom/events/mem-loads", "event=0xd0" },
	{ PMU "cpu_atom/events/topdown-retiring", "event=0xc2" },
	{ PMU "cpu_atom/events/topdown-bad-spec", "event=0x73" },
	{ PMU "cpu_atom/events/topdown-fe-bound", "event=0x71" },
	{ PMU "cpu_atom/events/topdown-be-bound", "event=0x74" },
	{ PMU "uncore_imc_0/type", "20" },
	{ PMU "uncore_imc_0/cpumask", "0,4" },
	{ PMU "uncore_imc_0/events/reads", "config=1" },
	{ PMU "uncore_imc_0/events/writes", "config=2" },
	{ PMU "uncore_imc_1/type", "21" },
	{ PMU "uncore_imc_1/cpumask", "0,4" },
	{ PMU "uncore_imc_1/events/reads", "config=1" },
	{ PMU "uncore_imc_1/events/writes", "config=2" },
	{ PMU "power/type", "22" },
	{ PMU "power/events/energy-pkg", "config=2" },
	{ PMU "power/events/energy-pkg.scale", "2.3283064365386962890625e-10" },
	{ PMU "power/events/energy-pkg.unit", "Joules" },
	{ PMU "power/events/energy-pkg.per-pkg", "1" },
	{ PMU "power/events/broken", "config=3" },
	{ PMU "power/events/broken.scale", "1,5" },
};

static char *root;
static struct options options;
static struct perfcounter_events *events;
static struct strings argv;

static void write_file(const char *name, const char *text)
{
	char *path = xasprintf("%s/%s", root, name);
	FILE *file;

	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	file = fopen(path, "w");
	fprintf(file, "%s\n", text);
	fclose(file);
	free(path);
}

static void write_cpu_file(int cpu, const char *name, int value)
{
	char *path = xasprintf("devices/system/cpu/cpu%d/%s", cpu, name);
	char *text = xasprintf("%d", value);

	write_file(path, text);
	free(path);
	free(text);
}

static int remove_entry(const char *path, const struct stat *stat, int type, struct FTW *walk)
{
	return remove(path);
}

static void remove_sysfs(void)
{
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *fixture_get_sysfs(void)
{
	if (root)
		return root;
	root = xasprintf("%s/perfstat-sysfs.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(root))
		abort();
	atexit(remove_sysfs);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		write_file(files[i][0], files[i][1]);
	for (int cpu = 0; cpu < 8; cpu++) {
		write_cpu_file(cpu, "topology/physical_package_id", cpu / 4);
		write_cpu_file(cpu, "topology/die_id", -1);
		write_cpu_file(cpu, "topology/cluster_id", cpu / 2);
		write_cpu_file(cpu, "topology/core_id", cpu & 2 ? 10 : 2);
		write_cpu_file(cpu, cpu < 6 ? "node0" : "node1", 0);
		write_cpu_file(cpu, "cache/index0/level", 2);
		write_cpu_file(cpu, "cache/index0/shared_cpu_list", cpu & 6);
		write_cpu_file(cpu, "cache/index1/level", 3);
		write_cpu_file(cpu, "cache/index1/id", cpu / 4);
	}
	setenv("SYSFS_PATH", root, 1);
	return root;
}

void fixture_set_file(const char *name, const char *text)
{
	char *path = xasprintf("%s/%s", fixture_get_sysfs(), name);

	if (text)
		write_file(name, text);
	else
		remove(path);
	free(path);
}

static int parse_line(const char *line)
{
	char *command __auto_free = xasprintf("perfstat %s", line);

	fixture_get_sysfs();
	options_free(&options);
	perfcounter_events_free(events);
	strings_free(&argv);
	if (argv_split(&argv, command))
		abort();
	return options_parse(&options, &events, argv.nr, argv.items);
}

const struct options *fixture_parse_options(const char *line)
{
	if (parse_line(line))
		CHECK_STR(unit_read_stderr(), "");
	return &options;
}

const char *fixture_get_usage_error(const char *line)
{
	unit_read_stderr();
	return parse_line(line) ? unit_read_stderr() : nullptr;
}

struct perfcounter_events *fixture_get_events(void)
{
	return events;
}

const struct event_list *fixture_describe_events(void)
{
	static struct event_list list;

	list.nr = perfcounter_events_get_count(events);
	list.event = xreallocarray(list.event, list.nr, sizeof(*list.event));
	for (size_t i = 0; i < list.nr; i++)
		list.event[i] = perfcounter_events_describe(events, i);
	return &list;
}
