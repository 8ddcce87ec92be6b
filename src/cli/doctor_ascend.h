/* The parts of Ascend's checks, which doctor_ascend.c lists. */
#ifndef MEMTOP_CLI_DOCTOR_ASCEND_H
#define MEMTOP_CLI_DOCTOR_ASCEND_H

#include "cli/doctor.h"

#define ASCEND_DRIVER "libascend_hal.so"
#define ASCEND_RUNTIME "libascendcl.so"
#define ASCEND_SET_ENV \
	"Source CANN's set_env.sh, as in: . /usr/local/Ascend/ascend-toolkit/set_env.sh"

/* NULL if the first of the checks found no driver. */
const char *ascend_driver_path(const struct patient *patient);

void ascend_examine_mstx(const struct patient *patient, struct finding *finding);
void ascend_examine_torch_npu(const struct patient *patient, struct finding *finding);
void ascend_examine_mindspore(const struct patient *patient, struct finding *finding);
void ascend_examine_atb(const struct patient *patient, struct finding *finding);

/* As a framework would have it: outside the global scope. NULL, with dlerror() set, on failure. */
void *ascend_load_runtime(void);
void ascend_probe(void);

#endif
