/* Ascend's management library. The 950 has a set of calls of its own, and refuses the older one. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/monitor.h"
#include "util/number.h"
#include "util/text.h"

#define LIBRARY "libdcmi.so"
#define NOT_SUPPORTED (-8255)
#define MAX_MIB (INT64_C(1) << 30)

/* Both have room to grow. */
struct hbm_info {
	uint64_t size_mib;
	uint32_t frequency;
	uint64_t used_mib;
	char rest[232];
};

struct ddr_info {
	uint64_t size_mib, available_mib;
	char rest[240];
};

struct process_row {
	int pid;
	uint64_t bytes;
};

static struct {
	int (*init)(void);
	int (*locate)(int *card, int *chip, unsigned logical);
	int (*hbm)(int card, int chip, struct hbm_info *info);
	int (*ddr)(int card, int chip, struct ddr_info *info);
	int (*processes)(int card, int chip, struct process_row *rows, int *count);
	int (*init_v2)(void);
	int (*hbm_v2)(int logical, struct hbm_info *info);
	int (*processes_v2)(int logical, struct process_row *rows, int *count);
	bool is_v2, has_hbm;
} dcmi;

static const struct import functions[] = {
	{ "dcmi_init", &dcmi.init },
	{ "dcmi_get_card_id_device_id_from_logicid", &dcmi.locate },
	{ "dcmi_get_device_hbm_info", &dcmi.hbm },
	{ "dcmi_get_hbm_info", &dcmi.hbm },
	{ "dcmi_get_device_memory_info_v3", &dcmi.ddr },
	{ "dcmi_get_device_resource_info", &dcmi.processes },
	{ "dcmiv2_init", &dcmi.init_v2 },
	{ "dcmiv2_get_device_hbm_info", &dcmi.hbm_v2 },
	{ "dcmiv2_get_device_proc_mem_info", &dcmi.processes_v2 },
};

#define CALL(function, ...) (dcmi.function ? dcmi.function(__VA_ARGS__) : NOT_SUPPORTED)

static char *find_library(const char *driver_path)
{
	static const char *const usual[] = {
		"/usr/local/Ascend/driver/lib64/driver/" LIBRARY,
		"/usr/local/dcmi/" LIBRARY,
	};
	char *beside = library_beside(driver_path, LIBRARY);

	if (beside)
		return beside;
	for (size_t i = 0; i < ARRAY_LEN(usual); i++)
		if (access(usual[i], F_OK) == 0)
			return xstrdup(usual[i]);
	return xstrdup(LIBRARY);
}

static int start(void *library)
{
	int err;

	library_import(library, functions, ARRAY_LEN(functions));
	err = dcmi.init ? dcmi.init() : NOT_SUPPORTED;
	dcmi.is_v2 = err == NOT_SUPPORTED && dcmi.init_v2;
	return dcmi.is_v2 ? dcmi.init_v2() : err;
}

/* It is never unloaded, since it may have started threads. */
static bool open_library(const char *driver_path, struct buf *note)
{
	char *path = find_library(driver_path);
	void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
	int err = library ? start(library) : 0;

	buf_puts(note, library ? path : dlerror());
	if (err)
		buf_printf(note, " does not start: error %d", err);
	free(path);
	return library && !err;
}

static int set_memory(struct reading *reading, uint64_t size_mib, uint64_t free_mib)
{
	if (!size_mib || size_mib > MAX_MIB || free_mib > size_mib)
		return NOT_SUPPORTED;
	reading->capacity = (int64_t)size_mib * MIB;
	reading->free_bytes = (int64_t)free_mib * MIB;
	return 0;
}

static int read_memory(int logical, int card, int chip, struct reading *reading)
{
	struct hbm_info hbm = { 0 };
	struct ddr_info ddr = { 0 };
	int err = dcmi.is_v2 ? CALL(hbm_v2, logical, &hbm) : CALL(hbm, card, chip, &hbm);

	dcmi.has_hbm |= !err && hbm.size_mib;
	/* A chip with HBM may have DDR too, and a failure is no reason to report that. */
	if (dcmi.has_hbm || dcmi.is_v2 || (err && err != NOT_SUPPORTED))
		return err ? err : set_memory(reading, hbm.size_mib, hbm.size_mib - hbm.used_mib);
	err = CALL(ddr, card, chip, &ddr);
	return err ? err : set_memory(reading, ddr.size_mib, ddr.available_mib);
}

static int read_tenants(int logical, int card, int chip, struct reading *reading)
{
	/* The call is not told the room. Today's library writes 64 rows at most. */
	struct process_row rows[16 * MAX_TENANTS] = { 0 };
	int count = 0;
	int err = dcmi.is_v2 ? CALL(processes_v2, logical, rows, &count)
			     : CALL(processes, card, chip, rows, &count);

	if (err)
		return err;
	reading->tenant_count = CLAMP(count, 0, MAX_TENANTS);
	for (size_t i = 0; i < reading->tenant_count; i++) {
		if (rows[i].pid <= 0 || rows[i].bytes > (uint64_t)(MAX_MIB * MIB))
			return NOT_SUPPORTED;
		reading->tenants[i] = (struct tenant){ rows[i].pid, (int64_t)rows[i].bytes };
	}
	return 0;
}

static void read_device(unsigned index, struct reading *reading)
{
	int card = 0, chip = 0;
	int err = dcmi.is_v2 ? 0 : CALL(locate, &card, &chip, index);

	reading->memory_error = err ? err : read_memory((int)index, card, chip, reading);
	reading->tenants_error = err ? err : read_tenants((int)index, card, chip, reading);
}

const struct monitor dcmi_monitor = {
	.kind = DEVICE_KIND_NPU,
	.driver = "libascend_hal.so",
	.grain_bytes = MIB,
	.open = open_library,
	.read = read_device,
};
