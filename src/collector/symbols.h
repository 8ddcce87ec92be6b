/* Names for the addresses of one ELF file, from its symbols and any debug information. */
#ifndef MEMTOP_COLLECTOR_SYMBOLS_H
#define MEMTOP_COLLECTOR_SYMBOLS_H

#include <stddef.h>
#include <stdint.h>

#define MAX_NAMED_DEPTH 16

struct symbols;

/* Either string may be NULL. Both are the caller's to free. */
struct named {
	char *function, *file;
	unsigned line;
};

/* NULL if the file cannot be read, or is no longer the one with that build id. */
struct symbols *symbols_open(const char *path, const unsigned char *build_id,
			     size_t build_id_bytes);
void symbols_close(struct symbols *symbols); /* accepts NULL */

/* Fills in the function at an ELF address, and then those it was inlined into. Returns how many. */
size_t symbols_name(struct symbols *symbols, uint64_t address, struct named names[MAX_NAMED_DEPTH]);

#endif
