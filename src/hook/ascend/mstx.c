/* The handshake with each mstx client, and its marks and ranges. */
#include "hook/ascend/mstx.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hook/phase.h"

#define STEP_TEXT "step start"

enum {
	MODULE_CORE = 1,
	MODULE_DOMAIN,
	MODULE_MEMORY
};

typedef void (*slot_fn)(void);
typedef int get_table_fn(int module, slot_fn ***table, unsigned *size);

HOOK_EXPORT int InitInjectionMstx(get_table_fn *get_table);

static void mark(const char *text, void *stream)
{
	(void)stream;
	phase_mark(MARK_TEXT, text);
}

static uint64_t start_range(const char *text, void *stream)
{
	(void)stream;
	return text && strcmp(text, STEP_TEXT) == 0 ? phase_begin_step() : phase_begin(text);
}

static void mark_in_domain(const void *domain, const char *text, void *stream)
{
	(void)domain;
	mark(text, stream);
}

static uint64_t start_range_in_domain(const void *domain, const char *text, void *stream)
{
	(void)domain;
	return start_range(text, stream);
}

static void end_range_in_domain(const void *domain, uint64_t id)
{
	(void)domain;
	phase_end(id);
}

/* Runs once for each library that has a copy of the mstx client. Anything but 0 switches it off. */
int InitInjectionMstx(get_table_fn *get_table)
{
	static const struct {
		int module;
		unsigned id;
		slot_fn function;
		bool is_for_pools;
	} slots[] = {
		{ MODULE_CORE, 1, (slot_fn)mark },
		{ MODULE_CORE, 2, (slot_fn)start_range },
		{ MODULE_CORE, 3, (slot_fn)phase_end },
		{ MODULE_DOMAIN, 1, (slot_fn)mstx_create_domain, true },
		{ MODULE_DOMAIN, 3, (slot_fn)mark_in_domain },
		{ MODULE_DOMAIN, 4, (slot_fn)start_range_in_domain },
		{ MODULE_DOMAIN, 5, (slot_fn)end_range_in_domain },
		{ MODULE_MEMORY, 1, (slot_fn)mstx_register_heap, true },
		{ MODULE_MEMORY, 2, (slot_fn)mstx_unregister_heap, true },
		{ MODULE_MEMORY, 3, (slot_fn)mstx_register_regions, true },
		{ MODULE_MEMORY, 4, (slot_fn)mstx_unregister_regions, true },
	};

	if (!get_table || !hook_has_job())
		return 1;
	for (size_t i = 0; i < sizeof(slots) / sizeof(slots[0]); i++) {
		slot_fn **table = NULL;
		unsigned size = 0;

		if ((!slots[i].is_for_pools || hook_wants(FEATURE_POOLS)) &&
		    get_table(slots[i].module, &table, &size) == 0 && table && slots[i].id < size &&
		    table[slots[i].id])
			*table[slots[i].id] = slots[i].function;
	}
	return 0;
}

void mstx_look_for_rival(void)
{
	static _Atomic bool has_looked; /* relaxed: looking twice does no harm */
	struct wire_event event = { .type = WIRE_RIVAL };
	int saved_errno = errno;
	const char *path;

	if (atomic_load_explicit(&has_looked, memory_order_relaxed))
		return;
	atomic_store_explicit(&has_looked, true, memory_order_relaxed);
	path = getenv("MSTX_INJECTION_PATH");
	/* A client that cannot load the library falls back to the global scope, where we are. */
	if (path && *path && !strstr(path, HOOK_FILE) &&
	    (!strchr(path, '/') || access(path, R_OK) == 0))
		hook_report_text(&event, path, 0);
	errno = saved_errno;
}
