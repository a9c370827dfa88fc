/* SPDX-License-Identifier: GPL-2.0 */
/* A mock of perf_event_open(2) for the fixture's hybrid machine. It replaces syscall(). */
#ifndef PERFSTAT_MOCK_KERNEL_H
#define PERFSTAT_MOCK_KERNEL_H

/*
 * In 100 ns an event counts 600, or 200 on cpu_atom. A task runs for 60 ns on
 * cpu_core and for 40 ns on cpu_atom. A test that sets a flag must clear it.
 */
struct mock_kernel {
	unsigned int nr_opens;

	bool rejects_extended_type;	/* as on Arm before Linux 6.6 */
	bool rejects_inherit_thread;	/* as before Linux 5.13 */
	bool dissolves_groups;		/* as on a CPU that has gone offline; a leader counts 500 */
};

extern struct mock_kernel mock_kernel;

#endif
