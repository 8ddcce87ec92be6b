/* A number in groups of seven bits, the lowest first. The top bit says that another follows. */
#ifndef MEMTOP_STORE_VARINT_H
#define MEMTOP_STORE_VARINT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define MAX_VARINT_BYTES 10
#define VARINT_WORD_BYTES 8

/* Returns the length, and may write anything in the rest of MAX_VARINT_BYTES. */
static inline size_t varint_put(char *to, uint64_t value)
{
	size_t len = 0;

	/* With no branch on the length, which no CPU can foresee. Both targets are little-endian.
	 */
	if (__builtin_expect(value < 1u << 28, 1)) {
		uint32_t spread = (value & 0x3fff) | (value & 0xfffc000) << 2;

		len = (size_t)(31 - __builtin_clz(value | 1)) * 37 >> 8; /* divided by 7 */
		spread = (spread & 0x7f007f) | (spread & 0x3f803f80) << 1;
		spread |= 0x808080 >> (24 - 8 * len);
		memcpy(to, &spread, sizeof(spread));
		return len + 1;
	}
	for (; value >= 0x80; value >>= 7)
		to[len++] = (char)(value | 0x80);
	to[len++] = (char)value;
	return len;
}

/* Looks at VARINT_WORD_BYTES. Returns the length, or 0 if the number is longer than they are. */
static inline size_t varint_get_short(const unsigned char *from, uint64_t *value)
{
	uint64_t word, ends;

	if (*from < 0x80) {
		*value = *from;
		return 1;
	}
	memcpy(&word, from, sizeof(word));
	ends = ~word & UINT64_C(0x8080808080808080);
	if (!ends)
		return 0;
	word &= ends ^ (ends - 1);
	word = (word & UINT64_C(0x007f007f007f007f)) | (word & UINT64_C(0x7f007f007f007f00)) >> 1;
	word = (word & UINT64_C(0x00003fff00003fff)) | (word & UINT64_C(0x3fff00003fff0000)) >> 2;
	*value = (word & UINT64_C(0x000000000fffffff)) | (word & UINT64_C(0x0fffffff00000000)) >> 4;
	return (size_t)__builtin_ctzll(ends) / 8 + 1;
}

/* The sign goes to the lowest bit, so that small negative numbers stay short. */
static inline uint64_t varint_fold(int64_t value)
{
	return (uint64_t)value << 1 ^ -(uint64_t)(value < 0);
}

static inline int64_t varint_unfold(uint64_t folded)
{
	return (int64_t)(folded >> 1 ^ -(folded & 1));
}

#endif
