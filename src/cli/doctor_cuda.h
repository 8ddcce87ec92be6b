/* The parts of CUDA's checks, which doctor_cuda.c lists. */
#ifndef MEMTOP_CLI_DOCTOR_CUDA_H
#define MEMTOP_CLI_DOCTOR_CUDA_H

#include "cli/doctor.h"

#define CUDA_DRIVER "libcuda.so.1"
#define CUDA_DRIVER_FILE "libcuda.so"		 /* how the name of its file starts */
#define ENV_PROBED_DEVICE "MEMTOP_PROBED_DEVICE" /* what the test job's one GPU is called */

/* NULL if the first of the checks found no driver that works. */
const char *cuda_driver_path(const struct patient *patient);

void cuda_examine_torch(const struct patient *patient, struct finding *finding);
void cuda_examine_silent_pools(const struct patient *patient, struct finding *finding);
void cuda_examine_nvtx(const struct patient *patient, struct finding *finding);
void cuda_probe(void);

#endif
