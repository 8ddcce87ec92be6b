#include "store/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/alloc.h"

static const int endings[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU, SIGXFSZ };
static struct sigaction before[ARRAY_LEN(endings)];

/* Only on file systems without nameless files, such as NFS. */
static char *hidden_path;

static void discard_and_end(int signal_number)
{
	unlink(hidden_path);
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

static void forget_hidden(void)
{
	for (size_t i = 0; i < ARRAY_LEN(endings); i++)
		sigaction(endings[i], &before[i], NULL);
	free(hidden_path);
	hidden_path = NULL;
}

static int open_hidden(const char *directory)
{
	struct sigaction action = { .sa_handler = discard_and_end };
	int fd;

	hidden_path = xasprintf("%s/.memtop-XXXXXX", directory);
	for (size_t i = 0; i < ARRAY_LEN(endings); i++)
		if (sigaction(endings[i], NULL, &before[i]) == 0 && before[i].sa_handler == SIG_DFL)
			sigaction(endings[i], &action, NULL);
	fd = mkostemp(hidden_path, O_CLOEXEC);
	if (fd < 0) {
		fd = -errno;
		forget_hidden();
	}
	return fd;
}

int draft_open(const char *path)
{
	const char *directory;
	struct stat file;
	char *copy;
	int fd;

	if (lstat(path, &file) == 0)
		return -EEXIST;
	if (errno != ENOENT)
		return -errno;
	copy = xstrdup(path);
	directory = dirname(copy);
	fd = open(directory, O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
	if (fd < 0)
		fd = open_hidden(directory);
	free(copy);
	return fd;
}

static int name_hidden(const char *path)
{
	if (link(hidden_path, path) == 0 ||
	    (errno != EEXIST &&
	     renameat2(AT_FDCWD, hidden_path, AT_FDCWD, path, RENAME_NOREPLACE) == 0))
		return 0;
	return -errno;
}

static int name_nameless(int fd, const char *path)
{
	char own_path[32];

	snprintf(own_path, sizeof(own_path), "/proc/self/fd/%d", fd);
	return linkat(AT_FDCWD, own_path, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 ? 0 : -errno;
}

int draft_close(int fd, const char *path, int err)
{
	if (!err && fsync(fd) < 0)
		err = -errno;
	if (!err)
		err = hidden_path ? name_hidden(path) : name_nameless(fd, path);
	close(fd);
	if (hidden_path) {
		unlink(hidden_path);
		forget_hidden();
	}
	return err;
}
