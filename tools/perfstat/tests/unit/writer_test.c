// SPDX-License-Identifier: GPL-2.0
/* Stalled readers on the file types that the shell tests cannot create. */
#include <fcntl.h>
#include <pty.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "common/io.h"
#include "tests/unit/unit.h"

#define DATA_SIZE	(2 << 20)
#define WRITE_SIZE	(8 << 10)
#define TIMEOUT_SEC	60

/* Writes more than @fd can buffer, and only then reads it back from @reader_fd. */
static void check_stalled_reader(int fd, int reader_fd)
{
	char *expected = xcalloc(DATA_SIZE, 1), *actual = xcalloc(DATA_SIZE, 1);
	struct writer *writer = writer_get(fd, false);
	size_t size = 0;

	for (size_t i = 0; i < DATA_SIZE; i++)
		expected[i] = 'a' + unit_get_random() % 26;
	alarm(TIMEOUT_SEC);
	for (size_t offset = 0; offset < DATA_SIZE; offset += WRITE_SIZE)
		CHECK(!writer_write(writer, expected + offset, WRITE_SIZE));
	CHECK(!writer_drain(writer, 0));
	CHECK(!(fcntl(fd, F_GETFL) & O_NONBLOCK));
	if (isatty(fd))
		CHECK(!tcflow(fd, TCOON));
	while (size < DATA_SIZE) {
		ssize_t length = read(reader_fd, actual + size, DATA_SIZE - size);

		if (!CHECK(length > 0))
			break;
		size += length;
	}
	alarm(0);
	CHECK(!memcmp(actual, expected, DATA_SIZE));
	CHECK(writer_drain(writer, TIMEOUT_SEC * NSEC_PER_SEC));
	free(expected);
	free(actual);
}

TEST(writer_does_not_block_on_a_socket)
{
	int fds[2];

	if (CHECK(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds)))
		check_stalled_reader(fds[0], fds[1]);
}

TEST(writer_does_not_block_on_a_stopped_terminal)
{
	int controller_fd, terminal_fd;

	if (CHECK(!openpty(&controller_fd, &terminal_fd, nullptr, nullptr, nullptr)) &&
	    CHECK(!tcflow(terminal_fd, TCOOFF)))
		check_stalled_reader(terminal_fd, controller_fd);
}
