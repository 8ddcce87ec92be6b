#include "store_file.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reports.h"
#include "store/source.h"

struct store_file file = { .fd = -1 };

static void add_to_recorder(const struct record *record, uint64_t before_ns)
{
	recorder_add(file.recorder, record, before_ns);
}

void file_create(const void *bytes, size_t len)
{
	if (file.fd >= 0)
		close(file.fd);
	file.fd = memfd_create("recording", 0);
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	assert_int_equal(write_all(file.fd, bytes, len), 0);
}

void file_record(int64_t keep_bytes)
{
	file_create("", 0);
	file.recorder = recorder_new(dup(file.fd), job.model, keep_bytes);
	job.listener = add_to_recorder;
}

void file_sync(void)
{
	assert_true(recorder_sync(file.recorder, UINT64_MAX));
}

void file_finish(void)
{
	job_event(RECORD_END, (struct event){ 0 });
	recorder_close(file.recorder);
	file.recorder = NULL;
	job.listener = NULL;
}

int64_t file_bytes(void)
{
	struct stat found;

	assert_int_equal(fstat(file.fd, &found), 0);
	return found.st_size;
}

struct buf file_content(void)
{
	struct buf content = { 0 };

	assert_int_equal(buf_read_file(&content, file.path, GIB), 0);
	return content;
}

struct seeker *file_seeker(void)
{
	char *why = NULL;
	struct seeker *seeker = seeker_open(file.path, &why);

	assert_non_null(seeker);
	return seeker;
}

struct stream *file_read(void)
{
	char *why = NULL;
	struct stream *stream = source_read_recording(file.path, &why);

	assert_non_null(stream);
	return stream;
}

void file_check(const char *shortfall)
{
	struct stream *stream = file_read();
	char *expected = reports_of(job.model), *got = reports_of(stream->model);
	const char *sentence = stream_shortfall(stream, false);

	assert_string_equal(got, expected);
	if (shortfall ? !sentence || !strstr(sentence, shortfall) : !!sentence)
		fail_msg("its shortfall is: %s", sentence ? sentence : "none");
	free(expected);
	free(got);
	stream_free(stream);
}

void file_check_refusal(const char *reason)
{
	char *why = NULL;

	assert_null(source_read_recording(file.path, &why));
	if (!strstr(why, reason))
		fail_msg("it is refused with: %s", why);
	free(why);
}

uint64_t digest_of(const struct model *model)
{
	uint64_t sum = model->events + model->incidents.count;

	vec_each(tally, &model->tallies.all)
		sum = sum * 31 + hash_bytes(&tally->value, sizeof(tally->value)) + tally->allocs;
	vec_each(device, &model->devices)
		sum = sum * 31 + device->peak + device->peak_ns;
	return sum;
}

void churn(uint64_t *seed, int slots)
{
	uint64_t slot = random_below(seed, slots), addr = (random_next(&slot) >> 24 | 1) << 6;
	const struct process *process = model_process(job.model, job.process);

	job.device = DEVICE_HOST;
	if (process && table_find(&process->blocks[SOURCE_TORCH], addr))
		job_block_free(SOURCE_TORCH, addr);
	else
		job_block(SOURCE_TORCH, addr, 1 + random_below(seed, GIB));
}
