/* SPDX-License-Identifier: GPL-2.0 */
/* Destinations for output: non-blocking writers, and the result files that use them. */
#ifndef PERFSTAT_IO_H
#define PERFSTAT_IO_H

#include <sys/types.h>

#include "common/common.h"

/* A producer of unbounded output must pause while this many bytes are queued. */
constexpr size_t WRITER_QUEUE_LIMIT = 64 << 20;

/*
 * A writer writes to a pipe, socket or terminal without blocking on its reader.
 *
 * O_NONBLOCK is not an option, because the workload shares the open file
 * description. Data that RWF_NOWAIT does not accept is queued for a thread,
 * which is created on demand. Only the main thread calls these functions.
 */
struct writer;

/*
 * Returns the writer for @fd, or nullptr if writes to @fd never wait for a reader.
 * Descriptors of one file share a writer, which preserves the order of their
 * data. @fd must stay open until exit. With @is_required, writers_drain()
 * waits for this writer.
 */
struct writer *writer_get(int fd, bool is_required);

/* Returns 0, or -1 with errno set if this or an earlier write has failed. */
int writer_write(struct writer *writer, const char *data, size_t size);

/* These two accept nullptr. The second returns the errno of the first failed write, or 0. */
bool writer_is_full(struct writer *writer);
int writer_get_error(struct writer *writer);

/* Returns whether the queue became empty within @timeout_ns. Accepts nullptr. */
bool writer_drain(struct writer *writer, u64 timeout_ns);

/* The same for all required writers. Pipes are first enlarged to hold the queued data. */
bool writers_drain(u64 timeout_ns);
size_t writers_get_queued_size(void);

/* Writes all of @data, blocking if necessary. Returns 0, or -1 with errno set. */
int write_all(int fd, const char *data, size_t size);

/* Returns a line-buffered stream that writes to @writer. */
FILE *writer_open_stream(struct writer *writer);

/*
 * A destination for results. A regular file is neither created nor modified
 * before the first commit, and other files are written through a writer.
 */
struct result_file {
	FILE *stream;		/* buffers in memory until result_file_commit() */
	char *buffer;
	size_t size, capacity;
	char *header;		/* allocated text that precedes the first data, or nullptr */

	int fd;			/* -1 until a new file is created */
	struct writer *writer;	/* nullptr unless fd has a reader that can block it */
	bool needs_replace;	/* the next commit replaces the contents */

	/* The file's identity. For a new file, that of the directory of @new_path. */
	dev_t device;
	ino_t inode;
	char *new_path;
};

/* All that return int return 0, or -1 with errno set. @file must not move once it is open. */
int result_file_open(struct result_file *file, const char *path, bool append);
int result_file_open_fd(struct result_file *file, int fd);

bool result_file_is_same(const struct result_file *a, const struct result_file *b);

/* Writes the buffered data. If there is none, the file is only touched with @force. */
int result_file_commit(struct result_file *file, bool force);

/* Discards uncommitted data. Call it after writers_drain(), to see all write errors. */
int result_file_close(struct result_file *file);

#endif
