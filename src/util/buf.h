/* Growing bytes or text. All zero is empty. */
#ifndef MEMTOP_UTIL_BUF_H
#define MEMTOP_UTIL_BUF_H

#include <stdarg.h>
#include <stddef.h>

#include "util/alloc.h"
#include "util/number.h"

struct buf {
	char *data;
	size_t len, room;
};

/* Room for more bytes after len, which the caller advances. */
static inline NEVER_NULL char *buf_reserve(struct buf *buf, size_t more)
{
	if (!buf->data || more > buf->room - buf->len) {
		buf->room = MAX(buf->len + more, buf->room * 2 + 64);
		buf->data = xrealloc(buf->data, buf->room, 1);
	}
	return buf->data + buf->len;
}

void buf_add(struct buf *buf, const void *bytes, size_t len);
void buf_puts(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF_LIKE(2, 0);

/* The content with a terminator, valid until the next change. */
char *buf_text(struct buf *buf) NEVER_NULL;

/* Appends a file of at most `most` bytes. Returns 0, -EFBIG or another negative errno. */
int buf_read_file(struct buf *buf, const char *path, size_t most);

/* Writes all of it, through interruptions. Returns 0 or a negative errno. */
int write_all(int fd, const void *bytes, size_t len);

void buf_free(struct buf *buf);

#endif
