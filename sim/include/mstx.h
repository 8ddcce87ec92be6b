/* The mstx client (libms_tools_ext.so): it passes marks and pool events to a tool, if any. */
#ifndef SIMNPU_MSTX_H
#define SIMNPU_MSTX_H

#include <stddef.h>
#include <stdint.h>

struct mstx_range {
	uint32_t device;
	const void *ptr;
	uint64_t size;
};

struct mstx_heap_desc {
	int usage;
	int type;
	const struct mstx_range *range;
};

struct mstx_register_batch {
	void *heap;
	int region_type;
	size_t count;
	const struct mstx_range *ranges;
	void **handles_out;
};

enum mstx_ref_type {
	MSTX_REF_POINTER,
	MSTX_REF_HANDLE,
};

struct mstx_region_ref {
	int type; /* enum mstx_ref_type */
	const void *value;
};

struct mstx_unregister_batch {
	size_t count;
	const struct mstx_region_ref *refs;
};

_Static_assert(sizeof(struct mstx_range) == 24, "mstx ABI");
_Static_assert(sizeof(struct mstx_heap_desc) == 16, "mstx ABI");
_Static_assert(sizeof(struct mstx_register_batch) == 40, "mstx ABI");
_Static_assert(sizeof(struct mstx_region_ref) == 16, "mstx ABI");
_Static_assert(sizeof(struct mstx_unregister_batch) == 16, "mstx ABI");

/* What a tool's InitInjectionMstx is given. (*table)[id] is the address of a slot to fill. */
typedef void (*mstx_function)(void);
typedef int (*mstx_get_table)(int module, mstx_function ***table, unsigned *size);

/* The vendor's client is header-only, so a library that embeds it has a private copy. */
#ifdef MSTX_EMBEDDED
#pragma GCC visibility push(hidden)
#else
#pragma GCC visibility push(default)
#endif

void mstxMarkA(const char *message, void *stream);
uint64_t mstxRangeStartA(const char *message, void *stream);
void mstxRangeEnd(uint64_t id);
void mstxGetToolId(uint64_t *id);

void *mstxDomainCreateA(const char *name);
void mstxDomainDestroy(void *domain);
void mstxDomainMarkA(void *domain, const char *message, void *stream);
uint64_t mstxDomainRangeStartA(void *domain, const char *message, void *stream);
void mstxDomainRangeEnd(void *domain, uint64_t id);

void *mstxMemHeapRegister(void *domain, const struct mstx_heap_desc *desc);
void mstxMemHeapUnregister(void *domain, void *heap);
void mstxMemRegionsRegister(void *domain, const struct mstx_register_batch *batch);
void mstxMemRegionsUnregister(void *domain, const struct mstx_unregister_batch *batch);
void mstxMemPermissionsAssign(void *domain, const void *batch);

#pragma GCC visibility pop

#endif
