/* Ascend's checks: the runtime, the driver, DCMI and the audit. */
#include "cli/doctor_ascend.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/doctor_audit.h"
#include "collector/monitor.h"
#include "collector/neighbours.h"
#include "export/json_value.h"
#include "model/names.h"

#define MAX_CHIPS 64
#define VISIBLE_DEVICES "ASCEND_RT_VISIBLE_DEVICES"
/* Opening a device takes memory too, and a job that is on it must not go short for our sake. */
#define ROOM_FOR_A_TEST_BYTES (2 * GIB)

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

static void explain_missing_runtime(const char *error, struct finding *finding)
{
	if (access("/dev/davinci_manager", F_OK) < 0 && !getenv("ASCEND_HOME_PATH")) {
		finding_say(finding, HEALTH_NOTE,
			    "No Ascend device or CANN here. Host memory is still seen, and 'memtop "
			    "demo' runs on a simulated NPU.");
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
		finding_say(finding, HEALTH_NOTE,
			    "No process of the job has loaded Ascend's driver.");
		return;
	}
	if (!patient->job && !ascend_load_runtime()) {
		explain_missing_runtime(dlerror(), finding);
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
			    format_count(patient_allocs(patient, SOURCE_DRIVER)).text);
	elf_end(elf);
	close(fd);
}

/* Returns the first error in listing processes. */
static int read_devices(json_t *devices, int *memory_error)
{
	int tenants_error = 0;

	for (unsigned index = 0; index < MAX_CHIPS; index++) {
		struct reading reading = { 0 };

		dcmi_monitor.read(index, &reading);
		if (!index)
			*memory_error = reading.memory_error;
		if (reading.memory_error)
			continue;
		json_array_append_new(devices,
				      json_pack("{ss sI}", "id",
						device_name(device_id(DEVICE_KIND_NPU, index)).text,
						"free", (json_int_t)reading.free_bytes));
		tenants_error = tenants_error ? tenants_error : reading.tenants_error;
	}
	return tenants_error;
}

static void judge_dcmi(const char *path, struct finding *finding)
{
	json_t *devices = json_array();
	int memory_error = 0, tenants_error = read_devices(devices, &memory_error);
	size_t count = json_array_size(devices);

	JSON_SET(finding->details, "devices", devices);
	if (!count) {
		finding_say(finding, HEALTH_GAP,
			    "%s answers for no device (error %d), so other processes count as "
			    "unexplained.",
			    path, memory_error);
		finding_fix(finding, "See whether 'npu-smi info' works for this user.");
		return;
	}
	finding_say(finding, HEALTH_OK, "%s sees %zu device%s.", path, count,
		    count == 1 ? "" : "s");
	if (tenants_error) {
		finding_say(finding, HEALTH_GAP,
			    " It does not list their processes (error %d), which therefore count "
			    "as unexplained.",
			    tenants_error);
		finding_fix(finding,
			    "Run the job on the host, or start its container with --pid=host.");
	} else if (is_in_pid_namespace()) {
		finding_say(finding, HEALTH_NOTE,
			    " In this container, processes outside it may be hidden, or shown "
			    "without their commands.");
		finding_fix(finding,
			    "To see them all, start the container with --privileged --pid=host.");
	}
}

static void examine_dcmi(const struct patient *patient, struct finding *finding)
{
	const char *driver = ascend_driver_path(patient);
	pid_t user = patient_find_library(patient, ASCEND_DRIVER, NULL);
	struct buf note = { 0 };

	if (!driver)
		return;
	if (user && !shares_our_mounts(user)) {
		finding_say(finding, HEALTH_GAP,
			    "The job is in a container that memtop is outside of, where devices "
			    "may have other numbers. Other processes count as unexplained.");
		finding_fix(finding, "Run memtop inside the container.");
	} else if (dcmi_monitor.open(driver, &note)) {
		judge_dcmi(buf_text(&note), finding);
	} else {
		finding_say(finding, HEALTH_GAP,
			    "%s. Other processes count as unexplained, and free memory is sampled "
			    "only while the job allocates.",
			    buf_text(&note));
		finding_fix(finding,
			    "Make 'npu-smi info' work in the shell that starts memtop. A container "
			    "needs /usr/local/dcmi and /usr/local/Ascend/driver mounted.");
	}
	buf_free(&note);
}

static bool is_visible(unsigned index)
{
	const char *list = getenv(VISIBLE_DEVICES);
	char *padded = xasprintf(",%s,", list ? list : ""), *entry = xasprintf(",%u,", index);
	bool is_listed = !list || strstr(padded, entry);

	free(padded);
	free(entry);
	return is_listed;
}

/* The one that was asked for, or else the emptiest. Returns its free bytes, or UNKNOWN. */
static int64_t choose_device(const struct patient *patient, uint16_t *chosen)
{
	const json_t *devices = patient_detail(patient, "ascend.dcmi", "devices");
	int64_t most = UNKNOWN;

	*chosen = patient->device;
	for (size_t i = 0; i < json_array_size(devices); i++) {
		const json_t *each = json_array_get(devices, i);
		int64_t free_bytes = json_integer_value(json_object_get(each, "free"));
		uint16_t device;

		if (device_parse(json_string_value(json_object_get(each, "id")), &device) &&
		    (patient->device == DEVICE_UNKNOWN ? is_visible(device_index(device))
						       : device == patient->device) &&
		    (most == UNKNOWN || free_bytes > most)) {
			most = free_bytes;
			*chosen = device;
		}
	}
	return most;
}

static void examine_totals(const struct patient *patient, struct finding *finding)
{
	uint16_t device;
	int64_t free_bytes = choose_device(patient, &device);
	char index[8];

	if (patient->job || !ascend_driver_path(patient))
		return;
	if (!patient->may_open_device) {
		finding_say(finding, HEALTH_NOTE, "Not checked, because of --no-test.");
	} else if (!json_is_true(patient_detail(patient, "ascend.driver", "halGetMemUsageInfo"))) {
		finding_say(finding, HEALTH_NOTE,
			    "Not checked: this driver does not give its own.");
	} else if (device == DEVICE_UNKNOWN) {
		finding_say(finding, HEALTH_NOTE,
			    "Not checked: without DCMI there is no telling which device has room "
			    "to be opened.");
		finding_fix(finding, "Name one that has, as in: memtop doctor --device npu:0");
	} else if (free_bytes != UNKNOWN && free_bytes < ROOM_FOR_A_TEST_BYTES) {
		finding_say(finding, HEALTH_NOTE,
			    "Not checked: %s has only %s free, which its jobs may need.",
			    device_name(device).text, format_bytes(free_bytes).text);
		finding_fix(finding, "Try again when a device has %s free.",
			    format_bytes(ROOM_FOR_A_TEST_BYTES).text);
	} else {
		snprintf(index, sizeof(index), "%u", device_index(device));
		setenv(VISIBLE_DEVICES, index, true);
		audit_run(&ascend_doctor, finding);
	}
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
