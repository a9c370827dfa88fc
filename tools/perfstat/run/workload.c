// SPDX-License-Identifier: GPL-2.0
/* Forking, starting, reaping and terminating a command. */
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run/run.h"

/* The time between SIGTERM and SIGKILL. */
constexpr u64 TERMINATION_GRACE_PERIOD_NS = 2 * NSEC_PER_SEC;

static int exec_command(struct workload *workload, int start_fd, int exec_error_fd,
			const struct rlimit *file_limit)
{
	char byte;

	setrlimit(RLIMIT_NOFILE, file_limit);
	signals_restore(workload->signals);
	if (read(start_fd, &byte, 1) != 1)
		return -1;
	execvp(*workload->command, workload->command);
	return write(exec_error_fd, &errno, sizeof(errno));
}

int workload_prepare(struct workload *workload, char *const *command, struct signals *signals,
		     const struct rlimit *file_limit)
{
	int start_pipe[2], error_pipe[2], pid;

	*workload = (struct workload){ .command = command, .signals = signals };
	workload->nr_earlier_stop_signals = signals->nr_stop_signals;
	pid = pipe2(start_pipe, O_CLOEXEC) ?: pipe2(error_pipe, O_CLOEXEC | O_NONBLOCK) ?: fork();
	if (pid < 0)
		return print_error("cannot start '%s': %m", *command);
	if (!pid) {
		close(start_pipe[1]);
		exec_command(workload, start_pipe[0], error_pipe[1], file_limit);
		_exit(STATUS_FAILED);
	}
	close(start_pipe[0]);
	close(error_pipe[1]);
	workload->pid = pid;
	workload->start_fd = start_pipe[1];
	workload->exec_error_fd = error_pipe[0];
	return 0;
}

void workload_start(struct workload *workload)
{
	workload->is_started = true;
	/* This fails only if a signal has killed the child, which its status shows. */
	workload->never_ran = write(workload->start_fd, "", 1) < 0;
}

static void record_signal_outcome(const struct workload *workload, int wait_status)
{
	struct signals *signals = workload->signals;
	bool is_terminated = WIFSIGNALED(wait_status) &&
			     WTERMSIG(wait_status) == signals->stop_signal;

	if (signals->nr_stop_signals == workload->nr_earlier_stop_signals)
		return;
	signals->handled_signal = is_terminated ? 0 : signals->stop_signal;
	signals->handled_status = workload->status;
}

/* Returns what to use instead of the perf subcommand @name, or nullptr if it is not one. */
static const char *get_subcommand_hint(const char *name)
{
	static const char *const hints[][2] = {
		{ "stat", "perfstat replaces both words of 'perf stat', so omit it" },
		{ "list", "use 'perfstat --list'" },
		{ "help", "use 'perfstat --help'" },
		{ "version", "use 'perfstat --version'" },
		{ "record", "use 'perf record' to sample, or 'perfstat -o FILE' to save counts" },
		{ "report", "use 'perf report', as perfstat does not read perf.data" },
		{ "top", "use 'perf top' to sample, or 'perfstat -a -I 1000' for live counts" },
		{ "timechart", "use 'perf timechart' or 'perfstat --timeline FILE.svg'" },
	};
	static const char *const others[] = {
		"annotate", "archive", "bench", "buildid-cache", "buildid-list", "c2c", "check",
		"config", "daemon", "data", "diff", "evlist", "ftrace", "inject", "iostat",
		"kallsyms", "kmem", "kvm", "kwork", "lock", "mem", "probe", "sched", "script",
		"test", "trace",
	};

	for (size_t i = 0; i < ARRAY_SIZE(hints); i++)
		if (!strcmp(name, hints[i][0]))
			return hints[i][1];
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (!strcmp(name, others[i]))
			return "run it with perf, as perfstat replaces only 'perf stat'";
	return nullptr;
}

static void report_exec_error(const char *name, int error)
{
	const char *hint = error == ENOENT ? get_subcommand_hint(name) : nullptr;

	if (hint)
		print_error("'%s' is a perf subcommand, not a program on PATH; %s", name, hint);
	else
		print_error("cannot run '%s': %s", name, strerror(error));
}

static void store_exit_status(struct workload *workload, int status, const struct rusage *usage)
{
	int error;

	workload->usage = *usage;
	workload->pid = 0;
	workload->wait_status = status;
	workload->status = WIFEXITED(status) ? WEXITSTATUS(status) :
					       STATUS_SIGNAL + WTERMSIG(status);
	if (read(workload->exec_error_fd, &error, sizeof(error)) == sizeof(error)) {
		report_exec_error(*workload->command, error);
		workload->status = error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
		workload->never_ran = true;
	}
	close(workload->start_fd);
	close(workload->exec_error_fd);
	/* A signal to the process group can have arrived since the last read. */
	signals_read(workload->signals, 0);
	record_signal_outcome(workload, status);
}

void workload_handle_signals(struct workload *workload)
{
	struct rusage usage;
	int pid, status;

	signals_read(workload->signals, workload->pid);
	/* The other children are orphans that were reparented to perfstat. */
	while ((pid = wait4(-1, &status, WNOHANG, &usage)) > 0)
		if (pid == workload->pid)
			store_exit_status(workload, status, &usage);
		else if (workload->orphans)
			orphans_record_exit(workload->orphans, pid, &usage);
}

static void wait_for_signal(struct workload *workload, int timeout_ms)
{
	if (poll(&(struct pollfd){ workload->signals->fd, POLLIN }, 1, timeout_ms))
		workload_handle_signals(workload);
}

void workload_wait(struct workload *workload)
{
	while (workload->pid)
		wait_for_signal(workload, -1);
}

void workload_terminate(struct workload *workload)
{
	u64 now = get_time_ns(), deadline = now + TERMINATION_GRACE_PERIOD_NS;

	if (workload->pid && workload->is_started) {
		kill(workload->pid, SIGTERM);
		kill(workload->pid, SIGCONT);
		for (; workload->pid && now < deadline; now = get_time_ns())
			wait_for_signal(workload, (deadline - now) / NSEC_PER_MSEC + 1);
	}
	if (workload->pid)
		kill(workload->pid, SIGKILL);
	workload_wait(workload);
}
