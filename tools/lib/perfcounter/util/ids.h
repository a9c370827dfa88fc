/* SPDX-License-Identifier: GPL-2.0 */
/* Sorted sets of CPU numbers or task ids. Functions that return int return 0 or -errno. */
#ifndef PERFCOUNTER_UTIL_IDS_H
#define PERFCOUNTER_UTIL_IDS_H

#include "util/base.h"

constexpr int MAX_CPUS = 65536;

/* A zeroed one is empty. */
struct ids {
	int *id;
	size_t nr;
};

[[nodiscard]] int ids_add(struct ids *ids, int id);
[[nodiscard]] int ids_add_array(struct ids *ids, const int *array, size_t nr);
bool ids_remove(struct ids *ids, int id);
void ids_free(struct ids *ids);

bool ids_contain(const struct ids *ids, int id);
bool ids_are_equal(const struct ids *a, const struct ids *b);

/* Returns the index of @id, or the index at which it would be inserted. */
size_t ids_find_index(const struct ids *ids, int id);

/* Adds the numbers of a list such as "0-3,8". Returns -EINVAL if @list is not one. */
[[nodiscard]] int ids_parse_ranges(struct ids *ids, const char *list);

#endif
