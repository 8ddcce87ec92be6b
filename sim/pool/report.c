#include "report.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../common/basics.h"
#include "../include/mstx.h"

/*
 * torch_npu leaves several fields uninitialised. Here the numbers among them are nonsense and the
 * pointers lead to an inaccessible page, so that a tool that trusts one fails every time.
 */
#define POISON 0x5a5a5a5a

static pthread_once_t connect_once = PTHREAD_ONCE_INIT;
static void *poison_page; /* NULL while reporting is off */

static struct {
	__typeof__(mstxDomainCreateA) *domain_create;
	__typeof__(mstxMemHeapRegister) *heap_register;
	__typeof__(mstxMemRegionsRegister) *regions_register;
	__typeof__(mstxMemRegionsUnregister) *regions_unregister;
} client;

static bool resolves_to_hook(const char *entry, size_t length)
{
	static const char suffix[] = "libascend_kernel_hook.so";
	char path[PATH_MAX], resolved[PATH_MAX];

	if (length >= sizeof(path))
		return false;
	memcpy(path, entry, length);
	path[length] = '\0';
	if (!realpath(path, resolved))
		return false;
	length = strlen(resolved);
	return length > strlen(suffix) && strcmp(resolved + length - strlen(suffix), suffix) == 0;
}

/* The loader also splits LD_PRELOAD at spaces. torch_npu does not. */
static bool hook_is_preloaded(void)
{
	const char *entry = getenv("LD_PRELOAD");

	while (entry && *entry) {
		size_t length = strcspn(entry, ":");

		if (resolves_to_hook(entry, length))
			return true;
		entry += length + (entry[length] == ':');
	}
	return false;
}

static void *client_function(void *library, const char *name)
{
	void *function = dlsym(library, name);

	if (!function)
		sim_die("libms_tools_ext.so lacks %s", name);
	return function;
}

static void connect_client(void)
{
	const char *home = getenv("ASCEND_HOME_PATH");
	char path[PATH_MAX];
	void *library;

	if (!home || !hook_is_preloaded())
		return;
	snprintf(path, sizeof(path), "%s/lib64/libms_tools_ext.so", home);
	library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
	if (!library)
		return;
	client.domain_create = client_function(library, "mstxDomainCreateA");
	client.heap_register = client_function(library, "mstxMemHeapRegister");
	client.regions_register = client_function(library, "mstxMemRegionsRegister");
	client.regions_unregister = client_function(library, "mstxMemRegionsUnregister");
	poison_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (poison_page == MAP_FAILED)
		sim_die("the host is out of memory");
}

static bool reporting(void)
{
	pthread_once(&connect_once, connect_client);
	return poison_page != NULL;
}

/* Every event starts so. The "heap" is the current block's address with the device's total. */
static void *report_reserved(int device, const void *ptr, uint64_t reserved_bytes)
{
	const struct mstx_range range = { device, ptr, reserved_bytes };
	const struct mstx_heap_desc heap = { POISON, POISON, &range };
	void *domain = client.domain_create("ptaCaching");

	client.heap_register(domain, &heap);
	return domain;
}

void report_alloc(int device, const void *ptr, uint64_t size, uint64_t reserved_bytes)
{
	const struct mstx_range range = { device, ptr, size };
	struct mstx_register_batch batch = { .region_type = POISON, .count = 1, .ranges = &range };

	if (!reporting())
		return;
	batch.heap = poison_page;
	batch.handles_out = poison_page;
	client.regions_register(report_reserved(device, ptr, reserved_bytes), &batch);
}

void report_free(int device, const void *ptr, uint64_t reserved_bytes)
{
	const struct mstx_region_ref ref = { MSTX_REF_POINTER, ptr };
	const struct mstx_unregister_batch batch = { 1, &ref };

	if (reporting())
		client.regions_unregister(report_reserved(device, ptr, reserved_bytes), &batch);
}
