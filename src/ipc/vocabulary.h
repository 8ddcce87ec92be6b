/* The vendor-neutral terms of hook, model and recording. Add values; never renumber. */
#ifndef MEMTOP_IPC_VOCABULARY_H
#define MEMTOP_IPC_VOCABULARY_H

#include <stdint.h>

enum device_kind {
	DEVICE_KIND_HOST,
	DEVICE_KIND_NPU,
	DEVICE_KIND_CUDA,
	DEVICE_KIND_COUNT,
};

#define DEVICE_INDEX_BITS 10
#define DEVICE_INDEX_LIMIT (1u << DEVICE_INDEX_BITS)
#define DEVICE_ID_LIMIT (DEVICE_KIND_COUNT * DEVICE_INDEX_LIMIT)
#define DEVICE_HOST 0
#define DEVICE_UNKNOWN 0xffff /* to be found from the address */

static inline uint16_t device_id(enum device_kind kind, unsigned index)
{
	return (uint16_t)((unsigned)kind << DEVICE_INDEX_BITS | index);
}

static inline unsigned device_kind(unsigned id)
{
	return id >> DEVICE_INDEX_BITS;
}

static inline unsigned device_index(unsigned id)
{
	return id & (DEVICE_INDEX_LIMIT - 1);
}

/* A slice of a card that has memory of its own, as under MIG, is a device with a high index. */
#define DEVICE_FIRST_SLICE 512u
#define SLICES_A_CARD 8u

static inline unsigned slice_index(unsigned card, unsigned number)
{
	return DEVICE_FIRST_SLICE + card * SLICES_A_CARD + number;
}

static inline unsigned slice_card(unsigned index)
{
	return (index - DEVICE_FIRST_SLICE) / SLICES_A_CARD;
}

static inline unsigned slice_number(unsigned index)
{
	return index % SLICES_A_CARD;
}

/* Who handed a block out. */
enum source {
	SOURCE_DRIVER,
	SOURCE_PINNED, /* the driver's host memory */
	SOURCE_PTA,
	SOURCE_ATB,
	SOURCE_TORCH,
	SOURCE_PTA_WORKSPACE,
	SOURCE_MINDSPORE,
	SOURCE_IMPORTED,       /* a handle on memory that another handle owns */
	SOURCE_MANAGED,	       /* addresses whose pages lie wherever they were last touched */
	SOURCE_CUSTOM,	       /* allocators that report themselves */
	SOURCE_CUSTOM_NESTED,  /* the same, inside another pool's block */
	SOURCE_HEAP,	       /* the malloc family and `new` */
	SOURCE_MMAP,	       /* anonymous mappings */
	SOURCE_TORCH_CACHE,    /* PyTorch's caching allocator on a GPU */
	SOURCE_STREAM_ORDERED, /* the CUDA driver's own pools */
	SOURCE_COUNT,
};

enum space {
	SPACE_UNKNOWN,
	SPACE_DEVICE,
	SPACE_MANAGED,
	SPACE_MEDIA,
	SPACE_HOST,
	SPACE_HOST_UNIFIED,
	SPACE_REGISTERED, /* the job's own host memory, which the driver has pinned */
	SPACE_MIGRATING,  /* CUDA's managed memory */
	SPACE_ARRAY,	  /* in a layout of the driver's own, as for textures */
	SPACE_STREAM_ORDERED,
	SPACE_COUNT,
};

enum pages {
	PAGES_UNKNOWN,
	PAGES_NORMAL,
	PAGES_HUGE,
	PAGES_GIANT,
	PAGES_COUNT,
};

enum alloc_flag {
	ALLOC_HANDLE = 1,   /* physical memory behind a counted handle, with no address yet */
	ALLOC_POOLABLE = 2, /* a pool may be about to carve it up */
	ALLOC_RESTORED = 4, /* not new: takes back a free that failed */
	ALLOC_UNGAUGED = 8, /* of a pool whose reserve is the ranges that it comes to lie in */
	ALLOC_ROUNDED = 16, /* a refusal's size and limit are good to a hundredth of a GiB only */
};

enum sample_flag {
	SAMPLE_MISSING =
		1, /* the query failed or has stalled, so the last answer no longer holds */
};

enum mark_kind {
	MARK_TEXT,
	MARK_SNAPSHOT, /* the job's figures are kept as they were */
	MARK_PAUSE,
	MARK_RESUME,
	MARK_INIT, /* of the vendor's runtime */
	MARK_FINALIZE,
	MARK_KIND_COUNT,
};

/* How a native stack was found, from the fastest way to the slowest. */
enum capture_way {
	WAY_NONE,
	WAY_MEMO,
	WAY_WALK,
	WAY_LIBUNWIND,
	WAY_COUNT,
};

enum op_kind {
	OP_ATEN,
	OP_ATB,
	OP_ATB_KERNEL, /* inside an ATB operation */
	OP_KIND_COUNT,
};

enum access_flag {
	ACCESS_READ = 1,
	ACCESS_WRITE = 2,  /* with neither, only the tensor's shape was used, as for a view */
	ACCESS_ESCAPE = 4, /* its memory is handed to code whose accesses cannot be seen */
};

/* Whether a process's accesses are all being reported. Recordings hold these numbers. */
enum watch_change {
	WATCH_OFF,
	WATCH_ON,
	WATCH_BLIND,   /* still on, but code runs here whose accesses cannot be seen */
	WATCH_FAILURE, /* an exception cuts the program short, so what it frees was not done with */
	WATCH_FORK,    /* a child has its host memory now, and may use that in its stead */
};

#endif
