// SPDX-License-Identifier: GPL-2.0
/* Times --tree and --timeline on mock builds that are larger than a guest could run. */
#include <sys/resource.h>

#include "tests/unit/task_fixture.h"

/* Prints the CPU time since the last call, in nanoseconds for each of @nr processes. */
static void print_cpu_time(size_t nr)
{
	static clock_t last;
	clock_t now = clock();

	printf(" %8.0f", (double)(now - last) / CLOCKS_PER_SEC * NSEC_PER_SEC / nr);
	last = now;
}

int main(void)
{
	FILE *null_file = fopen("/dev/null", "w");

	puts("nanoseconds of CPU time and bytes of memory for each process");
	puts("processes  records    table       -x       -j      SVG    trace    bytes");
	for (size_t nr = 10000; nr <= 1000000; nr *= 10) {
		struct rusage usage;
		struct task_fixture run;

		printf("%9zu", nr);
		task_fixture_init(&run);
		add_build_records(&run, nr);
		finish_run(&run, nullptr, 0);
		print_cpu_time(nr);
		for (enum view view = 0; view < NR_VIEWS; view++) {
			write_view(&run, view, null_file);
			print_cpu_time(nr);
		}
		getrusage(RUSAGE_SELF, &usage);
		printf(" %8zu\n", usage.ru_maxrss * 1024 / nr);
		if (run.profile.nr_processes != nr + 2)
			return EXIT_FAILURE;
		task_fixture_free(&run);
	}
	return EXIT_SUCCESS;
}
