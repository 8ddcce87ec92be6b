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

/* Of the settings. The simulated CUDA driver keeps its cards the same way. */
#ifndef SIM_PREFIX
#define SIM_PREFIX "SIMNPU"
#endif

#define ROW_COUNT 128
#define SHARE_COUNT 4096
#define FILE_LOCK ROW_COUNT /* the byte whose lock guards the contents */
#define NO_ROW (-1)

struct row {
	int host_pid; /* 0 in a row that is not in use */
	uint64_t held_bytes[SIMNPU_PLACE_COUNT];
};

/* Exported memory. It is in the exporter's row while the exporter holds it, and then in none. */
struct share {
	uint64_t id; /* 0 in a slot that is not in use */
	struct charge charge;
	int exporter;
	uint32_t hold_count;
	uint8_t holds[ROW_COUNT];
};

struct state {
	struct row rows[ROW_COUNT];
	uint64_t orphaned_bytes[SIMNPU_PLACE_COUNT];
	uint64_t exports;
	uint32_t shares_used; /* the slots from here on have never been used */
	struct share shares[SHARE_COUNT];
};

static struct state *state; /* NULL until first use */
static int mine = NO_ROW;
static int state_fd = -1; /* stays so unless the cards are shared */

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
	if (state_fd >= 0 && lock_byte(F_SETLKW, type, FILE_LOCK) < 0)
		sim_die("cannot lock " SIM_PREFIX "_STATE: %s", strerror(errno));
}

static void map_state(void)
{
	const char *path = getenv(SIM_PREFIX "_STATE");

	if (path && *path) {
		state_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
		if (state_fd < 0 || ftruncate(state_fd, sizeof(*state)) < 0)
			sim_die(SIM_PREFIX "_STATE=%s: %s", path, strerror(errno));
	}
	state = mmap(NULL, sizeof(*state), PROT_READ | PROT_WRITE,
		     state_fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, state_fd, 0);
	if (state == MAP_FAILED)
		sim_die("cannot map the state of the cards: %s", strerror(errno));
}

static void drop_holds(struct share *share, int row, unsigned holds, bool exporter)
{
	uint64_t *orphaned_bytes = &state->orphaned_bytes[share->charge.device];

	if (exporter) {
		state->rows[row].held_bytes[share->charge.device] -= share->charge.charged_bytes;
		*orphaned_bytes += share->charge.charged_bytes;
		share->exporter = NO_ROW;
	}
	share->holds[row] -= holds;
	share->hold_count -= holds;
	if (!share->hold_count) {
		*orphaned_bytes -= share->charge.charged_bytes;
		share->id = 0;
	}
}

static void clear_row(int row)
{
	for (struct share *share = state->shares; share < state->shares + state->shares_used;
	     share++)
		if (share->id && share->holds[row])
			drop_holds(share, row, share->holds[row], share->exporter == row);
	memset(&state->rows[row], 0, sizeof(struct row));
}

static void claim_row(void)
{
	for (mine = 0; state_fd >= 0 && lock_byte(F_SETLK, F_WRLCK, mine) < 0;)
		if (++mine == ROW_COUNT)
			sim_die("more than %d processes share " SIM_PREFIX "_STATE", ROW_COUNT);
	clear_row(mine);
	state->rows[mine].host_pid = (int)sim_setting(
		SIM_PREFIX "_HOST_PID", getpid() + sim_setting(SIM_PREFIX "_HOST_PID_OFFSET", 0));
}

static void enter(void)
{
	if (!state)
		map_state();
	lock_file(F_WRLCK);
	if (mine == NO_ROW)
		claim_row();
}

static void leave(void)
{
	lock_file(F_UNLCK);
}

static void clear_the_dead(void)
{
	for (int row = 0; state_fd >= 0 && row < ROW_COUNT; row++)
		if (row != mine && state->rows[row].host_pid &&
		    lock_byte(F_GETLK, F_WRLCK, row) == F_UNLCK)
			clear_row(row);
}

static uint64_t sum_others(uint32_t device)
{
	uint64_t bytes;

	clear_the_dead();
	bytes = state->orphaned_bytes[device];
	for (int row = 0; state_fd >= 0 && row < ROW_COUNT; row++)
		if (row != mine)
			bytes += state->rows[row].held_bytes[device];
	return bytes;
}

bool card_take(uint32_t device, uint64_t bytes, uint64_t capacity_bytes)
{
	uint64_t held;
	bool fits;

	enter();
	held = state->rows[mine].held_bytes[device] + sum_others(device);
	fits = held <= capacity_bytes && bytes <= capacity_bytes - held;
	if (fits)
		state->rows[mine].held_bytes[device] += bytes;
	leave();
	return fits;
}

void card_give(uint32_t device, uint64_t bytes)
{
	enter();
	state->rows[mine].held_bytes[device] -= bytes;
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

size_t card_holders(uint32_t device, struct simnpu_holder *holders, size_t room)
{
	size_t count = 0;

	enter();
	clear_the_dead();
	for (const struct row *row = state->rows; row < state->rows + ROW_COUNT; row++)
		if (row->held_bytes[device] && count < room)
			holders[count++] =
				(struct simnpu_holder){ row->host_pid, row->held_bytes[device] };
	leave();
	return count;
}

uint64_t card_export(const struct charge *charge)
{
	uint32_t slot = 0;
	uint64_t id;

	enter();
	while (state->shares[slot].id)
		if (++slot == SHARE_COUNT)
			sim_die("more than %d handles are exported", SHARE_COUNT);
	if (slot == state->shares_used)
		state->shares_used++;
	id = ++state->exports * SHARE_COUNT + slot;
	state->shares[slot] = (struct share){ id, *charge, mine, .hold_count = 1 };
	state->shares[slot].holds[mine] = 1;
	leave();
	return id;
}

bool card_import(uint64_t id, struct charge *charge)
{
	struct share *share;
	bool found;

	enter();
	clear_the_dead();
	share = &state->shares[id % SHARE_COUNT];
	found = id && share->id == id;
	if (found) {
		share->holds[mine]++;
		share->hold_count++;
		*charge = share->charge;
	}
	leave();
	return found;
}

void card_let_go(uint64_t id, bool exporter)
{
	enter();
	drop_holds(&state->shares[id % SHARE_COUNT], mine, 1, exporter);
	leave();
}

void card_forget(void)
{
	if (state && state_fd < 0) {
		munmap(state, sizeof(*state));
		state = NULL;
	}
	mine = NO_ROW;
}
