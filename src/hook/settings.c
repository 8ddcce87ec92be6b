#include "hook/settings.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ipc/clock.h"
#include "ipc/wire.h"

static struct settings settings;
static pthread_once_t once = PTHREAD_ONCE_INIT;
const struct settings *_Atomic settings_if_read;

long settings_number(const char *name, long most, long fallback)
{
	const char *text = getenv(name);
	char *end;
	long value;

	if (!text)
		return fallback;
	value = strtol(text, &end, 10);
	return end == text || *end || value < 0 || value > most ? fallback : value;
}

/* Reads a number, and steps over the separator after it. False at the end of the list. */
static bool next_number(const char **list, unsigned long *number)
{
	char *end;

	if (!*list)
		return false;
	*number = strtoul(*list, &end, 10);
	if (end == *list)
		return false;
	*list = end + (*end != '\0');
	return true;
}

static void read_lists(void)
{
	const char *devices = getenv(ENV_DEVICES), *steps = getenv(ENV_STEPS);
	unsigned long first, last;

	settings.chooses_devices = devices;
	while (next_number(&devices, &first))
		if (first < (unsigned long)DEVICE_ID_LIMIT)
			settings.devices[first / 8] |= 1u << first % 8;
	while (settings.step_range_count < MAX_STEP_RANGES && next_number(&steps, &first) &&
	       next_number(&steps, &last)) {
		settings.steps[settings.step_range_count].first = first;
		settings.steps[settings.step_range_count++].last = last;
	}
}

static void read_settings(void)
{
	const char *path = getenv(ENV_SOCKET);
	int saved_errno = errno;

	if (!path || !*path || strlen(path) >= sizeof(settings.socket_path))
		return;
	memcpy(settings.socket_path, path, strlen(path) + 1);
	settings.features = settings_number(ENV_FEATURES, FEATURE_ALL, FEATURE_DEFAULT);
	settings.depth = settings_number(ENV_DEPTH, WIRE_MAX_DEPTH, DEFAULT_DEPTH);
	if (settings.depth < MIN_DEPTH)
		settings.depth = MIN_DEPTH;
	read_lists();
	settings.launch = settings_number(ENV_LAUNCH, INT32_MAX, 0);
	settings.loaded_pid = getpid();
	settings.loaded_ns = clock_now_ns();
	errno = saved_errno;
}

const struct settings *settings_read(void)
{
	pthread_once(&once, read_settings);
	atomic_store_explicit(&settings_if_read, &settings, memory_order_release);
	return &settings;
}

/* Another library's constructor may allocate before this runs, hence the once. */
__attribute__((constructor)) static void read_settings_early(void)
{
	settings_get();
}
