/* The rule for each code address, cached for the whole process. Any thread, no lock. */
#ifndef MEMTOP_HOOK_CAPTURE_RULES_H
#define MEMTOP_HOOK_CAPTURE_RULES_H

#include <stdint.h>

#include "hook/capture/hash.h"
#include "hook/capture/rule.h"
#include "hook/capture/table.h"

#define RULES_BITS 14 /* 65,536 rules in 1 MiB */

extern struct table_set rules_cache[1 << RULES_BITS] __attribute__((visibility("hidden")));

/* With the generation in the key, a dlclose drops every rule without anyone clearing them. */
static inline uint64_t rules_key(uintptr_t addr, uint64_t generation)
{
	return (addr ^ hash_word(HASH_SEED, generation)) * HASH_ODD;
}

union rule rules_learn(uintptr_t addr, uint64_t generation);

/* 0 unless it is cached. */
static inline union rule rules_known(uintptr_t addr, uint64_t generation)
{
	return (union rule){ .word = table_get(rules_cache, RULES_BITS,
					       rules_key(addr, generation)) };
}

/* addr is inside the instruction that the frame is running. */
static inline union rule rules_get(uintptr_t addr, uint64_t generation)
{
	union rule rule = rules_known(addr, generation);

	return __builtin_expect(rule.word != 0, 1) ? rule : rules_learn(addr, generation);
}

#endif
