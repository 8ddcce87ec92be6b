/*
 * C++ functions whose result is an object, which the caller passes the place for. On x86-64 that is
 * a first argument, but on aarch64 it is the register x8, which C cannot name.
 */
#ifndef MEMTOP_HOOK_OPS_CXX_H
#define MEMTOP_HOOK_OPS_CXX_H

#if defined(__aarch64__)
/* `hint 34` lets a call land there under branch protection, and does nothing without it. */
#define CXX_THUNK(name, code)                                                                      \
	__asm__(".pushsection .text\n.balign 4\n.globl " #name "\n.hidden " #name "\n.type " #name \
		", %function\n" #name ":\nhint 34\n" code "\n.popsection")

/* Defines name(result, object, method), which calls a method that takes no arguments. */
#define CXX_CALLER(name)                                                                  \
	__attribute__((visibility("hidden"))) void name(void *result, const void *object, \
							void *method);                    \
	CXX_THUNK(name, "mov x8, x0\nmov x0, x1\nmov x16, x2\nbr x16")

/* Defines a function for C++ to call, which runs body(argument) and returns an empty unique_ptr. */
#define CXX_CALLBACK(name, body)                               \
	__attribute__((visibility("hidden"))) void name(void); \
	CXX_THUNK(name, "str xzr, [x8]\nb " #body)
#else
#define CXX_CALLER(name)                                                  \
	static void name(void *result, const void *object, void *method)  \
	{                                                                 \
		((void (*)(void *, const void *))method)(result, object); \
	}                                                                 \
	struct takes_a_semicolon

#define CXX_CALLBACK(name, body)                                \
	static void **name(void **result, const void *argument) \
	{                                                       \
		body(argument);                                 \
		*result = 0;                                    \
		return result;                                  \
	}                                                       \
	struct takes_a_semicolon
#endif

#endif
