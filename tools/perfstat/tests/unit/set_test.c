// SPDX-License-Identifier: GPL-2.0
/* The library's sets: how they handle what the mock kernel returns, and failed allocations. */
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#include "backend/backend.h"
#include "tests/unit/fixture.h"
#include "tests/unit/mock_kernel.h"

struct test_set {
	struct perfcounter_events *events;
	struct perfcounter_set *set;
	const struct perfcounter_raw_counts *raw;
};

static void close_test_set(struct test_set *test)
{
	perfcounter_set_close(test->set);
	perfcounter_events_free(test->events);
}

static int open_test_set(struct test_set *test, const char *list,
			 struct perfcounter_set_options options)
{
	const struct perfcounter_resolve_options resolve = { options.cpus, options.nr_cpus };

	options.backend = "perf_event";
	test->events = perfcounter_events_new(fixture_get_sysfs());
	return perfcounter_events_parse(test->events, list) ?:
	       perfcounter_events_resolve(test->events, &resolve) ?:
	       perfcounter_set_open(&test->set, test->events, &options);
}

TEST(perf_counter_lacks_exclusive_events_and_config3)
{
	struct perfcounter_events *events = perfcounter_events_new(fixture_get_sysfs());
	const char *list = "cycles:e,cpu_core/config3=1/,cs:e,cycles:pp";

	if (CHECK(!perfcounter_events_parse(events, list))) {
		CHECK(!perf_counter_backend.supports_event(&events->event[0]));
		CHECK(!perf_counter_backend.supports_event(&events->event[1]));
		CHECK(perf_counter_backend.supports_event(&events->event[2]));
		CHECK(perf_counter_backend.supports_event(&events->event[3]));
	}
	perfcounter_events_free(events);
}

TEST(frequent_reads_use_one_group_and_never_decrease)
{
	static const u64 expected[][2] = { { 50, 7 }, { 50, 8 }, { 70, 9 } };
	struct perfcounter_set_options options = {
		.command_pid = getpid(), .inherit = true, .frequent_reads = true,
	};
	struct test_set test __cleanup(close_test_set) = {};

	if (!CHECK(!open_test_set(&test, "faults,cs", options)))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		if (!CHECK(!perfcounter_set_read(test.set, &test.raw)))
			return;
		CHECK_EQ(test.raw->counts[0].count.value, expected[i][0]);
		CHECK_EQ(test.raw->counts[1].count.value, expected[i][1]);
	}
}

TEST(rejected_inherit_thread_names_linux_5_13)
{
	struct test_set rejected __cleanup(close_test_set) = {};
	struct test_set accepted __cleanup(close_test_set) = {};
	int pid = getpid(), err;
	struct perfcounter_set_options options = {
		.target = PERFCOUNTER_TARGET_TASKS, .pids = &pid, .nr_pids = 1,
	};

	mock_kernel.rejects_inherit_thread = true;
	err = open_test_set(&rejected, "faults,cycles", options);
	if (CHECK(err < 0))
		CHECK_CONTAINS(perfcounter_strerror(err), "Linux 5.13");
	CHECK(!perfcounter_events_describe(rejected.events, 0).unsupported);

	/* A process with its children does not need the flag. */
	options.inherit = true;
	CHECK_EQ(open_test_set(&accepted, "faults,cycles", options), 0);
	CHECK(!perfcounter_events_describe(accepted.events, 0).unsupported);
	mock_kernel.rejects_inherit_thread = false;
}

TEST(members_of_a_dissolved_group_are_read_singly)
{
	static const int cpus[] = { 0, 1 };
	struct perfcounter_set_options options = {
		.target = PERFCOUNTER_TARGET_CPUS, .cpus = cpus, .nr_cpus = ARRAY_SIZE(cpus),
	};
	struct test_set test __cleanup(close_test_set) = {};

	mock_kernel.dissolves_groups = true;
	if (CHECK(!open_test_set(&test, "cpu-clock,faults,cs", options)) &&
	    CHECK(!perfcounter_set_read(test.set, &test.raw)) && CHECK_EQ(test.raw->nr_scopes, 2)) {
		for (size_t i = 0; i < 2 * 3; i++) {
			CHECK_EQ(test.raw->counts[i].count.value, i % 3 ? 600 : 500);
			CHECK_EQ(test.raw->counts[i].count.time_running, 100);
		}
	}
	mock_kernel.dissolves_groups = false;
}

/* The allocation with this number fails, counting from 1. With 0, none does. */
static size_t failing_allocation, nr_allocations;

static bool should_fail_allocation(void)
{
	if (++nr_allocations != failing_allocation)
		return false;
	errno = ENOMEM;
	return true;
}

/* The Makefile passes --wrap to the linker for each of these functions. */
typeof(malloc) __real_malloc, __wrap_malloc;
typeof(calloc) __real_calloc, __wrap_calloc;
typeof(reallocarray) __real_reallocarray, __wrap_reallocarray;
typeof(strdup) __real_strdup, __wrap_strdup;
typeof(strndup) __real_strndup, __wrap_strndup;
typeof(vasprintf) __real_vasprintf, __wrap_vasprintf;

void *__wrap_malloc(size_t size)
{
	return should_fail_allocation() ? nullptr : __real_malloc(size);
}

void *__wrap_calloc(size_t nr, size_t size)
{
	return should_fail_allocation() ? nullptr : __real_calloc(nr, size);
}

void *__wrap_reallocarray(void *array, size_t nr, size_t size)
{
	return should_fail_allocation() ? nullptr : __real_reallocarray(array, nr, size);
}

char *__wrap_strdup(const char *text)
{
	return should_fail_allocation() ? nullptr : __real_strdup(text);
}

char *__wrap_strndup(const char *text, size_t length)
{
	return should_fail_allocation() ? nullptr : __real_strndup(text, length);
}

int __wrap_vasprintf(char **text, const char *format, va_list args)
{
	return should_fail_allocation() ? -1 : __real_vasprintf(text, format, args);
}

/* AddressSanitizer has this function, but GCC does not install its header. */
size_t __sanitizer_get_current_allocated_bytes(void);

struct scenario {
	const char *list, *filter;
	bool topdown;
	struct perfcounter_resolve_options resolve;
	const struct perfcounter_set_options *open;	/* or nullptr to open no set */
	int expected;					/* when no allocation fails */
};

static int run_scenario(const struct scenario *scenario)
{
	struct test_set test __cleanup(close_test_set) = {
		perfcounter_events_new(fixture_get_sysfs())
	};
	int err = test.events ? perfcounter_events_parse(test.events, scenario->list) : -ENOMEM;

	if (!err && scenario->filter)
		err = perfcounter_events_add_filter(test.events, scenario->filter);
	if (!err && scenario->topdown)
		err = perfcounter_events_add_preset(test.events, PERFCOUNTER_PRESET_TOPDOWN_LEVEL1,
						    &scenario->resolve);
	err = err ?: perfcounter_events_resolve(test.events, &scenario->resolve);
	if (err || !scenario->open)
		return err;
	return perfcounter_set_open(&test.set, test.events, scenario->open) ?:
	       perfcounter_set_read(test.set, &test.raw);
}

static size_t count_open_descriptors(void)
{
	size_t nr = 0;

	for (int fd = 0; fd < 64; fd++)
		nr += fcntl(fd, F_GETFD) >= 0;
	return nr;
}

/* Runs @scenario once for each of its allocations, which then fails. */
static void fail_each_allocation(const struct scenario *scenario)
{
	size_t total, nr_bytes, nr_descriptors;

	/* The first run also makes the allocations that the fixture and libc keep. */
	CHECK_EQ(run_scenario(scenario), scenario->expected);
	nr_allocations = 0;
	CHECK_EQ(run_scenario(scenario), scenario->expected);
	total = nr_allocations;
	CHECK(total > 10);
	nr_bytes = __sanitizer_get_current_allocated_bytes();
	nr_descriptors = count_open_descriptors();

	for (size_t number = 1; number <= total; number++) {
		int err;

		nr_allocations = 0;
		failing_allocation = number;
		err = run_scenario(scenario);
		failing_allocation = 0;
		if (!CHECK_EQ(err, -ENOMEM) ||
		    !CHECK_EQ(count_open_descriptors(), nr_descriptors) ||
		    !CHECK_EQ(__sanitizer_get_current_allocated_bytes(), nr_bytes)) {
			printf("# allocation %zu of %zu for '%s'\n", number, total, scenario->list);
			return;
		}
	}
}

TEST(failed_allocation_in_parse_or_resolve_returns_enomem)
{
	static const int cpus[] = { 128 };
	static char *const cgroups[] = { "a" };
	const struct scenario scenarios[] = {
		{ "sched:*:k,irq:softirq_entry,mem:8/2/name=a/,width", "prev_pid == 1",
		  .resolve = { .cgroup_patterns = "a,b" } },
		{ "{imc/reads/,writes},r8000,cpu_atom/cycles/",
		  .resolve = { .split_pmus = true, .cgroups = cgroups, .nr_cgroups = 1 } },
		{ "cs", .topdown = true, .resolve = { cpus, ARRAY_SIZE(cpus) } },
		{ "task-clok", .expected = -ENOENT },
		{ "cpu_core/umsk=1/", .expected = -ENOENT },
	};

	for_each(scenario, scenarios, ARRAY_SIZE(scenarios))
		fail_each_allocation(scenario);
}

TEST(failed_allocation_in_open_or_read_returns_enomem)
{
	static const int cpus[] = { 0, 128 };
	int pid = getpid();
	const struct perfcounter_set_options targets[] = {
		{ PERFCOUNTER_TARGET_COMMAND, pid, .backend = "perf_event", .inherit = true },
		{ PERFCOUNTER_TARGET_TASKS, .tids = &pid, .nr_tids = 1, .backend = "perf_event",
		  .per_thread = true },
		{ PERFCOUNTER_TARGET_CPUS, .cpus = cpus, .nr_cpus = 2, .backend = "perf_event" },
	};

	for_each(target, targets, ARRAY_SIZE(targets))
		fail_each_allocation(&(struct scenario){
			"faults,cs,{cycles,instructions},L1-icache-stores,duration_time",
			.resolve = { target->cpus, target->nr_cpus }, .open = target,
		});
}
