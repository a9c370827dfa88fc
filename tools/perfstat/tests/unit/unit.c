// SPDX-License-Identifier: GPL-2.0
/* The test runner. */
#include "common/text.h"
#include "tests/unit/unit.h"

static struct test {
	const char *name;
	void (*run)(void);
} *tests;
static size_t nr_tests;
static unsigned int nr_failures;
static u64 random_state;
static char *captured;
static size_t captured_size;

void unit_register_test(const char *name, void (*run)(void))
{
	*xarray_append(&tests, &nr_tests) = (struct test){ name, run };
}

/* Limits the output of a property test that fails in every round. */
static bool should_report_failure(bool passed)
{
	return !passed && ++nr_failures <= 10;
}

bool unit_check(bool passed, const char *expression, const char *file, int line)
{
	if (should_report_failure(passed))
		printf("# %s:%d: %s\n", file, line, expression);
	return passed;
}

bool unit_check_eq(u64 actual, u64 expected, const char *expression, const char *file, int line)
{
	if (should_report_failure(actual == expected))
		printf("# %s:%d: %s is %" PRIu64 ", expected %" PRIu64 "\n", file, line, expression,
		       actual, expected);
	return actual == expected;
}

bool unit_check_text(const char *actual, const char *expected, bool exact, const char *file,
		     int line)
{
	bool passed = actual && (exact ? !strcmp(actual, expected) : !!strstr(actual, expected));

	if (should_report_failure(passed)) {
		printf("# %s:%d:\n#   actual: ", file, line);
		write_terminal_text(stdout, actual ?: "(null)");
		printf("\n# expected: ");
		write_terminal_text(stdout, expected);
		printf("\n");
	}
	return passed;
}

u64 unit_get_random(void)
{
	random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (random_state ^ random_state >> 32) * 0x9e3779b97f4a7c15ULL ^ random_state >> 29;
}

static u64 get_setting(const char *name)
{
	return strtoull(getenv(name) ?: "1", nullptr, 0);
}

unsigned long unit_get_round_count(unsigned long default_count)
{
	return default_count * get_setting("ROUNDS");
}

const char *unit_read_stderr(void)
{
	fputc('\0', stderr);
	fflush(stderr);
	rewind(stderr);
	return captured;
}

/* With an argument, runs only the tests whose names contain it. */
int main(int argc, char **argv)
{
	int nr_run = 0, nr_failed = 0;

	setlinebuf(stdout);
	stderr = open_memstream(&captured, &captured_size);
	printf("TAP version 13\n# SEED=%" PRIu64 "\n", get_setting("SEED"));
	for (size_t i = 0; i < nr_tests; i++) {
		if (argc > 1 && !strstr(tests[i].name, argv[1]))
			continue;
		random_state = get_setting("SEED");
		nr_failures = 0;
		unit_read_stderr();
		tests[i].run();
		printf("%s %d %s\n", nr_failures ? "not ok" : "ok", ++nr_run, tests[i].name);
		nr_failed += !!nr_failures;
	}
	printf("1..%d\n", nr_run);
	return nr_failed || !nr_run;
}
