/* PyTorch's CPU tensors: c10::alloc_cpu and c10::free_cpu, which libc10 calls through its PLT. */
#include <stdlib.h>

#include "hook/hook.h"
#include "hook/host/cover.h"
#include "hook/symbol.h"

#define TORCH_LIBRARY "libc10.so"
#define TORCH_ALIGNMENT 64

HOOK_EXPORT void *_ZN3c109alloc_cpuEm(size_t size);
HOOK_EXPORT void _ZN3c108free_cpuEPv(void *addr);

/* For a libc10 that cannot be found. */
static void *allocate_plainly(size_t size)
{
	void *addr;

	return posix_memalign(&addr, TORCH_ALIGNMENT, size) == 0 ? addr : NULL;
}

/* The real one throws when it fails. With the pools off, a tensor is left to count as heap. */
void *_ZN3c109alloc_cpuEm(size_t size)
{
	__auto_type real = SYMBOL_REAL(_ZN3c109alloc_cpuEm, TORCH_LIBRARY);
	struct wire_event event = { .type = WIRE_BLOCK_ALLOC,
				    .source = SOURCE_TORCH,
				    .size = size };
	void *addr;

	if (!real)
		real = allocate_plainly;
	if (!hook_wants(FEATURE_POOLS))
		return real(size);
	addr = cover_call(real, size);
	event.addr = (uintptr_t)addr;
	if (addr)
		hook_report(&event, REPORT_STACKS);
	return addr;
}

void _ZN3c108free_cpuEPv(void *addr)
{
	__auto_type real = SYMBOL_REAL(_ZN3c108free_cpuEPv, TORCH_LIBRARY);
	struct wire_event event = {
		.type = WIRE_BLOCK_FREE,
		.source = SOURCE_TORCH,
		.addr = (uintptr_t)addr,
	};

	if (!real)
		real = free;
	if (!addr || !hook_wants(FEATURE_POOLS) || !hook_watches(DEVICE_HOST)) {
		real(addr);
		return;
	}
	hook_report(&event, REPORT_IF_CONNECTED);
	cover_begin();
	real(addr);
	cover_end();
}
