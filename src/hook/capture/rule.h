/* How to get from one frame to its caller, in one word. */
#ifndef MEMTOP_HOOK_CAPTURE_RULE_H
#define MEMTOP_HOOK_CAPTURE_RULE_H

#include <assert.h>
#include <stdint.h>

/* The CFA is the caller's stack pointer. No kind is 0, so that no rule is. */
enum rule_kind {
	RULE_FROM_SP = 1, /* the CFA is sp + cfa */
	RULE_FROM_FP,	  /* the CFA is fp + cfa */
	RULE_REALIGNED,	  /* the CFA is stored at fp + cfa, and the caller's fp at fp */
	RULE_SIGNAL,	  /* the kernel has stored the interrupted registers */
	RULE_OUTERMOST,	  /* there is no caller */
	RULE_COMPLEX,	  /* .eh_frame says something that does not fit here */
	RULE_UNKNOWN,	  /* .eh_frame says nothing */
};

#define RULE_CFA_BITS 20
#define RULE_SLOT_BITS 19

/* Offsets count words. */
union rule {
	struct {
		uint64_t kind : 3;
		uint64_t hidden : 1;  /* the frame is left out of stacks */
		uint64_t in_libc : 1; /* or in the loader: their locks may be held */
		uint64_t saves_fp : 1;
		int64_t fp : RULE_SLOT_BITS; /* at this distance from the CFA */
		int64_t ra : RULE_SLOT_BITS; /* likewise; 0: still in the link register */
		int64_t cfa : RULE_CFA_BITS;
	};
	uint64_t word;
};
static_assert(sizeof(union rule) == sizeof(uint64_t), "a rule is a table's value");

#endif
