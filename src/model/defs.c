#include "model/defs.h"

/* Ids come in order, but a damaged recording can lose runs of them. Each still takes memory. */
#define MAX_SKIPPED_IDS (1u << 20)
#define MAX_ID (1u << 26)

static bool admit(struct defs *defs, uint32_t id, size_t count)
{
	size_t skipped = id > count ? id - count : 0;

	if (!id || id >= MAX_ID || defs->skipped_ids + skipped > MAX_SKIPPED_IDS)
		return false;
	defs->skipped_ids += skipped;
	return true;
}

void defs_init(struct defs *defs)
{
	*defs = (struct defs){ .lines = TABLE_OF(struct source_line) };
}

void defs_free(struct defs *defs)
{
	vec_each(text, &defs->strings)
		free(*text);
	vec_free(&defs->strings);
	vec_free(&defs->frames);
	vec_free(&defs->traces);
	vec_free(&defs->trace_frames);
	vec_free(&defs->stacks);
	table_clear(&defs->lines);
}

static void drop_stale_lines(struct defs *defs)
{
	struct table lines = TABLE_OF(struct source_line);

	for (const struct source_line *line = NULL; (line = table_next(&defs->lines, line));)
		if (*defs_string(defs, line->place >> 32))
			*(struct source_line *)table_add(&lines, line->place, NULL) = *line;
	table_clear(&defs->lines);
	defs->lines = lines;
	defs->has_stale_lines = false;
}

void defs_set_string(struct defs *defs, uint32_t id, const char *text, size_t len)
{
	if (defs->has_stale_lines)
		drop_stale_lines(defs);
	if (!admit(defs, id, defs->strings.count))
		return;
	if (id >= defs->strings.count)
		vec_resize(&defs->strings, id + 1);
	if (!defs->strings.items[id] && len)
		defs->strings.items[id] = xstrndup(text, len);
}

void defs_set_frame(struct defs *defs, uint32_t id, const struct frame *frame)
{
	if (!admit(defs, id, defs->frames.count) || frame->kind >= FRAME_KIND_COUNT)
		return;
	if (id >= defs->frames.count)
		vec_resize(&defs->frames, id + 1);
	else if (defs->frames.items[id].kind != FRAME_GAP)
		defs->renamings++;
	defs->frames.items[id] = *frame;
}

static void drop_stale_frames(struct defs *defs)
{
	__typeof__(defs->trace_frames) frames = { 0 };

	vec_resize(&frames, defs->trace_frames.count - defs->stale_frames);
	frames.count = 0;
	vec_each(place, &defs->traces) {
		if (!place->depth)
			continue;
		memcpy(frames.items + frames.count, defs->trace_frames.items + place->start,
		       place->depth * sizeof(uint32_t));
		place->start = frames.count;
		frames.count += place->depth;
	}
	vec_free(&defs->trace_frames);
	defs->trace_frames = frames;
	defs->stale_frames = 0;
}

static void forget_trace(struct defs *defs, uint32_t id)
{
	defs->stale_frames += defs->traces.items[id].depth;
	defs->traces.items[id] = (struct trace_place){ 0 };
}

void defs_set_trace(struct defs *defs, uint32_t id, struct trace trace)
{
	size_t start;

	if (!admit(defs, id, defs->traces.count))
		return;
	if (id >= defs->traces.count)
		vec_resize(&defs->traces, id + 1);
	if (!trace.depth || trace.depth > MAX_TRACE_FRAMES)
		return;
	forget_trace(defs, id);
	if (defs->stale_frames > defs->trace_frames.count / 4 + defs->traces.count)
		drop_stale_frames(defs);
	start = defs->trace_frames.count;
	vec_resize(&defs->trace_frames, start + trace.depth);
	memcpy(defs->trace_frames.items + start, trace.frames, trace.depth * sizeof(uint32_t));
	defs->traces.items[id] = (struct trace_place){ start, trace.depth };
}

void defs_set_stack(struct defs *defs, uint32_t id, struct stack stack)
{
	if (!admit(defs, id, defs->stacks.count))
		return;
	if (id >= defs->stacks.count)
		vec_resize(&defs->stacks, id + 1);
	defs->stacks.items[id] = stack;
}

size_t defs_count(const struct defs *defs, enum def_kind kind)
{
	size_t counts[DEF_KIND_COUNT] = {
		[DEF_STRING] = defs->strings.count,
		[DEF_FRAME] = defs->frames.count,
		[DEF_TRACE] = defs->traces.count,
		[DEF_STACK] = defs->stacks.count,
	};

	return counts[kind];
}

void defs_forget(struct defs *defs, enum def_kind kind, uint64_t first, uint64_t count)
{
	for (uint64_t id = first; id < defs_count(defs, kind) && id - first < count; id++) {
		if (kind == DEF_STRING) {
			free(defs->strings.items[id]);
			defs->strings.items[id] = NULL;
			defs->has_stale_lines = true;
		} else if (kind == DEF_FRAME) {
			defs->frames.items[id] = (struct frame){ FRAME_GAP };
		} else if (kind == DEF_TRACE) {
			forget_trace(defs, id);
		} else {
			defs->stacks.items[id] = (struct stack){ 0 };
		}
	}
	defs->renamings++;
}

void defs_set_line(struct defs *defs, uint32_t file, uint32_t line, uint32_t text)
{
	struct source_line *entry;

	if (!file)
		return;
	entry = table_add(&defs->lines, (uint64_t)file << 32 | line, NULL);
	entry->text = text;
	defs->lines_defined++;
}

const char *defs_string(const struct defs *defs, uint32_t id)
{
	return id < defs->strings.count && defs->strings.items[id] ? defs->strings.items[id] : "";
}

const struct frame *defs_frame(const struct defs *defs, uint32_t id)
{
	static const struct frame gap = { .kind = FRAME_GAP };

	return id < defs->frames.count ? &defs->frames.items[id] : &gap;
}

struct trace defs_trace(const struct defs *defs, uint32_t id)
{
	const struct trace_place *place;

	if (id >= defs->traces.count)
		return (struct trace){ 0 };
	place = &defs->traces.items[id];
	return (struct trace){ defs->trace_frames.items + place->start, place->depth };
}

struct stack defs_stack(const struct defs *defs, uint32_t id)
{
	return id < defs->stacks.count ? defs->stacks.items[id] : (struct stack){ 0 };
}

const char *defs_line(const struct defs *defs, uint32_t file, uint32_t line)
{
	const struct source_line *entry = table_find(&defs->lines, (uint64_t)file << 32 | line);

	return entry ? defs_string(defs, entry->text) : NULL;
}
