/* The test job: it allocates through the runtime, and asks the driver what it has booked. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/doctor_ascend.h"
#include "cli/doctor_audit.h"

#define ACL_ERROR_RT_INVALID_DEVICEID 107001
#define BLOCK_BYTES (2 * MIB) /* a whole number of pages, of either size */
#define MODULE_HCCL 3
#define RT_MEMORY_HBM 2
#define ACL_HBM_MEM_HUGE 4
#define ACL_LOCATION_DEVICE 1

struct module_usage {
	char name[32];
	uint64_t current_bytes, peak_bytes, reserved[8];
};

struct physical_prop {
	int handle_type, allocation_type, memory_attribute;
	uint32_t device;
	int location;
	uint64_t reserved;
};

static void *runtime;
static int32_t logical_id;

void *ascend_load_runtime(void)
{
	const char *home = getenv("ASCEND_HOME_PATH");
	char *path = xasprintf("%s/lib64/" ASCEND_RUNTIME, home ? home : "");
	void *library = dlopen(home && access(path, F_OK) == 0 ? path : ASCEND_RUNTIME,
			       RTLD_LAZY | RTLD_LOCAL);

	free(path);
	return library;
}

/* Through the runtime's handle, which also leads to what it depends on. */
static void *function(const char *name)
{
	void *driver = dlopen(ASCEND_DRIVER, RTLD_LAZY | RTLD_NOLOAD);
	void *found = dlsym(runtime, name);

	if (!found && driver)
		found = dlsym(driver, name);
	if (!found)
		audit_give_up("there is no %s", name);
	return found;
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): parameters is a list of types. */
#define CALL(name, parameters, ...) (((int(*) parameters)function(name))(__VA_ARGS__))

static void must(const char *name, int status)
{
	if (status)
		audit_give_up("%s failed with error %d", name, status);
}

static void report(const char *name, const char *module, int64_t bytes, bool is_last)
{
	static struct module_usage usage[MAX_AUDITED_MODULES];
	struct audit_step step = { .device = device_id(DEVICE_KIND_NPU, logical_id),
				   .change.bytes = bytes,
				   .is_last = is_last };
	size_t count = 0;

	must("halGetMemUsageInfo", CALL("halGetMemUsageInfo", (uint32_t, void *, size_t, size_t *),
					logical_id, usage, ARRAY_LEN(usage), &count));
	snprintf(step.what, sizeof(step.what), "%s", name);
	snprintf(step.change.module, sizeof(step.change.module), "%s", module);
	step.row_count = MIN(count, ARRAY_LEN(usage));
	for (size_t i = 0; i < step.row_count; i++) {
		memcpy(step.rows[i].module, usage[i].name, sizeof(usage[i].name) - 1);
		step.rows[i].bytes = (int64_t)usage[i].current_bytes;
	}
	audit_report(&step);
}

#define STEP(module, bytes, name, parameters, ...) \
	(must(name, CALL(name, parameters, __VA_ARGS__)), report(name, module, bytes, false))

void ascend_probe(void)
{
	struct physical_prop prop = { .memory_attribute = ACL_HBM_MEM_HUGE,
				      .location = ACL_LOCATION_DEVICE };
	void *block, *buffer, *handle;
	int status;

	runtime = ascend_load_runtime();
	if (!runtime)
		audit_give_up("%s", dlerror());
	must("aclInit", CALL("aclInit", (const char *), NULL));
	status = CALL("aclrtSetDevice", (int32_t), 0);
	if (status == ACL_ERROR_RT_INVALID_DEVICEID)
		audit_give_up("there is no such device here (aclrtSetDevice: error %d)", status);
	must("aclrtSetDevice", status);
	must("rtGetVisibleDeviceIdByLogicDeviceId",
	     CALL("rtGetVisibleDeviceIdByLogicDeviceId", (int32_t, int32_t *), 0, &logical_id));
	report("aclrtSetDevice", "", 0, false);

	STEP("APP", BLOCK_BYTES, "aclrtMallocAlign32", (void **, size_t, int), &block, BLOCK_BYTES,
	     0);
	STEP("HCCL", BLOCK_BYTES, "rtMalloc", (void **, uint64_t, uint32_t, uint16_t), &buffer,
	     BLOCK_BYTES, RT_MEMORY_HBM, MODULE_HCCL);
	/* Not every chip has handles. */
	status = CALL("aclrtMallocPhysical", (void **, size_t, void *, uint64_t), &handle,
		      BLOCK_BYTES, &prop, 0);
	if (!status) {
		report("aclrtMallocPhysical", "APP", BLOCK_BYTES, false);
		STEP("APP", -BLOCK_BYTES, "aclrtFreePhysical", (void *), handle);
	}
	STEP("HCCL", -BLOCK_BYTES, "rtFree", (void *), buffer);
	must("aclrtFree", CALL("aclrtFree", (void *), block));
	report("aclrtFree", "APP", -BLOCK_BYTES, true);

	CALL("aclrtResetDevice", (int32_t), 0);
	((int (*)(void))function("aclFinalize"))();
}
