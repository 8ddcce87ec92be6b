#include "cli/doctor_devices.h"

#include "collector/neighbours.h"
#include "export/json_value.h"
#include "model/names.h"

/* Opening a device takes memory too, and a job that is on it must not go short for our sake. */
#define ROOM_FOR_A_TEST_BYTES (2 * GIB)

/* Returns the first error in listing processes. */
static int read_devices(const struct monitor *monitor, unsigned limit, json_t *devices,
			int *memory_error)
{
	int tenants_error = 0;

	for (unsigned index = 0; index < limit; index++) {
		struct reading reading = { 0 };

		monitor->read(index, &reading);
		if (!index)
			*memory_error = reading.memory_error;
		if (reading.memory_error)
			continue;
		json_array_append_new(devices,
				      json_pack("{ss sI ss*}", "id",
						device_name(device_id(monitor->kind, index)).text,
						"free", (json_int_t)reading.free_bytes, "uuid",
						*reading.uuid ? reading.uuid : NULL));
		tenants_error = tenants_error ? tenants_error : reading.tenants_error;
	}
	return tenants_error;
}

static const char *unseen(const struct device_doctor *doctor)
{
	return doctor->monitor->shows_contexts ? "processes and the job's contexts" : "processes";
}

static void judge(const struct device_doctor *doctor, const char *path, struct finding *finding)
{
	json_t *devices = json_array();
	int memory_error = 0, tenants_error = read_devices(doctor->monitor, doctor->index_limit,
							   devices, &memory_error);
	size_t count = json_array_size(devices);

	JSON_SET(finding->details, "devices", devices);
	if (!count) {
		finding_say(
			finding, HEALTH_GAP,
			"%s answers for no device (error %d), so other %s count as unexplained.",
			path, memory_error, unseen(doctor));
		finding_fix(finding, "See whether '%s' works for this user.", doctor->tool);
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
		finding_fix(finding, "To see them all, start the container with %s.",
			    doctor->see_all_fix);
	}
}

/* The collector has the job's environment, and the doctor perhaps another. */
static bool answers_collector(const struct monitor *monitor, const struct model *job)
{
	vec_each(device, &job->devices) {
		struct tally_key key = { .device = device->usage.device, .kind = TALLY_OTHERS };
		const struct tally *others = tallies_find(&job->tallies, &key);

		if (device_kind(key.device) == monitor->kind && others && others->value.blocks)
			return true;
	}
	return false;
}

void devices_examine(const struct device_doctor *doctor, const char *driver_path,
		     const struct patient *patient, struct finding *finding)
{
	pid_t user = patient_find_library(patient, doctor->monitor->driver, NULL);
	struct buf note = { 0 };

	if (!driver_path)
		return;
	if (user && !shares_our_mounts(user)) {
		finding_say(finding, HEALTH_GAP,
			    "The job is in a container that memtop is outside of, where devices "
			    "may have other numbers. Other %s count as unexplained.",
			    unseen(doctor));
		finding_fix(finding, "Run memtop inside the container.");
	} else if (doctor->monitor->open(driver_path, &note)) {
		judge(doctor, buf_text(&note), finding);
	} else if (patient->job && answers_collector(doctor->monitor, patient->job)) {
		finding_say(finding, HEALTH_OK,
			    "It answers for the job, though not in this shell.");
	} else {
		finding_say(finding, HEALTH_GAP,
			    "%s. Other %s count as unexplained, and free memory is sampled "
			    "only while the job allocates.",
			    buf_text(&note), unseen(doctor));
		finding_fix(finding,
			    "Make '%s' work in the shell that starts memtop. A container needs %s.",
			    doctor->tool, doctor->container_fix);
	}
	buf_free(&note);
}

bool devices_want_test(const struct device_doctor *doctor, const struct patient *patient)
{
	return !patient->job &&
	       (patient->device == DEVICE_UNKNOWN || patient->device_is_of_any_kind ||
		device_kind(patient->device) == doctor->monitor->kind);
}

static int64_t free_bytes(const json_t *device)
{
	return json_integer_value(json_object_get(device, "free"));
}

static uint16_t find_emptiest(const struct device_doctor *doctor, const struct patient *patient,
			      const json_t **listed)
{
	const json_t *devices = patient_detail(patient, doctor->check_id, "devices");
	uint16_t wanted = patient->device == DEVICE_UNKNOWN
				  ? DEVICE_UNKNOWN
				  : device_id(doctor->monitor->kind, device_index(patient->device));
	uint16_t chosen = wanted, device;

	*listed = NULL;
	for (size_t i = 0; i < json_array_size(devices); i++) {
		const json_t *each = json_array_get(devices, i);

		if (device_parse(json_string_value(json_object_get(each, "id")), &device) &&
		    (wanted == DEVICE_UNKNOWN ? doctor->is_visible(patient, each)
					      : device == wanted) &&
		    (!*listed || free_bytes(each) > free_bytes(*listed))) {
			*listed = each;
			chosen = device;
		}
	}
	return chosen;
}

uint16_t devices_choose(const struct device_doctor *doctor, const struct patient *patient,
			const json_t **listed, struct finding *finding)
{
	uint16_t device = find_emptiest(doctor, patient, listed);

	if (!patient->may_open_device) {
		finding_say(finding, HEALTH_NOTE, "Not checked, because of --no-test.");
	} else if (device == DEVICE_UNKNOWN) {
		finding_say(finding, HEALTH_NOTE,
			    "Not checked: without %s there is no telling which device has room "
			    "to be opened.",
			    doctor->library_title);
		finding_fix(finding, "Name one that has, as in: memtop doctor --device %s",
			    device_name(device_id(doctor->monitor->kind, 0)).text);
	} else if (*listed && free_bytes(*listed) < ROOM_FOR_A_TEST_BYTES) {
		finding_say(finding, HEALTH_NOTE,
			    "Not checked: %s has only %s free, which its jobs may need.",
			    device_name(device).text, format_bytes(free_bytes(*listed)).text);
		finding_fix(finding, "Try again when a device has %s free.",
			    format_bytes(ROOM_FOR_A_TEST_BYTES).text);
	} else {
		return device;
	}
	return DEVICE_UNKNOWN;
}
