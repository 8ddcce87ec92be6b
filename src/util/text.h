/* Text that came from the job: any bytes at all, which must stay text wherever they are shown. */
#ifndef MEMTOP_UTIL_TEXT_H
#define MEMTOP_UTIL_TEXT_H

#include <stdbool.h>
#include <stdint.h>

#include "util/buf.h"

#define REPLACEMENT_CHARACTER 0xfffd

/* Decodes one character and advances. A byte that is not UTF-8 is REPLACEMENT_CHARACTER. */
uint32_t utf8_next(const char **text);
void utf8_put(struct buf *out, uint32_t character);

/* Whether a terminal would act on it rather than show it: C0, C1, and overrides of direction. */
bool text_is_control(uint32_t character);

/* Appends text as valid UTF-8. */
void text_put_valid(struct buf *out, const char *text);

/* The same, with each control character spelled out, as in "\x1b". */
void text_put_printable(struct buf *out, const char *text);

bool text_starts_with(const char *text, const char *start);
bool text_ends_with(const char *text, const char *end);
const char *path_base(const char *path);

#endif
