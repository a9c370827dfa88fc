// SPDX-License-Identifier: GPL-2.0
/* A hash table with linear probing. */
#include "analysis/tasks.h"

struct map_slot {
	struct map_key key;
	u32 index_plus_one;		/* 0 in a free slot */
};

static struct map_slot *find_slot(const struct index_map *map, struct map_key key)
{
	u64 hash = map->seed;

	for (size_t i = 0; i < ARRAY_SIZE(key.word); i++) {
		hash = (hash ^ key.word[i]) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	for (;; hash++) {
		struct map_slot *slot = &map->slot[hash & (map->capacity - 1)];

		if (!slot->index_plus_one || !memcmp(&slot->key, &key, sizeof(key)))
			return slot;
	}
}

static void grow_map(struct index_map *map)
{
	struct index_map old = *map;

	map->capacity = 2 * old.capacity ?: 64;
	map->slot = xcalloc(map->capacity, sizeof(*map->slot));
	/* The workload controls the names, so it must not be able to predict collisions. */
	map->seed = old.seed ?: get_time_ns();
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slot[i].index_plus_one)
			*find_slot(map, old.slot[i].key) = old.slot[i];
	free(old.slot);
}

u32 index_map_get(const struct index_map *map, struct map_key key)
{
	return map->nr ? find_slot(map, key)->index_plus_one - 1 : NO_INDEX;
}

void index_map_set(struct index_map *map, struct map_key key, u32 index)
{
	struct map_slot *slot;

	if (map->nr >= map->capacity / 4 * 3)
		grow_map(map);
	slot = find_slot(map, key);
	map->nr += !slot->index_plus_one;
	*slot = (struct map_slot){ key, index + 1 };
}

void index_map_free(struct index_map *map)
{
	free(map->slot);
	*map = (struct index_map){};
}
