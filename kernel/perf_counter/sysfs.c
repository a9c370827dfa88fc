// SPDX-License-Identifier: GPL-2.0
/* perf_counter: /sys/kernel/perf_counter, with the system call number and the events. */

#include <linux/kobject.h>
#include <linux/slab.h>
#include <linux/unistd.h>

#include "event.h"

struct event_description {
	const char *name;
	u32 type;
	u32 config;
	const char *unit;
	const char *scale;
};

#define SOFTWARE(name, id, ...) \
	{ name, PERF_COUNTER_TYPE_SOFTWARE, PERF_COUNTER_SW_##id, __VA_ARGS__ }
#define SNAPSHOT(name, id, ...) \
	{ name, PERF_COUNTER_TYPE_SNAPSHOT, PERF_COUNTER_SNAPSHOT_##id, __VA_ARGS__ }
#define HARDWARE(name, id) \
	{ name, PERF_COUNTER_TYPE_HARDWARE, PERF_COUNTER_HW_##id }

static const struct event_description descriptions[] __initconst = {
	SOFTWARE("cpu-clock", CPU_CLOCK, "msec", "1e-6"),
	SOFTWARE("task-clock", TASK_CLOCK, "msec", "1e-6"),
	SOFTWARE("page-faults", PAGE_FAULTS),
	SOFTWARE("context-switches", CONTEXT_SWITCHES),
	SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
	SOFTWARE("minor-faults", MINOR_FAULTS),
	SOFTWARE("major-faults", MAJOR_FAULTS),
	SNAPSHOT("live-tasks", LIVE_TASKS),
	SNAPSHOT("rss", RSS, "MiB", "9.5367431640625e-7"),
	HARDWARE("cycles", CYCLES),
	HARDWARE("instructions", INSTRUCTIONS),
	HARDWARE("cache-references", CACHE_REFERENCES),
	HARDWARE("cache-misses", CACHE_MISSES),
	HARDWARE("branches", BRANCHES),
	HARDWARE("branch-misses", BRANCH_MISSES),
	HARDWARE("bus-cycles", BUS_CYCLES),
	HARDWARE("stalled-cycles-frontend", STALLED_FRONTEND),
	HARDWARE("stalled-cycles-backend", STALLED_BACKEND),
	HARDWARE("ref-cycles", REF_CYCLES),
};

static const char *const caches[PCTR_NR_CACHES] __initconst = {
	"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node",
};

static const char *const cache_ops[PCTR_NR_CACHE_OPS][PCTR_NR_CACHE_RESULTS] __initconst = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

/* A sysfs file with constant contents. */
struct text_file {
	struct kobj_attribute attribute;
	char text[32];
	char name[48];
};

static ssize_t show_text(struct kobject *dir, struct kobj_attribute *attribute, char *page)
{
	return sysfs_emit(page, "%s\n", container_of(attribute, struct text_file, attribute)->text);
}

static int __init add_file(struct kobject *dir, const char *name, const char *suffix,
			   const char *text)
{
	struct text_file *file = kzalloc(sizeof(*file), GFP_KERNEL);
	int err;

	if (!file)
		return -ENOMEM;
	snprintf(file->name, sizeof(file->name), "%s%s", name, suffix);
	strscpy(file->text, text);
	sysfs_attr_init(&file->attribute.attr);
	file->attribute.attr.name = file->name;
	file->attribute.attr.mode = 0444;
	file->attribute.show = show_text;

	err = sysfs_create_file(dir, &file->attribute.attr);
	if (err)
		kfree(file);
	return err;
}

/* Whether the first online CPU supports the event. */
static bool __init is_event_supported(const struct event_description *desc)
{
	struct perf_counter_event event = { .type = desc->type, .config = desc->config };
	struct pctr_counter *counter;

	if (desc->type == PERF_COUNTER_TYPE_SOFTWARE || desc->type == PERF_COUNTER_TYPE_SNAPSHOT)
		return true;

	guard(pctr_global)();
	if (!pctr_pmu)
		return false;
	counter = pctr_pmu->create(&event, cpumask_first(cpu_online_mask));
	if (IS_ERR(counter))
		return false;
	pctr_pmu->destroy(counter);
	return true;
}

static int __init add_event(struct kobject *dir, const struct event_description *desc)
{
	char encoding[32];

	if (!is_event_supported(desc))
		return 0;
	snprintf(encoding, sizeof(encoding), "type=%u,config=0x%x", desc->type, desc->config);
	return add_file(dir, desc->name, "", encoding) ?:
	       add_file(dir, desc->name, ".unit", desc->unit ?: "") ?:
	       add_file(dir, desc->name, ".scale", desc->scale ?: "1") ?:
	       add_file(dir, desc->name, ".snapshot",
			desc->type == PERF_COUNTER_TYPE_SNAPSHOT ? "1" : "0");
}

static int __init add_cache_events(struct kobject *dir, u32 cache)
{
	char name[32];
	struct event_description desc = { name, PERF_COUNTER_TYPE_CACHE };
	int err = 0;

	for (u32 i = 0; !err && i < PCTR_NR_CACHE_OPS * PCTR_NR_CACHE_RESULTS; i++) {
		u32 op = i / PCTR_NR_CACHE_RESULTS, result = i % PCTR_NR_CACHE_RESULTS;

		snprintf(name, sizeof(name), "%s-%s", caches[cache], cache_ops[op][result]);
		desc.config = cache | op << 8 | result << 16;
		err = add_event(dir, &desc);
	}
	return err;
}

static int __init pctr_sysfs_init(void)
{
	struct kobject *top, *events;
	int err = 0;

	top = kobject_create_and_add("perf_counter", kernel_kobj);
	events = top ? kobject_create_and_add("events", top) : NULL;
	if (!events)
		return -ENOMEM;

	for (int i = 0; !err && i < ARRAY_SIZE(descriptions); i++)
		err = add_event(events, &descriptions[i]);
	for (int i = 0; !err && i < PCTR_NR_CACHES; i++)
		err = add_cache_events(events, i);

	return err ?: add_file(top, "driver", "", pctr_pmu ? pctr_pmu->name : "none") ?:
	       add_file(top, "syscall", "", __stringify(__NR_perf_counter_open));
}
late_initcall(pctr_sysfs_init);
