// SPDX-License-Identifier: GPL-2.0
/* PERF_COUNTER_COMMAND_LINE: the arguments and the working directory in exec records. */
#include <sys/mount.h>

#include "test.h"

#define RING_SIZE	(1 << 20)
#define MAX_SIZE	PERF_COUNTER_MAX_ARGUMENTS_SIZE
#define TRUNCATED	PERF_COUNTER_ARGUMENTS_TRUNCATED
#define EXIT_VARIABLE	"PERF_COUNTER_EXIT"
#define SELF		"/proc/self/exe"
#define ARGUMENTS(...)	((const char *[]){ __VA_ARGS__, nullptr })

/* @expected is a string literal, whose final NUL terminates the last argument. */
#define EXPECT_ARGUMENTS(expected, line) expect_arguments(expected, sizeof(expected), 0, line)

struct line_set {
	struct perf_counter_attr attr;
	struct perf_counter_ring *ring;
};

static void __attribute__((constructor)) exit_after_exec(void)
{
	if (getenv(EXIT_VARIABLE))
		_exit(0);
}

static struct line_set open_line_set(pid_t id, __u32 flags, __u32 ring_size, __u32 nr_events)
{
	struct perf_counter_event events[PERF_COUNTER_MAX_EVENTS];
	struct line_set set = { {
		.id = id, .ring_size = ring_size, EVENT_ARRAY(events, nr_events),
		.flags = PERF_COUNTER_INHERIT | PERF_COUNTER_COMMAND_LINE | flags,
	} };

	for (__u32 i = 0; i < nr_events; i++)
		events[i] = FAULTS;
	set.ring = ring_map(check_errno(counter_open(&set.attr)), ring_size);
	return set;
}

static struct line_set open_own_set(void)
{
	return open_line_set(0, 0, RING_SIZE, 1);
}

static void run_program(const char *path, const char **arguments)
{
	pid_t child = check_syscall(fork());
	int status;

	if (!child)
		check_syscall(execve(path, (char **)arguments,
				     (char *[]){ EXIT_VARIABLE "=secret", nullptr }));
	check_syscall(waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

/* Checks the layout of the next exec record.  The result is valid until the next call. */
static const struct perf_counter_command_line *read_command_line(const struct line_set *set)
{
	static union {
		union record start;
		char bytes[sizeof(union record) + MAX_SIZE + PATH_MAX];
	} record;
	const struct perf_counter_command_line *line =
		(void *)record.bytes + get_record_size(&set->attr, PERF_COUNTER_RECORD_EXEC);
	size_t end;

	do {
		if (!ring_copy_record(set->ring, &record, sizeof(record)))
			errx(1, "the ring has no exec record");
	} while (record.start.header.type != PERF_COUNTER_RECORD_EXEC);

	end = line->data + line->arguments_size + line->cwd_size - record.bytes;
	ASSERT_EQ(roundup(end, 8), record.start.header.size);
	EXPECT_EQ(0, line->reserved);
	while (end < record.start.header.size)
		EXPECT_EQ(0, record.bytes[end++]);
	return line;
}

static void expect_arguments(const char *expected, size_t size, __u32 flags,
			     const struct perf_counter_command_line *line)
{
	EXPECT_EQ(flags, line->flags);
	ASSERT_EQ(size, line->arguments_size);
	EXPECT_EQ(0, memcmp(expected, line->data, size - 1));
	EXPECT_EQ(0, line->data[size - 1]);
}

/* @expected is null if the directory must be unknown. */
static void expect_cwd(const char *expected, const struct perf_counter_command_line *line)
{
	ASSERT_EQ(expected ? strlen(expected) + 1 : 0, line->cwd_size);
	if (expected)
		EXPECT_STREQ(expected, line->data + line->arguments_size);
}

/* Changes to /tmp, on a file system that is unmounted when the test ends. */
static void enter_private_tmp(void)
{
	check_syscall(unshare(CLONE_NEWNS));
	check_syscall(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr));
	check_syscall(mount("tmpfs", "/tmp", "tmpfs", 0, nullptr));
	check_syscall(chdir("/tmp"));
}

static void enter_new_directory(const char *name)
{
	check_syscall(mkdir(name, 0755));
	check_syscall(chdir(name));
}

static char *make_string(size_t length)
{
	char *string = calloc(length + 1, 1);

	for (size_t i = 0; i < length; i++)
		string[i] = 'a' + i % 23;
	return string;
}

TEST_F(counter, each_set_gets_its_own_layout)
{
	struct line_set sets[] = {
		open_own_set(),
		open_line_set(0, PERF_COUNTER_PER_TASK, RING_SIZE, 2),
		open_line_set(0, PERF_COUNTER_PER_TASK | PERF_COUNTER_TASK_USAGE, RING_SIZE, 3),
	};
	int plain_fd = open_set(.flags = PERF_COUNTER_INHERIT, .ring_size = RING_SIZE, EVENTS(FAULTS));
	struct perf_counter_ring *plain = ring_map(plain_fd, RING_SIZE);

	check_syscall(chdir("/proc"));
	run_program(SELF, ARGUMENTS("name", "", "two words", "\n\377", ""));
	for (int i = 0; i < ARRAY_SIZE(sets); i++) {
		const struct perf_counter_command_line *line = read_command_line(&sets[i]);

		EXPECT_ARGUMENTS("name\0\0two words\0\n\377\0", line);
		expect_cwd("/proc", line);
	}
	read_next_record(plain, PERF_COUNTER_RECORD_FORK);
	EXPECT_EQ(sizeof(struct perf_counter_task),
		  read_next_record(plain, PERF_COUNTER_RECORD_EXEC).header.size);
}

/* The kernel gives such a program one empty argument, which the environment follows. */
TEST_F(counter, empty_argument_list)
{
	struct line_set set = open_own_set();

	run_program(SELF, (const char *[]){ nullptr });
	EXPECT_ARGUMENTS("", read_command_line(&set));
}

TEST_F(counter, script_has_arguments_of_interpreter)
{
	struct line_set set = open_own_set();
	int fd;

	enter_private_tmp();
	fd = check_syscall(creat("script", 0755));
	dprintf(fd, "#!" SELF " -x\n");
	close(fd);
	run_program("./script", ARGUMENTS("replaced", "one"));
	EXPECT_ARGUMENTS(SELF "\0-x\0./script\0one", read_command_line(&set));
}

TEST_F(counter, exec_in_thread_agrees_with_proc)
{
	struct worker *leader = spawn_child(), *thread = spawn_worker(leader, create_thread);
	struct line_set set = open_line_set(thread->tid, 0, RING_SIZE, 1);
	const struct perf_counter_command_line *line;
	char path[64], cwd[PATH_MAX] = "";

	call_in_worker(thread, exec_self, 0);
	line = read_command_line(&set);
	snprintf(path, sizeof(path), "/proc/%d/cmdline", thread->pid);
	expect_arguments(read_text(path), sizeof("worker"), 0, line);
	snprintf(path, sizeof(path), "/proc/%d/cwd", thread->pid);
	check_syscall(readlink(path, cwd, sizeof(cwd) - 1));
	expect_cwd(cwd, line);
}

TEST_F(counter, arguments_are_truncated_at_the_limit)
{
	const size_t sizes[] = { 4096, 4097, MAX_SIZE - 1, MAX_SIZE, MAX_SIZE + 1, 3 * MAX_SIZE };
	struct line_set large = open_own_set(), small = open_line_set(0, 0, 4 * getpagesize(), 1);
	const size_t small_limit = MIN(getpagesize(), MAX_SIZE);

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		char *argument = make_string(sizes[i] - 1);

		run_program(SELF, ARGUMENTS(argument));
		expect_arguments(argument, MIN(sizes[i], MAX_SIZE),
				 sizes[i] > MAX_SIZE ? TRUNCATED : 0, read_command_line(&large));
		expect_arguments(argument, MIN(sizes[i], small_limit),
				 sizes[i] > small_limit ? TRUNCATED : 0, read_command_line(&small));
		free(argument);
	}
}

TEST_F(counter, limit_at_the_end_of_an_argument)
{
	char *argument = make_string(MAX_SIZE - 1);
	struct line_set set = open_own_set();

	run_program(SELF, ARGUMENTS(argument, ""));
	expect_arguments(argument, MAX_SIZE, TRUNCATED, read_command_line(&set));
}

TEST_F(counter, record_larger_than_free_space_is_lost)
{
	struct line_set set = open_line_set(0, 0, getpagesize(), 1);
	char *argument = make_string(getpagesize());
	int nr_execs = 0, nr_records = 0;
	union record record;

	check_syscall(chdir("/"));
	for (int i = 0; i < 4; i++)
		run_program(SELF, ARGUMENTS(argument));
	EXPECT_EQ(1, set.ring->lost);
	for (; ring_read_record(set.ring, &record); nr_records++)
		nr_execs += record.header.type == PERF_COUNTER_RECORD_EXEC;
	EXPECT_EQ(3, nr_execs);
	/* A lost record replaces the fourth exec record. */
	EXPECT_EQ(4 * 3, nr_records);
}

TEST_F(counter, largest_record_fits_smallest_ring)
{
	struct line_set set = open_line_set(0, PERF_COUNTER_PER_TASK | PERF_COUNTER_TASK_USAGE,
					    getpagesize(), PERF_COUNTER_MAX_EVENTS);
	char *argument = make_string(MAX_SIZE), *name = make_string(NAME_MAX);
	struct worker *worker;

	enter_private_tmp();
	for (int i = 0; i < 15; i++)
		enter_new_directory(name);
	run_program(SELF, ARGUMENTS(argument));
	EXPECT_EQ(TRUNCATED, read_command_line(&set)->flags);
	read_next_record(set.ring, PERF_COUNTER_RECORD_EXIT);

	/* Each of these records starts at a different offset. */
	worker = spawn_child();
	for (int i = 0; i < 8; i++) {
		call_in_worker(worker, exec_self, 0);
		EXPECT_ARGUMENTS("worker", read_command_line(&set));
	}
	EXPECT_EQ(0, set.ring->lost);
}

static void expect_cwd_after_exec(const char *expected, const struct line_set *set, const char *path)
{
	const struct perf_counter_command_line *line;

	run_program(path, ARGUMENTS("name"));
	line = read_command_line(set);
	EXPECT_ARGUMENTS("name", line);
	expect_cwd(expected, line);
}

TEST_F(counter, deleted_cwd_is_unknown)
{
	struct line_set set = open_own_set();

	enter_private_tmp();
	enter_new_directory("a (deleted)");
	expect_cwd_after_exec("/tmp/a (deleted)", &set, SELF);
	check_syscall(rmdir("/tmp/a (deleted)"));
	expect_cwd_after_exec(nullptr, &set, SELF);
}

TEST_F(counter, unreachable_cwd_is_unknown)
{
	struct line_set set = open_own_set();

	enter_private_tmp();
	check_syscall(umount2("/tmp", MNT_DETACH));
	expect_cwd_after_exec(nullptr, &set, SELF);
}

TEST_F(counter, cwd_longer_than_path_max_is_unknown)
{
	struct line_set set = open_own_set();
	char cwd[PATH_MAX];
	size_t length;

	enter_private_tmp();
	for (int i = 0; i < 15; i++)
		enter_new_directory(make_string(NAME_MAX));
	length = PATH_MAX - 2 - strlen(getcwd(cwd, sizeof(cwd)));
	enter_new_directory(make_string(length));
	ASSERT_EQ(PATH_MAX - 1, strlen(getcwd(cwd, sizeof(cwd))));
	expect_cwd_after_exec(cwd, &set, SELF);
	check_syscall(chdir(".."));
	enter_new_directory(make_string(length + 1));
	expect_cwd_after_exec(nullptr, &set, SELF);
}

static void expect_hidden(const struct perf_counter_command_line *line)
{
	EXPECT_EQ(0, line->arguments_size);
	EXPECT_EQ(0, line->cwd_size);
	EXPECT_EQ(0, line->flags);
}

/* Opens a set on @worker as NOBODY, with only @capability. */
static struct line_set open_with_capability(struct worker *worker, int capability)
{
	set_paranoid(2);
	check_syscall(prctl(PR_SET_KEEPCAPS, 1));
	switch_user(NOBODY);
	set_only_capability(capability);
	return open_line_set(worker->tid, 0, RING_SIZE, 1);
}

TEST_F(counter, cap_perfmon_does_not_reveal_other_users)
{
	struct worker *worker = spawn_child();
	struct line_set root_set = open_line_set(worker->tid, 0, RING_SIZE, 1);
	struct line_set set = open_with_capability(worker, CAP_PERFMON);

	call_in_worker(worker, exec_self, 0);
	expect_hidden(read_command_line(&set));
	EXPECT_ARGUMENTS("worker", read_command_line(&root_set));
}

/* Returns the command line that @capability reveals of a program with @mode. */
static const struct perf_counter_command_line *exec_protected_program(mode_t mode, int capability)
{
	int program = copy_worker_program(mode), ordinary = copy_own_program(0755, POOL_FD + 1);
	struct worker *worker = spawn_child();
	struct line_set set;

	call_in_worker(worker, switch_user, NOBODY);
	set = open_with_capability(worker, capability);
	call_in_worker(worker, exec_self, ordinary);
	EXPECT_ARGUMENTS("worker", read_command_line(&set));
	call_in_worker(worker, exec_self, program);
	return read_command_line(&set);
}

TEST_F(counter, cap_perfmon_does_not_reveal_set_id_program)
{
	expect_hidden(exec_protected_program(04755, CAP_PERFMON));
}

TEST_F(counter, cap_perfmon_does_not_reveal_unreadable_program)
{
	expect_hidden(exec_protected_program(0711, CAP_PERFMON));
}

TEST_F(counter, cap_sys_ptrace_reveals_set_id_program)
{
	EXPECT_ARGUMENTS("worker", exec_protected_program(04755, CAP_SYS_PTRACE));
}

TEST_HARNESS_MAIN
