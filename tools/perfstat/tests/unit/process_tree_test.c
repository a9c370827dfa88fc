// SPDX-License-Identifier: GPL-2.0
/* The tables of --tree. */
#include "tests/unit/task_fixture.h"
#include "tests/unit/unit.h"

/* Returns the table with each sequence of spaces reduced to one. */
static const char *finish_and_render_tree(struct task_fixture *run)
{
	char *to;

	finish_run(run, nullptr, 0);
	render_view(run, VIEW_TREE);
	to = run->text;
	for (const char *from = run->text; *from; from++)
		if (from[0] != ' ' || from[1] != ' ')
			*to++ = *from;
	*to = '\0';
	return run->text;
}

TEST(tree_of_few_processes_is_not_collapsed)
{
	struct task_fixture run;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "sh");
	add_fork(&run, 101, 102, "sh");
	add_fork(&run, 100, 103, "sh");
	add_exit(&run, 102, "cat", 0);
	add_exit(&run, 101, "cat", 750000);
	add_exit(&run, 103, "cat", 250000);
	add_exit(&run, 100, "sh", 0);
	CHECK_CONTAINS(finish_and_render_tree(&run),
		       " sh ? 100 0.000 0.007 0.004 0.00 1.00 0 1,000,000,000 100.0% ##########\n"
		       " |- cat ? 101 0.001 0.004 - 0.75 0.75 750,000,000 750,000,000 75.0% ########\n"
		       " | `- cat ? 102 0.002 0.002 - 0.00 0.00 0 0 0.0%\n"
		       " `- cat ? 103 0.003 0.003 0.003 0.25 0.25 250,000,000 250,000,000 25.0% ###\n"
		       " total of 4 1.00 1,000,000,000\n");
	CHECK_CONTAINS(run.text,
		       "\n cat x 3 1.00 1,000,000,000 100.0% ##########\n sh 0.00 0 0.0%\n");
	task_fixture_free(&run);
}

TEST(tree_of_a_build_is_collapsed_by_name)
{
	struct task_fixture run;

	task_fixture_init(&run);
	add_build_records(&run, 10000);
	CHECK_CONTAINS(finish_and_render_tree(&run), "\n `- make ? 101 ");
	CHECK_CONTAINS(run.text, "\n `- gcc x 2,500 - 0.003 <=0.005 7.500 150.00 2,400.00 ");
	CHECK_CONTAINS(run.text, "\n |- cc1 x 2,500 - ");
	CHECK_CONTAINS(run.text, "\n cc1 x 2,500 2,000.00 2,000,000,000,000 79.8% ########\n");
	CHECK(strlen(run.text) < 3000);
	task_fixture_free(&run);
}

TEST(tree_separates_large_processes_and_groups_small_ones)
{
	struct task_fixture run;
	char name[PERFCOUNTER_COMM_SIZE];

	task_fixture_init(&run);
	for (u32 pid = 200; pid < 400; pid++) {
		sprintf(name, "tiny%u", pid);
		add_fork(&run, 100, pid, "sh");
		add_exit(&run, pid, pid < 300 ? "cc1" : name,
			 pid == 250 ? 50000000 : pid < 300 ? 1000000 : 10);
	}
	add_exit(&run, 100, "sh", 0);
	CHECK_CONTAINS(finish_and_render_tree(&run), "\n |- cc1 x 99 - ");
	CHECK_CONTAINS(run.text, "\n |- cc1 ? 250 ");
	CHECK_CONTAINS(run.text, "\n `- (others) x 100 - ");
	CHECK_CONTAINS(run.text, "\n (others) x 82 ");
	task_fixture_free(&run);
}

TEST(tree_of_a_long_chain_shows_its_largest_process)
{
	struct task_fixture run;

	task_fixture_init(&run);
	for (u32 pid = 101; pid <= 50000; pid++)
		add_fork(&run, pid - 1, pid, "sh");
	add_exit(&run, 50000, "heavy", NSEC_PER_SEC);
	for (u32 pid = 49999; pid >= 100; pid--)
		add_exit(&run, pid, "sh", 1000);
	CHECK_CONTAINS(finish_and_render_tree(&run), "|- sh x 49,889 - ");
	CHECK_CONTAINS(run.text, "`- heavy ? 50000 ");
	task_fixture_free(&run);
}

static void add_short_children(struct task_fixture *run, const char *name, u64 duration, u64 ns)
{
	for (u32 pid = 200; pid < 225; pid++) {
		add_fork(run, 100, pid, "sh");
		run->now += duration;
		add_exit(run, pid, name, ns);
	}
}

TEST(tree_keeps_an_idle_process_that_took_the_time)
{
	struct task_fixture run;

	task_fixture_init(&run);
	add_short_children(&run, "loop", 29 * NSEC_PER_MSEC, 29 * NSEC_PER_MSEC);
	add_short_children(&run, "sleep", 0, 0);
	add_fork(&run, 100, 101, "sh");
	add_fork(&run, 101, 102, "sh");
	run.now += 3 * NSEC_PER_SEC;
	add_exit(&run, 102, "sleep", 0);
	add_exit(&run, 101, "sh", 0);
	add_exit(&run, 100, "sh", 0);
	CHECK_CONTAINS(finish_and_render_tree(&run), "`- sleep ? 102 0.827 3.001 3.001 ");
	CHECK_CONTAINS(run.text, "|- loop x 25 - 0.001 <=0.030 0.750 ");
	task_fixture_free(&run);
}

TEST(tree_keeps_many_short_idle_processes_and_a_long_one_in_the_background)
{
	struct task_fixture run;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "sh");
	add_short_children(&run, "sleep", 99 * NSEC_PER_MSEC, 0);
	add_short_children(&run, "loop", 0, NSEC_PER_MSEC);
	add_exit(&run, 100, "sh", 0);
	add_exit(&run, 101, "sleep", 0);
	CHECK_CONTAINS(finish_and_render_tree(&run), "|- sleep ? 101 0.001 2.577 - ");
	CHECK_CONTAINS(run.text, "|- sleep x 25 - 0.002 <=0.100 2.500 ");
	task_fixture_free(&run);
}

TEST(tree_names_the_slowest_files_of_a_build)
{
	struct task_fixture run;

	task_fixture_init(&run);
	for (u32 pid = 200; pid < 800; pid++) {
		char *command __auto_free = xasprintf("cc1|-quiet|file%u.c", pid);

		add_fork(&run, 100, pid, "sh");
		ADD_RECORD(&run, EXEC, pid, .name = "cc1");
		add_command_line(&run, pid, command, "/src");
		add_exit(&run, pid, "cc1", pid == 567 ? 2 * NSEC_PER_MSEC : NSEC_PER_MSEC);
	}
	add_exit(&run, 100, "sh", 0);
	CHECK_CONTAINS(finish_and_render_tree(&run),
		       " directory\n cc1 file567.c 567 1.102 0.002 0.002 0.002 /src\n");
	CHECK_CONTAINS(run.text, "`- cc1 x 600 - ");
	task_fixture_free(&run);
}

TEST(tree_rounded_values_add_up)
{
	struct task_fixture run;

	task_fixture_init(&run);
	for (u32 pid = 101; pid < 104; pid++) {
		add_fork(&run, 100, pid, "sh");
		add_exit(&run, pid, "a", 4000);
	}
	add_exit(&run, 100, "sh", 0);
	CHECK_CONTAINS(finish_and_render_tree(&run), " a ? 101 0.001 0.001 0.001 0.00 ");
	CHECK_CONTAINS(run.text, " a ? 102 0.003 0.001 0.001 0.01 ");
	CHECK_CONTAINS(run.text, " a ? 103 0.005 0.001 0.001 0.00 ");
	CHECK_CONTAINS(run.text, " total of 4 0.01 ");
	task_fixture_free(&run);
}

static void check_rows(const struct profile *profile, struct tree_rows rows)
{
	struct scaled_value sum[NR_FIXTURE_EVENTS] = {};
	size_t nr_processes = 0;

	for (size_t i = 0; i < rows.nr; i++) {
		add_values(profile, sum, rows.row[i].own);
		nr_processes += rows.row[i].nr_processes;
		CHECK(rows.row[i].nr_processes);
	}
	CHECK(rows.nr <= 4 * TOP_LIST_CAPACITY);
	CHECK_EQ(nr_processes, profile->nr_processes);
	for (size_t i = 0; i < NR_FIXTURE_EVENTS; i++)
		CHECK_EQ(sum[i].value, profile->column[i].total);
}

/* Pids and names are reused. Some records are lost, and some counts multiplexed. */
static void add_random_records(struct task_fixture *run)
{
	u32 nr_pids = 2 + unit_get_random() % 200, nr_names = 1 + unit_get_random() % 60;
	bool lossy = unit_get_random() % 2, multiplexed = unit_get_random() % 2;
	bool alive[202] = { true };

	for (u32 nr_left = unit_get_random() % 2000; nr_left; nr_left--) {
		u32 id = 1 + unit_get_random() % (nr_pids - 1);
		u32 parent = unit_get_random() % nr_pids;
		u64 ns = unit_get_random() % (1ULL << unit_get_random() % 34);
		char name[PERFCOUNTER_COMM_SIZE];

		sprintf(name, "p%" PRIu64, unit_get_random() % nr_names);
		run->drop_records = lossy && unit_get_random() % 8 == 0;
		if (alive[id])
			add_record(run, (struct mock_record){
				PERFCOUNTER_RECORD_EXIT, 100 + id, .name = name, .ns = ns,
				.missed_ns = multiplexed ? ns / (1 + unit_get_random() % 3) : 0
			});
		else
			add_fork(run, 100 + (alive[parent] ? parent : 0), 100 + id, name);
		alive[id] = !alive[id];
	}
}

TEST(tree_rows_always_add_up)
{
	for (unsigned long round = unit_get_round_count(200); round; round--) {
		struct process_tree tree;
		struct task_fixture run;

		task_fixture_init(&run);
		add_random_records(&run);
		finish_run(&run, nullptr, 0);
		process_tree_build(&tree, &run.profile, true);
		check_rows(&run.profile, tree.processes);
		check_rows(&run.profile, tree.programs);
		process_tree_free(&tree);
		task_fixture_free(&run);
	}
}
