/*
 * A recording that an earlier memtop made must open with the same figures for ever. It is of
 * `memtop demo -- --seconds 1`, and the figures are worked out from that day's example.
 */
#include "job.h"

#include "store/source.h"

#define PADDING 512 /* of each PTA block */
#define PAGE (34 * 3 * MIB + PADDING)

static char *format_1_path(void)
{
	const char *source = getenv("srcdir"); /* from `make check` */

	return xasprintf("%s/tests/recordings/format-1.memtop", source ? source : ".");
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

/* Takes over the stream. */
static void check_demo(struct stream *stream)
{
	assert_null(stream_shortfall(stream, false));
	model_free(job.model);
	job.model = stream->model;
	stream->model = NULL;
	stream_free(stream);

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

TEST(format_1_opens_from_its_last_keyframe)
{
	char *path = format_1_path(), *why = NULL;
	struct stream *stream = source_read_recording(path, &why);

	free(path);
	assert_non_null(stream);
	check_demo(stream);
}

TEST(format_1_gives_the_same_figures_from_its_events)
{
	struct stream *stream = stream_new();
	char *path = format_1_path();
	struct buf bytes = { 0 };

	assert_int_equal(buf_read_file(&bytes, path, MIB), 0);
	assert_int_equal(stream_feed(stream, bytes.data, bytes.len), STREAM_OK);
	free(path);
	buf_free(&bytes);
	assert_int_equal(stream->keyframes_loaded, 0);
	check_demo(stream);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(format_1_opens_from_its_last_keyframe),
		job_test(format_1_gives_the_same_figures_from_its_events),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
