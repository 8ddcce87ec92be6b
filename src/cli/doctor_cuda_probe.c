/* The test job: it takes memory by each way into the driver, and asks the driver what that cost. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/doctor_audit.h"
#include "cli/doctor_cuda.h"
#include "collector/monitor.h"
#include "collector/neighbours.h"
#include "model/names.h"

#define BLOCK_BYTES (2 * MIB) /* one page */
#define ERROR_NO_DEVICE 100
#define FIRST_VERSION_WITH_LOOKUP 11030

struct allocation_properties {
	int type, handle_types, location_type, location_id;
	uint64_t reserved[2];
};

static void *driver;
static uint16_t device;
static bool is_listed; /* by NVML, under our own pid */
static int64_t context_bytes;

/* The hook puts its own in their place, as it does for any job. */
static void *function(const char *name)
{
	void *found = dlsym(driver, name);

	if (!found)
		audit_give_up("there is no %s", name);
	return found;
}

static void must(const char *name, int status)
{
	if (status)
		audit_give_up("%s failed with error %d", name, status);
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): parameters is a list of types. */
#define CALL(name, parameters, ...) (((int(*) parameters)function(name))(__VA_ARGS__))
#define MUST(name, parameters, ...) must(name, CALL(name, parameters, __VA_ARGS__))

/* UNKNOWN if NVML lists no process with our pid. */
static int64_t listed_bytes(void)
{
	struct reading reading = { 0 };

	nvml_monitor.read(device_index(device), &reading);
	for (size_t i = 0; !reading.tenants_error && i < reading.tenant_count; i++)
		if (reading.tenants[i].pid == getpid())
			return reading.tenants[i].bytes;
	return UNKNOWN;
}

/* Failing NVML's figure for this process, the device's: right only while no other one allocates. */
static int64_t charged_bytes(void)
{
	size_t free_bytes, total_bytes;

	if (is_listed)
		return listed_bytes();
	MUST("cuMemGetInfo_v2", (size_t *, size_t *), &free_bytes, &total_bytes);
	return (int64_t)(total_bytes - free_bytes);
}

static void report(const char *what, int64_t bytes, bool is_last)
{
	struct audit_step step = { .device = device,
				   .change = { "APP", bytes },
				   .is_last = is_last,
				   .row_count = 1 + is_listed,
				   .counts_others = !is_listed };

	snprintf(step.what, sizeof(step.what), "%s", what);
	step.rows[0] = (struct audit_row){ "APP", charged_bytes() - context_bytes };
	step.rows[1] = (struct audit_row){ "context", context_bytes };
	audit_report(&step);
}

/* The first allocation may cost page tables too, so one comes and goes before the books open. */
static void open_device(void)
{
	char *path = mapped_library(getpid(), CUDA_DRIVER_FILE);
	struct buf note = { 0 };
	int status = CALL("cuInit", (unsigned), 0);
	uint64_t block;
	void *context;

	if (status == ERROR_NO_DEVICE)
		audit_give_up("there is no such device here (cuInit: error %d)", status);
	must("cuInit", status);
	MUST("cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
	MUST("cuCtxSetCurrent", (void *), context);
	MUST("cuMemAlloc_v2", (uint64_t *, size_t), &block, BLOCK_BYTES);
	MUST("cuMemFree_v2", (uint64_t), block);
	is_listed = path && nvml_monitor.open(path, &note) && listed_bytes() != UNKNOWN;
	context_bytes = charged_bytes();
	buf_free(&note);
	free(path);
}

void cuda_probe(void)
{
	const struct allocation_properties on_device = { .type = 1, .location_type = 1 };
	const char *name = getenv(ENV_PROBED_DEVICE);
	int (*look_up)(const char *, void *, int, uint64_t);
	int (*allocate)(uint64_t *, size_t) = NULL;
	uint64_t first, second, handle;

	driver = dlopen(CUDA_DRIVER, RTLD_LAZY | RTLD_LOCAL);
	if (!driver || !name || !device_parse(name, &device))
		audit_give_up("%s", driver ? "it was given no device" : dlerror());
	open_device();
	report("cuDevicePrimaryCtxRetain", 0, false);

	MUST("cuMemAlloc_v2", (uint64_t *, size_t), &first, BLOCK_BYTES);
	report("cuMemAlloc from dlsym", BLOCK_BYTES, false);
	/* This is how CUDA's runtime gets there. */
	look_up = dlsym(driver, "cuGetProcAddress");
	if (look_up && look_up("cuMemAlloc", &allocate, FIRST_VERSION_WITH_LOOKUP, 0) == 0 &&
	    allocate) {
		must("cuMemAlloc", allocate(&second, BLOCK_BYTES));
		report("cuMemAlloc from cuGetProcAddress", BLOCK_BYTES, false);
		MUST("cuMemFree_v2", (uint64_t), second);
		report("cuMemFree", -BLOCK_BYTES, false);
	}
	/* Not every GPU has handles. */
	if (CALL("cuMemCreate", (uint64_t *, size_t, const void *, uint64_t), &handle, BLOCK_BYTES,
		 &on_device, 0) == 0) {
		report("cuMemCreate", BLOCK_BYTES, false);
		MUST("cuMemRelease", (uint64_t), handle);
		report("cuMemRelease", -BLOCK_BYTES, false);
	}
	MUST("cuMemFree_v2", (uint64_t), first);
	report("cuMemFree", -BLOCK_BYTES, true);
}
