/* What a PyTorch snapshot repeats, its keys and its stacks, is written once and then recalled. */
#ifndef MEMTOP_EXPORT_TORCH_WORDS_H
#define MEMTOP_EXPORT_TORCH_WORDS_H

#include "analysis/call_path.h"
#include "export/replay.h"

#define TORCH_MOST_WORDS 64

struct torch_words {
	struct buf *out;
	uint32_t memos;			     /* how many are given out */
	const char *known[TORCH_MOST_WORDS]; /* by memo */

	uint64_t generation;
	VEC(uint32_t) stacks, frames; /* memos, by the ids of replay_stacks */
	struct call_path path;
	struct buf text;
};

void torch_words_init(struct torch_words *words, struct buf *out);
void torch_words_free(struct torch_words *words);

/* word is a literal. */
void torch_put_word(struct torch_words *words, const char *word);
void torch_put_number(struct torch_words *words, const char *key, int64_t value);

/* The key "frames" and a stack of the replay's. Returns the memo by which to put it again. */
uint32_t torch_put_stack(struct torch_words *words, struct replay *replay, uint32_t stack);
void torch_put_stack_again(struct torch_words *words, uint32_t memo); /* 0 is no frames */

#endif
