// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>

#include "analysis/counts.h"
#include "output/output.h"
#include "tests/unit/task_fixture.h"
#include "util/count.h"

static const struct perfcounter_event_info events[NR_FIXTURE_EVENTS] = {
	{
		.name = "task-clock", .unit = "msec", .scale = 1e-6,
		.type = PERF_TYPE_SOFTWARE, .config = { PERF_COUNT_SW_TASK_CLOCK },
	}, {
		.name = "instructions", .unit = "", .scale = 1,
		.type = PERF_TYPE_HARDWARE, .config = { PERF_COUNT_HW_INSTRUCTIONS },
	},
};

static void deliver_record(struct task_fixture *run, const struct mock_record *mock, bool is_lost)
{
	u64 time_running = mock->is_lower_bound ? 0 : mock->ns - mock->missed_ns;
	const struct perfcounter_count counts[NR_FIXTURE_EVENTS] = {
		{ mock->ns, mock->ns, mock->ns },
		{ 1000 * time_running, mock->ns ?: mock->is_lower_bound, time_running },
	};
	struct perfcounter_record record = {
		mock->type, run->now, mock->pid, mock->tid ?: mock->pid, mock->parent_pid,
		mock->parent_tid ?: mock->parent_pid, mock->old_tid, mock->status,
		mock->status_unknown, .counts = counts, .lower_bounds = mock->is_lower_bound,
		.cpu_time = *counts, .cpu_time_is_lower_bound = mock->is_lower_bound,
	};

	memcpy(record.comm, mock->name, strnlen(mock->name, sizeof(record.comm) - 1));
	for (size_t i = 0; mock->type != PERFCOUNTER_RECORD_EXEC && i < NR_FIXTURE_EVENTS; i++)
		count_add(&run->totals[i], &counts[i]);
	if (is_lost)
		run->table.nr_lost_records++;
	else
		task_table_process_record(&run->table, &record);
}

void add_record(struct task_fixture *run, struct mock_record record)
{
	run->now += NSEC_PER_MSEC;
	deliver_record(run, &record, run->drop_records);
}

void add_command_line(struct task_fixture *run, u32 pid, const char *command, const char *cwd)
{
	char *arguments __auto_free = xstrdup(command);

	for (char *separator = arguments; (separator = strchr(separator, '|'));)
		*separator++ = '\0';
	task_table_process_record(&run->table, &(struct perfcounter_record){
		PERFCOUNTER_RECORD_COMMAND_LINE, run->now, pid, pid,
		.arguments = arguments, .arguments_size = strlen(command) + 1, .cwd = cwd,
	});
}

void add_fork(struct task_fixture *run, u32 parent_pid, u32 pid, const char *name)
{
	add_record(run, (struct mock_record){
		PERFCOUNTER_RECORD_FORK, pid, .parent_pid = parent_pid, .name = name
	});
}

void add_exit(struct task_fixture *run, u32 pid, const char *name, u64 ns)
{
	add_record(run, (struct mock_record){
		PERFCOUNTER_RECORD_EXIT, pid, .parent_pid = 1, .name = name, .ns = ns
	});
}

void add_build_records(struct task_fixture *run, size_t nr)
{
	add_fork(run, 100, 101, "sh");
	for (u32 pid = 200; pid < 200 + nr; pid += 4) {
		add_fork(run, 101, pid, "make");
		add_fork(run, pid, pid + 1, "sh");
		add_fork(run, pid + 1, pid + 2, "gcc");
		add_exit(run, pid + 2, "cc1", 800000);
		add_fork(run, pid + 1, pid + 3, "gcc");
		add_exit(run, pid + 3, "as", 100000);
		add_exit(run, pid + 1, "gcc", 60000);
		add_exit(run, pid, "sh", 40000);
	}
	add_exit(run, 101, "make", 5000000);
	add_exit(run, 100, "sh", 1000);
}

static void add_scan(struct task_fixture *run, const struct mock_record *live_tasks, size_t nr_live)
{
	deliver_record(run, &(struct mock_record){ PERFCOUNTER_RECORD_SCAN, .name = "" }, false);
	for_each(task, live_tasks, nr_live) {
		struct mock_record record = *task;

		record.type = PERFCOUNTER_RECORD_LIVE;
		deliver_record(run, &record, false);
	}
}

void task_fixture_init(struct task_fixture *run)
{
	*run = (struct task_fixture){ .table.nr_events = NR_FIXTURE_EVENTS };
	add_scan(run, &(struct mock_record){ .pid = 100, .parent_pid = 99, .name = "sh" }, 1);
}

void finish_run(struct task_fixture *run, const struct mock_record *live_tasks, size_t nr_live)
{
	struct event_total totals[NR_FIXTURE_EVENTS];

	add_scan(run, live_tasks, nr_live);
	for (size_t i = 0; i < NR_FIXTURE_EVENTS; i++)
		totals[i] = (struct event_total){
			&events[i], run->totals[i], scale_count(&run->totals[i])
		};
	run->now += NSEC_PER_MSEC;
	task_table_finish(&run->table, run->totals, 0, run->now);
	profile_build(&run->profile, &run->table, totals);
}

void task_fixture_free(struct task_fixture *run)
{
	profile_free(&run->profile);
	task_table_free(&run->table);
	free(run->text);
}

static void write_timeline(const struct task_fixture *run, const struct timeline_format *format,
			   FILE *out)
{
	struct timeline_layout layout;

	timeline_layout_build(&layout, &run->profile, &run->table, format->max_bars);
	format->write(out, &layout, "a <b> & \"c\"");
	timeline_layout_free(&layout);
}

void write_view(const struct task_fixture *run, enum view view, FILE *out)
{
	struct output output = {
		.file = out, .separator = view == VIEW_CSV ? "," : nullptr, .group_digits = true
	};
	struct process_tree tree;

	if (view == VIEW_TREE) {
		process_tree_build(&tree, &run->profile, true);
		print_process_tree(&output, &tree);
		process_tree_free(&tree);
	} else if (view == VIEW_CSV || view == VIEW_JSON) {
		print_process_records(&output, &run->profile);
	} else {
		write_timeline(run, view == VIEW_SVG ? &svg_format : &trace_event_format, out);
	}
}

const char *render_view(struct task_fixture *run, enum view view)
{
	size_t size;
	FILE *out;

	free(run->text);
	out = open_memstream(&run->text, &size);
	write_view(run, view, out);
	fclose(out);
	return run->text;
}
