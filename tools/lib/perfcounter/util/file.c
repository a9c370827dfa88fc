// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "util/file.h"

static __printf(2, 0) int open_path(int flags, const char *format, va_list args)
{
	char path[PATH_MAX + 1];

	/* A truncated path is still too long, so open() fails with ENAMETOOLONG. */
	vsnprintf(path, sizeof(path), format, args);
	return open(path, O_RDONLY | O_CLOEXEC | flags);
}

static __printf(2, 0) char *vread_text(char buffer[TEXT_SIZE], const char *format, va_list args)
{
	int fd = open_path(0, format, args);
	ssize_t length;

	if (fd < 0)
		return nullptr;
	length = read(fd, buffer, TEXT_SIZE - 1);
	close(fd);
	if (length < 0)
		return nullptr;
	if (length && buffer[length - 1] == '\n')
		length--;
	buffer[length] = '\0';
	return buffer;
}

char *read_text(char buffer[TEXT_SIZE], const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = vread_text(buffer, format, args);
	va_end(args);
	return text;
}

long read_number(long default_value, const char *format, ...)
{
	char buffer[TEXT_SIZE];
	va_list args;
	char *text;

	va_start(args, format);
	text = vread_text(buffer, format, args);
	va_end(args);
	return text ? strtol(text, nullptr, 10) : default_value;
}

long read_field(long default_value, const char *key, const char *format, ...)
{
	size_t length = strlen(key);
	char buffer[TEXT_SIZE];
	va_list args;
	char *line;

	va_start(args, format);
	line = vread_text(buffer, format, args);
	va_end(args);
	for (; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (!strncmp(line, key, length) && line[length] == ':')
			return strtol(line + length + 1, nullptr, 10);
	}
	return default_value;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

int read_directory(struct strings *names, const char *format, ...)
{
	struct dirent *entry;
	DIR *directory;
	va_list args;
	int fd, err = 0;

	va_start(args, format);
	fd = open_path(O_DIRECTORY, format, args);
	va_end(args);
	if (fd < 0)
		return 0;
	directory = fdopendir(fd);
	if (!directory) {
		close(fd);
		return -ENOMEM;
	}
	while (!err && (entry = readdir(directory)))
		if (entry->d_name[0] != '.')
			err = strings_add(names, entry->d_name);
	closedir(directory);
	if (names->nr)
		qsort(names->items, names->nr, sizeof(*names->items), compare_names);
	return err;
}

int read_cpu_list(struct ids *cpus, const char *sysfs, const char *name)
{
	char text[TEXT_SIZE];

	if (!read_text(text, "%s/devices/system/cpu/%s", sysfs, name))
		return -errno;
	return ids_parse_ranges(cpus, text);
}

static int add_numeric_names(struct ids *ids, const struct strings *names)
{
	u64 id;

	for_each(name, names->items, names->nr)
		if (parse_u64(*name, &id) && ids_add(ids, id))
			return -ENOMEM;
	return 0;
}

int read_process_ids(struct ids *pids)
{
	struct strings names __cleanup(strings_free) = {};

	return read_directory(&names, "/proc") ?: add_numeric_names(pids, &names);
}

int read_thread_ids(struct ids *tids, int pid)
{
	struct strings names __cleanup(strings_free) = {};

	return read_directory(&names, "/proc/%d/task", pid) ?: add_numeric_names(tids, &names);
}

int read_child_ids(struct ids *pids, int pid)
{
	struct ids tids __cleanup(ids_free) = {};
	int err = read_thread_ids(&tids, pid);

	for_each(tid, tids.id, tids.nr) {
		char path[64];
		FILE *file;
		int child;

		snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, *tid);
		file = fopen(path, "re");
		if (!file)
			continue;
		while (!err && fscanf(file, "%d", &child) == 1)
			err = ids_add(pids, child);
		fclose(file);
	}
	return err;
}

static bool parse_proc_stat(struct proc_stat *stat, const char *text)
{
	const char *comm = text ? strchr(text, '(') : nullptr;
	const char *end = comm ? strrchr(comm, ')') : nullptr;

	if (!end)
		return false;
	snprintf(stat->comm, sizeof(stat->comm), "%.*s", (int)(end - comm - 1), comm + 1);
	return sscanf(end, ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64 " %" SCNu64
		      " %" SCNu64 " %" SCNu64, &stat->state, &stat->parent_pid, &stat->user_time,
		      &stat->system_time, &stat->child_user_time, &stat->child_system_time) == 6;
}

bool read_process_stat(struct proc_stat *stat, int pid)
{
	char text[TEXT_SIZE];

	return parse_proc_stat(stat, read_text(text, "/proc/%d/stat", pid));
}

bool read_thread_stat(struct proc_stat *stat, int tid)
{
	char text[TEXT_SIZE];

	return parse_proc_stat(stat, read_text(text, "/proc/%d/task/%d/stat", tid, tid));
}
