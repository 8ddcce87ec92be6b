#include "collector/symbols.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/buf.h"
#include "util/number.h"
#include "util/text.h"
#include "util/vec.h"

#define MAX_NAME_BYTES 4096
#define MAX_SCOPE_DEPTH 64

/* libdwfl looks an address up by scanning every symbol, which takes 40 ms in libtorch. */
struct extent {
	uint64_t start, size;
	uint64_t rank; /* among symbols at one address; or a compilation unit's offset */
	const char *name;
};

struct extents {
	VEC(struct extent) all;
};

struct symbols {
	Dwfl *dwfl;
	Dwarf *dwarf; /* or NULL */
	Dwarf_Addr dwarf_bias;
	struct extents functions, units;
};

static int open_regular(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat file;

	if (fd >= 0 && (fstat(fd, &file) < 0 || !S_ISREG(file.st_mode))) {
		close(fd);
		return -1;
	}
	return fd;
}

/* libdwfl's own search may ask a debuginfod server over the network. */
static int find_local_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
				const char *file, const char *link, GElf_Word crc, char **found)
{
	const unsigned char *id;
	struct buf path = { 0 };
	GElf_Addr id_address;
	int len = dwfl_module_build_id(module, &id, &id_address), fd;

	(void)data, (void)name, (void)base, (void)file, (void)crc;
	/* A link that is a path asks for dwz's shared file, which libdw finds by itself. */
	if (len < 2 || (link && strchr(link, '/')))
		return -1;
	buf_puts(&path, "/usr/lib/debug/.build-id/");
	for (int i = 0; i < len; i++)
		buf_printf(&path, i ? "%02x" : "%02x/", id[i]);
	buf_puts(&path, ".debug");
	fd = open_regular(buf_text(&path));
	if (fd >= 0)
		*found = path.data;
	else
		buf_free(&path);
	return fd;
}

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->rank, b->rank);
}

/* The last that starts at or before the address, if it holds it: a near miss is a wrong name. */
static const struct extent *extent_at(const struct extents *extents, uint64_t address)
{
	size_t low = 0, high = extents->all.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (extents->all.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low && address - extents->all.items[low - 1].start < extents->all.items[low - 1].size)
		return &extents->all.items[low - 1];
	return NULL;
}

static void read_functions(struct symbols *symbols, Dwfl_Module *module)
{
	int count = dwfl_module_getsymtab(module);

	for (int i = 1; i < count; i++) {
		GElf_Addr address;
		GElf_Word section;
		GElf_Sym symbol;
		const char *name =
			dwfl_module_getsym_info(module, i, &symbol, &address, &section, NULL, NULL);

		if (!name || !*name || !symbol.st_size || section == SHN_UNDEF ||
		    GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
			continue;
		/* Of several names the public one wins: malloc over __libc_malloc. */
		*vec_add(&symbols->functions.all) = (struct extent){
			address, symbol.st_size,
			(GELF_ST_BIND(symbol.st_info) != STB_LOCAL) * 2 + (name[0] != '_'), name
		};
	}
	vec_sort(&symbols->functions.all, compare_extents);
}

/* From the units themselves, since clang writes no .debug_aranges. */
static void read_units(struct symbols *symbols)
{
	Dwarf_Off offset = 0, next;
	size_t header_bytes;

	for (; dwarf_nextcu(symbols->dwarf, offset, &next, &header_bytes, NULL, NULL, NULL) == 0;
	     offset = next) {
		Dwarf_Addr base, start, end;
		Dwarf_Die unit;

		if (!dwarf_offdie(symbols->dwarf, offset + header_bytes, &unit))
			continue;
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit, at, &base, &start, &end)) > 0;)
			if (start && end > start) /* the linker leaves discarded code at 0 */
				*vec_add(&symbols->units.all) =
					(struct extent){ start, end - start,
							 offset + header_bytes };
	}
	vec_sort(&symbols->units.all, compare_extents);
}

static bool has_build_id(Dwfl_Module *module, const unsigned char *wanted, size_t wanted_bytes)
{
	const unsigned char *id;
	GElf_Addr address;
	int len = dwfl_module_build_id(module, &id, &address);

	return !wanted_bytes || (len >= (int)wanted_bytes && memcmp(id, wanted, wanted_bytes) == 0);
}

struct symbols *symbols_open(const char *path, const unsigned char *build_id, size_t build_id_bytes)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = find_local_debuginfo,
		.section_address = dwfl_offline_section_address,
	};
	int fd = open_regular(path);
	struct symbols *symbols;
	Dwfl_Module *module;

	if (fd < 0)
		return NULL;
	symbols = xcalloc(1, sizeof(*symbols));
	symbols->dwfl = xcheck(dwfl_begin(&callbacks));
	module = dwfl_report_elf(symbols->dwfl, path, path, fd, 0, true);
	if (!module)
		close(fd);
	dwfl_report_end(symbols->dwfl, NULL, NULL);
	if (!module || !has_build_id(module, build_id, build_id_bytes)) {
		symbols_close(symbols);
		return NULL;
	}
	read_functions(symbols, module);
	symbols->dwarf = dwfl_module_getdwarf(module, &symbols->dwarf_bias);
	if (symbols->dwarf)
		read_units(symbols);
	return symbols;
}

void symbols_close(struct symbols *symbols)
{
	if (!symbols)
		return;
	dwfl_end(symbols->dwfl);
	vec_free(&symbols->functions.all);
	vec_free(&symbols->units.all);
	free(symbols);
}

/* From libstdc++ at run time, so that building needs no C++. Without it names stay mangled. */
static char *demangle(const char *symbol)
{
	static char *(*cxa_demangle)(const char *, char *, size_t *, int *);
	static bool searched;
	/* The compiler's ".cold" and ".isra.0", and the linker's "@VERSION", are no part of it. */
	char *name = xstrndup(symbol, 1 + strcspn(symbol + 1, ".@"));
	char *plain = NULL;
	int status;

	if (!searched) {
		void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);

		cxa_demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
		searched = true;
	}
	if (cxa_demangle && text_starts_with(name, "_Z"))
		plain = cxa_demangle(name, NULL, NULL, &status);
	if (plain) {
		free(name);
		name = plain;
	}
	if (strlen(name) > MAX_NAME_BYTES)
		name[MAX_NAME_BYTES] = '\0';
	return name;
}

static bool may_hold_functions(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);

	return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type;
}

/* Lists the inlined calls that hold the address, outermost first. True once it has been found. */
static bool find_inlined(Dwarf_Die *parent, Dwarf_Addr address, Dwarf_Die calls[MAX_NAMED_DEPTH],
			 size_t *count, int depth)
{
	Dwarf_Die child;

	if (depth > MAX_SCOPE_DEPTH || dwarf_child(parent, &child) != 0)
		return false;
	do {
		if (dwarf_haspc(&child, address) > 0) {
			if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) {
				/* Too many: the last place keeps the innermost, which has the line.
				 */
				*count -= *count == MAX_NAMED_DEPTH - 1;
				calls[(*count)++] = child;
			}
			find_inlined(&child, address, calls, count, depth + 1);
			return true;
		}
		if (may_hold_functions(&child) &&
		    find_inlined(&child, address, calls, count, depth + 1))
			return true;
	} while (dwarf_siblingof(&child, &child) == 0);
	return false;
}

static char *inlined_name(Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));

	if (name && *name)
		return demangle(name);
	name = dwarf_diename(call);
	return name ? xstrndup(name, MAX_NAME_BYTES) : NULL;
}

static void set_place(struct named *named, Dwarf_Die *unit, const char *file, Dwarf_Word line)
{
	Dwarf_Attribute attribute;
	const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

	if (!file)
		return;
	named->file = file[0] == '/' || !directory || directory[0] != '/'
			      ? xstrdup(file)
			      : xasprintf("%s/%s", directory, file);
	named->line = line;
}

static void set_call_place(struct named *named, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	size_t count;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0 &&
	    dwarf_getsrcfiles(unit, &files, &count) == 0 && file < count)
		set_place(named, unit, dwarf_filesrc(files, file, NULL, NULL), line);
}

/* Fills in every place, and the functions that were inlined. Returns how many of those there are.
 */
static size_t name_by_dwarf(struct symbols *symbols, uint64_t address, struct named *names)
{
	const struct extent *extent = extent_at(&symbols->units, address);
	Dwarf_Die unit, calls[MAX_NAMED_DEPTH];
	Dwarf_Line *row;
	size_t count = 0;
	int line;

	if (!extent || !dwarf_offdie(symbols->dwarf, extent->rank, &unit))
		return 0;
	row = dwarf_getsrc_die(&unit, address);
	if (row && dwarf_lineno(row, &line) == 0)
		set_place(&names[0], &unit, dwarf_linesrc(row, NULL, NULL), line);
	find_inlined(&unit, address, calls, &count, 0);
	for (size_t i = 0; i < count; i++) {
		names[i].function = inlined_name(&calls[count - 1 - i]);
		set_call_place(&names[i + 1], &unit, &calls[count - 1 - i]);
	}
	return count;
}

size_t symbols_name(struct symbols *symbols, uint64_t address, struct named names[MAX_NAMED_DEPTH])
{
	const struct extent *function = extent_at(&symbols->functions, address);
	size_t inlined;

	memset(names, 0, MAX_NAMED_DEPTH * sizeof(*names));
	inlined = name_by_dwarf(symbols, address - symbols->dwarf_bias, names);
	if (function)
		names[inlined].function = demangle(function->name);
	return function || inlined || names[0].file ? inlined + 1 : 0;
}
