// SPDX-License-Identifier: GPL-2.0
/* Messages, memory allocation and inherited descriptors. */
#include <fcntl.h>
#include <perfcounter.h>
#include <stdarg.h>
#include <unistd.h>

#include "common/text.h"

static FILE *message_stream;
static bool warnings_suppressed;

void set_message_stream(FILE *stream)
{
	message_stream = stream;
}

FILE *get_message_stream(void)
{
	return message_stream ?: stderr;
}

void suppress_warnings(void)
{
	warnings_suppressed = true;
}

void *exit_if_null(void *allocation)
{
	if (!allocation) {
		fputs("perfstat: out of memory\n", stderr);
		exit(STATUS_FAILED);
	}
	return allocation;
}

void exit_if_enomem(int result)
{
	if (result == -ENOMEM)
		exit_if_null(nullptr);
}

static __printf(1, 0) void print_message(const char *format, va_list args)
{
	FILE *stream = get_message_stream();
	char *text;

	exit_if_enomem(vasprintf(&text, format, args) < 0 ? -ENOMEM : 0);
	fputs("perfstat: ", stream);
	write_terminal_text(stream, text);
	fputc('\n', stream);
	fflush(stream);
	free(text);
}

void print_warning(const char *format, ...)
{
	va_list args;

	if (warnings_suppressed)
		return;
	va_start(args, format);
	print_message(format, args);
	va_end(args);
}

int print_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(format, args);
	va_end(args);
	return -1;
}

int check_library_result(int result)
{
	return result ? print_error("%s", perfcounter_strerror(result)) : 0;
}

void *xcalloc(size_t nr, size_t size)
{
	return exit_if_null(calloc(nr ?: 1, size));
}

void *xreallocarray(void *array, size_t nr, size_t size)
{
	return exit_if_null(reallocarray(array, nr ?: 1, size));
}

char *xstrdup(const char *text)
{
	return exit_if_null(strdup(text));
}

FILE *xfopencookie(void *cookie, cookie_write_function_t *write_cookie)
{
	return exit_if_null(fopencookie(cookie, "w",
					(cookie_io_functions_t){ .write = write_cookie }));
}

void reserve_standard_fds(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

bool is_inherited_fd(int fd, int access_mode)
{
	int mode = fcntl(fd, F_GETFL) & (O_ACCMODE | O_PATH);

	/* Every descriptor that perfstat opens has FD_CLOEXEC, and no inherited one does. */
	if (!fcntl(fd, F_GETFD) && (mode == access_mode || mode == O_RDWR))
		return true;
	errno = EBADF;
	return false;
}
