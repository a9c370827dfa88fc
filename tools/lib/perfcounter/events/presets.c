// SPDX-License-Identifier: GPL-2.0
/* The sysfs events of each enum perfcounter_preset. */
#include "events/internal.h"

#define LEVEL1_ALIASES \
	"topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"
#define LEVEL2_ALIASES \
	"topdown-heavy-ops", "topdown-br-mispredict", "topdown-fetch-lat", "topdown-mem-bound"

/* Each list ends with nullptr. The more detailed lists come first. */
static const struct topdown_list {
	int level;
	const char *aliases[10];
} topdown_lists[] = {
	{ 2, { "slots", LEVEL1_ALIASES, LEVEL2_ALIASES } },
	{ 1, { "slots", LEVEL1_ALIASES } },
	{ 1, { LEVEL1_ALIASES } },
	{ 1, { "topdown-total-slots", "topdown-slots-issued", "topdown-slots-retired",
	       "topdown-fetch-bubbles", "topdown-recovery-bubbles" } },
};

/* Returns the first list up to @level whose every event @pmu has, or nullptr. */
static const struct topdown_list *find_topdown_list(const char *sysfs, const char *pmu, int level)
{
	for_each(list, topdown_lists, ARRAY_SIZE(topdown_lists)) {
		const char *const *alias = list->aliases;

		while (*alias && pmu_has_alias(sysfs, pmu, *alias))
			alias++;
		if (!*alias && list->level <= level)
			return list;
	}
	return nullptr;
}

static int append_pmu_alias(struct perfcounter_events *events, const char *pmu, const char *alias)
{
	char name[128];

	snprintf(name, sizeof(name), "%s/%s/", pmu, alias);
	return perfcounter_events_parse(events, name);
}

static int append_topdown_group(struct perfcounter_events *events, const char *pmu,
				const struct topdown_list *list)
{
	for (size_t i = 0; list->aliases[i]; i++) {
		int err = append_pmu_alias(events, pmu, list->aliases[i]);

		if (err)
			return err;
		events->event[events->nr - 1].grouped = i > 0;
	}
	return 0;
}

static int append_topdown_events(struct perfcounter_events *events, int level,
				 const struct perfcounter_resolve_options *options)
{
	struct pmu_selection selection;
	int err = select_core_pmus(&selection, events, options);
	bool has_level = false;

	for (size_t i = 0; !err && i < events->core_pmus.nr; i++) {
		const char *pmu = events->core_pmus.pmu[i].name;
		const struct topdown_list *list = find_topdown_list(events->sysfs, pmu, level);

		if (!list || !(selection.selected_mask & BIT(i)))
			continue;
		err = append_topdown_group(events, pmu, list);
		has_level |= list->level == level;
	}
	if (err || has_level)
		return err;
	return set_error(ENOENT, "--topdown needs the level %d events, such as '%s', %s", level,
			 level == 1 ? "topdown-retiring" : "topdown-heavy-ops",
			 "and no core PMU has them");
}

/* Appends @alias of the first PMU that has it. It may be missing if @required_by is nullptr. */
static int append_first_alias(struct perfcounter_events *events, const char *alias,
			      const char *required_by)
{
	struct perfcounter_events found __cleanup(events_clear) = { .sysfs = events->sysfs };
	int err = append_by_alias(&found, alias, "");

	if (!err && found.nr)
		return append_pmu_alias(events, found.event->pmu, alias);
	if (!err && required_by)
		return set_error(ENOENT, "%s needs the event '%s', and no PMU has it", required_by,
				 alias);
	return err;
}

static int append_preset(struct perfcounter_events *events, enum perfcounter_preset preset,
			 const struct perfcounter_resolve_options *options)
{
	const char *transaction = "-T (--transaction)", *smi_cost = "--smi-cost";

	switch (preset) {
	case PERFCOUNTER_PRESET_TOPDOWN_LEVEL1:
		return append_topdown_events(events, 1, options);
	case PERFCOUNTER_PRESET_TOPDOWN_LEVEL2:
		return append_topdown_events(events, 2, options);
	case PERFCOUNTER_PRESET_TRANSACTION:
		/* A CPU can have RTM without HLE, and then lacks el-start. */
		return perfcounter_events_parse(events, "task-clock,instructions,cycles") ?:
		       append_first_alias(events, "cycles-t", transaction) ?:
		       append_first_alias(events, "tx-start", transaction) ?:
		       append_first_alias(events, "el-start", nullptr) ?:
		       append_first_alias(events, "cycles-ct", transaction);
	case PERFCOUNTER_PRESET_SMI_COST:
		return append_first_alias(events, "aperf", smi_cost) ?:
		       append_first_alias(events, "smi", smi_cost) ?:
		       perfcounter_events_parse(events, "cycles");
	}
	return set_error(EINVAL, "unknown preset %d", preset);
}

int perfcounter_events_add_preset(struct perfcounter_events *events, enum perfcounter_preset preset,
				  const struct perfcounter_resolve_options *options)
{
	size_t first = events->nr, last_list_index = events->last_list_index;
	int err = append_preset(events, preset, options);

	events->last_list_index = last_list_index;
	if (err)
		events_truncate(events, first);
	return err;
}
