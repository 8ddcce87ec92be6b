/* Copies. Device memory has no contents: what is written there is dropped, and it reads as 0. */
#include <string.h>

#include "../include/acl.h"

int aclrtMemcpy(void *to, size_t room, const void *from, size_t size, int kind)
{
	if (!size)
		return ACL_SUCCESS;
	if (!to || !from || size > room)
		return ACL_ERROR_INVALID_PARAM;
	switch (kind) {
	case ACL_MEMCPY_HOST_TO_HOST:
		memmove(to, from, size);
		return ACL_SUCCESS;
	case ACL_MEMCPY_DEVICE_TO_HOST:
		memset(to, 0, size);
		return ACL_SUCCESS;
	case ACL_MEMCPY_HOST_TO_DEVICE:
	case ACL_MEMCPY_DEVICE_TO_DEVICE:
		return ACL_SUCCESS;
	default:
		return ACL_ERROR_RT_FEATURE_NOT_SUPPORT;
	}
}

int aclrtMemcpyAsync(void *to, size_t room, const void *from, size_t size, int kind,
		     const struct acl_stream *stream)
{
	(void)stream;
	return aclrtMemcpy(to, room, from, size, kind);
}
