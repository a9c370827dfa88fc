// SPDX-License-Identifier: GPL-2.0
/*
 * perfstat-bare: the minimum cost of -I 10 with perf_event, as a baseline for the benchmark.
 * An interval is one wake-up, one read and one write of a constant table.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

/* Software events 1 to 4: task-clock, page-faults, context-switches, cpu-migrations. */
static int open_group(void)
{
	int leader = -1;

	for (int event = 1; event <= 4; event++) {
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.type = PERF_TYPE_SOFTWARE,
			.config = event,
			.read_format = PERF_FORMAT_GROUP,
			.inherit = 1,
			.disabled = leader < 0,
			.enable_on_exec = leader < 0,
		};
		int fd = syscall(SYS_perf_event_open, &attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);

		if (fd < 0)
			err(1, "perf_event_open");
		leader = leader < 0 ? fd : leader;
	}
	return leader;
}

int main(int argc, char **argv)
{
	const struct itimerval interval = { { 0, 10000 }, { 0, 10000 } };
	char table[600], counts[64];
	int group_fd = open_group();
	sigset_t signals;

	while (getopt(argc, argv, "+e:I:") != -1)
		;
	snprintf(table, sizeof(table), "%*s\n", (int)sizeof(table) - 2, "page-faults");
	if (optind == argc)
		errx(2, "missing argument: COMMAND");

	sigemptyset(&signals);
	sigaddset(&signals, SIGALRM);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, nullptr);
	switch (fork()) {
	case 0:
		sigprocmask(SIG_UNBLOCK, &signals, nullptr);
		execvp(argv[optind], argv + optind);
		err(1, "%s", argv[optind]);
	case -1:
		err(1, "fork");
	}
	setitimer(ITIMER_REAL, &interval, nullptr);
	while (sigwaitinfo(&signals, nullptr) == SIGALRM)
		if (read(group_fd, counts, sizeof(counts)) >= 0 &&
		    write(STDERR_FILENO, table, sizeof(table) - 1) < 0)
			err(1, "write");
	return 0;
}
