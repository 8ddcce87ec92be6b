/* cuGetProcAddress, the version, and the names of errors. */
#include <string.h>

#include "books.h"

enum {
	FOUND,
	NO_SUCH_SYMBOL,
	VERSION_TOO_LOW
};

/* Each export, and the release of CUDA from which it is what its plain name stands for. */
/* clang-format off */
#define ENTRY_POINTS(X) \
	X(cuInit, 2000) \
	X(cuDriverGetVersion, 2020) \
	X(cuGetErrorName, 6000) \
	X(cuGetErrorString, 6000) \
	X(cuGetProcAddress, 11030) \
	X(cuGetProcAddress_v2, 12000) \
	X(cuDeviceGetCount, 2000) \
	X(cuDeviceGet, 2000) \
	X(cuDeviceGetName, 2000) \
	X(cuDeviceGetUuid, 9020) \
	X(cuDeviceGetUuid_v2, 11040) \
	X(cuDeviceGetPCIBusId, 4010) \
	X(cuDeviceGetAttribute, 2000) \
	X(cuDeviceTotalMem_v2, 3020) \
	X(cuDevicePrimaryCtxRetain, 7000) \
	X(cuDevicePrimaryCtxRelease, 7000) \
	X(cuDevicePrimaryCtxRelease_v2, 11000) \
	X(cuDevicePrimaryCtxReset, 7000) \
	X(cuDevicePrimaryCtxReset_v2, 11000) \
	X(cuDevicePrimaryCtxGetState, 7000) \
	X(cuCtxCreate_v2, 3020) \
	X(cuCtxCreate_v4, 12050) \
	X(cuCtxDestroy_v2, 4000) \
	X(cuCtxGetCurrent, 4000) \
	X(cuCtxSetCurrent, 4000) \
	X(cuCtxPushCurrent_v2, 4000) \
	X(cuCtxPopCurrent_v2, 4000) \
	X(cuCtxGetDevice, 2000) \
	X(cuCtxGetDevice_v2, 13000) \
	X(cuCtxSynchronize, 2000) \
	X(cuStreamCreate, 2000) \
	X(cuStreamDestroy_v2, 4000) \
	X(cuStreamGetCtx, 9020) \
	X(cuStreamGetDevice, 12080) \
	X(cuStreamSynchronize, 2000) \
	X(cuEventSynchronize, 2000) \
	X(cuStreamBeginCapture_v2, 10010) \
	X(cuStreamEndCapture, 10000) \
	X(cuStreamIsCapturing, 10000) \
	X(cuThreadExchangeStreamCaptureMode, 10010) \
	X(cuDeviceGetGraphMemAttribute, 11040) \
	X(cuDeviceGraphMemTrim, 11040) \
	X(cuMemGetInfo_v2, 3020) \
	X(cuMemAlloc_v2, 3020) \
	X(cuMemAllocPitch_v2, 3020) \
	X(cuMemAllocManaged, 6000) \
	X(cuMemFree_v2, 3020) \
	X(cuMemGetAddressRange_v2, 3020) \
	X(cuPointerGetAttribute, 4000) \
	X(cuIpcGetMemHandle, 4010) \
	X(cuIpcOpenMemHandle_v2, 11000) \
	X(cuIpcCloseMemHandle, 4010) \
	X(cuMemHostAlloc, 2020) \
	X(cuMemAllocHost_v2, 3020) \
	X(cuMemFreeHost, 2000) \
	X(cuMemHostRegister_v2, 6050) \
	X(cuMemHostUnregister, 4000) \
	X(cuArrayCreate_v2, 3020) \
	X(cuArray3DCreate_v2, 3020) \
	X(cuArrayDestroy, 2000) \
	X(cuMipmappedArrayCreate, 5000) \
	X(cuMipmappedArrayDestroy, 5000) \
	X(cuDeviceGetDefaultMemPool, 11020) \
	X(cuDeviceGetMemPool, 11020) \
	X(cuDeviceSetMemPool, 11020) \
	X(cuMemPoolCreate, 11020) \
	X(cuMemPoolDestroy, 11020) \
	X(cuMemPoolTrimTo, 11020) \
	X(cuMemPoolGetAttribute, 11020) \
	X(cuMemPoolSetAttribute, 11020) \
	X(cuMemAllocAsync, 11020) \
	X(cuMemAllocAsync_ptsz, 11020) \
	X(cuMemAllocFromPoolAsync, 11020) \
	X(cuMemAllocFromPoolAsync_ptsz, 11020) \
	X(cuMemFreeAsync, 11020) \
	X(cuMemFreeAsync_ptsz, 11020) \
	X(cuMemGetAllocationGranularity, 10020) \
	X(cuMemAddressReserve, 10020) \
	X(cuMemAddressFree, 10020) \
	X(cuMemCreate, 10020) \
	X(cuMemRelease, 10020) \
	X(cuMemMap, 10020) \
	X(cuMemUnmap, 10020) \
	X(cuMemSetAccess, 10020) \
	X(cuMemRetainAllocationHandle, 11000) \
	X(cuMemGetAllocationPropertiesFromHandle, 10020) \
	X(cuMemExportToShareableHandle, 10020) \
	X(cuMemImportFromShareableHandle, 10020) \
	X(cuModuleLoadData, 2000) \
	X(cuModuleUnload, 2000) \
	X(cuModuleGetFunction, 2000) \
	X(cuLibraryGetKernel, 12000) \
	X(cuFuncGetName, 12030) \
	X(cuKernelGetName, 12030) \
	X(cuLaunchKernel, 4000) \
	X(cuLaunchKernel_ptsz, 7000) \
	X(cuLaunchCooperativeKernel, 9000) \
	X(cuLaunchCooperativeKernel_ptsz, 9000) \
	X(cuLaunchKernelEx, 11060) \
	X(cuLaunchKernelEx_ptsz, 11060) \
	X(cuGraphLaunch, 10000) \
	X(cuGraphLaunch_ptsz, 10000)
/* clang-format on */

#ifdef __aarch64__
#define JUMP "b "
#else
#define JUMP "jmp "
#endif

/* A twin does what its export does, from an address that no symbol table gives away. */
#define TWIN(name, since)                                                \
	extern char twin_##name[] __attribute__((visibility("hidden"))); \
	__asm__(".pushsection .text\n.balign 4\ntwin_" #name ": " JUMP #name "\n.popsection");
ENTRY_POINTS(TWIN)

#define ROW(name, since) { #name, since, (void *)(name), twin_##name },
static const struct entry_point {
	const char *name;
	int since;
	void *exported, *twin;
} entry_points[] = { ENTRY_POINTS(ROW) };

static const struct {
	int code;
	const char *name, *text;
} errors[] = {
	{ 0, "CUDA_SUCCESS", "no error" },
	{ CU_INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument" },
	{ CU_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory" },
	{ CU_NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED", "initialization error" },
	{ CU_NO_DEVICE, "CUDA_ERROR_NO_DEVICE", "no device" },
	{ CU_INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal" },
	{ CU_INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context" },
	{ CU_INVALID_HANDLE, "CUDA_ERROR_INVALID_HANDLE", "invalid resource handle" },
	{ CU_NOT_FOUND, "CUDA_ERROR_NOT_FOUND", "named symbol not found" },
	{ CU_NOT_SUPPORTED, "CUDA_ERROR_NOT_SUPPORTED", "operation not supported" },
};

int cuDriverGetVersion(int *version)
{
	*version = (int)sim_setting("SIMGPU_VERSION", 13020);
	return 0;
}

/* NVIDIA's own libraries start with these undocumented tables, and so cannot run here. */
int cuGetExportTable(const void **table, const unsigned char id[16])
{
	(void)id;
	*table = NULL;
	return CU_NOT_SUPPORTED;
}

static int describe(int error, const char **words, bool as_name)
{
	*words = NULL;
	for (size_t i = 0; i < ARRAY_LEN(errors); i++)
		if (errors[i].code == error)
			*words = as_name ? errors[i].name : errors[i].text;
	return *words ? 0 : CU_INVALID_VALUE;
}

int cuGetErrorName(int error, const char **name)
{
	return describe(error, name, true);
}

int cuGetErrorString(int error, const char **text)
{
	return describe(error, text, false);
}

/* Of the rows for one name, the last that the version and the flags allow is taken. */
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status)
{
	bool hides = sim_setting("SIMGPU_HIDE_ENTRY_POINTS", 1);
	size_t length = strlen(name);
	int outcome = NO_SUCH_SYMBOL;

	*function = NULL;
	for (const struct entry_point *row = entry_points;
	     row < entry_points + ARRAY_LEN(entry_points); row++) {
		if (strcspn(row->name, "_") != length || strncmp(row->name, name, length) != 0 ||
		    (strstr(row->name, "_ptsz") && !(flags & CU_PER_THREAD)))
			continue;
		if (row->since <= version)
			*function = hides ? row->twin : row->exported;
		outcome = *function ? FOUND : VERSION_TOO_LOW;
	}
	if (status)
		*status = outcome;
	return 0;
}

int cuGetProcAddress(const char *name, void **function, int version, uint64_t flags)
{
	cuGetProcAddress_v2(name, function, version, flags, NULL);
	return *function ? 0 : CU_NOT_FOUND;
}
