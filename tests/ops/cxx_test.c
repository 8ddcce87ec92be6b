/* C returns a large struct where C++ returns any object, so it can stand in for C++ here. */
#include "hook/ops/cxx.h"

#include "../unit/unit.h"

struct object {
	const void *words[4];
};

static const void *heard;

__attribute__((used)) void cxx_test_listen(const void *argument);

void cxx_test_listen(const void *argument)
{
	heard = argument;
}

static struct object method(const void *self)
{
	return (struct object){ { NULL, NULL, NULL, self } };
}

CXX_CALLER(call);
CXX_CALLBACK(callback, cxx_test_listen);

static void a_method_writes_its_result_where_it_is_told(void **state)
{
	struct object result = { { state } };
	void *volatile unknown = (void *)method; /* as one that dlsym() gives */

	call(&result, &heard, unknown);
	assert_null(result.words[0]);
	assert_ptr_equal(result.words[3], &heard);
}

static void a_callback_hears_its_argument_and_returns_null(void **state)
{
	struct object (*volatile function)(const void *) = (void *)callback;

	assert_null(function(state).words[0]);
	assert_ptr_equal(heard, state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_method_writes_its_result_where_it_is_told),
		cmocka_unit_test(a_callback_hears_its_argument_and_returns_null),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
