// SPDX-License-Identifier: GPL-2.0
/* perfstat-load: workloads whose counts are known, for the command-line tests. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

constexpr uid_t NOBODY = 65534;

static long page_count;
static bool triggered;
static sem_t thread_done;

static void check_call(bool succeeded, const char *call_name)
{
	if (!succeeded) {
		perror(call_name);
		exit(1);
	}
}

/* Takes one page fault for each of page_count pages, and returns their address. */
static char *touch_pages(void)
{
	long size = getpagesize();
	char *memory = mmap(nullptr, page_count * size + 1, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check_call(memory != MAP_FAILED, "mmap");
	madvise(memory, page_count * size, MADV_NOHUGEPAGE);
	for (long i = 0; i < page_count; i++)
		memory[i * size] = 1;
	return memory;
}

static void start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	int error = pthread_create(&thread, nullptr, function, argument);

	/* EAGAIN also occurs during an exec by another thread, which then kills this one. */
	if (error == EAGAIN)
		sleep(10);
	check_call(!error, "pthread_create");
	pthread_detach(thread);
}

static void run_page_faults(char **args)
{
	touch_pages();
}

static void *run_named_thread(void *name)
{
	prctl(PR_SET_NAME, name);
	touch_pages();
	sem_post(&thread_done);
	return nullptr;
}

static void run_sequential_threads(char **names)
{
	for (; *names; names++) {
		start_thread(run_named_thread, *names);
		sem_wait(&thread_done);
	}
}

static void run_short_threads(char **args)
{
	for (long remaining = atol(*args); remaining; remaining--) {
		start_thread(run_named_thread, "short");
		sem_wait(&thread_done);
		usleep(1000);
	}
}

/* Each thread creates its successor and exits, until the trigger. */
static void *run_thread_chain(void *no_delay)
{
	if (!no_delay)
		usleep(100);
	if (!__atomic_load_n(&triggered, __ATOMIC_RELAXED)) {
		start_thread(run_thread_chain, no_delay);
		return nullptr;
	}
	return run_named_thread("last");
}

static void *run_waiting_thread(void *name)
{
	prctl(PR_SET_NAME, name);
	sem_post(&thread_done);
	while (!__atomic_load_n(&triggered, __ATOMIC_RELAXED))
		usleep(10000);
	return run_named_thread(name);
}

static void block_trigger_signal(sigset_t *trigger)
{
	sigemptyset(trigger);
	sigaddset(trigger, SIGUSR1);
	sigprocmask(SIG_BLOCK, trigger, nullptr);
}

/*
 * Prints "ready". On SIGUSR1 it lets @thread_count threads touch their pages, prints "done"
 * and waits for another signal.
 */
static void wait_for_trigger(const sigset_t *trigger, int thread_count)
{
	dprintf(STDOUT_FILENO, "ready\n");
	sigwaitinfo(trigger, nullptr);
	__atomic_store_n(&triggered, true, __ATOMIC_RELAXED);
	while (thread_count--)
		sem_wait(&thread_done);
	dprintf(STDOUT_FILENO, "done\n");
	sigwaitinfo(trigger, nullptr);
}

static void run_thread_chains(char **args)
{
	sigset_t trigger;

	block_trigger_signal(&trigger);
	for (int i = 0; i < atoi(*args); i++)
		start_thread(run_thread_chain, nullptr);
	wait_for_trigger(&trigger, atoi(*args));
}

/* Binds this thread to the first CPU of @cpus if @first, and otherwise to the others. */
static void set_affinity(cpu_set_t cpus, bool first)
{
	int cpu = 0;

	while (!CPU_ISSET(cpu, &cpus))
		cpu++;
	CPU_CLR(cpu, &cpus);
	if (first) {
		CPU_ZERO(&cpus);
		CPU_SET(cpu, &cpus);
	}
	check_call(!sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
}

/* Returns true if the last allocated pid is not yet a thread of this process. */
static bool is_clone_pending(void)
{
	FILE *loadavg = fopen("/proc/loadavg", "r");
	int last_pid = 0;

	check_call(loadavg && fscanf(loadavg, "%*s %*s %*s %*s %d", &last_pid) == 1,
		   "/proc/loadavg");
	fclose(loadavg);
	return tgkill(getpid(), last_pid, 0);
}

static void *preempt_clone(void *msec)
{
	clock_t deadline;
	int attempts_left = 3000;

	check_call(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }),
		   "sched_setscheduler");
	do {
		usleep(200);
	} while (!is_clone_pending() && --attempts_left);
	deadline = clock() + atol(msec) * (CLOCKS_PER_SEC / 1000);
	sem_post(&thread_done);
	while (clock() < deadline)
		;
	return nullptr;
}

/* Preempts a thread chain just before "ready": inside clone(), if the kernel is preemptible. */
static void run_preempted_clone(char **args)
{
	cpu_set_t cpus;
	sigset_t trigger;

	block_trigger_signal(&trigger);
	check_call(!sched_getaffinity(0, sizeof(cpus), &cpus), "sched_getaffinity");
	set_affinity(cpus, true);
	start_thread(run_thread_chain, "no delay");
	start_thread(preempt_clone, *args);
	set_affinity(cpus, false);
	sem_wait(&thread_done);
	wait_for_trigger(&trigger, 1);
}

static void run_waiting_threads(char **names)
{
	sigset_t trigger;
	int thread_count = 0;

	block_trigger_signal(&trigger);
	for (; names[thread_count]; thread_count++) {
		start_thread(run_waiting_thread, names[thread_count]);
		sem_wait(&thread_done);
	}
	wait_for_trigger(&trigger, thread_count);
}

/* Runs exactly twice @loops instructions. */
static void execute_loop(unsigned long loops)
{
#if defined(__aarch64__)
	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r" (loops) : : "cc");
#elif defined(__x86_64__)
	asm volatile("1: dec %0; jnz 1b" : "+r" (loops) : : "cc");
#else
	abort();
#endif
}

/* No child exits before all have done their work, and the parent has slept. */
static void run_children(char **args)
{
	int child_count = atoi(args[0]), done_pipe[2], exit_pipe[2];
	char byte;

	check_call(!pipe(done_pipe) && !pipe(exit_pipe), "pipe");
	for (int i = 0; i < child_count; i++) {
		if (fork())
			continue;
		close(exit_pipe[1]);
		touch_pages();
		execute_loop(atol(args[1]) / 2);
		close(done_pipe[1]);
		_exit(read(exit_pipe[0], &byte, 1));
	}
	close(done_pipe[1]);
	check_call(!read(done_pipe[0], &byte, 1), "read");
	usleep(atoi(args[2]) * 1000);
	close(exit_pipe[1]);
	while (wait(nullptr) > 0)
		;
}

static int exit_immediately(void *unused)
{
	return 0;
}

/* CLONE_VM makes the processes cheap, so that a guest can run a million. */
static void run_fork_storm(char **args)
{
	static alignas(16) char stack[16384];

	for (long remaining = atol(*args); remaining; remaining--)
		check_call(clone(exit_immediately, stack + sizeof(stack), CLONE_VM | SIGCHLD,
				 nullptr) > 0 && wait(nullptr) > 0, "clone");
}

static void *run_exec_thread(void *command)
{
	touch_pages();
	check_call(!execvp(*(char **)command, command), "exec");
	return nullptr;
}

static void exec_from_thread(char **command)
{
	touch_pages();
	start_thread(run_exec_thread, command);
	pause();
}

static void *run_idle_thread(void *unused)
{
	pause();
	return nullptr;
}

static void create_idle_threads(char **args)
{
	for (int remaining = atoi(*args); remaining; remaining--)
		start_thread(run_idle_thread, nullptr);
	dprintf(STDOUT_FILENO, "ready\n");
	pause();
}

static bool is_traced(void)
{
	FILE *status = fopen("/proc/thread-self/status", "r");
	char line[256];
	int tracer = 0;

	check_call(status, "/proc/thread-self/status");
	while (fgets(line, sizeof(line), status) && sscanf(line, "TracerPid: %d", &tracer) != 1)
		;
	fclose(status);
	return tracer;
}

static void *run_exec_thread_when_traced(void *command)
{
	/* The attach may succeed without ptrace, so the wait has a timeout. */
	for (time_t deadline = time(nullptr) + 10; !is_traced() && time(nullptr) < deadline;)
		usleep(100);
	return run_exec_thread(command);
}

/* The tracer seizes threads oldest first, so the exec starts while it seizes the idle ones. */
static void exec_when_traced(char **command)
{
	start_thread(run_idle_thread, nullptr);
	start_thread(run_exec_thread_when_traced, command);
	for (int i = 0; i < 300; i++)
		start_thread(run_idle_thread, nullptr);
	start_thread(run_thread_chain, nullptr);
	dprintf(STDOUT_FILENO, "ready\n");
	pause();
}

static void exec_as_nobody(char **command)
{
	check_call(!setgroups(0, nullptr) && !setgid(NOBODY) && !setuid(NOBODY), "setuid");
	check_call(!execvp(*command, command), *command);
}

static void sleep_repeatedly(char **args)
{
	for (long remaining = atol(*args); remaining; remaining--)
		usleep(100);
}

static void consume_user_time(char **args)
{
	while (clock() < atol(*args) * (CLOCKS_PER_SEC / 1000))
		execute_loop(1000000);
}

/* Prints "ready". On SIGUSR1 it runs @command in a child, waits for it and prints "done". */
static void spawn_on_signal(char **command)
{
	sigset_t trigger;

	block_trigger_signal(&trigger);
	dprintf(STDOUT_FILENO, "ready\n");
	sigwaitinfo(&trigger, nullptr);
	if (!fork())
		check_call(!execvp(*command, command), *command);
	wait(nullptr);
	dprintf(STDOUT_FILENO, "done\n");
	pause();
}

/* A child consumes user time before "ready", and is reaped only on SIGUSR1. */
static void reap_on_signal(char **args)
{
	sigset_t trigger;

	block_trigger_signal(&trigger);
	if (!fork()) {
		consume_user_time(args);
		dprintf(STDOUT_FILENO, "ready\n");
		_exit(0);
	}
	sigwaitinfo(&trigger, nullptr);
	wait(nullptr);
	dprintf(STDOUT_FILENO, "done\n");
	pause();
}

/* Runs a command under a seccomp filter that fails one system call, as a container does. */
static void deny_syscall(char **args)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, atoi(args[0]), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | atoi(args[1])),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	check_call(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
		   !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), "seccomp");
	check_call(!execvp(args[2], args + 2), args[2]);
}

/* Prints the pids of N idle children on one line. They exit when this process does. */
static void create_idle_processes(char **args)
{
	for (int remaining = atoi(*args); remaining; remaining--) {
		int pid = fork();

		check_call(pid >= 0, "fork");
		if (!pid) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			pause();
		}
		dprintf(STDOUT_FILENO, "%d%c", pid, remaining > 1 ? ',' : '\n');
	}
	pause();
}

/* Consumes user time and touches the pages, then becomes the command. */
static void work_and_exec(char **args)
{
	consume_user_time(args);
	touch_pages();
	check_call(!execvp(args[1], args + 1), args[1]);
}

/* Reads N blocks of 64 KiB, and writes each twice. */
static void copy_blocks(char **args)
{
	static char block[65536];
	int fd = open("/dev/zero", O_RDWR);

	touch_pages();
	for (int remaining = atoi(*args); remaining; remaining--)
		check_call(read(fd, block, sizeof(block)) > 0 &&
			   write(fd, block, sizeof(block)) > 0 &&
			   write(fd, block, sizeof(block)) > 0, "/dev/zero");
	usleep(atoi(args[1]) * 1000);
}

/* Runs the command under ptrace, as a debugger does, and prints its exit status. */
static void trace_command(char **command)
{
	int pid = fork(), status;

	if (!pid) {
		check_call(!ptrace(PTRACE_TRACEME, 0, nullptr, nullptr), "PTRACE_TRACEME");
		check_call(!execvp(*command, command), *command);
	}
	while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status))
		check_call(!ptrace(PTRACE_CONT, pid, nullptr, nullptr), "PTRACE_CONT");
	printf("status %d, traced %d\n", WEXITSTATUS(status), is_traced());
}

static void print_effective_uid(char **args)
{
	printf("%d\n", geteuid());
}

static int touch_pages_on_request(void *request_pipe)
{
	char byte;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return read(*(int *)request_pipe, &byte, 1) != 1 ||
	       munmap(touch_pages(), page_count * getpagesize() + 1);
}

/*
 * Prints "ready", and then creates N children, one each millisecond. On SIGUSR1
 * they touch their pages one after another. CLONE_VM avoids other page faults.
 */
static void grow_process_tree(char **args)
{
	constexpr size_t STACK_SIZE = 65536;
	int child_count = atoi(*args), request_pipe[2];
	char *stacks = malloc(child_count * STACK_SIZE);
	sigset_t trigger;

	block_trigger_signal(&trigger);
	check_call(stacks && !pipe(request_pipe), "pipe");
	dprintf(STDOUT_FILENO, "ready %d\n", getpid());
	for (int i = 1; i <= child_count; i++) {
		check_call(clone(touch_pages_on_request, stacks + i * STACK_SIZE,
				 CLONE_VM | SIGCHLD, request_pipe) > 0, "clone");
		usleep(1000);
	}
	sigwaitinfo(&trigger, nullptr);
	for (int i = 0; i < child_count; i++)
		check_call(write(request_pipe[1], "", 1) == 1 && wait(nullptr) > 0, "wait");
	dprintf(STDOUT_FILENO, "done\n");
	pause();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name, *usage;
		void (*run)(char **args);
		int nr_args;
	} modes[] = {
		{ "faults", "", run_page_faults },
		{ "threads", "NAME...  (one after another)", run_sequential_threads },
		{ "short-threads", "N  (one each millisecond)", run_short_threads, 1 },
		{ "waiting", "NAME...  (threads that wait for SIGUSR1)", run_waiting_threads },
		{ "churn", "N  (chains of short threads, until SIGUSR1)", run_thread_chains, 1 },
		{ "preempted-clone", "MSEC  (of one thread chain)", run_preempted_clone, 1 },
		{ "children", "N INSTRUCTIONS MSEC", run_children, 3 },
		{ "storm", "N  (processes, one after another)", run_fork_storm, 1 },
		{ "exec", "COMMAND...  (from a second thread)", exec_from_thread, 1 },
		{ "exec-when-traced", "COMMAND...  (beside a thread chain)", exec_when_traced, 1 },
		{ "nobody", "COMMAND...", exec_as_nobody, 1 },
		{ "sleeps", "N", sleep_repeatedly, 1 },
		{ "spin", "MSEC  (of user time)", consume_user_time, 1 },
		{ "spawn", "COMMAND...  (in a child, on SIGUSR1)", spawn_on_signal, 1 },
		{ "reap", "MSEC  (of user time in a child, reaped on SIGUSR1)", reap_on_signal, 1 },
		{ "deny-syscall", "SYSCALL ERRNO COMMAND...", deny_syscall, 3 },
		{ "idle", "N  (processes)", create_idle_processes, 1 },
		{ "idle-threads", "N", create_idle_threads, 1 },
		{ "work-and-exec", "MSEC COMMAND...", work_and_exec, 2 },
		{ "copy", "N MSEC  (blocks, and the sleep after them)", copy_blocks, 2 },
		{ "trace", "COMMAND...", trace_command, 1 },
		{ "euid", "", print_effective_uid },
		{ "grow", "N  (children that wait for SIGUSR1)", grow_process_tree, 1 },
	};
	size_t mode_count = sizeof(modes) / sizeof(*modes);

	sem_init(&thread_done, 0, 0);
	for (size_t i = 0; i < mode_count; i++) {
		if (argc < 3 + modes[i].nr_args || strcmp(argv[1], modes[i].name))
			continue;
		page_count = atol(argv[2]);
		modes[i].run(argv + 3);
		return 0;
	}
	for (size_t i = 0; i < mode_count; i++)
		fprintf(stderr, "perfstat-load %s PAGES %s\n", modes[i].name, modes[i].usage);
	return 2;
}
