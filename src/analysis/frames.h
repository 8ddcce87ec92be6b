/* Which frames are the user's, which only pass calls along, and what to call them. */
#ifndef MEMTOP_ANALYSIS_FRAMES_H
#define MEMTOP_ANALYSIS_FRAMES_H

#include "model/python_role.h"
#include "util/buf.h"

enum frame_role frame_role(const struct defs *defs, const struct frame *frame);

enum frame_trait {
	TRAIT_ROLE = 0x03, /* an enum frame_role */
	TRAIT_INLINED = 0x04,
	TRAIT_OVERLOAD = 0x08, /* a native function with parameters in its name */
	TRAIT_BACKWARD = 0x10,
	TRAIT_OPERATOR = 0x20,
	TRAIT_INTERPRETER = 0x40, /* the native function that runs Python frames */
	TRAIT_KNOWN = 0x80,
	TRAIT_RUNS_PYTHON = 0x100, /* it is that function, or was inlined into it */
	TRAIT_STEM = 0x7ffffe00,   /* a hash of the name, up to its parameters */
};

/* Traits by frame id, since each takes a dozen string searches. All zero is empty. */
struct role_cache {
	VEC(uint32_t) traits;
	uint64_t renamings;
};

uint32_t traits_find(struct role_cache *cache, const struct defs *defs, uint32_t id);

static inline uint32_t traits_of(struct role_cache *cache, const struct defs *defs, uint32_t frame)
{
	if (frame < cache->traits.count && cache->traits.items[frame] &&
	    cache->renamings == defs->renamings)
		return cache->traits.items[frame];
	return traits_find(cache, defs, frame);
}

static inline enum frame_role role_of(struct role_cache *cache, const struct defs *defs,
				      uint32_t frame)
{
	return traits_of(cache, defs, frame) & TRAIT_ROLE;
}

/* Frame ids, or 0. The outermost of a kind beneath the innermost Python frame is what it called. */
struct callees {
	uint32_t aten_op, backward;
};

struct callees callees_of_python(struct role_cache *cache, const struct defs *defs,
				 struct trace native);

/* "grow_cache" or "at::empty"; with no name, "libfoo.so+0x1a2b". */
void frame_put_function(struct buf *out, const struct defs *defs, const struct frame *frame);

/* The same, but a method with its class: "GPT2Block.forward". */
void frame_put_qualified(struct buf *out, const struct defs *defs, const struct frame *frame);

/* "aten::cat" for at::_ops::cat::call, and nothing for any other frame. */
bool frame_is_operator(const struct defs *defs, const struct frame *frame);
bool frame_is_backward(const struct defs *defs, const struct frame *frame); /* a node of autograd */
void frame_put_operator(struct buf *out, const struct defs *defs, const struct frame *frame);

/* "infer.py:88", or the module where there is no line. `whole` keeps the directories. */
void frame_put_place(struct buf *out, const struct defs *defs, const struct frame *frame,
		     bool whole);

/* The frame's own line of code without its indentation, or NULL. */
const char *frame_source(const struct defs *defs, const struct frame *frame);

struct frame_list {
	VEC(const struct frame *) frames; /* innermost first; good until the model changes */
};

/* Appends a trace's frames, with a frame for each function that was inlined. */
void frame_list_add(struct frame_list *list, const struct defs *defs, uint32_t trace);

/* The stack that started this one's thread: the nearest with a line of the user's, or 0. */
uint32_t stack_started_by(const struct defs *defs, uint32_t stack);

#endif
