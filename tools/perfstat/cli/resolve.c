// SPDX-License-Identifier: GPL-2.0
/* The combined meaning of the options: conflicts, defaults, the target and the event list. */
#include "cli/options.h"
#include "util/file.h"

constexpr u64 DEFAULT_COMPARISON_RUNS = 10;

static bool has_cgroups(const struct event_options *options)
{
	return options->cgroups.nr || options->cgroup_patterns;
}

/* Returns the cgroup of -G if it is the same for all events, or else nullptr. */
static const char *get_only_cgroup(const struct event_options *options)
{
	for_each(name, options->cgroups.items, options->cgroups.nr)
		if (!**name || strcmp(*name, *options->cgroups.items))
			return nullptr;
	return options->cgroups.nr ? *options->cgroups.items : nullptr;
}

static int check_conflicts(const struct options *options)
{
	const struct session_options *session = &options->session;
	const struct workload_options *workload = &session->workload;
	const struct timing_options *timing = &session->timing;
	const struct output_options *output = &session->output;
	const struct event_options *events = &options->events;
	enum aggr_mode mode = session->aggr.mode;
	bool tasks = session->target.type == PERFCOUNTER_TARGET_TASKS;
	bool cpus = session->target.all_cpus || options->cpu_list, cgroups = has_cgroups(events);
	bool profile = is_profile_requested(&session->profile), per_thread = mode == AGGR_THREAD;
	bool repeated = workload->nr_runs != 1, compared = workload->compare_command.nr;
	const struct {
		bool is_violated;
		const char *message;
	} rules[] = {
		{ output->json && output->separator, "give -j or -x, not both" },
		{ output->separator && strpbrk(output->separator, "\"\n"),
		  "-x cannot separate fields with a quote or a newline" },
		{ output->path && output->log_fd != NOT_GIVEN, "give -o or --log-fd, not both" },
		{ events->all_user && events->all_kernel,
		  "give --all-user or --all-kernel, not both" },
		{ events->cgroups.nr && events->cgroup_patterns,
		  "give -G or --for-each-cgroup, not both" },
		{ tasks && cgroups, "-p and -t cannot be combined with -G or --for-each-cgroup" },
		{ mode >= AGGR_CPU && !cpus, "-A and rows by topology need -a or -C" },
		{ per_thread && (options->cpu_list || cgroups),
		  "--per-thread cannot go with -C or -G" },
		{ timing->interval && timing->interval < NSEC_PER_MSEC,
		  "-I must be at least 1 ms" },
		{ timing->interval_count && !timing->interval, "--interval-count needs -I" },
		{ timing->interval_count && timing->timeout && workload->command,
		  "--interval-count lets the command finish, and --timeout ends it; give one" },
		{ (repeated || workload->nr_warmup_runs) && !workload->command &&
		  !timing->timeout && !timing->interval_count,
		  "-r, --warmup and --vs need a command to run" },
		{ repeated && profile,
		  "--tree and --timeline show one run; leave out -r and --vs" },
		{ repeated && per_thread && session->target.type == PERFCOUNTER_TARGET_COMMAND,
		  "--per-thread shows one run of a command; with -r it needs -p, -t or -a" },
		{ session->report.show_run_times && (workload->nr_runs < 2 || compared),
		  "--table needs -r 2 or more, without --vs" },
		{ session->report.metric_only && (workload->nr_runs > 1 || per_thread),
		  "--metric-only works only without -r, --vs and --per-thread" },
		{ profile && cgroups && !get_only_cgroup(events),
		  "--tree and --timeline show one cgroup; give -G one name" },
		{ profile && ((cpus && !cgroups) || options->cpu_list || mode || events->no_events),
		  "--tree and --timeline need a command, -p or -G, without -a, -C, -n or --per-*" },
		{ session->target.descendants && !session->target.pids.nr,
		  "--descendants needs -p" },
		{ session->target.descendants && session->target.no_inherit,
		  "give --descendants or -i, not both" },
		{ compared && (!workload->command || tasks || timing->interval || mode),
		  "--vs compares two commands' totals, without -p, -t, -I, -A or --per-*" },
		{ compared && workload->nr_runs < 2,
		  "--vs needs -r 2 or more, to tell change from noise" },
	};

	for_each(rule, rules, ARRAY_SIZE(rules))
		if (rule->is_violated)
			return print_error("%s", rule->message);
	return 0;
}

/* Without a @cpu_list, selects the online CPUs. */
static int select_cpus(struct target_options *target, const char *cpu_list)
{
	struct ids online __cleanup(ids_free) = {};
	char text[TEXT_SIZE];

	if (!read_text(text, "%s/devices/system/cpu/online", target->sysfs))
		return print_error("cannot read %s/devices/system/cpu/online: %m", target->sysfs);
	if (ids_parse_ranges(&target->cpus, cpu_list ?: text) || !target->cpus.nr)
		return print_error("'%s' is not a list of CPUs such as 0,2-3", cpu_list ?: text);
	exit_if_enomem(ids_parse_ranges(&online, text));
	for_each(cpu, target->cpus.id, target->cpus.nr)
		if (!ids_contain(&online, *cpu))
			return print_error("CPU %d is not online; these are: %s", *cpu, text);
	target->all_cpus = !cpu_list;
	return 0;
}

static bool has_only_uncore_events(const struct perfcounter_events *events)
{
	bool has_uncore = false;

	for (size_t i = 0; i < perfcounter_events_get_count(events); i++) {
		struct perfcounter_event_info event = perfcounter_events_describe(events, i);

		if (!event.uncore && event.name_space != PERFCOUNTER_NAMESPACE_TIME)
			return false;
		has_uncore |= event.uncore;
	}
	return has_uncore;
}

static enum perfcounter_target select_target(struct options *options,
					     const struct perfcounter_events *events)
{
	struct target_options *target = &options->session.target;

	if (target->pids.nr || target->tids.nr) {
		const char *warning = "-p or -t selects the target; ignoring -a and -C";

		if (target->all_cpus || options->cpu_list)
			exit_if_enomem(strings_add(&options->warnings, warning));
		free(options->cpu_list);
		options->cpu_list = nullptr;
		target->all_cpus = false;
		return PERFCOUNTER_TARGET_TASKS;
	}
	if (options->cpu_list)
		return PERFCOUNTER_TARGET_CPUS;
	target->all_cpus |= !options->session.workload.command || has_cgroups(&options->events) ||
			    has_only_uncore_events(events);
	if (!target->all_cpus)
		return PERFCOUNTER_TARGET_COMMAND;
	return options->session.aggr.mode == AGGR_THREAD ? PERFCOUNTER_TARGET_ALL_THREADS :
							   PERFCOUNTER_TARGET_CPUS;
}

/* If several modes are requested, perf stat uses -A, and otherwise the finest. */
static enum aggr_mode select_aggr_mode(unsigned int mask)
{
	if (mask & BIT(AGGR_CPU))
		return AGGR_CPU;
	return mask ? __builtin_ctz(mask) : AGGR_GLOBAL;
}

/* Each script gets its own shell, and the first one that fails ends the sequence. */
static char *join_scripts(const struct strings *scripts)
{
	char *command = nullptr;

	if (scripts->nr == 1)
		return xstrdup(*scripts->items);
	for_each(script, scripts->items, scripts->nr) {
		char *quoted __auto_free = quote_for_shell(*script);
		char *prefix __auto_free = command;

		command = xasprintf("%s%s/bin/sh -c %s", prefix ?: "", prefix ? " && " : "",
				    quoted);
	}
	return command;
}

static char *format_title(const struct options *options)
{
	const struct target_options *target = &options->session.target;
	const struct ids *ids = target->pids.nr ? &target->pids : &target->tids;
	char *title, *end;

	if (target->all_cpus)
		return xstrdup("system wide");
	if (options->cpu_list)
		return xasprintf("CPU(s) %s", options->cpu_list);
	if (!ids->nr)
		return argv_join(options->session.workload.command);
	title = xcalloc(ids->nr, sizeof(",2147483647"));
	end = title;
	for (size_t i = 0; i < ids->nr; i++)
		end += sprintf(end, "%s%d", i ? "," : "", ids->id[i]);
	return title;
}

static void resolve_report_options(struct options *options)
{
	const struct workload_options *workload = &options->session.workload;
	const struct target_options *target = &options->session.target;
	struct report_options *report = &options->session.report;

	report->title = format_title(options);
	report->title_prefix = target->pids.nr ? "process id " :
			       target->tids.nr ? "thread id " : "";
	if (workload->compare_command.nr) {
		report->compared_commands[0] = argv_join(workload->command);
		report->compared_commands[1] = argv_join(workload->compare_command.items);
	}
	report->repeated = workload->nr_runs > 1;
	report->show_cpu_times = target->type == PERFCOUNTER_TARGET_COMMAND;
	report->show_cgroups = has_cgroups(&options->events);
	report->line_per_cgroup = options->events.cgroup_patterns;
}

/* This and the next function return 0 or an error of libperfcounter. */
static int add_preset_events(const struct event_options *options, struct perfcounter_events *events,
			     const struct perfcounter_resolve_options *resolve)
{
	int err = 0;

	if (options->transaction)
		err = perfcounter_events_add_preset(events, PERFCOUNTER_PRESET_TRANSACTION,
						    resolve);
	if (!err && options->smi_cost)
		err = perfcounter_events_add_preset(events, PERFCOUNTER_PRESET_SMI_COST, resolve);
	if (err || (!options->topdown && !options->topdown_level))
		return err;
	if (options->topdown_level > 1)
		return perfcounter_events_add_preset(events, PERFCOUNTER_PRESET_TOPDOWN_LEVEL2,
						     resolve);
	return perfcounter_events_add_preset(events, PERFCOUNTER_PRESET_TOPDOWN_LEVEL1, resolve);
}

static int add_default_events(struct options *options, struct perfcounter_events *events)
{
	static const struct {
		unsigned int detail_level;
		const char *list;
	} defaults[] = {
		{ 0, "context-switches,cpu-migrations,page-faults" },
		{ 0, "cycles,instructions,branches,branch-misses" },
		{ 1, "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses" },
		{ 2, "L1-icache-loads,L1-icache-load-misses" },
		{ 2, "dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses" },
		{ 3, "L1-dcache-prefetches,L1-dcache-prefetch-misses" },
	};
	const char *clock = options->session.target.cpus.nr ? "cpu-clock" : "task-clock";
	bool has_events = perfcounter_events_get_count(events);
	int err = has_events ? 0 : perfcounter_events_parse(events, clock);
	u64 detail_level = options->events.detail_level;

	for_each(entry, defaults, ARRAY_SIZE(defaults))
		if (entry->detail_level ? entry->detail_level <= detail_level : !has_events)
			err = err ?: perfcounter_events_parse(events, entry->list);
	options->session.profile.events_selected = has_events || detail_level;
	return err;
}

/* With @for_cgroup_tasks, the events are resolved for tasks, whatever the target. */
static int resolve_events(struct options *options, struct perfcounter_events *events,
			  bool for_cgroup_tasks)
{
	const struct session_options *session = &options->session;
	const struct event_options *selection = &options->events;
	const struct perfcounter_resolve_options resolve = {
		.cpus = session->target.cpus.id,
		.nr_cpus = for_cgroup_tasks ? 0 : session->target.cpus.nr,
		.cpu_type = selection->cpu_type,
		.mode = selection->all_user ? PERFCOUNTER_MODE_USER :
			selection->all_kernel ? PERFCOUNTER_MODE_KERNEL : PERFCOUNTER_MODE_AS_TYPED,
		.group_all = selection->group_all,
		.split_pmus = selection->no_merge || session->aggr.mode == AGGR_CPU,
		.split_core_pmus = is_profile_requested(&session->profile),
		.merge_core_pmus = selection->hybrid_merge,
		.cgroups = selection->cgroups.items,
		.nr_cgroups = for_cgroup_tasks ? 0 : selection->cgroups.nr,
		.cgroup_patterns = selection->cgroup_patterns,
	};
	int err = 0;

	if (!selection->no_events && selection->topdown_level > 2)
		return print_error("--td-level must be 1 or 2, not %" PRIu64 ": %s",
				   selection->topdown_level, "sysfs has no deeper events");
	if (!selection->no_events)
		err = add_preset_events(selection, events, &resolve) ?:
		      add_default_events(options, events);
	return check_library_result(err ?: perfcounter_events_resolve(events, &resolve));
}

static int create_cgroup_task_events(struct options *options)
{
	struct profile_options *profile = &options->session.profile;

	profile->cgroup = get_only_cgroup(&options->events);
	profile->cgroup_task_events =
		exit_if_null(perfcounter_events_new(options->session.target.sysfs));
	for_each(argument, options->events.arguments, options->events.nr_arguments)
		if (check_library_result(argument->apply(profile->cgroup_task_events,
							 argument->text)))
			return -1;
	return resolve_events(options, profile->cgroup_task_events, true);
}

int options_resolve(struct options *options, struct perfcounter_events *events)
{
	struct session_options *session = &options->session;
	struct workload_options *workload = &session->workload;
	bool has_profile = is_profile_requested(&session->profile);

	session->aggr.mode = select_aggr_mode(options->aggr_mode_mask);
	session->target.type = select_target(options, events);
	workload->pre_hook = join_scripts(&options->pre_scripts);
	workload->post_hook = join_scripts(&options->post_scripts);
	if (workload->nr_runs == NOT_GIVEN)
		workload->nr_runs = workload->compare_command.nr ? DEFAULT_COMPARISON_RUNS : 1;
	if (session->output.separator && !strcmp(session->output.separator, "\\t"))
		session->output.separator = "\t";
	if (check_conflicts(options))
		return -1;
	resolve_report_options(options);
	session->target.descendants |= has_profile && session->target.pids.nr &&
				       !session->target.no_inherit;

	if (session->target.type == PERFCOUNTER_TARGET_CPUS) {
		if (select_cpus(&session->target, options->cpu_list))
			return -1;
		if (options->events.no_merge && !session->aggr.mode && !has_profile &&
		    !workload->compare_command.nr)
			session->aggr.mode = AGGR_CPU;
	}
	if (resolve_events(options, events, false))
		return -1;
	if (has_profile && has_cgroups(&options->events))
		return create_cgroup_task_events(options);
	return 0;
}
