#include "../unit/job.h"

#include "analysis/call_tree.h"

#define LIBRARY "/env/site-packages/torch/nn.py"

static struct path_cache paths;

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

static void open_all(struct call_tree *tree)
{
	for (uint32_t node = 0; node < tree->nodes.count; node++)
		call_tree_open(tree, node);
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
	for (int i = 0; i < 2; i++) {
		call_tree_sum(&tree, &paths, &roles, &job.model->defs, &shares, from_innermost);
		open_all(&tree);
	}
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
	path_cache_free(&paths);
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
	assert_tree(false, "0:=0/123 1:main=0/123 2:load=20/120 2:empty=3/3 3:empty=100/100 ");
	assert_tree(true, "0:=0/123 1:empty=103/103 1:load=20/20 2:load=0/100 2:main=0/3 "
			  "2:main=0/20 3:main=0/100 ");
}

static void sum_now(struct call_tree *tree, struct role_cache *roles, bool from_innermost)
{
	struct shares shares = { 0 };
	struct moment now = { 0 };

	moment_take_now(&now, job.model);
	shares_find(&shares, job.model, &now, NULL, (struct scope){ ANY_DEVICE });
	call_tree_sum(tree, &paths, roles, &job.model->defs, &shares, from_innermost);
	moment_free(&now);
	vec_free(&shares.all);
}

#define DEEPEST 7
#define STACKS 500

/* Frames are lines of the user's, or at odd numbers of a library's. */
static struct {
	uint32_t id, lines[DEEPEST], depth; /* outermost first */
	int64_t bytes;
} stacks[STACKS];

static uint32_t line_of(const struct call_node *node)
{
	return defs_frame(&job.model->defs, node->frame)->line;
}

static uint32_t line_at(const struct call_tree *tree, int stack, uint32_t at)
{
	return stacks[stack].lines[tree->from_innermost ? stacks[stack].depth - 1 - at : at];
}

static bool passes(const struct call_tree *tree, int stack, const struct call_node *node)
{
	for (; node->depth; node = &tree->nodes.items[node->parent])
		if (node->depth > stacks[stack].depth ||
		    line_at(tree, stack, node->depth - 1) != line_of(node))
			return false;
	return true;
}

static void add_bytes(uint32_t stack, void *sum)
{
	*(int64_t *)sum += stacks[stack - stacks->id].bytes;
}

static void assert_node(const struct call_tree *tree, uint32_t index)
{
	const struct call_node *node = &tree->nodes.items[index];
	int64_t total = 0, ending = 0, visited = 0;
	bool leads_to_user = false;

	for (int i = 0; i < STACKS; i++) {
		if (!stacks[i].bytes || !passes(tree, i, node))
			continue;
		total += stacks[i].bytes;
		ending += stacks[i].depth == node->depth ? stacks[i].bytes : 0;
		for (uint32_t at = node->depth; at < stacks[i].depth; at++)
			leads_to_user |= line_at(tree, i, at) % 2 == 0;
	}
	assert_int_equal(node->total.bytes, total);
	assert_int_equal(node->own, !tree->from_innermost ? ending : node->depth == 1 ? total : 0);
	assert_int_equal(node->has_listed_child, total > ending);
	assert_true(node->leads_to_user || !leads_to_user);
	assert_int_equal(call_tree_find(tree, node->identity), index);
	call_tree_each_stack(tree, index, add_bytes, &visited);
	assert_int_equal(visited, total);
}

/* Down one path, so that most of the tree stays as earlier rounds left it. */
static void assert_some_branch(struct call_tree *tree, uint64_t *seed)
{
	for (uint32_t node = 0, child; (child = call_tree_open(tree, node));) {
		int64_t sum = 0, total = tree->nodes.items[node].total.bytes;

		total -= tree->from_innermost ? 0 : tree->nodes.items[node].own;
		for (int seen = 1; child; child = tree->nodes.items[child].next_sibling) {
			assert_node(tree, child);
			sum += tree->nodes.items[child].total.bytes;
			node = random_below(seed, seen++) ? node : child;
		}
		assert_true(tree->from_innermost || sum == total);
	}
}

static void make_stacks(uint64_t *seed)
{
	uint32_t frames[6];

	for (uint32_t line = 0; line < ARRAY_LEN(frames); line++)
		frames[line] = job_python_frame(line % 2 ? LIBRARY : "job.py", "f", line);
	for (int i = 0; i < STACKS; i++) {
		uint32_t trace[DEEPEST + 1] = { 0 };

		stacks[i].depth = 2 + random_below(seed, DEEPEST - 1);
		for (uint32_t at = 0; at < stacks[i].depth; at++) {
			stacks[i].lines[at] =
				at < 2 || at == 3 ? 1 : random_below(seed, ARRAY_LEN(frames));
			trace[stacks[i].depth - 1 - at] = frames[stacks[i].lines[at]];
		}
		stacks[i].id = job_stack((struct stack){ job_trace(trace) });
	}
}

TEST(a_tree_that_grows_where_it_is_looked_at_has_the_sums_of_the_stacks_through_each_node)
{
	struct call_tree trees[2] = { 0 };
	struct role_cache roles = { 0 };
	uint64_t seed = 1;

	job.device = DEVICE_HOST;
	make_stacks(&seed);
	for (int round = 0; round < 60; round++) {
		for (int change = 0; change < (round % 10 == 9 ? 300 : 3); change++) {
			int64_t i = random_below(&seed, STACKS);

			job.stack = stacks[i].id;
			stacks[i].bytes = stacks[i].bytes ? 0 : 1 + i;
			if (stacks[i].bytes)
				job_block(SOURCE_TORCH, job.stack * GIB, stacks[i].bytes);
			else
				job_block_free(SOURCE_TORCH, job.stack * GIB);
		}
		for (int from_innermost = 0; from_innermost < 2; from_innermost++) {
			sum_now(&trees[from_innermost], &roles, from_innermost);
			assert_node(&trees[from_innermost], 0);
			assert_some_branch(&trees[from_innermost], &seed);
		}
	}
	assert_true(trees[0].nodes.count > 100);
	call_tree_free(&trees[0]);
	call_tree_free(&trees[1]);
	path_cache_free(&paths);
	vec_free(&roles.traits);
}

static uint32_t inlined(const char *function, uint32_t into)
{
	uint32_t id = job_native_frame("libtorch.so", function);
	struct frame frame = *defs_frame(&job.model->defs, id);

	frame.inlined_into = into;
	job_record((struct record){ RECORD_FRAME, id, .frame = frame });
	return id;
}

TEST(inlined_functions_are_frames_and_overloads_in_a_row_are_one)
{
	uint32_t eval = job_native_frame("/usr/bin/python3", "_PyEval_EvalFrameDefault");
	uint32_t native[] = { inlined("cat(long)", inlined("cat(int)", inlined("cats(int)", 0))),
			      inlined("call", eval), 0 };
	uint32_t python[] = { entry_frame("job.py", "main"), 0 };
	uint32_t stack = job_stack((struct stack){ job_trace(python), job_trace(native) });

	assert_path(stack, (struct path_style){ LANGUAGES_BOTH }, "main call cats(int) cat(int) ",
		    false);
	assert_path(stack, (struct path_style){ LANGUAGES_NATIVE, true },
		    "_PyEval_EvalFrameDefault call cats(int) cat(int) cat(long) ", false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(python_and_c_frames_interleave_in_call_order),
		job_test(frames_that_do_not_line_up_stand_apart_and_say_so),
		job_test(a_workers_stack_hangs_under_the_line_that_started_it),
		job_test(own_and_total_bytes_add_up_from_either_end),
		job_test(
			a_tree_that_grows_where_it_is_looked_at_has_the_sums_of_the_stacks_through_each_node),
		job_test(inlined_functions_are_frames_and_overloads_in_a_row_are_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
