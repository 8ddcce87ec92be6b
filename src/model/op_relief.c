#include "model/op_relief.h"

#include "util/number.h"

#define SPARE_PIECES 8
#define NEAR_PIECES 8

unsigned mend_kinds(unsigned mend)
{
	unsigned all = (1u << WASTE_KIND_COUNT) - 1;

	if (mend < WASTE_KIND_COUNT)
		return 1u << mend;
	return mend == MEND_ALL ? all : all & ~(1u << WASTE_IDLE);
}

void skyline_add(struct skyline *skyline, int64_t level, uint64_t time_ns)
{
	while (skyline->crests.count &&
	       skyline->crests.items[skyline->crests.count - 1].level <= level)
		skyline->crests.count--;
	*vec_add(&skyline->crests) = (struct crest){ ++skyline->samples, level };
	if (level > skyline->peak) {
		skyline->peak = level;
		skyline->peak_ns = time_ns;
	}
}

static int64_t highest_after(const struct skyline *skyline, uint64_t sample)
{
	size_t low = 0, high = skyline->crests.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (skyline->crests.items[middle].number <= sample)
			low = middle + 1;
		else
			high = middle;
	}
	return low < skyline->crests.count ? skyline->crests.items[low].level : 0;
}

static void add_piece(struct relief *relief, uint64_t mark, int64_t level)
{
	struct piece *piece = vec_add(&relief->pieces);

	piece->mark = mark;
	piece->is_open = mark != 0;
	for (int mend = 0; mend < MEND_COUNT; mend++)
		piece->top[mend] = level + relief->spared[mend];
}

void relief_init(struct relief *relief, const struct skyline *skyline)
{
	*relief = (struct relief){ .samples = skyline->samples };
	add_piece(relief, 0, skyline->peak);
}

void relief_catch_up(struct relief *relief, const struct skyline *skyline)
{
	struct piece *last = &relief->pieces.items[relief->pieces.count - 1];
	int64_t level;

	if (relief->samples == skyline->samples)
		return;
	level = highest_after(skyline, relief->samples);
	for (int mend = 0; mend < MEND_COUNT; mend++)
		last->top[mend] = MAX(last->top[mend], level + relief->spared[mend]);
	relief->samples = skyline->samples;
}

void relief_open(struct relief *relief, const struct skyline *skyline, uint64_t mark)
{
	relief_catch_up(relief, skyline);
	add_piece(relief, mark, 0);
	relief->open++;
}

/* Nothing can start at a closed mark any more, so its piece fares like the one before. */
static void compact(struct relief *relief)
{
	struct piece *pieces = relief->pieces.items;
	int64_t spared[MEND_COUNT] = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < relief->pieces.count; i++) {
		struct piece piece = pieces[i];
		bool stays = piece.is_open || !kept;

		if (stays)
			pieces[kept++] = (struct piece){ piece.mark, piece.is_open };
		for (int mend = 0; mend < MEND_COUNT; mend++) {
			spared[mend] += piece.spared[mend];
			pieces[kept - 1].top[mend] =
				MAX(pieces[kept - 1].top[mend], piece.top[mend] - spared[mend]);
		}
	}
	relief->pieces.count = kept;
	memset(relief->spared, 0, sizeof(relief->spared));
}

static int compare_with_piece(const void *mark, const void *piece)
{
	return COMPARE(*(const uint64_t *)mark, ((const struct piece *)piece)->mark);
}

/* Most blocks are soon used again, so the search widens from the newest mark. */
static struct piece *find_piece(const struct relief *relief, uint64_t mark)
{
	struct piece *pieces = relief->pieces.items;
	size_t end = relief->pieces.count, width = MIN(end, NEAR_PIECES);

	while (width < end && pieces[end - width].mark > mark) {
		end -= width;
		width = MIN(end, width * NEAR_PIECES);
	}
	return bsearch(&mark, pieces + end - width, width, sizeof(*pieces), compare_with_piece);
}

void relief_close(struct relief *relief, const struct skyline *skyline, uint64_t mark,
		  int64_t bytes, unsigned kinds)
{
	struct piece *piece = find_piece(relief, mark);

	if (!piece || !piece->is_open)
		return;
	relief_catch_up(relief, skyline);
	piece->is_open = false;
	for (int mend = 0; mend < MEND_COUNT; mend++) {
		piece->spared[mend] = kinds & mend_kinds(mend) ? bytes : 0;
		relief->spared[mend] += piece->spared[mend];
	}
	if (relief->pieces.count > 2 * --relief->open + SPARE_PIECES)
		compact(relief);
}

void relief_peaks(struct relief *relief, const struct skyline *skyline, int64_t peaks[MEND_COUNT])
{
	relief_catch_up(relief, skyline);
	compact(relief);
	for (int mend = 0; mend < MEND_COUNT; mend++) {
		peaks[mend] = 0;
		vec_each(piece, &relief->pieces)
			peaks[mend] = MAX(peaks[mend], piece->top[mend]);
	}
}

void relief_copy(struct relief *relief, const struct relief *from)
{
	*relief = *from;
	memset(&relief->pieces, 0, sizeof(relief->pieces));
	vec_resize(&relief->pieces, from->pieces.count);
	memcpy(relief->pieces.items, from->pieces.items, from->pieces.count * sizeof(struct piece));
}
