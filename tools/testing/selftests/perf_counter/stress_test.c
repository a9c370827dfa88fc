// SPDX-License-Identifier: GPL-2.0
/*
 * Runs all operations concurrently, and checks invariants of the counts meanwhile.
 *
 * The run is a series of rounds.  The first has every stressor, and the others a
 * random subset.  Some pauses between rounds are long enough for the kernel to free
 * its cached hardware events and disable its static keys.
 */
#include <sys/wait.h>

#include "../kselftest.h"
#include "stress/stress.h"

/* A stressor that overruns its round by this long is considered hung. */
#define STRESSOR_TIMEOUT_SECONDS 120

thread_local __u64 random_state;

static const struct stressor {
	const char *name;
	void (*step)(int stressor);
	/* The minimum number of steps in a run, however slow the machine is. */
	long min_steps;
	uid_t user;
} stressors[] = {
	{ "verify trees as root",		verify_tree, 2 },
	{ "verify trees as a user",	verify_tree, 2, NOBODY },
	{ "exercise sets as root",		exercise_sets, 50 },
	{ "exercise more sets as root",		exercise_sets, 50 },
	{ "exercise sets as a user",		exercise_sets, 50, NOBODY },
	{ "CPU hotplug",		toggle_cpu, 2 },
	{ "cgroup migration",	shuffle_cgroups, 10 },
	{ "competing perf events",	use_perf_event, 2 },
};

static bool failed[ARRAY_SIZE(stressors)];

static void keep_across_exec(int fd, int number)
{
	check_syscall(dup2(fd, number));
	close(fd);
}

static void create_shared_state(void)
{
	keep_across_exec(check_syscall(memfd_create("shared_state", 0)), SHARED_STATE_FD);
	check_syscall(ftruncate(SHARED_STATE_FD, sizeof(*shared_state)));
	map_shared_state();
}

static pid_t start_stressor(int index, __u64 length)
{
	__u64 seed = get_random_u64(), end = get_time_ns() + length;
	pid_t pid = check_syscall(fork());

	if (pid)
		return pid;
	random_state = seed;
	alarm(length / NSEC_PER_SEC + STRESSOR_TIMEOUT_SECONDS);
	if (stressors[index].user)
		switch_user(stressors[index].user);
	do {
		stressors[index].step(index);
		shared_state->steps[index]++;
	} while (get_time_ns() < end || shared_state->steps[index] < stressors[index].min_steps);
	_exit(0);
}

static bool run_round(int round, __u64 length)
{
	pid_t pids[ARRAY_SIZE(stressors)] = {};
	bool passed = true;
	int status;

	for (size_t i = 0; i < ARRAY_SIZE(stressors); i++)
		if (!round || !is_one_in(3))
			pids[i] = start_stressor(i, length);
	for (size_t i = 0; i < ARRAY_SIZE(stressors); i++) {
		if (!pids[i] || (waitpid(pids[i], &status, 0) > 0 && !status))
			continue;
		ksft_print_msg("round %d: '%s' ended with status %#x\n", round, stressors[i].name,
			       status);
		failed[i] = true;
		passed = false;
	}
	restore_system();
	return passed;
}

static void run_stressors(__u64 length)
{
	for (int round = 0;; round++) {
		__u64 start = get_time_ns();

		if (!run_round(round, scale_seconds(2 + get_random_below(6))) ||
		    get_time_ns() - start >= length)
			return;
		length -= get_time_ns() - start;
		usleep(get_random_below(1500000));
	}
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "--resume"))
		resume_task_after_exec(argv + 2);
	if (argc == 2 && !strcmp(argv[1], "--exit"))
		return 0;

	ksft_print_header();
	if (geteuid())
		ksft_exit_skip("needs root\n");
	ksft_set_plan(ARRAY_SIZE(stressors));
	get_syscall_number();
	create_shared_state();
	keep_across_exec(copy_own_program(04755, 0), SETUID_FD);

	random_state = get_seed();
	ksft_print_msg("PERF_COUNTER_SEED=%llu\n", random_state);
	run_stressors(get_run_duration());

	for (size_t i = 0; i < ARRAY_SIZE(stressors); i++) {
		if (stressors[i].step == use_perf_event && !has_perf_event())
			ksft_test_result_code(KSFT_SKIP, stressors[i].name, "needs perf_event");
		else
			ksft_test_result(!failed[i], "%s: %ld steps\n", stressors[i].name,
					 shared_state->steps[i]);
	}
	ksft_finished();
}
