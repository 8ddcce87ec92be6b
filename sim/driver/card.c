/*
 * The state file has a row of byte counts for each process. A process owns row N while it holds a
 * POSIX lock on byte N, which the kernel drops at exit, kill or exec and never passes to a child.
 * So a row without a lock is a dead process's, and counts for nothing.
 */
#include "card.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../common/basics.h"
#include "../include/control.h"

#define ROW_COUNT 128
#define FILE_LOCK ROW_COUNT /* the byte whose lock guards the contents */
#define FILE_BYTES (ROW_COUNT * sizeof(struct row))

struct row {
	uint64_t held_bytes[SIMNPU_HOST + 1];
};

static struct row private_row;
static struct row *rows; /* NULL unless the cards are shared */
static struct row *mine; /* NULL until first use */
static int state_fd = -1;

static int lock_byte(int command, short type, off_t byte)
{
	struct flock range = { .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };
	int result;

	do
		result = fcntl(state_fd, command, &range);
	while (result < 0 && errno == EINTR);
	return result < 0 ? -1 : range.l_type;
}

static void lock_file(short type)
{
	if (rows && lock_byte(F_SETLKW, type, FILE_LOCK) < 0)
		sim_die("cannot lock SIMNPU_STATE: %s", strerror(errno));
}

static void map_file(const char *path)
{
	state_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (state_fd < 0 || ftruncate(state_fd, FILE_BYTES) < 0)
		sim_die("SIMNPU_STATE=%s: %s", path, strerror(errno));
	rows = mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, state_fd, 0);
	if (rows == MAP_FAILED)
		sim_die("SIMNPU_STATE=%s: %s", path, strerror(errno));
}

static struct row *claim_row(void)
{
	for (int i = 0; i < ROW_COUNT; i++)
		if (lock_byte(F_SETLK, F_WRLCK, i) >= 0)
			return memset(&rows[i], 0, sizeof(rows[i]));
	sim_die("more than %d processes share SIMNPU_STATE", ROW_COUNT);
}

static void enter(void)
{
	if (!mine && !rows) {
		const char *path = getenv("SIMNPU_STATE");

		if (path && *path)
			map_file(path);
	}
	lock_file(F_WRLCK);
	if (!mine)
		mine = rows ? claim_row() : &private_row;
}

static void leave(void)
{
	lock_file(F_UNLCK);
}

static uint64_t sum_others(uint32_t device)
{
	uint64_t bytes = 0;

	for (int i = 0; rows && i < ROW_COUNT; i++) {
		if (&rows[i] == mine || !rows[i].held_bytes[device])
			continue;
		if (lock_byte(F_GETLK, F_WRLCK, i) == F_UNLCK)
			memset(&rows[i], 0, sizeof(rows[i]));
		bytes += rows[i].held_bytes[device];
	}
	return bytes;
}

bool card_take(uint32_t device, uint64_t bytes, uint64_t capacity_bytes)
{
	uint64_t held;
	bool fits;

	enter();
	held = mine->held_bytes[device] + sum_others(device);
	fits = held <= capacity_bytes && bytes <= capacity_bytes - held;
	if (fits)
		mine->held_bytes[device] += bytes;
	leave();
	return fits;
}

void card_give(uint32_t device, uint64_t bytes)
{
	enter();
	mine->held_bytes[device] -= bytes;
	leave();
}

uint64_t card_others(uint32_t device)
{
	uint64_t bytes;

	enter();
	bytes = sum_others(device);
	leave();
	return bytes;
}

void card_forget(void)
{
	memset(&private_row, 0, sizeof(private_row));
	mine = NULL;
}
