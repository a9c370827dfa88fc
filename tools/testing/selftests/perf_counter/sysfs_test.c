// SPDX-License-Identifier: GPL-2.0
/* The contents of /sys/kernel/perf_counter, and their consistency with the system call. */
#include <dirent.h>

#include "test.h"

static const char *read_event_file(const char *name, const char *suffix)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), SYSFS "events/%s%s", name, suffix);
	return read_text(path);
}

/* A machine that has no PMU driver must say so, with PERF_COUNTER_DRIVER=none. */
TEST_F(counter, number_and_driver)
{
	const char *driver = getenv("PERF_COUNTER_DRIVER");

	if (!driver)
		driver = has_perf_event() ? "borrowed" : "armv8";
	EXPECT_STREQ("1000", read_text(SYSFS "syscall"));
	EXPECT_STREQ(driver, read_text(SYSFS "driver"));
}

/* The hardware tests skip based on this list, so it must be complete. */
TEST_F(counter, the_pmu_is_listed)
{
	EXPECT_EQ(has_pmu(), try_open(EVENTS(CYCLES)) >= 0);
	if (has_perf_event())
		EXPECT_EQ(perf_open(CYCLES, (struct perf_event_attr){}, 0, -1, -1) >= 0, has_pmu());
#ifdef __aarch64__
	if (has_icount()) {
		EXPECT_STREQ("type=0,config=0x0", read_event_file("cycles", ""));
		EXPECT_STREQ("type=0,config=0x1", read_event_file("instructions", ""));
	}
#endif
}

TEST_F(counter, event_attributes)
{
	static const char * const suffixes[] = { "", ".unit", ".scale", ".snapshot" };
	static const char * const events[][5] = {
		{ "cpu-clock",		"type=1,config=0x0", "msec", "1e-6", "0" },
		{ "task-clock",		"type=1,config=0x1", "msec", "1e-6", "0" },
		{ "page-faults",	"type=1,config=0x2", "", "1", "0" },
		{ "context-switches",	"type=1,config=0x3", "", "1", "0" },
		{ "cpu-migrations",	"type=1,config=0x4", "", "1", "0" },
		{ "minor-faults",	"type=1,config=0x5", "", "1", "0" },
		{ "major-faults",	"type=1,config=0x6", "", "1", "0" },
		{ "live-tasks",		"type=256,config=0x0", "", "1", "1" },
	};

	for (int i = 0; i < ARRAY_SIZE(events); i++)
		for (int j = 0; j < ARRAY_SIZE(suffixes); j++)
			EXPECT_STREQ(events[i][j + 1], read_event_file(events[i][0], suffixes[j]));
	EXPECT_STREQ("type=256,config=0x1", read_event_file("rss", ""));
	EXPECT_STREQ("MiB", read_event_file("rss", ".unit"));
	EXPECT_NEAR(1000000, atof(read_event_file("rss", ".scale")) * 1048576e6, 100000);
}

TEST_F(counter, every_listed_event_opens)
{
	DIR *directory = opendir(SYSFS "events");
	int listed = 0, generic = 0;
	struct dirent *entry;

	ASSERT_TRUE(directory != nullptr);
	while ((entry = readdir(directory))) {
		struct perf_counter_event event = {};
		const char *name = entry->d_name;

		if (strchr(name, '.'))
			continue;
		if (sscanf(read_event_file(name, ""), "type=%u,config=%llx", &event.type,
			   &event.config) != 2)
			errx(1, "%s is malformed", name);
		close(open_set(EVENTS(event)));
		EXPECT_GT(8, strlen(read_event_file(name, ".unit")));
		EXPECT_TRUE(atof(read_event_file(name, ".scale")) > 0);
		EXPECT_EQ(event.type == PERF_COUNTER_TYPE_SNAPSHOT,
			  atoi(read_event_file(name, ".snapshot")));
		generic += event.type == PERF_COUNTER_TYPE_HARDWARE;
		listed++;
	}
	EXPECT_LE(9, listed);

	/* A generic event that is not listed must not open. */
	for (int config = 0; config <= PERF_COUNTER_HW_REF_CYCLES; config++) {
		int fd = try_open(EVENTS(EVENT(HARDWARE, config)));

		if (fd >= 0)
			generic--;
		else
			EXPECT_EQ(-ENOENT, fd);
	}
	EXPECT_EQ(0, generic);
}

TEST_HARNESS_MAIN
