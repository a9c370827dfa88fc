// SPDX-License-Identifier: GPL-2.0
/* First-fit allocation of consecutive lanes in logarithmic time, using a segment tree. */
#include "analysis/lane_allocator.h"

/*
 * The lengths of the free runs among the lanes of one node. If these lanes are all
 * free or all used, the node's descendants are stale until split_node() is called.
 */
struct lane_node {
	u32 prefix, suffix, longest;
};

/* Node @index covers @size lanes from @first. The root has index 1. */
struct node_range {
	size_t index;
	u32 first, size;
};

static struct node_range get_child(struct node_range range, bool is_right)
{
	return (struct node_range){
		2 * range.index + is_right, range.first + is_right * range.size / 2, range.size / 2
	};
}

static void fill_node(struct lane_node *node, u32 nr_free)
{
	*node = (struct lane_node){ nr_free, nr_free, nr_free };
}

static void split_node(struct lane_node *nodes, struct node_range range)
{
	u32 longest = nodes[range.index].longest;

	if (longest && longest < range.size)
		return;
	fill_node(&nodes[2 * range.index], longest / 2);
	fill_node(&nodes[2 * range.index + 1], longest / 2);
}

static void merge_children(struct lane_node *nodes, struct node_range range)
{
	const struct lane_node *left = &nodes[2 * range.index], *right = left + 1;
	u32 half = range.size / 2;

	nodes[range.index] = (struct lane_node){
		.prefix = left->prefix + (left->prefix == half ? right->prefix : 0),
		.suffix = right->suffix + (right->suffix == half ? left->suffix : 0),
		.longest = MAX(MAX(left->longest, right->longest), left->suffix + right->prefix),
	};
}

static void mark_lanes(struct lane_node *nodes, struct node_range range, u32 first, u32 end,
		       bool is_free)
{
	if (end <= range.first || first >= range.first + range.size)
		return;
	if (first <= range.first && end >= range.first + range.size) {
		fill_node(&nodes[range.index], is_free ? range.size : 0);
		return;
	}
	split_node(nodes, range);
	mark_lanes(nodes, get_child(range, false), first, end, is_free);
	mark_lanes(nodes, get_child(range, true), first, end, is_free);
	merge_children(nodes, range);
}

static u32 find_free_run(const struct lane_node *nodes, struct node_range range, u32 nr)
{
	while (nodes[range.index].prefix < nr) {
		const struct lane_node *left = &nodes[2 * range.index], *right = left + 1;

		if (left->longest < nr && left->suffix + right->prefix >= nr)
			return range.first + range.size / 2 - left->suffix;
		range = get_child(range, left->longest < nr);
	}
	return range.first;
}

void lane_allocator_reset(struct lane_allocator *allocator, u32 nr_lanes)
{
	for (allocator->size = 1; allocator->size < nr_lanes;)
		allocator->size *= 2;
	if (allocator->size > allocator->capacity) {
		allocator->capacity = allocator->size;
		free(allocator->nodes);
		allocator->nodes = xcalloc(allocator->capacity, 2 * sizeof(struct lane_node));
	}
	fill_node(&allocator->nodes[1], allocator->size);
}

u32 lane_allocator_acquire(struct lane_allocator *allocator, u32 nr)
{
	struct node_range root = { 1, 0, allocator->size };
	u32 first = find_free_run(allocator->nodes, root, nr);

	mark_lanes(allocator->nodes, root, first, first + nr, false);
	return first;
}

void lane_allocator_release(struct lane_allocator *allocator, u32 first, u32 nr)
{
	mark_lanes(allocator->nodes, (struct node_range){ 1, 0, allocator->size }, first,
		   first + nr, true);
}

void lane_allocator_free(struct lane_allocator *allocator)
{
	free(allocator->nodes);
}
