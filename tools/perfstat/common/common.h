/* SPDX-License-Identifier: GPL-2.0 */
/* Exit statuses, messages, memory allocation and inherited descriptors. */
#ifndef PERFSTAT_COMMON_H
#define PERFSTAT_COMMON_H

#include <inttypes.h>
#include <stdio.h>

#include "util/string.h"

/* perfstat's own exit statuses, numbered as those of timeout(1). */
enum {
	STATUS_TIMEOUT = 124,
	STATUS_FAILED = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL = 128,
};

/*
 * Both print one line on stderr, escaped for a terminal. @format may contain %m.
 * The function that detects an error calls print_error(), which returns -1, and
 * its callers return -1 without a message.
 */
__printf(1, 2) void print_warning(const char *format, ...);
__printf(1, 2) int print_error(const char *format, ...);

/* Returns 0 if libperfcounter's @result is 0. Otherwise prints its error and returns -1. */
[[nodiscard]] int check_library_result(int result);

/* Messages go to stderr until set_message_stream() is called. */
void set_message_stream(FILE *stream);
FILE *get_message_stream(void);

/* Disables print_warning(), for --quiet. */
void suppress_warnings(void);

/* These exit with STATUS_FAILED if memory is exhausted. */
void *exit_if_null(void *allocation);
void exit_if_enomem(int result);
[[nodiscard]] void *xcalloc(size_t nr, size_t size);
[[nodiscard]] void *xreallocarray(void *array, size_t nr, size_t size);
[[nodiscard]] char *xstrdup(const char *text);
[[nodiscard]] FILE *xfopencookie(void *cookie, cookie_write_function_t *write_cookie);
#define xasprintf(...)		((char *)exit_if_null(format_string(__VA_ARGS__)))
#define xarray_append(array, nr) ((typeof(*(array)))exit_if_null(array_append(array, nr)))

/*
 * Opens a placeholder on each of descriptors 0 to 2 that is closed, so that no
 * other file gets its number. I/O on it fails with EBADF, and exec closes it.
 */
void reserve_standard_fds(void);

/*
 * Whether perfstat inherited @fd, and it permits @access_mode, which is
 * O_RDONLY or O_WRONLY. Sets errno to EBADF if not.
 */
bool is_inherited_fd(int fd, int access_mode);

#endif
