// SPDX-License-Identifier: GPL-2.0
/* From task records to the process records of -x and -j, and to the counts of --per-thread. */
#include <signal.h>

#include "tests/unit/task_fixture.h"
#include "tests/unit/unit.h"

static const char *finish_and_render_csv(struct task_fixture *run)
{
	add_exit(run, 100, "sh", 1);
	finish_run(run, nullptr, 0);
	return render_view(run, VIEW_CSV);
}

TEST(process_records_in_each_format)
{
	struct task_fixture run;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "sh");
	ADD_RECORD(&run, EXEC, 101, .name = "cc1");
	ADD_RECORD(&run, EXIT, 101, .name = "cc1", .status = 3 << 8, .ns = 2500000);
	CHECK_CONTAINS(finish_and_render_csv(&run),
		       "process,1,,100,99,sh,0.000000000,0.004000000,1,exited,0,,t");
	CHECK_CONTAINS(run.text, ",task-clock,0.000001,2.500001,instructions,1000,2500001000\n");
	CHECK_CONTAINS(run.text, "\nprocess,2,1,101,100,cc1,0.001000000,0.002000000,1,exited,3,,t");

	render_view(&run, VIEW_JSON);
	CHECK_CONTAINS(run.text,
		       "\n{\"process\" : 2, \"parent\" : 1, \"pid\" : 101, \"ppid\" : 100, ");
	CHECK_CONTAINS(run.text, " \"cc1\", \"start\" : 0.001000000, \"duration\" : 0.002000000, ");
	CHECK_CONTAINS(run.text,
		       " \"threads\" : 1, \"state\" : \"exited\", \"status\" : 3, \"own\" ");
	CHECK_CONTAINS(run.text,
		       " \"own\" : {\"task-clock\" : 0.000001, \"instructions\" : 1000}, ");
	CHECK_CONTAINS(run.text,
		       " \"subtree\" : {\"task-clock\" : 2.500001, \"instructions\" : 25");
	task_fixture_free(&run);
}

TEST(tasks_reused_pid_is_another_process)
{
	struct task_fixture run;
	const char *csv;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "sh");
	add_exit(&run, 101, "first", 10);
	add_fork(&run, 100, 101, "sh");
	add_fork(&run, 101, 102, "sh");
	ADD_RECORD(&run, EXIT, 102, .name = "child", .status = SIGKILL, .ns = 5);
	add_exit(&run, 101, "second", 20);
	csv = finish_and_render_csv(&run);
	CHECK_CONTAINS(csv, ",2,1,101,100,first,0.001000000,0.001000000,1,exited,0,,");
	CHECK_CONTAINS(csv, ",3,1,101,100,second,0.003000000,0.003000000,1,exited,0,,");
	CHECK_CONTAINS(csv, ",4,3,102,101,child,0.004000000,0.001000000,1,killed,9,,");
	CHECK_CONTAINS(csv, "instructions,20000,25000\n");
	task_fixture_free(&run);
}

TEST(tasks_exec_from_a_thread_is_the_same_process)
{
	struct task_fixture run;

	task_fixture_init(&run);
	ADD_RECORD(&run, FORK, 100, 101, 100, .name = "sh");
	add_exit(&run, 100, "sh", 10);
	ADD_RECORD(&run, LEADER, 100, .old_tid = 101, .name = "sh");
	ADD_RECORD(&run, EXEC, 100, .name = "next");
	add_fork(&run, 100, 101, "next");
	add_exit(&run, 101, "child", 300);
	add_exit(&run, 100, "next", 20);
	finish_run(&run, nullptr, 0);
	CHECK_EQ(run.profile.nr_processes, 2);
	CHECK_EQ(run.table.nr_threads, 3);
	CHECK_CONTAINS(render_view(&run, VIEW_CSV),
		       ",1,,100,99,next,0.000000000,0.007000000,2,exited,0,,task-clock,0.000030,0.000330,");
	task_fixture_free(&run);
}

TEST(tasks_thread_name_is_not_the_process_name)
{
	struct task_fixture run;

	task_fixture_init(&run);
	ADD_RECORD(&run, FORK, 100, 101, 100, .name = "sh");
	add_exit(&run, 100, "main", 1);
	ADD_RECORD(&run, EXIT, 100, 101, .name = "worker", .status = 7 << 8, .ns = 2);
	finish_run(&run, nullptr, 0);
	CHECK_CONTAINS(render_view(&run, VIEW_CSV), ",main,0.000000000,0.003000000,2,exited,7,");
	CHECK_STR(run.table.thread[1].name, "worker");
	task_fixture_free(&run);
}

TEST(tasks_orphaned_running_and_detached)
{
	struct mock_record alive = { .pid = 102, .parent_pid = 1, .name = "daemon", .ns = 40 };
	struct task_fixture run;
	const char *csv;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "sh");
	add_fork(&run, 101, 102, "sh");
	ADD_RECORD(&run, DETACH, 101, .name = "", .ns = 7);
	add_exit(&run, 100, "sh", 1);
	finish_run(&run, &alive, 1);
	csv = render_view(&run, VIEW_CSV);
	CHECK_CONTAINS(csv,
		       ",2,1,101,100,sh,0.001000000,0.002000000,1,detached,,,task-clock,0.000007,");
	CHECK_CONTAINS(csv,
		       ",3,2,102,101,daemon,0.002000000,0.003000000,1,running,,,task-clock,0.000040");
	CHECK_EQ(run.profile.nr_processes, 3);
	task_fixture_free(&run);
}

TEST(tasks_existing_child_can_precede_its_parent)
{
	struct mock_record alive[] = {
		{ .pid = 300, .parent_pid = 200, .name = "worker", .ns = 3 },
		{ .pid = 200, .parent_pid = 1, .name = "server", .ns = 2 },
	};
	struct task_fixture run;

	task_fixture_init(&run);
	add_fork(&run, 300, 400, "worker");
	add_exit(&run, 400, "job", 4);
	finish_run(&run, alive, ARRAY_SIZE(alive));
	CHECK_CONTAINS(render_view(&run, VIEW_CSV), "\nprocess,2,,200,1,server,");
	CHECK_CONTAINS(run.text, "\nprocess,3,2,300,200,worker,");
	CHECK_CONTAINS(run.text, "\nprocess,4,3,400,300,job,");
	CHECK_EQ(profile_get_subtree(&run.profile, 1)->value, 9);
	task_fixture_free(&run);
}

TEST(tasks_exit_record_overrides_an_earlier_live_record)
{
	const struct perfcounter_count counts[NR_FIXTURE_EVENTS] = { { 5, 5, 5 } };
	const struct perfcounter_record scan = { PERFCOUNTER_RECORD_SCAN };
	const struct perfcounter_record live = {
		PERFCOUNTER_RECORD_LIVE, 0, 101, 101, .counts = counts
	};
	struct task_fixture run;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "sh");
	task_table_process_record(&run.table, &scan);
	add_exit(&run, 101, "done", 9);
	task_table_process_record(&run.table, &live);
	/* The next scan can still find the task that has exited. */
	task_table_process_record(&run.table, &scan);
	task_table_process_record(&run.table, &live);
	CHECK_EQ(run.table.nr_threads, 2);
	CHECK_EQ(task_table_get_counts(&run.table, 1)->value, 9);

	/* The record does not apply to the next task with that id either. */
	add_fork(&run, 100, 101, "sh");
	task_table_process_record(&run.table, &live);
	CHECK_EQ(task_table_get_counts(&run.table, 2)->value, 0);
	task_fixture_free(&run);
}

TEST(tasks_detached_before_counting_have_missing_counts)
{
	struct task_fixture run;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "=1+1");
	ADD_RECORD(&run, DETACH, 101, .name = "");
	add_exit(&run, 100, "sh", 1);
	finish_run(&run, nullptr, 0);
	CHECK_CONTAINS(render_view(&run, VIEW_CSV),
		       ",detached,,,task-clock,<not counted>,<not counted>,");
	CHECK_CONTAINS(render_view(&run, VIEW_CSV), ",101,100,'=1+1,");
	CHECK_CONTAINS(render_view(&run, VIEW_JSON), "\"own\" : {\"task-clock\" : null");
	CHECK_CONTAINS(render_view(&run, VIEW_TRACE), "\"own\" : {\"task-clock\" : null");
	CHECK_CONTAINS(render_view(&run, VIEW_TREE), "<not counted>");
	CHECK_CONTAINS(render_view(&run, VIEW_SVG), "not counted");
	task_fixture_free(&run);
}

TEST(tasks_lost_records_preserve_the_total)
{
	struct task_fixture run;
	const char *csv;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "no-exit");
	add_fork(&run, 100, 102, "reused");
	run.drop_records = true;
	add_exit(&run, 101, "no-exit", 200);
	add_exit(&run, 102, "reused", 30);
	add_fork(&run, 100, 103, "sh");
	run.drop_records = false;
	add_fork(&run, 100, 102, "sh");
	add_exit(&run, 102, "again", 4);
	ADD_RECORD(&run, EXIT, 103, .parent_pid = 100, .name = "no-fork", .ns = 5000);
	csv = finish_and_render_csv(&run);
	CHECK_CONTAINS(csv,
		       ",no-exit,0.001000000,,1,lost,,,task-clock,<not counted>,<not counted>,");
	CHECK_CONTAINS(csv, ",reused,0.002000000,,1,lost,");
	CHECK_CONTAINS(csv, ",4,1,102,100,again,");
	CHECK_CONTAINS(csv, ",5,1,103,100,no-fork,");
	CHECK_CONTAINS(csv,
		       ",6,,,,(unattributed),,,,unattributed,,3,task-clock,0.000230,0.000230,");
	CHECK_CONTAINS(render_view(&run, VIEW_TREE), " 3 records were lost");
	CHECK_CONTAINS(render_view(&run, VIEW_SVG), ">3 records were lost");
	CHECK_CONTAINS(render_view(&run, VIEW_TRACE), "\"lost\":3}");
	task_fixture_free(&run);
}

TEST(tasks_multiplexed_rows_add_up_to_the_scaled_total)
{
	struct task_fixture run;

	task_fixture_init(&run);
	for (u32 pid = 101; pid < 104; pid++)
		add_fork(&run, 100, pid, "sh");
	ADD_RECORD(&run, EXIT, 101, .name = "always", .ns = 100);
	ADD_RECORD(&run, EXIT, 102, .name = "half", .ns = 1000, .missed_ns = 500);
	ADD_RECORD(&run, EXIT, 103, .name = "never", .ns = 30, .missed_ns = 30);
	CHECK_CONTAINS(finish_and_render_csv(&run),
		       "0.000030,instructions,<not counted>,<not counted>\n");
	CHECK_CONTAINS(render_view(&run, VIEW_JSON), "\"instructions\" : null}");
	CHECK_EQ(profile_get_own(&run.profile, 1)[1].value, 100000);
	CHECK(llabs((long long)profile_get_own(&run.profile, 2)[1].value - 1000000) <= 1);
	CHECK_EQ(profile_get_subtree(&run.profile, 0)[1].value +
		 profile_get_own(&run.profile, 4)[1].value, 1131000);
	task_fixture_free(&run);
}

TEST(thread_counts_drop_exited_threads_after_one_read)
{
	struct perfcounter_event_info event[] = { { .per_task = true }, {}, { .per_task = true } };
	struct perfcounter_raw_count counts[] = { {}, { { 7 }, true }, {} };
	const struct perfcounter_raw_counts totals = { nullptr, 1, ARRAY_SIZE(counts), counts };
	const struct event_list events = { event, ARRAY_SIZE(event) };
	struct thread_counts threads = {};
	const struct perfcounter_raw_counts *raw = &threads.raw;
	struct task_fixture run;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "sh");
	add_fork(&run, 100, 102, "sh");
	add_exit(&run, 101, "done", 9);
	thread_counts_begin_read(&threads, &totals);
	thread_counts_end_read(&threads, &run.table, &events);
	if (CHECK_EQ(raw->nr_scopes, 3)) {
		CHECK_STR(raw->scopes[1].comm, "done");
		CHECK_EQ(raw->counts[3].count.value, 9);
		CHECK_EQ(raw->counts[5].count.value, 9000);
		/* Only the first thread has the event that task records lack. */
		CHECK_EQ(raw->counts[1].count.value, 7);
		CHECK(raw->counts[1].present && !raw->counts[4].present);
	}

	thread_counts_begin_read(&threads, &totals);
	thread_counts_end_read(&threads, &run.table, &events);
	if (CHECK_EQ(raw->nr_scopes, 2))
		CHECK(raw->scopes[1].id == 102 && raw->scopes[1].index == 2);
	thread_counts_free(&threads);
	task_fixture_free(&run);
}
