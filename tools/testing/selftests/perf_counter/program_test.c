// SPDX-License-Identifier: GPL-2.0
/* Whole programs: the manual's example, and a 32-bit caller. */
#include <libgen.h>

#include "test.h"

/* Runs a program from this one's directory.  Returns its wait status, and its stdout in @output. */
static int run_program(char * const argv[], char *output, size_t size)
{
	char self[PATH_MAX] = "", path[PATH_MAX];
	int out = check_syscall(memfd_create("output", 0)), status;
	pid_t child;

	check_syscall(readlink("/proc/self/exe", self, sizeof(self) - 1));
	snprintf(path, sizeof(path), "%s/%s", dirname(self), argv[0]);
	child = check_syscall(fork());
	if (!child) {
		check_syscall(dup2(out, STDOUT_FILENO));
		check_syscall(execv(path, argv));
	}
	check_syscall(waitpid(child, &status, 0));
	output[check_syscall(pread(out, output, size - 1, 0))] = 0;
	return status;
}

/* The Makefile extracts its source from Documentation/perf_counter/abi.rst. */
TEST_F(counter, documentation_example)
{
	char output[256] = "", *rest;

	ASSERT_EQ(0, run_program((char *[]){ "example", nullptr }, output, sizeof(output)));
	TH_LOG("%.*s", (int)strcspn(output, "\n"), output);
	EXPECT_BETWEEN(4 * 1000, strtol(output, &rest, 10), 4 * 1100);
	ASSERT_EQ(0, strncmp(rest, " page faults in ", 16));
	EXPECT_TRUE(strtod(rest + 16, &rest) > 0);
	EXPECT_STREQ(" ms\n", rest);
}

#ifdef __x86_64__
TEST_F(counter, compat_32_bit_abi)
{
	char number[16], output[1];
	int status;

	snprintf(number, sizeof(number), "%ld", get_syscall_number());
	status = run_program((char *[]){ "compat32", number, nullptr }, output, sizeof(output));
	EXPECT_EQ(0, status)
		TH_LOG("at line %d of compat32.c", WEXITSTATUS(status));
}
#endif

TEST_HARNESS_MAIN
