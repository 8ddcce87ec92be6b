#include "store/reel.h"

#include <sys/stat.h>
#include <unistd.h>

#define DISK_BLOCK_BYTES 4096

struct reel reel_make(int fd, int64_t capacity_bytes)
{
	struct stat file;
	struct reel reel = { fd, INT64_MAX, fstat(fd, &file) == 0 && S_ISREG(file.st_mode) };

	if (reel.is_file && capacity_bytes >= DISK_BLOCK_BYTES)
		reel.lap_bytes =
			capacity_bytes - capacity_bytes % DISK_BLOCK_BYTES - PREAMBLE_BYTES;
	return reel;
}

static off_t offset_of(const struct reel *reel, uint64_t place)
{
	return (off_t)(PREAMBLE_BYTES + place % reel->lap_bytes);
}

static size_t chunk_bytes(const char *header)
{
	struct chunk chunk = { 0 };

	chunk_parse_header(header, &chunk);
	return CHUNK_HEADER_BYTES + chunk.stored_bytes;
}

/* No chunk straddles a lap's end, or touches it. */
static uint64_t place_for(const struct reel *reel, uint64_t head, size_t len)
{
	uint64_t left = reel->lap_bytes - head % reel->lap_bytes;

	return len < left ? head : head + left;
}

/* Whether the chunks, written from head on, would stop short of what is at base. */
static bool fits(const struct reel *reel, const struct buf *chunks, uint64_t head, uint64_t base)
{
	for (size_t at = 0, len; at < chunks->len; at += len) {
		len = chunk_bytes(chunks->data + at);
		head = place_for(reel, head, len) + len;
	}
	return head - base < reel->lap_bytes;
}

static int write_at(const struct reel *reel, off_t offset, const char *bytes, size_t len)
{
	if (reel->is_file && lseek(reel->fd, offset, SEEK_SET) < 0)
		return -errno;
	return write_all(reel->fd, bytes, len);
}

static int put_preamble(struct reel *reel)
{
	struct buf preamble = { 0 };
	int err;

	preamble_put(&preamble);
	err = write_at(reel, 0, preamble.data, preamble.len);
	reel->has_preamble = !err;
	buf_free(&preamble);
	return err;
}

static int cut_at(const struct reel *reel, uint64_t place)
{
	return ftruncate(reel->fd, offset_of(reel, place)) < 0 ? -errno : 0;
}

static int put(struct reel *reel, const struct buf *chunks)
{
	int err = reel->has_preamble ? 0 : put_preamble(reel);
	uint64_t head = reel->head;

	for (size_t at = 0, len; at < chunks->len && !err; at += len) {
		uint64_t place;

		len = chunk_bytes(chunks->data + at);
		place = place_for(reel, head, len);
		/* What is left of the lap before would lie apart from the rest, a lap too old. */
		if (place != head)
			err = cut_at(reel, head);
		if (!err)
			err = write_at(reel, offset_of(reel, place), chunks->data + at, len);
		head = place + len;
	}
	if (!err)
		reel->head = head;
	else if (reel->is_file && reel->has_preamble && head < reel->lap_bytes &&
		 !reel->has_wrapped)
		cut_at(reel, reel->head); /* the job may need the space */
	reel->has_wrapped |= head >= reel->lap_bytes;
	return err;
}

int reel_put_events(struct reel *reel, const struct buf *chunks)
{
	int err = fits(reel, chunks, reel->head, reel->base) ? put(reel, chunks) : -REEL_TOO_SMALL;

	if (!reel->base_end)
		reel->base_end = reel->head;
	return err;
}

int reel_put_keyframe(struct reel *reel, const struct buf *chunks, bool is_last)
{
	uint64_t start;
	int err = 0;

	if (!fits(reel, chunks, reel->head, reel->base)) {
		if (fits(reel, chunks, reel->base_end, reel->base)) {
			reel->head = reel->base_end; /* gives up the events in between */
		} else if (is_last && fits(reel, chunks, 0, 0)) {
			reel->head = reel->base = reel->base_end = 0;
			err = cut_at(reel, 0);
		} else {
			return -REEL_TOO_SMALL;
		}
	}
	start = place_for(reel, reel->head, chunk_bytes(chunks->data));
	if (!err)
		err = put(reel, chunks);
	if (!err) {
		reel->base = start;
		reel->base_end = reel->head;
	}
	return err;
}
