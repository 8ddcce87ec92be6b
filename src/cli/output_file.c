#include "cli/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "store/chunk.h"

static const char in_use[] = "a running job is recording to it";

static bool is_regular(int fd)
{
	struct stat file;

	return fstat(fd, &file) == 0 && S_ISREG(file.st_mode);
}

/* Locks a regular file. */
static const char *objection_to_replacing(int fd, const char *path)
{
	char preamble[PREAMBLE_BYTES];
	ssize_t got = -1;
	int reading;

	fcntl(fd, F_SETFL, 0);
	if (!is_regular(fd))
		return isatty(fd) ? "it is a terminal" : NULL;
	if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return in_use;
	reading = open(path, O_RDONLY | O_CLOEXEC);
	if (reading >= 0) {
		got = read(reading, preamble, sizeof(preamble));
		close(reading);
	}
	if (lseek(fd, 0, SEEK_END) > 0 && (got != sizeof(preamble) || !preamble_version(preamble)))
		return "it exists and is not a recording, so it is left as it is";
	lseek(fd, 0, SEEK_SET);
	return NULL;
}

int output_file_open(const char *path)
{
	/* Non-blocking only so that a pipe with no reader is an error and not a hang. */
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600);
	const char *objection = fd < 0 ? strerror(errno) : objection_to_replacing(fd, path);

	if (!objection && is_regular(fd) && ftruncate(fd, 0) < 0)
		objection = strerror(errno);
	if (!objection)
		return fd;
	if (fd >= 0)
		close(fd);
	return complain(-1, "cannot record to %s: %s. Choose another file with -o.%s", path,
			objection,
			objection == in_use ? " On several machines, put {node} in its name." : "");
}
