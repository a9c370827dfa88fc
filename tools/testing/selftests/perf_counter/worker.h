/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Workers: tasks that sleep until a test requests a function call.
 *
 * The test is not a member of the sets that it opens on its workers, so between two
 * reads a set counts only the requested calls.
 */
#ifndef PERF_COUNTER_WORKER_H
#define PERF_COUNTER_WORKER_H

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

#define MAX_WORKERS	256
#define WORKER_VARIABLE	"PERF_COUNTER_WORKER"
/* A new worker process closes the descriptors below this one, which holds the pool. */
#define POOL_FD		100

/* Polls @condition with a timeout of one minute, and returns its last value. */
#define wait_until(condition) ({ \
	__u64 deadline = get_time_ns() + 60 * NSEC_PER_SEC; \
	bool is_true; \
	for (int delay_us = 50; !(is_true = (condition)) && get_time_ns() < deadline; delay_us = MIN(2 * delay_us, 50000)) \
		usleep(delay_us); \
	is_true; \
})

struct worker {
	sem_t request, completion;
	long function;		/* offset from run_worker_loop(), valid across exec */
	long argument, result;
	pid_t pid, tid;		/* in the pid namespace of /proc */
};

static struct worker *pool;
static thread_local struct worker *this_worker;

static inline void *map_shared(size_t size, int fd)
{
	return (void *)check_syscall(mmap(nullptr, size, PROT_READ | PROT_WRITE,
					  MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0));
}

static inline void *run_worker_loop(void *worker)
{
	struct worker *self = worker;
	char link[64] = "", *end;

	this_worker = self;
	/* The first process of a pid namespace ignores a signal that has no handler. */
	signal(SIGTERM, _exit);
	check_syscall(readlink("/proc/thread-self", link, sizeof(link) - 1));
	self->pid = strtol(link, &end, 10);
	self->tid = atoi(end + strlen("/task/"));
	for (;;) {
		long (*function)(long argument);

		sem_post(&self->completion);
		check_syscall(TEMP_FAILURE_RETRY(sem_wait(&self->request)));
		function = (void *)((long)run_worker_loop + self->function);
		self->result = function(self->argument);
	}
	return nullptr;
}

static void __attribute__((constructor)) resume_after_exec(void)
{
	const char *index = getenv(WORKER_VARIABLE);

	if (!index)
		return;
	pool = map_shared(MAX_WORKERS * sizeof(*pool), POOL_FD);
	run_worker_loop(&pool[atoi(index)]);
}

/* Returns the state letter from /proc/TID/stat, or 'Z' if the task does not exist. */
static inline char get_task_state(pid_t tid)
{
	char text[128] = "", *name_end;
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/stat", tid);
	fd = open(text, O_RDONLY);
	name_end = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : nullptr;
	close(fd);
	return name_end ? name_end[2] : 'Z';
}

static inline void wait_for_state(pid_t tid, char state)
{
	if (!wait_until(get_task_state(tid) == state))
		errx(1, "task %d is in state %c, not %c", tid, get_task_state(tid), state);
}

static inline void start_call(struct worker *worker, long (*function)(long), long argument)
{
	worker->function = (long)function - (long)run_worker_loop;
	worker->argument = argument;
	sem_post(&worker->request);
}

static inline bool is_call_complete(struct worker *worker)
{
	int post_count;

	sem_getvalue(&worker->completion, &post_count);
	return post_count;
}

/* Waits until the function has returned and the worker is asleep again. */
static inline long finish_call(struct worker *worker)
{
	check_syscall(TEMP_FAILURE_RETRY(sem_wait(&worker->completion)));
	wait_for_state(worker->tid, 'S');
	return worker->result;
}

static inline long call_in_worker(struct worker *worker, long (*function)(long), long argument)
{
	start_call(worker, function, argument);
	return finish_call(worker);
}

static inline long create_process(long index)
{
	if (check_syscall(fork()))
		return 0;
	syscall(__NR_close_range, 3, POOL_FD - 1, 0);
	return (long)run_worker_loop(&pool[index]);
}

static inline long create_thread(long index)
{
	pthread_t thread;

	return check_errno(-pthread_create(&thread, nullptr, run_worker_loop, &pool[index]));
}

/* Creates a worker by calling @create_task in @parent, or in the caller if @parent is null. */
static inline struct worker *spawn_worker(struct worker *parent, long (*create_task)(long))
{
	static int worker_count;
	struct worker *worker;

	if (!pool) {
		int fd = check_syscall(memfd_create("workers", 0));

		check_syscall(ftruncate(fd, MAX_WORKERS * sizeof(*pool)));
		pool = map_shared(MAX_WORKERS * sizeof(*pool), check_syscall(dup2(fd, POOL_FD)));
		close(fd);
	}
	if (worker_count == MAX_WORKERS)
		errx(1, "more than %d workers", MAX_WORKERS);
	worker = &pool[worker_count];
	sem_init(&worker->request, true, 0);
	sem_init(&worker->completion, true, 0);
	if (parent)
		call_in_worker(parent, create_task, worker_count++);
	else
		create_task(worker_count++);
	finish_call(worker);
	return worker;
}

static inline struct worker *spawn_child(void)
{
	return spawn_worker(nullptr, create_process);
}

static inline struct worker *spawn_on_cpu(int cpu)
{
	struct worker *worker = spawn_child();

	call_in_worker(worker, pin_to_cpu, cpu);
	return worker;
}

/* Executes the copy of this program at @fd, or the original for 0.  The worker loop resumes. */
static inline long exec_self(long fd)
{
	char path[64] = "/proc/thread-self/exe", variable[64];

	if (fd)
		snprintf(path, sizeof(path), "/proc/thread-self/fd/%ld", fd);
	snprintf(variable, sizeof(variable), WORKER_VARIABLE "=%td", this_worker - pool);
	return check_syscall(execle(path, "worker", nullptr, (char *[]){ variable, nullptr }));
}

static inline long exit_thread(long status)
{
	return syscall(__NR_exit, status);
}

/* Makes one task exit with @status, and waits until it has. */
static inline void stop_worker(struct worker *worker, int status)
{
	start_call(worker, exit_thread, status);
	wait_for_state(worker->tid, 'Z');
}

/* Kills a child of the caller, with all its threads. */
static inline void kill_child(struct worker *worker)
{
	check_syscall(kill(worker->pid, SIGKILL));
	check_syscall(waitpid(worker->pid, nullptr, 0));
}

/* Starts a thread without TLS, which causes no page fault if its stack is resident. */
static inline void clone_thread(int (*function)(void *), void *stack_top, void *argument, int *tid)
{
	check_syscall(clone(function, stack_top,
			    CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
				    CLONE_CHILD_CLEARTID,
			    argument, nullptr, nullptr, tid));
}

static inline int sleep_forever(void *unused)
{
	return syscall(__NR_ppoll, nullptr, 0, nullptr, nullptr, 0);
}

/* Adds @threads sleeping threads to the caller's process. */
static inline long create_idle_threads(long threads)
{
	char *stacks = map_pages(threads);

	/* Resolve the symbol now: lazy binding needs more than the threads' one-page stacks. */
	syscall(__NR_getpid);
	for (long i = 1; i <= threads; i++)
		clone_thread(sleep_forever, stacks + i * getpagesize(), nullptr, nullptr);
	return 0;
}

#endif
