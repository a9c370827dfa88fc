/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every *_test.c in this directory is linked with perfstat and libperfcounter
 * into one program, which runs each TEST() and prints TAP.
 */
#ifndef PERFSTAT_UNIT_H
#define PERFSTAT_UNIT_H

#include "common/common.h"

void unit_register_test(const char *name, void (*run)(void));

#define TEST(name)								\
	static void test_##name(void);						\
	static __attribute__((__constructor__)) void register_##name(void)	\
	{									\
		unit_register_test(#name, test_##name);				\
	}									\
	static void test_##name(void)

/* A failed check fails the test, which continues. Each returns whether it passed. */
#define CHECK(condition)		unit_check(condition, #condition, __FILE__, __LINE__)
#define CHECK_EQ(actual, expected)	unit_check_eq(actual, expected, #actual, __FILE__, __LINE__)
#define CHECK_STR(actual, expected)	unit_check_text(actual, expected, true, __FILE__, __LINE__)
#define CHECK_CONTAINS(actual, part)	unit_check_text(actual, part, false, __FILE__, __LINE__)

bool unit_check(bool passed, const char *expression, const char *file, int line);
bool unit_check_eq(u64 actual, u64 expected, const char *expression, const char *file, int line);
bool unit_check_text(const char *actual, const char *expected, bool exact, const char *file,
		     int line);

/* Each test gets the same sequence, which depends on $SEED. */
u64 unit_get_random(void);

/* Returns @default_count times $ROUNDS. */
unsigned long unit_get_round_count(unsigned long default_count);

/* Returns what has been written to stderr since the last call. */
const char *unit_read_stderr(void);

#endif
