/* All that a native walk needs to know about x86-64 and aarch64. Registers go by DWARF number. */
#ifndef MEMTOP_HOOK_CAPTURE_MACHINE_H
#define MEMTOP_HOOK_CAPTURE_MACHINE_H

#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#if defined(__x86_64__)

#define MACHINE_FP 6
#define MACHINE_SP 7
#define MACHINE_PC 16
#define MACHINE_RA 16
#define MACHINE_HAS_LR 0
#define MACHINE_SAVED_MASK 0x1f0c8u /* what machine_save() stores */

/* mov $SYS_rt_sigreturn, %rax; syscall */
#define MACHINE_SIGRETURN_CODE "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"

/* Where the interrupted registers are, from the sp of the frame that runs that code. */
#define MACHINE_SIGNAL_PC offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP])
#define MACHINE_SIGNAL_SP offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP])
#define MACHINE_SIGNAL_FP offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP])
#define MACHINE_SIGNAL_LR MACHINE_SIGNAL_PC

#define MACHINE_SAVE_CODE                                                      \
	"movq %%rbx, 24(%1)\n\tmovq %%rbp, 48(%1)\n\tmovq %%rsp, 56(%1)\n\t"   \
	"movq %%r12, 96(%1)\n\tmovq %%r13, 104(%1)\n\tmovq %%r14, 112(%1)\n\t" \
	"movq %%r15, 120(%1)\n\tleaq 0(%%rip), %%rax\n\tmovq %%rax, 128(%1)"
#define MACHINE_SAVE_CLOBBER "rax"

static inline uintptr_t machine_strip(uintptr_t return_address)
{
	return return_address;
}

/* Where the function of a context fresh from makecontext() returns to. */
static inline uintptr_t machine_context_return(const ucontext_t *context)
{
	return *(const uintptr_t *)context->uc_mcontext.gregs[REG_RSP];
}

#elif defined(__aarch64__)

#define MACHINE_FP 29
#define MACHINE_SP 31
#define MACHINE_PC 32
#define MACHINE_RA 30
#define MACHINE_HAS_LR 1
#define MACHINE_SAVED_MASK 0x1fff80000u

/* mov x8, #SYS_rt_sigreturn; svc #0 */
#define MACHINE_SIGRETURN_CODE "\x68\x11\x80\xd2\x01\x00\x00\xd4"

#define MACHINE_SIGNAL_PC (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.pc))
#define MACHINE_SIGNAL_SP (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.sp))
#define MACHINE_SIGNAL_FP (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs[29]))
#define MACHINE_SIGNAL_LR (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs[30]))

#define MACHINE_SAVE_CODE                                          \
	"stp x19, x20, [%1, #152]\n\tstp x21, x22, [%1, #168]\n\t" \
	"stp x23, x24, [%1, #184]\n\tstp x25, x26, [%1, #200]\n\t" \
	"stp x27, x28, [%1, #216]\n\tstp x29, x30, [%1, #232]\n\t" \
	"mov x16, sp\n\tstr x16, [%1, #248]\n\tadr x16, .\n\tstr x16, [%1, #256]"
#define MACHINE_SAVE_CLOBBER "x16"

/* Removes a pointer-authentication signature: xpaclri, a no-op on CPUs that have none. */
static inline uintptr_t machine_strip(uintptr_t return_address)
{
	register uintptr_t lr __asm__("x30") = return_address;

	__asm__("hint #7" : "+r"(lr));
	return lr;
}

static inline uintptr_t machine_context_return(const ucontext_t *context)
{
	return context->uc_mcontext.regs[30];
}

#else
#error "memtop runs on x86-64 and aarch64"
#endif

struct registers {
	uintptr_t value[MACHINE_PC + 1];
};

/*
 * Stores the registers that survive a call, as they are in the calling function, which must not
 * return while they are in use. Asking for the frame's address puts this past the prologue.
 */
__attribute__((always_inline)) static inline void machine_save(struct registers *registers)
{
	__asm__ volatile(MACHINE_SAVE_CODE
			 : "=m"(*registers)
			 : "r"(registers), "r"(__builtin_frame_address(0))
			 : MACHINE_SAVE_CLOBBER);
}

#endif
