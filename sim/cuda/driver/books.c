#include "books.h"

#include <pthread.h>
#include <string.h>

#include "devices.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct simgpu_counters places[SIMNPU_PLACE_COUNT];
static unsigned failures_due;

int books_lock(void)
{
	return pthread_mutex_lock(&lock);
}

void books_unlock(const int *held)
{
	(void)held;
	pthread_mutex_unlock(&lock);
}

static void before_fork(void)
{
	books_lock();
}

static void after_fork(void)
{
	books_unlock(NULL);
}

static void start_child(void)
{
	memset(places, 0, sizeof(places));
	card_forget();
	devices_after_fork();
	books_unlock(NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork, start_child);
}

struct simgpu_counters *books_of(unsigned place)
{
	struct simgpu_counters *counters = &places[place];

	if (!counters->capacity && place < SIMGPU_HOST) {
		counters->capacity = sim_setting("SIMGPU_CAPACITY", 80 * GIB);
		counters->firmware = sim_setting("SIMGPU_FIRMWARE", 480 * MIB);
	} else if (!counters->capacity) {
		counters->capacity = place == SIMGPU_HOST ? 16 * GIB : 8 * TIB;
	}
	return counters;
}

void books_read(unsigned place, struct simgpu_counters *out)
{
	*out = *books_of(place);
	out->others = card_others(place);
	out->free = out->capacity - out->charged - out->context - out->others;
}

int books_take(unsigned place, uint64_t bytes)
{
	struct simgpu_counters *counters = books_of(place);
	bool is_doomed = failures_due && place < SIMGPU_HOST;

	failures_due -= is_doomed;
	if (is_doomed || !card_take(place, bytes, counters->capacity)) {
		counters->failures++;
		return CU_OUT_OF_MEMORY;
	}
	counters->charged += bytes;
	return 0;
}

void books_give(unsigned place, uint64_t bytes)
{
	card_give(place, bytes);
	places[place].charged -= bytes;
}

void books_count(unsigned place, int64_t requested_bytes)
{
	struct simgpu_counters *counters = books_of(place);

	counters->live += requested_bytes;
	counters->allocs += requested_bytes > 0;
	counters->frees += requested_bytes < 0;
	raise_peak(&counters->peak, counters->live);
}

/* Small blocks share their pages. */
int books_charge(struct charge *charge)
{
	uint64_t bytes =
		charge->requested_bytes < SIM_MAX_BYTES ? charge->requested_bytes : SIM_MAX_BYTES;
	int err;

	charge->charged_bytes = round_up(bytes, bytes > MIB ? PAGE_BYTES : 512);
	err = books_take(charge->device, charge->charged_bytes);
	if (!err)
		books_count(charge->device, (int64_t)bytes);
	return err;
}

void books_refund(const struct charge *charge)
{
	books_count(charge->device, -(int64_t)charge->requested_bytes);
	if (!charge->share) {
		books_give(charge->device, charge->charged_bytes);
		return;
	}
	card_let_go(charge->share, true);
	places[charge->device].charged -= charge->charged_bytes;
}

uint64_t books_export(struct charge *charge)
{
	if (!charge->share)
		charge->share = card_export(charge);
	return charge->share;
}

int books_import(struct charge *charge, uint64_t share)
{
	if (!card_import(share, charge))
		return CU_INVALID_HANDLE;
	charge->share = share;
	books_of(charge->device)->imported += charge->requested_bytes;
	return 0;
}

void books_drop_import(const struct charge *charge)
{
	card_let_go(charge->share, false);
	places[charge->device].imported -= charge->requested_bytes;
}

int books_grow_context(unsigned card, int64_t bytes)
{
	struct simgpu_counters *counters = books_of(card);

	if (bytes < 0)
		card_give(card, -bytes);
	else if (!card_take(card, bytes, counters->capacity))
		return CU_OUT_OF_MEMORY;
	counters->context += bytes;
	return 0;
}

int simgpu_counters(unsigned card, struct simgpu_counters *out)
{
	unsigned count = simgpu_card_count();
	LOCKED();

	if (card >= count && card != SIMGPU_HOST && card != SIMGPU_MANAGED)
		return CU_INVALID_DEVICE;
	books_read(card, out);
	return 0;
}

size_t simgpu_holders(unsigned card, struct simnpu_holder *holders, size_t room)
{
	LOCKED();

	return card_holders(card, holders, room);
}

int simgpu_grow_context(unsigned card, int64_t bytes)
{
	unsigned count = simgpu_card_count();
	LOCKED();

	if (card >= count)
		return CU_INVALID_DEVICE;
	return -bytes > (int64_t)places[card].context ? CU_INVALID_VALUE
						      : books_grow_context(card, bytes);
}

void simgpu_fail(unsigned times)
{
	LOCKED();

	failures_due = times;
}
