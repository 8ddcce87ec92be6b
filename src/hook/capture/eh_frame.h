/* Finds the call-frame instructions that cover an address. Reads stay inside the image. */
#ifndef MEMTOP_HOOK_CAPTURE_EH_FRAME_H
#define MEMTOP_HOOK_CAPTURE_EH_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "hook/capture/image.h"

/* Reading past the end gives zeros and sets failed. */
struct reader {
	uintptr_t at, end;
	bool failed;
};

uint64_t reader_unsigned(struct reader *reader, size_t bytes);
uint64_t reader_uleb(struct reader *reader);
int64_t reader_sleb(struct reader *reader);
struct reader reader_block(struct reader *reader, uint64_t bytes); /* splits off the next bytes */

/* The sorted table in .eh_frame_hdr: pairs of 32-bit offsets from base, to code and to its FDE. */
struct eh_index {
	uintptr_t base;
	const int32_t *pairs;
	size_t count;
};

struct eh_function {
	uintptr_t start;
	struct reader common, own; /* the instructions of the CIE, and of the FDE */
	uint64_t code_unit;
	int64_t data_unit;
	uint64_t ra_register;
	bool signal_frame;
};

bool eh_frame_index(const struct image *image, struct eh_index *index);
bool eh_frame_find(const struct image *image, uintptr_t addr, struct eh_function *function);

#endif
