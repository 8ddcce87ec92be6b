/* Ascend's checks: the runtime, the driver, DCMI and the audit. */
#include "cli/doctor_ascend.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/doctor_audit.h"
#include "cli/doctor_devices.h"
#include "collector/neighbours.h"
#include "export/json_value.h"
#include "model/names.h"

#define MAX_CHIPS 64
#define VISIBLE_DEVICES "ASCEND_RT_VISIBLE_DEVICES"

static const struct {
	const char *name, *without;
	enum health health;
} driver_functions[] = {
	{ "halMemAlloc", "no memory is seen", HEALTH_GAP },
	{ "halMemFree", "no free is seen", HEALTH_GAP },
	{ "halMemGetInfo", "capacity and free memory come from DCMI alone", HEALTH_GAP },
	{ "halMemCreate", "jobs cannot use expandable segments", HEALTH_NOTE },
	{ "halGetMemUsageInfo", "memtop's totals cannot be checked", HEALTH_NOTE },
};

const char *ascend_driver_path(const struct patient *patient)
{
	return json_string_value(patient_detail(patient, "ascend.runtime", "driver"));
}

/* Where a GPU is the subject, the lack of an NPU is no news. */
static bool is_about_gpus(const struct patient *patient)
{
	return patient_detail(patient, "cuda.driver", "path") ||
	       patient_detail(patient, "cuda.driver", "error");
}

static void explain_missing_runtime(const struct patient *patient, const char *error,
				    struct finding *finding)
{
	if (access("/dev/davinci_manager", F_OK) < 0 && !getenv("ASCEND_HOME_PATH")) {
		if (!is_about_gpus(patient))
			finding_say(finding, HEALTH_NOTE,
				    "No Ascend device or CANN here, and no NVIDIA GPU. Host memory "
				    "is still seen, and 'memtop demo' runs on a simulated NPU.");
		return;
	}
	finding_say(finding, HEALTH_GAP, "It does not load: %s.", error);
	finding_fix(finding, "%s",
		    strstr(error, ASCEND_DRIVER)
			    ? "Add /usr/local/Ascend/driver/lib64/driver and .../common to "
			      "LD_LIBRARY_PATH. A container needs that folder mounted."
			    : ASCEND_SET_ENV);
}

static void examine_runtime(const struct patient *patient, struct finding *finding)
{
	pid_t pid = patient->job ? patient_find_library(patient, ASCEND_DRIVER, NULL) : getpid();
	char *runtime, *driver;

	if (!pid) {
		if (!is_about_gpus(patient))
			finding_say(
				finding, HEALTH_NOTE,
				"No process of the job has loaded Ascend's driver, or NVIDIA's.");
		return;
	}
	if (!patient->job && !ascend_load_runtime()) {
		explain_missing_runtime(patient, dlerror(), finding);
		return;
	}
	/* A runtime that loads its driver only later has not done so here. */
	if (!patient->job)
		(void)dlopen(ASCEND_DRIVER, RTLD_LAZY | RTLD_LOCAL);
	runtime = mapped_library(pid, ASCEND_RUNTIME);
	driver = mapped_library(pid, ASCEND_DRIVER);
	finding_say(finding, HEALTH_OK, "%s",
		    runtime ? runtime : "The job calls the driver without it.");
	if (driver) {
		JSON_SET(finding->details, "driver", json_text(driver));
	} else {
		finding_say(finding, HEALTH_GAP, " finds no driver: %s.", dlerror());
		finding_fix(finding,
			    "Add /usr/local/Ascend/driver/lib64/driver to LD_LIBRARY_PATH.");
	}
	free(runtime);
	free(driver);
}

static bool exports(Elf *elf, const char *name)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;
		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
			const char *found = elf_strptr(elf, header.sh_link, symbol.st_name);

			if (found && symbol.st_shndx != SHN_UNDEF && strcmp(found, name) == 0)
				return true;
		}
	}
	return false;
}

/* From the file, since a job's driver may load only in the job's own environment. */
static void examine_driver(const struct patient *patient, struct finding *finding)
{
	const char *path = ascend_driver_path(patient);
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	Elf *elf = fd >= 0 && elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;

	if (!path)
		return;
	finding_say(finding, elf ? HEALTH_OK : HEALTH_NOTE, "%s%s", path,
		    elf ? "" : " cannot be read from here");
	for (size_t i = 0; elf && i < ARRAY_LEN(driver_functions); i++) {
		bool is_there = exports(elf, driver_functions[i].name);

		JSON_SET(finding->details, driver_functions[i].name, json_boolean(is_there));
		if (!is_there)
			finding_say(finding, driver_functions[i].health, ". It lacks %s, so %s",
				    driver_functions[i].name, driver_functions[i].without);
	}
	if (finding->health != HEALTH_OK)
		finding_say(finding, HEALTH_NOTE, ".");
	if (elf && finding->health != HEALTH_OK)
		finding_fix(finding, "Install the driver that goes with CANN 8.5 or later.");
	if (patient->job)
		finding_say(finding, HEALTH_OK, "%s Allocations seen: %s.",
			    finding->health == HEALTH_OK ? "." : "",
			    format_count(
				    patient_allocs_of_kind(patient, SOURCE_DRIVER, DEVICE_KIND_NPU))
				    .text);
	elf_end(elf);
	close(fd);
}

static bool is_visible(const struct patient *patient, const json_t *device)
{
	const char *list = getenv(VISIBLE_DEVICES),
		   *id = json_string_value(json_object_get(device, "id"));
	char *padded = xasprintf(",%s,", list ? list : ""),
	     *entry = xasprintf(",%s,", strchr(id, ':') + 1);
	bool is_listed = !list || strstr(padded, entry);

	(void)patient;
	free(padded);
	free(entry);
	return is_listed;
}

static const struct device_doctor npus = {
	.monitor = &dcmi_monitor,
	.check_id = "ascend.dcmi",
	.library_title = "DCMI",
	.index_limit = MAX_CHIPS,
	.tool = "npu-smi info",
	.container_fix = "/usr/local/dcmi and /usr/local/Ascend/driver mounted",
	.see_all_fix = "--privileged --pid=host",
	.is_visible = is_visible,
};

static void examine_dcmi(const struct patient *patient, struct finding *finding)
{
	devices_examine(&npus, ascend_driver_path(patient), patient, finding);
}

static void examine_totals(const struct patient *patient, struct finding *finding)
{
	const json_t *listed;
	uint16_t device;
	char index[8];

	if (!ascend_driver_path(patient) || !devices_want_test(&npus, patient))
		return;
	if (patient->may_open_device &&
	    !json_is_true(patient_detail(patient, "ascend.driver", "halGetMemUsageInfo"))) {
		finding_say(finding, HEALTH_NOTE,
			    "Not checked: this driver does not give its own.");
		return;
	}
	device = devices_choose(&npus, patient, &listed, finding);
	if (device == DEVICE_UNKNOWN)
		return;
	snprintf(index, sizeof(index), "%u", device_index(device));
	setenv(VISIBLE_DEVICES, index, true);
	audit_run(&ascend_doctor, finding);
}

static const struct check checks[] = {
	{ "ascend.runtime", "CANN", examine_runtime },
	{ "ascend.driver", "Driver", examine_driver },
	{ "ascend.mstx", "mstx", ascend_examine_mstx },
	{ "ascend.torch_npu", "torch_npu", ascend_examine_torch_npu },
	{ "ascend.mindspore", "MindSpore", ascend_examine_mindspore },
	{ "ascend.atb", "ATB", ascend_examine_atb },
	{ "ascend.dcmi", "DCMI", examine_dcmi },
	{ "ascend.totals", "Totals", examine_totals, .patience_seconds = 120 },
	{ 0 },
};

const struct vendor_doctor ascend_doctor = { "ascend", checks, ascend_probe };
