#include "export/torch_words.h"

#include "export/pickle.h"

void torch_words_init(struct torch_words *words, struct buf *out)
{
	*words = (struct torch_words){ out, TORCH_MOST_WORDS };
}

void torch_words_free(struct torch_words *words)
{
	vec_free(&words->stacks);
	vec_free(&words->frames);
	vec_free(&words->path.frames);
	buf_free(&words->text);
}

void torch_put_word(struct torch_words *words, const char *word)
{
	uint32_t memo = 0;

	while (memo < TORCH_MOST_WORDS && words->known[memo] && words->known[memo] != word)
		memo++;
	if (memo < TORCH_MOST_WORDS && words->known[memo]) {
		pickle_recall(words->out, memo);
		return;
	}
	pickle_text(words->out, word);
	if (memo < TORCH_MOST_WORDS) {
		words->known[memo] = word;
		pickle_remember(words->out, memo);
	}
}

void torch_put_number(struct torch_words *words, const char *key, int64_t value)
{
	torch_put_word(words, key);
	pickle_integer(words->out, value);
}

static uint32_t remember(struct torch_words *words)
{
	pickle_remember(words->out, words->memos);
	return words->memos++;
}

static void put_frame(struct torch_words *words, const struct defs *defs, uint32_t id)
{
	const struct frame *frame = defs_frame(defs, id);
	uint32_t *memo = id < words->frames.count ? &words->frames.items[id] : NULL;

	if (memo && *memo) {
		pickle_recall(words->out, *memo);
		return;
	}
	words->text.len = 0;
	/* The viewers hide a frame that has "_start" in its name. */
	if (id == THREAD_START)
		buf_puts(&words->text, "(a new thread)");
	else
		frame_put_function(&words->text, defs, frame);
	pickle_op(words->out, PICKLE_DICT);
	pickle_op(words->out, PICKLE_MARK);
	torch_put_word(words, "name");
	pickle_text(words->out, buf_text(&words->text));
	torch_put_word(words, "filename");
	pickle_text(words->out, defs_string(defs, frame->file ? frame->file : frame->module));
	torch_put_number(words, "line", frame->file ? frame->line : 0);
	pickle_op(words->out, PICKLE_SET_ITEMS);
	if (memo)
		*memo = remember(words);
}

/* As PyTorch has them: every Python frame, and between them the native ones that say something. */
static void put_frames(struct torch_words *words, struct replay_stacks *stacks, uint32_t stack)
{
	const struct defs *defs = &stacks->model->defs;
	struct role_cache *roles = &stacks->sites.roles;

	call_path_find(&words->path, roles, defs, stack, (struct path_style){ .unfolded = true });
	vec_resize(&words->frames, defs->frames.count);
	pickle_op(words->out, PICKLE_LIST);
	pickle_op(words->out, PICKLE_MARK);
	for (size_t i = words->path.frames.count; i-- > 0;) {
		uint32_t id = words->path.frames.items[i];

		if (defs_frame(defs, id)->kind != FRAME_NATIVE ||
		    role_of(roles, defs, id) != FRAME_PLUMBING)
			put_frame(words, defs, id);
	}
	pickle_op(words->out, PICKLE_APPEND_ALL);
}

uint32_t torch_put_stack(struct torch_words *words, struct replay *replay, uint32_t stack)
{
	uint32_t own = replay_stack(replay, stack);

	if (words->generation != replay->stacks.generation)
		words->stacks.count = words->frames.count = 0;
	words->generation = replay->stacks.generation;
	vec_resize(&words->stacks, MAX(words->stacks.count, own + 1));
	if (words->stacks.items[own]) {
		torch_put_stack_again(words, words->stacks.items[own]);
	} else {
		torch_put_word(words, "frames");
		put_frames(words, &replay->stacks, own);
		words->stacks.items[own] = remember(words);
	}
	return words->stacks.items[own];
}

void torch_put_stack_again(struct torch_words *words, uint32_t memo)
{
	torch_put_word(words, "frames");
	if (memo)
		pickle_recall(words->out, memo);
	else
		pickle_op(words->out, PICKLE_LIST);
}
