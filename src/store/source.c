#include "store/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/seeker.h"

#define READ_BYTES 65536
#define ANSWER_PATIENCE_MS 10000

/* Where the last whole keyframe at or before time_ns starts, going by the headers alone; or 0. */
static off_t find_keyframe(int fd, uint64_t time_ns)
{
	off_t at = PREAMBLE_BYTES, first = 0, found = 0;
	char header[CHUNK_HEADER_BYTES];
	uint64_t sequence = 0;
	struct chunk chunk;
	struct stat file;

	if (fstat(fd, &file) < 0)
		return 0;
	while (pread(fd, header, sizeof(header), at) == sizeof(header) &&
	       chunk_parse_header(header, &chunk) && chunk.time_ns <= time_ns &&
	       chunk.sequence == sequence) {
		if (chunk.flags & CHUNK_FIRST)
			first = at;
		at += CHUNK_HEADER_BYTES + chunk.stored_bytes;
		sequence += chunk.kind == CHUNK_EVENTS;
		if (chunk.kind == CHUNK_KEYFRAME && (chunk.flags & CHUNK_LAST) &&
		    at <= file.st_size)
			found = first;
	}
	return found;
}

static char *explain(const struct stream *stream, enum stream_status status, const char *path)
{
	if (status == STREAM_TOO_NEW)
		return xasprintf(
			"%s has format %u, and this memtop reads up to %d. Use a newer memtop.",
			path, stream->version, STREAM_VERSION);
	if (!stream->version)
		return xasprintf(
			"%s is not a memtop recording. Make one with: memtop run -o FILE -- CMD",
			path);
	return stream->model ? NULL
			     : xasprintf("%s is cut or damaged before its first event, so there is "
					 "nothing to show.",
					 path);
}

/* Reads the preamble, and then from start if that is not 0. */
static struct stream *read_from(int fd, off_t start, const char *path, uint64_t wanted_ns,
				char **why)
{
	struct stream *stream = stream_new();
	enum stream_status status = STREAM_OK;
	char *bytes = xcalloc(READ_BYTES, 1);
	ssize_t got = 0;

	stream->wanted_ns = wanted_ns;
	if (start && pread(fd, bytes, PREAMBLE_BYTES, 0) == PREAMBLE_BYTES)
		status = stream_feed(stream, bytes, PREAMBLE_BYTES);
	lseek(fd, start, SEEK_SET); /* a pipe refuses, and is read from where it is */
	while (status == STREAM_OK && (got = read(fd, bytes, READ_BYTES)) > 0)
		status = stream_feed(stream, bytes, got);
	*why = got < 0 ? xasprintf("cannot read %s: %s.", path, strerror(errno))
		       : explain(stream, status, path);
	free(bytes);
	if (start)
		stream->start_dropped = false; /* find_keyframe() saw all that came before */
	if (!*why)
		return stream;
	stream_free(stream);
	return NULL;
}

struct stream *source_read_file(const char *path, uint64_t wanted_ns, char **why)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stream *stream;
	off_t start;

	if (fd < 0) {
		*why = xasprintf("cannot open %s: %s.", path, strerror(errno));
		return NULL;
	}
	start = find_keyframe(fd, wanted_ns);
	stream = read_from(fd, start, path, wanted_ns, why);
	/* If that keyframe is damaged, the events before it say the same. */
	if (start && (!stream || stream->damaged)) {
		stream_free(stream);
		free(*why);
		stream = read_from(fd, 0, path, wanted_ns, why);
	}
	close(fd);
	return stream;
}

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
	stream->start_dropped = false; /* the keyframe holds the whole run */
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
