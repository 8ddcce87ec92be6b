/* Ascend's checks of the frameworks' pools, and of mstx, through which they all report. */
#include <unistd.h>

#include "cli/doctor_ascend.h"
#include "cli/doctor_packages.h"
#include "export/json_value.h"
#include "ipc/wire.h"
#include "model/names.h"
#include "util/text.h"

#define MSTX_LIBRARY "libms_tools_ext.so"
#define GATE_NAME "libascend_kernel_hook.so"
#define SHOWS_AS_APP "Pools show as the driver's module APP."

/* The process whose settings matter; 0 stands for a job started from here. */
static pid_t device_user(const struct patient *patient)
{
	return patient_find_library(patient, ASCEND_DRIVER, NULL);
}

/* The frameworks' own test, which unlike the loader splits at colons only. */
static bool opens_gate(char *preload)
{
	bool opens = false;

	for (char *entry; !opens && (entry = strsep(&preload, ":"));) {
		char *real = realpath(entry, NULL);

		opens = real && text_ends_with(real, GATE_NAME);
		free(real);
	}
	return opens;
}

static bool is_rival(const char *path)
{
	return path && !strstr(path, HOOK_FILE) && (!strchr(path, '/') || access(path, R_OK) == 0);
}

void ascend_examine_mstx(const struct patient *patient, struct finding *finding)
{
	pid_t pid = device_user(patient);
	char *home = process_variable(pid, "ASCEND_HOME_PATH");
	char *injection = process_variable(pid, "MSTX_INJECTION_PATH");
	char *preload = process_variable(pid, "LD_PRELOAD");
	char *path = xasprintf("%s/lib64/" MSTX_LIBRARY, home ? home : "");
	bool has_pools =
		patient_allocs(patient, SOURCE_PTA) || patient_allocs(patient, SOURCE_MINDSPORE);

	if (!ascend_driver_path(patient)) {
		/* Nothing to report through it. */
	} else if (patient->job && !patient_allocs(patient, SOURCE_DRIVER) &&
		   !(preload && strstr(preload, HOOK_FILE))) {
		finding_say(finding, HEALTH_NOTE, "Of no use without the hook.");
	} else if (!process_has_feature(device_user(patient), FEATURE_POOLS)) {
		finding_say(finding, HEALTH_NOTE, "Switched off by --no-pools. " SHOWS_AS_APP);
	} else if (is_rival(injection) || (patient->job && model_has_mstx_rival(patient->job))) {
		finding_say(
			finding, HEALTH_GAP,
			"MSTX_INJECTION_PATH gives all pool events and marks to %s. " SHOWS_AS_APP,
			injection ? injection : "another tool");
		finding_fix(finding, "Unset MSTX_INJECTION_PATH, and run one such tool at a time.");
	} else if (has_pools) {
		finding_say(finding, HEALTH_OK, "Pool events arrive.");
	} else if (!home) {
		finding_say(
			finding, HEALTH_GAP,
			"ASCEND_HOME_PATH is not set, so frameworks do not look for " MSTX_LIBRARY
			". " SHOWS_AS_APP);
		finding_fix(finding, ASCEND_SET_ENV);
	} else if (access(path, R_OK) < 0) {
		finding_say(finding, HEALTH_GAP, "%s is missing. " SHOWS_AS_APP, path);
		finding_fix(finding, "Install the toolkit of CANN 8.1 or later, and point "
				     "ASCEND_HOME_PATH at it.");
	} else if (patient->job && !opens_gate(preload)) {
		finding_say(finding, HEALTH_GAP,
			    "Frameworks do not find the hook in the LD_PRELOAD of pid "
			    "%d. " SHOWS_AS_APP,
			    (int)pid);
		finding_fix(finding, "Keep the hook in that variable, and join its entries with "
				     "colons, not spaces.");
	} else {
		finding_say(finding, HEALTH_OK, "%s", path);
	}
	JSON_SET(finding->details, "usable", json_boolean(finding->health == HEALTH_OK));
	free(home);
	free(injection);
	free(preload);
	free(path);
}

static void say_prospect(const struct patient *patient, const char *if_usable,
			 struct finding *finding)
{
	if (!json_is_true(patient_detail(patient, "ascend.mstx", "usable")))
		finding_say(finding, HEALTH_NOTE, "its pool is not seen without mstx.");
	else if (patient->job)
		finding_say(finding, HEALTH_NOTE, "its pool has reported no block yet.");
	else
		finding_say(finding, HEALTH_OK, "%s", if_usable);
}

/* A wheel's version does not give its Ascend release, so the library itself is asked. */
void ascend_examine_torch_npu(const struct patient *patient, struct finding *finding)
{
	char *site = package_site(patient, "torch_npu", "libtorch_npu.so");
	char *library = xasprintf("%s/torch_npu/lib/libtorch_npu.so", site ? site : "");
	bool is_heard;

	if (site)
		package_say_version(site, "torch_npu", finding);
	is_heard = pool_say_blocks(patient, SOURCE_PTA, finding);
	is_heard |= pool_say_blocks(patient, SOURCE_PTA_WORKSPACE, finding);
	if (!is_heard && site && !file_mentions(library, GATE_NAME)) {
		finding_say(finding, HEALTH_GAP,
			    "this release reports no pool events, so its pool shows as the "
			    "driver's module APP.");
		finding_fix(finding,
			    "Use Ascend release 7.0 or later: torch_npu 2.5.1, or any newer.");
	} else if (!is_heard && site) {
		say_prospect(patient,
			     file_mentions(library, "ptaWorkspace")
				     ? "reports its caching and workspace pools."
				     : "reports its pool, with workspaces among its blocks.",
			     finding);
	} else if (!is_heard && !patient->job && ascend_driver_path(patient)) {
		finding_say(finding, HEALTH_NOTE, "Not installed for this Python.");
	}
	free(library);
	free(site);
}

void ascend_examine_mindspore(const struct patient *patient, struct finding *finding)
{
	char *site = ascend_driver_path(patient)
			     ? package_site(patient, "mindspore", "libmindspore")
			     : NULL;

	if (site)
		package_say_version(site, "mindspore", finding);
	if (!pool_say_blocks(patient, SOURCE_MINDSPORE, finding) && site)
		say_prospect(patient,
			     "recent releases report their pool. 'memtop doctor JOB' tells whether "
			     "this one does.",
			     finding);
	free(site);
}

void ascend_examine_atb(const struct patient *patient, struct finding *finding)
{
	if (pool_say_blocks(patient, SOURCE_ATB, finding) ||
	    !(patient->job ? patient_find_library(patient, "libatb.so", NULL)
			   : getenv("ATB_HOME_PATH") != NULL))
		return;
	if (process_has_feature(device_user(patient), FEATURE_ATB)) {
		finding_say(finding, HEALTH_OK, "Loaded: ");
		say_prospect(patient, "", finding);
	} else {
		finding_say(finding, HEALTH_NOTE,
			    "Its use of workspaces is not followed. No total depends on that.");
		finding_fix(finding, "Add --atb, once you have read its warning in 'man memtop'.");
	}
}
