#include "store/save.h"

#include <errno.h>
#include <unistd.h>

#include "store/draft.h"
#include "store/extent.h"
#include "store/keyframe.h"

/* Where the stream can start: at its first chunk, or at a keyframe. */
static size_t find_start(const struct catalog *catalog)
{
	size_t at = 0;

	while (at < catalog->runs.count && catalog->runs.items[at].first.sequence &&
	       !catalog_is_keyframe(catalog, &catalog->runs.items[at]))
		at++;
	return at;
}

/* Returns 0, a negative errno, or 1 if the job wrote over a chunk before it was copied. */
static int copy_chunks(struct catalog *catalog, int fd)
{
	struct buf raw = { 0 };
	int err = 0;

	for (size_t at = find_start(catalog); at < catalog->runs.count && !err; at++) {
		struct bookmark mark = run_start(&catalog->runs.items[at]);

		for (uint64_t left = catalog->runs.items[at].count; left && !err; left--) {
			raw.len = 0;
			err = catalog_read(catalog, &mark, &raw)
				      ? write_all(fd, catalog->stored.data, catalog->stored.len)
				      : 1;
		}
	}
	buf_free(&raw);
	return err;
}

/* After what was copied of the catalog, which may be NULL. */
static int append_state(struct model *now, const struct catalog *catalog, int fd)
{
	struct chunk chunk = { CHUNK_KEYFRAME, CHUNK_ROLLING, .sequence = 1,
			       .time_ns = now->time_ns };
	struct compressor compressor = { 0 };
	struct buf raw = { 0 }, packed = { 0 };
	int err;

	if (catalog && find_start(catalog) < catalog->runs.count) {
		chunk.sequence = catalog->runs.items[catalog->runs.count - 1].last.sequence + 2;
		chunk.flags = CHUNK_RESUMES | (catalog->is_rolling ? CHUNK_ROLLING : 0);
	}
	keyframe_save(now, &raw);
	chunk_put(&compressor, &packed, chunk, &raw);
	err = write_all(fd, packed.data, packed.len);
	compressor_free(&compressor);
	buf_free(&raw);
	buf_free(&packed);
	return err;
}

static int fill(int fd, struct model *now)
{
	struct catalog *catalog = extent_await(now, now->time_ns);
	struct buf preamble = { 0 };
	int err;

	preamble_put(&preamble);
	do {
		err = ftruncate(fd, 0) < 0 || lseek(fd, 0, SEEK_SET) < 0
			      ? -errno
			      : write_all(fd, preamble.data, preamble.len);
		if (!err && catalog)
			err = copy_chunks(catalog, fd);
	} while (err > 0);
	if (!err && (!catalog || !extent_reaches(catalog, now->time_ns)))
		err = append_state(now, catalog, fd);
	catalog_close(catalog);
	buf_free(&preamble);
	return err;
}

char *save_recording(struct model *now, const char *path)
{
	int fd = draft_open(path);
	int err = fd < 0 ? fd : draft_close(fd, path, fill(fd, now));

	if (err == -EEXIST)
		return xasprintf("%s exists, and is left as it is. Choose another name.", path);
	return err ? xasprintf("cannot save to %s: %s. Choose another place.", path, strerror(-err))
		   : NULL;
}
