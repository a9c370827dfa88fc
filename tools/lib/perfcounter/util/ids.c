// SPDX-License-Identifier: GPL-2.0
#include "util/ids.h"
#include "util/string.h"

size_t ids_find_index(const struct ids *ids, int id)
{
	size_t low = 0, high = ids->nr;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (ids->id[middle] < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool ids_contain(const struct ids *ids, int id)
{
	size_t index = ids_find_index(ids, id);

	return index < ids->nr && ids->id[index] == id;
}

int ids_add(struct ids *ids, int id)
{
	size_t index = ids_find_index(ids, id);

	if (index < ids->nr && ids->id[index] == id)
		return 0;
	if (!array_append(&ids->id, &ids->nr))
		return -ENOMEM;
	memmove(ids->id + index + 1, ids->id + index, (ids->nr - 1 - index) * sizeof(id));
	ids->id[index] = id;
	return 0;
}

int ids_add_array(struct ids *ids, const int *array, size_t nr)
{
	int err = 0;

	for (size_t i = 0; !err && i < nr; i++)
		err = ids_add(ids, array[i]);
	return err;
}

bool ids_remove(struct ids *ids, int id)
{
	size_t index = ids_find_index(ids, id);

	if (index == ids->nr || ids->id[index] != id)
		return false;
	memmove(ids->id + index, ids->id + index + 1, (--ids->nr - index) * sizeof(id));
	return true;
}

bool ids_are_equal(const struct ids *a, const struct ids *b)
{
	return a->nr == b->nr && (!a->nr || !memcmp(a->id, b->id, a->nr * sizeof(*a->id)));
}

void ids_free(struct ids *ids)
{
	free(ids->id);
	*ids = (struct ids){};
}

int ids_parse_ranges(struct ids *ids, const char *list)
{
	char *copy __auto_free = strdup(list);
	char *rest = copy, *range;
	int err = copy ? 0 : -ENOMEM;

	while (!err && (range = get_next_token(&rest, ", "))) {
		char *to = range, *from = strsep(&to, "-");
		u64 first, last;

		if (!parse_u64(from, &first) || !parse_u64(to ?: from, &last) || first > last ||
		    last >= MAX_CPUS)
			return -EINVAL;
		while (!err && first <= last)
			err = ids_add(ids, first++);
	}
	return err;
}
