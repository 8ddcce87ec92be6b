/*
 * What the hook puts in its ring. Hook and collector come from one build, so this layout may change
 * freely with WIRE_VERSION. The numbers in vocabulary.h may not: recordings hold them.
 */
#ifndef MEMTOP_IPC_WIRE_H
#define MEMTOP_IPC_WIRE_H

#include <assert.h>
#include <stdint.h>

#include "ipc/vocabulary.h"

#define WIRE_VERSION 3

/* torch_npu reports its pool only if a preloaded file's name ends in libascend_kernel_hook.so. */
#define HOOK_FILE "memtop-libascend_kernel_hook.so"

#define WIRE_MAX_RECORD_BYTES 16384
#define WIRE_MAX_TEXT_BYTES 4096   /* of one path or name; longer ones are cut */
#define WIRE_MAX_DEPTH 1024	   /* frames in one stack, the gap included */
#define WIRE_MAX_CAPTION_BYTES 280 /* of the text that may follow an event */

/*
 * Ids of stacks and code count up from 1, each kind by itself, and wrap past 0, which means none.
 * The collector keeps the newest id of each remainder by these, so a definition replaces an older
 * one, and a record that names a replaced id has no such stack or frame. The hook stops using an id
 * half way to that point, and defines its stack again.
 */
#define WIRE_STACK_SLOTS (1u << 17)
#define WIRE_CODE_SLOTS (1u << 15)
/* An origin's id is below this, and is defined anew once every thread that had it has ended. */
#define WIRE_ORIGIN_SLOTS (1u << 14)

/* The first byte of every record. */
enum wire_type {
	/* Definitions. Each is sent before the first record that uses its id. */
	WIRE_MODULE = 1,
	WIRE_NATIVE_STACK,
	WIRE_PYTHON_CODE,
	WIRE_PYTHON_STACK,
	WIRE_PYTHON_STATUS,
	WIRE_ORIGIN,

	/* The rest are a struct wire_event. */
	WIRE_FIRST_EVENT = 32,
	WIRE_BLOCK_ALLOC = WIRE_FIRST_EVENT, /* a pool's block: addr, size */
	WIRE_BLOCK_FREE,		     /* addr */
	WIRE_RESERVED,			     /* size is all that the pool holds on the device */
	WIRE_ARENA_BEGIN,		     /* a nested pool borrows addr, size */
	WIRE_ARENA_END,			     /* addr */
	WIRE_CALL_BEGIN,		     /* a driver call starts: its effect is in doubt */
	WIRE_CALL_END,			     /* aux is its status; a failed free is taken back */
	WIRE_DRIVER_ALLOC,		     /* addr (a handle with ALLOC_HANDLE), size */
	WIRE_DRIVER_FREE,		     /* addr */
	WIRE_DRIVER_FAILURE,		     /* out of memory: size; aux is the status */
	WIRE_HANDLE_RETAIN,		     /* addr is the handle */
	WIRE_HANDLE_RELEASE,		     /* addr is the handle */
	WIRE_MAP,			     /* addr, size; aux is the handle */
	WIRE_UNMAP,			     /* addr; with a size, every mapping in that */
	WIRE_DEVICE_SAMPLE,   /* size is the capacity, addr is free, aux is when the query began */
	WIRE_HANDLE_EXPORT,   /* addr is the handle, aux the token that others import it by */
	WIRE_HANDLE_IMPORT,   /* the same */
	WIRE_HOST_REGISTER,   /* addr, size */
	WIRE_HOST_UNREGISTER, /* addr */
	WIRE_PHASE_END,	      /* addr is its id */
	WIRE_REFUSAL,	      /* a pool has given up on size; aux is the limit that it has, or 0 */
	WIRE_LABEL_END,	      /* aux is how many labels the thread is still inside */
	WIRE_CUSTOM_FREE,     /* addr */
	WIRE_CUSTOM_RESERVE,  /* addr, size */
	WIRE_CUSTOM_RELEASE,  /* addr */
	WIRE_HEAP_CALL,	      /* module is an enum heap_call */
	WIRE_BACKING,	      /* as RECORD_BACKING */
	WIRE_CONTEXT_END,     /* takes each allocation or registration that had addr as its aux */
	WIRE_DEVICE_IDENTITY, /* addr and size are the halves of its UUID */
	WIRE_OP_END,	      /* aux is how many operators the thread is still inside */
	WIRE_WATCH,	      /* module is an enum watch_change */

	/* Text may follow these, with no terminator. */
	WIRE_FIRST_WITH_TEXT,
	WIRE_MARK = WIRE_FIRST_WITH_TEXT, /* module is an enum mark_kind */
	WIRE_PHASE_BEGIN,		  /* addr is its id; aux is a step's number, or 0 */
	WIRE_RIVAL,			  /* the library that gets the pools' events in our place */
	WIRE_LABEL,			  /* aux is how many labels the thread is now inside */
	WIRE_LABEL_BLOCK,		  /* addr */
	WIRE_CUSTOM_ALLOC,		  /* addr, size; the text names the pool */
	/* These are as the records of their names, whose aux the text becomes. */
	WIRE_OP_BEGIN, /* aux is how many operators the thread is now inside */
	WIRE_ACCESS,
	WIRE_KERNEL_LAUNCH,
	WIRE_KERNEL_RUN, /* addr is its start on CLOCK_MONOTONIC, aux the stream's number */
	WIRE_NOTICE,	 /* what cannot be seen, for the user */
};

struct wire_event {
	uint8_t type;
	uint8_t source;	   /* enum source */
	uint16_t device;   /* device_id() */
	uint8_t module;	   /* the vendor's id of who asked */
	uint8_t space;	   /* enum space */
	uint8_t pages : 6; /* enum pages */
	uint8_t way : 2;   /* enum capture_way */
	uint8_t flags;	   /* enum alloc_flag, or enum sample_flag */
	uint32_t tid;
	uint32_t native_stack;
	uint32_t python_stack;
	uint32_t origin;
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint64_t addr;
	uint64_t size;
	uint64_t aux;
};
static_assert(sizeof(struct wire_event) == 56, "an event fills one ring slot");

/* A loaded file. It replaces any earlier module whose range it overlaps. */
struct wire_module {
	uint8_t type;
	uint8_t build_id_bytes;
	uint16_t path_bytes;
	uint32_t unused;
	uint64_t start, end; /* of its code */
	uint64_t bias;	     /* run-time address less ELF address */
	uint8_t build_id[32];
	char path[]; /* absolute where there is a file; not terminated */
};
static_assert(sizeof(struct wire_module) == 64, "fixed layout");

/* Stands where frames are missing: in the middle of a cut stack, or last in an unfinished one. */
#define WIRE_GAP 0

struct wire_native_stack {
	uint8_t type;
	uint8_t unused;
	uint16_t depth;
	uint32_t id;
	/* Innermost first, each inside its call (a return address less one), or WIRE_GAP. */
	uint64_t addrs[];
};
static_assert(sizeof(struct wire_native_stack) == 8, "fixed layout");

struct wire_python_code {
	uint8_t type;
	uint8_t unused;
	uint16_t file_bytes;
	uint16_t name_bytes;
	uint16_t qualname_bytes; /* 0 before Python 3.11 */
	uint32_t id;
	char text[]; /* file, name and qualified name in UTF-8, with no terminators */
};
static_assert(sizeof(struct wire_python_code) == 12, "fixed layout");

/* The outermost Python frame that one native interpreter frame runs. */
#define WIRE_PYTHON_ENTRY (1u << 31)

struct wire_python_frame {
	uint32_t code; /* an id, or WIRE_GAP */
	uint32_t line; /* 0 if there is none; may carry WIRE_PYTHON_ENTRY */
};

struct wire_python_stack {
	uint8_t type;
	uint8_t unused;
	uint16_t depth;
	uint32_t id;
	struct wire_python_frame frames[]; /* innermost first */
};
static_assert(sizeof(struct wire_python_stack) == 8, "fixed layout");

/* Sent once, when an interpreter is found in the process. */
struct wire_python_status {
	uint8_t type;
	uint8_t supported; /* if 0, there are native stacks only */
	uint8_t major, minor, micro;
	uint8_t free_threaded;
};

/* Where a thread was started. */
struct wire_origin {
	uint8_t type;
	uint8_t unused[3];
	uint32_t id;
	uint32_t python_stack;
	uint32_t parent; /* the origin of the thread that started it */
};
static_assert(sizeof(struct wire_origin) == 16, "fixed layout");

#endif
