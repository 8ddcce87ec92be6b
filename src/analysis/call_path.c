#include "analysis/call_path.h"

#include "util/text.h"

struct walk {
	struct call_path *path;
	struct role_cache *cache;
	const struct defs *defs;
	struct path_style style;
};

/* A library's overloads that hand a call on to one another. */
static bool repeats_last(struct walk *walk, uint32_t id)
{
	const struct call_path *path = walk->path;
	const struct frame *frame = defs_frame(walk->defs, id);
	const char *name = defs_string(walk->defs, frame->function);
	size_t len = strcspn(name, "(");

	if (frame->kind != FRAME_NATIVE || !name[len] || !len || !path->frames.count ||
	    text_starts_with(name + len, "(anonymous"))
		return false;
	frame = defs_frame(walk->defs, path->frames.items[path->frames.count - 1]);
	return strncmp(defs_string(walk->defs, frame->function), name, len + 1) == 0;
}

static void add(struct walk *walk, uint32_t frame, enum languages language)
{
	enum frame_role role = role_of(walk->cache, walk->defs, frame);

	if (walk->style.languages != LANGUAGES_BOTH && walk->style.languages != language)
		return;
	if (!walk->style.unfolded &&
	    (role == FRAME_PLUMBING || (role == FRAME_LIBRARY && repeats_last(walk, frame))))
		walk->path->folded++;
	else
		*vec_add(&walk->path->frames) = frame;
}

/* Lists a native frame and those that it was inlined into, innermost first. Returns how many. */
static int expand(const struct defs *defs, uint32_t id, uint32_t chain[MAX_INLINE_DEPTH])
{
	int count = 0;

	do {
		chain[count++] = id;
		id = defs_frame(defs, id)->inlined_into;
	} while (id && count < MAX_INLINE_DEPTH);
	return count;
}

static bool runs_python(struct walk *walk, uint32_t frame)
{
	uint32_t chain[MAX_INLINE_DEPTH];

	return is_interpreter(walk->cache, walk->defs, chain[expand(walk->defs, frame, chain) - 1]);
}

/* Each native interpreter frame runs the Python frames from one entry mark to the next. */
static bool lines_up(struct walk *walk, struct trace python, struct trace native)
{
	size_t runs = 0, interpreters = 0;

	for (size_t i = 0; i < python.depth; i++) {
		if (!python.frames[i])
			return false;
		runs += defs_frame(walk->defs, python.frames[i])->is_entry;
	}
	for (size_t i = 0; i < native.depth; i++)
		interpreters += runs_python(walk, native.frames[i]);
	return runs == interpreters;
}

static void add_own_frames(struct walk *walk, struct trace python, struct trace native)
{
	bool interleaves = python.depth && lines_up(walk, python, native);
	size_t left = python.depth;

	walk->path->is_apart = !interleaves && python.depth && native.depth &&
			       walk->style.languages == LANGUAGES_BOTH;
	while (left && (!interleaves || !defs_frame(walk->defs, python.frames[left - 1])->is_entry))
		add(walk, python.frames[--left], LANGUAGES_PYTHON);
	for (size_t i = native.depth; i-- > 0;) {
		uint32_t chain[MAX_INLINE_DEPTH];
		int count = expand(walk->defs, native.frames[i], chain);

		add(walk, chain[--count], LANGUAGES_NATIVE);
		if (left && runs_python(walk, native.frames[i])) {
			do
				add(walk, python.frames[--left], LANGUAGES_PYTHON);
			while (left && !defs_frame(walk->defs, python.frames[left - 1])->is_entry);
		}
		while (count)
			add(walk, chain[--count], LANGUAGES_NATIVE);
	}
}

static bool has_user_frame(struct walk *walk, struct trace python)
{
	for (size_t i = 0; i < python.depth; i++)
		if (role_of(walk->cache, walk->defs, python.frames[i]) == FRAME_USER)
			return true;
	return false;
}

void call_path_find(struct call_path *path, struct role_cache *cache, const struct defs *defs,
		    uint32_t stack_id, struct path_style style)
{
	struct walk walk = { path, cache, defs, style };
	struct stack stack = defs_stack(defs, stack_id);
	struct trace python = defs_trace(defs, stack.python);

	path->frames.count = path->folded = 0;
	if (stack.origin && style.languages != LANGUAGES_NATIVE && !has_user_frame(&walk, python)) {
		struct trace origin =
			defs_trace(defs, defs_stack(defs, stack_started_by(defs, stack_id)).python);

		for (size_t i = origin.depth; i-- > 0;)
			add(&walk, origin.frames[i], LANGUAGES_PYTHON);
		*vec_add(&path->frames) = THREAD_START;
	}
	add_own_frames(&walk, python, defs_trace(defs, stack.native));
}
