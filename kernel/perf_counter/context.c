// SPDX-License-Identifier: GPL-2.0
/* perf_counter: contexts, the immutable lists of sets that tasks point to. */

#include <linux/capability.h>
#include <linux/slab.h>

#include "set.h"

static_assert(BITS_PER_TYPE(u64) >= PCTR_MAX_TASK_SETS);

/**
 * struct context_builder - the state of derive_contexts()
 * @contexts: the array being filled.
 * @nr_contexts: the elements in use.
 */
struct context_builder {
	struct pctr_context *contexts;
	unsigned int nr_contexts;
};

/* Equal contexts must have one address, because the switch hook compares only pointers. */
static struct pctr_context *find_or_add_context(struct context_builder *builder, u64 members,
						u64 awaiting_exec)
{
	struct pctr_context *context = builder->contexts;

	if (!members)
		return NULL;
	awaiting_exec &= members;
	for (; context < builder->contexts + builder->nr_contexts; context++) {
		if (context->members == members && context->awaiting_exec == awaiting_exec)
			return context;
	}
	builder->nr_contexts++;
	context->members = members;
	context->awaiting_exec = awaiting_exec;
	return context;
}

/* One context for each scope: before exec, after exec and after a set-id exec. */
static unsigned int get_max_contexts(unsigned int nr_sets)
{
	return 3 * min_t(unsigned int, nr_sets, PCTR_NR_SCOPES);
}

/* Returns the context with all the sets, having added all that are reachable from it. */
static struct pctr_context *derive_contexts(struct pctr_context_table *table, u64 awaiting_exec)
{
	struct context_builder builder = { (void *)(table->sets + table->nr_sets) };
	u64 in_process = 0, in_tree = 0, privileged = 0, recorded = 0, listed = 0;

	for (unsigned int i = 0; i < table->nr_sets; i++) {
		const struct pctr_set *set = table->sets[i];

		in_process |= (u64)(set->config.scope >= PCTR_SCOPE_PROCESS) << i;
		in_tree |= (u64)(set->config.scope == PCTR_SCOPE_TREE) << i;
		privileged |= (u64)set->config.privileged << i;
		recorded |= (u64)!!set->ring.size << i;
		listed |= (u64)pctr_set_lists_members(set) << i;
	}

	find_or_add_context(&builder, GENMASK_ULL(table->nr_sets - 1, 0), awaiting_exec);
	for (unsigned int i = 0; i < builder.nr_contexts; i++) {
		struct pctr_context *context = &builder.contexts[i];
		u64 members = context->members, pending = context->awaiting_exec;

		context->table = table;
		context->recorded = members & recorded;
		context->listed = members & listed;
		context->thread = find_or_add_context(&builder, members & in_process, pending);
		context->process = find_or_add_context(&builder, members & in_tree, pending);
		context->exec = find_or_add_context(&builder, members, 0);
		context->secure_exec = find_or_add_context(&builder, members & privileged, 0);
	}
	return builder.contexts;
}

static void add_set(struct pctr_context_table *table, unsigned int i, struct pctr_set *set)
{
	refcount_inc(&set->refs);
	table->sets[i] = set;
}

/* Returns a new context with @set and the live sets of @old, which may be empty. */
struct pctr_context *pctr_context_extend(const struct pctr_context *old, struct pctr_set *set)
{
	u64 alive = 0, awaiting_exec = 0;
	struct pctr_context_table *table;
	unsigned int n;

	lockdep_assert_held(&pctr_mutex);

	pctr_for_each_bit(i, old->members)
		alive |= pctr_set_is_dead(old->table->sets[i]) ? 0 : BIT_ULL(i);
	n = hweight64(alive) + 1;
	if (n > PCTR_MAX_TASK_SETS || (n > PCTR_MAX_TASK_SETS_UNPRIV && !perfmon_capable()))
		return ERR_PTR(-ENOSPC);

	table = kzalloc(struct_size(table, sets, n) +
			get_max_contexts(n) * sizeof(struct pctr_context), GFP_KERNEL_ACCOUNT);
	if (!table)
		return ERR_PTR(-ENOMEM);
	refcount_set(&table->refs, 1);
	table->nr_sets = n;

	n = 0;
	pctr_for_each_bit(i, alive) {
		awaiting_exec |= (old->awaiting_exec >> i & 1) << n;
		add_set(table, n++, old->table->sets[i]);
	}
	if (set->config.enable_on_exec)
		awaiting_exec |= BIT_ULL(n);
	add_set(table, n, set);

	return derive_contexts(table, awaiting_exec);
}

/* Returns the bit of @set in the masks of @context, or 0 if it is not a member. */
u64 pctr_context_find_set(const struct pctr_context *context, const struct pctr_set *set)
{
	pctr_for_each_bit(i, context ? context->members : 0) {
		if (context->table->sets[i] == set)
			return BIT_ULL(i);
	}
	return 0;
}

void pctr_context_table_free(struct rcu_head *rcu)
{
	struct pctr_context_table *table = container_of(rcu, struct pctr_context_table, rcu);

	for (unsigned int i = 0; i < table->nr_sets; i++)
		pctr_set_put(table->sets[i]);
	kfree(table);
}
