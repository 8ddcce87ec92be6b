/* ATB's operations, the nodes of its graphs, and their kernels. */
#ifndef MEMTOP_HOOK_ASCEND_ATB_H
#define MEMTOP_HOOK_ASCEND_ATB_H

/* The name of the kernel that ATB is launching on this thread, or NULL. */
const char *atb_kernel_name(void);

#endif
