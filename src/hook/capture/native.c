/* Native stacks as ids. A recent stack costs a look in the memo, and a known one a walk. */
#include "hook/capture/capture.h"

#include "hook/capture/definitions.h"
#include "hook/capture/hash.h"
#include "hook/capture/modules.h"
#include "hook/capture/scratch.h"
#include "hook/capture/unload.h"
#include "hook/capture/walk.h"
#include "ipc/wire.h"

/* Call this after the walk, which is what finds out that a module was replaced. */
static uint64_t key_for(uint64_t hash)
{
	return hash_word(hash, modules_epoch());
}

static bool define_module(struct capture *capture, const struct module *module)
{
	uint64_t key = key_for(module->identity);
	struct wire_module *record;
	size_t bytes;
	bool sent;

	if (table_get(capture->modules, MODULE_BITS, key))
		return true;
	record = scratch_take();
	if (!record)
		return false;
	bytes = modules_describe(module, record);
	sent = bytes && capture->send(record, bytes);
	scratch_return(record);
	if (sent)
		table_put(capture->modules, MODULE_BITS, key, 1);
	return sent;
}

static bool define_modules(struct capture *capture, const struct wire_native_stack *stack,
			   uint64_t generation)
{
	struct module module = { 0 };

	for (size_t i = 0; i < stack->depth; i++) {
		uintptr_t addr = stack->addrs[i];
		uint64_t page_key =
			hash_word(hash_word(HASH_SEED, generation), addr / MEMORY_PAGE_BYTES);

		if (addr == WIRE_GAP || image_covers(&module.image, addr) ||
		    table_get(capture->modules, MODULE_BITS, page_key))
			continue;
		if (modules_find(addr, generation, &module) || !define_module(capture, &module))
			return false;
		/* Finding a module takes far longer than a walk's step. */
		table_put(capture->modules, MODULE_BITS, page_key, 1);
	}
	return true;
}

__attribute__((noinline)) static uint32_t define_stack(struct capture *capture, struct walk *walk)
{
	struct wire_native_stack *stack = scratch_take();
	struct cut cut = { .depth = capture->depth };
	uint32_t id = 0;
	uint64_t key;

	if (!stack)
		return 0;
	cut.frames = stack->addrs;
	/* Hashed afresh: libunwind may have been busy for one of the two walks only. */
	key = key_for(walk_stack(walk, &cut, NULL));
	*stack = (struct wire_native_stack){ .type = WIRE_NATIVE_STACK, .depth = cut_finish(&cut) };
	if (stack->depth && define_modules(capture, stack, walk->generation))
		id = definitions_send(capture, &capture->native_stacks, key, stack,
				      sizeof(*stack) + stack->depth * sizeof(stack->addrs[0]),
				      &stack->id);
	scratch_return(stack);
	return id;
}

/* It is learnt when it is met again: most stacks of a program's start-up never are. */
__attribute__((noinline)) static struct captured
walk_and_learn(struct capture *capture, struct walk *walk, uint64_t start, struct window stack)
{
	struct definitions *known = &capture->native_stacks;
	struct trail trail;
	bool learns = stack.bytes && !unload_is_under_way() &&
		      memo_begin(&capture->memo, &trail, start, stack);
	uint32_t id;

	walk->may_fall_back = !capture->forked;
	id = definitions_find(known, key_for(walk_stack(walk, NULL, learns ? &trail : NULL)));
	if (learns)
		memo_finish(&trail, walk->is_repeatable ? definitions_serial(known, id) : 0);
	if (!id)
		id = define_stack(capture, walk);
	return (struct captured){ id, walk->fell_back ? WAY_LIBUNWIND : WAY_WALK };
}

__attribute__((noinline)) struct captured capture_native(struct capture *capture)
{
	struct captured captured = { .way = WAY_MEMO };
	struct window stack;
	struct walk walk;
	uint64_t start;

	walk.generation = unload_generation();
	machine_save(&walk.start);
	stack = memory_stack_window(walk.start.value[MACHINE_SP]);
	/* pc is always the same. How deep the stack is tells most stacks apart at once. */
	start = hash_word(hash_word(HASH_SEED, walk.generation),
			  stack.bytes | (walk.start.value[MACHINE_FP] - stack.start) << 32);
	captured.id =
		definitions_id(&capture->native_stacks, memo_find(&capture->memo, start, stack));
	if (!captured.id)
		captured = walk_and_learn(capture, &walk, start, stack);
	return captured;
}
