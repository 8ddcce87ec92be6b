/* When kernels ran, from CANN's libmspti.so. Each does nothing without --kernel-times. */
#ifndef MEMTOP_HOOK_ASCEND_KERNEL_TIMES_H
#define MEMTOP_HOOK_ASCEND_KERNEL_TIMES_H

#include <stdbool.h>

/* After aclInit, and so before a device is set, and before aclFinalize. */
void kernel_times_start(void);
void kernel_times_stop(void);

/* Before each launch. */
void kernel_times_follow(bool is_watched);

#endif
