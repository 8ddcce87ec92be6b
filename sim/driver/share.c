/* Shareable handles, in both forms. Any process may import: there is no list of allowed pids. */
#include <string.h>

#include "handles.h"

struct share_v2 {
	uint64_t share;
	int type;
};

int halMemExportToShareableHandle(struct drv_mem_handle *handle, int type, uint64_t flags,
				  uint64_t *out)
{
	(void)flags;
	if (!out)
		return DRV_ERROR_INVALID_VALUE;
	return type == HAL_HANDLE_TYPE_NONE ? handles_export(handle, out) : DRV_ERROR_NOT_SUPPORT;
}

int halMemExportToShareableHandleV2(struct drv_mem_handle *handle, int type, uint64_t flags,
				    struct MemShareHandle *out)
{
	struct share_v2 contents = { .type = type };
	int err;

	if (!out)
		return DRV_ERROR_INVALID_VALUE;
	if ((unsigned)type > HAL_HANDLE_TYPE_FABRIC || flags)
		return DRV_ERROR_NOT_SUPPORT;
	err = handles_export(handle, &contents.share);
	if (!err)
		memcpy(out, &contents, sizeof(contents));
	return err;
}

int halMemImportFromShareableHandle(uint64_t share, uint32_t devid, struct drv_mem_handle **out)
{
	return out ? handles_import(share, devid, out) : DRV_ERROR_INVALID_VALUE;
}

int halMemImportFromShareableHandleV2(int type, struct MemShareHandle *share, uint32_t devid,
				      struct drv_mem_handle **out)
{
	struct share_v2 contents;

	if (!share || !out)
		return DRV_ERROR_INVALID_VALUE;
	memcpy(&contents, share, sizeof(contents));
	return contents.type == type ? handles_import(contents.share, devid, out)
				     : DRV_ERROR_INVALID_VALUE;
}
