/* Verdicts on acted jobs: many seeds, runs of seconds to a week, keyframes, folds and storms. */
#include "../unit/job.h"

#include "analysis/cause.h"
#include "store/keyframe.h"

#define BASE (UINT64_C(1) << 44)
#define SEEDS 40
#define WEEK (7 * 24 * 3600 * SECOND)

/* Sizes are in pieces, so that one script serves both modes of the allocator. */
static struct {
	uint64_t seed, next;
	int capacity, free;
	bool in_pieces;
	int cached; /* in one empty segment at cache_addr, which a retry releases */
	uint64_t cache_addr;
} card;

static struct cause cause;

static int share(int low_percent, int high_percent)
{
	int thousandths =
		low_percent * 10 + (int)random_below(&card.seed, (high_percent - low_percent) * 10);

	return MAX(card.capacity * thousandths / 1000, 1);
}

static uint64_t address_for(int pieces)
{
	uint64_t addr = card.next;

	assert_in_range(pieces, 1, card.free);
	card.next += (pieces + 1) * PIECE;
	card.free -= pieces;
	return addr;
}

static uint64_t take_tensor(int pieces)
{
	uint64_t addr = address_for(pieces);

	if (card.in_pieces) {
		job_create_pieces(addr, pieces);
		job_map_pieces(addr, pieces);
		job_block(SOURCE_PTA, addr, pieces * PIECE);
	} else {
		job_tensor(addr, pieces * PIECE, pieces * PIECE);
	}
	return addr;
}

static uint64_t take_cache(int pieces)
{
	uint64_t addr = take_tensor(pieces);

	job_block_free(SOURCE_PTA, addr);
	return addr;
}

static void attempt(int pieces)
{
	job_sample(card.capacity * PIECE, card.free * PIECE);
	if (!card.in_pieces) {
		job_malloc_fails(pieces * PIECE);
		job_malloc_fails(pieces * PIECE);
		return;
	}
	job_create_pieces(card.next, card.free);
	job_create_fails(PIECE);
	job_roll_back_pieces(card.next, card.free);
}

static void release_cache(void)
{
	if (card.cached && card.in_pieces)
		job_unmap_pieces(card.cache_addr, card.cached);
	else if (card.cached)
		job_free(card.cache_addr);
	card.free += card.cached;
	card.cached = 0;
}

static void refuse(int pieces, int limit)
{
	job_event(RECORD_REFUSAL, (struct event){ .size = pieces * PIECE,
						  .aux = limit * PIECE,
						  .stack = job.stack,
						  .source = SOURCE_PTA });
}

/* As torch_npu does it. */
static void run_out(int pieces)
{
	job.stack = job_line(99);
	attempt(pieces);
	release_cache();
	attempt(pieces);
	refuse(pieces, 0);
}

/* A loop of five seconds to a week, which keeps so many pieces in all. */
static void work(int kept)
{
	int rounds = kept ? MIN(kept, 150) : 20 + (int)random_below(&card.seed, 100);
	uint64_t round_ns = (WEEK >> random_below(&card.seed, 18)) / rounds;
	bool has_steps = random_below(&card.seed, 2);
	uint32_t busy = job_line(20), keeping = job_line(21);

	job.stack = busy;
	card.cached = share(1, 8);
	card.cache_addr = take_cache(card.cached);
	for (int round = 1; round <= rounds; round++) {
		if (has_steps)
			job_event(RECORD_PHASE_BEGIN, (struct event){ .addr = 1, .aux = round });
		job.stack = busy;
		job_block(SOURCE_PTA, card.cache_addr,
			  (1 + random_below(&card.seed, card.cached)) * PIECE);
		job_wait(round_ns / 2 + random_below(&card.seed, round_ns));
		job.stack = keeping;
		if (kept)
			take_tensor(kept * round / rounds - kept * (round - 1) / rounds);
		job_block_free(SOURCE_PTA, card.cache_addr);
		if (has_steps)
			job_event(RECORD_PHASE_END, (struct event){ .addr = 1 });
	}
}

static void pin_segments(int pieces)
{
	int each = card.in_pieces ? 1 : share(1, 2);

	job.stack = job_line(30);
	for (; pieces >= each; pieces -= each)
		job_block(SOURCE_PTA, take_cache(each), 2 * MIB);
}

static void set_up(uint64_t seed)
{
	job_restart();
	card = (__typeof__(card)){ seed, BASE, .in_pieces = seed % 2 };
	card.free = card.capacity = 400 << random_below(&card.seed, 4);
	job_sample(card.capacity * PIECE, card.free * PIECE);
}

/* Each lesser trouble is there too, short of the share that would make it the cause. */
static int plant(enum cause_id id)
{
	int planted = share(25, 45), spare = share(10, 14), outside = share(0, 8);

	card.free -= id == CAUSE_OTHER_PROCESS ? planted : share(0, 8);
	outside = id == CAUSE_OUTSIDE_POOL ? planted : outside;
	job.stack = job_line(1);
	job_malloc(MODULE_HCCL, address_for(outside), outside * PIECE);
	job.stack = job_line(2);
	if (id == CAUSE_FRAGMENTATION)
		pin_segments(planted);
	job.process = id == CAUSE_IDLE_CACHE ? 2 : 1;
	if (id == CAUSE_IDLE_CACHE || id == CAUSE_CACHED_UNUSABLE)
		take_cache(planted);
	job.process = 1;
	job.stack = job_line(3);
	take_tensor(card.free - spare - (id == CAUSE_GROWTH ? planted : 0));
	work(id == CAUSE_GROWTH ? planted : 0);
	return id == CAUSE_HUGE_REQUEST ? share(50, 200) : card.free + card.cached + share(0, 8);
}

static const struct incident *last_incident(const struct model *model)
{
	assert_true(model->incidents.count);
	return &model->incidents.items[model->incidents.count - 1];
}

static void judge(const struct model *model)
{
	struct site_cache sites = { 0 };

	cause_free(&cause);
	cause_find(&cause, &sites, model, last_incident(model));
	site_cache_free(&sites);
}

static char *whole_verdict(const struct model *model)
{
	const struct incident *incident = last_incident(model);
	struct site_cache sites = { 0 };
	struct buf text = { 0 };

	judge(model);
	buf_printf(&text, "%s %s", cause.verdict, cause.detail ? cause.detail : "");
	vec_each(tip, &cause.advice)
		buf_puts(&text, *tip);
	vec_each(block, &incident->evidence.newest) {
		struct notable_block notable = cause_block(&sites, model, incident, block);

		holder_put_line(&text, model, &notable.holder);
	}
	site_cache_free(&sites);
	return buf_text(&text);
}

static void reload(void)
{
	struct buf bytes = { 0 };

	keyframe_save(job.model, &bytes);
	model_free(job.model);
	job.model = keyframe_load(bytes.data, bytes.len);
	assert_non_null(job.model);
	buf_free(&bytes);
}

/* Leaves a tally that a fold removes, so that all later ones get new ids. */
static void pass_through(void)
{
	job.stack = job_line(1000);
	job_malloc(MODULE_HCCL, BASE / 2, 1);
	job_free(BASE / 2);
}

static void check_that_the_verdict_lasts(void)
{
	char *before = whole_verdict(job.model), *after;
	size_t tallies = job.model->tallies.all.count;

	job_end_process();
	job_wait(WEEK);
	job_event(RECORD_FOLD, (struct event){ 0 });
	assert_true(job.model->tallies.all.count <= tallies);
	reload();
	after = whole_verdict(job.model);
	assert_string_equal(after, before);
	free(before);
	free(after);
}

TEST(every_cause_is_found_over_seeds_and_outlives_folds_and_keyframes)
{
	int wrong = 0, count = 0;

	for (enum cause_id id = CAUSE_LIMIT; id < CAUSE_COUNT; id++) {
		for (uint64_t seed = 0; seed < SEEDS; seed++, count++) {
			int request;

			set_up(id * 1000 + seed);
			pass_through();
			request = plant(id);
			if (id == CAUSE_LIMIT) {
				release_cache();
				refuse(share(1, 5), share(50, 60));
			} else {
				run_out(request);
			}
			judge(job.model);
			if (cause.id != id) {
				print_message("%s, seed %d: %s\n", cause_name(id), (int)seed,
					      cause.verdict);
				assert_false(cause.is_certain);
				wrong++;
			}
			check_that_the_verdict_lasts();
		}
	}
	print_message("%d of %d right\n", count - wrong, count);
	assert_in_range(wrong, 0, count / 20);
}

static void set_up_plainly(void)
{
	set_up(0);
	card.free = card.capacity = 1000;
	job.stack = job_line(1);
}

static bool advises(const char *words)
{
	vec_each(tip, &cause.advice)
		if (strstr(*tip, words))
			return true;
	return false;
}

TEST(the_most_bytes_win_and_the_next_is_the_second_factor)
{
	for (int outside = 250; outside <= 350; outside += 100) {
		set_up_plainly();
		card.free -= 300;
		job_malloc(MODULE_HCCL, address_for(outside), outside * PIECE);
		take_tensor(card.free);
		run_out(10);
		judge(job.model);
		assert_int_equal(cause.id,
				 outside > 300 ? CAUSE_OUTSIDE_POOL : CAUSE_OTHER_PROCESS);
		assert_int_equal(cause.second,
				 outside > 300 ? CAUSE_OTHER_PROCESS : CAUSE_OUTSIDE_POOL);
		assert_true(advises("HCCL_BUFFSIZE") && advises("npu-smi"));
	}
}

TEST(what_would_not_cover_the_shortfall_is_only_a_second_factor)
{
	set_up_plainly();
	card.free -= 250;
	take_tensor(card.free);
	run_out(300);
	judge(job.model);
	assert_int_equal(cause.id, CAUSE_DOES_NOT_FIT);
	assert_int_equal(cause.second, CAUSE_OTHER_PROCESS);
	assert_int_equal(cause.shortfall, 300 * PIECE);
}

TEST(a_stranger_that_the_driver_lists_is_named)
{
	set_up_plainly();
	card.free -= 512;
	job_event(RECORD_OTHERS, (struct event){ .size = 10 * GIB, .aux = 1 });
	job_event(RECORD_STRANGER,
		  (struct event){ .addr = 77,
				  .size = 10 * GIB,
				  .stack = job_string("/usr/bin/python3 /srv/serve.py -v") });
	take_tensor(card.free);
	run_out(10);
	judge(job.model);
	assert_int_equal(cause.id, CAUSE_OTHER_PROCESS);
	assert_string_equal(cause.detail, "Pid 77 (python3 serve.py -v) holds 10.0 GiB.");
}

TEST(a_little_cache_is_not_fragmentation_though_it_would_cover)
{
	set_up_plainly();
	for (int i = 0; i < 5; i++)
		job_block(SOURCE_PTA, take_cache(1), 2 * MIB);
	take_tensor(card.free);
	run_out(2);
	judge(job.model);
	assert_true(cause.cached > cause.shortfall);
	assert_int_equal(cause.id, CAUSE_DOES_NOT_FIT);
	assert_false(advises("expandable"));
}

TEST(slivers_that_rounding_leaves_are_not_fragmentation)
{
	set_up_plainly();
	while (card.free)
		job_block(SOURCE_PTA, take_cache(1), PIECE - 3 * MIB / 2);
	run_out(2);
	judge(job.model);
	assert_int_equal(cause.cached, 1500 * MIB);
	assert_int_equal(cause.id, CAUSE_DOES_NOT_FIT);
	assert_non_null(strstr(cause.verdict, "in gaps of at most 1.5 MiB"));
}

TEST(a_limit_that_was_not_reached_is_not_blamed)
{
	set_up_plainly();
	card.free -= 500;
	take_tensor(card.free);
	attempt(10);
	refuse(10, 900);
	judge(job.model);
	assert_int_equal(job.model->incidents.count, 1);
	assert_int_equal(cause.id, CAUSE_OTHER_PROCESS);
}

TEST(a_retry_that_follows_a_long_silence_still_corrects_the_figures)
{
	set_up_plainly();
	card.cache_addr = take_cache(card.cached = 100);
	take_tensor(card.free);
	attempt(150);
	job_wait(5 * SECOND);
	release_cache();
	attempt(150);
	judge(job.model);
	assert_int_equal(cause.id, CAUSE_DOES_NOT_FIT);
	assert_int_equal(cause.released, 100 * PIECE);
}

TEST(pieces_that_come_slowly_are_not_growth)
{
	set_up_plainly();
	take_tensor(700);
	job_sample(card.capacity * PIECE, card.free * PIECE);
	job.stack = job_line(2);
	for (int i = 0; i < card.free; i++) {
		job_create_pieces(card.next + i * PIECE, 1);
		job_wait(10 * MILLISECOND);
	}
	job_create_fails(PIECE);
	job_roll_back_pieces(card.next, card.free);
	refuse(350, 0);
	judge(job.model);
	assert_int_equal(cause.id, CAUSE_DOES_NOT_FIT);
}

TEST(a_request_that_recovered_is_judged_by_its_first_failure)
{
	set_up_plainly();
	for (int i = 0; i < 10; i++)
		take_cache(30);
	take_tensor(card.free);
	attempt(50);
	job_free(BASE);
	job_free(BASE + 31 * PIECE);
	job_malloc_fails(50 * PIECE);
	job_tensor(BASE, 50 * PIECE, 50 * PIECE);
	judge(job.model);
	assert_int_equal(last_incident(job.model)->verdict, VERDICT_RECOVERED);
	assert_int_equal(cause.id, CAUSE_FRAGMENTATION);
	assert_int_equal(cause.cached, 300 * PIECE);
	assert_int_equal(cause.largest_gap, 30 * PIECE);
}

#define CRUMBS 10000
#define STORM 20000

/* 100 segments of 100 MiB, each with 100 blocks of 1 KiB, one at the start of every MiB. */
static size_t weather_a_storm(void)
{
	size_t studies = 0;

	set_up_plainly();
	pass_through();
	job.stack = job_line(5);
	for (int segment = 0; segment < CRUMBS / 100; segment++) {
		uint64_t addr = take_cache(5);

		for (int i = 0; i < 100; i++)
			job_block(SOURCE_PTA, addr + i * MIB, KIB);
	}
	job.stack = job_line(6);
	take_tensor(card.free);
	for (int i = 0; i < STORM; i++) {
		job_malloc_fails(PIECE);
		job_tensor(BASE / 4, PIECE, PIECE);
		studies += last_incident(job.model)->evidence.studied_ns != 0;
		job_block_free(SOURCE_PTA, BASE / 4);
		job_free(BASE / 4);
	}
	assert_int_equal(job.model->verdicts[VERDICT_RECOVERED], STORM);
	return studies;
}

TEST(a_storm_of_retries_seldom_goes_through_the_blocks_yet_the_last_failure_is_exact)
{
	uint64_t largest = BASE + CRUMBS / 100 * 6 * PIECE;
	const struct incident *incident;

	assert_in_range(weather_a_storm(), 1, STORM / 200);
	attempt(10);
	assert_true(last_incident(job.model)->evidence.awaits_blocks);
	/* Before it is known to have failed, another thread frees the largest block, and takes one.
	 */
	job.tid = 2;
	job_block_free(SOURCE_PTA, largest);
	job_block(SOURCE_PTA, largest, 500 * PIECE);
	job_block_free(SOURCE_PTA, BASE + MIB);
	job_event(RECORD_FOLD, (struct event){ 0 });
	reload();
	job_wait(2 * SECOND);
	incident = last_incident(job.model);
	assert_int_equal(incident->verdict, VERDICT_FAILED);
	assert_int_equal(incident->moment.blocks.count, CRUMBS + 1 + CRUMBS / 100 + 1);
	assert_int_equal(incident->evidence.largest.items[0].addr, largest);
	assert_true(incident->evidence.largest.items[0].time_ns < incident->first.time_ns);
	judge(job.model);
	assert_int_equal(cause.id, CAUSE_FRAGMENTATION);
	assert_true(cause.is_certain);
	assert_non_null(strstr(cause.verdict, "largest gap is at most"));
	assert_non_null(strstr(cause.detail, "from infer.py:5 serve keep 100 segments"));
}

TEST(after_a_storm_the_gaps_are_measured_before_the_job_unwinds)
{
	weather_a_storm();
	attempt(10);
	for (int i = 0; i < 100; i++)
		job_block_free(SOURCE_PTA, BASE + i * MIB);
	job_end_process();
	judge(job.model);
	assert_int_equal(cause.largest_gap, MIB - KIB);
	assert_non_null(strstr(cause.detail, "10,000 blocks"));
}

TEST(a_kill_with_no_limit_blames_whoever_filled_the_host)
{
	for (int64_t rss = 10 * GIB; rss <= 60 * GIB; rss += 50 * GIB) {
		job_restart();
		job.device = DEVICE_HOST;
		job_sample(64 * GIB, GIB);
		job_event(RECORD_RSS, (struct event){ .size = rss, .aux = rss });
		job_event(RECORD_REFUSAL, (struct event){ .flags = REFUSAL_KILL });
		judge(job.model);
		assert_int_equal(cause.id,
				 rss < 32 * GIB ? CAUSE_OTHER_PROCESS : CAUSE_DOES_NOT_FIT);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(every_cause_is_found_over_seeds_and_outlives_folds_and_keyframes),
		job_test(the_most_bytes_win_and_the_next_is_the_second_factor),
		job_test(what_would_not_cover_the_shortfall_is_only_a_second_factor),
		job_test(a_stranger_that_the_driver_lists_is_named),
		job_test(a_little_cache_is_not_fragmentation_though_it_would_cover),
		job_test(slivers_that_rounding_leaves_are_not_fragmentation),
		job_test(a_limit_that_was_not_reached_is_not_blamed),
		job_test(a_retry_that_follows_a_long_silence_still_corrects_the_figures),
		job_test(pieces_that_come_slowly_are_not_growth),
		job_test(a_request_that_recovered_is_judged_by_its_first_failure),
		job_test(
			a_storm_of_retries_seldom_goes_through_the_blocks_yet_the_last_failure_is_exact),
		job_test(after_a_storm_the_gaps_are_measured_before_the_job_unwinds),
		job_test(a_kill_with_no_limit_blames_whoever_filled_the_host),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	cause_free(&cause);
	return failed;
}
