#include "hook/capture/image.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "hook/capture/memory.h"

#define OLD_VERSION 0x8000

bool image_open(struct image *image, uintptr_t start)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
	const Elf64_Phdr *first;

	if (start % MEMORY_PAGE_BYTES || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_phentsize != sizeof(Elf64_Phdr) ||
	    header->e_phoff % sizeof(uint64_t) || header->e_phoff > UINT32_MAX)
		return false;
	*image = (struct image){
		.start = start,
		.end = start,
		.segments = (const Elf64_Phdr *)(start + header->e_phoff),
		.segment_count = header->e_phnum,
	};
	if (header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > MEMORY_PAGE_BYTES &&
	    !memory_readable((uintptr_t)image->segments, header->e_phnum * sizeof(Elf64_Phdr)))
		return false;

	first = image_segment(image, PT_LOAD);
	if (!first)
		return false;
	image->bias = start - (first->p_vaddr - first->p_offset);
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];
		uintptr_t end = image->bias + segment->p_vaddr + segment->p_memsz;

		if (segment->p_type != PT_LOAD)
			continue;
		image->end = end; /* they come in ascending order */
		if (segment->p_flags & PF_X) {
			if (!image->code_start)
				image->code_start = end - segment->p_memsz;
			image->code_end = end;
		}
	}
	return true;
}

bool image_covers(const struct image *image, uintptr_t addr)
{
	return image_segment_at(image, addr);
}

bool image_is_program(const struct image *image)
{
	return image_covers(image, getauxval(AT_PHDR));
}

const Elf64_Phdr *image_segment(const struct image *image, uint32_t type)
{
	for (size_t i = 0; i < image->segment_count; i++)
		if (image->segments[i].p_type == type)
			return &image->segments[i];
	return NULL;
}

const Elf64_Phdr *image_segment_at(const struct image *image, uintptr_t addr)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_LOAD &&
		    addr - image->bias - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

size_t image_readable_bytes(const struct image *image, uintptr_t addr)
{
	const Elf64_Phdr *segment = image_segment_at(image, addr);

	if (!segment || !(segment->p_flags & PF_R))
		return 0;
	return image->bias + segment->p_vaddr + segment->p_memsz - addr;
}

static size_t round_up(size_t bytes, size_t unit)
{
	return (bytes + unit - 1) & ~(unit - 1);
}

static size_t build_id_among(uintptr_t notes, size_t bytes, size_t unit, const uint8_t **id)
{
	for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= bytes;) {
		const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
		size_t value = round_up(at + sizeof(*note) + note->n_namesz, unit);

		if (value + note->n_descsz > bytes)
			break;
		if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(note + 1, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU))) {
			*id = (const uint8_t *)(notes + value);
			return note->n_descsz;
		}
		at = round_up(value + note->n_descsz, unit);
	}
	return 0;
}

size_t image_build_id(const struct image *image, const uint8_t **id)
{
	size_t bytes = 0;

	*id = NULL;
	for (size_t i = 0; i < image->segment_count && !bytes; i++) {
		const Elf64_Phdr *segment = &image->segments[i];
		uintptr_t notes = image->bias + segment->p_vaddr;

		if (segment->p_type == PT_NOTE && notes % 4 == 0 &&
		    image_readable_bytes(image, notes) >= segment->p_filesz)
			bytes = build_id_among(notes, segment->p_filesz,
					       segment->p_align == 8 ? 8 : 4, id);
	}
	return bytes;
}

static uintptr_t dynamic_value(const struct image *image, int64_t tag)
{
	const Elf64_Phdr *segment = image_segment(image, PT_DYNAMIC);

	if (!segment)
		return 0;
	for (const Elf64_Dyn *entry = (const Elf64_Dyn *)(image->bias + segment->p_vaddr);
	     entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* The loader has added the bias already, except where the section is read-only. */
static const void *dynamic_table(const struct image *image, int64_t tag)
{
	uintptr_t addr = dynamic_value(image, tag);

	if (addr && !image_covers(image, addr))
		addr += image->bias;
	return image_readable_bytes(image, addr) ? (const void *)addr : NULL;
}

struct symbols {
	const Elf64_Sym *table;
	const char *names;
};

static bool open_symbols(const struct image *image, struct symbols *symbols)
{
	symbols->table = dynamic_table(image, DT_SYMTAB);
	symbols->names = dynamic_table(image, DT_STRTAB);
	return symbols->table && symbols->names;
}

static bool is_named(const struct symbols *symbols, size_t index, const char *name)
{
	return !strcmp(symbols->names + symbols->table[index].st_name, name);
}

/* Four counts, a Bloom filter, the buckets, then a hash for each symbol, odd at a chain's end. */
static size_t find_by_gnu_hash(const struct symbols *symbols, const uint32_t *table,
			       const char *name)
{
	const uint32_t *buckets = table + 4 + 2 * (size_t)table[2];
	const uint32_t *hashes = buckets + table[0];
	uint32_t hash = 5381;

	for (const char *c = name; *c; c++)
		hash = hash * 33 + (uint8_t)*c;
	for (uint32_t i = buckets[hash % table[0]]; i && i >= table[1]; i++) {
		uint32_t other = hashes[i - table[1]];

		if ((other | 1) == (hash | 1) && is_named(symbols, i, name))
			return i;
		if (other & 1)
			break;
	}
	return STN_UNDEF;
}

/* Two counts, the buckets, then the next in its chain for each symbol. */
static size_t find_by_sysv_hash(const struct symbols *symbols, const uint32_t *table,
				const char *name)
{
	const uint32_t *next = table + 2 + table[0];
	uint32_t hash = 0;

	for (const char *c = name; *c; c++) {
		hash = (hash << 4) + (uint8_t)*c;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	for (uint32_t i = table[2 + hash % table[0]]; i; i = next[i])
		if (is_named(symbols, i, name))
			return i;
	return STN_UNDEF;
}

/* NULL unless the file defines it. */
static const Elf64_Sym *find_symbol(const struct image *image, const char *name, size_t *found)
{
	struct symbols symbols;
	const uint32_t *table;
	size_t index = STN_UNDEF;

	if (!open_symbols(image, &symbols))
		return NULL;
	table = dynamic_table(image, DT_GNU_HASH);
	if (table && table[0]) {
		index = find_by_gnu_hash(&symbols, table, name);
	} else {
		table = dynamic_table(image, DT_HASH);
		if (table && table[0])
			index = find_by_sysv_hash(&symbols, table, name);
	}
	*found = index;
	return symbols.table[index].st_shndx == SHN_UNDEF ? NULL : &symbols.table[index];
}

uintptr_t image_symbol(const struct image *image, const char *name)
{
	size_t index;
	const Elf64_Sym *symbol = find_symbol(image, name, &index);

	return symbol ? image->bias + symbol->st_value : 0;
}

const Elf64_Sym *image_symbol_entry(const struct image *image, const char *name)
{
	return find_symbol(image, name, &(size_t){ 0 });
}

bool image_symbol_is_plain(const struct image *image, const char *name)
{
	const Elf64_Versym *versions = dynamic_table(image, DT_VERSYM);
	size_t index;
	const Elf64_Sym *symbol = find_symbol(image, name, &index);

	return symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
	       !(versions && versions[index] & OLD_VERSION);
}

uintptr_t *image_import_slot(const struct image *image, const char *name)
{
	/* The second kind is for files built with -fno-plt. */
	static const int64_t kinds[][2] = { { DT_JMPREL, DT_PLTRELSZ }, { DT_RELA, DT_RELASZ } };
	struct symbols symbols;

	if (!open_symbols(image, &symbols))
		return NULL;
	for (size_t kind = 0; kind < 2; kind++) {
		const Elf64_Rela *relocations = dynamic_table(image, kinds[kind][0]);
		size_t count = dynamic_value(image, kinds[kind][1]) / sizeof(*relocations);

		for (size_t i = 0; relocations && i < count; i++)
			if (is_named(&symbols, ELF64_R_SYM(relocations[i].r_info), name))
				return (uintptr_t *)(image->bias + relocations[i].r_offset);
	}
	return NULL;
}

bool image_store(const struct image *image, uintptr_t *slot, uintptr_t value)
{
	const Elf64_Phdr *relro = image_segment(image, PT_GNU_RELRO);
	uintptr_t page_bytes = getauxval(AT_PAGESZ);
	uintptr_t page = (uintptr_t)slot & -page_bytes;
	uintptr_t start = relro ? image->bias + relro->p_vaddr : 0;
	uintptr_t end = relro ? start + relro->p_memsz : 0;
	bool sealed = page >= (start & -page_bytes) && page < (end & -page_bytes);

	if (sealed && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) != 0)
		return false;
	*slot = value;
	if (sealed)
		mprotect((void *)page, page_bytes, PROT_READ);
	return true;
}

void image_reclaim_variables(const struct image *image, bool (*is_usurper)(const void *address))
{
	const Elf64_Rela *relocations = dynamic_table(image, DT_RELA);
	size_t count = dynamic_value(image, DT_RELASZ) / sizeof(*relocations);
	struct symbols symbols;

	if (!relocations || !open_symbols(image, &symbols))
		return;
	for (const Elf64_Rela *each = relocations; each < relocations + count; each++) {
		const Elf64_Sym *symbol = &symbols.table[ELF64_R_SYM(each->r_info)];
		uintptr_t *slot = (uintptr_t *)(image->bias + each->r_offset);
		const Elf64_Phdr *segment;

		if (ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT || symbol->st_shndx == SHN_UNDEF)
			continue;
		segment = image_segment_at(image, (uintptr_t)slot);
		if (segment && (segment->p_flags & PF_W) && (uintptr_t)slot % sizeof(*slot) == 0 &&
		    is_usurper((const void *)*slot))
			image_store(image, slot, image->bias + symbol->st_value + each->r_addend);
	}
}
