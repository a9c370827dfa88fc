// SPDX-License-Identifier: GPL-2.0
/*
 * perf_event attaches to each thread, and nothing reports whether a thread that
 * was created meanwhile inherited the events. A process that creates threads
 * continuously must therefore be paused. PTRACE_SEIZE stops only the threads that
 * call clone(), after the call and without a signal. When the tracer, which is a
 * child of the caller, exits, they all continue undisturbed.
 */
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "set/set.h"

constexpr useconds_t SEIZE_TIMEOUT_US = 100000;

/*
 * An execve() waits for its traced threads to be reaped, and ptrace() waits for
 * the execve(). The alarm ends that deadlock by killing the tracer, which cannot
 * reap them: wait() would also consume the signals of stopped threads.
 */
static bool seize_thread(int tid)
{
	bool seized;

	ualarm(SEIZE_TIMEOUT_US, 0);
	seized = !ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACECLONE);
	ualarm(0, 0);
	return seized;
}

static void seize_process(int pid)
{
	for (bool seized_any = true; seized_any;) {
		struct ids threads __cleanup(ids_free) = {};

		seized_any = false;
		if (read_thread_ids(&threads, pid))
			return;
		for_each(tid, threads.id, threads.nr)
			seized_any |= seize_thread(*tid);
	}
}

/* Seizes the new threads on each request, until the parent closes @socket_fd or dies. */
static void run_tracer(int socket_fd, int pid)
{
	sigset_t no_signals;
	char byte;

	signal(SIGALRM, SIG_DFL);
	sigemptyset(&no_signals);
	sigprocmask(SIG_SETMASK, &no_signals, nullptr);
	while (read(socket_fd, &byte, 1) > 0) {
		seize_process(pid);
		send(socket_fd, &byte, 1, MSG_NOSIGNAL);
	}
}

static void start_tracer(struct clone_blocker *blocker, int pid)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return;
	/* If either process were suspended, the threads would stay blocked. */
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_IGN }, &blocker->saved_sigtstp);
	blocker->tracer_pid = fork();
	if (!blocker->tracer_pid) {
		close(sockets[0]);
		run_tracer(sockets[1], pid);
		_exit(0);
	}
	close(sockets[1]);
	blocker->socket_fd = sockets[0];
}

void block_clones(struct clone_blocker *blocker, int pid)
{
	char byte = 0;

	if (!blocker->tracer_pid)
		start_tracer(blocker, pid);
	if (blocker->tracer_pid && (send(blocker->socket_fd, &byte, 1, MSG_NOSIGNAL) < 1 ||
				    recv(blocker->socket_fd, &byte, 1, 0) < 1))
		unblock_clones(blocker);
}

void unblock_clones(struct clone_blocker *blocker)
{
	if (!blocker->tracer_pid)
		return;
	close(blocker->socket_fd);
	if (blocker->tracer_pid > 0)
		waitpid(blocker->tracer_pid, nullptr, 0);
	sigaction(SIGTSTP, &blocker->saved_sigtstp, nullptr);
	blocker->tracer_pid = 0;
}
