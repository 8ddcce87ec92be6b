#include "hook/host/cover.h"

#include <unwind.h>

HOOK_THREAD_LOCAL volatile unsigned cover_depth;

_Unwind_Reason_Code cover_personality(int version, _Unwind_Action actions, uint64_t kind,
				      struct _Unwind_Exception *exception,
				      struct _Unwind_Context *context);

/* The unwinder calls this as it passes cover_call(). A cleanup attribute would need libgcc_s. */
__attribute__((used)) _Unwind_Reason_Code cover_personality(int version, _Unwind_Action actions,
							    uint64_t kind,
							    struct _Unwind_Exception *exception,
							    struct _Unwind_Context *context)
{
	(void)version, (void)kind, (void)exception, (void)context;
	if (actions & _UA_CLEANUP_PHASE)
		cover_end();
	return _URC_CONTINUE_UNWIND;
}

__attribute__((noinline)) void *cover_call(void *(*allocate)(size_t), size_t size)
{
	void *block;

	/* 0x1b is a 32-bit offset from the entry itself. */
	__asm__ volatile(".cfi_personality 0x1b, cover_personality");
	cover_begin();
	block = allocate(size);
	cover_end();
	return block;
}
