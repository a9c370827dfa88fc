// SPDX-License-Identifier: GPL-2.0
/* Files that keep their old contents until there is a result. */
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/io.h"

constexpr int OPEN_FLAGS = O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC;

static void append_data(struct result_file *file, const char *data, size_t size)
{
	if (file->size + size > file->capacity) {
		file->capacity = 2 * (file->size + size);
		file->buffer = xreallocarray(file->buffer, file->capacity, 1);
	}
	memcpy(file->buffer + file->size, data, size);
	file->size += size;
}

static void append_header(struct result_file *file)
{
	if (file->header)
		append_data(file, file->header, strlen(file->header));
	free(file->header);
	file->header = nullptr;
}

static ssize_t write_cookie(void *file, const char *data, size_t size)
{
	append_header(file);
	append_data(file, data, size);
	return size;
}

static void init_stream(struct result_file *file, const struct stat *status)
{
	file->device = status->st_dev;
	file->inode = status->st_ino;
	file->stream = xfopencookie(file, write_cookie);
}

static const char *get_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Returns an allocated path for @name in the directory of @path. */
static char *get_sibling_path(const char *path, const char *name)
{
	return xasprintf("%.*s%s", *name == '/' ? 0 : (int)(get_base_name(path) - path), path,
			 name);
}

/* open() has failed with ENOENT, not ELOOP, so the chain of links is finite. */
static char *resolve_dangling_links(const char *path)
{
	char *resolved = xstrdup(path), target[PATH_MAX];
	ssize_t length;

	while ((length = readlink(resolved, target, sizeof(target) - 1)) > 0) {
		char *link = resolved;

		target[length] = '\0';
		resolved = get_sibling_path(link, target);
		free(link);
	}
	return resolved;
}

/* Checks that @path can be created, so that a bad name fails before the workload runs. */
static int prepare_new_file(struct result_file *file, const char *path)
{
	char *new_path = resolve_dangling_links(path);
	char *directory = get_sibling_path(new_path, ".");
	struct stat status;
	int ret;

	ret = stat(directory, &status) ?: access(directory, W_OK | X_OK);
	free(directory);
	if (ret) {
		free(new_path);
		return -1;
	}
	file->new_path = new_path;
	init_stream(file, &status);
	return 0;
}

static bool is_open_as(const struct stat *status, int fd)
{
	struct stat other;

	return !fstat(fd, &other) && status->st_dev == other.st_dev &&
	       status->st_ino == other.st_ino;
}

int result_file_open(struct result_file *file, const char *path, bool append)
{
	struct stat status;

	*file = (struct result_file){ .fd = open(path, OPEN_FLAGS), .needs_replace = !append };
	if (file->fd < 0)
		return errno == ENOENT && *path ? prepare_new_file(file, path) : -1;
	if (fstat(file->fd, &status))
		return -1;
	/* What the workload writes to its own stdout or stderr is not an old result. */
	if (!S_ISREG(status.st_mode) || is_open_as(&status, STDOUT_FILENO) ||
	    is_open_as(&status, STDERR_FILENO))
		file->needs_replace = false;
	file->writer = writer_get(file->fd, true);
	init_stream(file, &status);
	return 0;
}

int result_file_open_fd(struct result_file *file, int fd)
{
	struct stat status;

	*file = (struct result_file){ .fd = -1 };
	if (!is_inherited_fd(fd, O_WRONLY) || fstat(fd, &status))
		return -1;
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (file->fd < 0)
		return -1;
	file->writer = writer_get(file->fd, true);
	init_stream(file, &status);
	return 0;
}

bool result_file_is_same(const struct result_file *a, const struct result_file *b)
{
	return a->device == b->device && a->inode == b->inode &&
	       !strcmp(get_base_name(a->new_path ?: ""), get_base_name(b->new_path ?: ""));
}

/*
 * Replaces the contents in place, which preserves links, ownership and mode.
 * The part that extends the file is written first, so that ENOSPC, EDQUOT and
 * EFBIG occur while the old contents are intact.
 */
static int replace_contents(int fd, const char *data, size_t size)
{
	off_t old_size = lseek(fd, 0, SEEK_END);
	size_t overlap = old_size < (off_t)size ? (size_t)old_size : size;

	if (old_size < 0)
		return -1;
	if (write_all(fd, data + overlap, size - overlap)) {
		int error = errno;

		if (!ftruncate(fd, old_size))
			errno = error;
		return -1;
	}
	if (!old_size)
		return 0;
	if (fcntl(fd, F_SETFL, 0) || lseek(fd, 0, SEEK_SET) || write_all(fd, data, overlap) ||
	    ftruncate(fd, size))
		return -1;
	return fcntl(fd, F_SETFL, O_APPEND);
}

static int write_buffer(struct result_file *file)
{
	if (file->writer)
		return writer_write(file->writer, file->buffer, file->size);
	if (!file->needs_replace)
		return write_all(file->fd, file->buffer, file->size);
	if (replace_contents(file->fd, file->buffer ?: "", file->size))
		return -1;
	file->needs_replace = false;
	return 0;
}

static int create_file(struct result_file *file)
{
	int error;

	file->fd = open(file->new_path, OPEN_FLAGS | O_CREAT, 0666);
	if (file->fd < 0)
		return -1;
	if (!write_buffer(file))
		return 0;
	error = errno;
	if (!lseek(file->fd, 0, SEEK_END))
		unlink(file->new_path);
	errno = error;
	return -1;
}

int result_file_commit(struct result_file *file, bool force)
{
	int ret = 0;

	fflush(file->stream);
	if (force)
		append_header(file);
	if (force || file->size)
		ret = file->fd < 0 ? create_file(file) : write_buffer(file);
	file->size = 0;
	return ret;
}

int result_file_close(struct result_file *file)
{
	fclose(file->stream);
	free(file->buffer);
	free(file->header);
	free(file->new_path);
	if (!file->writer)
		return file->fd < 0 ? 0 : close(file->fd);
	errno = writer_get_error(file->writer);
	return errno ? -1 : 0;
}
