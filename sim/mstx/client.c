/* Each library that links this file shakes hands with the tool once, at its first mstx call. */
#include "../include/mstx.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum module {
	MODULE_CORE = 1,
	MODULE_DOMAIN,
	MODULE_MEMORY,
	MODULE_END,
};

#define MAX_SIZE 6

/* A size counts the unused id 0. */
static const unsigned current_sizes[MODULE_END] = { 0, 5, 6, 6 };
static const unsigned cann_8_1_sizes[MODULE_END] = { 0, 4, 6, 5 };

static pthread_once_t handshake_once = PTHREAD_ONCE_INIT;
static const unsigned *sizes = current_sizes;
static mstx_function slots[MODULE_END][MAX_SIZE];
static mstx_function *tables[MODULE_END][MAX_SIZE + 1]; /* NULL at 0, and from the size on */

static int get_table(int module, mstx_function ***table, unsigned *size)
{
	if (module < MODULE_CORE || module >= MODULE_END || !table || !size)
		return 1;
	*table = tables[module];
	*size = sizes[module];
	return 0;
}

static void handshake(void)
{
	const char *version = getenv("SIMNPU_MSTX");
	const char *path = getenv("MSTX_INJECTION_PATH");
	void *tool = path ? dlopen(path, RTLD_LAZY | RTLD_LOCAL) : NULL;
	int (*init)(mstx_get_table) = dlsym(tool ? tool : RTLD_DEFAULT, "InitInjectionMstx");

	if (version && strcmp(version, "8.1") == 0)
		sizes = cann_8_1_sizes;
	for (int module = MODULE_CORE; module < MODULE_END; module++)
		for (unsigned id = 1; id < sizes[module]; id++)
			tables[module][id] = &slots[module][id];
	if (init && init(get_table) != 0)
		memset(slots, 0, sizeof(slots));
}

static mstx_function slot(enum module module, unsigned id)
{
	pthread_once(&handshake_once, handshake);
	return slots[module][id];
}

/* Declares `tool`: the tool's version of the function, or NULL. */
#define TOOL(function, module, id) __auto_type tool = (__typeof__(&(function)))slot(module, id)

void mstxMarkA(const char *message, void *stream)
{
	TOOL(mstxMarkA, MODULE_CORE, 1);

	if (tool)
		tool(message, stream);
}

uint64_t mstxRangeStartA(const char *message, void *stream)
{
	TOOL(mstxRangeStartA, MODULE_CORE, 2);

	return tool ? tool(message, stream) : 0;
}

void mstxRangeEnd(uint64_t id)
{
	TOOL(mstxRangeEnd, MODULE_CORE, 3);

	if (tool)
		tool(id);
}

void mstxGetToolId(uint64_t *id)
{
	TOOL(mstxGetToolId, MODULE_CORE, 4);

	if (id && tool)
		tool(id);
	else if (id)
		*id = 0;
}

void *mstxDomainCreateA(const char *name)
{
	TOOL(mstxDomainCreateA, MODULE_DOMAIN, 1);

	return tool ? tool(name) : NULL;
}

void mstxDomainDestroy(void *domain)
{
	TOOL(mstxDomainDestroy, MODULE_DOMAIN, 2);

	if (tool)
		tool(domain);
}

void mstxDomainMarkA(void *domain, const char *message, void *stream)
{
	TOOL(mstxDomainMarkA, MODULE_DOMAIN, 3);

	if (tool)
		tool(domain, message, stream);
}

uint64_t mstxDomainRangeStartA(void *domain, const char *message, void *stream)
{
	TOOL(mstxDomainRangeStartA, MODULE_DOMAIN, 4);

	return tool ? tool(domain, message, stream) : 0;
}

void mstxDomainRangeEnd(void *domain, uint64_t id)
{
	TOOL(mstxDomainRangeEnd, MODULE_DOMAIN, 5);

	if (tool)
		tool(domain, id);
}

void *mstxMemHeapRegister(void *domain, const struct mstx_heap_desc *desc)
{
	TOOL(mstxMemHeapRegister, MODULE_MEMORY, 1);

	return tool ? tool(domain, desc) : NULL;
}

void mstxMemHeapUnregister(void *domain, void *heap)
{
	TOOL(mstxMemHeapUnregister, MODULE_MEMORY, 2);

	if (tool)
		tool(domain, heap);
}

void mstxMemRegionsRegister(void *domain, const struct mstx_register_batch *batch)
{
	TOOL(mstxMemRegionsRegister, MODULE_MEMORY, 3);

	if (tool)
		tool(domain, batch);
}

void mstxMemRegionsUnregister(void *domain, const struct mstx_unregister_batch *batch)
{
	TOOL(mstxMemRegionsUnregister, MODULE_MEMORY, 4);

	if (tool)
		tool(domain, batch);
}

void mstxMemPermissionsAssign(void *domain, const void *batch)
{
	TOOL(mstxMemPermissionsAssign, MODULE_MEMORY, 5);

	if (tool)
		tool(domain, batch);
}
