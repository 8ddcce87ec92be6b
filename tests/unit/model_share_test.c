/* Memory that two parties have a claim to counts once. */
#include "job.h"

#define HANDLE 0x100
#define IMPORT 0x200
#define TOKEN 7

static void share_with(uint32_t importer)
{
	job_event(RECORD_HANDLE_EXPORT, (struct event){ .addr = HANDLE, .aux = TOKEN });
	job.process = importer;
	job_event(RECORD_HANDLE_IMPORT, (struct event){ .addr = IMPORT, .aux = TOKEN });
}

static void make_shared_handle(void)
{
	job_create(HANDLE, PIECE);
	job_wait(2 * SECOND);
	share_with(2);
}

TEST(an_import_outlives_its_owner_and_counts_once)
{
	make_shared_handle();
	job.process = 1;
	job_end_process();
	assert_int_equal(job_totals(SOURCE_DRIVER)->used, PIECE);
	assert_int_equal(job_totals(SOURCE_IMPORTED)->used, 0);
	job.process = 2;
	job_release(IMPORT);
	assert_int_equal(job_totals(SOURCE_DRIVER)->used, 0);
	assert_int_equal(job_totals(SOURCE_DRIVER)->peak_used, PIECE);
	assert_int_equal(job_device()->peak, PIECE);
}

static void register_host(uint64_t addr, int64_t size)
{
	job_event(RECORD_HOST_REGISTER, (struct event){ .addr = addr, .size = size });
}

TEST(a_registered_tensor_counts_once)
{
	job.device = DEVICE_HOST;
	job_block(SOURCE_TORCH, GIB, 8 * MIB);
	register_host(GIB, 8 * MIB);
	assert_int_equal(job_totals(SOURCE_PINNED)->used, 8 * MIB);
	assert_int_equal(job_device()->peak, 8 * MIB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(an_import_outlives_its_owner_and_counts_once),
		job_test(a_registered_tensor_counts_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
