// SPDX-License-Identifier: GPL-2.0
/* The metrics that are derived from the counts, such as instructions per cycle. */
#include <linux/perf_event.h>

#include "analysis/counts.h"

constexpr size_t NO_EVENT = SIZE_MAX;

/* A key identifies a generic event by its type and config. */
#define KEY(type, config)	((u64)(type) << 32 | (config))
#define HW(id)			KEY(PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id)
#define LOADS(id)		KEY(PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##id)
#define MISSES(id)		(LOADS(id) | PERF_COUNT_HW_CACHE_RESULT_MISS << 16)
#define CLOCK			KEY(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK)
#define ELAPSED			(~0ULL)
#define OTHER			(~1ULL)
#define SLOTS			(~2ULL)
#define SLOTS_FRACTION		(~3ULL)

constexpr size_t NR_TOPDOWN_LEVEL1 = 4;

#define PERCENT(unit)		{ unit, .decimals = 2, .percent = true }

static const struct ratio {
	u64 event, divisor;
	struct metric metric;
} ratios[] = {
	{ CLOCK, ELAPSED, { "CPUs utilized", .decimals = 3 } },
	{ HW(CPU_CYCLES), CLOCK, { "GHz", .decimals = 3 } },
	{ HW(INSTRUCTIONS), HW(CPU_CYCLES), { "insn per cycle", .decimals = 2 } },
	{ HW(STALLED_CYCLES_FRONTEND), HW(CPU_CYCLES), PERCENT("frontend cycles idle") },
	{ HW(STALLED_CYCLES_BACKEND), HW(CPU_CYCLES), PERCENT("backend cycles idle") },
	{ HW(BRANCH_MISSES), HW(BRANCH_INSTRUCTIONS), PERCENT("of all branches") },
	{ HW(CACHE_MISSES), HW(CACHE_REFERENCES), PERCENT("of all cache refs") },
	{ MISSES(L1D), LOADS(L1D), PERCENT("of all L1-dcache accesses") },
	{ MISSES(L1I), LOADS(L1I), PERCENT("of all L1-icache accesses") },
	{ MISSES(LL), LOADS(LL), PERCENT("of all LL-cache accesses") },
	{ MISSES(DTLB), LOADS(DTLB), PERCENT("of all dTLB cache accesses") },
	{ MISSES(ITLB), LOADS(ITLB), PERCENT("of all iTLB cache accesses") },
	{ SLOTS_FRACTION, SLOTS, PERCENT("of slots") },
};

struct metric_formula {
	const struct ratio *ratio;	/* nullptr for a rate per second of the clock */
	size_t divisor;
	size_t stalls[2];		/* for instructions: the frontend and backend stalls */
	size_t level1_group;		/* without slots: the group whose sum replaces them */
};

static u64 get_event_key(const struct perfcounter_event_info *event)
{
	u64 key = KEY(event->generic_type, event->generic_config);

	if (event->name_space != PERFCOUNTER_NAMESPACE_PERF_EVENT || event->merge_offset)
		return OTHER;
	if (event->topdown_role)
		return event->topdown_role == PERFCOUNTER_TOPDOWN_SLOTS ? SLOTS : SLOTS_FRACTION;
	return key == KEY(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK) ? CLOCK : key;
}

/* Returns the index after the last member of the group that begins at @first. */
static size_t find_group_end(const struct event_list *events, size_t first)
{
	size_t end = first + 1;

	while (end < events->nr && events->event[end].grouped)
		end++;
	return end;
}

/* Returns the PMU that @event's row is limited to, or "" if the row covers every core type. */
static const char *get_pmu_scope(const struct perfcounter_event_info *event)
{
	return event->core && !event->partial ? "" : event->pmu;
}

/* A clock does not depend on the privilege level, so it matches any modifiers. */
static bool is_operand_for(const struct perfcounter_event_info *event,
			   const struct perfcounter_event_info *operand, u64 key)
{
	if (get_event_key(operand) != key || event->per_core != operand->per_core ||
	    strcmp(event->cgroup ?: "", operand->cgroup ?: ""))
		return false;
	return key == CLOCK || (event->filters == operand->filters &&
				!strcmp(get_pmu_scope(event), get_pmu_scope(operand)));
}

/* Prefers a member of the event's own group, which was counted with it; then the nearest. */
static size_t find_operand(const struct event_list *events, size_t index, u64 key)
{
	const struct perfcounter_event_info *all = events->event, *event = all + index;

	while (all[index].grouped)
		index--;
	for (size_t i = index, end = find_group_end(events, index); i < end; i++)
		if (is_operand_for(event, &all[i], key))
			return i;
	for (size_t distance = 1; distance < events->nr; distance++) {
		if (distance <= index && is_operand_for(event, &all[index - distance], key))
			return index - distance;
		if (index + distance < events->nr &&
		    is_operand_for(event, &all[index + distance], key))
			return index + distance;
	}
	return NO_EVENT;
}

/* Returns the start of the group at @index if it is the level 1 top-down events, or NO_EVENT. */
static size_t find_level1_group(const struct event_list *events, size_t index)
{
	const struct perfcounter_event_info *all = events->event, *event = all + index;

	while (all[index].grouped)
		index--;
	if (find_group_end(events, index) != index + NR_TOPDOWN_LEVEL1)
		return NO_EVENT;
	for (size_t i = index; i < index + NR_TOPDOWN_LEVEL1; i++)
		if (all[i].topdown_role != PERFCOUNTER_TOPDOWN_LEVEL1 ||
		    !is_operand_for(event, &all[i], SLOTS_FRACTION))
			return NO_EVENT;
	return index;
}

struct metric_formula *metrics_create_formulas(const struct event_list *events)
{
	struct metric_formula *formulas = xcalloc(events->nr, sizeof(*formulas));

	for (size_t i = 0; i < events->nr; i++) {
		u64 key = get_event_key(&events->event[i]), divisor = CLOCK;

		formulas[i] = (struct metric_formula){
			nullptr, NO_EVENT, { NO_EVENT, NO_EVENT }, NO_EVENT
		};
		for (const struct ratio *r = ratios; r < ratios + ARRAY_SIZE(ratios); r++) {
			if (r->event == key) {
				formulas[i].ratio = r;
				divisor = r->divisor;
			}
		}
		/* A snapshot event has no rate. */
		if (divisor != ELAPSED && !events->event[i].snapshot)
			formulas[i].divisor = find_operand(events, i, divisor);
		if (key == SLOTS_FRACTION && formulas[i].divisor == NO_EVENT)
			formulas[i].level1_group = find_level1_group(events, i);
		if (key == HW(INSTRUCTIONS)) {
			formulas[i].stalls[0] = find_operand(events, i,
							     HW(STALLED_CYCLES_FRONTEND));
			formulas[i].stalls[1] = find_operand(events, i, HW(STALLED_CYCLES_BACKEND));
		}
	}
	return formulas;
}

static bool is_valid_operand(const struct row *row)
{
	return row->state == COUNT_VALID && !row->incomplete;
}

/* Returns the value of the row @other as an operand for the row @index, or 0 if it is none. */
static double get_operand(const struct event_list *events, const struct row *rows, size_t index,
			  size_t other)
{
	const struct perfcounter_event_info *event = &events->event[index];
	double value;

	if (other == NO_EVENT || !is_valid_operand(&rows[other]))
		return 0;
	value = rows[other].value;
	/* A clock also runs on the core types that a partial event does not count on. */
	if (get_event_key(&events->event[other]) == CLOCK)
		return !event->partial ||
		       (!event->unscaled && rows[index].nr_cpus == rows[other].nr_cpus) ? value : 0;
	/* Unscaled counts that were multiplexed are comparable only per time running. */
	if (event->unscaled && rows[other].time_running)
		value *= (double)rows[index].time_running / rows[other].time_running;
	return value * events->event[other].scale / event->scale;
}

static double get_divisor(const struct report *report, const struct row *rows, size_t index,
			  const struct metric_formula *formula)
{
	double sum = 0;

	if (formula->ratio && formula->ratio->divisor == ELAPSED)
		return report->time_enabled;
	if (formula->level1_group == NO_EVENT)
		return get_operand(report->events, rows, index, formula->divisor);
	for_each(row, rows + formula->level1_group, NR_TOPDOWN_LEVEL1) {
		if (!is_valid_operand(row))
			return 0;
		sum += row->value;
	}
	return sum;
}

static struct metric create_rate_metric(double per_second)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	size_t unit = 0;

	for (; per_second > 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		per_second /= 1000;
	return (struct metric){ units[unit], per_second, 3 };
}

static void compute_row_metrics(const struct report *report, struct row *rows, size_t index,
				const struct metric_formula *formula)
{
	const struct ratio *ratio = formula->ratio;
	double front = get_operand(report->events, rows, index, formula->stalls[0]);
	double back = get_operand(report->events, rows, index, formula->stalls[1]);
	double divisor = get_divisor(report, rows, index, formula);
	double value = rows[index].value;
	struct metric *metric = rows[index].metrics;

	if (divisor && ratio) {
		*metric = ratio->metric;
		metric->value = value / divisor * (metric->percent ? 100 : 1);
	} else if (divisor) {
		double scale = report->events->event[index].scale;

		*metric = create_rate_metric(value * scale * NSEC_PER_SEC / divisor);
	}
	/* The maximum of the two stall counts is unknown if either is incomplete. */
	for_each(stall, formula->stalls, ARRAY_SIZE(formula->stalls))
		if (*stall != NO_EVENT && rows[*stall].incomplete)
			return;
	if (value && (front || back))
		metric[1] = (struct metric){ "stalled cycles per insn",
					     MAX(front, back) / value, 2 };
}

void metrics_compute(struct report *report, const struct metric_formula *formulas)
{
	for (size_t i = 0; i < report->nr_aggr_ids; i++)
		for (size_t e = 0; e < report->nr_events; e++)
			if (is_valid_operand(report_get_row(report, i, e)))
				compute_row_metrics(report, report_get_row(report, i, 0), e,
						    &formulas[e]);
}

/* perf stat omits rates and utilization in this mode. */
static bool has_column(const char *unit)
{
	return unit && !strstr(unit, "/sec") && strcmp(unit, "CPUs utilized");
}

static char *format_column_name(const struct perfcounter_event_info *event, const char *unit)
{
	if (!strncmp(unit, "of all", strlen("of all")))
		return xasprintf("%s %s", event->name, unit);
	return xstrdup(unit);
}

/* --for-each-cgroup repeats the same events, and each repetition gets a line. */
static size_t count_events_per_line(const struct event_list *events, bool line_per_cgroup)
{
	size_t nr = 0;

	while (nr < events->nr && (!line_per_cgroup || !strcmp(events->event[nr].cgroup ?: "",
							       events->event->cgroup ?: "")))
		nr++;
	return nr;
}

/*
 * The columns must not depend on which counts an interval has, so they are the
 * metrics of a report in which each event has the count 1.
 */
struct metric_columns metric_columns_create(const struct event_list *events, bool line_per_cgroup)
{
	const struct event_list line = {
		events->event, count_events_per_line(events, line_per_cgroup)
	};
	struct metric_formula *formulas __auto_free = metrics_create_formulas(&line);
	struct row *rows __auto_free = xcalloc(line.nr, sizeof(*rows));
	struct metric_columns columns = { .nr_events_per_line = line.nr };
	struct report report = {
		&line, line.nr, .nr_aggr_ids = 1, .rows = rows, .time_enabled = 1
	};

	for_each(row, rows, line.nr)
		*row = (struct row){ .value = 1, .state = COUNT_VALID };
	metrics_compute(&report, formulas);
	for (size_t i = 0; i < line.nr; i++) {
		for (size_t m = 0; m < ARRAY_SIZE(rows->metrics); m++) {
			const char *unit = rows[i].metrics[m].unit;

			if (has_column(unit))
				*xarray_append(&columns.column,
					       &columns.nr) = (struct metric_column){
					format_column_name(&line.event[i], unit), i, m
				};
		}
	}
	return columns;
}

void metric_columns_free(struct metric_columns *columns)
{
	for_each(column, columns->column, columns->nr)
		free(column->name);
	free(columns->column);
}
