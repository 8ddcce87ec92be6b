/* PyTorch's CPU tensors: c10::alloc_cpu and c10::free_cpu, which libc10 calls through its PLT. */
#include <stdlib.h>

#include "hook/hook.h"
#include "hook/symbol.h"

#define TORCH_LIBRARY "libc10.so"
#define TORCH_ALIGNMENT 64

HOOK_EXPORT void *_ZN3c109alloc_cpuEm(size_t size);
HOOK_EXPORT void _ZN3c108free_cpuEPv(void *addr);

/* The real one throws when it fails, so nothing of ours may be held across it. */
void *_ZN3c109alloc_cpuEm(size_t size)
{
	__auto_type real = SYMBOL_REAL(_ZN3c109alloc_cpuEm, TORCH_LIBRARY);
	struct wire_event event = { .type = WIRE_BLOCK_ALLOC,
				    .source = SOURCE_TORCH,
				    .size = size };
	void *addr = NULL;

	if (real)
		addr = real(size);
	else if (posix_memalign(&addr, TORCH_ALIGNMENT, size) != 0)
		return NULL;
	if (addr && hook_wants(FEATURE_POOLS)) {
		event.addr = (uintptr_t)addr;
		hook_report(&event, REPORT_STACKS);
	}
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

	if (addr && hook_wants(FEATURE_POOLS) && hook_watches(DEVICE_HOST))
		hook_report(&event, REPORT_IF_CONNECTED);
	(real ? real : free)(addr);
}
