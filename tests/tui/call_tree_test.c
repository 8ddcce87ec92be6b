#include "../unit/job.h"

#include "analysis/call_tree.h"

#define LIBRARY "/env/site-packages/torch/nn.py"

static uint32_t entry_frame(const char *file, const char *function)
{
	uint32_t id = job_python_frame(file, function, 1);
	struct frame frame = *defs_frame(&job.model->defs, id);

	frame.is_entry = true;
	job_record((struct record){ RECORD_FRAME, id, .frame = frame });
	return id;
}

/* main calls forward in Python, that calls C, and C calls back into hook. */
static struct stack mixed_stack(int interpreter_frames)
{
	uint32_t eval = job_native_frame("/usr/bin/python3", "_PyEval_EvalFrameDefault");
	uint32_t python[] = { entry_frame("job.py", "hook"),
			      job_python_frame(LIBRARY, "forward", 1),
			      entry_frame("job.py", "main"), 0 };
	uint32_t native[] = { job_native_frame("libtorch.so", "allocate"), eval,
			      job_native_frame("libtorch.so", "run_hooks"),
			      interpreter_frames > 1 ? eval : 0, 0 };

	return (struct stack){ job_trace(python), job_trace(native) };
}

static void assert_path(uint32_t stack, struct path_style style, const char *expected,
			bool is_apart)
{
	struct role_cache roles = { 0 };
	struct call_path path = { 0 };
	struct buf names = { 0 };

	call_path_find(&path, &roles, &job.model->defs, stack, style);
	vec_each(frame, &path.frames)
		buf_printf(&names, "%s ",
			   *frame == THREAD_START
				   ? "|"
				   : model_string(job.model,
						  defs_frame(&job.model->defs, *frame)->function));
	assert_string_equal(buf_text(&names), expected);
	assert_int_equal(path.is_apart, is_apart);
	buf_free(&names);
	vec_free(&path.frames);
	vec_free(&roles.traits);
}

TEST(python_and_c_frames_interleave_in_call_order)
{
	uint32_t stack = job_stack(mixed_stack(2));

	assert_path(stack, (struct path_style){ LANGUAGES_BOTH },
		    "main forward run_hooks hook allocate ", false);
	assert_path(stack, (struct path_style){ LANGUAGES_PYTHON }, "main forward hook ", false);
	assert_path(stack, (struct path_style){ LANGUAGES_NATIVE }, "run_hooks allocate ", false);
	assert_path(stack, (struct path_style){ LANGUAGES_BOTH, true },
		    "_PyEval_EvalFrameDefault main forward run_hooks _PyEval_EvalFrameDefault hook "
		    "allocate ",
		    false);
}

TEST(frames_that_do_not_line_up_stand_apart_and_say_so)
{
	assert_path(job_stack(mixed_stack(1)), (struct path_style){ LANGUAGES_BOTH },
		    "main forward hook run_hooks allocate ", true);
}

TEST(a_workers_stack_hangs_under_the_line_that_started_it)
{
	uint32_t origin = job_stack((struct stack){
		job_trace((uint32_t[]){ job_python_frame("job.py", "load", 1), 0 }) });
	uint32_t worker = job_trace((uint32_t[]){ job_python_frame(LIBRARY, "copy", 1), 0 });

	assert_path(job_stack((struct stack){ worker, 0, origin }),
		    (struct path_style){ LANGUAGES_BOTH }, "load | copy ", false);
}

static void hold(uint32_t *frames, int64_t bytes)
{
	job.stack = job_stack((struct stack){ job_trace(frames) });
	job_block(SOURCE_TORCH, job.stack * GIB, bytes);
}

static void assert_tree(bool from_innermost, const char *expected)
{
	struct role_cache roles = { 0 };
	struct call_tree tree = { 0 };
	struct shares shares = { 0 };
	struct moment now = { 0 };
	struct buf nodes = { 0 };

	moment_take_now(&now, job.model);
	shares_find(&shares, job.model, &now, NULL, (struct scope){ ANY_DEVICE });
	/* Twice, since the shape is kept and only the sums start afresh. */
	for (int i = 0; i < 2; i++)
		call_tree_sum(&tree, &roles, &job.model->defs, &shares, (struct path_style){ 0 },
			      from_innermost);
	vec_each(node, &tree.nodes)
		buf_printf(&nodes, "%u:%s=%d/%d ", node->depth,
			   model_string(job.model,
					defs_frame(&job.model->defs, node->frame)->function),
			   (int)node->own, (int)node->total.bytes);
	assert_string_equal(buf_text(&nodes), expected);
	buf_free(&nodes);
	moment_free(&now);
	vec_free(&shares.all);
	call_tree_free(&tree);
	vec_free(&roles.traits);
}

TEST(own_and_total_bytes_add_up_from_either_end)
{
	uint32_t top = job_python_frame("job.py", "main", 1),
		 load = job_python_frame("job.py", "load", 2);
	uint32_t empty = job_python_frame(LIBRARY, "empty", 3);

	job.device = DEVICE_HOST;
	hold((uint32_t[]){ empty, load, top, 0 }, 100);
	hold((uint32_t[]){ load, top, 0 }, 20);
	hold((uint32_t[]){ empty, top, 0 }, 3);
	assert_tree(false, "0:=0/123 1:main=0/123 2:load=20/120 3:empty=100/100 2:empty=3/3 ");
	assert_tree(true, "0:=0/123 1:empty=103/103 2:load=0/100 3:main=0/100 1:load=20/20 "
			  "2:main=0/20 2:main=0/3 ");
}

static void sum_now(struct call_tree *tree, struct role_cache *roles, bool from_innermost)
{
	struct shares shares = { 0 };
	struct moment now = { 0 };

	moment_take_now(&now, job.model);
	shares_find(&shares, job.model, &now, NULL, (struct scope){ ANY_DEVICE });
	call_tree_sum(tree, roles, &job.model->defs, &shares, (struct path_style){ 0 },
		      from_innermost);
	moment_free(&now);
	vec_free(&shares.all);
}

static void assert_as_if_new(struct call_tree *kept, struct role_cache *roles, bool from_innermost)
{
	struct call_tree fresh = { 0 };
	size_t holding = 0;

	sum_now(kept, roles, from_innermost);
	sum_now(&fresh, roles, from_innermost);
	vec_each(node, &fresh.nodes) {
		const struct call_node *same =
			&kept->nodes.items[call_tree_find(kept, node->identity)];

		assert_memory_equal(&same->total, &node->total, sizeof(node->total));
		assert_int_equal(same->own, node->own);
	}
	vec_each(node, &kept->nodes)
		holding += node->total.bytes || node->total.allocs || node->own;
	assert_int_equal(holding, fresh.nodes.count);
	call_tree_free(&fresh);
}

TEST(a_wide_tree_that_is_kept_through_few_changes_and_many_has_the_sums_of_a_new_one)
{
	struct call_tree trees[2] = { 0 };
	struct role_cache roles = { 0 };
	uint32_t lines[9], stacks[9 * 9 * 9];
	bool is_held[ARRAY_LEN(stacks)] = { 0 };
	uint64_t seed = 1;

	job.device = DEVICE_HOST;
	for (int i = 0; i < 9; i++)
		lines[i] = job_python_frame("job.py", "main", 1 + i);
	for (size_t i = 0; i < ARRAY_LEN(stacks); i++)
		stacks[i] = job_stack((struct stack){ job_trace(
			(uint32_t[]){ lines[i % 9], lines[i / 9 % 9], lines[i / 81], 0 }) });
	for (int round = 0; round < 20; round++) {
		for (int change = 0; change < (round % 5 ? 2 : 1500); change++) {
			int64_t i = random_below(&seed, ARRAY_LEN(stacks));

			job.stack = stacks[i];
			if ((is_held[i] = !is_held[i]))
				job_block(SOURCE_TORCH, job.stack * GIB, 1 + i);
			else
				job_block_free(SOURCE_TORCH, job.stack * GIB);
		}
		assert_as_if_new(&trees[0], &roles, false);
		assert_as_if_new(&trees[1], &roles, true);
	}
	assert_in_range(trees[0].nodes.count, 700, 1 + 9 + 81 + 729);
	call_tree_free(&trees[0]);
	call_tree_free(&trees[1]);
	vec_free(&roles.traits);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(python_and_c_frames_interleave_in_call_order),
		job_test(frames_that_do_not_line_up_stand_apart_and_say_so),
		job_test(a_workers_stack_hangs_under_the_line_that_started_it),
		job_test(own_and_total_bytes_add_up_from_either_end),
		job_test(
			a_wide_tree_that_is_kept_through_few_changes_and_many_has_the_sums_of_a_new_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
