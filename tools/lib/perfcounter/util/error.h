/* SPDX-License-Identifier: GPL-2.0 */
/* The message that goes with the library's last error. */
#ifndef PERFCOUNTER_UTIL_ERROR_H
#define PERFCOUNTER_UTIL_ERROR_H

#include "util/base.h"

/*
 * Stores the message for perfcounter_strerror(), and returns -@error. The
 * function that finds an error calls this, and its callers pass the result up.
 * -ENOMEM needs no message. @format may contain %m.
 */
__printf(2, 3) int set_error(int error, const char *format, ...);

/* Ends each message about something that a stock kernel cannot do. */
#define NEEDS_PATCHED_KERNEL \
	"needs a kernel with perf_counter; scripts/vm in perfstat's source tree boots one"

#endif
