// SPDX-License-Identifier: GPL-2.0
/* Dividing counts at an exec, the critical path, and the stretches with one busy CPU. */
#include "tests/unit/task_fixture.h"
#include "tests/unit/unit.h"

constexpr u64 MSEC = NSEC_PER_MSEC;

static struct program get_program(const struct task_fixture *run, const char *name)
{
	static struct scaled_value none[NR_FIXTURE_EVENTS];

	for_each(program, run->profile.program, run->profile.nr_programs)
		if (!strcmp(program->name, name))
			return *program;
	return (struct program){ .own = none };
}

TEST(work_before_an_exec_belongs_to_its_program)
{
	struct task_fixture run;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "sh");
	ADD_RECORD(&run, EXEC, 101, .name = "cat", .ns = 7);
	add_exit(&run, 101, "cat", 10);
	ADD_RECORD(&run, FORK, 100, 102, 100, .name = "sh");
	ADD_RECORD(&run, EXIT, 100, 102, .name = "sh", .ns = 20 * MSEC);
	ADD_RECORD(&run, EXEC, 100, .name = "sleep", .ns = 30 * MSEC);
	add_exit(&run, 100, "sleep", 31 * MSEC);
	finish_run(&run, nullptr, 0);
	CHECK_STR(run.profile.process[0].label, "sh -> sleep");
	CHECK_STR(run.profile.process[1].label, "cat");
	CHECK_EQ(profile_get_own(&run.profile, 0)->value, 51 * MSEC);
	CHECK_EQ(get_program(&run, "sh").nr_processes, 1);
	CHECK_EQ(get_program(&run, "sh").own[1].value, 1000 * (50 * MSEC + 7));
	CHECK_EQ(get_program(&run, "sleep").own[1].value, 1000 * MSEC);
	CHECK_EQ(get_program(&run, "cat").own[0].value, 3);
	CHECK_CONTAINS(render_view(&run, VIEW_CSV),
		       "\nprogram,2,sh,0.001000000,1,task-clock,0.000007,0,instructions,7000,0\n");
	task_fixture_free(&run);
}

TEST(count_that_is_unknown_at_an_exec_belongs_to_both_programs)
{
	struct task_fixture run;

	task_fixture_init(&run);
	run.now += 100 * MSEC;
	ADD_RECORD(&run, EXEC, 100, .name = "sleep", .is_lower_bound = true);
	add_exit(&run, 100, "sleep", 90 * MSEC);
	finish_run(&run, nullptr, 0);
	/* It exited one millisecond after the exec. */
	CHECK_EQ(get_program(&run, "sh").own[0].value, 89 * MSEC);
	CHECK(is_lower_bound(get_program(&run, "sh").own[0]));
	CHECK(is_value_missing(get_program(&run, "sh").own[1]));
	CHECK(is_value_missing(get_program(&run, "sleep").own[1]));
	CHECK_EQ(get_program(&run, "sh -> sleep").own[1].value, 90000 * MSEC);
	CHECK_CONTAINS(render_view(&run, VIEW_TREE), ">=89.00");
	CHECK_CONTAINS(render_view(&run, VIEW_JSON),
		       "null}, \"lower-bounds\" : {\"own\" : [\"task-clock\"]}}");
	task_fixture_free(&run);
}

TEST(count_of_a_thread_that_is_unknown_makes_its_process_a_lower_bound)
{
	struct mock_record alive = { .pid = 100, .name = "sh", .is_lower_bound = true };
	struct task_fixture run;

	task_fixture_init(&run);
	ADD_RECORD(&run, FORK, 100, 101, 100, .name = "sh");
	ADD_RECORD(&run, EXIT, 100, 101, .name = "sh", .ns = 5);
	run.totals[1].value += 300;
	finish_run(&run, &alive, 1);
	CHECK(is_lower_bound(profile_get_own(&run.profile, 0)[1]));
	CHECK(!run.profile.process->has_cpu_time);
	CHECK(profile_get_own(&run.profile, 1)[1].value >= 300);
	CHECK_CONTAINS(render_view(&run, VIEW_CSV), "\npartial,1,instructions,1\n");
	task_fixture_free(&run);
}

static void check_critical_times(struct task_fixture *run, const u64 *expected_ms, size_t nr)
{
	finish_run(run, nullptr, 0);
	for (size_t i = 0; i < nr; i++) {
		CHECK_EQ(run->profile.process[i].critical, expected_ms[i] > 0);
		CHECK_EQ(run->profile.process[i].critical_time, expected_ms[i] * MSEC);
	}
	task_fixture_free(run);
}

TEST(critical_path_follows_the_last_exit_before_each_start)
{
	struct task_fixture run;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "short");
	add_fork(&run, 100, 102, "long");
	add_fork(&run, 100, 103, "daemon");
	add_fork(&run, 101, 104, "helper");
	add_exit(&run, 104, "helper", 0);
	add_exit(&run, 101, "short", 0);
	run.now += 100 * MSEC;
	add_exit(&run, 102, "long", 0);
	add_fork(&run, 100, 105, "link");
	run.now += 50 * MSEC;
	add_exit(&run, 105, "link", 0);
	add_exit(&run, 100, "sh", 0);
	add_exit(&run, 103, "daemon", 0);
	check_critical_times(&run, (u64[]){ 4, 0, 105, 0, 0, 51 }, 6);
}

TEST(critical_path_includes_the_producer_of_a_pipeline)
{
	struct task_fixture run;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "make");
	add_fork(&run, 100, 102, "tee");
	run.now += 1000 * MSEC;
	add_exit(&run, 101, "make", 900 * MSEC);
	add_exit(&run, 102, "tee", MSEC);
	add_exit(&run, 100, "sh", 0);
	check_critical_times(&run, (u64[]){ 2, 1002, 1 }, 3);
}

TEST(critical_path_excludes_the_child_of_a_busy_parent)
{
	struct task_fixture run;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "sleep");
	run.now += 100 * MSEC;
	add_exit(&run, 101, "sleep", 0);
	run.now += 100 * MSEC;
	add_exit(&run, 100, "sh", 200 * MSEC);
	check_critical_times(&run, (u64[]){ 203, 0 }, 2);
}

/* Adds a sample for each of @nr periods of 10 ms. */
static void add_samples(struct task_fixture *run, u64 *cpu_time, int nr, int nr_busy_cpus)
{
	while (nr--) {
		run->now += 10 * MSEC;
		*cpu_time += nr_busy_cpus * 10 * MSEC;
		task_table_process_record(&run->table, &(struct perfcounter_record){
			PERFCOUNTER_RECORD_SAMPLE, run->now, .cpu_time = { *cpu_time }
		});
	}
}

TEST(serial_stretches_name_what_ran_or_was_waited_for)
{
	struct task_fixture run;
	u64 cpu_time = 0;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "sleep");
	add_samples(&run, &cpu_time, 20, 0);
	add_exit(&run, 101, "sleep", 0);
	add_fork(&run, 100, 102, "parallel");
	add_samples(&run, &cpu_time, 50, 4);
	add_exit(&run, 102, "parallel", 2000 * MSEC);
	add_fork(&run, 100, 103, "ld");
	add_samples(&run, &cpu_time, 30, 1);
	add_exit(&run, 103, "ld", 300 * MSEC);
	add_exit(&run, 100, "sh", 0);
	finish_run(&run, nullptr, 0);
	CHECK_CONTAINS(render_view(&run, VIEW_CSV),
		       "\nparallelism,2.282,2.300000000,1.008000000\n"
		       "serial-stretch,1,0.703000000,0.305000000,0.984,4,ld\n"
		       "serial-stretch,2,0.000000000,0.201000000,0.000,2,sleep\n");
	task_fixture_free(&run);
}

TEST(samples_of_a_long_run_are_limited)
{
	struct task_fixture run;
	u64 cpu_time = 0;

	task_fixture_init(&run);
	add_samples(&run, &cpu_time, 300000, 2);
	finish_run(&run, nullptr, 0);
	CHECK(run.profile.nr_samples > 30000 && run.profile.nr_samples < 70000);
	for_each(sample, run.profile.sample, run.profile.nr_samples - 1)
		CHECK(sample->busy_cpus == 2);
	task_fixture_free(&run);
}
