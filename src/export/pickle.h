/* Python's pickle, protocol 2, in the plain part of it that PyTorch's web viewer can read. */
#ifndef MEMTOP_EXPORT_PICKLE_H
#define MEMTOP_EXPORT_PICKLE_H

#include <stdint.h>

#include "util/buf.h"

enum pickle_op {
	PICKLE_DICT = '}',
	PICKLE_LIST = ']',
	PICKLE_MARK = '(',
	PICKLE_SET_ITEM = 's',
	PICKLE_SET_ITEMS = 'u', /* the keys and values since the mark */
	PICKLE_APPEND = 'a',
	PICKLE_APPEND_ALL = 'e', /* since the mark */
	PICKLE_PAIR = 0x86,
	PICKLE_TRUE = 0x88,
	PICKLE_FALSE = 0x89,
	PICKLE_STOP = '.',
};

void pickle_begin(struct buf *out);
void pickle_op(struct buf *out, enum pickle_op op);
void pickle_integer(struct buf *out, int64_t value);
void pickle_text(struct buf *out, const char *text); /* invalid UTF-8 is replaced */

/* Remembers the last value under a number, and gives that very object again. */
void pickle_remember(struct buf *out, uint32_t memo);
void pickle_recall(struct buf *out, uint32_t memo);

#endif
