/* The driver's calls that take no new memory: sharing a handle, and pinning the job's own pages. */
#include <stddef.h>

#include "hook/ascend/decode.h"
#include "hook/ascend/hal.h"
#include "hook/driver.h"

struct share_handle {
	uint8_t opaque[128];
};

HOOK_EXPORT int halMemExportToShareableHandle(void *handle, int type, uint64_t flags,
					      uint64_t *out);
HOOK_EXPORT int halMemExportToShareableHandleV2(void *handle, int type, uint64_t flags,
						struct share_handle *out);
HOOK_EXPORT int halMemImportFromShareableHandle(uint64_t share, uint32_t devid, void **out);
HOOK_EXPORT int halMemImportFromShareableHandleV2(int type, struct share_handle *share,
						  uint32_t devid, void **out);
HOOK_EXPORT int halHostRegister(void *addr, uint64_t size, uint32_t flag, uint32_t devid,
				void **out);
HOOK_EXPORT int halHostUnregister(void *addr, uint32_t devid);
HOOK_EXPORT int halHostUnregisterEx(void *addr, uint32_t devid, uint32_t flag);

static void report_export(void *handle, uint64_t token)
{
	struct wire_event event = { .type = WIRE_HANDLE_EXPORT,
				    .addr = (uintptr_t)handle,
				    .aux = token };

	hook_report(&event, REPORT_IF_CONNECTED);
}

static void report_import(void *handle, uint64_t token, uint32_t devid)
{
	struct wire_event event = { .type = WIRE_HANDLE_IMPORT,
				    .device = device_id(DEVICE_KIND_NPU, devid),
				    .addr = (uintptr_t)handle,
				    .aux = token };

	if (devid < DEVICE_INDEX_LIMIT)
		hook_report(&event, REPORT_STACKS);
}

int halMemExportToShareableHandle(void *handle, int type, uint64_t flags, uint64_t *out)
{
	__auto_type real = DRIVER_REAL(halMemExportToShareableHandle);
	int status;

	if (!real)
		return DRV_ERROR_NOT_SUPPORT;
	if (!driver_call_begin(DEVICE_UNKNOWN))
		return real(handle, type, flags, out);
	status = real(handle, type, flags, out);
	if (status == 0 && out)
		report_export(handle, *out);
	return driver_call_end(status);
}

int halMemExportToShareableHandleV2(void *handle, int type, uint64_t flags,
				    struct share_handle *out)
{
	__auto_type real = DRIVER_REAL(halMemExportToShareableHandleV2);
	int status;

	if (!real)
		return DRV_ERROR_NOT_SUPPORT;
	if (!driver_call_begin(DEVICE_UNKNOWN))
		return real(handle, type, flags, out);
	status = real(handle, type, flags, out);
	if (status == 0 && out)
		report_export(handle, driver_token(out, sizeof(*out)));
	return driver_call_end(status);
}

int halMemImportFromShareableHandle(uint64_t share, uint32_t devid, void **out)
{
	__auto_type real = DRIVER_REAL(halMemImportFromShareableHandle);
	int status;

	if (!real)
		return DRV_ERROR_NOT_SUPPORT;
	if (!driver_call_begin(DEVICE_UNKNOWN))
		return real(share, devid, out);
	status = real(share, devid, out);
	if (status == 0 && out)
		report_import(*out, share, devid);
	return driver_call_end(status);
}

int halMemImportFromShareableHandleV2(int type, struct share_handle *share, uint32_t devid,
				      void **out)
{
	__auto_type real = DRIVER_REAL(halMemImportFromShareableHandleV2);
	int status;

	if (!real)
		return DRV_ERROR_NOT_SUPPORT;
	if (!driver_call_begin(DEVICE_UNKNOWN))
		return real(type, share, devid, out);
	status = real(type, share, devid, out);
	if (status == 0 && out && share)
		report_import(*out, driver_token(share, sizeof(*share)), devid);
	return driver_call_end(status);
}

/*
 * Every form of aclrtHostRegister that pins anything ends here. Standing in for those instead would
 * miss a caller that uses dlsym, and would tell one that probes for them that they exist.
 */
int halHostRegister(void *addr, uint64_t size, uint32_t flag, uint32_t devid, void **out)
{
	__auto_type real = DRIVER_REAL(halHostRegister);
	struct wire_event event = { .type = WIRE_HOST_REGISTER,
				    .addr = (uintptr_t)addr,
				    .size = size };
	int status;

	if (!real)
		return DRV_ERROR_NOT_SUPPORT;
	if (!ascend_registers_host_memory(flag) || !driver_call_begin(DEVICE_HOST))
		return real(addr, size, flag, devid, out);
	status = real(addr, size, flag, devid, out);
	if (status == 0)
		hook_report(&event, REPORT_STACKS);
	return driver_call_end(status);
}

/* Afterwards, unlike a free: the addresses are still the caller's, so nobody can overtake it. */
static int finish_unregister(void *addr, int status)
{
	struct wire_event event = { .type = WIRE_HOST_UNREGISTER, .addr = (uintptr_t)addr };

	if (status == 0)
		hook_report(&event, REPORT_IF_CONNECTED);
	return driver_call_end(status);
}

int halHostUnregister(void *addr, uint32_t devid)
{
	__auto_type real = DRIVER_REAL(halHostUnregister);

	if (!real)
		return DRV_ERROR_NOT_SUPPORT;
	if (!driver_call_begin(DEVICE_HOST))
		return real(addr, devid);
	return finish_unregister(addr, real(addr, devid));
}

int halHostUnregisterEx(void *addr, uint32_t devid, uint32_t flag)
{
	__auto_type real = DRIVER_REAL(halHostUnregisterEx);

	if (!real)
		return DRV_ERROR_NOT_SUPPORT;
	if (!driver_call_begin(DEVICE_HOST))
		return real(addr, devid, flag);
	return finish_unregister(addr, real(addr, devid, flag));
}
