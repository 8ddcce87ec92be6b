#include "model/names.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "ipc/libraries.h"
#include "util/alloc.h"

#define ASCEND_MODULE_APP 33

const struct source_info source_infos[SOURCE_COUNT] = {
	[SOURCE_DRIVER] = { "driver", "driver", .from_driver = true },
	[SOURCE_PINNED] = { "pinned", "pinned", .from_driver = true },
	[SOURCE_PTA] = { "pta", "PTA", .caches = true },
	[SOURCE_ATB] = { "atb", "ATB", .caches = true, .nested = true, .is_fleeting = true },
	[SOURCE_TORCH] = { "torch", "torch" },
	[SOURCE_PTA_WORKSPACE] = { "pta_workspace", "workspace", .caches = true,
				   .fills_ranges = true },
	[SOURCE_MINDSPORE] = { "mindspore", "MindSpore", .caches = true },
	[SOURCE_IMPORTED] = { "imported", "imported", .from_driver = true, .nested = true },
	[SOURCE_MANAGED] = { "managed", "managed", .from_driver = true, .nested = true },
	[SOURCE_CUSTOM] = { "custom", "custom", .caches = true },
	[SOURCE_CUSTOM_NESTED] = { "custom_nested", "custom", .caches = true, .nested = true },
	[SOURCE_HEAP] = { "heap", "heap" },
	[SOURCE_MMAP] = { "mmap", "mmap" },
	[SOURCE_TORCH_CACHE] = { "torch", "torch", .caches = true },
	[SOURCE_STREAM_ORDERED] = { "async", "async", .caches = true, .has_no_ranges = true },
};

static const struct vendor_info vendors[DEVICE_KIND_COUNT] = {
	[DEVICE_KIND_NPU] = { "npu", "HAL", "halMemAlloc", "halMemCreate",
			      "DRV_ERROR_OUT_OF_MEMORY", "libascend_hal.so" },
	[DEVICE_KIND_CUDA] = { "cuda", "CUDA", "cuMemAlloc", "cuMemCreate",
			       "CUDA_ERROR_OUT_OF_MEMORY", "libcuda.so",
			       .space_calls = { [SPACE_HOST] = "cuMemHostAlloc",
						[SPACE_MIGRATING] = "cuMemAllocManaged",
						[SPACE_ARRAY] = "cuArrayCreate",
						[SPACE_STREAM_ORDERED] = "cuMemAllocAsync" },
			       .has_slices = true },
};

/* clang-format off */
static const char *const modules[] = {
	[0] = "UNKNOWN", "IDEDD", "IDEDH", "HCCL", "FMK", "HIAIENGINE", "DVPP", "RUNTIME", "CCE", "HLT",
	[22] = "DEVMM", "TSDRV", "LIBMEDIA", "CCECPU", "ASCENDDK", "HCCP_SCHEDULE", "HCCP", "ROCE",
	[30] = "TEFUSION", "PROFILING", "DP", "APP",
	[35] = "TSDUMP", "AICPU", "AICPU_SCHEDULE", "TDT", "FE", "MD", "MB", "ME",
	[45] = "GE",
	[48] = "ASCENDCL",
	[54] = "PROCMGR",
	[56] = "AIVECTOR", "TBE", "FV",
	[60] = "TUNE", "HSS", "FFTS", "OP", "UDF", "HICAID", "TSYNC", "AUDIO", "TPRT", "ASCENDCKERNEL",
	[70] = "ASYS", "ATRACE", "RTC", "SYSMONITOR", "AML", "MBUFF", "CUSTOM_SCHEDULE",

	[LIBRARY_APP] = "APP", "PyTorch", "CuPy", "XLA", "TensorFlow", "ONNXRuntime", "ggml",
	[LIBRARY_NCCL] = "NCCL", "NVSHMEM", "UCX",
	[LIBRARY_CUBLAS] = "cuBLAS", "cuDNN", "cuFFT", "cuRAND", "cuSOLVER", "cuSPARSE", "cuTENSOR",
	[LIBRARY_CUFILE] = "cuFile", "CUPTI", "TensorRT", "codecs", "DALI",
	[LIBRARY_POOLS] = "pools", "graphs",
};
/* clang-format on */

const struct vendor_info *vendor_info(unsigned device)
{
	return &vendors[device == DEVICE_HOST ? DEVICE_KIND_NPU : device_kind(device)];
}

const struct vendor_info *vendor_of_memory(unsigned device, unsigned module)
{
	return device == DEVICE_HOST && module >= LIBRARY_FIRST ? &vendors[DEVICE_KIND_CUDA]
								: vendor_info(device);
}

const char *vendor_call(const struct vendor_info *vendor, unsigned space, unsigned flags)
{
	if ((flags & ALLOC_HANDLE) && space != SPACE_ARRAY)
		return vendor->handle_call;
	return space < SPACE_COUNT && vendor->space_calls[space] ? vendor->space_calls[space]
								 : vendor->alloc_call;
}

bool device_is_valid(unsigned device)
{
	return device == DEVICE_HOST ||
	       (device_kind(device) != DEVICE_KIND_HOST && device_kind(device) < DEVICE_KIND_COUNT);
}

struct figure device_name(unsigned device)
{
	const struct vendor_info *vendor = vendor_info(device);
	unsigned index = device_index(device);
	struct figure name = { "host" };

	if (vendor->has_slices && index >= DEVICE_FIRST_SLICE)
		snprintf(name.text, sizeof(name.text), "%s:%u.%u", vendor->prefix,
			 slice_card(index), slice_number(index));
	else if (device != DEVICE_HOST)
		snprintf(name.text, sizeof(name.text), "%s:%u", vendor->prefix, index);
	return name;
}

static bool skip_prefix(const char **text, const char *prefix)
{
	size_t len = strlen(prefix);

	if (strncasecmp(*text, prefix, len) != 0)
		return false;
	*text += len + ((*text)[len] == ':');
	return true;
}

static enum device_kind read_kind(const char **text)
{
	for (unsigned kind = DEVICE_KIND_HOST + 1; kind < DEVICE_KIND_COUNT; kind++)
		if (skip_prefix(text, vendors[kind].prefix))
			return kind;
	return skip_prefix(text, "gpu") ? DEVICE_KIND_CUDA : DEVICE_KIND_NPU;
}

static bool parse_slice(const char *text, long *index)
{
	size_t len = strcspn(text, ".");
	long card, number;
	char digits[8];

	if (!text[len] || len >= sizeof(digits))
		return false;
	snprintf(digits, sizeof(digits), "%.*s", (int)len, text);
	if (!parse_integer(digits, 0, slice_card(DEVICE_INDEX_LIMIT - 1), &card) ||
	    !parse_integer(text + len + 1, 0, SLICES_A_CARD - 1, &number))
		return false;
	*index = slice_index(card, number);
	return true;
}

bool device_parse(const char *text, uint16_t *device)
{
	enum device_kind kind;
	long index;

	if (strcasecmp(text, "host") == 0 || strcasecmp(text, "cpu") == 0) {
		*device = DEVICE_HOST;
		return true;
	}
	kind = read_kind(&text);
	if (!parse_integer(text, 0, DEVICE_INDEX_LIMIT - 1, &index) &&
	    !(vendors[kind].has_slices && parse_slice(text, &index)))
		return false;
	*device = device_id(kind, index);
	return true;
}

struct figure module_name(unsigned module)
{
	struct figure name;

	if (module < ARRAY_LEN(modules) && modules[module])
		snprintf(name.text, sizeof(name.text), "%s", modules[module]);
	else
		snprintf(name.text, sizeof(name.text), "MODULE_%u", module);
	return name;
}

bool module_communicates(unsigned module)
{
	struct figure name = module_name(module);

	return strncmp(name.text, "HCC", 3) == 0 || strcmp(name.text, "ROCE") == 0 ||
	       (module >= LIBRARY_NCCL && module <= LIBRARY_UCX);
}

bool module_is_program(unsigned module)
{
	return module == ASCEND_MODULE_APP || library_is_program(module);
}

const char *space_name(unsigned space)
{
	static const char *const names[SPACE_COUNT] = {
		[SPACE_DEVICE] = "device",
		[SPACE_MANAGED] = "svm",
		[SPACE_MEDIA] = "dvpp",
		[SPACE_HOST] = "host",
		[SPACE_HOST_UNIFIED] = "host_uva",
		[SPACE_REGISTERED] = "registered",
		[SPACE_MIGRATING] = "managed",
		[SPACE_ARRAY] = "array",
		[SPACE_STREAM_ORDERED] = "stream_ordered",
	};

	return space < SPACE_COUNT ? names[space] : NULL;
}

const char *pages_name(unsigned pages)
{
	static const char *const names[PAGES_COUNT] = {
		[PAGES_NORMAL] = "normal",
		[PAGES_HUGE] = "huge",
		[PAGES_GIANT] = "giant",
	};

	return pages < PAGES_COUNT ? names[pages] : NULL;
}
