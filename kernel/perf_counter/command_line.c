// SPDX-License-Identifier: GPL-2.0
/*
 * perf_counter: the arguments and the working directory in the exec records of
 * a set with PERF_COUNTER_COMMAND_LINE.
 *
 * They are read once, in a context that can sleep, and then copied to each
 * ring.  What cannot be read is omitted, so the exec never fails.
 */

#include <linux/binfmts.h>
#include <linux/dcache.h>
#include <linux/fs_struct.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "event.h"
#include "set.h"

/* Returns the size of @argc strings, which is inexact above the limit; or 0 after a fault. */
static u32 get_arguments_size(const char __user *arguments, int argc)
{
	u32 size = 0;

	while (argc-- && size <= PERF_COUNTER_MAX_ARGUMENTS_SIZE) {
		long length = strnlen_user(arguments + size, PERF_COUNTER_MAX_ARGUMENTS_SIZE);

		if (!length)
			return 0;
		size += length;
	}
	return size;
}

/*
 * The arguments are at the bottom of the new stack, directly below the
 * environment.  No other task can write there while exec_update_lock is held.
 */
static void read_arguments(struct pctr_command_line *line, const struct linux_binprm *bprm)
{
	const char __user *arguments = (const char __user *)bprm->p;
	u32 size = get_arguments_size(arguments, bprm->argc);
	u32 copy_size = min(size, PERF_COUNTER_MAX_ARGUMENTS_SIZE);

	line->arguments = kvmalloc(copy_size, GFP_KERNEL | __GFP_NOWARN);
	if (line->arguments && !copy_from_user(line->arguments, arguments, copy_size))
		line->arguments_size = size;
}

/* Omits a directory that is deleted, outside the task's root or longer than PATH_MAX. */
static void read_cwd(struct pctr_command_line *line)
{
	struct path root, cwd;
	const char *name;

	line->cwd_buffer = kmalloc(PATH_MAX, GFP_KERNEL | __GFP_NOWARN);
	if (!line->cwd_buffer)
		return;

	get_fs_root(current->fs, &root);
	get_fs_pwd(current->fs, &cwd);
	name = __d_path(&cwd, &root, line->cwd_buffer, PATH_MAX);
	if (!IS_ERR_OR_NULL(name) && !d_unlinked(cwd.dentry)) {
		line->cwd = name;
		line->cwd_size = strlen(name) + 1;
	}
	path_put(&cwd);
	path_put(&root);
}

/* @line is zeroed, and the current task already has the address space of @bprm. */
void pctr_command_line_read(struct pctr_command_line *line, const struct linux_binprm *bprm)
{
	read_arguments(line, bprm);
	read_cwd(line);
}

void pctr_command_line_free(struct pctr_command_line *line)
{
	kvfree(line->arguments);
	kfree(line->cwd_buffer);
}

static u32 get_padded_size(const struct perf_counter_command_line *header)
{
	return ALIGN(sizeof(*header) + header->arguments_size + header->cwd_size, sizeof(u64));
}

/**
 * pctr_command_line_init_header() - choose the part of a command line that a set receives
 * @header: receives the sizes and the flags.
 * @line: the command line of the current task.
 * @set: a live set with a ring.
 * @offset: the size of the record before @header.
 *
 * A record is limited to half of the ring.  Records do not wrap, so a larger
 * one might not fit even if the ring is empty.
 *
 * Return: the number of bytes to add to the record.
 */
u32 pctr_command_line_init_header(struct perf_counter_command_line *header,
				  const struct pctr_command_line *line, const struct pctr_set *set,
				  u32 offset)
{
	u32 capacity = set->ring.size / 2 - offset - sizeof(*header);
	u32 limit = min3(capacity, set->ring.size / 4, (u32)PERF_COUNTER_MAX_ARGUMENTS_SIZE);

	*header = (struct perf_counter_command_line){};
	if (!pctr_may_inspect_task(set->config.opener, current))
		return get_padded_size(header);

	header->arguments_size = min(line->arguments_size, limit);
	if (line->arguments_size > limit)
		header->flags = PERF_COUNTER_ARGUMENTS_TRUNCATED;
	if (line->cwd_size <= capacity - header->arguments_size)
		header->cwd_size = line->cwd_size;
	return get_padded_size(header);
}

/* User space can write to @to, so nothing is read back from it. */
void pctr_command_line_fill(struct perf_counter_command_line *to,
			    const struct perf_counter_command_line *header,
			    const struct pctr_command_line *line)
{
	u32 cwd_capacity = get_padded_size(header) - sizeof(*header) - header->arguments_size;

	*to = *header;
	if (header->arguments_size)
		memcpy_and_pad(to->data, header->arguments_size, line->arguments,
			       header->arguments_size - 1, 0);
	memcpy_and_pad(to->data + header->arguments_size, cwd_capacity, line->cwd ?: "",
		       header->cwd_size, 0);
}
