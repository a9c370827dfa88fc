// SPDX-License-Identifier: GPL-2.0
/* Receiving signals, forwarding them to the workload, and terminating by one. */
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "run/run.h"

int signals_open(struct signals *signals)
{
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGQUIT);
	sigaddset(&set, SIGTERM);
	/* Under nohup it stays ignored. */
	if (!sigaction(SIGHUP, nullptr, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);

	/* If SIGCHLD were ignored, the kernel would discard the command's exit status. */
	*signals = (struct signals){
		.fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK),
		.original_sigchld = signal(SIGCHLD, SIG_DFL),
	};
	/* A failed write must return an error instead of terminating perfstat. */
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &set, &signals->original_mask);
	return signals->fd < 0 ? print_error("signalfd: %m") : 0;
}

void signals_read(struct signals *signals, int pid)
{
	struct signalfd_siginfo info[8];
	ssize_t size = read(signals->fd, info, sizeof(info));

	for (ssize_t i = 0; i < size / (ssize_t)sizeof(*info); i++) {
		int number = info[i].ssi_signo;
		bool from_keyboard = info[i].ssi_code == SI_KERNEL && number != SIGHUP;

		if (number == SIGCHLD)
			continue;
		signals->stop_signal = number;
		signals->nr_stop_signals++;
		/* The terminal has already signalled the whole process group. */
		if (pid && !(from_keyboard && getpgid(pid) == getpgrp()))
			kill(pid, number);
	}
}

/*
 * A shell aborts its script on SIGINT only if the foreground process was
 * terminated by it, so perfstat exits normally only where the workload did.
 */
int signals_get_exit_signal(const struct signals *signals, int status)
{
	int number = signals->stop_signal;
	bool is_repeat_aborted = status == STATUS_SIGNAL + number &&
				 status != signals->handled_status;

	return number != signals->handled_signal || is_repeat_aborted ? number : 0;
}

void terminate_by_signal(int number)
{
	sigset_t set;

	/* Unlike RLIMIT_CORE, this also applies if core_pattern is a pipe. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	raise(number);
	sigemptyset(&set);
	sigaddset(&set, number);
	sigprocmask(SIG_UNBLOCK, &set, nullptr);
}

void signals_restore(const struct signals *signals)
{
	if (signals->original_sigchld != SIG_DFL)
		signal(SIGCHLD, signals->original_sigchld);
	sigprocmask(SIG_SETMASK, &signals->original_mask, nullptr);
}
