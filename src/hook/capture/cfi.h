/* Runs DWARF call-frame instructions, following only the CFA, fp and the return address. */
#ifndef MEMTOP_HOOK_CAPTURE_CFI_H
#define MEMTOP_HOOK_CAPTURE_CFI_H

#include <stdint.h>

#include "hook/capture/eh_frame.h"
#include "hook/capture/rule.h"

/* The rule in force while the instruction at addr runs. */
union rule cfi_rule(const struct eh_function *function, uintptr_t addr);

#endif
