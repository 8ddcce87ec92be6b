/* The capture code as a shared object for ctypes. It logs definitions for probe.py to parse. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "hook/capture/capture.h"
#include "ipc/wire.h"

#define EXPORT __attribute__((visibility("default")))

EXPORT void probe_reset(unsigned depth, bool forked);
EXPORT void probe_drop(unsigned first, unsigned count);
EXPORT size_t probe_read(size_t offset, void *buffer, size_t bytes);
EXPORT uint32_t probe_python(void);
EXPORT uint64_t probe_both(void);
EXPORT bool probe_runs_python(void);
EXPORT uint32_t probe_python_on_new_thread(void);
EXPORT void probe_spin(void);
EXPORT unsigned probe_call(unsigned (*callback)(void));

static struct capture *capture;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char journal[256 << 20]; /* each record after its 32-bit length */
static size_t journal_bytes;
static unsigned pass_count, drop_count;

static bool receive(const void *record, size_t bytes)
{
	uint32_t length = bytes;
	bool dropped;

	pthread_mutex_lock(&lock);
	if (bytes > WIRE_MAX_RECORD_BYTES ||
	    journal_bytes + sizeof(length) + bytes > sizeof(journal))
		abort();
	dropped = !pass_count && drop_count;
	pass_count -= pass_count > 0;
	drop_count -= dropped;
	if (!dropped) {
		memcpy(journal + journal_bytes, &length, sizeof(length));
		memcpy(journal + journal_bytes + sizeof(length), record, bytes);
		journal_bytes += sizeof(length) + bytes;
	}
	pthread_mutex_unlock(&lock);
	return !dropped;
}

void probe_reset(unsigned depth, bool forked)
{
	journal_bytes = 0;
	capture = capture_new(receive, depth, forked);
}

void probe_drop(unsigned first, unsigned count)
{
	pass_count = first;
	drop_count = count;
}

size_t probe_read(size_t offset, void *buffer, size_t bytes)
{
	pthread_mutex_lock(&lock);
	if (bytes > journal_bytes - offset)
		bytes = journal_bytes - offset;
	memcpy(buffer, journal + offset, bytes);
	pthread_mutex_unlock(&lock);
	return bytes;
}

uint32_t probe_python(void)
{
	return capture_python(capture);
}

uint64_t probe_both(void)
{
	uint64_t native = capture_native(capture).id;

	return native << 32 | capture_python(capture);
}

bool probe_runs_python(void)
{
	return capture_thread_runs_python();
}

static void *capture_here(void *result)
{
	*(uint32_t *)result = capture_python(capture) + capture_thread_runs_python();
	return NULL;
}

uint32_t probe_python_on_new_thread(void)
{
	uint32_t result = UINT32_MAX;
	pthread_t thread;

	if (pthread_create(&thread, NULL, capture_here, &result) == 0)
		pthread_join(thread, NULL);
	return result;
}

void probe_spin(void)
{
	for (;;)
		capture_python(capture);
}

unsigned probe_call(unsigned (*callback)(void))
{
	return callback() + 1;
}
