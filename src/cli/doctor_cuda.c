/* CUDA's checks: the driver, NVML and the audit. */
#include "cli/doctor_cuda.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/doctor_audit.h"
#include "cli/doctor_devices.h"
#include "collector/neighbours.h"
#include "export/json_value.h"
#include "ipc/uuid.h"
#include "model/names.h"
#include "util/text.h"

#define VISIBLE_DEVICES "CUDA_VISIBLE_DEVICES"
#define ERROR_STUB_LIBRARY 34
#define ERROR_NO_DEVICE 100

static struct {
	int (*init)(unsigned flags);
	int (*version)(int *version);
	int (*describe)(int error, const char **text);
	int (*count)(int *count);
	int (*uuid)(uint8_t uuid[16], int device);
} driver;

static const struct import functions[] = {
	{ "cuInit", &driver.init },
	{ "cuDriverGetVersion", &driver.version },
	{ "cuGetErrorString", &driver.describe },
	{ "cuDeviceGetCount", &driver.count },
	{ "cuDeviceGetUuid_v2", &driver.uuid },
	{ "cuDeviceGetUuid", &driver.uuid },
};

const char *cuda_driver_path(const struct patient *patient)
{
	return json_string_value(patient_detail(patient, "cuda.driver", "path"));
}

static void explain_missing_driver(const struct patient *patient, const char *error,
				   struct finding *finding)
{
	if (access("/dev/nvidiactl", F_OK) < 0 && device_kind(patient->device) != DEVICE_KIND_CUDA)
		return;
	JSON_SET(finding->details, "error", json_null());
	finding_say(finding, HEALTH_GAP, "The driver does not load: %s.", error);
	finding_fix(finding,
		    "Install NVIDIA's driver. A container needs --gpus, or Apptainer's --nv.");
}

static void explain_failed_start(const char *path, int err, struct finding *finding)
{
	const char *visible = getenv(VISIBLE_DEVICES), *text = NULL;

	if (driver.describe)
		driver.describe(err, &text);
	JSON_SET(finding->details, "error", json_integer(err));
	/* An image that is built for GPUs also runs where there is none. */
	finding_say(finding, err == ERROR_NO_DEVICE && !visible ? HEALTH_NOTE : HEALTH_GAP,
		    "%s does not start: %s (error %d).", path, text ? text : "it gives no reason",
		    err);
	if (err == ERROR_STUB_LIBRARY)
		finding_fix(finding,
			    "That is the toolkit's stub. Take its folder out of LD_LIBRARY_PATH.");
	else if (visible)
		finding_fix(finding,
			    VISIBLE_DEVICES
			    " is '%s'. Set it against 'nvidia-smi -L', or unset it.",
			    visible);
	else
		finding_fix(finding, "See whether 'nvidia-smi' works for this user.");
}

/* Without their prefixes, since the driver does not say which is a MIG instance's. */
static json_t *visible_uuids(void)
{
	json_t *uuids = json_array();
	char text[UUID_TEXT_BYTES];
	uint8_t uuid[16];
	int count = 0;

	if (driver.count && driver.uuid)
		driver.count(&count);
	for (int i = 0; i < count && driver.uuid(uuid, i) == 0; i++) {
		uuid_format(text, "", uuid);
		json_array_append_new(uuids, json_string(text));
	}
	return uuids;
}

/* cuInit() makes no context, and takes no memory. */
static void examine_machines_driver(const struct patient *patient, struct finding *finding)
{
	void *library = dlopen(CUDA_DRIVER, RTLD_LAZY | RTLD_LOCAL);
	int version = 0, err;
	json_t *uuids;
	char *path;

	if (!library) {
		explain_missing_driver(patient, dlerror(), finding);
		return;
	}
	library_import(library, functions, ARRAY_LEN(functions));
	path = mapped_library(getpid(), CUDA_DRIVER_FILE);
	err = driver.init && driver.version ? driver.init(0) : ERROR_STUB_LIBRARY;
	if (err) {
		explain_failed_start(path ? path : CUDA_DRIVER, err, finding);
	} else {
		driver.version(&version);
		uuids = visible_uuids();
		finding_say(finding, HEALTH_OK, "%s, for CUDA %d.%d, with %zu visible device%s.",
			    path ? path : CUDA_DRIVER, version / 1000, version % 1000 / 10,
			    json_array_size(uuids), json_array_size(uuids) == 1 ? "" : "s");
		JSON_SET(finding->details, "path", json_text(path ? path : CUDA_DRIVER));
		JSON_SET(finding->details, "version", json_integer(version));
		JSON_SET(finding->details, "visible", uuids);
	}
	free(path);
}

static void examine_driver(const struct patient *patient, struct finding *finding)
{
	int64_t allocs = patient_allocs_of_kind(patient, SOURCE_DRIVER, DEVICE_KIND_CUDA);
	char *path = NULL;

	if (!patient->job) {
		examine_machines_driver(patient, finding);
	} else if (patient_find_library(patient, CUDA_DRIVER_FILE, &path)) {
		finding_say(finding, allocs ? HEALTH_OK : HEALTH_NOTE, "%s. Allocations seen: %s.",
			    path, format_count(allocs).text);
		JSON_SET(finding->details, "path", json_text(path));
	}
	free(path);
}

static bool is_visible(const struct patient *patient, const json_t *device)
{
	const json_t *uuids = patient_detail(patient, "cuda.driver", "visible");
	const char *uuid = json_string_value(json_object_get(device, "uuid"));

	for (size_t i = 0; uuid && i < json_array_size(uuids); i++)
		if (text_ends_with(uuid, json_string_value(json_array_get(uuids, i))))
			return true;
	return false;
}

static const struct device_doctor gpus = {
	.monitor = &nvml_monitor,
	.check_id = "cuda.nvml",
	.library_title = "NVML",
	.index_limit = DEVICE_INDEX_LIMIT,
	.tool = "nvidia-smi",
	.container_fix = "'utility' in NVIDIA_DRIVER_CAPABILITIES",
	.see_all_fix = "--pid=host",
	.is_visible = is_visible,
};

static void examine_nvml(const struct patient *patient, struct finding *finding)
{
	devices_examine(&gpus, cuda_driver_path(patient), patient, finding);
}

static void examine_totals(const struct patient *patient, struct finding *finding)
{
	const json_t *listed;
	const char *uuid;
	uint16_t device;
	char index[8];

	if (!cuda_driver_path(patient) || !devices_want_test(&gpus, patient))
		return;
	device = devices_choose(&gpus, patient, &listed, finding);
	if (device == DEVICE_UNKNOWN)
		return;
	uuid = json_string_value(json_object_get(listed, "uuid"));
	snprintf(index, sizeof(index), "%u", device_index(device));
	setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", true);
	setenv(VISIBLE_DEVICES, uuid ? uuid : index, true);
	setenv(ENV_PROBED_DEVICE, device_name(device).text, true);
	audit_run(&cuda_doctor, finding);
}

static const struct check checks[] = {
	{ "cuda.driver", "CUDA", examine_driver, .patience_seconds = 60 },
	{ "cuda.torch", "PyTorch", cuda_examine_torch },
	{ "cuda.pools", "Other pools", cuda_examine_silent_pools },
	{ "cuda.nvtx", "NVTX", cuda_examine_nvtx },
	{ "cuda.nvml", "NVML", examine_nvml },
	{ "cuda.totals", "Totals", examine_totals, .patience_seconds = 120 },
	{ 0 },
};

const struct vendor_doctor cuda_doctor = { "cuda", checks, cuda_probe };
