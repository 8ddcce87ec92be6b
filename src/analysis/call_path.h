/* A stack as one line of calls, with Python and C frames interleaved. */
#ifndef MEMTOP_ANALYSIS_CALL_PATH_H
#define MEMTOP_ANALYSIS_CALL_PATH_H

#include "analysis/frames.h"

/* In place of a frame id: the frames before it are those of the thread that started this one. */
#define THREAD_START UINT32_MAX

enum languages {
	LANGUAGES_BOTH,
	LANGUAGES_PYTHON,
	LANGUAGES_NATIVE,
	LANGUAGES_COUNT
};

struct path_style {
	enum languages languages;
	bool unfolded; /* keeps the frames that only pass calls along */
};

struct call_path {
	VEC(uint32_t) frames; /* outermost first */
	size_t folded;
	bool is_apart; /* the two kinds did not line up, so all Python frames come first */
};

/* Replaces the path. */
void call_path_find(struct call_path *path, struct role_cache *cache, const struct defs *defs,
		    uint32_t stack, struct path_style style);

#endif
