#include "analysis/call_path.h"

/* A call tree walks millions of frames for one key, so this is kept in registers. */
struct walk {
	struct role_cache *cache;
	const struct defs *defs;
	const uint32_t *traits; /* the cache's... */
	size_t trait_count;	/* ...or 0 until it has been asked */
	uint32_t *frames;	/* with room for the longest that the path can be */
	size_t count, folded;
	bool folds, shows_python, shows_native;
};

#define HOT static inline __attribute__((always_inline))

HOT uint32_t look_up(struct walk *walk, uint32_t frame)
{
	uint32_t traits = frame < walk->trait_count ? walk->traits[frame] : 0;

	if (__builtin_expect(!traits, 0)) {
		traits = traits_of(walk->cache, walk->defs, frame);
		walk->traits = walk->cache->traits.items;
		walk->trait_count = traits & TRAIT_KNOWN ? walk->cache->traits.count : 0;
	}
	return traits;
}

/* A library's overloads that hand a call on to one another. */
static bool repeats(const struct defs *defs, uint32_t id, uint32_t last)
{
	const char *name = defs_string(defs, defs_frame(defs, id)->function);

	return strncmp(defs_string(defs, defs_frame(defs, last)->function), name,
		       strcspn(name, "(") + 1) == 0;
}

HOT bool is_folded(struct walk *walk, uint32_t frame, uint32_t traits)
{
	uint32_t last;

	if ((traits & (TRAIT_ROLE | TRAIT_OVERLOAD)) != (FRAME_LIBRARY | TRAIT_OVERLOAD) ||
	    !walk->count)
		return (traits & TRAIT_ROLE) == FRAME_PLUMBING;
	last = walk->frames[walk->count - 1];
	return !((traits ^ look_up(walk, last)) & TRAIT_STEM) && repeats(walk->defs, frame, last);
}

HOT void add(struct walk *walk, uint32_t frame, uint32_t traits, bool is_shown)
{
	if (!is_shown)
		return;
	if (walk->folds && is_folded(walk, frame, traits))
		walk->folded++;
	else
		walk->frames[walk->count++] = frame;
}

HOT void add_python(struct walk *walk, uint32_t frame)
{
	add(walk, frame, look_up(walk, frame), walk->shows_python);
}

HOT void add_native(struct walk *walk, uint32_t frame)
{
	add(walk, frame, look_up(walk, frame), walk->shows_native);
}

/* Each native interpreter frame runs the Python frames from one entry mark to the next. */
HOT bool lines_up(struct walk *walk, struct trace python, struct trace native)
{
	size_t runs = 0, interpreters = 0;

	for (size_t i = 0; i < python.depth; i++) {
		if (!python.frames[i])
			return false;
		runs += defs_frame(walk->defs, python.frames[i])->is_entry;
	}
	for (size_t i = 0; i < native.depth; i++)
		interpreters += !!(look_up(walk, native.frames[i]) & TRAIT_RUNS_PYTHON);
	return runs == interpreters;
}

/* The outermost so many that are left, up to an entry mark. Returns how many are left then. */
HOT size_t add_run(struct walk *walk, struct trace python, size_t left)
{
	while (left && !defs_frame(walk->defs, python.frames[left - 1])->is_entry)
		add_python(walk, python.frames[--left]);
	return left;
}

HOT void add_own_frames(struct walk *walk, struct trace python, struct trace native,
			bool interleaves)
{
	size_t left = interleaves ? add_run(walk, python, python.depth) : python.depth;

	while (left && !interleaves)
		add_python(walk, python.frames[--left]);
	for (size_t i = native.depth; i-- > 0;) {
		uint32_t chain[MAX_INLINE_DEPTH], id = native.frames[i];
		uint32_t traits = look_up(walk, id);
		bool runs_python = traits & TRAIT_RUNS_PYTHON;
		int count = 0;

		while ((traits & TRAIT_INLINED) && count < MAX_INLINE_DEPTH - 1) {
			chain[count++] = id;
			id = walk->defs->frames.items[id].inlined_into;
			traits = look_up(walk, id);
		}
		add(walk, id, traits, walk->shows_native);
		if (left && runs_python) {
			add_python(walk, python.frames[left - 1]);
			left = add_run(walk, python, left - 1);
		}
		while (count)
			add_native(walk, chain[--count]);
	}
}

static bool has_user_frame(struct role_cache *cache, const struct defs *defs, struct trace python)
{
	for (size_t i = 0; i < python.depth; i++)
		if (role_of(cache, defs, python.frames[i]) == FRAME_USER)
			return true;
	return false;
}

void call_path_find(struct call_path *path, struct role_cache *cache, const struct defs *defs,
		    uint32_t stack_id, struct path_style style)
{
	struct walk walk = { cache, defs, .folds = !style.unfolded,
			     .shows_python = style.languages != LANGUAGES_NATIVE,
			     .shows_native = style.languages != LANGUAGES_PYTHON };
	struct stack stack = defs_stack(defs, stack_id);
	struct trace python = defs_trace(defs, stack.python),
		     native = defs_trace(defs, stack.native), origin = { 0 };
	bool is_started = stack.origin && walk.shows_python && !has_user_frame(cache, defs, python);
	bool interleaves = python.depth && lines_up(&walk, python, native);

	if (is_started)
		origin =
			defs_trace(defs, defs_stack(defs, stack_started_by(defs, stack_id)).python);
	path->frames.count = path->frames.room; /* so that little is zeroed */
	vec_resize(&path->frames,
		   origin.depth + 1 + python.depth + native.depth * MAX_INLINE_DEPTH);
	walk.frames = path->frames.items;
	for (size_t i = origin.depth; i-- > 0;)
		add_python(&walk, origin.frames[i]);
	if (is_started)
		walk.frames[walk.count++] = THREAD_START;
	add_own_frames(&walk, python, native, interleaves);
	path->frames.count = walk.count;
	path->folded = walk.folded;
	path->is_apart =
		!interleaves && python.depth && native.depth && style.languages == LANGUAGES_BOTH;
}
