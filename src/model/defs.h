/*
 * What events refer to by number: strings, frames, traces and stacks. Id 0 is always the empty one,
 * and so is any id whose definition was lost.
 */
#ifndef MEMTOP_MODEL_DEFS_H
#define MEMTOP_MODEL_DEFS_H

#include <stdbool.h>
#include <stdint.h>

#include "util/table.h"
#include "util/vec.h"

#define MAX_TRACE_FRAMES 2048
#define MAX_INLINE_DEPTH 32
#define MAX_ORIGIN_DEPTH 16 /* a chain of them is followed no further, since it may be a loop */

#define LABEL_SEPARATOR '\x1f'

/* In a tally's key: all the stacks that were folded. It has no definition. */
#define STACK_OTHER UINT32_MAX

/* Recordings hold these numbers. */
enum def_kind {
	DEF_STRING,
	DEF_FRAME,
	DEF_TRACE,
	DEF_STACK,
	DEF_KIND_COUNT,
};

enum frame_kind {
	FRAME_GAP, /* frames are missing here */
	FRAME_PYTHON,
	FRAME_NATIVE,
	FRAME_KIND_COUNT,
};

/* A native frame is defined twice: at once by module and offset, and again when it has a name. */
struct frame {
	uint32_t kind;
	uint32_t file, function, line;
	uint32_t qualname;     /* Python */
	uint32_t is_entry;     /* Python: the outermost that one native interpreter frame runs */
	uint32_t module;       /* native: the path */
	uint32_t inlined_into; /* native: a frame for the function that holds this code, or 0 */
	uint64_t offset;       /* native: the address in the ELF file */
};

/* Frame ids, innermost first. */
struct trace {
	const uint32_t *frames;
	size_t depth;
};

struct stack {
	uint32_t python, native; /* traces */
	uint32_t origin;	 /* the stack that started this thread, or 0 */
	uint32_t labels; /* a string: the user's, outermost first, parted by LABEL_SEPARATOR */
};

struct source_line {
	uint64_t place; /* file << 32 | line */
	uint32_t text;
};

struct trace_place {
	size_t start, depth;
};

struct defs {
	VEC(char *) strings;
	VEC(struct frame) frames;
	VEC(struct trace_place) traces;
	VEC(uint32_t) trace_frames;
	VEC(struct stack) stacks;
	struct table lines;
	size_t skipped_ids;
	size_t stale_frames;  /* in trace_frames, of traces that are gone */
	bool has_stale_lines; /* of files that are gone. They go before a string is defined. */
	uint64_t lines_defined;
	uint64_t renamings; /* rises when what was derived from names may be out of date */
};

void defs_init(struct defs *defs);
void defs_free(struct defs *defs);

/* Each ignores an id that is 0 or absurd. */
void defs_set_string(struct defs *defs, uint32_t id, const char *text, size_t len);
void defs_set_frame(struct defs *defs, uint32_t id, const struct frame *frame);
void defs_set_trace(struct defs *defs, uint32_t id, struct trace trace);
void defs_set_stack(struct defs *defs, uint32_t id, struct stack stack);
void defs_set_line(struct defs *defs, uint32_t file, uint32_t line, uint32_t text);

/* Makes them empty. Their ids may then be defined anew. */
void defs_forget(struct defs *defs, enum def_kind kind, uint64_t first, uint64_t count);

/* One more than the highest id. */
size_t defs_count(const struct defs *defs, enum def_kind kind);

const char *defs_string(const struct defs *defs, uint32_t id);
const struct frame *defs_frame(const struct defs *defs, uint32_t id);
struct trace defs_trace(const struct defs *defs, uint32_t id);
struct stack defs_stack(const struct defs *defs, uint32_t id);

/* A vacant id may yet be defined with no renaming, so a cache takes it for the empty stack. */
static inline uint32_t defs_stack_or_none(const struct defs *defs, uint32_t id)
{
	const struct stack *stack = id < defs->stacks.count ? &defs->stacks.items[id] : NULL;

	return stack && !(stack->python | stack->native | stack->origin | stack->labels) ? 0 : id;
}

/* The text of a line of the user's code, or NULL if it was not recorded. */
const char *defs_line(const struct defs *defs, uint32_t file, uint32_t line);

#endif
