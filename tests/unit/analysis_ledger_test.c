#include "random_job.h"

#define A (16 * GIB)
#define B (32 * GIB)

/* "label=MiB" for each row, after its depth in dots. The caller frees it. */
static char *rows_in_mib(void)
{
	struct ledger_rows rows = { 0 };
	struct buf text = { 0 };

	ledger_rows(&rows, job.model, job_ledger(), &job_device()->usage);
	vec_each(row, &rows.all)
		buf_printf(&text, "%.*s%s=%d ", (int)strlen(row->branches), "....", row->label,
			   row->bytes == UNKNOWN ? -1 : (int)(row->bytes / MIB));
	vec_free(&rows.all);
	return buf_text(&text);
}

TEST(each_byte_of_a_device_is_in_one_branch)
{
	struct event arena = { .addr = A, .size = 8 * MIB, .source = SOURCE_ATB };
	char *rows;

	job_tensor(A, 12 * MIB, 20 * MIB);
	job_event(RECORD_ARENA_BEGIN, arena);
	job_malloc(MODULE_HCCL, B, 400 * MIB);
	job_malloc(MODULE_APP, B + GIB, 6 * MIB);
	job_sample(1000 * MIB, 500 * MIB);
	rows = rows_in_mib();
	assert_string_equal(rows,
			    "HAL (driver)=426 .PTA reserved=20 ..PTA used=12 ...ATB workspace=8 "
			    "..PTA cached=8 .HCCL=400 .APP outside pools=6 unexplained=74 "
			    "free=500 ");
	free(rows);
}

TEST(free_follows_the_job_between_samples)
{
	job_malloc(MODULE_HCCL, A, 100 * MIB);
	job_sample(1000 * MIB, 850 * MIB);
	job_malloc(MODULE_HCCL, B, 200 * MIB);
	assert_int_equal(job_ledger()->unexplained, 50 * MIB);
	assert_int_equal(job_ledger()->free, 650 * MIB);
}

TEST(a_negative_remainder_is_shown_so)
{
	job_malloc(MODULE_HCCL, A, 100 * MIB);
	job_sample(1000 * MIB, 910 * MIB);
	assert_int_equal(job_ledger()->unexplained, -10 * MIB);
}

TEST(what_was_never_measured_or_no_longer_holds_is_unknown)
{
	job_malloc(MODULE_HCCL, A, 100 * MIB);
	assert_int_equal(job_ledger()->capacity, UNKNOWN);
	job_sample(1000 * MIB, UNKNOWN);
	assert_int_equal(job_ledger()->capacity, 1000 * MIB);
	assert_int_equal(job_ledger()->free, UNKNOWN);

	job_sample(1000 * MIB, 100 * MIB);
	job_malloc(MODULE_HCCL, B, 200 * MIB); /* more than was free */
	assert_int_equal(job_ledger()->free, UNKNOWN);
	job_end_process();
	assert_int_equal(job_ledger()->unexplained, UNKNOWN);
	assert_int_equal(job_ledger()->free, UNKNOWN);
}

TEST(one_process_narrows_the_figures_but_not_what_is_free)
{
	struct ledger ledger;
	struct moment now = { 0 };

	for (job.process = 1; job.process <= 2; job.process++) {
		job_record((struct record){ RECORD_PROCESS, job.process,
					    .process = { 40 + job.process } });
		job_malloc(MODULE_HCCL, A, job.process * 100 * MIB);
	}
	job_sample(1000 * MIB, 700 * MIB);
	moment_take_now(&now, job.model);
	ledger_compute(&ledger, job.model, &now, (struct scope){ .device = NPU0, .pid = 42 });
	assert_int_equal(ledger.sources[SOURCE_DRIVER].used, 200 * MIB);
	assert_int_equal(ledger.free, 700 * MIB);
	ledger_free(&ledger);
	moment_free(&now);
}

TEST(a_file_that_two_processes_map_counts_once)
{
	uint32_t path = job_string("/srv/model.safetensors");

	job.device = DEVICE_HOST;
	for (job.process = 1; job.process <= 2; job.process++)
		job_event(RECORD_MAPPED_FILE, (struct event){ .stack = path, .size = GIB });
	assert_int_equal(job_ledger()->files.count, 1);
	assert_int_equal(job_ledger()->files.items[0].mapped, GIB);
}

/* The driver's row is the sum of those just under it, and the top rows make the capacity. */
static void check_sums(void)
{
	const struct ledger *ledger = job_ledger();
	struct ledger_rows rows = { 0 };
	int64_t sums[2] = { 0 };

	ledger_rows(&rows, job.model, ledger, &job_device()->usage);
	vec_each(row, &rows.all)
		if (strlen(row->branches) < 2 && !strstr(row->label, "of these"))
			sums[strlen(row->branches)] += row->bytes;
	assert_int_equal(sums[1], random_job_figures(job.device).live[SOURCE_DRIVER]);
	if (ledger->free != UNKNOWN)
		assert_int_equal(sums[0], 64 * GIB);
	vec_free(&rows.all);
}

TEST(the_rows_add_up_throughout_a_random_job)
{
	random_job_start(1);
	for (int i = 0; i < 3000; i++) {
		random_job_act();
		if (job.device != DEVICE_HOST && model_device(job.model, job.device))
			check_sums();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(each_byte_of_a_device_is_in_one_branch),
		job_test(free_follows_the_job_between_samples),
		job_test(a_negative_remainder_is_shown_so),
		job_test(what_was_never_measured_or_no_longer_holds_is_unknown),
		job_test(one_process_narrows_the_figures_but_not_what_is_free),
		job_test(a_file_that_two_processes_map_counts_once),
		job_test(the_rows_add_up_throughout_a_random_job),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
