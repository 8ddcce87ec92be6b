/* The runtime's memory calls. It caches nothing: each success is one successful driver call. */
#include "../common/basics.h"
#include "../include/rt.h"
#include "context.h"

/* The vendor's runtime imports these weakly, and takes their presence as a feature test. */
#pragma weak halMemAddressReserve
#pragma weak halMemAddressFree
#pragma weak halMemCreate
#pragma weak halMemRelease
#pragma weak halMemMap
#pragma weak halMemUnmap

static uint64_t flag_for(enum hal_space space, uint16_t module)
{
	return HAL_FLAG_MODULE(module) | HAL_FLAG_ALIGN(9) | HAL_FLAG_SPACE(space);
}

static int alloc_by_policy(void **out, uint64_t size, uint32_t type, uint64_t flag)
{
	if (type & RT_MEMORY_POLICY_HUGE1G_PAGE_ONLY)
		return halMemAlloc(out, size, flag | HAL_FLAG_GIANT);
	if (type & RT_MEMORY_POLICY_HUGE_PAGE_ONLY)
		return halMemAlloc(out, size, flag | HAL_FLAG_HUGE);
	if (!(type & RT_MEMORY_POLICY_DEFAULT_PAGE_ONLY) && size > MIB &&
	    halMemAlloc(out, size, flag | HAL_FLAG_HUGE) == DRV_ERROR_NONE)
		return DRV_ERROR_NONE;
	return halMemAlloc(out, size, flag);
}

int rtMalloc(void **out, uint64_t size, uint32_t type, uint16_t module)
{
	uint64_t flag = flag_for(HAL_SPACE_DEVICE, module) | HAL_FLAG_HBM;
	uint32_t device;
	int err;

	if (!out || !size)
		return ACL_ERROR_RT_PARAM_INVALID;
	err = context_current_device(&device);
	return err ? err : acl_error_from_driver(alloc_by_policy(out, size, type, flag | device));
}

int rtFree(void *ptr)
{
	return acl_error_from_driver(halMemFree(ptr));
}

static int alloc_host(void **out, uint64_t size, enum hal_space space, uint16_t module)
{
	uint32_t device;
	int err = context_current_device(&device);

	return err ? err : acl_error_from_driver(halMemAlloc(out, size, flag_for(space, module)));
}

int rtMallocHost(void **out, uint64_t size, uint16_t module)
{
	return alloc_host(out, size, HAL_SPACE_HOST, module);
}

int rtsMallocHost(void **out, uint64_t size, const struct rt_malloc_config *config)
{
	enum hal_space space = HAL_SPACE_HOST;
	uint16_t module = HAL_MODULE_APP;

	for (size_t i = 0; config && i < config->count; i++) {
		const struct rt_malloc_attribute *attribute = &config->attrs[i];

		if (attribute->attr == RT_MALLOC_ATTR_MODULE_ID)
			module = attribute->value.module_id;
		else if (attribute->attr == RT_MALLOC_ATTR_VA_FLAG && attribute->value.va_flag == 1)
			space = HAL_SPACE_HOST_UVA;
	}
	return alloc_host(out, size, space, module);
}

int rtFreeHost(void *ptr)
{
	return acl_error_from_driver(halMemFree(ptr));
}

/* The simulated chip has HBM only, so every type of memory gives the same answer. */
int rtMemGetInfoEx(int type, size_t *free_bytes, size_t *total_bytes)
{
	struct MemInfo info;
	uint32_t device;
	int err;

	(void)type;
	if (!free_bytes || !total_bytes)
		return ACL_ERROR_RT_PARAM_INVALID;
	err = context_current_device(&device);
	if (!err)
		err = acl_error_from_driver(halMemGetInfo(device, HAL_INFO_HBM, &info));
	if (err)
		return err;
	*free_bytes = info.free + info.huge_free;
	*total_bytes = info.total + info.huge_total;
	return 0;
}

int rtReserveMemAddress(void **out, size_t size, size_t alignment, void *hint, uint64_t flags)
{
	return CALL_IF_PRESENT(halMemAddressReserve, out, size, alignment, hint, flags);
}

int rtReleaseMemAddress(void *ptr)
{
	return CALL_IF_PRESENT(halMemAddressFree, ptr);
}

int rtMallocPhysical(void **handle, size_t size, const struct drv_mem_prop *prop, uint64_t flags)
{
	struct drv_mem_handle *created = NULL;
	struct drv_mem_prop translated;
	int err = 0;

	if (!handle || !prop)
		return ACL_ERROR_RT_PARAM_INVALID;
	translated = *prop;
	if (prop->side == HAL_SIDE_DEVICE)
		err = context_translate(prop->devid, &translated.devid);
	if (!err)
		err = CALL_IF_PRESENT(halMemCreate, &created, size, &translated, flags);
	if (!err)
		*handle = created;
	return err;
}

int rtFreePhysical(void *handle)
{
	return CALL_IF_PRESENT(halMemRelease, handle);
}

int rtMapMem(void *ptr, size_t size, size_t offset, void *handle, uint64_t flags)
{
	return CALL_IF_PRESENT(halMemMap, ptr, size, offset, handle, flags);
}

int rtUnmapMem(void *ptr)
{
	return CALL_IF_PRESENT(halMemUnmap, ptr);
}
