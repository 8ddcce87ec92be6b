/* What the hooks of the Ascend driver share. */
#ifndef MEMTOP_HOOK_ASCEND_HAL_H
#define MEMTOP_HOOK_ASCEND_HAL_H

#include "hook/symbol.h"

#define ASCEND_DRIVER_LIBRARY "libascend_hal.so"
#define DRIVER_REAL(function) SYMBOL_REAL(function, ASCEND_DRIVER_LIBRARY)

#define DRV_ERROR_OUT_OF_MEMORY 6
/* The runtime takes any export of ours as proof that the driver has that function. */
#define DRV_ERROR_NOT_SUPPORT 0xfffe

#endif
