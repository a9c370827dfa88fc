/* SPDX-License-Identifier: GPL-2.0 */
/* The types, macros and arrays that the library shares with perfstat. */
#ifndef PERFCOUNTER_UTIL_BASE_H
#define PERFCOUNTER_UTIL_BASE_H

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/time.h>
#include <time.h>

typedef uint32_t u32;
typedef uint64_t u64;

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define BIT(n)			(1U << (n))
#define __printf(format_index, first_index) \
	__attribute((format(printf, format_index, first_index)))

constexpr u64 NSEC_PER_USEC = 1000;
constexpr u64 NSEC_PER_MSEC = 1000 * NSEC_PER_USEC;
constexpr u64 NSEC_PER_SEC = 1000 * NSEC_PER_MSEC;

/* Calls @function with the variable's address when it goes out of scope. */
#define __cleanup(function)	__attribute((cleanup(function)))
#define __auto_free		__cleanup(free_indirect)

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

/* Iterates @item over the @nr elements of @array. */
#define for_each(item, array, nr) \
	for (typeof(&*(array)) item = (array); item && item < (array) + (nr); item++)

/*
 * Appends a zeroed element to *@array, increments *@nr and returns the element, or
 * returns nullptr and changes nothing. The array must only ever grow in this way.
 */
#define array_append(array, nr) ((typeof(*(array)))append_element(array, nr, sizeof(**(array))))

[[nodiscard]] static inline void *append_element(void *array, size_t *nr, size_t size)
{
	char *elements;

	memcpy(&elements, array, sizeof(elements));
	/* The capacity is at least *@nr rounded up to a power of two. */
	if (!(*nr & (*nr - 1))) {
		elements = reallocarray(elements, 2 * *nr ?: 1, size ?: 1);
		if (!elements)
			return nullptr;
		memcpy(array, &elements, sizeof(elements));
	}
	return memset(elements + (*nr)++ * size, 0, size);
}

/* Orders structures by their first field, a u32, as qsort() and tsearch() expect. */
static inline int compare_u32_keys(const void *a, const void *b)
{
	return (*(const u32 *)a > *(const u32 *)b) - (*(const u32 *)a < *(const u32 *)b);
}

static inline u64 timeval_to_nsec(struct timeval time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_usec * NSEC_PER_USEC;
}

/* Returns CLOCK_MONOTONIC in nanoseconds. */
static inline u64 get_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

#endif
