// SPDX-License-Identifier: GPL-2.0
/* Non-blocking writes to pipes, sockets and terminals. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/io.h"

/* Upper bound on the wait for the thread to write to a file that has space. */
constexpr u64 HANDOFF_TIMEOUT_NS = 10 * NSEC_PER_MSEC;

struct chunk {
	struct chunk *next;
	size_t size;
	char data[];
};

struct writer {
	struct writer *next;
	int fd;
	dev_t device;
	ino_t inode;
	bool is_required, supports_nowait, has_thread;

	pthread_mutex_t lock;		/* protects the fields below */
	pthread_cond_t queue_changed;
	struct chunk *head, **tail;
	size_t queued_size;		/* includes the chunk that is being written */
	int error;
};

static struct writer *writers;

int write_all(int fd, const char *data, size_t size)
{
	while (size) {
		ssize_t written = write(fd, data, size);

		if (written >= 0) {
			data += written;
			size -= written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ fd, POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -1;
		}
	}
	return 0;
}

struct writer *writer_get(int fd, bool is_required)
{
	struct writer *writer;
	struct stat file;

	if (fstat(fd, &file) || !(S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) ||
				  (S_ISCHR(file.st_mode) && isatty(fd))))
		return nullptr;
	for (writer = writers; writer; writer = writer->next) {
		if (writer->device == file.st_dev && writer->inode == file.st_ino) {
			writer->is_required |= is_required;
			return writer;
		}
	}
	writer = xcalloc(1, sizeof(*writer));
	*writer = (struct writer){
		.next = writers,
		.fd = fd,
		.device = file.st_dev,
		.inode = file.st_ino,
		.is_required = is_required,
		.supports_nowait = true,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.queue_changed = PTHREAD_COND_INITIALIZER,
		.tail = &writer->head,
	};
	writers = writer;
	return writer;
}

/* Whole lines of at most PIPE_BUF bytes are atomic with respect to the workload's writes. */
static size_t get_atomic_size(const char *data, size_t size)
{
	const char *newline;

	if (size <= PIPE_BUF)
		return size;
	newline = memrchr(data, '\n', PIPE_BUF);
	return newline ? newline + 1 - data : PIPE_BUF;
}

/* Called with the lock held, and drops it for each write. After an error, discards @chunk. */
static void write_chunk(struct writer *writer, const struct chunk *chunk)
{
	for (size_t offset = 0, size; offset < chunk->size; offset += size) {
		int error = writer->error;

		size = get_atomic_size(chunk->data + offset, chunk->size - offset);
		pthread_mutex_unlock(&writer->lock);
		if (!error && write_all(writer->fd, chunk->data + offset, size))
			error = errno;
		pthread_mutex_lock(&writer->lock);
		writer->error = error;
		writer->queued_size -= size;
	}
}

static void *run_writer_thread(void *arg)
{
	struct writer *writer = arg;

	pthread_mutex_lock(&writer->lock);
	for (;;) {
		struct chunk *chunk;

		while (!writer->head)
			pthread_cond_wait(&writer->queue_changed, &writer->lock);
		chunk = writer->head;
		write_chunk(writer, chunk);
		writer->head = chunk->next;
		free(chunk);
		if (!writer->head) {
			writer->tail = &writer->head;
			pthread_cond_signal(&writer->queue_changed);
		}
	}
	return nullptr;
}

/* The thread inherits the signal mask, so signals still arrive on the signalfd. */
static bool start_thread(struct writer *writer)
{
	pthread_t thread;

	if (!writer->has_thread)
		writer->has_thread = !pthread_create(&thread, nullptr, run_writer_thread, writer);
	return writer->has_thread;
}

static void enqueue_data(struct writer *writer, const char *data, size_t size)
{
	struct chunk *chunk = xcalloc(1, sizeof(*chunk) + size);

	chunk->size = size;
	memcpy(chunk->data, data, size);
	pthread_mutex_lock(&writer->lock);
	*writer->tail = chunk;
	writer->tail = &chunk->next;
	writer->queued_size += size;
	pthread_mutex_unlock(&writer->lock);
	pthread_cond_signal(&writer->queue_changed);
}

static size_t get_queued_size(struct writer *writer)
{
	size_t size;

	pthread_mutex_lock(&writer->lock);
	size = writer->queued_size;
	pthread_mutex_unlock(&writer->lock);
	return size;
}

static void store_error(struct writer *writer, int error)
{
	pthread_mutex_lock(&writer->lock);
	writer->error = error;
	pthread_mutex_unlock(&writer->lock);
}

/* Returns the number of bytes written. Terminals and named FIFOs reject RWF_NOWAIT. */
static size_t write_nowait(struct writer *writer, const char *data, size_t size)
{
	ssize_t written;

	written = pwritev2(writer->fd, &(struct iovec){ (void *)data, size }, 1, -1, RWF_NOWAIT);
	if (written >= 0)
		return written;
	if (errno == EOPNOTSUPP)
		writer->supports_nowait = false;
	else if (errno != EAGAIN)
		store_error(writer, errno);
	return 0;
}

static void write_in_thread(struct writer *writer, const char *data, size_t size, bool is_idle)
{
	bool has_space = is_idle && poll(&(struct pollfd){ writer->fd, POLLOUT }, 1, 0) > 0;

	/* At the limit on tasks, blocking is better than losing the results. */
	if (!start_thread(writer)) {
		if (write_all(writer->fd, data, size))
			store_error(writer, errno);
		return;
	}
	enqueue_data(writer, data, size);
	/* This keeps the data ahead of what the next workload writes to the same file. */
	if (has_space)
		writer_drain(writer, HANDOFF_TIMEOUT_NS);
}

int writer_write(struct writer *writer, const char *data, size_t size)
{
	bool is_idle = !get_queued_size(writer);
	size_t written = 0;

	if (is_idle && writer->supports_nowait && !writer_get_error(writer))
		written = write_nowait(writer, data, size);
	if (written < size && !writer_get_error(writer))
		write_in_thread(writer, data + written, size - written, is_idle);
	errno = writer_get_error(writer);
	return errno ? -1 : 0;
}

bool writer_is_full(struct writer *writer)
{
	return writer && get_queued_size(writer) >= WRITER_QUEUE_LIMIT;
}

int writer_get_error(struct writer *writer)
{
	int error;

	if (!writer)
		return 0;
	pthread_mutex_lock(&writer->lock);
	error = writer->error;
	pthread_mutex_unlock(&writer->lock);
	return error;
}

bool writer_drain(struct writer *writer, u64 timeout_ns)
{
	struct timespec deadline;
	bool is_empty;

	if (!writer || !writer->has_thread)
		return true;
	timeout_ns += get_time_ns();
	deadline = (struct timespec){ timeout_ns / NSEC_PER_SEC, timeout_ns % NSEC_PER_SEC };
	pthread_mutex_lock(&writer->lock);
	while (writer->queued_size && !pthread_cond_clockwait(&writer->queue_changed, &writer->lock,
							      CLOCK_MONOTONIC, &deadline))
		;
	is_empty = !writer->queued_size;
	pthread_mutex_unlock(&writer->lock);
	return is_empty;
}

/* Each page of a pipe can be half empty. Without privilege, fs.pipe-max-size is the limit. */
static void enlarge_pipe(struct writer *writer)
{
	size_t queued_size = get_queued_size(writer);
	int capacity = queued_size ? fcntl(writer->fd, F_GETPIPE_SZ) : -1;

	if (capacity < 0 || poll(&(struct pollfd){ writer->fd, POLLOUT }, 1, 0))
		return;
	for (size_t size = capacity + 2 * queued_size; size > (size_t)capacity; size /= 2)
		if (size <= INT_MAX && fcntl(writer->fd, F_SETPIPE_SZ, (int)size) >= 0)
			break;
}

bool writers_drain(u64 timeout_ns)
{
	bool is_empty = true;

	for (struct writer *writer = writers; writer; writer = writer->next) {
		if (writer->is_required) {
			enlarge_pipe(writer);
			is_empty &= writer_drain(writer, timeout_ns);
		}
	}
	return is_empty;
}

size_t writers_get_queued_size(void)
{
	size_t size = 0;

	for (struct writer *writer = writers; writer; writer = writer->next)
		if (writer->is_required)
			size += get_queued_size(writer);
	return size;
}

static ssize_t write_cookie(void *writer, const char *data, size_t size)
{
	return writer_write(writer, data, size) ? 0 : size;
}

FILE *writer_open_stream(struct writer *writer)
{
	FILE *stream = xfopencookie(writer, write_cookie);

	setlinebuf(stream);
	return stream;
}
