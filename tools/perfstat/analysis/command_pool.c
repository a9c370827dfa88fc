// SPDX-License-Identifier: GPL-2.0
/* Interning strings and command lines, so that processes share those that are equal. */
#include "analysis/tasks.h"

static u64 hash_bytes(const char *bytes, size_t size, u64 seed)
{
	u64 hash = seed;

	for (size_t offset = 0; offset < size; offset += sizeof(u64)) {
		u64 word = 0;

		memcpy(&word, bytes + offset, MIN(sizeof(word), size - offset));
		hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 29;
	}
	return hash;
}

/* The last word of the key numbers the entries that have the same hash. */
static struct map_key make_key(const struct command_pool *pool, const void *bytes, size_t size)
{
	u64 hash = hash_bytes(bytes, size, (uintptr_t)pool);

	return MAP_KEY(hash, hash >> 32, size);
}

const char *command_pool_add_bytes(struct command_pool *pool, const char *bytes, size_t size)
{
	struct map_key key = make_key(pool, bytes, size);
	char *copy;
	u32 index;

	for (; (index = index_map_get(&pool->string_indexes, key)) != NO_INDEX; key.word[3]++)
		if (!memcmp(pool->string[index], bytes, size))
			return pool->string[index];
	copy = xcalloc(1, size + 1);
	index_map_set(&pool->string_indexes, key, pool->nr_strings);
	*xarray_append(&pool->string, &pool->nr_strings) = copy;
	return memcpy(copy, bytes, size);
}

const char *command_pool_add_string(struct command_pool *pool, const char *text)
{
	return command_pool_add_bytes(pool, text, strlen(text));
}

static bool is_same_line(const struct command_line *a, const struct command_line *b)
{
	return a->program == b->program && a->arguments == b->arguments && a->cwd == b->cwd &&
	       a->truncated == b->truncated && a->renamed == b->renamed;
}

const struct command_line *command_pool_add_line(struct command_pool *pool,
						 struct command_line line)
{
	const char *const strings[] = { line.program, line.arguments, line.cwd };
	struct map_key key = make_key(pool, strings, sizeof(strings));
	struct command_line *copy;
	u32 index;

	for (; (index = index_map_get(&pool->line_indexes, key)) != NO_INDEX; key.word[3]++)
		if (is_same_line(pool->line[index], &line))
			return pool->line[index];
	copy = xcalloc(1, sizeof(*copy));
	*copy = line;
	index_map_set(&pool->line_indexes, key, pool->nr_lines);
	*xarray_append(&pool->line, &pool->nr_lines) = copy;
	return copy;
}

void command_pool_free(struct command_pool *pool)
{
	for_each(string, pool->string, pool->nr_strings)
		free(*string);
	for_each(line, pool->line, pool->nr_lines)
		free(*line);
	free(pool->string);
	free(pool->line);
	index_map_free(&pool->string_indexes);
	index_map_free(&pool->line_indexes);
}
