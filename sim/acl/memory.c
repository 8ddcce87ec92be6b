/* ACL's memory calls. All of them allocate as the APP module. */
#include "../common/basics.h"
#include "../include/acl.h"

static uint32_t type_for(int policy)
{
	/* The higher bits are hints about bandwidth and access. */
	switch (policy & 0xff) {
	case ACL_MEM_MALLOC_HUGE_ONLY:
		return RT_MEMORY_POLICY_HUGE_PAGE_ONLY;
	case ACL_MEM_MALLOC_NORMAL_ONLY:
		return RT_MEMORY_POLICY_DEFAULT_PAGE_ONLY;
	case ACL_MEM_MALLOC_HUGE1G_ONLY:
		return RT_MEMORY_POLICY_HUGE1G_PAGE_ONLY;
	default:
		return RT_MEMORY_POLICY_HUGE_PAGE_FIRST;
	}
}

static int malloc_padded(void **out, size_t size, size_t padding, int policy)
{
	if (!out || !size || size > SIZE_MAX - 64)
		return ACL_ERROR_INVALID_PARAM;
	return rtMalloc(out, round_up(size, 32) + padding, type_for(policy), HAL_MODULE_APP);
}

int aclrtMalloc(void **out, size_t size, int policy)
{
	return malloc_padded(out, size, 32, policy);
}

int aclrtMallocAlign32(void **out, size_t size, int policy)
{
	return malloc_padded(out, size, 0, policy);
}

int aclrtFree(void *ptr)
{
	return ptr ? rtFree(ptr) : ACL_ERROR_INVALID_PARAM;
}

int aclrtMallocHost(void **out, size_t size)
{
	return out && size ? rtMallocHost(out, size, HAL_MODULE_APP) : ACL_ERROR_INVALID_PARAM;
}

int aclrtMallocHostWithCfg(void **out, uint64_t size, const struct rt_malloc_config *config)
{
	return out && size ? rtsMallocHost(out, size, config) : ACL_ERROR_INVALID_PARAM;
}

int aclrtFreeHost(void *ptr)
{
	return ptr ? rtFreeHost(ptr) : ACL_ERROR_INVALID_PARAM;
}

int aclrtHostRegister(void *ptr, uint64_t size, int type, void **mapped)
{
	return ptr && size && mapped ? rtsHostRegister(ptr, size, type, mapped)
				     : ACL_ERROR_INVALID_PARAM;
}

int aclrtHostRegisterV2(void *ptr, uint64_t size, uint32_t flags)
{
	return ptr && size ? rtHostRegisterV2(ptr, size, flags) : ACL_ERROR_INVALID_PARAM;
}

int aclrtHostUnregister(void *ptr)
{
	return ptr ? rtsHostUnregister(ptr) : ACL_ERROR_INVALID_PARAM;
}

int aclrtGetMemInfo(int attr, size_t *free_bytes, size_t *total_bytes)
{
	return rtMemGetInfoEx(attr, free_bytes, total_bytes);
}

int aclrtReserveMemAddress(void **out, size_t size, size_t alignment, void *hint, uint64_t flags)
{
	return rtReserveMemAddress(out, size, alignment, hint, flags);
}

int aclrtReleaseMemAddress(void *ptr)
{
	return rtReleaseMemAddress(ptr);
}

static enum hal_page page_for(int mem_attr)
{
	if (mem_attr == ACL_HBM_MEM_HUGE1G)
		return HAL_PAGE_GIANT;
	if (mem_attr == ACL_HBM_MEM_HUGE || mem_attr == ACL_DDR_MEM_HUGE)
		return HAL_PAGE_HUGE;
	return HAL_PAGE_NORMAL;
}

int aclrtMallocPhysical(void **handle, size_t size, const struct acl_physical_prop *prop,
			uint64_t flags)
{
	struct drv_mem_prop request = { .module_id = HAL_MODULE_APP };

	if (!handle || !size || !prop)
		return ACL_ERROR_INVALID_PARAM;
	if (prop->location == ACL_MEM_LOCATION_TYPE_DEVICE) {
		request.side = HAL_SIDE_DEVICE;
		request.devid = prop->device;
	} else {
		request.side = HAL_SIDE_HOST;
		request.mem_type = 1;
	}
	request.pg_type = page_for(prop->mem_attr);
	return rtMallocPhysical(handle, size, &request, flags);
}

int aclrtFreePhysical(void *handle)
{
	return rtFreePhysical(handle);
}

int aclrtMapMem(void *ptr, size_t size, size_t offset, void *handle, uint64_t flags)
{
	return rtMapMem(ptr, size, offset, handle, flags);
}

int aclrtUnmapMem(void *ptr)
{
	return rtUnmapMem(ptr);
}
