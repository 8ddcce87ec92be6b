/* The hash that stands for a stack, a module or a code object. */
#ifndef MEMTOP_HOOK_CAPTURE_HASH_H
#define MEMTOP_HOOK_CAPTURE_HASH_H

#include <stddef.h>
#include <stdint.h>

#define HASH_SEED 0x243f6a8885a308d3u
#define HASH_ODD 0x9e3779b97f4a7c15u

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ word) * HASH_ODD;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Two for the price of one. `address` must be unable to equal HASH_ODD, as a user's address is. */
static inline uint64_t hash_two(uint64_t hash, uint64_t word, uint64_t address)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ word) * (address ^ HASH_ODD);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes)
{
	const unsigned char *at = data;
	uint64_t word = 0;

	hash = hash_word(hash, bytes);
	for (; bytes >= sizeof(word); at += sizeof(word), bytes -= sizeof(word)) {
		__builtin_memcpy(&word, at, sizeof(word));
		hash = hash_word(hash, word);
	}
	for (word = 0; bytes; bytes--)
		word = word << 8 | *at++;
	return hash_word(hash, word);
}

#endif
