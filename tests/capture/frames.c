#include "frames.h"

#include <alloca.h>

/* After a call, this keeps it from becoming a jump; and it keeps a buffer from being removed. */
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

__attribute__((noinline)) void frames_recurse(void *arg, callback_fn *callback, unsigned depth)
{
	if (depth)
		frames_recurse(arg, callback, depth - 1);
	else
		callback(arg);
	KEEP(arg);
}

__attribute__((noinline)) void frames_alloca(void *arg, callback_fn *callback, size_t bytes)
{
	char *buffer = alloca(bytes);

	KEEP(buffer);
	callback(arg);
	KEEP(buffer);
}

__attribute__((noinline)) void frames_realigned(void *arg, callback_fn *callback, size_t bytes)
{
	_Alignas(128) char aligned[128];
	char *buffer = alloca(bytes);

	KEEP(aligned);
	KEEP(buffer);
	callback(arg);
	KEEP(aligned);
}

__attribute__((noinline)) static void branch_left(void *arg, callback_fn *callback, unsigned path,
						  unsigned bits)
{
	frames_branch(arg, callback, path, bits);
	KEEP(arg);
}

__attribute__((noinline)) void frames_branch(void *arg, callback_fn *callback, unsigned path,
					     unsigned bits)
{
	if (!bits)
		callback(arg);
	else
		(path & 1 ? branch_left : frames_branch)(arg, callback, path >> 1, bits - 1);
	KEEP(arg);
}

#define FUNCTION(name, body)                                                          \
	__asm__(".pushsection .text; .balign 16; .globl " #name "\n" #name ":\n" body \
		"\n.popsection")

#if defined(__x86_64__)

FUNCTION(frames_other_register,
	 ".cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16\n"
	 "mov %rsp, %rbx; .cfi_def_cfa_register %rbx; sub $64, %rsp; call *%rsi\n"
	 "mov %rbx, %rsp; pop %rbx; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc");

/* The expression is sp + 8, plus 24. */
FUNCTION(frames_expression, ".cfi_startproc; sub $24, %rsp\n"
			    ".cfi_escape 0x0f, 4, 0x77, 8, 0x23, 24; call *%rsi\n"
			    "add $24, %rsp; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc");

FUNCTION(frames_without_eh_frame,
	 "push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret\n"
	 ".globl frames_without_eh_frame_end; frames_without_eh_frame_end:");

FUNCTION(frames_corrupt, ".cfi_startproc; push %rbp; mov %rdx, %rbp\n"
			 ".cfi_def_cfa %rbp, 16; .cfi_offset %rbp, -16; call *%rsi\n"
			 "pop %rbp; ret; .cfi_endproc");

#else

FUNCTION(frames_other_register,
	 ".cfi_startproc; stp x19, x30, [sp, -16]!; .cfi_offset 19, -16; .cfi_offset 30, -8\n"
	 "mov x19, sp; .cfi_def_cfa 19, 16; sub sp, sp, 64; blr x1\n"
	 "mov sp, x19; ldp x19, x30, [sp], 16; ret; .cfi_endproc");

FUNCTION(frames_expression, ".cfi_startproc; stp x29, x30, [sp, -32]!; .cfi_offset 30, -24\n"
			    ".cfi_escape 0x0f, 4, 0x8f, 8, 0x23, 24; blr x1\n"
			    "ldp x29, x30, [sp], 32; ret; .cfi_endproc");

FUNCTION(frames_without_eh_frame,
	 "stp x29, x30, [sp, -16]!; mov x29, sp; blr x1; ldp x29, x30, [sp], 16; ret\n"
	 ".globl frames_without_eh_frame_end; frames_without_eh_frame_end:");

FUNCTION(frames_corrupt, ".cfi_startproc; stp x29, x30, [sp, -16]!; mov x29, x2\n"
			 ".cfi_def_cfa 29, 16; .cfi_offset 29, -16; .cfi_offset 30, -8; blr x1\n"
			 "ldp x29, x30, [sp], 16; ret; .cfi_endproc");

#endif
