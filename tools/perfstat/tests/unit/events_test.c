// SPDX-License-Identifier: GPL-2.0
/* The library's parser of event names, on the fixture's sysfs. */
#include "events/event.h"
#include "tests/unit/fixture.h"

/* The list of the last parse_events(). */
static struct perfcounter_events *last_events;

static int parse_events(const char *list)
{
	perfcounter_events_free(last_events);
	last_events = perfcounter_events_new(fixture_get_sysfs());
	return perfcounter_events_parse(last_events, list);
}

static struct perfcounter_events *resolve_events(const char *list)
{
	const struct perfcounter_resolve_options options = {};
	int err = parse_events(list) ?: perfcounter_events_resolve(last_events, &options);

	if (err)
		CHECK_STR(perfcounter_strerror(err), "");
	return last_events;
}

TEST(event_names_have_their_encodings)
{
	static const struct {
		const char *name;
		u32 type;
		u64 config, config1;
	} cases[] = {
		{ "CYCLES", 0, 0 }, { "cpu-cycles", 0, 0 }, { "branch-misses", 0, 5 },
		{ "branches", 0, 4 }, { "idle-cycles-backend", 0, 8 }, { "Task_Clock", 1, 1 },
		{ "cs", 1, 3 }, { "L1-dcache-load-misses", 3, 0x10000 }, { "llc-stores", 3, 0x102 },
		{ "dTLB-prefetch-misses", 3, 0x10203 }, { "l1i-miss", 3, 0x10001 },
		{ "branch-loads", 3, 5 }, { "r1A8", 4, 0x1a8 }, { "r0xff", 4, 0xff },
		{ "sched:sched_wakeup", 2, 301 }, { "width", 256, 7 }, { "slots", 4, 0x400 },
		{ "cpu_core/event=0x1c0, umask=3,edge/", 4, 0x1000403c0 },
		{ "cpu_core/mem-loads,ldlat=30/", 4, 0x1cd, 30 }, { "cpu_core/r1a8/", 4, 0x1a8 },
		{ "cpu_core/open,umask=2/", 4, 0x201 }, { "cpu_atom/config1=5/", 8, 0, 5 },
		{ "cpu_atom/instructions/", 0, 8ULL << 32 | 1 }, { "POWER/Energy-Pkg/", 22, 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (!CHECK(!parse_events(cases[i].name)) || !CHECK_EQ(last_events->nr, 1))
			continue;
		CHECK_STR(last_events->event->name, cases[i].name);
		CHECK_EQ(last_events->event->type, cases[i].type);
		CHECK_EQ(last_events->event->config[0], cases[i].config);
		CHECK_EQ(last_events->event->config[1], cases[i].config1);
	}
}

TEST(events_are_described_by_sysfs)
{
	struct event *event = resolve_events("energy-pkg,width,cycles/name=mine/u")->event;

	CHECK_STR(event[0].unit, "Joules");
	CHECK(event[0].scale == 0x1p-32 && event[0].per_package && !event[0].snapshot);
	CHECK_STR(event[1].unit, "MiB");
	CHECK(event[1].scale == 0.25 && event[1].snapshot);
	CHECK_EQ(event[1].name_space, PERFCOUNTER_NAMESPACE_PERF_COUNTER);
	CHECK_STR(event[2].name, "mine");
	CHECK_EQ(event[2].modifiers, MODIFIER_USER);
}

TEST(events_in_groups_share_modifiers)
{
	struct perfcounter_events *events =
		resolve_events(" cs ,{cycles:k, instructions}:uW,\nfaults:hH,");

	if (!CHECK_EQ(events->nr, 4))
		return;
	CHECK(!events->event[1].grouped && events->event[2].grouped && !events->event[3].grouped);
	CHECK_EQ(events->event[0].modifiers, 0);
	CHECK_EQ(events->event[1].modifiers, MODIFIER_USER | MODIFIER_KERNEL | MODIFIER_WEAK);
	CHECK_EQ(events->event[2].modifiers, MODIFIER_USER | MODIFIER_WEAK);
	CHECK_EQ(events->event[3].modifiers, MODIFIER_HYPERVISOR | MODIFIER_HOST);
}

TEST(events_of_several_pmu_instances_are_grouped_by_pmu)
{
	struct perfcounter_events *events = resolve_events("{imc/reads/,writes}");

	if (!CHECK_EQ(events->nr, 4))
		return;
	for (size_t i = 0; i < 4; i++) {
		CHECK_EQ(events->event[i].type, 20 + i / 2);
		CHECK_EQ(events->event[i].config[0], 1 + i % 2);
		CHECK_EQ(events->event[i].grouped, i % 2);
		CHECK_EQ(events->event[i].merge_offset, i / 2 * 2);
	}
}

TEST(event_patterns_name_each_tracepoint)
{
	struct perfcounter_events *events = resolve_events("sched:*:k");

	if (CHECK_EQ(events->nr, 2))
		CHECK_STR(events->event[1].name, "sched:sched_wakeup:k");
}

TEST(event_name_shows_that_kernel_mode_was_denied)
{
	static const char *const names[] = {
		"cs:u", "cycles:Hu", "cpu_core/edge/u", "sched:sched_switch:u",
	};
	struct perfcounter_events *events =
		resolve_events("cs,cycles:H,cpu_core/edge/,sched:sched_switch");

	for (size_t i = 0; i < events->nr; i++) {
		CHECK(!event_deny_kernel_mode(&events->event[i]));
		CHECK_STR(events->event[i].name, names[i]);
	}
}

TEST(event_errors_name_the_invalid_token)
{
	static const char *const cases[][2] = {
		{ "cs,task-clok:u", "event 'task-clok'; did you mean 'task-clock'?" },
		{ "energy-pk", "did you mean 'energy-pkg'?" },
		{ "zzzzzz", "perfstat --list" },
		{ "powr/energy-pkg/", "PMU 'powr'; did you mean 'power'?" },
		{ "cpu_core/umsk=1/", "no 'umsk'; did you mean 'umask'?" },
		{ "cpu_core/umask=256/", "the most is 0xff" },
		{ "cpu_core/umask=x/", "needs a number, not 'x'" },
		{ "cpu_core/open/", "cpu_core/open,umask=N/" },
		{ "cpu_core/umask=1", "closing '/'" },
		{ "sched:sched_swich", "did you mean 'sched:sched_switch'?" },
		{ "cycles:b", "'b' in 'cycles:b' needs BPF" },
		{ "{cs,faults}:z,cs", "'z' in '{cs,faults}:z'" },
		{ "mem:x", "'mem:x' needs an address" }, { "mem:16/9", "from 1 to 8" },
		{ "mem:16:wz", "'z' in 'mem:16:wz'" }, { "faults,cs :u", "after 'cs'" },
		{ "{cs", "closing '}'" }, { "cs}", "stray '}'" }, { "{{cs}}", "stray '{'" },
		{ "{}", "empty" }, { " ,", "empty" },
		{ "cs :u", "stray ':'" }, { "{cs,faults} :u", "stray ':'" },
		{ "broken", "holds '1,5', not a scale" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int err = parse_events(cases[i][0]);

		if (CHECK(err < 0))
			CHECK_CONTAINS(perfcounter_strerror(err), cases[i][1]);
		CHECK_EQ(last_events->nr, 0);
	}
}

TEST(event_errors_are_escaped_for_the_terminal)
{
	CHECK_CONTAINS(fixture_get_usage_error("-e 'a\033b' true"), "'a\\x1bb'");
}

TEST(sampling_modifiers_and_terms_are_accepted)
{
	const char *list =
		"cycles:P,cs:upp,{cs,faults}:S,cs:e,cs:R,cs/metric-id=a,percore,config3=5/";
	struct perfcounter_events *events = resolve_events(list);

	if (!CHECK_EQ(events->nr, 7))
		return;
	CHECK_EQ(events->event[0].modifiers & MODIFIER_FILTERS, 0);
	CHECK_EQ(events->event[1].modifiers & MODIFIER_FILTERS, MODIFIER_USER);
	CHECK_EQ(events->event[4].modifiers, MODIFIER_EXCLUSIVE);
	CHECK(events->event[5].unsupported);
	CHECK_EQ(events->event[6].config[3], 5);
	CHECK(events->event[6].per_core);
}

TEST(breakpoints_have_address_length_and_type)
{
	static const u64 expected[][3] = {
		{ 0x1000, 4, 3 }, { 0x1000, 8, 2 }, { 64, sizeof(long), 4 }, { 8, 2, 3 },
	};
	struct perfcounter_events *events =
		resolve_events("mem:0x1000,mem:0x1000/8:w:u,MEM:64:x,mem:8/2/name=a/k");

	if (!CHECK_EQ(events->nr, ARRAY_SIZE(expected)))
		return;
	for (size_t i = 0; i < events->nr; i++) {
		CHECK_EQ(events->event[i].type, PERF_TYPE_BREAKPOINT);
		CHECK_EQ(events->event[i].config[1], expected[i][0]);
		CHECK_EQ(events->event[i].config[2], expected[i][1]);
		CHECK_EQ(events->event[i].breakpoint_type, expected[i][2]);
	}
	CHECK_EQ(events->event[1].modifiers, MODIFIER_USER);
	CHECK_STR(events->event[3].name, "a");
}

TEST(filter_applies_to_tracepoints_of_last_list)
{
	const struct event *event;

	CHECK(!parse_events("irq:*"));
	CHECK(!perfcounter_events_parse(last_events, "cs,sched:*"));
	CHECK(!perfcounter_events_add_filter(last_events, "a"));
	CHECK(!perfcounter_events_add_filter(last_events, "b"));
	event = last_events->event;
	CHECK(!event[0].filter && !event[1].filter);
	CHECK_STR(event[2].filter, "(a) && (b)");
	CHECK_STR(event[3].filter, "(a) && (b)");
	CHECK(!perfcounter_events_parse(last_events, "cs"));
	CHECK_EQ(perfcounter_events_add_filter(last_events, "a"), -EINVAL);
	CHECK_CONTAINS(perfcounter_strerror(-EINVAL), "--filter 'a' must follow");
}

TEST(cgroup_paths_are_normalized)
{
	static const char *const cases[][2] = {
		{ "a", "/cg/a" }, { "/", "/cg" }, { "./a//b/./", "/cg/a/b" }, { "/cg/a", "/cg/a" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *path __auto_free = cgroup_get_path("/cg", cases[i][0]);

		CHECK_STR(path, cases[i][1]);
	}
}

/* Joins random tokens of the grammar, and sometimes corrupts a few bytes. */
static void generate_event_list(char *list, size_t size)
{
	static const char *const tokens[] = {
		"cycles", "cs,", "faults,", "task-clock,", "L1-dcache", "-load", "-misses", "r1a8",
		"r0x", "width,", "duration_time,", "reads,", "mem-loads,", "imc/writes/,",
		"{reads,cs,writes}", "cpu_core/", "cpu_*/", "power/", "event=", "umask=0x", "name=",
		"config1=", "open", "edge", "sched:", "sched_switch", "*", "[", ":u", ":kH", ":W",
		":", "/", "/,", ",", "{", "}", "},", " ", "=", "?", "'", "1", "ff",
		"18446744073709551616", "mem:8", ":rw", "percore",
	};

	*list = '\0';
	for (int n = 1 + unit_get_random() % 7; n; n--)
		strncat(list, tokens[unit_get_random() % ARRAY_SIZE(tokens)],
			size - strlen(list) - 1);
	while (unit_get_random() % 8 == 0 && *list)
		list[unit_get_random() % strlen(list)] = unit_get_random();
}

static void check_events_well_formed(const struct perfcounter_events *events)
{
	for (size_t i = 0; i < events->nr; i++) {
		const struct event *event = &events->event[i];

		CHECK(event->name && *event->name && event->scale > 0);
		CHECK(i || !event->grouped);
		CHECK(event->merge_offset <= i && !(event - event->merge_offset)->merge_offset);
	}
}

/* For a long run: SEED=N ROUNDS=100 perfstat-unit fuzz_events */
TEST(fuzz_events)
{
	const struct perfcounter_resolve_options options = {};
	unsigned long nr_rounds = unit_get_round_count(3000), nr_accepted = 0;

	for (unsigned long i = 0; i < nr_rounds; i++) {
		char list[256];
		int err;

		generate_event_list(list, sizeof(list));
		/* This replaces the message of the previous round. */
		set_error(EDOM, "no error");
		err = parse_events(list);
		CHECK_STR(unit_read_stderr(), "");
		if (err) {
			CHECK(err < 0 && strcmp(perfcounter_strerror(err), strerror(-err)));
			continue;
		}
		nr_accepted++;
		check_events_well_formed(last_events);
		CHECK(!perfcounter_events_resolve(last_events, &options));
		check_events_well_formed(last_events);
	}
	/* Otherwise only the first error is being tested. */
	CHECK(nr_accepted > nr_rounds / 50);
}
