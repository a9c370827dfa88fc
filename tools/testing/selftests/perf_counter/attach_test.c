// SPDX-License-Identifier: GPL-2.0
/*
 * Attaching to a process while its threads are created and exit.
 *
 * Each thread of a chain creates its successor and exits.  Once the set is open, the
 * chain's current thread causes a few page faults.  If the attach missed a thread, all
 * its successors are missing from the count too.
 */
#include <linux/futex.h>

#include "test.h"

#define NR_CHAINS		2
#define MAX_GENERATIONS	4
#define PAGES		3
#define STACK_PAGES	4

struct chain {
	char *stacks;
	int stack_in_use[2];	/* cleared by CLONE_CHILD_CLEARTID */
	int stack, generations;
	int finished;		/* rounds */
};

static struct shared_state {
	int started, attached;	/* rounds */
	struct chain chains[NR_CHAINS];
} *shared;

static int load_acquire(int *word)
{
	return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

static void wait_for_change(int *word, int value)
{
	do
		syscall(__NR_futex, word, FUTEX_WAIT, value, nullptr);
	while (load_acquire(word) == value);
}

static void increment_and_wake(int *word)
{
	__atomic_fetch_add(word, 1, __ATOMIC_RELEASE);
	syscall(__NR_futex, word, FUTEX_WAKE, INT_MAX);
}

static int run_chain_thread(void *argument)
{
	struct chain *chain = argument;
	int round = chain->finished, next = !chain->stack;

	wait_for_change(&shared->started, round);
	if (load_acquire(&shared->attached) > round || ++chain->generations > MAX_GENERATIONS) {
		wait_for_change(&shared->attached, round);
		touch_pages(PAGES);
		chain->generations = 0;
		increment_and_wake(&chain->finished);
		wait_for_change(&shared->started, round + 1);
	}

	wait_for_change(&chain->stack_in_use[next], true);
	chain->stack_in_use[next] = true;
	chain->stack = next;
	clone_thread(run_chain_thread, chain->stacks + (next + 1) * STACK_PAGES * getpagesize(),
		     chain, &chain->stack_in_use[next]);
	return 0;
}

static long start_chain(long index)
{
	struct chain *chain = &shared->chains[index];

	chain->stacks = (char *)fault_in_pages(2 * STACK_PAGES);
	chain->stack_in_use[0] = true;
	clone_thread(run_chain_thread, chain->stacks + STACK_PAGES * getpagesize(), chain,
		     &chain->stack_in_use[0]);
	return 0;
}

TEST_F(counter, every_thread_is_counted_once)
{
	const int warm_up_rounds = 10, rounds = warm_up_rounds + MIN(scale_count(2000), 1000);
	struct worker *process;

	shared = map_shared(sizeof(*shared), -1);
	process = spawn_child();
	for (int i = 0; i < NR_CHAINS; i++)
		call_in_worker(process, start_chain, i);

	for (int round = 0; round < rounds; round++) {
		int fd;

		increment_and_wake(&shared->started);
		if (round % 2)
			sched_yield();
		fd = open_set(.target = PERF_COUNTER_TARGET_PROCESS, .id = process->pid,
			      .flags = round % 3 ? 0 : PERF_COUNTER_PER_TASK,
			      EVENTS(SNAPSHOT(LIVE_TASKS), FAULTS));
		increment_and_wake(&shared->attached);
		for (int i = 0; i < NR_CHAINS; i++)
			wait_for_change(&shared->chains[i].finished, round);

		ASSERT_TRUE(wait_until(read_value(fd) == 1 + NR_CHAINS));
		if (round >= warm_up_rounds)
			ASSERT_EQ(NR_CHAINS * PAGES, read_set(fd).values[1].value);
		close(fd);
	}
	kill_child(process);
}

TEST_F(counter, attach_to_many_threads)
{
	struct worker *process = spawn_child(), *last;
	const long thread_count = scale_count(2000);
	int fd;

	call_in_worker(process, create_idle_threads, thread_count);
	last = spawn_worker(process, create_thread);
	fd = open_set(.target = PERF_COUNTER_TARGET_PROCESS, .id = process->pid,
		      .flags = PERF_COUNTER_PER_TASK, EVENTS(FAULTS, SNAPSHOT(LIVE_TASKS)));
	EXPECT_EQ(thread_count + 2, read_set(fd).values[1].value);
	EXPECT_LE(10, count_worker_faults(fd, last, 10));
	kill_child(process);
	EXPECT_EQ(0, read_set(fd).values[1].value);
}

/* The threads start with different lists of sets, and each must keep its own. */
TEST_F(counter, attach_preserves_existing_sets)
{
	struct worker *threads[4] = { spawn_child() };
	int thread_fds[4], process_fd;

	for (int i = 1; i < 4; i++)
		threads[i] = spawn_worker(threads[0], create_thread);
	for (int i = 1; i < 4; i++)
		thread_fds[i] = open_set(.id = threads[i]->tid, EVENTS(FAULTS));
	process_fd = open_set(.target = PERF_COUNTER_TARGET_PROCESS, .id = threads[0]->pid,
			      EVENTS(FAULTS));

	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(5, count_worker_faults(process_fd, threads[i], 5));
		for (int set = 1; set < 4; set++)
			EXPECT_EQ(set == i ? 5 : 0,
				  count_worker_faults(thread_fds[set], threads[i], 5));
	}
}

TEST_HARNESS_MAIN
