// SPDX-License-Identifier: GPL-2.0
/* The command lines, program names and labels of processes. */
#include "tests/unit/task_fixture.h"
#include "tests/unit/unit.h"

static void add_command(struct task_fixture *run, const char *name, const char *command,
			const char *cwd)
{
	add_fork(run, 100, 101, "sh");
	ADD_RECORD(run, EXEC, 101, .name = name);
	add_command_line(run, 101, command, cwd);
	add_exit(run, 101, name, 0);
}

TEST(label_identifies_the_work)
{
	static const char *const cases[][3] = {
		{ "cc1", "/usr/lib/gcc/cc1|-quiet|-I|inc|-include|pre.c|-MD|a.d|src/parser.c|-dumpbase|x.c|-dumpbase-ext|.c|-o|/tmp/ccA.s",
		  "cc1 parser.c" },
		{ "as", "as|--64|-o|out/parser.o|/tmp/ccA.s", "as parser.o" },
		{ "ld", "/usr/bin/ld|-m|elf_x86_64|-o|prog|a.o|b.o", "ld prog" },
		{ "sh", "/bin/sh|-ec|echo  a\n b", "sh -c echo a b" },
		{ "sh", "/bin/sh|-c|set -e; echo '  CC kernel/fork.o'; gcc -c -o kernel/fork.o kernel/fork.c; :",
		  "sh -c ... fork.c" },
		{ "bash", "bash|-e|ci/run.sh|-c|fast", "bash run.sh -c fast" },
		{ "python3.13", "python3.13|-u|tools/gen.py|in.c", "python3.13 gen.py in.c" },
		{ "python3", "python3|-m|pytest", "python3 -m pytest" },
		{ "make", "make|-j|8|-C|lib/util|V=1|all", "make -C lib/util all" },
		{ "make", "make|-f|Makefile.build|obj=fs/ext4|need=1", "make obj=fs/ext4" },
		{ "sleep", "sleep|3", "sleep 3" },
		{ "true", "true", "true" },
		{ "test", "test|--a-rather-long-option|--another-long-option|--shard=3",
		  "test ... --shard=3" },
		{ "x86_64-linux-gn", "/usr/bin/x86_64-linux-gnu-gcc-16|-c|a.c",
		  "x86_64-linux-gnu-gcc-16 a.c" },
		{ "a-script-with-a", "/bin/sh|-e|./a-script-with-a-long-name|x",
		  "a-script-with-a-long-name x" },
		{ "fifteen-bytes-x", "other|y", "fifteen-bytes-x y" },
		{ "echo", "echo|éééééééééééééééééééééééé", "echo ééééééééééééééééééé..." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct task_fixture run;

		task_fixture_init(&run);
		add_command(&run, cases[i][0], cases[i][1], "/src");
		finish_run(&run, nullptr, 0);
		CHECK_STR(run.profile.process[1].label, cases[i][2]);
		task_fixture_free(&run);
	}
}

TEST(label_has_a_directory_only_if_it_is_ambiguous)
{
	static const char *const cases[][3] = {
		{ "cc1|fs/core.c", "/src", "cc1 fs/core.c" },
		{ "cc1|core.c", "/src/net", "cc1 net/core.c" },
		{ "cc1|a/lib/util.c", "/src", "cc1 a/lib/util.c" },
		{ "cc1|b/lib/util.c", "/src", "cc1 b/lib/util.c" },
		{ "cc1|fs/twice.c|-O0", "/src", "cc1 twice.c" },
		{ "cc1|fs/twice.c|-O2", "/src", "cc1 twice.c" },
	};
	struct task_fixture run;

	task_fixture_init(&run);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		add_command(&run, "cc1", cases[i][0], cases[i][1]);
	finish_run(&run, nullptr, 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		CHECK_STR(run.profile.process[i + 1].label, cases[i][2]);
	task_fixture_free(&run);
}

TEST(label_of_random_arguments_is_short)
{
	static const char *const names[] = { "sh", "make", "python3", "cc1" };
	static const char *const parts[] = {
		"|", "|", "|", "-c", "-C", "-o", "-j", "-", "/", ".", "a.c", " ", "=", "\x80",
		"word", "a-longer-piece-of-text",
	};

	for (unsigned long round = unit_get_round_count(100); round; round--) {
		struct task_fixture run;

		task_fixture_init(&run);
		for (int i = 0; i < 50; i++) {
			char command[1024] = "", *end = command;

			for (int nr = unit_get_random() % 20; nr; nr--)
				end = stpcpy(end, parts[unit_get_random() % ARRAY_SIZE(parts)]);
			add_command(&run, names[i % ARRAY_SIZE(names)], command,
				    i % 3 ? "/" : "/a/b");
		}
		finish_run(&run, nullptr, 0);
		for_each(process, run.profile.process, run.profile.nr_processes)
			CHECK(strlen(process->label) <= 50);
		task_fixture_free(&run);
	}
}

TEST(command_line_is_inherited_until_exec_and_shared)
{
	struct task_fixture run;
	const struct process *process;

	task_fixture_init(&run);
	add_fork(&run, 100, 101, "sh");
	add_fork(&run, 100, 102, "sh");
	ADD_RECORD(&run, EXEC, 102, .name = "gone");
	ADD_RECORD(&run, EXIT, 102, .name = "gone", .status_unknown = true);
	add_command_line(&run, 100, "sh|a \"b\"|", "/src");
	add_command(&run, "cc1", "cc1|a.c", "/src");
	add_command(&run, "cc1", "cc1|a.c", "/src");
	add_fork(&run, 100, 103, "sh");
	add_exit(&run, 103, "worker", 0);
	finish_run(&run, nullptr, 0);
	process = run.profile.process;
	CHECK_STR(process[5].label, "worker");
	CHECK(process[5].command_line->arguments == process[0].command_line->arguments);
	CHECK(process[1].command_line == process[0].command_line);
	CHECK(process[3].command_line == process[4].command_line);
	CHECK(process[3].command_line->cwd == process[0].command_line->cwd);
	CHECK_CONTAINS(render_view(&run, VIEW_JSON),
		       "\"argv\" : [\"sh\", \"a \\\"b\\\"\", \"\"], \"cwd\" : \"/src\"");
	CHECK_CONTAINS(run.text, "\"argv\" : null, \"cwd\" : null");
	CHECK_CONTAINS(run.text, "\"state\" : \"exited\", \"status\" : null");
	CHECK_CONTAINS(render_view(&run, VIEW_CSV), ",/src,complete,sh,\"a \"\"b\"\"\",\n");
	CHECK_CONTAINS(run.text, ",,unknown\n");
	CHECK_CONTAINS(run.text, ",1,exited,,,task-clock");
	CHECK_CONTAINS(render_view(&run, VIEW_TREE), "exit status of 1 process is unknown");
	task_fixture_free(&run);
}
