/* Stand-ins for the driver's functions, for those who look them up at run time. */
#ifndef MEMTOP_HOOK_CUDA_LOOKUP_H
#define MEMTOP_HOOK_CUDA_LOOKUP_H

#include <stdbool.h>

struct cuda_entry;

/* Whether that is in the hook's own code. */
static inline bool cuda_is_ours(const void *address)
{
	/* NOLINTNEXTLINE(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's
	 */
	extern const char __ehdr_start[] __attribute__((visibility("hidden"))),
		_etext[] __attribute__((visibility("hidden")));

	return (const char *)address >= __ehdr_start && (const char *)address < _etext;
}

/* NULL unless the hook exports that symbol. Calls nothing, not even libc. */
struct cuda_entry *cuda_entry_named(const char *symbol);

/* A function that watches, and calls that very one. Or else that one itself. */
void *cuda_stand_in(struct cuda_entry *entry, void *function);

#endif
