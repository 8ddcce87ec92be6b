/*
 * CUDA's runtime, and most libraries, reach the driver through dlsym. glibc takes the scope of
 * RTLD_NEXT and RTLD_DEFAULT from the return address, so for every other name the real one is
 * jumped to, and never called.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stddef.h>

#include "hook/capture/modules.h"
#include "hook/capture/unload.h"
#include "hook/cuda/lookup.h"

typedef void *dlsym_fn(void *handle, const char *name);

__attribute__((used)) dlsym_fn *cuda_route_dlsym(void *handle, const char *name,
						 const void *caller);

/* clang-format off */
#if defined(__x86_64__)

#define OLDEST_GLIBC "GLIBC_2.2.5"
#define TRAMPOLINE \
	".byte 0xf3, 0x0f, 0x1e, 0xfa\n" /* endbr64 */ \
	"movq (%rsp), %rdx\n" \
	"subq $24, %rsp\n .cfi_adjust_cfa_offset 24\n" \
	"movq %rdi, (%rsp)\n movq %rsi, 8(%rsp)\n" \
	"call cuda_route_dlsym\n" \
	"movq (%rsp), %rdi\n movq 8(%rsp), %rsi\n" \
	"addq $24, %rsp\n .cfi_adjust_cfa_offset -24\n" \
	"jmp *%rax\n"

#elif defined(__aarch64__)

#define OLDEST_GLIBC "GLIBC_2.17"
#define TRAMPOLINE \
	"hint #34\n" /* bti c */ \
	"stp x29, x30, [sp, #-32]!\n" \
	".cfi_def_cfa_offset 32\n .cfi_offset 29, -32\n .cfi_offset 30, -24\n" \
	"mov x29, sp\n stp x0, x1, [sp, #16]\n mov x2, x30\n" \
	"bl cuda_route_dlsym\n" \
	"mov x16, x0\n ldp x0, x1, [sp, #16]\n ldp x29, x30, [sp], #32\n" \
	".cfi_restore 29\n .cfi_restore 30\n .cfi_def_cfa_offset 0\n" \
	"br x16\n" /* through x16, a `bti c` accepts it */

#endif

__asm__(".pushsection .text\n .p2align 4\n .globl dlsym\n .type dlsym, %function\n"
	"dlsym:\n .cfi_startproc\n" TRAMPOLINE ".cfi_endproc\n"
	".size dlsym, . - dlsym\n .popsection");
/* clang-format on */

/* Another preloaded library's, or glibc's. Finding it resets dlerror(), as any dlsym does. */
static dlsym_fn *next_dlsym(void)
{
	static _Atomic(dlsym_fn *) known; /* relaxed: every thread finds the same */
	dlsym_fn *next = atomic_load_explicit(&known, memory_order_relaxed);

	if (!next) {
		int saved_errno = errno;

		next = dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC);
		next = next(RTLD_NEXT, "dlsym");
		atomic_store_explicit(&known, next, memory_order_relaxed);
		errno = saved_errno;
	}
	return next;
}

static const struct link_map *file_of(const void *address)
{
	void *file = NULL;
	Dl_info info;

	return dladdr1(address, &info, &file, RTLD_DL_LINKMAP) ? file : NULL;
}

/* The program does, and a library that was preloaded ahead of us. */
static bool comes_before_us(const void *caller)
{
	const struct link_map *theirs = file_of(caller);

	for (const struct link_map *file = file_of((void *)file_of); file; file = file->l_prev)
		if (file == theirs)
			return true;
	return false;
}

/* What a library that was loaded RTLD_LOCAL sees, beyond the global scope. */
static void *search_beside(const void *caller, const char *name)
{
	const struct link_map *file = file_of(caller);
	void *handle = file && *file->l_name ? dlopen(file->l_name, RTLD_NOLOAD | RTLD_LAZY) : NULL;
	void *address = handle ? next_dlsym()(handle, name) : NULL;

	if (handle)
		dlclose(handle);
	return cuda_is_ours(address) ? NULL : address;
}

/* Some loaders of the driver keep each function in a variable of the function's own name. */
static bool is_variable(const void *address)
{
	void *entry = NULL;
	Dl_info info;

	return dladdr1(address, &info, &entry, RTLD_DL_SYMENT) && entry &&
	       ELF64_ST_TYPE(((const ElfW(Sym) *)entry)->st_info) == STT_OBJECT;
}

/*
 * In a shared library the loader has bound those variables to our functions, and the first store
 * would be into our code. It comes after this lookup at the earliest.
 */
static void give_back_variables(const void *caller, const char *name)
{
	int saved_errno = errno;
	const Elf64_Sym *symbol;
	struct module module;

	if (modules_find((uintptr_t)caller, unload_generation(), &module) == 0 &&
	    (symbol = image_symbol_entry(&module.image, name)) &&
	    ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT)
		image_reclaim_variables(&module.image, cuda_is_ours);
	errno = saved_errno;
}

static bool may_be_drivers(const char *name)
{
	return name && name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
}

/* Our export is no answer: where the job would have found nothing, it must find nothing. */
static void *find_driver_function(void *handle, const char *name)
{
	void *address = next_dlsym()(handle, name);
	int saved_errno = errno;

	if (cuda_is_ours(address)) {
		address = next_dlsym()(RTLD_NEXT, name);
		if (!address && handle == RTLD_DEFAULT) {
			address = search_beside(__builtin_return_address(0), name);
			/* The last call decides what dlerror() says. */
			if (!address)
				address = next_dlsym()(RTLD_NEXT, name);
		}
	}
	if (address && !is_variable(address))
		address = cuda_stand_in(cuda_entry_named(name), address);
	errno = saved_errno;
	return address;
}

/* Gives the function to jump to. A sanitizer comes here before libc, or we, are initialised. */
dlsym_fn *cuda_route_dlsym(void *handle, const char *name, const void *caller)
{
	if (may_be_drivers(name))
		give_back_variables(caller, name);
	if (!cuda_entry_named(name) || cuda_is_ours(caller) ||
	    (handle == RTLD_NEXT && !comes_before_us(caller)))
		return next_dlsym();
	return find_driver_function;
}
