// SPDX-License-Identifier: GPL-2.0
/* The built-in event names, which mean the same on every machine, and which PMUs have them. */
#include <linux/perf_counter.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "events/internal.h"

#define HARDWARE(id) \
	"hardware", PERFCOUNTER_NAMESPACE_PERF_EVENT, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) \
	"software", PERFCOUNTER_NAMESPACE_PERF_EVENT, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define TIME(id) "time", PERFCOUNTER_NAMESPACE_TIME, 0, PERFCOUNTER_TIME_##id, "ns"
#define USAGE(id) "usage", PERFCOUNTER_NAMESPACE_USAGE, 0, PERFCOUNTER_USAGE_##id
#define SNAPSHOT(id) \
	"snapshot", PERFCOUNTER_NAMESPACE_PERF_COUNTER, PERF_COUNTER_TYPE_SNAPSHOT, \
	PERF_COUNTER_SNAPSHOT_##id

static const struct builtin_event {
	const char *name, *alias, *kind;
	enum perfcounter_namespace name_space;
	u32 type;
	u64 config;
	const char *unit;
	double scale;
	bool snapshot;
} builtin_events[] = {
	{ "task-clock", nullptr, SOFTWARE(TASK_CLOCK), "msec", 1e-6 },
	{ "cpu-clock", nullptr, SOFTWARE(CPU_CLOCK), "msec", 1e-6 },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", nullptr, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", nullptr, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "alignment-faults", nullptr, SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", nullptr, SOFTWARE(EMULATION_FAULTS) },
	{ "cgroup-switches", nullptr, SOFTWARE(CGROUP_SWITCHES) },
	{ "bpf-output", nullptr, SOFTWARE(BPF_OUTPUT) },
	{ "dummy", nullptr, SOFTWARE(DUMMY) },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", nullptr, HARDWARE(INSTRUCTIONS) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", nullptr, HARDWARE(BRANCH_MISSES) },
	{ "cache-references", nullptr, HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", nullptr, HARDWARE(CACHE_MISSES) },
	{ "bus-cycles", nullptr, HARDWARE(BUS_CYCLES) },
	{ "ref-cycles", nullptr, HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "duration_time", nullptr, TIME(ELAPSED) },
	{ "user_time", nullptr, TIME(USER) },
	{ "system_time", nullptr, TIME(SYSTEM) },
	{ "runqueue-time", nullptr, USAGE(RUNQUEUE_TIME), "msec", 1e-6 },
	{ "read-bytes", nullptr, USAGE(READ_BYTES) },
	{ "write-bytes", nullptr, USAGE(WRITE_BYTES) },
	{ "peak-rss", nullptr, USAGE(PEAK_RSS), "MiB", 0x1p-20, true },
	{ "live-tasks", nullptr, SNAPSHOT(LIVE_TASKS), .snapshot = true },
	{ "rss", nullptr, SNAPSHOT(RSS), "MiB", 0x1p-20, true },
};

/* A cache event is CACHE[-OPERATION][-RESULT]. The usual spellings come first in each row. */
constexpr size_t MAX_SPELLINGS = 5;	/* including the nullptr that ends a row */

static const char *const caches[][MAX_SPELLINGS] = {
	[PERF_COUNT_HW_CACHE_L1D] = { "L1-dcache", "l1-d", "l1d", "L1-data" },
	[PERF_COUNT_HW_CACHE_L1I] = { "L1-icache", "l1-i", "l1i", "L1-instruction" },
	[PERF_COUNT_HW_CACHE_LL] = { "LLC", "L2" },
	[PERF_COUNT_HW_CACHE_DTLB] = { "dTLB", "d-tlb", "Data-TLB" },
	[PERF_COUNT_HW_CACHE_ITLB] = { "iTLB", "i-tlb", "Instruction-TLB" },
	[PERF_COUNT_HW_CACHE_BPU] = { "branch", "bpu", "btb", "bpc" },
	[PERF_COUNT_HW_CACHE_NODE] = { "node" },
};

static const char *const operations[][MAX_SPELLINGS] = {
	[PERF_COUNT_HW_CACHE_OP_READ] = { "load", "loads", "read" },
	[PERF_COUNT_HW_CACHE_OP_WRITE] = { "store", "stores", "write" },
	[PERF_COUNT_HW_CACHE_OP_PREFETCH] = { "prefetch", "prefetches", "speculative-read",
					      "speculative-load" },
};

static const char *const results[][MAX_SPELLINGS] = {
	[PERF_COUNT_HW_CACHE_RESULT_ACCESS] = { "refs", "reference", "ops", "access" },
	[PERF_COUNT_HW_CACHE_RESULT_MISS] = { "misses", "miss" },
};

/* Advances *@name past a spelling in @table and returns its row, or returns -1. */
static int parse_spelling(const char **name, const char *const table[][MAX_SPELLINGS], size_t nr)
{
	for (size_t row = 0; row < nr; row++) {
		for (const char *const *spelling = table[row]; *spelling; spelling++) {
			size_t length = strlen(*spelling);
			char prefix[32];

			snprintf(prefix, sizeof(prefix), "%.*s", (int)length, *name);
			if (is_same_name(prefix, *spelling) && strchr("-_", (*name)[length])) {
				*name += length + !!(*name)[length];
				return row;
			}
		}
	}
	return -1;
}

static bool parse_cache_config(const char *name, u64 *config)
{
	int cache = parse_spelling(&name, caches, ARRAY_SIZE(caches));
	int operation = parse_spelling(&name, operations, ARRAY_SIZE(operations));
	int result = parse_spelling(&name, results, ARRAY_SIZE(results));

	if (operation < 0)
		operation = parse_spelling(&name, operations, ARRAY_SIZE(operations));
	*config = cache | MAX(operation, 0) << 8 | MAX(result, 0) << 16;
	return cache >= 0 && !*name;
}

bool parse_raw_config(const char *name, u64 *config)
{
	size_t nr_digits;

	if (*name != 'r' && *name != 'R')
		return false;
	name += strncasecmp(name + 1, "0x", 2) ? 1 : 3;
	nr_digits = strspn(name, "0123456789abcdefABCDEF");
	if (!nr_digits || nr_digits > 16 || name[nr_digits])
		return false;
	*config = strtoull(name, nullptr, 16);
	return true;
}

bool parse_builtin_event(struct event *event, const char *name)
{
	*event = (struct event){ .scale = 1 };
	for_each(builtin, builtin_events, ARRAY_SIZE(builtin_events)) {
		if (!is_same_name(name, builtin->name) &&
		    !(builtin->alias && is_same_name(name, builtin->alias)))
			continue;
		event->name_space = builtin->name_space;
		event->type = builtin->type;
		event->config[0] = builtin->config;
		event->scale = builtin->scale ?: 1;
		event->snapshot = builtin->snapshot;
		snprintf(event->unit, sizeof(event->unit), "%s", builtin->unit ?: "");
		return true;
	}
	event->type = PERF_TYPE_HW_CACHE;
	if (parse_cache_config(name, &event->config[0]))
		return true;
	event->type = PERF_TYPE_RAW;
	return parse_raw_config(name, &event->config[0]);
}

static int visit_cache_names(const char *cache, visit_name_fn visit, void *context)
{
	char accesses[64], misses[64];
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(operations); i++) {
		snprintf(accesses, sizeof(accesses), "%s-%s", cache, operations[i][1]);
		snprintf(misses, sizeof(misses), "%s-%s-misses", cache, operations[i][0]);
		err = visit(context, accesses, "cache") ?: visit(context, misses, "cache");
	}
	return err;
}

int visit_builtin_names(visit_name_fn visit, void *context)
{
	int err = 0;

	for_each(builtin, builtin_events, ARRAY_SIZE(builtin_events)) {
		err = err ?: visit(context, builtin->name, builtin->kind);
		if (builtin->alias)
			err = err ?: visit(context, builtin->alias, builtin->kind);
	}
	for (size_t i = 0; !err && i < ARRAY_SIZE(caches); i++)
		err = visit_cache_names(caches[i][0], visit, context);
	return err;
}

bool probe_generic_event(const struct event *event, u32 pmu_type)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = event->type,
		.config = (event->config[0] & PERF_HW_EVENT_MASK) |
			  (u64)pmu_type << PERF_PMU_TYPE_SHIFT,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.exclude_guest = true,
	};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	/* Other errors, such as EACCES, are reported when the event is opened for counting. */
	if (fd < 0)
		return errno != ENOENT && errno != EINVAL;
	close(fd);
	return true;
}

#define ARM_HARDWARE(id) .type = PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define ARM_LOADS(id) .type = PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##id
#define ARM_MISSES(id) \
	.type = PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##id | PERF_COUNT_HW_CACHE_RESULT_MISS << 16

/* The sysfs names of Arm's architected events. The first match that a PMU has is used. */
static const struct arm_event {
	u32 type, config;
	const char *alias;
} arm_events[] = {
	{ ARM_HARDWARE(CPU_CYCLES), "cpu_cycles" },
	{ ARM_HARDWARE(INSTRUCTIONS), "inst_retired" },
	{ ARM_HARDWARE(CACHE_REFERENCES), "l1d_cache" },
	{ ARM_HARDWARE(CACHE_MISSES), "l1d_cache_refill" },
	{ ARM_HARDWARE(BRANCH_INSTRUCTIONS), "br_retired" },
	{ ARM_HARDWARE(BRANCH_INSTRUCTIONS), "pc_write_retired" },
	{ ARM_HARDWARE(BRANCH_MISSES), "br_mis_pred" },
	{ ARM_HARDWARE(BUS_CYCLES), "bus_cycles" },
	{ ARM_HARDWARE(STALLED_CYCLES_FRONTEND), "stall_frontend" },
	{ ARM_HARDWARE(STALLED_CYCLES_BACKEND), "stall_backend" },
	{ ARM_LOADS(L1D), "l1d_cache" },
	{ ARM_MISSES(L1D), "l1d_cache_refill" },
	{ ARM_LOADS(L1I), "l1i_cache" },
	{ ARM_MISSES(L1I), "l1i_cache_refill" },
	{ ARM_LOADS(LL), "ll_cache_rd" },
	{ ARM_MISSES(LL), "ll_cache_miss_rd" },
	{ ARM_LOADS(DTLB), "l1d_tlb" },
	{ ARM_MISSES(DTLB), "l1d_tlb_refill" },
	{ ARM_LOADS(ITLB), "l1i_tlb" },
	{ ARM_MISSES(ITLB), "l1i_tlb_refill" },
	{ ARM_LOADS(BPU), "br_pred" },
	{ ARM_MISSES(BPU), "br_mis_pred" },
};

const char *find_arm_alias(const struct event *event, const char *sysfs, const char *pmu)
{
	for_each(arm, arm_events, ARRAY_SIZE(arm_events))
		if (arm->type == event->type && arm->config == (u32)event->config[0] &&
		    pmu_has_alias(sysfs, pmu, arm->alias))
			return arm->alias;
	return nullptr;
}
