// SPDX-License-Identifier: GPL-2.0
/* The table of results, and their targets. */
#include <math.h>

#include "bench.h"

enum goal { MIN_SPEEDUP, AT_MOST, AT_LEAST };

/* The targets apply to one CPU. */
static const struct target {
	const char *row;
	enum goal goal;
	double value;
} targets[] = {
	{ "switch-inside",		MIN_SPEEDUP,	20 },
	{ "switch-edge",		MIN_SPEEDUP,	5 },
	{ "switch-reprogram/events=4",	MIN_SPEEDUP,	1 },
	{ "switch-reprogram/events=6",	MIN_SPEEDUP,	1 },
	{ "fork",			MIN_SPEEDUP,	25 },
	{ "read/tasks=1000",		MIN_SPEEDUP,	200 },
	{ "read",			MIN_SPEEDUP,	2 },
	{ "open",			MIN_SPEEDUP,	100 },
	{ "task-memory/tasks=2000",	AT_MOST,	64 },
	{ "running/sets=12,events=1",	AT_LEAST,	100 },
	{ "fork/ring",			MIN_SPEEDUP,	2 },
	{ "fork/per-task",		MIN_SPEEDUP,	2 },
	{ "switch-inside/per-task",	MIN_SPEEDUP,	2 },
	{ "switch-edge/per-task",	MIN_SPEEDUP,	2 },
};

static const char * const units[] = { [NANOSECONDS] = "ns", [BYTES] = "B", [PERCENT] = "%" };

static char *reference_table;

const char *get_target_row(unsigned int index)
{
	return index < ARRAY_SIZE(targets) ? targets[index].row : nullptr;
}

/* On a kernel without perf_event, that column is read from the output of an earlier run. */
void load_reference_table(const char *path)
{
	FILE *file = fopen(path, "r");
	size_t size = 0;

	if (!file || getdelim(&reference_table, &size, '\0', file) < 0)
		err(1, "%s", path);
	fclose(file);
}

static double get_reference_value(const char *row)
{
	char name[128];
	double value;

	for (const char *line = reference_table; line; line = strchr(line + 1, '\n'))
		if (sscanf(line, "%127s %*s %*s %lf", name, &value) == 2 && !strcmp(name, row))
			return value;
	return NAN;
}

void print_heading(void)
{
	if (!has_icount())
		puts("A member's switch or fork is compared with that of an interleaved, uncounted task.");
	printf("%-32s %4s %12s %11s %12s %8s  %s\n", "row", "unit", "nothing-open", "perf_event",
	       "perf_counter", "ratio", has_icount() ? "target" : "95% intervals");
}

static void print_value(int width, double value)
{
	if (isnan(value))
		printf(" %*s", width, "-");
	else
		printf(" %*ld", width, lround(value));
}

static void print_target_status(const struct target *target, double value, double ratio)
{
	switch (target->goal) {
	case MIN_SPEEDUP:
		/* A cost below 1 is a measurement error. */
		printf("  %gx: %s", target->value, isnan(ratio) || value < 1 ? "unknown" :
		       ratio >= target->value ? "met" : "MISSED");
		break;
	case AT_MOST:
		printf("  <= %g: %s", target->value,
		       round(value) <= target->value ? "met" : "MISSED");
		break;
	case AT_LEAST:
		printf("  %g: %s", target->value, value >= target->value ? "met" : "MISSED");
		break;
	}
}

void print_row(const char *row, struct result result)
{
	struct estimate event = result.event, counter = result.counter;
	const struct target *target = nullptr;
	double ratio;

	for (size_t i = 0; nr_cpus == 1 && has_icount() && i < ARRAY_SIZE(targets); i++)
		if (!strcmp(targets[i].row, row))
			target = &targets[i];
	if (reference_table)
		event.value = event.low = event.high = get_reference_value(row);
	/* A cost below the noise floor counts as one unit. */
	ratio = event.value / fmax(counter.value, 1);
	if (result.unit == PERCENT)
		ratio = 1 / ratio;

	printf("%-32s %4s", row,
	       result.unit == NANOSECONDS && has_icount() ? "insn" : units[result.unit]);
	print_value(12, result.base);
	print_value(11, event.value);
	print_value(12, counter.value);
	if (isnan(ratio) || counter.low < 1 || event.low < 1)
		printf(" %8s", "-");
	else
		printf(" %7.*fx", ratio < 2 ? 2 : ratio < 100, ratio);

	if (target)
		print_target_status(target, counter.value, ratio);
	else if (counter.low < counter.high)
		printf("  %.0f to %.0f; %.0f to %.0f", event.low, event.high, counter.low,
		       counter.high);
	if (!target && counter.low >= 1 && ratio < 1)
		printf("  BEHIND");
	putchar('\n');
}
