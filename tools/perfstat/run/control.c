// SPDX-License-Identifier: GPL-2.0
/* The command and acknowledgement channels of --control. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "run/run.h"

/* How long perfstat waits at exit for queued acknowledgements to be written. */
constexpr u64 ACK_DRAIN_TIMEOUT_NS = 200 * NSEC_PER_MSEC;

static int open_channel(int *fd, bool is_fifo, const char *name, int access_mode)
{
	struct stat file;
	u64 number;

	if (!name)
		return 0;
	if (!is_fifo) {
		if (!parse_u64(name, &number) || number > INT_MAX ||
		    !is_inherited_fd(number, access_mode))
			return print_error("--control: '%s' is not an open descriptor for %s", name,
					   access_mode == O_RDONLY ? "reading" : "writing");
		*fd = number;
		return 0;
	}
	/* With O_RDWR, open() does not wait for a peer, and read() never returns EOF. */
	*fd = open(name, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (*fd < 0 || fstat(*fd, &file))
		return print_error("--control: cannot open %s: %m", name);
	if (!S_ISFIFO(file.st_mode))
		return print_error("--control: %s is not a FIFO; see mkfifo", name);
	return 0;
}

int control_open(struct control *control, const char *spec)
{
	char *copy = xstrdup(spec ?: ""), *rest = copy;
	const char *kind = trim_spaces(strsep(&rest, ":"));
	const char *control_name = get_next_token(&rest, ",");
	const char *ack_name = get_next_token(&rest, ",");
	bool is_fifo = is_same_name(kind, "fifo");
	int ret = 0;

	*control = (struct control){ .fd = -1, .ack_fd = -1 };
	if (control_name && !rest && (is_fifo || is_same_name(kind, "fd")))
		ret = open_channel(&control->fd, is_fifo, control_name, O_RDONLY) ?:
		      open_channel(&control->ack_fd, is_fifo, ack_name, O_WRONLY);
	else if (spec)
		ret = print_error("--control needs fifo:CTL[,ACK] or fd:CTL[,ACK], not '%s'", spec);
	free(copy);
	if (!ret && control->ack_fd >= 0)
		control->ack_writer = writer_get(control->ack_fd, false);
	return ret;
}

void control_close(struct control *control)
{
	writer_drain(control->ack_writer, ACK_DRAIN_TIMEOUT_NS);
}

static enum control_command parse_command(const char *word)
{
	static const char *const names[] = {
		[CONTROL_NONE] = "",
		[CONTROL_ENABLE] = "enable",
		[CONTROL_DISABLE] = "disable",
		[CONTROL_PING] = "ping",
	};

	for (size_t command = 0; command < ARRAY_SIZE(names); command++)
		if (is_same_name(word, names[command]))
			return command;
	/* The sender still waits for an acknowledgement. */
	print_warning("--control: ignoring '%s', which is not enable, disable or ping", word);
	return CONTROL_PING;
}

/* A command ends at a newline, at a NUL, or when no more data is available. */
enum control_command control_read_command(struct control *control)
{
	struct pollfd pollfd = { control->fd, POLLIN };
	char word[64] = "", c = 0;
	size_t length = 0;

	while (length < sizeof(word) - 1 && poll(&pollfd, 1, 0) > 0) {
		if (read(control->fd, &c, 1) != 1)
			control->fd = -1;
		if (control->fd < 0 || !c || c == '\n')
			break;
		word[length++] = c;
	}
	return parse_command(trim_spaces(word));
}

void control_send_ack(struct control *control)
{
	/* perf sends the NUL too, and its clients read five bytes. */
	static const char ack[] = "ack\n";
	struct writer *writer = control->ack_writer;

	if (control->ack_fd < 0 || writer_is_full(writer))
		return;
	if (writer ? writer_write(writer, ack, sizeof(ack)) :
		     write_all(control->ack_fd, ack, sizeof(ack)))
		print_warning("--control: cannot answer: %m");
}
