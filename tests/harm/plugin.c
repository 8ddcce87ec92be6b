/* Loaded by dlopen. It is built twice, and the outer one finds the inner by its own RUNPATH. */
#include <dlfcn.h>
#include <string.h>

#include "job.h"

#ifdef INNER
#define PLUGIN_NAME "inner"
#define PLUGIN_ALLOCATE inner_allocate
#define PLUGIN_BYTES 400
#else
#define PLUGIN_NAME "outer"
#define PLUGIN_ALLOCATE outer_allocate
#define PLUGIN_BYTES 900
#endif

const char *plugin_name(void);
const char *plugin_open_inner(void);
const char *plugin_next_file(void);
void plugin_touch_tls(void);
void PLUGIN_ALLOCATE(void);

static __thread char per_thread[64 << 10];
static void *buffer;

const char *plugin_name(void)
{
	return PLUGIN_NAME;
}

const char *plugin_open_inner(void)
{
	void *inner = dlopen("libharm_inner.so", RTLD_NOW);
	const char *(*name)(void) = inner ? dlsym(inner, "plugin_name") : NULL;

	return name ? name() : dlerror();
}

/* The hook comes before this library, and so must not be what comes next. */
const char *plugin_next_file(void)
{
	Dl_info next;

	return dladdr(dlsym(RTLD_NEXT, "halMemAlloc"), &next) ? basename(next.dli_fname) : "none";
}

void plugin_touch_tls(void)
{
	memset(per_thread, 1, sizeof(per_thread));
	__asm__ volatile("" : : "r"(per_thread) : "memory");
}

/* Each build has its own name for it. The block stays. */
void PLUGIN_ALLOCATE(void)
{
	void *tensor;

	if (npu_caching_malloc(&tensor, PLUGIN_BYTES, 0))
		abort();
}

static void *allocate(void *unused)
{
	if (halMemAlloc(&buffer, MIB, DEVICE_MEMORY))
		abort();
	return unused;
}

static void *allocate_on_thread(void *unused)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, allocate, NULL) || pthread_join(thread, NULL))
		abort();
	return unused;
}

/* dlopen holds the loader's lock all the while. */
__attribute__((constructor)) static void load(void)
{
	pthread_t thread;

	if (!getenv("HARM_LOAD_ON_THREAD"))
		allocate(NULL);
	else if (pthread_create(&thread, NULL, allocate_on_thread, NULL) ||
		 pthread_join(thread, NULL))
		abort();
}

__attribute__((destructor)) static void unload(void)
{
	if (halMemFree(buffer))
		abort();
}
