#include "early.h"

#include <string.h>

#include "job.h"

static char *text;
static void *buffer, *tensor;
static void (*at_unload)(void);

static void *allocate(void *unused)
{
	if (halMemAlloc(&buffer, MIB, DEVICE_MEMORY) || npu_caching_malloc(&tensor, MIB, 0))
		abort();
	return unused;
}

__attribute__((constructor)) static void load(void)
{
	pthread_t thread;

	if (!getenv("HARM_EARLY"))
		return;
	text = strdup("from the constructor");
	if (pthread_create(&thread, NULL, allocate, NULL) || pthread_join(thread, NULL))
		abort();
}

const char *early_grow(void)
{
	char *grown = realloc(text, MIB);

	if (!grown)
		abort();
	return text = grown;
}

void early_at_unload(void (*callback)(void))
{
	at_unload = callback;
}

__attribute__((destructor)) static void unload(void)
{
	if (!at_unload)
		return;
	free(text);
	if (halMemFree(buffer) || npu_caching_free(tensor))
		abort();
	allocate(NULL);
	at_unload();
}
