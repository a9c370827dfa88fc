// SPDX-License-Identifier: GPL-2.0
/* Rewinding inherited files between runs, and detecting reads from inherited pipes. */
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "run/run.h"
#include "util/file.h"

enum input_type : uint8_t {
	INPUT_IGNORED,
	INPUT_FILE,
	INPUT_STREAM,	/* a pipe or a socket */
};

struct input {
	int fd;
	enum input_type type;
	struct stat status;	/* before the first run */
	bool is_readable, is_writable;

	off_t offset;		/* INPUT_FILE */

	int watch;		/* INPUT_STREAM: an inotify watch, or -1 */
	int unread_size;	/* at the start of the run */
	bool is_consumed;
};

static void add_descriptor(struct inputs *inputs, int fd, bool is_ignored)
{
	struct input input = {
		.fd = fd,
		.is_readable = !is_ignored && is_inherited_fd(fd, O_RDONLY),
		.is_writable = is_ignored || is_inherited_fd(fd, O_WRONLY),
	};

	if ((!input.is_readable && !input.is_writable) || fstat(fd, &input.status))
		return;
	*xarray_append(&inputs->input, &inputs->nr) = input;
}

/* Whether a descriptor from @first_fd to @last_fd can write to the file of @input. */
static bool has_writer(const struct inputs *inputs, const struct input *input, int first_fd,
		       int last_fd)
{
	for_each(i, inputs->input, inputs->nr)
		if (i->is_writable && i->fd >= first_fd && i->fd <= last_fd &&
		    i->status.st_dev == input->status.st_dev &&
		    i->status.st_ino == input->status.st_ino)
			return true;
	return false;
}

static enum input_type classify_input(const struct inputs *inputs, const struct input *input)
{
	mode_t mode = input->status.st_mode;

	if (!input->is_readable)
		return INPUT_IGNORED;
	if (S_ISREG(mode) || S_ISBLK(mode))
		return input->is_writable &&
		       has_writer(inputs, input, STDOUT_FILENO, STDERR_FILENO) ? INPUT_IGNORED :
										 INPUT_FILE;
	if (!S_ISFIFO(mode) && !S_ISSOCK(mode))
		return INPUT_IGNORED;
	/* Other than on stdin, a two-way channel carries a protocol, such as make's jobserver. */
	return input->fd == STDIN_FILENO || !has_writer(inputs, input, 0, INT32_MAX) ?
	       INPUT_STREAM : INPUT_IGNORED;
}

/* The unread size alone does not reveal a read if the writer refills the pipe. */
static void watch_stream(struct inputs *inputs, struct input *input)
{
	char *path = xasprintf("/proc/self/fd/%d", input->fd);

	if (!inputs->has_inotify) {
		inputs->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
		inputs->has_inotify = inputs->inotify_fd >= 0;
	}
	input->watch = inotify_add_watch(inputs->inotify_fd, path, IN_ACCESS);
	free(path);
}

void inputs_open(struct inputs *inputs, int ignored_fd)
{
	struct strings names __cleanup(strings_free) = {};

	*inputs = (struct inputs){};
	add_descriptor(inputs, STDIN_FILENO, false);
	exit_if_enomem(read_directory(&names, "/proc/self/fd"));
	for_each(name, names.items, names.nr)
		if (atoi(*name) != STDIN_FILENO)
			add_descriptor(inputs, atoi(*name), atoi(*name) == ignored_fd);

	for_each(input, inputs->input, inputs->nr) {
		input->type = classify_input(inputs, input);
		if (input->type == INPUT_FILE)
			input->offset = lseek(input->fd, 0, SEEK_CUR);
		else if (input->type == INPUT_STREAM)
			watch_stream(inputs, input);
	}
}

void inputs_close(struct inputs *inputs)
{
	if (inputs->has_inotify)
		close(inputs->inotify_fd);
	free(inputs->input);
}

int inputs_check_repeatable(const struct inputs *inputs)
{
	for_each(i, inputs->input, inputs->nr)
		if (i->is_consumed)
			return print_error("cannot repeat the command: it read from a %s on descriptor %d%s, so the next run would get different input; redirect from a file, or move the producer into the command",
					   S_ISSOCK(i->status.st_mode) ? "socket" : "pipe", i->fd,
					   i->fd == STDIN_FILENO ? " (stdin)" : "");
	return 0;
}

static bool is_modified(const struct input *input)
{
	struct stat now;

	return fstat(input->fd, &now) || now.st_size != input->status.st_size ||
	       now.st_mtim.tv_sec != input->status.st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != input->status.st_mtim.tv_nsec;
}

static int rewind_file(const struct input *input)
{
	/* A read-write descriptor is an output once its file has changed. */
	if (input->offset < 0 || (input->is_writable && is_modified(input)))
		return 0;
	if (lseek(input->fd, input->offset, SEEK_SET) < 0)
		return print_error("cannot rewind descriptor %d to offset %lld: %m", input->fd,
				   (long long)input->offset);
	return 0;
}

static int get_unread_size(int fd)
{
	int size;

	return ioctl(fd, FIONREAD, &size) ? 0 : size;
}

/* Returns the watch of the next IN_ACCESS event, or -1. Events on a file have no name. */
static int read_access_event(const struct inputs *inputs)
{
	struct inotify_event event;

	while (inputs->has_inotify && read(inputs->inotify_fd, &event, sizeof(event)) > 0)
		if (event.mask & IN_ACCESS)
			return event.wd;
	return -1;
}

int inputs_begin_run(struct inputs *inputs)
{
	/* Discard the reads of --pre and --post. */
	while (read_access_event(inputs) >= 0)
		;
	for_each(input, inputs->input, inputs->nr) {
		if (input->type == INPUT_STREAM)
			input->unread_size = get_unread_size(input->fd);
		else if (input->type == INPUT_FILE && rewind_file(input))
			return -1;
	}
	return 0;
}

void inputs_end_run(struct inputs *inputs)
{
	int watch = read_access_event(inputs);

	/* recv() generates no inotify event, and neither does splice() before Linux 6.5. */
	for_each(input, inputs->input, inputs->nr)
		if (input->type == INPUT_STREAM)
			input->is_consumed = (watch >= 0 && watch == input->watch) ||
					     get_unread_size(input->fd) < input->unread_size;
}
