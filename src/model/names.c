#include "model/names.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "util/alloc.h"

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
};

static const struct vendor_info vendors[DEVICE_KIND_COUNT] = {
	[DEVICE_KIND_NPU] = { "npu", "HAL", "halMemAlloc", "halMemCreate",
			      "DRV_ERROR_OUT_OF_MEMORY", "libascend_hal.so" },
	[DEVICE_KIND_CUDA] = { "cuda", "CUDA", "cuMemAlloc", "cuMemCreate",
			       "CUDA_ERROR_OUT_OF_MEMORY", "libcuda.so" },
};

/* clang-format off */
static const char *const ascend_modules[] = {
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
};
/* clang-format on */

const struct vendor_info *vendor_info(unsigned device)
{
	return &vendors[device == DEVICE_HOST ? DEVICE_KIND_NPU : device_kind(device)];
}

bool device_is_valid(unsigned device)
{
	return device == DEVICE_HOST ||
	       (device_kind(device) != DEVICE_KIND_HOST && device_kind(device) < DEVICE_KIND_COUNT);
}

struct figure device_name(unsigned device)
{
	struct figure name = { "host" };

	if (device != DEVICE_HOST)
		snprintf(name.text, sizeof(name.text), "%s:%u", vendor_info(device)->prefix,
			 device_index(device));
	return name;
}

bool device_parse(const char *text, uint16_t *device)
{
	unsigned kind = DEVICE_KIND_NPU;
	long index;

	if (strcasecmp(text, "host") == 0 || strcasecmp(text, "cpu") == 0) {
		*device = DEVICE_HOST;
		return true;
	}
	for (unsigned i = DEVICE_KIND_HOST + 1; i < DEVICE_KIND_COUNT; i++) {
		size_t len = strlen(vendors[i].prefix);

		if (strncasecmp(text, vendors[i].prefix, len) == 0) {
			kind = i;
			text += len + (text[len] == ':');
			break;
		}
	}
	if (!parse_integer(text, 0, DEVICE_INDEX_LIMIT - 1, &index))
		return false;
	*device = device_id(kind, index);
	return true;
}

struct figure module_name(unsigned module)
{
	struct figure name;

	if (module < ARRAY_LEN(ascend_modules) && ascend_modules[module])
		snprintf(name.text, sizeof(name.text), "%s", ascend_modules[module]);
	else
		snprintf(name.text, sizeof(name.text), "MODULE_%u", module);
	return name;
}

bool module_communicates(unsigned module)
{
	struct figure name = module_name(module);

	return strncmp(name.text, "HCC", 3) == 0 || strcmp(name.text, "ROCE") == 0;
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
