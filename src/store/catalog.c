#include "store/catalog.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/number.h"
#include "util/text.h"

#define WINDOW_BYTES 16384
#define VERIFIED_CHUNK_BYTES 4096 /* what reading the least of chunks costs */
#define MAX_LOST_START_BYTES (64 * MIB)
#define MAX_RUNS (1u << 18) /* half a terabyte of events */

/* A job that does little writes small chunks, so one read serves many headers. */
struct window {
	int fd;
	off_t start, end;
	char bytes[WINDOW_BYTES];
};

/* NULL unless a header's worth is there. */
static const char *window_at(struct window *window, off_t at)
{
	if (at < window->start || at + CHUNK_HEADER_BYTES > window->end) {
		ssize_t got = pread(window->fd, window->bytes, WINDOW_BYTES, at);

		window->start = at;
		window->end = at + MAX(got, 0);
	}
	return at + CHUNK_HEADER_BYTES <= window->end ? window->bytes + (at - window->start) : NULL;
}

static bool header_at(struct window *window, off_t at, struct chunk *chunk)
{
	const char *bytes = window_at(window, at);

	return bytes && chunk_parse_header(bytes, chunk);
}

/* The first header from `at` on whose chunk ends within the file, or `size`. */
static off_t search(struct window *window, off_t at, off_t size, struct chunk *chunk)
{
	while (at + CHUNK_HEADER_BYTES <= size) {
		const char *bytes = window_at(window, at);
		const char *magic = bytes ? chunk_find_magic(bytes, window->end - at) : NULL;

		if (!magic) {
			/* A magic may straddle the window's end. */
			at = bytes ? window->end - 3 : at + WINDOW_BYTES;
			continue;
		}
		at += magic - bytes;
		if (header_at(window, at, chunk) &&
		    at + CHUNK_HEADER_BYTES + chunk->stored_bytes <= size)
			return at;
		at++;
	}
	return size;
}

static unsigned part_of(const struct chunk *chunk)
{
	return chunk->flags >> CHUNK_PART_SHIFT;
}

static bool is_same(const struct chunk *left, const struct chunk *right)
{
	return left->kind == right->kind && left->flags == right->flags &&
	       left->sequence == right->sequence && left->stored_bytes == right->stored_bytes;
}

static bool comes_next(const struct chunk *last, const struct chunk *next)
{
	if (last->kind != next->kind)
		return false;
	if (next->kind == CHUNK_EVENTS)
		return next->sequence == last->sequence + 1;
	/* Format 1 does not count a keyframe's chunks. */
	return next->sequence == last->sequence && !(last->flags & CHUNK_LAST) &&
	       !(next->flags & CHUNK_FIRST) &&
	       (part_of(next) == part_of(last) + 1 || !(part_of(next) | part_of(last)));
}

static struct run *last_run(const struct catalog *catalog)
{
	return catalog->runs.count ? &catalog->runs.items[catalog->runs.count - 1] : NULL;
}

static uint64_t sequence_after(const struct run *run)
{
	return run->last.sequence + (run->last.kind == CHUNK_EVENTS);
}

static void add_run(struct catalog *catalog, const struct run *run)
{
	struct run *last = last_run(catalog);
	bool is_rolling = run->first.flags & CHUNK_ROLLING;

	if ((run->first.kind != CHUNK_EVENTS && run->first.kind != CHUNK_KEYFRAME) ||
	    run->last.sequence > INT64_MAX)
		return;
	/* Only a flight recorder goes back. */
	if (last && (is_rolling != catalog->is_rolling ||
		     (!is_rolling && run->first.sequence < sequence_after(last))))
		return;
	catalog->is_rolling = is_rolling;
	if (last && run_end(last) == run->start && comes_next(&last->last, &run->first))
		*last = (struct run){ last->first,
				      run->last,
				      last->start,
				      run->last_start,
				      last->count + run->count,
				      run->end_ns };
	else if (catalog->runs.count < MAX_RUNS)
		*vec_add(&catalog->runs) = *run;
}

static int compare_places(const void *left, const void *right)
{
	return COMPARE(((const struct run *)left)->start, ((const struct run *)right)->start);
}

static int compare_in_stream(const void *left_run, const void *right_run)
{
	const struct run *left = left_run, *right = right_run;

	if (left->first.sequence != right->first.sequence)
		return COMPARE(left->first.sequence, right->first.sequence);
	if (left->first.kind != right->first.kind)
		return left->first.kind == CHUNK_KEYFRAME ? -1 : 1;
	if (part_of(&left->first) != part_of(&right->first))
		return COMPARE(part_of(&left->first), part_of(&right->first));
	return compare_places(left, right);
}

/* Chunks are overwritten in order, so a run with both its ends is all there. */
static bool still_stands(struct window *window, const struct run *run, const struct chunk *first,
			 off_t size)
{
	struct chunk last;

	return run_end(run) <= size && is_same(&run->first, first) &&
	       header_at(window, run->last_start, &last) && is_same(&run->last, &last);
}

void catalog_refresh(struct catalog *catalog)
{
	__typeof__(catalog->runs) known = catalog->runs;
	struct window window = { catalog->fd };
	struct chunk chunk;
	struct stat file;
	size_t next = 0;

	catalog->bytes = fstat(catalog->fd, &file) == 0 ? file.st_size : 0;
	memset(&catalog->runs, 0, sizeof(catalog->runs));
	vec_sort(&known, compare_places);
	for (off_t at = PREAMBLE_BYTES;
	     (at = search(&window, at, catalog->bytes, &chunk)) < catalog->bytes;) {
		struct run run = { chunk, chunk, at, at, 1 };

		/* Another recording is joined on, whose later chunks would pass for this one's. */
		if (last_run(catalog) && !chunk.sequence && sequence_after(last_run(catalog)))
			break;
		while (next < known.count && known.items[next].start < at)
			next++;
		if (next < known.count && known.items[next].start == at &&
		    still_stands(&window, &known.items[next], &chunk, catalog->bytes))
			run = known.items[next];
		add_run(catalog, &run);
		at = run_end(&run);
		/* If the chunk has lost bytes, the next one starts inside it. */
		if (at < catalog->bytes && !header_at(&window, at, &chunk))
			at = run.last_start + CHUNK_HEADER_BYTES;
	}
	vec_free(&known);
	vec_sort(&catalog->runs, compare_in_stream);
}

/* Swaps the pipe for a nameless file with the same bytes. Returns 0 or a negative errno. */
static int spool(struct catalog *catalog, const char *preamble)
{
	FILE *file = tmpfile();
	int fd = file ? fcntl(fileno(file), F_DUPFD_CLOEXEC, 0) : -1;
	int err = fd < 0 ? -errno : write_all(fd, preamble, PREAMBLE_BYTES);
	char bytes[WINDOW_BYTES];
	ssize_t got;

	while (!err && (got = read(catalog->fd, bytes, sizeof(bytes))) != 0)
		err = got < 0 ? -errno : write_all(fd, bytes, got);
	if (file)
		fclose(file);
	close(catalog->fd);
	catalog->fd = fd;
	return err;
}

/* For a file whose start is damaged, which a sound chunk shows. 0 if it is something else. */
static uint32_t guess_version(const struct catalog *catalog, const char *preamble)
{
	struct window window = { catalog->fd };
	struct chunk chunk;
	struct stat file;
	off_t size = fstat(catalog->fd, &file) == 0 ? MIN(file.st_size, MAX_LOST_START_BYTES) : 0;

	if (header_at(&window, PREAMBLE_BYTES, &chunk) && preamble_number(preamble))
		return preamble_number(preamble);
	return text_ends_with(catalog->path, ".memtop") && search(&window, 0, size, &chunk) < size
		       ? STREAM_VERSION
		       : 0;
}

/* NULL, or a sentence on why this is no recording to read. */
static char *admit(struct catalog *catalog)
{
	char preamble[PREAMBLE_BYTES];
	ssize_t got = 1;
	size_t len = 0;
	int err = 0;

	while (len < sizeof(preamble) &&
	       (got = read(catalog->fd, preamble + len, sizeof(preamble) - len)) > 0)
		len += got;
	if (got < 0)
		return xasprintf("cannot read %s: %s.", catalog->path, strerror(errno));
	catalog->version = len == sizeof(preamble) ? preamble_version(preamble) : 0;
	if (!catalog->version && len == sizeof(preamble))
		catalog->version = guess_version(catalog, preamble);
	if (!catalog->version)
		return xasprintf(
			"%s is not a memtop recording. Make one with: memtop run -o FILE -- CMD",
			catalog->path);
	if (catalog->version > STREAM_VERSION)
		return xasprintf(
			"%s has format %u, and this memtop reads up to %d. Use a newer memtop.",
			catalog->path, catalog->version, STREAM_VERSION);
	if (lseek(catalog->fd, 0, SEEK_CUR) < 0)
		err = spool(catalog, preamble);
	return err ? xasprintf("cannot copy %s to a temporary file: %s. Save it to a file first.",
			       catalog->path, strerror(-err))
		   : NULL;
}

struct catalog *catalog_open(const char *path, char **why)
{
	struct catalog *catalog = xcalloc(1, sizeof(*catalog));

	catalog->path = xstrdup(path);
	catalog->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	*why = catalog->fd < 0 ? xasprintf("cannot open %s: %s.", path, strerror(errno))
			       : admit(catalog);
	if (*why) {
		catalog_close(catalog);
		return NULL;
	}
	catalog_refresh(catalog);
	return catalog;
}

void catalog_close(struct catalog *catalog)
{
	if (!catalog)
		return;
	if (catalog->fd >= 0)
		close(catalog->fd);
	free(catalog->path);
	vec_free(&catalog->runs);
	compressor_free(&catalog->compressor);
	buf_free(&catalog->stored);
	free(catalog);
}

bool catalog_is_keyframe(const struct catalog *catalog, const struct run *run)
{
	const struct run *end = catalog->runs.items + catalog->runs.count;

	if (run->first.kind != CHUNK_KEYFRAME || !(run->first.flags & CHUNK_FIRST))
		return false;
	while (run + 1 < end && comes_next(&run->last, &run[1].first))
		run++;
	return run->last.flags & CHUNK_LAST;
}

/* The index of the first run that starts after that sequence. */
static size_t index_after(const struct catalog *catalog, uint64_t sequence)
{
	size_t low = 0, high = catalog->runs.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (catalog->runs.items[middle].first.sequence <= sequence)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct run *catalog_events_from(const struct catalog *catalog, uint64_t sequence)
{
	size_t at = index_after(catalog, sequence);

	for (at -= at > 0; at < catalog->runs.count; at++) {
		struct run *run = &catalog->runs.items[at];

		if (run->first.kind == CHUNK_EVENTS && run->last.sequence >= sequence)
			return run;
	}
	return NULL;
}

static bool read_header(const struct catalog *catalog, off_t at, struct chunk *chunk)
{
	char header[CHUNK_HEADER_BYTES];

	return pread(catalog->fd, header, sizeof(header), at) == sizeof(header) &&
	       chunk_parse_header(header, chunk);
}

struct bookmark catalog_find(struct catalog *catalog, const struct run *run, uint64_t sequence,
			     off_t hint)
{
	struct bookmark mark = run_start(run);
	struct chunk chunk;

	if (hint > run->start && hint <= run->last_start && read_header(catalog, hint, &chunk) &&
	    chunk.sequence == sequence)
		return (struct bookmark){ hint, CHUNK_EVENTS, sequence };
	for (; mark.sequence < sequence && read_header(catalog, mark.at, &chunk) &&
	       chunk.sequence == mark.sequence;
	     mark.sequence++)
		mark.at += CHUNK_HEADER_BYTES + chunk.stored_bytes;
	mark.sequence = sequence;
	return mark;
}

static void drop_runs(struct catalog *catalog, uint16_t kind, uint64_t sequence)
{
	for (size_t at = index_after(catalog, sequence); at-- > 0;) {
		const struct run *run = &catalog->runs.items[at];

		if (run->last.sequence < sequence)
			break;
		if (run->first.kind == kind)
			vec_remove(&catalog->runs, at);
	}
}

void catalog_strike_keyframe(struct catalog *catalog, uint64_t sequence)
{
	drop_runs(catalog, CHUNK_KEYFRAME, sequence);
}

/* Leaves those of the run's other chunks that are still where they were. */
static void strike_events(struct catalog *catalog, uint64_t sequence)
{
	struct run *found = catalog_events_from(catalog, sequence);
	struct run before, after;
	struct window window = { catalog->fd };
	struct chunk chunk;
	size_t index;
	off_t at;

	if (!found)
		return;
	index = found - catalog->runs.items;
	before = after = *found;
	before.count = before.end_ns = after.count = 0;
	for (at = before.start; header_at(&window, at, &chunk) && chunk.kind == CHUNK_EVENTS &&
				chunk.sequence == before.first.sequence + before.count;
	     at += CHUNK_HEADER_BYTES + chunk.stored_bytes) {
		if (chunk.sequence == sequence) {
			after.start = at + CHUNK_HEADER_BYTES + chunk.stored_bytes;
			after.count = after.last.sequence - sequence;
			break;
		}
		before.last = chunk;
		before.last_start = at;
		before.count++;
	}
	vec_remove(&catalog->runs, index);
	if (catalog->runs.count + 2 <= MAX_RUNS && after.count &&
	    header_at(&window, after.start, &after.first) && after.first.sequence == sequence + 1)
		*vec_insert(&catalog->runs, index) = after;
	if (before.count)
		*vec_insert(&catalog->runs, index) = before;
}

bool catalog_read(struct catalog *catalog, struct bookmark *mark, struct buf *raw)
{
	struct buf *stored = &catalog->stored;
	struct chunk chunk;

	stored->len = 0;
	if (read_header(catalog, mark->at, &chunk) && chunk.kind == mark->kind &&
	    chunk.sequence == mark->sequence) {
		size_t len = CHUNK_HEADER_BYTES + chunk.stored_bytes;
		struct chunk again;

		/* The header again, since a flight recorder may have got here in between. */
		if (pread(catalog->fd, buf_reserve(stored, len), len, mark->at) == (ssize_t)len &&
		    chunk_parse_header(stored->data, &again) && is_same(&chunk, &again) &&
		    chunk_unpack(&catalog->compressor, &chunk, stored->data + CHUNK_HEADER_BYTES,
				 raw)) {
			stored->len = len;
			mark->at += (off_t)len;
			mark->sequence += chunk.kind == CHUNK_EVENTS;
			return true;
		}
	}
	if (mark->kind == CHUNK_EVENTS)
		strike_events(catalog, mark->sequence);
	else
		catalog_strike_keyframe(catalog, mark->sequence);
	return false;
}

bool catalog_read_keyframe(struct catalog *catalog, const struct run *run, struct buf *raw,
			   size_t most_bytes)
{
	for (;; run++) {
		struct bookmark mark = run_start(run);

		for (uint64_t i = 0; i < run->count; i++)
			if (!catalog_read(catalog, &mark, raw) || raw->len > most_bytes)
				return false;
		if (run->last.flags & CHUNK_LAST)
			return true;
	}
}

void catalog_verify(struct catalog *catalog, size_t most_bytes)
{
	struct buf raw = { 0 };
	size_t bytes = 0;

	for (size_t index = 0; index < catalog->runs.count && bytes < most_bytes;) {
		struct bookmark mark = run_start(&catalog->runs.items[index]);
		uint64_t left = catalog->runs.items[index].count;

		for (; left && bytes < most_bytes && catalog_read(catalog, &mark, &raw); left--) {
			bytes += MAX(raw.len, VERIFIED_CHUNK_BYTES);
			raw.len = 0;
		}
		index += !left; /* else what is left of the run has taken its place */
	}
	buf_free(&raw);
}
