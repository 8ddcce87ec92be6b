#include "collector/areas.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "util/buf.h"
#include "util/text.h"

#define MAX_MAPS_BYTES (256 * MIB)
#define MAX_IMAGES 65536
#define GLIBC_HEAP_BYTES (64 * MIB)

struct image_size {
	uint64_t file, bytes;
};

struct reading {
	struct areas *areas;
	struct table *images;
	struct area head; /* the last that maps a file's start */
	const char *path; /* and that file's */
};

static bool is_shared_memory(const char *path)
{
	return text_starts_with(path, "/dev/shm/") || text_starts_with(path, "/dev/zero") ||
	       text_starts_with(path, "/memfd:") || text_starts_with(path, "/SYSV") ||
	       text_starts_with(path, "[anon_shmem:");
}

static void name_area(struct area *area, const char *path)
{
	area->is_nameless = !*path || text_starts_with(path, "[anon:");
	area->anonymous_part = strcmp(path, "[heap]") == 0		     ? RESIDENT_HELD
			       : area->is_nameless || is_shared_memory(path) ? RESIDENT_UNEXPLAINED
									     : RESIDENT_STATIC;
	area->file_part = text_starts_with(path, "/memfd:memtop-ring") ? RESIDENT_MEMTOP
			  : is_shared_memory(path)		       ? RESIDENT_SHARED_MEMORY
								       : RESIDENT_FILES;
	/* RSS leaves out a device's memory and reserved huge pages. */
	area->is_skipped = (area->is_closed && area->is_nameless) ||
			   (text_starts_with(path, "/dev/") && !is_shared_memory(path)) ||
			   text_starts_with(path, "/anon_hugepage") || text_starts_with(path, "[v");
}

/* From a library's first byte to its last in memory. 0 for any other file. */
static uint64_t read_image_bytes(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint64_t first = UINT64_MAX, last = 0;
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	if (fd < 0)
		return 0;
	if (read(fd, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		header.e_phnum = 0;
	for (unsigned i = 0;
	     i < header.e_phnum &&
	     pread(fd, &segment, sizeof(segment), (off_t)(header.e_phoff + i * sizeof(segment))) ==
		     sizeof(segment);
	     i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		first = MIN(first, segment.p_vaddr - segment.p_offset);
		last = MAX(last, segment.p_vaddr + segment.p_memsz);
	}
	close(fd);
	return last > first ? last - first : 0;
}

/* Zeroed variables follow their library with no name, and merge with whatever is mapped next. */
static void split_off_variables(struct reading *reading, struct area *area)
{
	const struct areas *areas = reading->areas;
	const struct area *before =
		areas->all.count ? &areas->all.items[areas->all.count - 1] : NULL;
	uint64_t page_bytes = sysconf(_SC_PAGESIZE), end;
	struct area variables = *area;
	struct image_size *image;
	bool is_new;

	if (!before || !reading->path || before->end != area->start ||
	    before->file != reading->head.file || before->anonymous_part != RESIDENT_STATIC ||
	    before->is_skipped)
		return;
	image = table_add(reading->images, reading->head.file | 1, &is_new);
	if (is_new)
		image->bytes = read_image_bytes(reading->path);
	end = (reading->head.start + image->bytes + page_bytes - 1) & -page_bytes;
	if (end <= area->start)
		return;
	variables.end = area->start = MIN(end, area->end);
	variables.anonymous_part =
		strstr(reading->path, HOOK_FILE) ? RESIDENT_MEMTOP : RESIDENT_STATIC;
	*vec_add(&reading->areas->all) = variables;
}

static void add_area(struct reading *reading, char *line)
{
	struct area area = { 0 };
	char *permissions, *file, *path;

	area.start = strtoull(line, &line, 16);
	area.end = strtoull(line + !!*line, &permissions, 16);
	if (area.end <= area.start || strlen(permissions) < strlen(" rw-p "))
		return;
	area.is_closed = text_starts_with(permissions, " ---");
	area.offset = strtoull(permissions + strlen(" rw-p "), &file, 16);
	path = file + strspn(file, " ");
	path += strcspn(path, " ");
	(void)strtoull(path, &path, 10);
	area.file = hash_bytes(file, path - file);
	path += strspn(path, " ");
	name_area(&area, path);
	if (*path == '/' && !area.offset) {
		reading->head = area;
		reading->path = path;
	}
	if (area.is_nameless && !area.is_closed)
		split_off_variables(reading, &area);
	if (area.start < area.end)
		*vec_add(&reading->areas->all) = area;
}

/*
 * glibc maps its threads' heaps out of the hook's sight. Each is 64 MiB at a multiple of that, open
 * as far as it has been used and closed beyond.
 */
static void find_glibc_heaps(struct areas *areas)
{
	const struct area *last = areas->all.items + areas->all.count - 1;

	vec_each(area, &areas->all) {
		uint64_t full = (area->end + GLIBC_HEAP_BYTES - 1) & -GLIBC_HEAP_BYTES;

		if (area->is_nameless && area->start % GLIBC_HEAP_BYTES == 0 &&
		    (area->end == full || (area < last && area[1].is_closed &&
					   area[1].start == area->end && area[1].end >= full)))
			area->anonymous_part = RESIDENT_HELD;
	}
}

bool areas_read(struct areas *areas, pid_t pid, struct table *images)
{
	struct reading reading = { areas, images };
	struct buf text = { 0 };
	char path[64], *state;

	images->item_bytes = sizeof(struct image_size);
	if (images->count > MAX_IMAGES)
		table_clear(images);
	snprintf(path, sizeof(path), "/proc/%d/maps", (int)pid);
	buf_read_file(&text, path, MAX_MAPS_BYTES);
	for (char *line = strtok_r(buf_text(&text), "\n", &state); line;
	     line = strtok_r(NULL, "\n", &state))
		add_area(&reading, line);
	buf_free(&text);
	if (areas->all.count)
		find_glibc_heaps(areas);
	return areas->all.count;
}
