/* Pairs the equal items of two sequences, in order. */
#ifndef MEMTOP_ANALYSIS_ALIGN_H
#define MEMTOP_ANALYSIS_ALIGN_H

#include <stddef.h>
#include <stdint.h>

#define UNPAIRED UINT32_MAX

/* Up to this many items without a partner, the pairing is the longest there is. */
#define ALIGN_EXACT_EDITS 1024

struct run_of_keys {
	const uint64_t *keys; /* none is 0 */
	uint32_t from, to;
};

/*
 * Sets partners[i] to j where a's item i goes with b's item j, and leaves the others alone. The
 * time is at most in proportion to the lengths times ALIGN_EXACT_EDITS.
 */
void align(struct run_of_keys a, struct run_of_keys b, uint32_t *partners);

#endif
