/* Loads libunwind's remote unwinder privately, and keeps it from opening its pipe. */
#ifndef MEMTOP_HOOK_CAPTURE_LIBUNWIND_LOADER_H
#define MEMTOP_HOOK_CAPTURE_LIBUNWIND_LOADER_H

#include <libunwind.h>
#include <stdbool.h>

struct libunwind {
	unw_addr_space_t space;
	int (*init_remote)(unw_cursor_t *cursor, unw_addr_space_t space, void *arg);
	int (*step)(unw_cursor_t *cursor);
	int (*get_reg)(unw_cursor_t *cursor, unw_regnum_t reg, unw_word_t *value);
	void (*flush_cache)(unw_addr_space_t space, unw_word_t low, unw_word_t high);
	int (*search_table)(unw_addr_space_t space, unw_word_t addr, unw_dyn_info_t *table,
			    unw_proc_info_t *info, int need_unwind_info, void *arg);
};

/* Calls dlopen and malloc. For one thread, once. */
bool libunwind_load(struct libunwind *library, const unw_accessors_t *accessors);

#endif
