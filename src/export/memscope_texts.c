#include "export/memscope_texts.h"

#include <inttypes.h>

#include "model/names.h"
#include "util/text.h"

#define MOST_TEXT_BYTES (16 * MIB)

/* "/srv/infer.py(88): grow_cache", and as backtrace_symbols(), with the address in the file. */
static void put_frame(struct buf *out, const struct defs *defs, const struct frame *frame)
{
	if (frame->kind == FRAME_PYTHON) {
		text_put_printable(out, defs_string(defs, frame->file));
		buf_printf(out, "(%u): ", frame->line);
		text_put_printable(out, defs_string(defs, frame->function));
	} else if (frame->kind == FRAME_NATIVE) {
		struct buf function = { 0 };

		if (frame->function)
			frame_put_function(&function, defs, frame);
		else
			buf_printf(&function, "+0x%" PRIx64, frame->offset);
		text_put_printable(out, defs_string(defs, frame->module));
		buf_puts(out, "(");
		text_put_printable(out, buf_text(&function));
		buf_printf(out, ") [0x%" PRIx64 "]", frame->offset);
		buf_free(&function);
	} else {
		frame_put_function(out, defs, frame);
	}
	buf_puts(out, "\n");
}

/* Every row has its stacks in full, so native frames that only pass calls along are left out. */
static void put_trace(struct buf *out, const struct defs *defs, uint32_t trace)
{
	struct frame_list list = { 0 };

	frame_list_add(&list, defs, trace);
	vec_each(frame, &list.frames)
		if ((*frame)->kind != FRAME_NATIVE || frame_role(defs, *frame) != FRAME_PLUMBING)
			put_frame(out, defs, *frame);
	buf_add(out, "", 1);
	vec_free(&list.frames);
}

void memscope_stack_texts(struct memscope_texts *texts, struct replay *replay, uint32_t stack,
			  const char **python, const char **native)
{
	uint32_t own = replay_stack(replay, stack);
	const struct defs *defs = &replay->stacks.model->defs;

	if (texts->generation != replay->stacks.generation || texts->all.len > MOST_TEXT_BYTES) {
		texts->generation = replay->stacks.generation;
		texts->all.len = texts->starts.count = 0;
		buf_add(&texts->all, "", 1);
	}
	vec_resize(&texts->starts, MAX(texts->starts.count, own + 1));
	if (!texts->starts.items[own]) {
		texts->starts.items[own] = texts->all.len;
		put_trace(&texts->all, defs, defs_stack(defs, own).python);
		put_trace(&texts->all, defs, defs_stack(defs, own).native);
	}
	*python = texts->all.data + texts->starts.items[own];
	*native = *python + strlen(*python) + 1;
}

void memscope_texts_free(struct memscope_texts *texts)
{
	buf_free(&texts->all);
	vec_free(&texts->starts);
}

const char *memscope_type(const struct tally_key *key)
{
	static const char *const types[SOURCE_COUNT] = {
		[SOURCE_DRIVER] = "HAL",
		[SOURCE_PINNED] = "HOST_PINNED",
		[SOURCE_PTA] = "PTA",
		[SOURCE_ATB] = "ATB",
		[SOURCE_PTA_WORKSPACE] = "PTA_WORKSPACE",
		[SOURCE_MINDSPORE] = "MINDSPORE",
		[SOURCE_MANAGED] = "MANAGED",
		[SOURCE_CUSTOM] = "CUSTOM",
		[SOURCE_CUSTOM_NESTED] = "CUSTOM_NESTED",
		[SOURCE_HEAP] = "HEAP",
		[SOURCE_MMAP] = "MMAP",
	};

	if (types[key->source] || key->source == SOURCE_IMPORTED)
		return types[key->source];
	/* PTA is the one name that Insight has for PyTorch's allocator. */
	return strcmp(source_info(key->source)->id, "torch") == 0 ? "PTA" : "ASYNC";
}

/* Readers split a path at '@' and attributes at ','. */
static void put_part(struct buf *out, const char *text, size_t len)
{
	buf_puts(out, "@");
	for (size_t i = 0; i < len; i++) {
		if (text[i] == '@' || text[i] == ',')
			buf_printf(out, "\\x%02x", text[i]);
		else
			buf_add(out, &text[i], 1);
	}
}

/* Insight has titles for these. */
static const char *path_of(const char *owner)
{
	static const char *const paths[][2] = {
		{ "weights", "model@weight" },
		{ "gradients", "model@gradient" },
		{ "optimizer", "model@optimizer_state" },
	};

	for (size_t i = 0; i < ARRAY_LEN(paths); i++)
		if (strcmp(owner, paths[i][0]) == 0)
			return paths[i][1];
	return owner;
}

void memscope_put_owner(struct buf *out, struct replay *replay, const struct tally_key *key)
{
	struct tally_key own = *key;
	const struct model *model;
	const char *labels, *owner;

	own.stack = replay_stack(replay, key->stack);
	model = replay->stacks.model;
	labels = model_string(model, defs_stack(&model->defs, own.stack).labels);
	if (key->source != SOURCE_DRIVER)
		buf_puts(out, memscope_type(key));
	else
		buf_printf(out, "%s@%s",
			   device_kind(key->device) == DEVICE_KIND_CUDA ? "CUDA" : "CANN",
			   module_name(key->module).text);
	owner = *labels || source_info(key->source)->from_driver
			? "other"
			: owner_of(&replay->stacks.owners, model, &own);
	if (strcmp(owner, "other") != 0 && strcmp(owner, "workspace") != 0)
		buf_printf(out, "@%s", path_of(owner));
	while (*labels) {
		const char *end = strchrnul(labels, LABEL_SEPARATOR);

		put_part(out, labels, end - labels);
		labels = end + !!*end;
	}
}
