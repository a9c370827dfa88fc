// SPDX-License-Identifier: GPL-2.0
#include <perfcounter.h>
#include <stdarg.h>
#include <stdio.h>

#include "util/error.h"

static thread_local char message[1024];
static thread_local int last_error;

int set_error(int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	last_error = -error;
	return last_error;
}

const char *perfcounter_strerror(int error)
{
	return error == last_error ? message : strerror(-error);
}
