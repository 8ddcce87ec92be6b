/* The model's only input. The numbers of the types are in every recording: never change one. */
#ifndef MEMTOP_MODEL_RECORD_H
#define MEMTOP_MODEL_RECORD_H

#include "ipc/vocabulary.h"
#include "model/defs.h"

enum record_type {
	RECORD_STRING = 1,
	RECORD_FRAME = 2,
	RECORD_TRACE = 3,
	RECORD_STACK = 4,
	RECORD_SOURCE_LINE = 5,
	RECORD_JOB = 6,
	RECORD_ARGUMENT = 7, /* id is a string: the next word of the job's command */
	RECORD_NOTICE = 8,   /* id is a string: something that the user should know */
	RECORD_PROCESS = 9,  /* sent again when more is known */
	RECORD_JOB_EXIT = 10,
	RECORD_TRACE_WITH_KIN = 11, /* how a trace is stored; the model never sees it */

	/* From here on, a struct event. */
	RECORD_TICK = 32, /* all that happened before this time has been told */
	RECORD_END = 33,  /* nothing follows */
	RECORD_PROCESS_END = 34,
	RECORD_LOST = 35,	  /* size is the process's count of lost events so far */
	RECORD_BLOCK_ALLOC = 36,  /* addr, size */
	RECORD_BLOCK_FREE = 37,	  /* addr */
	RECORD_RESERVED = 38,	  /* size */
	RECORD_ARENA_BEGIN = 39,  /* addr, size */
	RECORD_ARENA_END = 40,	  /* addr */
	RECORD_DRIVER_ALLOC = 41, /* addr, size; with ALLOC_RESTORED, aux is the pool that had it */
	RECORD_DRIVER_FREE = 42,  /* addr */
	RECORD_DRIVER_FAILURE = 43, /* size; aux is the driver's status */
	RECORD_HANDLE_RETAIN = 44,  /* addr */
	RECORD_HANDLE_RELEASE = 45, /* addr */
	RECORD_MAP = 46,	    /* addr, size; aux is the handle, source a pool that had it */
	RECORD_UNMAP = 47,	    /* addr */
	RECORD_DEVICE = 48, /* size is the capacity; aux is free, or UNKNOWN; or SAMPLE_MISSING */
	RECORD_RSS = 49,    /* size; aux is the part that no file backs */
	RECORD_MAPPED_FILE = 50, /* stack is the path; size; aux is resident */
	RECORD_OTHERS = 51, /* size is held by aux processes outside the job; or SAMPLE_MISSING */
	RECORD_STRANGER =
		52,	  /* one of them: addr is its pid, stack its command; size, 0 when gone */
	RECORD_MARK = 53, /* module is an enum mark_kind, stack the name; process may be 0 */
	RECORD_PHASE_BEGIN = 54, /* addr is its id, stack the name; aux is a step's number, or 0 */
	RECORD_PHASE_END = 55,	 /* addr */
	RECORD_HANDLE_EXPORT = 56,   /* addr; aux is the token that others import it by */
	RECORD_HANDLE_IMPORT = 57,   /* the same */
	RECORD_HOST_REGISTER = 58,   /* addr, size */
	RECORD_HOST_UNREGISTER = 59, /* addr */
	RECORD_FOLD = 60,   /* size idle tallies stay as they are, and aux ended processes */
	RECORD_FORGET = 61, /* module is an enum def_kind: size of them, from the id addr */
	RECORD_REFUSAL =
		62, /* the source has given up on size; aux is the limit that it has, or 0 */
	RECORD_RELABEL = 63, /* the source's block at addr now has this stack */
	/* Operators nest, thread by thread. In these, aux is a string. */
	RECORD_OP_BEGIN = 64, /* module is an enum op_kind, aux the name; addr, size: a workspace */
	RECORD_OP_END = 65,   /* of the thread's innermost */
	RECORD_ACCESS = 66,   /* by that: addr, size, enum access_flag; aux is as "float32[2,3]" */
	RECORD_KERNEL_LAUNCH = 67, /* aux is the name, addr the stream */
	RECORD_KERNEL_RUN = 68,	   /* aux is the name, tid the stream; from addr, for size ns */
	RECORD_WATCH = 69,	   /* module is an enum watch_change */
	RECORD_RESIDENT = 70,	   /* size of the RSS is of the enum resident_part in module */
	RECORD_BACKING = 71,  /* the driver now keeps size for addr, one of the source's pools */
	RECORD_CAPTURES = 72, /* size stacks so far came by the enum capture_way in module */
	RECORD_CONTEXTS = 73, /* size is what aux of the job's processes cost; or SAMPLE_MISSING */
	RECORD_TYPE_LIMIT,
};

#define RECORD_FIRST_EVENT RECORD_TICK

struct event {
	uint64_t time_ns; /* since the job started */
	uint64_t addr;
	int64_t size, aux;
	uint32_t process, tid, stack;
	uint16_t device;
	uint8_t source, module, space, pages, flags;
};

/* All but the numbers are strings. */
struct job_info {
	uint32_t name, node;
	uint32_t label; /* shown beside the name, as in "simulated" */
	uint32_t log_path, recording_path;
	uint32_t pid;
	uint64_t started_unix_ns;
	uint32_t features; /* enum feature; 0 in older recordings */
};

enum python_support {
	PYTHON_NOT_SEEN,
	PYTHON_SUPPORTED,
	PYTHON_UNSUPPORTED,
};

struct process_info {
	uint32_t pid;
	int32_t rank;	  /* -1 for none */
	uint32_t command; /* a string */
	uint32_t python_support;
	uint32_t python_version; /* a string */
};

struct job_exit {
	int32_t code;	/* -1 after a signal, or when nobody saw it */
	int32_t signal; /* or 0 */
};

struct record {
	enum record_type type;
	uint32_t id; /* of what is being defined */
	union {
		struct {
			const char *bytes;
			size_t len;
		} string;
		struct frame frame;
		struct trace trace;
		struct stack stack;
		struct {
			uint32_t file, line, text;
		} source_line;
		struct job_info job;
		struct process_info process;
		struct job_exit exit;
		struct event event;
	};
};

#endif
