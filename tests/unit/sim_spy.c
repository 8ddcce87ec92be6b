/*
 * A preloadable tool that prints what it sees of the simulator, one call to a line. It reads
 * mstx's structures by offset, so that it checks the simulator's headers instead of trusting them.
 * SPY=refuse turns heaps down, SPY=fail fails the handshake, and SPY=careless always writes
 * handles.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../sim/include/hal.h"

#define FIELD(type, base, offset) (*(type *)((const char *)(base) + (offset)))
#define SAY(...) dprintf(1, __VA_ARGS__)
#define REAL(function) ((__typeof__(function) *)real(#function))

int InitInjectionMstx(int (*get)(int module, void (****table)(void), unsigned *size));

static void *real(const char *name)
{
	return dlsym(dlopen("libascend_hal.so", RTLD_NOLOAD | RTLD_LAZY), name);
}

int halMemAlloc(void **out, unsigned long long size, unsigned long long flag)
{
	int err = REAL(halMemAlloc)(out, size, flag);

	SAY("alloc %llu %#llx = %d\n", size, flag, err);
	return err;
}

int halMemCreate(struct drv_mem_handle **out, size_t size, const struct drv_mem_prop *prop,
		 uint64_t flag)
{
	int err = REAL(halMemCreate)(out, size, prop, flag);

	SAY("create %zu on %u = %d\n", size, FIELD(uint32_t, prop, 4), err);
	return err;
}

int halMemMap(void *ptr, size_t size, size_t offset, struct drv_mem_handle *handle, uint64_t flag)
{
	SAY("map\n");
	return REAL(halMemMap)(ptr, size, offset, handle, flag);
}

int halMemUnmap(void *ptr)
{
	int err;

	SAY("unmap {\n");
	err = REAL(halMemUnmap)(ptr);
	SAY("}\n");
	return err;
}

int halMemRetainAllocationHandle(struct drv_mem_handle **out, void *ptr)
{
	SAY("retain\n");
	return REAL(halMemRetainAllocationHandle)(out, ptr);
}

int halMemRelease(struct drv_mem_handle *handle)
{
	SAY("release\n");
	return REAL(halMemRelease)(handle);
}

static bool mode_is(const char *mode)
{
	const char *chosen = getenv("SPY");

	return chosen && strcmp(chosen, mode) == 0;
}

static void say_range(const char *what, const void *range)
{
	SAY("%s %" PRIu64 " on %u\n", what, FIELD(uint64_t, range, 16), FIELD(uint32_t, range, 0));
}

static void mark(const char *message, void *stream)
{
	(void)stream;
	SAY("mark %s\n", message);
}

static const void *domain_create(const char *name)
{
	SAY("domain %s\n", name);
	return strcmp(name, "atb") == 0 ? "atb" : "other";
}

static void *heap_register(void *domain, const void *desc)
{
	say_range("heap", FIELD(void *, desc, 8));
	return mode_is("refuse") ? NULL : domain;
}

static void heap_unregister(void *domain, void *heap)
{
	SAY("heap end%s\n", heap == domain ? "" : " with a wrong handle");
}

static void regions_register(const char *domain, const void *batch)
{
	static uintptr_t last_handle;

	for (size_t i = 0; i < FIELD(size_t, batch, 16); i++) {
		say_range("region", FIELD(char *, batch, 24) + 24 * i);
		if (strcmp(domain, "atb") == 0 || mode_is("careless"))
			FIELD(uintptr_t *, batch, 32)[i] = ++last_handle;
	}
}

static void regions_unregister(void *domain, const void *batch)
{
	(void)domain;
	for (size_t i = 0; i < FIELD(size_t, batch, 0); i++) {
		const char *ref = FIELD(char *, batch, 8) + 16 * i;

		if (FIELD(int, ref, 0) == 1)
			SAY("unregister handle %" PRIuPTR "\n", FIELD(uintptr_t, ref, 8));
		else
			SAY("unregister pointer\n");
	}
}

int InitInjectionMstx(int (*get)(int module, void (****table)(void), unsigned *size))
{
	void (***tables[4])(void);
	unsigned sizes[4];

	for (int module = 1; module <= 3; module++)
		if (get(module, &tables[module], &sizes[module]) || tables[module][sizes[module]])
			abort();
	SAY("init %u %u %u\n", sizes[1], sizes[2], sizes[3]);
	*tables[1][1] = (void (*)(void))mark;
	*tables[2][1] = (void (*)(void))domain_create;
	*tables[3][1] = (void (*)(void))heap_register;
	*tables[3][2] = (void (*)(void))heap_unregister;
	*tables[3][3] = (void (*)(void))regions_register;
	*tables[3][4] = (void (*)(void))regions_unregister;
	return mode_is("fail");
}
