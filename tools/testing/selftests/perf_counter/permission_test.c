// SPDX-License-Identifier: GPL-2.0
/* Permission checks for unprivileged users, and detaching at a set-id exec. */
#include "test.h"

/* Ordered by the paranoid level that each needs, highest first. */
enum try_request { OWN_SOFTWARE, OWN_USER_MODE, OWN_KERNEL_MODE, CPUS, CGROUP, REQUESTS };

/* Returns 0 if the request is permitted, even if there is no PMU. */
static long try_request(long request)
{
	int cgroup = check_syscall(open(CGROUP_ROOT, O_RDONLY));
	const struct perf_counter_attr attrs[] = {
		{ EVENTS(SOFTWARE(PAGE_FAULTS), SOFTWARE(CONTEXT_SWITCHES), SNAPSHOT(RSS)) },
		{ EVENTS(CYCLES) },
		{ EVENTS(HARDWARE(CYCLES)) },
		{ .target = PERF_COUNTER_TARGET_CPUS, EVENTS(FAULTS) },
		{ .target = PERF_COUNTER_TARGET_CGROUP, .id = cgroup, EVENTS(FAULTS) },
	};
	int fd = counter_open(&attrs[request]);

	close(fd);
	close(cgroup);
	return fd >= 0 || (fd == -ENOENT && !has_pmu()) ? 0 : fd;
}

static void expect_paranoid_level(struct worker *user, int level)
{
	static const int highest_level[REQUESTS] = { 2, 2, 1, 0, 0 };

	for (int request = 0; request < REQUESTS; request++) {
		EXPECT_EQ(level <= highest_level[request] ? 0 : -EACCES,
			  call_in_worker(user, try_request, request))
			TH_LOG("request %d at level %d", request, level);
	}
}

static struct worker *spawn_as_user(long (*switch_credentials)(long), int id)
{
	struct worker *worker = spawn_child();

	call_in_worker(worker, switch_credentials, id);
	return worker;
}

TEST_F(counter, default_paranoid_level_is_2)
{
	EXPECT_EQ(2, read_number(PARANOID));
}

TEST_F(counter, each_paranoid_level)
{
	struct worker *user = spawn_as_user(switch_user, NOBODY), *root = spawn_child();

	set_paranoid(-1);
	for (int level = -1; level <= 3; level++) {
		set_sysctl(PARANOID, level);
		expect_paranoid_level(user, level);
		expect_paranoid_level(root, -1);
	}
}

TEST_F(counter, the_stricter_setting_applies)
{
	struct worker *user = spawn_as_user(switch_user, NOBODY);

	skip_unless_perf_event();
	set_paranoid(-1);
	for (int level = -1; level <= 3; level++) {
		set_sysctl(PERF_PARANOID, level);
		expect_paranoid_level(user, level);
	}
}

static long switch_user_with_perfmon(long id)
{
	check_syscall(prctl(PR_SET_KEEPCAPS, 1));
	switch_user(id);
	return set_only_capability(CAP_PERFMON);
}

static long open_task(long tid)
{
	return try_open(.id = tid, EVENTS(FAULTS));
}

TEST_F(counter, cap_perfmon)
{
	struct worker *user = spawn_as_user(switch_user_with_perfmon, NOBODY);

	set_paranoid(2);
	set_sysctl(PARANOID, 3);
	expect_paranoid_level(user, -1);
	EXPECT_LE(0, call_in_worker(user, open_task, getpid()));
	if (has_perf_event()) {
		set_sysctl(PERF_PARANOID, 3);
		expect_paranoid_level(user, 3);
	}
}

static long enter_user_namespace(long id)
{
	switch_user(id);
	return check_syscall(unshare(CLONE_NEWUSER));
}

TEST_F(counter, user_namespace_grants_no_access)
{
	set_paranoid(2);
	expect_paranoid_level(spawn_as_user(enter_user_namespace, NOBODY), 2);
}

TEST_F(counter, shared_hw_event_grants_no_access)
{
	struct perf_counter_event events[] = {
		CYCLES, HARDWARE(CYCLES), FAULTS, HARDWARE(CYCLES, .flags = KERNEL_ONLY),
	};

	set_paranoid(2);
	if (has_pmu())
		open_set(.target = PERF_COUNTER_TARGET_CPUS, EVENT_ARRAY(events, 4));
	switch_user(NOBODY);
	EXPECT_EQ(-EACCES, try_open(EVENT_ARRAY(events, 4)));
	for (int i = 0; i < 4; i++)
		EXPECT_EQ(i % 2 ? EACCES : 0, events[i].error);
	EXPECT_EQ(-EACCES, write_number(PARANOID, -1));
}

/* The raw event is new, so the kernel must create it for a user whom perf_event would reject. */
TEST_F(counter, unprivileged_user_counts_hardware)
{
	int fd;

	skip_unless_pmu();
	set_paranoid(2);
	switch_user(NOBODY);
	fd = open_set(EVENTS(CYCLES, EVENT(RAW, 0x1ff, .flags = USER_ONLY)));
	execute_instructions(1000000);
	EXPECT_LT(0, read_value(fd));
	EXPECT_LT(0, read_set(fd).values[1].time_running);
}

static long clear_dumpable(long unused)
{
	return check_syscall(prctl(PR_SET_DUMPABLE, 0));
}

TEST_F(counter, target_requires_ptrace_access)
{
	struct worker *others[] = {
		spawn_child(),
		spawn_as_user(switch_user, OTHER_USER),
		spawn_as_user(switch_user, NOBODY),
	};
	struct worker *own;

	call_in_worker(others[2], clear_dumpable, 0);
	/* Even the lowest paranoid level gives no access to other users' tasks. */
	set_paranoid(-1);
	switch_user(NOBODY);
	own = spawn_child();
	for (int target = 0; target <= PERF_COUNTER_TARGET_PROCESS; target++) {
		int fd = open_set(.target = target, .id = own->pid, EVENTS(FAULTS));

		EXPECT_EQ(10, count_worker_faults(fd, own, 10));
		for (int i = 0; i < ARRAY_SIZE(others); i++)
			EXPECT_EQ(-EACCES, try_open(.target = target, .id = others[i]->pid,
						    EVENTS(FAULTS)));
	}
}

/* The C library would change the credentials of every thread. */
static long switch_thread_user(long id)
{
	check_syscall(syscall(__NR_setgroups, 0, nullptr));
	check_syscall(syscall(__NR_setresgid, id, id, id));
	check_syscall(syscall(__NR_setresuid, id, id, id));
	return check_syscall(prctl(PR_SET_DUMPABLE, 1));
}

TEST_F(counter, every_thread_of_a_process_is_checked)
{
	struct worker *leader = spawn_child(), *thread = spawn_worker(leader, create_thread);

	call_in_worker(leader, switch_thread_user, NOBODY);
	set_paranoid(2);
	switch_user(NOBODY);
	EXPECT_LE(0, try_open(.id = leader->tid, EVENTS(FAULTS)));
	EXPECT_EQ(-EACCES, try_open(.id = thread->tid, EVENTS(FAULTS)));
	EXPECT_EQ(-EACCES, try_open(.target = PERF_COUNTER_TARGET_PROCESS, .id = leader->pid,
				    EVENTS(FAULTS)));
}

static void expect_exec_to_detach(mode_t mode)
{
	const __u32 flags = PERF_COUNTER_INHERIT | PERF_COUNTER_PER_TASK;
	int program = copy_worker_program(mode), fd, on_exec;
	struct perf_counter_ring *ring;
	struct worker *worker;
	union record record;

	set_paranoid(2);
	switch_user(NOBODY);
	worker = spawn_child();
	fd = open_set(.id = worker->tid, .flags = flags, .ring_size = getpagesize(),
		      EVENTS(FAULTS, SNAPSHOT(LIVE_TASKS), SNAPSHOT(RSS)));
	on_exec = open_set(.id = worker->tid, .flags = PERF_COUNTER_ENABLE_ON_EXEC, EVENTS(FAULTS));
	ring = ring_map(fd, getpagesize());
	call_in_worker(worker, touch_pages, 10);
	call_in_worker(worker, exec_self, program);

	record = read_next_record(ring, PERF_COUNTER_RECORD_DETACH);
	EXPECT_EQ(worker->tid, record.task.tid);
	EXPECT_STREQ("", record.task.comm);
	EXPECT_LE(10, record.task.values[0].value);
	EXPECT_EQ(POLLHUP, poll_set(fd, 0));
	EXPECT_EQ(0, read_set(fd).values[1].value);
	EXPECT_EQ(0, read_set(fd).values[2].value);
	EXPECT_EQ(-EACCES, try_open(.id = worker->tid, EVENTS(FAULTS)));

	prefault_worker(spawn_worker(worker, create_process));
	call_in_worker(worker, exec_self, program);
	stop_worker(worker, 0);
	EXPECT_EQ(record.task.values[0].value, read_value(fd));
	EXPECT_EQ(0, read_set(on_exec).values[0].time_enabled);
	EXPECT_TRUE(ring_is_empty(ring));
}

TEST_F(counter, a_set_user_id_program_is_not_counted)
{
	expect_exec_to_detach(04755);
}

TEST_F(counter, a_set_group_id_program_is_not_counted)
{
	expect_exec_to_detach(02755);
}

TEST_F(counter, an_unreadable_program_is_not_counted)
{
	expect_exec_to_detach(0711);
}

TEST_F(counter, the_rest_of_the_tree_is_still_counted)
{
	int plain = copy_worker_program(0755), set_id = copy_worker_program(04755), fd;
	struct worker *parent, *child;

	set_paranoid(2);
	switch_user(NOBODY);
	parent = spawn_child();
	fd = open_set(.id = parent->tid, .flags = PERF_COUNTER_INHERIT, EVENTS(FAULTS));
	child = spawn_worker(parent, create_process);
	call_in_worker(child, exec_self, set_id);
	call_in_worker(parent, exec_self, plain);
	EXPECT_EQ(0, count_worker_faults(fd, child, 10));
	EXPECT_EQ(10, count_worker_faults(fd, parent, 10));
	EXPECT_EQ(0, poll_set(fd, 0));
}

TEST_HARNESS_MAIN
