/*
 * The 910B driver's Unmap calls the public Retain and Release. Kept apart from their definitions,
 * these calls cannot be inlined: they go through the PLT, and a hook sees them nested.
 */
#include "../include/hal.h"
#include "handles.h"

int halMemUnmap(void *ptr)
{
	struct drv_mem_handle *handle;
	int err;

	if (halMemRetainAllocationHandle(&handle, ptr))
		return DRV_ERROR_PARA_ERROR;
	err = handles_unmap(ptr);
	handles_unmapping = true;
	halMemRelease(handle);
	handles_unmapping = false;
	return err;
}
