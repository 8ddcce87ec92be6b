#include "store/source.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "store/seeker.h"

#define READ_BYTES 65536
#define ANSWER_PATIENCE_MS 10000

struct stream *source_read_recording(const char *path, char **why)
{
	struct seeker *seeker = seeker_open(path, why);
	struct stream *stream = seeker ? seeker_read_all(seeker, why) : NULL;

	seeker_close(seeker);
	return stream;
}

int source_connect(const char *socket_path, enum role role, char **why)
{
	struct hello hello = { .role = role };
	int fd = socket_connect(socket_path);
	int err = fd < 0 ? fd : socket_send_hello(fd, &hello, -1);

	if (!err)
		return fd;
	if (fd >= 0)
		close(fd);
	if (err == -ECONNREFUSED || err == -ENOENT)
		*why = xasprintf("no job is listening on %s. 'memtop ls' lists the running jobs.",
				 socket_path);
	else if (err == -EPERM || err == -EACCES)
		*why = xasprintf("%s belongs to another user. Attach as that user.", socket_path);
	else
		*why = xasprintf("cannot connect to %s: %s.", socket_path, strerror(-err));
	return -1;
}

int source_read_answer(int fd, struct buf *answer, int patience_ms)
{
	for (;;) {
		struct pollfd wait = { .fd = fd, .events = POLLIN };
		ssize_t got;

		if (poll(&wait, 1, patience_ms) == 0)
			return -ETIMEDOUT;
		got = read(fd, buf_reserve(answer, READ_BYTES), READ_BYTES);
		if (got == 0)
			return 0;
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			return -errno;
		answer->len += MAX(got, 0);
	}
}

struct stream *source_glance(const char *socket_path, char **why)
{
	int fd = source_connect(socket_path, ROLE_GLANCE, why), err;
	struct buf answer = { 0 };
	struct stream *stream;

	if (fd < 0)
		return NULL;
	err = source_read_answer(fd, &answer, ANSWER_PATIENCE_MS);
	close(fd);
	stream = stream_new();
	stream_feed(stream, answer.data, answer.len);
	buf_free(&answer);
	if (stream->model)
		return stream;
	stream_free(stream);
	*why = xasprintf(err == -ETIMEDOUT
				 ? "the collector on %s does not answer. Is it stopped?"
				 : "%s is no socket of this version of memtop, or its job "
				   "has just ended.",
			 socket_path);
	return NULL;
}

bool source_ask_to_signal(int fd, int signal_number)
{
	return send(fd, &(unsigned char){ signal_number }, 1, MSG_NOSIGNAL) == 1;
}

enum pump_result source_pump(int fd, struct stream *stream)
{
	char bytes[READ_BYTES];
	ssize_t got = read(fd, bytes, sizeof(bytes));

	if (got < 0)
		return errno == EAGAIN || errno == EINTR ? PUMP_OPEN : PUMP_CLOSED;
	return got && stream_feed(stream, bytes, got) == STREAM_OK ? PUMP_OPEN : PUMP_CLOSED;
}
