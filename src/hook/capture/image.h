/* An ELF file as it lies in memory. The caller sees to it that the file stays loaded. */
#ifndef MEMTOP_HOOK_CAPTURE_IMAGE_H
#define MEMTOP_HOOK_CAPTURE_IMAGE_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct image {
	/* The kernel leaves the holes in a program and in the loader free, for other files to fill.
	 */
	uintptr_t start, end;
	uintptr_t code_start, code_end; /* which are the file's alone */
	uintptr_t bias;
	const Elf64_Phdr *segments;
	size_t segment_count;
};

/* The page at start must be readable. False if it holds no ELF header with its segment table. */
bool image_open(struct image *image, uintptr_t start);

bool image_covers(const struct image *image, uintptr_t addr);
bool image_is_program(const struct image *image);

/* The first segment of a type, or the loaded one that holds addr; NULL if there is none. */
const Elf64_Phdr *image_segment(const struct image *image, uint32_t type);
const Elf64_Phdr *image_segment_at(const struct image *image, uintptr_t addr);

/* How many bytes can be read from addr on. */
size_t image_readable_bytes(const struct image *image, uintptr_t addr);

/* Returns the build id's length, or 0. */
size_t image_build_id(const struct image *image, const uint8_t **id);

/* What the file itself exports under a name, or 0. Unlike dlsym: no lock, malloc or dlerror. */
uintptr_t image_symbol(const struct image *image, const char *name);
const Elf64_Sym *image_symbol_entry(const struct image *image, const char *name);

/* Whether that is a function which dlsym would give too: no resolver, and no older version. */
bool image_symbol_is_plain(const struct image *image, const char *name);

/* The word through which the file calls an imported function, or NULL. */
uintptr_t *image_import_slot(const struct image *image, const char *name);

/* Writes such a word, though the loader may have made it read-only. */
bool image_store(const struct image *image, uintptr_t *slot, uintptr_t value);

/* Where the loader has bound one of the file's own variables to a usurper, binds it back. */
void image_reclaim_variables(const struct image *image, bool (*is_usurper)(const void *address));

#endif
