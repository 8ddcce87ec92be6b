#include "store/chunk.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "store/column_names.h"
#include "store/columns.h"
#include "util/number.h"

#define PREAMBLE_MAGIC "\x89memtop\n"
#define CHUNK_MAGIC "\x89MTC"
#define LONG_COLUMN_BYTES 512
#define CHECKED_BYTES (CHUNK_HEADER_BYTES - 4)

static void put_little(char *to, uint64_t value, int bytes)
{
	for (int i = 0; i < bytes; i++)
		to[i] = (char)(value >> 8 * i);
}

static uint64_t get_little(const char *from, int bytes)
{
	uint64_t value = 0;

	for (int i = 0; i < bytes; i++)
		value |= (uint64_t)(unsigned char)from[i] << 8 * i;
	return value;
}

/* 32-bit FNV-1a. The content has zstd's own checksum. */
static uint32_t header_checksum(const char *header)
{
	uint32_t sum = 2166136261u;

	for (int i = 0; i < CHECKED_BYTES; i++)
		sum = (sum ^ (unsigned char)header[i]) * 16777619u;
	return sum;
}

void compressor_free(struct compressor *compressor)
{
	ZSTD_freeCCtx(compressor->packer);
	ZSTD_freeDCtx(compressor->unpacker);
	*compressor = (struct compressor){ 0 };
}

void preamble_put(struct buf *out)
{
	char version[4];

	put_little(version, STREAM_VERSION, sizeof(version));
	buf_puts(out, PREAMBLE_MAGIC);
	buf_add(out, version, sizeof(version));
}

uint32_t preamble_number(const char *bytes)
{
	return get_little(bytes + 8, 4);
}

uint32_t preamble_version(const char *bytes)
{
	return memcmp(bytes, PREAMBLE_MAGIC, 8) == 0 ? preamble_number(bytes) : 0;
}

static void put_frame(struct compressor *compressor, struct buf *out, const char *raw, size_t len)
{
	size_t room = ZSTD_compressBound(len), stored;

	if (!compressor->packer) {
		compressor->packer = xcheck(ZSTD_createCCtx());
		ZSTD_CCtx_setParameter(compressor->packer, ZSTD_c_compressionLevel, 1);
		ZSTD_CCtx_setParameter(compressor->packer, ZSTD_c_checksumFlag, 1);
	}
	stored = ZSTD_compress2(compressor->packer, buf_reserve(out, room), room, raw, len);
	/* With that much room, only memory can fail. */
	xcheck(ZSTD_isError(stored) ? NULL : out);
	out->len += stored;
}

/* A long column has a frame to itself, and so a code that suits it. */
static void put_content(struct compressor *compressor, struct buf *out, const struct chunk *chunk,
			const char *raw)
{
	const char *end = raw + chunk->raw_bytes;
	struct codec columns[COLUMN_COUNT];
	bool has_columns = chunk->kind == CHUNK_EVENTS &&
			   columns_split(columns, COLUMN_COUNT, raw, chunk->raw_bytes);

	for (int i = 0; has_columns && i < COLUMN_COUNT; i++) {
		const char *start = (const char *)columns[i].at;
		size_t len = columns[i].end - columns[i].at;

		if (len < LONG_COLUMN_BYTES)
			continue;
		if (raw < start)
			put_frame(compressor, out, raw, start - raw);
		put_frame(compressor, out, start, len);
		raw = start + len;
	}
	if (raw < end)
		put_frame(compressor, out, raw, end - raw);
}

static void put_one(struct compressor *compressor, struct buf *out, const struct chunk *chunk,
		    const char *raw)
{
	size_t start = out->len, stored;
	char *header;

	buf_reserve(out, CHUNK_HEADER_BYTES);
	out->len += CHUNK_HEADER_BYTES;
	put_content(compressor, out, chunk, raw);
	header = out->data + start;
	stored = out->len - start - CHUNK_HEADER_BYTES;
	put_little(header, get_little(CHUNK_MAGIC, 4), 4);
	put_little(header + 4, chunk->kind, 2);
	put_little(header + 6, chunk->flags, 2);
	put_little(header + 8, stored, 4);
	put_little(header + 12, chunk->raw_bytes, 4);
	put_little(header + 16, chunk->sequence, 8);
	put_little(header + 24, chunk->time_ns, 8);
	put_little(header + CHECKED_BYTES, header_checksum(header), 4);
}

void chunk_put(struct compressor *compressor, struct buf *out, struct chunk chunk,
	       const struct buf *raw)
{
	size_t most = chunk.raw_bytes ? chunk.raw_bytes : CHUNK_MAX_RAW_BYTES;
	unsigned flags = chunk.flags;

	for (size_t done = 0; done < raw->len; done += chunk.raw_bytes) {
		chunk.raw_bytes = MIN(raw->len - done, most);
		chunk.flags = flags | done / most << CHUNK_PART_SHIFT | (done ? 0 : CHUNK_FIRST) |
			      (done + chunk.raw_bytes == raw->len ? CHUNK_LAST : 0);
		put_one(compressor, out, &chunk, raw->data + done);
	}
}

const char *chunk_find_magic(const char *bytes, size_t len)
{
	return memmem(bytes, len, CHUNK_MAGIC, 4);
}

bool chunk_parse_header(const char *bytes, struct chunk *chunk)
{
	if (memcmp(bytes, CHUNK_MAGIC, 4) != 0 ||
	    get_little(bytes + CHECKED_BYTES, 4) != header_checksum(bytes))
		return false;
	*chunk = (struct chunk){
		.kind = get_little(bytes + 4, 2),
		.flags = get_little(bytes + 6, 2),
		.stored_bytes = get_little(bytes + 8, 4),
		.raw_bytes = get_little(bytes + 12, 4),
		.sequence = get_little(bytes + 16, 8),
		.time_ns = get_little(bytes + 24, 8),
	};
	return chunk->raw_bytes <= CHUNK_MAX_RAW_BYTES &&
	       chunk->stored_bytes <= ZSTD_compressBound(CHUNK_MAX_RAW_BYTES);
}

bool chunk_unpack(struct compressor *compressor, const struct chunk *chunk, const char *stored,
		  struct buf *raw)
{
	if (!compressor->unpacker)
		compressor->unpacker = xcheck(ZSTD_createDCtx());
	if (ZSTD_decompressDCtx(compressor->unpacker, buf_reserve(raw, chunk->raw_bytes),
				chunk->raw_bytes, stored, chunk->stored_bytes) != chunk->raw_bytes)
		return false;
	raw->len += chunk->raw_bytes;
	return true;
}
