/*
 * The job's output as the lines that a terminal would have been left with: a progress bar is its
 * last state, and escape sequences are obeyed or dropped.
 */
#ifndef MEMTOP_TUI_LOG_H
#define MEMTOP_TUI_LOG_H

#include <stdbool.h>
#include <stdint.h>

#include "util/buf.h"
#include "util/vec.h"

#define LOG_MAX_LINES 50000

/* All zero is empty. */
struct log {
	VEC(char *) lines; /* UTF-8; the cursor's is brought up to date after each feed */
	size_t dropped;	   /* lines before the first */

	size_t row, column;
	VEC(uint32_t) current; /* the cursor's line */
	int state;	       /* within an escape sequence */
	unsigned parameter;
	struct buf partial; /* the start of a character */
	uint64_t file_offset;

	/* The view's. */
	size_t top; /* counts dropped lines too */
	int left;
	bool is_scrolled; /* away from the end, which it otherwise follows */
	struct buf search;
	bool shows_match; /* it is to be scrolled into sight sideways */
	size_t match;	  /* as top, plus one */
};

void log_feed(struct log *log, const char *bytes, size_t len);

/* Feeds what has been added to the file. Returns whether there was any. */
bool log_read(struct log *log, const char *path);

/* Without a last line that is empty. */
size_t log_count(const struct log *log);

void log_free(struct log *log);

#endif
