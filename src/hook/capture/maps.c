#include "hook/capture/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hook/capture/scratch.h"

struct search {
	uintptr_t addr;
	struct mapping *mapping;
	char *path;
};

/* Also steps over the one character that ends the number. */
static uint64_t take_number(const char **at, const char *end, unsigned base)
{
	uint64_t number = 0;

	while (*at < end) {
		char c = *(*at)++;

		if (c >= '0' && c <= '9')
			number = number * base + (c - '0');
		else if (c >= 'a' && c <= 'f')
			number = number * base + (c - 'a' + 10);
		else
			break;
	}
	return number;
}

static void copy_path(struct search *search, const char *at, const char *end)
{
	size_t bytes = 0;

	while (at < end && *at == ' ')
		at++;
	for (; at < end && bytes < WIRE_MAX_TEXT_BYTES; at++) {
		if (end - at >= 4 && !memcmp(at, "\\012", 4)) {
			search->path[bytes++] = '\n';
			at += 3;
		} else {
			search->path[bytes++] = *at;
		}
	}
	search->mapping->path_bytes = bytes;
}

/* "start-end rwxp offset major:minor inode path". -EAGAIN asks for the next line. */
static int take_line(struct search *search, const char *at, const char *end)
{
	struct mapping *mapping = search->mapping;
	uintptr_t start = take_number(&at, end, 16);
	uintptr_t limit = take_number(&at, end, 16);
	const char *permissions = at;
	uint64_t inode;

	if (end - at < 5)
		return -EAGAIN;
	if (search->addr < start)
		return -ENOENT;
	at += 5;
	mapping->offset = take_number(&at, end, 16);
	take_number(&at, end, 16);
	take_number(&at, end, 16);
	inode = take_number(&at, end, 10);

	/* Anonymous memory may fill the holes between one file's segments. */
	if (inode || search->addr < limit) {
		if (inode != mapping->inode)
			memset(mapping->heads, 0, sizeof(mapping->heads));
		mapping->inode = inode;
		if (!mapping->offset && permissions[0] == 'r') {
			memmove(mapping->heads + 1, mapping->heads,
				sizeof(mapping->heads) - sizeof(mapping->heads[0]));
			mapping->heads[0] = start;
		}
	}
	if (search->addr >= limit)
		return -EAGAIN;
	mapping->start = start;
	mapping->executable = permissions[2] == 'x';
	if (search->path)
		copy_path(search, at, end);
	return 0;
}

static int scan(struct search *search, long fd, char *buffer)
{
	size_t held = 0;
	bool any = false;

	for (;;) {
		long got = syscall(SYS_read, fd, buffer + held, SCRATCH_BYTES - held);
		char *line = buffer;
		char *newline;

		if (got <= 0)
			return got == 0 && any && !held ? -ENOENT : -EAGAIN;
		any = true;
		held += got;
		while ((newline = memchr(line, '\n', buffer + held - line))) {
			int err = take_line(search, line, newline);

			if (err != -EAGAIN)
				return err;
			line = newline + 1;
		}
		held -= line - buffer;
		memmove(buffer, line, held);
	}
}

/* Raw system calls, because libc's are cancellation points and may be wrapped. */
static int scan_file(struct search *search, const char *file, char *buffer)
{
	long fd = syscall(SYS_openat, (long)AT_FDCWD, file, (long)(O_RDONLY | O_CLOEXEC));
	int err;

	if (fd < 0)
		return -EAGAIN;
	*search->mapping = (struct mapping){ 0 };
	err = scan(search, fd, buffer);
	syscall(SYS_close, fd);
	return err;
}

int maps_find(uintptr_t addr, struct mapping *mapping, char *path)
{
	struct search search = { addr, mapping, path };
	char *buffer = scratch_take();
	int err;

	if (!buffer)
		return -EAGAIN;
	err = scan_file(&search, "/proc/self/maps", buffer);
	/* That file is empty once the main thread has ended. */
	if (err == -EAGAIN)
		err = scan_file(&search, "/proc/thread-self/maps", buffer);
	scratch_return(buffer);
	return err;
}
