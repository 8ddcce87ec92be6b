/* What every vendor's doctor does with whole devices: asks their monitor, and picks one to test. */
#ifndef MEMTOP_CLI_DOCTOR_DEVICES_H
#define MEMTOP_CLI_DOCTOR_DEVICES_H

#include "cli/doctor.h"
#include "collector/monitor.h"

struct device_doctor {
	const struct monitor *monitor;
	const char *check_id, *library_title; /* of the check that calls devices_examine() */
	unsigned index_limit;
	const char *tool;	   /* the vendor's, which lists devices */
	const char *container_fix; /* what a container needs for the library to load */
	const char *see_all_fix;   /* and to list all processes */

	/* Whether a job started from here could use a device, given as an item of "devices". */
	bool (*is_visible)(const struct patient *patient, const json_t *device);
};

/* Its details have "devices", each with "id", "free" and, where there is one, "uuid". */
void devices_examine(const struct device_doctor *doctor, const char *driver_path,
		     const struct patient *patient, struct finding *finding);

/* Whether the test job is for this vendor at all. */
bool devices_want_test(const struct device_doctor *doctor, const struct patient *patient);

/*
 * The device that was asked for, or else the emptiest. If the test must not run, says why and
 * returns DEVICE_UNKNOWN. `listed` is set to its item of "devices", or NULL.
 */
uint16_t devices_choose(const struct device_doctor *doctor, const struct patient *patient,
			const json_t **listed, struct finding *finding);

#endif
