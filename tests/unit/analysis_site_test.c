/* Which line a stack is filed under. */
#include "job.h"

#define PACKAGES "/venv/lib/python3.12/site-packages/"
#define STANDARD "/usr/lib/python3.12/"
#define TRACE(...) job_trace((uint32_t[]){ __VA_ARGS__, 0 })
#define PY job_python_frame
#define NATIVE job_native_frame

static void check_site(struct stack stack, const char *expected)
{
	struct site_cache cache = { 0 };
	struct site site = site_of(&cache, &job.model->defs, job_stack(stack));
	struct buf text = { 0 };

	site_put_line(&text, &job.model->defs, site);
	site_put_calls(&text, &job.model->defs, site, " > ");
	assert_string_equal(buf_text(&text), expected);
	buf_free(&text);
	site_cache_free(&cache);
}

TEST(it_is_the_innermost_line_of_the_users_with_what_that_called)
{
	struct stack stack = {
		.python = TRACE(PY(PACKAGES "transformers/cache_utils.py", "update", 120),
				PY(PACKAGES "torch/nn/modules/module.py", "_call_impl", 1700),
				PY(PACKAGES "transformers/generation/utils.py", "generate", 2500),
				PY(PACKAGES "torch/utils/_contextlib.py", "decorate_context", 116),
				PY("/srv/infer.py", "answer", 27),
				PY("/srv/infer.py", "<module>", 34)),
		.native = TRACE(NATIVE("libtorch_cpu.so", "at::_ops::empty::call(long)"),
				NATIVE("libtorch_cpu.so", "at::_ops::cat::call(long)"),
				NATIVE("python3.12", "_PyEval_EvalFrameDefault"),
				NATIVE("libtorch_cpu.so", "at::_ops::checkpoint::call(long)")),
	};

	check_site(stack, "infer.py:27 answer > generate > update > aten::cat");
}

TEST(with_native_stacks_alone_it_is_the_operator_and_not_the_allocator)
{
	uint32_t linear = NATIVE("libtorch_cpu.so", "at::_ops::linear::call(long)");
	struct stack stack = { .native = TRACE(NATIVE("libtorch_npu.so", ""), linear) };
	struct site_cache cache = { 0 };

	assert_int_equal(site_of(&cache, &job.model->defs, job_stack(stack)).frame, linear);
	site_cache_free(&cache);
}

TEST(a_worker_with_no_line_of_the_users_goes_under_the_line_that_started_it)
{
	uint32_t worker = TRACE(PY(PACKAGES "transformers/loading.py", "materialize", 9),
				PY(STANDARD "threading.py", "run", 1012));
	uint32_t starter = job_stack((struct stack){
		.python = TRACE(PY(STANDARD "threading.py", "start", 994),
				PY(PACKAGES "transformers/model.py", "from_pretrained", 4),
				PY("/srv/infer.py", "main", 22)) });
	uint32_t between = job_stack((struct stack){ .python = worker, .origin = starter });

	check_site((struct stack){ .python = worker, .origin = between },
		   "infer.py:22 main > from_pretrained > (worker thread) > materialize");
	check_site((struct stack){ TRACE(PY("/srv/load.py", "read", 5)), .origin = starter },
		   "load.py:5 read");
}

TEST(without_a_line_of_the_users_it_is_the_best_there_is)
{
	uint32_t engine = PY(PACKAGES "vllm/worker.py", "init_cache", 300);

	check_site((struct stack){ TRACE(engine, PY("/venv/bin/vllm", "<module>", 8)) },
		   "vllm:8 <module> > init_cache");
	check_site((struct stack){ TRACE(engine, PY("<frozen runpy>", "_run_code", 88)) },
		   "worker.py:300 init_cache");
	check_site((struct stack){ .native = TRACE(NATIVE("/cann/libruntime.so", "rtMalloc"),
						   NATIVE("/cann/libascendcl.so", "aclrtMalloc"),
						   NATIVE("/srv/server", "Cache::grow(int)"),
						   NATIVE("/srv/server", "main")) },
		   "server Cache::grow > aclrtMalloc");
	check_site((struct stack){ 0 }, "(no stack)");
}

TEST(a_comprehension_goes_by_the_function_that_has_its_line)
{
	uint32_t zeros = PY(PACKAGES "numpy/numeric.py", "zeros", 9);
	uint32_t list = PY("/srv/infer.py", "<listcomp>", 5);

	check_site((struct stack){ TRACE(zeros, list, list, PY("/srv/infer.py", "load", 5)) },
		   "infer.py:5 load > zeros");
	check_site((struct stack){ TRACE(zeros, list, PY("/srv/infer.py", "load", 4)) },
		   "infer.py:5 <listcomp> > zeros");
}

TEST(all_that_an_import_does_goes_under_its_name)
{
	uint32_t loader = PY("<frozen importlib._bootstrap>", "_call_with_frames_removed", 241);
	uint32_t torch = PY(PACKAGES "torch/__init__.py", "<module>", 30);
	uint32_t decoder = PY(STANDARD "json/decoder.py", "<module>", 3);
	uint32_t work = PY(STANDARD "re/_compiler.py", "compile", 7);
	uint32_t adam = PY(PACKAGES "torch/optim/adam.py", "__init__", 36);
	uint32_t runner = PY("<frozen runpy>", "_run_code", 88), user = PY("/srv/a.py", "main", 1);

	check_site((struct stack){ TRACE(work, decoder, loader, torch, loader, user) },
		   "a.py:1 main > import torch");
	check_site((struct stack){ TRACE(work, decoder, loader, adam, user) },
		   "a.py:1 main > __init__ > import json.decoder");
	check_site((struct stack){ TRACE(work, torch, runner, adam, user) },
		   "a.py:1 main > __init__ > compile");
}

TEST(holders_join_the_stacks_of_one_line_and_count_no_byte_twice)
{
	struct site_cache cache = { 0 };
	struct holders holders = { 0 };
	struct moment now = { 0 };

	job.stack = job_line(7);
	job_tensor(GIB, 3 * MIB, 20 * MIB);
	job_block(SOURCE_ATB, GIB, MIB);
	job.stack = job_line(7);
	job_block(SOURCE_PTA, GIB + 3 * MIB, 4 * MIB);
	job.stack = job_line(8);
	job_malloc(MODULE_HCCL, 2 * GIB, 9 * MIB);
	moment_take_now(&now, job.model);
	holders_find(&holders, &cache, job.model, &now, (struct scope){ .device = NPU0 });
	assert_int_equal(holders.all.count, 2);
	assert_int_equal(holders.all.items[0].amount.bytes, 9 * MIB);
	assert_int_equal(holders.all.items[1].amount.bytes, 7 * MIB);
	assert_int_equal(holders.all.items[1].amount.blocks, 2);
	vec_free(&holders.all);
	site_cache_free(&cache);
	moment_free(&now);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(it_is_the_innermost_line_of_the_users_with_what_that_called),
		job_test(with_native_stacks_alone_it_is_the_operator_and_not_the_allocator),
		job_test(a_worker_with_no_line_of_the_users_goes_under_the_line_that_started_it),
		job_test(without_a_line_of_the_users_it_is_the_best_there_is),
		job_test(a_comprehension_goes_by_the_function_that_has_its_line),
		job_test(all_that_an_import_does_goes_under_its_name),
		job_test(holders_join_the_stacks_of_one_line_and_count_no_byte_twice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
