#include "hook/capture/rules.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/auxv.h>

#include "hook/capture/cfi.h"
#include "hook/capture/interpreter.h"
#include "hook/capture/machine.h"
#include "hook/capture/memory.h"
#include "hook/capture/modules.h"

#define ENTRY_CODE_BYTES 64

struct table_set rules_cache[1 << RULES_BITS];

/* Relaxed: written once at start-up. */
static _Atomic uintptr_t context_return;

static void never_run(void)
{
}

/*
 * makecontext() invents a return address that follows no call. The byte before it belongs to some
 * other function, whose name and rule would both be wrong.
 */
__attribute__((constructor)) static void find_context_return(void)
{
	uintptr_t stack[32];
	ucontext_t context = { .uc_stack = { .ss_sp = stack, .ss_size = sizeof(stack) } };

	makecontext(&context, never_run, 0);
	atomic_store_explicit(&context_return, machine_context_return(&context),
			      memory_order_relaxed);
}

/* By its code, because on aarch64 it has no usable .eh_frame, and may be in no module. */
static bool is_sigreturn(const struct image *image, uintptr_t code)
{
	size_t bytes = sizeof(MACHINE_SIGRETURN_CODE) - 1;

	if (image ? image_readable_bytes(image, code) < bytes
		  : !MACHINE_HAS_LR || !memory_readable(code, bytes))
		return false;
	return !memcmp((const void *)code, MACHINE_SIGRETURN_CODE, bytes);
}

/* Linked into a program, as in unit tests, this code has no module of its own to hide. */
static bool is_hook(const struct image *image)
{
	return image_covers(image, (uintptr_t)rules_cache) && !image_is_program(image);
}

static bool is_libc(const struct image *image)
{
	return image->start == getauxval(AT_BASE) ||
	       image_covers(image, (uintptr_t)gnu_get_libc_version());
}

/* In an older glibc for aarch64, _start has no .eh_frame entry to say that it is the outermost. */
static bool is_entry_code(uintptr_t addr)
{
	return addr - getauxval(AT_ENTRY) < ENTRY_CODE_BYTES;
}

static union rule unseen(enum rule_kind kind)
{
	union rule rule = { .word = 0 };

	rule.kind = kind;
	rule.hidden = true;
	return rule;
}

static union rule derive(const struct image *image, uintptr_t addr)
{
	struct eh_function function;
	union rule rule = { .word = 0 };

	if (is_sigreturn(image, addr + 1))
		return unseen(RULE_SIGNAL);
	/* Nothing could name such a frame, except wrongly, after a file that was there before. */
	if (!image)
		return unseen(RULE_UNKNOWN);
	if (addr + 1 == atomic_load_explicit(&context_return, memory_order_relaxed))
		return unseen(RULE_OUTERMOST);
	if (eh_frame_find(image, addr, &function))
		rule = cfi_rule(&function, addr);
	else
		rule.kind = is_entry_code(addr) ? RULE_OUTERMOST : RULE_UNKNOWN;
	rule.hidden = is_hook(image);
	rule.in_libc = is_libc(image);
	return rule;
}

union rule rules_learn(uintptr_t addr, uint64_t generation)
{
	struct module module;
	int err = modules_find(addr, generation, &module);
	union rule rule = derive(err ? NULL : &module.image, addr);

	if (!err)
		interpreter_notice(&module.image, generation);
	if (err != -EAGAIN)
		table_put(rules_cache, RULES_BITS, rules_key(addr, generation), rule.word);
	return rule;
}
