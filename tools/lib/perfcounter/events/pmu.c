// SPDX-License-Identifier: GPL-2.0
/* The PMUs that perf_event describes in sysfs, and the events that perf_counter lists there. */
#include <fnmatch.h>
#include <unistd.h>

#include "events/internal.h"

/* Intel's metric events are event 0 with the umasks 0x80 to 0x8f. The first four are level 1. */
constexpr u64 TOPDOWN_METRIC_CONFIG = 0x8000;
constexpr u64 TOPDOWN_METRIC_MASK = 0xf0ff;
constexpr u64 TOPDOWN_FIRST_LEVEL2_CONFIG = 0x8400;

static int read_perf_counter_event(struct event *event, const char *directory, const char *alias)
{
	char text[TEXT_SIZE] = "", *terms = read_text(text, "%s/events/%s", directory, alias);
	const char *type = strsep(&terms, ",");
	u64 number;

	if (!terms || strncmp(type, "type=", 5) || !parse_u64(type + 5, &number))
		return set_error(EINVAL, "cannot parse %s/events/%s: expected '%s', found '%s'",
				 directory, alias, "type=N,TERM=VALUE", text);
	event->name_space = PERFCOUNTER_NAMESPACE_PERF_COUNTER;
	event->type = number;
	return apply_terms(event, terms, nullptr) ?: read_alias_properties(event, directory, alias);
}

int append_perf_counter_event(struct perfcounter_events *events, const char *name)
{
	char directory[PATH_MAX], alias[NAME_MAX + 1];
	struct event *event;
	int err;

	snprintf(directory, sizeof(directory), PERF_COUNTER_DIRECTORY, events->sysfs);
	err = find_alias(alias, directory, name);
	if (err || !*alias)
		return err;
	event = events_append(events, nullptr);
	return event ? read_perf_counter_event(event, directory, alias) : -ENOMEM;
}

/* "imc" and "uncore_imc" both match uncore_imc_0, uncore_imc_1 and so on. */
static bool matches_pmu(const char *pattern, const char *pmu)
{
	size_t length = strlen(pattern);

	if (!fnmatch(pattern, pmu, FNM_CASEFOLD))
		return true;
	if (!strncasecmp(pattern, pmu, length) && pmu[length] == '_' &&
	    !pmu[length + 1 + strspn(pmu + length + 1, "0123456789")])
		return true;
	return !strncmp(pmu, "uncore_", 7) && matches_pmu(pattern, pmu + 7);
}

/* Sets the fields of @event that every event of the PMU at @directory has. */
static int read_pmu_properties(struct event *event, const char *directory)
{
	long type = read_number(-1, "%s/type", directory);
	char cpus[TEXT_SIZE] = "";
	int err = 0;

	if (type < 0)
		return set_error(ENODEV, "cannot read %s/type: %m", directory);
	snprintf(event->pmu, sizeof(event->pmu), "%s", strrchr(directory, '/') + 1);
	event->type = type;
	event->core = read_text(cpus, "%s/cpus", directory) || type == PERF_TYPE_RAW;
	if (event->core || read_text(cpus, "%s/cpumask", directory))
		err = ids_parse_ranges(&event->cpus, cpus);
	if (err == -EINVAL)
		return set_error(EINVAL, "%s gives '%s' as its CPUs", directory, cpus);
	return err;
}

/* In cpu_core/L1-dcache-loads/, @terms is a generic event that is to count on that PMU only. */
static int apply_pmu_terms(struct event *event, const char *terms, const char *directory)
{
	char alias[NAME_MAX + 1];
	struct event generic;

	if (!event->core || !parse_builtin_event(&generic, terms) || !event_is_generic(&generic))
		return apply_terms(event, terms, directory);
	if (find_alias(alias, directory, terms))
		return -ENOMEM;
	if (*alias)
		return apply_terms(event, terms, directory);
	event->config[0] = generic.config[0];
	if (event->cpus.nr)
		event->config[0] |= (u64)event->type << PERF_PMU_TYPE_SHIFT;
	event->type = generic.type;
	return 0;
}

/* Appends an event for each PMU that matches @pattern or, without a @pattern, has @name. */
static int append_pmu_events(struct perfcounter_events *events, const char *pattern,
			     const char *name, const char *terms)
{
	struct strings pmus __cleanup(strings_free) = {};
	int err = read_directory(&pmus, PMU_DIRECTORY, events->sysfs);
	size_t first = events->nr;

	for (size_t i = 0; !err && i < pmus.nr; i++) {
		char directory[PATH_MAX], alias[NAME_MAX + 1];
		struct event *event;

		snprintf(directory, sizeof(directory), PMU_DIRECTORY "/%s", events->sysfs,
			 pmus.items[i]);
		if (!pattern && find_alias(alias, directory, name))
			return -ENOMEM;
		if (pattern ? !matches_pmu(pattern, pmus.items[i]) : !*alias)
			continue;
		event = events_append(events, nullptr);
		if (!event)
			return -ENOMEM;
		event->merge_offset = events->nr - 1 - first;
		event->pmu_typed = pattern;
		err = read_pmu_properties(event, directory) ?:
		      apply_pmu_terms(event, terms, directory);
	}
	return err;
}

int append_by_pmu(struct perfcounter_events *events, const char *pattern, const char *terms)
{
	return append_pmu_events(events, pattern, nullptr, terms);
}

int append_by_alias(struct perfcounter_events *events, const char *alias, const char *terms)
{
	char *all_terms __auto_free = format_string("%s,%s", alias, terms);

	return all_terms ? append_pmu_events(events, nullptr, alias, all_terms) : -ENOMEM;
}

struct visitor {
	visit_name_fn *visit;
	void *context;
};

static int visit_unless_builtin(void *context, const char *name, const char *kind)
{
	const struct visitor *visitor = context;
	struct event builtin;

	if (parse_builtin_event(&builtin, name))
		return 0;
	return visitor->visit(visitor->context, name, kind);
}

int visit_sysfs_names(const char *sysfs, visit_name_fn visit, void *context)
{
	struct strings pmus __cleanup(strings_free) = {};
	struct visitor visitor = { visit, context };
	char directory[PATH_MAX];
	int err;

	snprintf(directory, sizeof(directory), PERF_COUNTER_DIRECTORY, sysfs);
	err = visit_aliases(directory, nullptr, "perf_counter", visit_unless_builtin, &visitor) ?:
	      read_directory(&pmus, PMU_DIRECTORY, sysfs);
	for (size_t i = 0; !err && i < pmus.nr; i++) {
		snprintf(directory, sizeof(directory), PMU_DIRECTORY "/%s", sysfs, pmus.items[i]);
		err = visit_aliases(directory, pmus.items[i], "PMU", visit, context);
	}
	return err;
}

bool pmu_has_alias(const char *sysfs, const char *pmu, const char *alias)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), PMU_DIRECTORY "/%s/events/%s", sysfs, pmu, alias);
	return !access(path, F_OK);
}

void detect_topdown_encoding(struct event *event, const char *sysfs)
{
	u64 config = event->config[0] & 0xffff;
	bool is_metric = (config & TOPDOWN_METRIC_MASK) == TOPDOWN_METRIC_CONFIG;

	if (!event_has_perf_type(event, PERF_TYPE_RAW) ||
	    (config != TOPDOWN_SLOTS_CONFIG && !is_metric))
		return;
	/* On a PMU without slots, the same encodings are ordinary events. */
	if (!pmu_has_alias(sysfs, "cpu", "slots") && !pmu_has_alias(sysfs, "cpu_core", "slots"))
		return;
	event->topdown = true;
	if (!is_metric)
		event->topdown_role = PERFCOUNTER_TOPDOWN_SLOTS;
	else if (config < TOPDOWN_FIRST_LEVEL2_CONFIG)
		event->topdown_role = PERFCOUNTER_TOPDOWN_LEVEL1;
	else
		event->topdown_role = PERFCOUNTER_TOPDOWN_OTHER;
}

static int read_core_pmus(struct core_pmus *pmus, const char *sysfs)
{
	long cpu_type = read_number(-1, PMU_DIRECTORY "/cpu/type", sysfs);
	struct strings names __cleanup(strings_free) = {};
	char cpus[TEXT_SIZE];

	/* A hybrid CPU has no PMU of this name, so the other PMUs need not be read. */
	if (cpu_type >= 0) {
		pmus->pmu[pmus->nr++] = (struct core_pmu){ .name = "cpu", .type = cpu_type };
		return 0;
	}
	if (read_directory(&names, PMU_DIRECTORY, sysfs))
		return -ENOMEM;
	for (size_t i = 0; i < names.nr && pmus->nr < MAX_CORE_PMUS; i++) {
		struct core_pmu *pmu = &pmus->pmu[pmus->nr];

		if (!read_text(cpus, PMU_DIRECTORY "/%s/cpus", sysfs, names.items[i]) || !*cpus)
			continue;
		pmus->nr++;
		snprintf(pmu->name, sizeof(pmu->name), "%s", names.items[i]);
		pmu->type = read_number(0, PMU_DIRECTORY "/%s/type", sysfs, names.items[i]);
		if (ids_parse_ranges(&pmu->cpus, cpus) == -ENOMEM)
			return -ENOMEM;
	}
	return 0;
}

int load_core_pmus(struct perfcounter_events *events)
{
	struct core_pmus *pmus = &events->core_pmus;
	int err = pmus->loaded ? 0 : read_core_pmus(pmus, events->sysfs);

	if (err)
		free_core_pmus(pmus);
	pmus->loaded = !err;
	return err;
}

void free_core_pmus(struct core_pmus *pmus)
{
	while (pmus->nr)
		ids_free(&pmus->pmu[--pmus->nr].cpus);
}
