/* A pool's map, against a picture of the same memory that has one cell for each MiB. */
#include "../unit/job.h"

#include "analysis/gaps.h"

#define BASE (UINT64_C(1) << 44)
#define PIECE_CELLS 20
#define PIECES 30
#define CELLS (PIECES * PIECE_CELLS)

enum cell {
	UNMAPPED,
	FREE,
	USED
};

static enum cell cells[CELLS];
static struct gaps gaps;
static struct site_cache sites;

static void find(void)
{
	site_cache_free(&sites);
	gaps_find(&gaps, &sites, job.model, (struct pool_name){ 1, NPU0, SOURCE_PTA });
}

/* Each is made a pool's by a block that comes and goes. Plain segments adjoin too. */
static void paint_memory(uint64_t *seed, bool in_pieces)
{
	for (int piece = 0; piece < PIECES; piece++) {
		uint64_t addr = BASE + piece * PIECE;
		bool is_mapped = !piece || random_below(seed, 5);

		for (int i = 0; i < PIECE_CELLS; i++)
			cells[piece * PIECE_CELLS + i] = is_mapped ? FREE : UNMAPPED;
		if (!is_mapped)
			continue;
		if (in_pieces) {
			job_create_pieces(addr, 1);
			job_map_pieces(addr, 1);
		} else {
			job_malloc(MODULE_APP, addr, PIECE);
		}
		job_block(SOURCE_PTA, addr, PIECE);
		job_block_free(SOURCE_PTA, addr);
	}
}

static int free_run(int from, bool in_pieces)
{
	int end = from;

	while (end < CELLS && cells[end] == FREE && (in_pieces || end == from || end % PIECE_CELLS))
		end++;
	return end - from;
}

static void paint_blocks(uint64_t *seed, bool in_pieces)
{
	for (int64_t left = random_below(seed, 60); left; left--) {
		int at = (int)random_below(seed, CELLS), room = free_run(at, in_pieces);
		int size = 1 + (int)random_below(seed, MIN(room, left % 4 ? 3 : 50));

		if (!room)
			continue;
		job.stack = job_line(1 + random_below(seed, 3));
		job_block(SOURCE_PTA, BASE + at * MIB, size * MIB);
		for (int i = 0; i < size; i++)
			cells[at + i] = USED;
	}
}

static void check_stretches(void)
{
	enum cell drawn[CELLS] = { UNMAPPED };

	vec_each(segment, &gaps.carving.segments)
		for (struct stretch stretch = { 0 }; gaps_next(&gaps, segment, &stretch);)
			for (int i = 0; i < stretch.size / MIB; i++)
				drawn[(stretch.start - BASE) / MIB + i] =
					stretch.block ? USED : FREE;
	assert_memory_equal(drawn, cells, sizeof(cells));
}

static void check_totals(bool in_pieces)
{
	int64_t largest = 0, count = 0, idle = 0, pinned = 0, blamed = 0;
	struct outline outlines[SOURCE_COUNT];

	for (int at = 0, run; at < CELLS; at += MAX(run, 1)) {
		run = free_run(at, in_pieces);
		largest = MAX(largest, run * MIB);
		count += run > 0;
	}
	for (int piece = 0; piece < PIECES; piece++) {
		int spare = 0;

		for (int i = 0; i < PIECE_CELLS; i++)
			spare += cells[piece * PIECE_CELLS + i] == FREE;
		idle += spare == PIECE_CELLS ? PIECE : 0;
		pinned += spare >= PIECE_CELLS / 2 && spare < PIECE_CELLS ? spare * MIB : 0;
	}
	vec_each(pinner, &gaps.pinners.all)
		blamed += pinner->pinned;
	assert_int_equal(gaps.is_expandable, in_pieces);
	assert_int_equal(gaps.carving.largest_gap, largest);
	assert_int_equal(gaps.carving.gap_count, count);
	assert_int_equal(gaps.carving.idle, idle);
	assert_int_equal(gaps.carving.pinned, pinned);
	assert_int_equal(blamed, pinned);
	assert_in_range(gaps.pinners.all.count, 0,
			3); /* by site, although each has its own stack */

	outlines_find(outlines, model_process(job.model, 1), NPU0);
	assert_int_equal(outlines[SOURCE_PTA].idle, idle);
	assert_int_equal(outlines[SOURCE_PTA].used, gaps.carving.used);
	assert_in_range(largest, outlines[SOURCE_PTA].gap_at_least,
			outlines[SOURCE_PTA].gap_at_most);
}

TEST(the_map_agrees_with_the_picture)
{
	for (uint64_t round = 0; round < 400; round++) {
		uint64_t seed = round;

		job_restart();
		paint_memory(&seed, round % 2);
		paint_blocks(&seed, round % 2);
		find();
		check_stretches();
		check_totals(round % 2);
	}
}

TEST(a_pinned_segment_is_put_down_to_its_largest_block)
{
	struct pool_names pools = { 0 };
	struct buf text = { 0 };

	job.stack = job_line(7);
	job_tensor(BASE, 2 * MIB, GIB);
	job_tensor(BASE + GIB, 2 * MIB, GIB);
	job.stack = job_line(8);
	job_block(SOURCE_PTA, BASE + 100 * MIB, MIB);
	job_tensor(BASE + 2 * GIB, GIB - MIB, GIB);
	find();
	assert_int_equal(gaps.pinners.all.count, 1);
	pinner_put_sentence(&text, job.model, &gaps.pinners.all.items[0], false);
	assert_string_equal(buf_text(&text), "2 blocks (4.0 MiB) from infer.py:7 serve keep 2 "
					     "segments, with 2.0 GiB free, from being released.");
	gaps_list_pools(&pools, job.model, NPU0, 0);
	assert_int_equal(pools.all.count, 1);
	gaps_list_pools(&pools, job.model, NPU1, 0);
	assert_int_equal(pools.all.count, 0);
	vec_free(&pools.all);
	buf_free(&text);
}

TEST(blocks_come_by_address_from_crowded_and_sparse_segments_and_from_beyond_any)
{
	uint64_t seed = 1;

	for (int has_strays = 0; has_strays < 2; has_strays++) {
		struct carving carving = { 0 };
		size_t count = 0;

		job_restart();
		for (uint64_t segment = 1; segment <= 5; segment++) {
			if (segment != 3 || !has_strays)
				job_malloc(MODULE_APP, segment * GIB, 2 * MIB);
			for (uint64_t at = 0; at < 2 * MIB; at += 512) {
				if (random_below(&seed, segment % 2 ? 2 : 40))
					continue;
				job_block(SOURCE_PTA, segment * GIB + at, 512);
				count++;
			}
		}
		carving_find(&carving, job.model, (struct pool_name){ 1, NPU0, SOURCE_PTA },
			     UINT64_MAX);
		assert_int_equal(carving.segments.count, 5 - has_strays);
		assert_int_equal(carving.blocks.count, count);
		for (size_t i = 1; i < count; i++)
			assert_true(carving.blocks.items[i - 1].addr <
				    carving.blocks.items[i].addr);
		carving_free(&carving);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(the_map_agrees_with_the_picture),
		job_test(a_pinned_segment_is_put_down_to_its_largest_block),
		job_test(
			blocks_come_by_address_from_crowded_and_sparse_segments_and_from_beyond_any),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	gaps_free(&gaps);
	site_cache_free(&sites);
	return failed;
}
