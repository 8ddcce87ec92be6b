/*
 * Each operator calls the one that the job would have had, with no cover, so exceptions and the
 * new_handler are that library's business. libstdc++'s end in malloc and free, where they are seen.
 * An allocator's own may not, and those are reported here.
 */
#include "hook/heap/new.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hook/capture/image.h"
#include "hook/heap/allocator.h"
#include "hook/heap/watch.h"
#include "hook/symbol.h"

/* With their parameters and arguments: std::align_val_t is a size, and std::nothrow_t a reference.
 */
#define NEW_FORMS(X, name)                                                                   \
	X(name, (size_t size), (size))                                                       \
	X(name##RKSt9nothrow_t, (size_t size, const void *tag), (size, tag))                 \
	X(name##St11align_val_t, (size_t size, size_t align), (size, align))                 \
	X(name##St11align_val_tRKSt9nothrow_t, (size_t size, size_t align, const void *tag), \
	  (size, align, tag))
#define DELETE_FORMS(X, name)                                                                     \
	X(name, (void *block), (block))                                                           \
	X(name##m, (void *block, size_t size), (block, size))                                     \
	X(name##RKSt9nothrow_t, (void *block, const void *tag), (block, tag))                     \
	X(name##St11align_val_t, (void *block, size_t align), (block, align))                     \
	X(name##mSt11align_val_t, (void *block, size_t size, size_t align), (block, size, align)) \
	X(name##St11align_val_tRKSt9nothrow_t, (void *block, size_t align, const void *tag),      \
	  (block, align, tag))
#define EACH_NEW(X) NEW_FORMS(X, _Znwm) NEW_FORMS(X, _Znam)
#define EACH_DELETE(X) DELETE_FORMS(X, _ZdlPv) DELETE_FORMS(X, _ZdaPv)

#define DECLARE(function, parameters, arguments) \
	static struct symbol next##function = { .name = #function, .library = "libstdc++.so.6" };
#define LIST(function, parameters, arguments) &next##function,

EACH_NEW(DECLARE)
EACH_DELETE(DECLARE)

/* It is known from the start, unless hide() was refused. */
static inline void *next_of(struct symbol *symbol, const void *caller)
{
	allocator_is_ready();
	return symbol_find(symbol, caller);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these are lists, in their own brackets. */
#define DEFINE_NEW(name, parameters, arguments)                                              \
	HOOK_EXPORT void *name parameters;                                                   \
	void *name parameters                                                                \
	{                                                                                    \
		void *(*real)parameters = next_of(&next##name, __builtin_return_address(0)); \
		void *block;                                                                 \
		if (!allocator_has_code((void *)real))                                       \
			return real arguments;                                               \
		watch_thread.last_block = NULL;                                              \
		block = real arguments;                                                      \
		return block == watch_thread.last_block ? block : watch_alloc(block, size);  \
	}

#define DEFINE_DELETE(name, parameters, arguments)                                              \
	HOOK_EXPORT void name parameters;                                                       \
	void name parameters                                                                    \
	{                                                                                       \
		void(*real) parameters = next_of(&next##name, __builtin_return_address(0));     \
		if (!allocator_has_code((void *)real) || !watch_free(block, WIRE_BLOCK_FREE)) { \
			real arguments;                                                         \
			return;                                                                 \
		}                                                                               \
		cover_begin();                                                                  \
		real arguments;                                                                 \
		cover_end();                                                                    \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

EACH_NEW(DEFINE_NEW)
EACH_DELETE(DEFINE_DELETE)

static bool protect(const Elf64_Sym *entry, long protection)
{
	uintptr_t page = (uintptr_t)entry & -(uintptr_t)getpagesize();

	return syscall(SYS_mprotect, page, (uintptr_t)(entry + 1) - page, protection) == 0;
}

/*
 * Takes an operator out of our own symbol table. In a C program, such as Python, each plug-in finds
 * its own: libstdc++'s, libc++'s or a private one. Ours would come before them all.
 */
static void hide(const struct image *own, const char *name)
{
	Elf64_Sym *entry = (Elf64_Sym *)image_symbol_entry(own, name);
	const Elf64_Phdr *segment = entry ? image_segment_at(own, (uintptr_t)entry) : NULL;
	long protection;

	if (!segment)
		return;
	protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
		     (segment->p_flags & PF_W ? PROT_WRITE : 0);
	if (!protect(entry, protection | PROT_WRITE))
		return;
	entry->st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
	protect(entry, protection);
}

void new_find_operators(void)
{
	static struct symbol *const all[] = { EACH_NEW(LIST) EACH_DELETE(LIST) NULL };
	struct image own;
	Dl_info info;
	bool is_open = dladdr((void *)hide, &info) && image_open(&own, (uintptr_t)info.dli_fbase);
	bool has_failed = false;

	for (struct symbol *const *symbol = all; *symbol; symbol++) {
		void *next = dlsym(RTLD_NEXT, (*symbol)->name);

		/* Relaxed: there is one thread. */
		atomic_store_explicit(&(*symbol)->address, next, memory_order_relaxed);
		has_failed = !next;
		if (!next && is_open)
			hide(&own, (*symbol)->name);
	}
	/* The first call gives the message, and the second frees it. */
	if (has_failed && dlerror())
		dlerror();
}
