// SPDX-License-Identifier: GPL-2.0
/* The counted tasks.  They fork, exec and exit in every way, and keep statistics of that. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "stress.h"

struct shared_state *shared_state;

/* The index of this process's tree, and the remaining depth below the process. */
static int tree_index, generations;
static struct tree_stats *stats;

void map_shared_state(void)
{
	shared_state = (void *)check_syscall(mmap(nullptr, sizeof(*shared_state),
						  PROT_READ | PROT_WRITE, MAP_SHARED,
						  SHARED_STATE_FD, 0));
}

static void publish_tid(void)
{
	pick_random(shared_state->tasks[!!getuid()]) = gettid();
}

static void cause_faults(void)
{
	long pages = 1 + get_random_below(8);

	touch_pages(pages);
	stats->faults += pages;
}

static void sleep_randomly(void)
{
	usleep(get_random_below(5000));
}

static void execute_randomly(void)
{
	execute_instructions(get_random_below(2000000));
}

/* The CPU may be offline. */
static void migrate_randomly(void)
{
	cpu_set_t cpus = {};

	CPU_SET(get_random_below(get_nprocs_conf()), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	memset(&cpus, 0xff, sizeof(cpus));
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static void *run_random_work(void *seed)
{
	static void (*const operations[])(void) = { cause_faults, sleep_randomly, execute_randomly,
						    migrate_randomly };

	random_state = (uintptr_t)seed;
	publish_tid();
	for (int n = get_random_below(4); n--;)
		pick_random(operations)();
	return nullptr;
}

static void *make_seed(void)
{
	return (void *)(uintptr_t)get_random_u64();
}

static pthread_t start_thread(void *(*function)(void *))
{
	pthread_t thread;

	check_errno(-pthread_create(&thread, nullptr, function, make_seed()));
	stats->forks++;
	return thread;
}

/* Safe after vfork(): it allocates nothing. */
[[noreturn]] static void exec_self(void)
{
	char state[64];

	snprintf(state, sizeof(state), "%d %d %llu", tree_index, generations - 1, get_random_u64());
	stats->execs++;
	execl("/proc/thread-self/exe", "stress_test", "--resume", state, nullptr);
	err(1, "exec");
}

void resume_task_after_exec(char **argv)
{
	map_shared_state();
	if (sscanf(argv[0], "%d %d %llu", &tree_index, &generations, &random_state) != 3)
		errx(1, "invalid argument of --resume: '%s'", argv[0]);
	run_task(tree_index, generations);
}

/* Most children are waited for, and the rest become orphans. */
static void account_child(pid_t child)
{
	stats->forks++;
	if (!is_one_in(3))
		waitpid(child, nullptr, 0);
}

static void fork_child(void)
{
	__u64 seed = get_random_u64();
	pid_t child = check_syscall(fork());

	if (!child) {
		random_state = seed;
		run_task(tree_index, generations - 1);
	}
	account_child(child);
}

static void vfork_child(void)
{
	pid_t child = vfork();

	if (!child) {
		publish_tid();
		if (is_one_in(2))
			exec_self();
		_exit(0);
	}
	account_child(check_syscall(child));
}

/* The child creates no tasks, so the statistics are correct whenever it is killed. */
static void kill_child(void)
{
	pid_t child = check_syscall(fork());

	if (!child)
		for (;;)
			run_random_work(make_seed());
	sleep_randomly();
	kill(child, SIGKILL);
	account_child(child);
}

static void run_threads(void)
{
	pthread_t threads[4];
	int nr = 1 + get_random_below(4);

	for (int i = 0; i < nr; i++)
		threads[i] = start_thread(run_random_work);
	while (nr--)
		pthread_join(threads[nr], nullptr);
}

static void exit_with_live_threads(void)
{
	for (int n = get_random_below(3); n--;)
		start_thread(run_random_work);
	_exit(0);
}

/* The leader exits before its thread. pthread_exit() would load a shared library. */
static void exit_before_thread(void)
{
	start_thread(run_random_work);
	syscall(SYS_exit, 0);
}

static void *exec_in_thread(void *seed)
{
	run_random_work(seed);
	exec_self();
}

static void exec_from_thread(void)
{
	pthread_t thread;

	start_thread(run_random_work);
	/* Count the thread first, because its exec may kill this task. */
	stats->forks++;
	stats->leaders++;
	check_errno(-pthread_create(&thread, nullptr, exec_in_thread, make_seed()));
	if (is_one_in(2))
		syscall(SYS_exit, 0);
	for (;;)
		pause();
}

static void exec_setuid(void)
{
	stats->execs++;
	fexecve(SETUID_FD, (char *[]){ "stress_test", "--exit", nullptr }, environ);
	err(1, "fexecve");
}

void run_task(int stressor, int depth)
{
	static void (*const spawn_operations[])(void) = {
		fork_child, fork_child, fork_child, vfork_child, kill_child, run_threads,
	};
	static void (*const exit_operations[])(void) = {
		exit_with_live_threads,
		exit_with_live_threads,
		exit_with_live_threads,
		exit_before_thread,
		exec_self,
		exec_from_thread,
		exec_setuid,
	};

	tree_index = stressor;
	generations = depth;
	stats = &shared_state->tree_stats[stressor];

	run_random_work(make_seed());
	for (int n = depth > 0 ? 1 + get_random_below(4) : 0; n--;) {
		pick_random(spawn_operations)();
		run_random_work(make_seed());
	}
	if (depth > 0)
		pick_random(exit_operations)();
	_exit(0);
}
