// SPDX-License-Identifier: GPL-2.0
/* Opening the destination of the results, and reporting its write errors. */
#include <fcntl.h>
#include <unistd.h>

#include "output/output.h"

/*
 * perf stat separates thousands unless the locale is C. Only its name is
 * consulted: no locale is ever loaded, so none can change a number.
 */
static bool has_locale_digit_grouping(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_NUMERIC", "LANG" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *name = getenv(variables[i]);

		if (name && *name)
			return strchr(name, '_');
	}
	return false;
}

static int open_destination(struct output *output, const struct output_options *options)
{
	struct result_file *destination = &output->destination;
	int fd = options->log_fd == NOT_GIVEN ? STDERR_FILENO : (int)options->log_fd;

	if (options->quiet) {
		output->name = "/dev/null";
		return result_file_open(destination, output->name, true);
	}
	if (options->path && strcmp(options->path, "-")) {
		output->name = options->path;
		if (result_file_open(destination, output->name, options->append))
			return -1;
		if (!options->json)
			destination->header = xasprintf("# started on %s\n",
							ctime(&(time_t){ time(nullptr) }));
		return 0;
	}
	output->is_stderr = fd == STDERR_FILENO;
	output->name = output->is_stderr ? "stderr" : "--log-fd";
	if (result_file_open_fd(destination, fd))
		return -1;
	if (fd > STDERR_FILENO)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return 0;
}

int output_open(struct output *output, const struct output_options *options,
		const struct report_options *report_options)
{
	*output = (struct output){
		.options = report_options,
		.format = options->json ? FORMAT_JSON :
			  options->separator ? FORMAT_CSV : FORMAT_TABLE,
		.separator = options->separator,
		.group_digits = options->digit_grouping ? options->digit_grouping == GROUPING_ON :
							  has_locale_digit_grouping(),
	};
	if (open_destination(output, options))
		return print_error("cannot write to %s: %m", output->name);
	output->file = output->destination.stream;
	output->is_terminal = isatty(output->destination.fd);
	return 0;
}

static int check_write(struct output *output, bool failed)
{
	if (failed && !output->has_failed) {
		output->has_failed = true;
		print_error("cannot write to %s: %m", output->name);
	}
	return output->has_failed ? -1 : 0;
}

int output_flush(struct output *output)
{
	return check_write(output, !output->has_failed &&
			   result_file_commit(&output->destination, false));
}

int output_commit(struct output *output)
{
	return check_write(output, !output->has_failed &&
			   result_file_commit(&output->destination, true));
}

int output_close(struct output *output)
{
	return output->file ? check_write(output, result_file_close(&output->destination)) : -1;
}
