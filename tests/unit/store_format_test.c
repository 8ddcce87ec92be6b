/*
 * A recording that an earlier memtop made must open with the same figures for ever. Format 1's is
 * of `memtop demo -- --seconds 1`, and the figures are worked out from that day's example.
 */
#include "store_file.h"

#include "analysis/when.h"
#include "model/heap.h"
#include "model/operators.h"
#include "store/seeker.h"
#include "store/source.h"

#define PADDING 512 /* of each PTA block */
#define PAGE (34 * 3 * MIB + PADDING)

static char *sample_path(int format)
{
	const char *source = getenv("srcdir"); /* from `make check` */

	return xasprintf("%s/tests/recordings/format-%d.memtop", source ? source : ".", format);
}

static void check_holder(const struct holder *holder, const char *line, int64_t bytes)
{
	struct buf text = { 0 };

	holder_put_line(&text, job.model, holder);
	assert_string_equal(buf_text(&text), line);
	assert_int_equal(holder->amount.bytes, bytes);
	buf_free(&text);
}

static void check_last_oom(const struct incident *oom)
{
	struct site_cache cache = { 0 };
	struct holders holders = { 0 };

	assert_int_equal(oom->verdict, VERDICT_FAILED);
	assert_int_equal(oom->requested, 104 * MIB);
	assert_int_equal(job_ledger_at(&oom->moment)->capacity, 64 * GIB);
	assert_int_equal(job_ledger_at(&oom->moment)->unexplained, GIB);
	holders_find(&holders, &cache, job.model, &oom->moment, (struct scope){ .device = NPU0 });
	assert_true(holders.all.count >= 2);
	/* 27 chats of 12 tokens, and 16 layers of four tensors with 48 MiB for each of 34 heads. */
	check_holder(&holders.all.items[0], "llm_server.py:86 grow_cache", 27 * 12 * PAGE);
	check_holder(&holders.all.items[1], "llm_server.py:63 load_model",
		     16 * (48 * 34 * MIB + 4 * PADDING));
	vec_free(&holders.all);
	site_cache_free(&cache);
}

static void adopt(struct stream *stream)
{
	assert_null(stream_shortfall(stream, false));
	model_free(job.model);
	job.model = stream->model;
	stream->model = NULL;
	stream_free(stream);
}

static void check_demo(struct stream *stream)
{
	adopt(stream);
	assert_string_equal(model_string(job.model, job.model->job.label), "simulated");
	assert_int_equal(job.model->exit.code, 1);
	assert_int_equal(job.model->incidents.count, 2);
	assert_int_equal(job.model->incidents.items[0].verdict, VERDICT_RECOVERED);
	assert_int_equal(job.model->incidents.items[0].requested, 13 * GIB + 2 * MIB);
	check_last_oom(&job.model->incidents.items[1]);
	job.device = DEVICE_HOST;
	assert_int_equal(job_device()->peak, (16 + 32) * MIB);
	assert_int_equal(job_curve(SERIES_RESERVED).high, (16 + 32) * MIB);
}

static struct stream *from_last_keyframe(int format)
{
	char *path = sample_path(format), *why = NULL;
	struct stream *stream = source_read_recording(path, &why);

	free(path);
	assert_non_null(stream);
	return stream;
}

static struct stream *from_events(int format)
{
	struct stream *stream = stream_new();
	char *path = sample_path(format);
	struct buf bytes = { 0 };

	assert_int_equal(buf_read_file(&bytes, path, MIB), 0);
	assert_int_equal(stream_feed(stream, bytes.data, bytes.len), STREAM_OK);
	free(path);
	buf_free(&bytes);
	assert_int_equal(stream->keyframes_loaded, 0);
	return stream;
}

TEST(format_1_opens_from_its_last_keyframe)
{
	check_demo(from_last_keyframe(1));
}

TEST(format_1_gives_the_same_figures_from_its_events)
{
	check_demo(from_events(1));
}

/*
 * A flight recorder that has wrapped around. The job takes 8 GiB for a tensor, makes the snapshot
 * "loaded", fails to get 99 GiB, and then takes 1 MiB more from the driver in each of 40 steps.
 */
TEST(format_2_opens_with_its_newest_steps_and_all_that_outlives_them)
{
	char *path = sample_path(2), *why = NULL;
	struct seeker *seeker = seeker_open(path, &why);
	struct stream *stream = seeker ? seeker_read_all(seeker, &why) : NULL;
	struct moment moment = { 0 };
	struct when when;

	assert_non_null(stream);
	assert_non_null(strstr(stream_shortfall(stream, false), "no longer kept"));
	assert_int_equal(stream->model->exit.code, 1);
	assert_int_equal(stream->model->incidents.items[0].requested, 99 * GIB);
	assert_int_equal(model_device(stream->model, NPU0)->peak, 8 * GIB + 40 * MIB);
	assert_true(when_parse("mark:loaded", &when));
	assert_null(when_resolve(&when, stream->model, &moment));
	assert_false(when.must_seek);

	for (uint32_t number = 1; number <= 40; number++) {
		uint64_t end_ns = timeline_step(&stream->model->timeline, number)->end_ns;
		const struct device *device;

		if (seeker_seek(seeker, end_ns) != SEEK_DONE) {
			assert_in_range(number, 1, 29);
			continue;
		}
		device = model_device(seeker_model(seeker), NPU0);
		assert_int_equal(device->usage.sources[SOURCE_DRIVER].used, 8 * GIB + number * MIB);
	}
	moment_free(&moment);
	stream_free(stream);
	seeker_close(seeker);
	free(path);
}

static void check_largest(const struct moment *moment, struct scope scope, const char *line,
			  int64_t bytes)
{
	struct site_cache cache = { 0 };
	struct holders holders = { 0 };

	holders_find(&holders, &cache, job.model, moment, scope);
	assert_true(holders.all.count);
	check_holder(&holders.all.items[0], line, bytes);
	vec_free(&holders.all);
	site_cache_free(&cache);
}

/*
 * Under --heap and --ops. At its snapshot the job holds 64 MiB and a stream-ordered 3 MiB on a GPU,
 * and 5 MiB on the heap. It has freed a GiB, and has run one ATB operation in each of three steps.
 */
static void check_format_3(struct stream *stream)
{
	struct moment moment = { 0 };
	const struct op_stats *stats = NULL;
	struct when when;
	int64_t calls = 0;

	adopt(stream);
	assert_true(when_parse("mark:end", &when));
	assert_null(when_resolve(&when, job.model, &moment));
	job.device = device_id(DEVICE_KIND_CUDA, 1);
	assert_int_equal(job_device()->peak, GIB + 67 * MIB);
	assert_int_equal(job_ledger_at(&moment)->sources[SOURCE_STREAM_ORDERED].used, 3 * MIB);
	check_largest(&moment, (struct scope){ job.device }, "job.py:13 <module>", 64 * MIB);
	check_largest(&moment, (struct scope){ DEVICE_HOST }, "job.py:16 <module>", 5 * MIB);
	assert_true(model_samples_heap(job.model));
	assert_non_null(job.model->operators);
	while ((stats = table_next(&job.model->operators->stats, stats)))
		if (strcmp(model_string(job.model, stats->name), "RmsNorm") == 0)
			calls += stats->calls;
	assert_int_equal(calls, 3);
	moment_free(&moment);
}

TEST(format_3_opens_from_its_last_keyframe_and_from_its_events)
{
	check_format_3(from_last_keyframe(3));
	check_format_3(from_events(3));
}

static void add_up(const struct block *block, void *sum)
{
	*(uint64_t *)sum += hash_bytes(block, sizeof(*block));
}

static uint64_t digest_with_blocks(const struct model *model)
{
	uint64_t sum = digest_of(model);

	vec_each(process, &model->processes)
		process_each_block(process, add_up, &sum);
	return sum;
}

/* It has the records of format 3's, and a further keyframe at the snapshot. */
TEST(format_4_opens_from_each_keyframe_and_from_its_events)
{
	struct seeker *seekers[2];

	check_format_3(from_last_keyframe(4));
	check_format_3(from_events(4));
	for (int i = 0; i < 2; i++) {
		char *path = sample_path(3 + i), *why = NULL;

		seekers[i] = seeker_open(path, &why);
		free(path);
		assert_non_null(seekers[i]);
		assert_int_equal(seeker_seek(seekers[i], job.model->timeline.marks.items->time_ns),
				 SEEK_DONE);
	}
	assert_int_equal(digest_with_blocks(seeker_model(seekers[1])),
			 digest_with_blocks(seeker_model(seekers[0])));
	seeker_close(seekers[0]);
	seeker_close(seekers[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(format_1_opens_from_its_last_keyframe),
		job_test(format_1_gives_the_same_figures_from_its_events),
		job_test(format_2_opens_with_its_newest_steps_and_all_that_outlives_them),
		job_test(format_3_opens_from_its_last_keyframe_and_from_its_events),
		job_test(format_4_opens_from_each_keyframe_and_from_its_events),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
