#include "collector/tenancy.h"

#include "unit.h"

#define NO_ANSWER (-1)
#define LIST(type, ...) ((const type[]){ __VA_ARGS__, { 0 } })
#define TENANTS(...) LIST(struct row, __VA_ARGS__)
#define STAKES(...) LIST(struct stake, __VA_ARGS__)
#define NO_STAKES ((const struct stake[]){ { 0 } })

struct row {
	pid_t pid;
	int64_t bytes;
	enum namesake namesake;
};

static struct tenancy tenancy;
static uint64_t now_ns;
static bool is_busy;

/* One reading, a second after the last. Returns the strangers' bytes. */
static int64_t others(const struct row *rows, const struct stake *stakes)
{
	struct reading reading = { 0 };
	enum namesake namesakes[MAX_TENANTS];
	struct census census = { &reading, namesakes, stakes, 0, !is_busy, now_ns += SECOND };
	bool is_stranger[MAX_TENANTS];
	int64_t bytes = 0;

	for (; rows->pid; rows++) {
		namesakes[reading.tenant_count] = rows->namesake;
		reading.tenants[reading.tenant_count++] = (struct tenant){ rows->pid, rows->bytes };
	}
	while (stakes[census.stake_count].process)
		census.stake_count++;
	if (tenancy_judge(&tenancy, &census, is_stranger) == TENANCY_UNKNOWN)
		return NO_ANSWER;
	for (size_t i = 0; i < reading.tenant_count; i++)
		bytes += is_stranger[i] ? reading.tenants[i].bytes : 0;
	return bytes;
}

static int64_t others_in_the_end(const struct row *rows, const struct stake *stakes)
{
	others(rows, stakes);
	now_ns += PROBATION_NS;
	return others(rows, stakes);
}

static int reset(void **state)
{
	(void)state;
	tenancy_free(&tenancy);
	is_busy = false;
	return 0;
}

TEST(pids_that_all_have_namesakes_are_believed_at_once)
{
	assert_int_equal(others(TENANTS({ 7, GIB, NAMESAKE_JOB }, { 9, 5, NAMESAKE_STRANGER }),
				STAKES({ 1, 7, GIB })),
			 5);
}

TEST(a_job_that_is_alone_is_known_by_count)
{
	assert_int_equal(
		others(TENANTS({ 900, GIB }, { 901, GIB }), STAKES({ 1, 7, GIB }, { 2, 8, GIB })),
		0);
}

TEST(a_newcomer_is_a_stranger_only_after_its_probation)
{
	others(TENANTS({ 900, GIB }), STAKES({ 1, 7, GIB }));
	assert_int_equal(others(TENANTS({ 900, GIB }, { 901, 5 }), STAKES({ 1, 7, GIB })),
			 NO_ANSWER);
	assert_int_equal(
		others_in_the_end(TENANTS({ 900, GIB }, { 901, 5 }), STAKES({ 1, 7, GIB })), 5);
}

TEST(a_rank_that_opens_the_device_before_it_allocates_is_no_stranger)
{
	others(TENANTS({ 900, GIB }), STAKES({ 1, 7, GIB }));
	assert_int_equal(others(TENANTS({ 900, GIB }, { 901, 5 }), STAKES({ 1, 7, GIB })),
			 NO_ANSWER);
	assert_int_equal(
		others(TENANTS({ 900, GIB }, { 901, GIB }), STAKES({ 1, 7, GIB }, { 2, 8, GIB })),
		0);
}

TEST(a_stranger_with_our_pid_and_our_size_is_told_only_by_growth)
{
	assert_int_equal(others_in_the_end(TENANTS({ 7, GIB, NAMESAKE_JOB }, { 900, GIB }),
					   STAKES({ 1, 7, GIB })),
			 NO_ANSWER);
	assert_int_equal(others(TENANTS({ 7, GIB, NAMESAKE_JOB }, { 900, 2 * GIB }),
				STAKES({ 1, 7, 2 * GIB })),
			 GIB);
}

TEST(growth_that_both_or_neither_show_tells_nothing)
{
	others_in_the_end(TENANTS({ 900, GIB }, { 901, GIB }), STAKES({ 1, 7, GIB }));
	assert_int_equal(
		others(TENANTS({ 900, 2 * GIB }, { 901, 2 * GIB }), STAKES({ 1, 7, 2 * GIB })),
		NO_ANSWER);
	assert_int_equal(
		others(TENANTS({ 900, 2 * GIB }, { 901, 2 * GIB }), STAKES({ 1, 7, 3 * GIB })),
		NO_ANSWER);
}

TEST(nothing_is_learnt_while_the_job_is_in_the_driver)
{
	others_in_the_end(TENANTS({ 900, GIB }, { 901, GIB }), STAKES({ 1, 7, GIB }));
	is_busy = true;
	assert_int_equal(others(TENANTS({ 900, GIB }, { 901, 2 * GIB }), STAKES({ 1, 7, 2 * GIB })),
			 NO_ANSWER);
}

TEST(a_process_that_has_ended_is_no_stranger_while_the_driver_lets_it_go)
{
	others(TENANTS({ 7, GIB, NAMESAKE_JOB }, { 9, 5, NAMESAKE_STRANGER }),
	       STAKES({ 1, 7, GIB }));
	assert_int_equal(
		others_in_the_end(TENANTS({ 7, GIB }, { 9, 5, NAMESAKE_STRANGER }), NO_STAKES), 5);
}

TEST(a_list_that_lacks_one_of_the_jobs_processes_is_not_believed)
{
	assert_int_equal(
		others_in_the_end(TENANTS({ 9, 5, NAMESAKE_STRANGER }), STAKES({ 1, 7, GIB })),
		NO_ANSWER);
}

TEST(a_full_list_may_have_been_cut_short)
{
	struct row rows[MAX_TENANTS + 1] = { 0 };

	for (int i = 0; i < MAX_TENANTS; i++)
		rows[i] = (struct row){ i + 1, 1, NAMESAKE_STRANGER };
	assert_int_equal(others(rows, NO_STAKES), NO_ANSWER);
	rows[MAX_TENANTS - 1].pid = 0;
	assert_int_equal(others(rows, NO_STAKES), MAX_TENANTS - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(pids_that_all_have_namesakes_are_believed_at_once, reset),
		cmocka_unit_test_teardown(a_job_that_is_alone_is_known_by_count, reset),
		cmocka_unit_test_teardown(a_newcomer_is_a_stranger_only_after_its_probation, reset),
		cmocka_unit_test_teardown(
			a_rank_that_opens_the_device_before_it_allocates_is_no_stranger, reset),
		cmocka_unit_test_teardown(
			a_stranger_with_our_pid_and_our_size_is_told_only_by_growth, reset),
		cmocka_unit_test_teardown(growth_that_both_or_neither_show_tells_nothing, reset),
		cmocka_unit_test_teardown(nothing_is_learnt_while_the_job_is_in_the_driver, reset),
		cmocka_unit_test_teardown(
			a_process_that_has_ended_is_no_stranger_while_the_driver_lets_it_go, reset),
		cmocka_unit_test_teardown(
			a_list_that_lacks_one_of_the_jobs_processes_is_not_believed, reset),
		cmocka_unit_test_teardown(a_full_list_may_have_been_cut_short, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
