#include "export/replay_stacks.h"

struct named_frame {
	uint64_t place;
	uint32_t id;
};

static uint64_t place_of(const struct defs *defs, const struct frame *frame)
{
	const char *module = defs_string(defs, frame->module);
	uint64_t parts[] = { hash_bytes(module, strlen(module)), frame->offset };

	return hash_bytes(parts, sizeof(parts)) | 1;
}

static bool has_name(const struct frame *frame)
{
	return frame->function || frame->file;
}

void replay_stacks_init(struct replay_stacks *stacks, const struct defs *later)
{
	bool *is_outer = xcalloc(later->frames.count + 1, sizeof(bool));

	*stacks = (struct replay_stacks){ model_new(), .generation = 1, .later = later,
					  .named = TABLE_OF(struct named_frame) };
	/* The functions that a frame was inlined into have its place too. */
	vec_each(frame, &later->frames)
		is_outer[MIN(frame->inlined_into, later->frames.count)] = true;
	for (uint32_t id = 1; id < later->frames.count; id++) {
		const struct frame *frame = defs_frame(later, id);
		struct named_frame *named;

		if (frame->kind != FRAME_NATIVE || !has_name(frame) || is_outer[id])
			continue;
		named = table_add(&stacks->named, place_of(later, frame), NULL);
		named->id = id;
	}
	free(is_outer);
}

static void empty(struct replay_stacks *stacks)
{
	model_free(stacks->model);
	site_cache_free(&stacks->sites);
	owner_cache_free(&stacks->owners);
	intern_free(&stacks->strings);
	stacks->strings = (struct intern){ 0 };
	vec_free(&stacks->stacks);
	vec_free(&stacks->traces);
	vec_free(&stacks->frames);
}

void replay_stacks_free(struct replay_stacks *stacks)
{
	empty(stacks);
	table_clear(&stacks->named);
}

void replay_stacks_reset(struct replay_stacks *stacks)
{
	if (!stacks->stacks.count)
		return;
	empty(stacks);
	stacks->model = model_new();
	stacks->generation++;
}

void replay_stacks_rename(struct replay_stacks *stacks, uint32_t frame)
{
	if (frame < stacks->frames.count &&
	    !has_name(defs_frame(&stacks->model->defs, stacks->frames.items[frame])))
		stacks->frames.items[frame] = 0;
}

static uint32_t next_id(const struct replay_stacks *stacks, enum def_kind kind)
{
	return MAX(defs_count(&stacks->model->defs, kind), 1);
}

static uint32_t copy_text(struct replay_stacks *stacks, const char *text)
{
	size_t len = strlen(text);
	uint32_t id;
	bool is_new;

	if (!len)
		return 0;
	id = intern_add(&stacks->strings, text, len, &is_new) + 1;
	if (is_new)
		defs_set_string(&stacks->model->defs, id, text, len);
	return id;
}

/* A line's text comes after its frame, so the later model may be the only one to have it. */
static void copy_line(struct replay_stacks *stacks, const struct defs *defs,
		      const struct frame *frame, uint32_t own_file)
{
	const char *text = defs_line(defs, frame->file, frame->line);

	if (!text &&
	    strcmp(defs_string(defs, frame->file), defs_string(stacks->later, frame->file)) == 0)
		text = defs_line(stacks->later, frame->file, frame->line);
	if (text && !defs_line(&stacks->model->defs, own_file, frame->line))
		defs_set_line(&stacks->model->defs, own_file, frame->line, copy_text(stacks, text));
}

static uint32_t copy_frame(struct replay_stacks *stacks, const struct defs *defs, uint32_t id)
{
	const struct frame *frame = defs_frame(defs, id);
	uint32_t first = next_id(stacks, DEF_FRAME);
	const struct named_frame *named;

	if (frame->kind == FRAME_NATIVE && !has_name(frame) &&
	    (named = table_find(&stacks->named, place_of(defs, frame)))) {
		defs = stacks->later;
		frame = defs_frame(defs, named->id);
	}
	for (uint32_t own = first;; own++) {
		struct frame copy = *frame;

		copy.file = copy_text(stacks, defs_string(defs, frame->file));
		copy.function = copy_text(stacks, defs_string(defs, frame->function));
		copy.qualname = copy_text(stacks, defs_string(defs, frame->qualname));
		copy.module = copy_text(stacks, defs_string(defs, frame->module));
		copy.inlined_into =
			frame->inlined_into && own - first < MAX_INLINE_DEPTH ? own + 1 : 0;
		defs_set_frame(&stacks->model->defs, own, &copy);
		copy_line(stacks, defs, frame, copy.file);
		if (!copy.inlined_into)
			return first;
		frame = defs_frame(defs, frame->inlined_into);
	}
}

static uint32_t copy_trace(struct replay_stacks *stacks, const struct defs *defs, uint32_t id)
{
	struct trace trace = defs_trace(defs, id);
	uint32_t frames[MAX_TRACE_FRAMES], own = next_id(stacks, DEF_TRACE);

	if (!trace.depth)
		return 0;
	vec_resize(&stacks->traces, MAX(stacks->traces.count, id + 1));
	if (stacks->traces.items[id])
		return stacks->traces.items[id];
	stacks->traces.items[id] = own;
	vec_resize(&stacks->frames, MAX(stacks->frames.count, defs->frames.count));
	trace.depth = MIN(trace.depth, MAX_TRACE_FRAMES);
	for (size_t i = 0; i < trace.depth; i++) {
		uint32_t frame = trace.frames[i] < defs->frames.count ? trace.frames[i] : 0;

		if (frame && !stacks->frames.items[frame])
			stacks->frames.items[frame] = copy_frame(stacks, defs, frame);
		frames[i] = frame ? stacks->frames.items[frame] : 0;
	}
	defs_set_trace(&stacks->model->defs, own, (struct trace){ frames, trace.depth });
	return own;
}

static uint32_t copy_stack(struct replay_stacks *stacks, const struct defs *defs, uint32_t id,
			   int depth)
{
	struct stack stack = defs_stack(defs, id);

	if (!id || id >= defs->stacks.count || depth > MAX_ORIGIN_DEPTH)
		return 0;
	vec_resize(&stacks->stacks, MAX(stacks->stacks.count, id + 1));
	if (stacks->stacks.items[id])
		return stacks->stacks.items[id];
	stack.origin = copy_stack(stacks, defs, stack.origin, depth + 1);
	stack.python = copy_trace(stacks, defs, stack.python);
	stack.native = copy_trace(stacks, defs, stack.native);
	stack.labels = copy_text(stacks, defs_string(defs, stack.labels));
	stacks->stacks.items[id] = next_id(stacks, DEF_STACK);
	defs_set_stack(&stacks->model->defs, stacks->stacks.items[id], stack);
	return stacks->stacks.items[id];
}

uint32_t replay_stacks_copy(struct replay_stacks *stacks, const struct defs *defs, uint32_t stack)
{
	return copy_stack(stacks, defs, stack, 0);
}
