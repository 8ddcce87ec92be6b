/*
 * Two fuzzers take their input as a script, so that a mutation gets past checksums, compression and
 * sequence words. An order is one byte, then two of length, then that many.
 */
#ifndef MEMTOP_TESTS_FUZZ_SCRIPT_H
#define MEMTOP_TESTS_FUZZ_SCRIPT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "util/buf.h"
#include "util/number.h"

#define ORDER_HEAD_BYTES 3

enum recording_order {
	PUT_EVENTS,
	PUT_TRUE_KEYFRAME, /* of the events so far */
	PUT_KEYFRAME,
	PUT_CHUNK, /* a struct chunk for its header, and then its content */
	PUT_JUNK,
	LOSE_EVENTS,
	WRAP_AROUND, /* what follows is written over the start */
	DAMAGE,	     /* a place, and the bytes to write there */
	RECORDING_ORDERS
};

enum ring_order {
	RING_PUT,
	RING_SWITCH, /* to the other process */
	RING_DRAIN,
	RING_LEAVE_HOLE,
	RING_SCRIBBLE, /* a place, and the bytes to write there */
	RING_DIE,
	RING_ORDERS
};

struct order {
	unsigned code;
	struct buf bytes; /* in the script */
};

static inline bool script_next(struct buf *script, struct order *order)
{
	const unsigned char *head = (const unsigned char *)script->data;
	size_t len;

	if (script->len < ORDER_HEAD_BYTES)
		return false;
	len = MIN((size_t)(head[1] | head[2] << 8), script->len - ORDER_HEAD_BYTES);
	*order = (struct order){ head[0], { script->data + ORDER_HEAD_BYTES, len } };
	script->data += ORDER_HEAD_BYTES + len;
	script->len -= ORDER_HEAD_BYTES + len;
	return true;
}

static inline void script_add(struct buf *script, unsigned code, const void *bytes, size_t len)
{
	buf_add(script, (unsigned char[]){ code, len, len >> 8 }, ORDER_HEAD_BYTES);
	buf_add(script, bytes, len);
}

/* Takes a value off the front of an order's bytes. What is missing is zero. */
static inline void order_take(struct order *order, void *value, size_t size)
{
	size_t len = MIN(size, order->bytes.len);

	memset(value, 0, size);
	memcpy(value, order->bytes.data, len);
	order->bytes.data += len;
	order->bytes.len -= len;
}

static inline void order_scribble(struct order *order, void *memory, size_t size)
{
	uint16_t place;

	order_take(order, &place, sizeof(place));
	if (size)
		memcpy((char *)memory + place % size, order->bytes.data,
		       MIN(order->bytes.len, size - place % size));
}

#endif
