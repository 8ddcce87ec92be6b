/* Unlike smaps, pagemap holds the process's lock for 2 MiB at a time, so the job never waits long.
 */
#include "collector/pagemap.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "collector/areas.h"
#include "collector/procfs.h"

#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_OF_FILE (UINT64_C(1) << 61) /* or of shared memory */
#define PAGE_EXCLUSIVE (UINT64_C(1) << 56)

#define PAGES_A_READ 2048
#define MAX_RUNS (1 << 20)
#define MAX_RUN_BYTES GIB
/* Empty addresses cost time too, so the largest mappings are passed over beyond this. */
#define SPAN_PER_RSS 8
#define SPAN_BESIDES (64 * GIB)

struct scan {
	struct pagemap *map;
	struct known_pages *known;
	struct areas areas;
	uint64_t page_bytes;
	int64_t exclusive, shared;
	int fd;
};

static void skip_the_largest(struct scan *scan)
{
	for (;;) {
		struct area *largest = NULL;
		uint64_t span = 0;

		vec_each(area, &scan->areas.all) {
			if (area->is_skipped)
				continue;
			span += area->end - area->start;
			if (!largest || area->end - area->start > largest->end - largest->start)
				largest = area;
		}
		if (!largest || span <= (uint64_t)(scan->map->rss * SPAN_PER_RSS + SPAN_BESIDES))
			return;
		largest->is_skipped = true;
	}
}

static void add_to_run(struct scan *scan, uint64_t address, unsigned part, bool is_shared)
{
	struct pagemap *map = scan->map;
	struct page_run *run = map->runs.count ? &map->runs.items[map->runs.count - 1] : NULL;

	if (run && run->start + run->bytes == address && run->part == part &&
	    run->is_shared == is_shared && run->bytes < MAX_RUN_BYTES)
		run->bytes += scan->page_bytes;
	else if (map->runs.count < MAX_RUNS)
		*vec_add(&map->runs) =
			(struct page_run){ address, scan->page_bytes, part, is_shared };
}

static bool is_first_meeting(struct scan *scan, const struct area *area, uint64_t address)
{
	uint64_t page = (address - area->start + area->offset) / scan->page_bytes;
	uint64_t name[] = { area->file, page / 64 }, bit = UINT64_C(1) << page % 64;
	uint64_t *word = table_add(&scan->known->words, hash_bytes(name, sizeof(name)) | 1, NULL);
	bool is_first = !(word[1] & bit);

	word[1] |= bit;
	return is_first;
}

static void add_page(struct scan *scan, const struct area *area, uint64_t address, uint64_t entry)
{
	int64_t bytes = (int64_t)scan->page_bytes;

	if (!(entry & PAGE_OF_FILE)) {
		*(entry & PAGE_EXCLUSIVE ? &scan->exclusive : &scan->shared) += bytes;
		add_to_run(scan, address, area->anonymous_part, !(entry & PAGE_EXCLUSIVE));
	} else if (area->is_nameless || area->anonymous_part == RESIDENT_HELD) {
		return; /* the huge zero page */
	} else if (area->file_part == RESIDENT_MEMTOP) {
		scan->map->ring += bytes;
	} else if (!is_first_meeting(scan, area, address)) {
		scan->map->repeated += bytes;
	} else if (area->file_part == RESIDENT_FILES) {
		scan->map->files += bytes;
	} else {
		add_to_run(scan, address, area->file_part, false);
	}
}

static bool read_area(struct scan *scan, const struct area *area)
{
	uint64_t entries[PAGES_A_READ];

	for (uint64_t address = area->start; address < area->end;) {
		size_t wanted = MIN((area->end - address) / scan->page_bytes, PAGES_A_READ);
		ssize_t got = pread(scan->fd, entries, wanted * sizeof(entries[0]),
				    (off_t)(address / scan->page_bytes * sizeof(entries[0])));

		if (got < (ssize_t)sizeof(entries[0]))
			return false;
		for (size_t i = 0; i < got / sizeof(entries[0]); i++, address += scan->page_bytes)
			if (entries[i] & PAGE_PRESENT)
				add_page(scan, area, address, entries[i]);
	}
	return true;
}

static bool read_areas(struct scan *scan, pid_t pid)
{
	if (!areas_read(&scan->areas, pid, &scan->known->images))
		return false;
	skip_the_largest(scan);
	vec_each(area, &scan->areas.all)
		if (!area->is_skipped && !read_area(scan, area))
			return false;
	return true;
}

bool pagemap_read(struct pagemap *map, pid_t pid, struct known_pages *known)
{
	struct scan scan = { map, known, .page_bytes = sysconf(_SC_PAGESIZE) };
	int64_t rss = 0, anonymous = 0;
	char path[64];
	bool is_whole;

	known->words.item_bytes = sizeof(uint64_t[2]);
	snprintf(path, sizeof(path), "/proc/%d/pagemap", (int)pid);
	if (!procfs_rss(pid, &map->rss, &map->anonymous) ||
	    (scan.fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
		return false;
	is_whole = read_areas(&scan, pid) && procfs_rss(pid, &rss, &anonymous);
	close(scan.fd);
	vec_free(&scan.areas.all);
	map->rss = MIN(map->rss, rss);
	map->anonymous = MIN(map->anonymous, anonymous);
	/* Memory that was only ever read shows as present, and is in no RSS. */
	if (scan.shared)
		map->shared_part = (double)CLAMP(map->anonymous - scan.exclusive, 0, scan.shared) /
				   (double)scan.shared;
	return is_whole;
}

void pagemap_free(struct pagemap *map)
{
	vec_free(&map->runs);
}

void known_pages_forget(struct known_pages *known)
{
	table_clear(&known->words);
}
