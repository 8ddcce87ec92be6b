/* CUDA's checks of the frameworks' pools, and of NVTX. */
#include <unistd.h>

#include "cli/doctor_cuda.h"
#include "cli/doctor_packages.h"
#include "export/json_value.h"
#include "ipc/libraries.h"
#include "ipc/nvtx.h"
#include "model/names.h"

#define ALLOCATOR_LIBRARY "libc10_cuda.so"
#define AS_PYTORCH "so its memory shows only as the driver's, under PyTorch."

static const struct silent_pool {
	enum library library;
	const char *way_out; /* or NULL */
} silent_pools[] = {
	{ LIBRARY_CUPY, "cupy.cuda.set_allocator(None)" },
	{ LIBRARY_XLA, "XLA_PYTHON_CLIENT_ALLOCATOR=platform" },
	{ LIBRARY_TENSORFLOW, "TF_GPU_ALLOCATOR=cuda_malloc_async" },
	{ LIBRARY_ONNXRUNTIME },
};

/* The process whose settings matter; 0 stands for a job started from here. */
static pid_t device_user(const struct patient *patient)
{
	return patient_find_library(patient, CUDA_DRIVER_FILE, NULL);
}

static bool variable_has(pid_t pid, const char *name, const char *word)
{
	char *value = process_variable(pid, name);
	bool has = value && strstr(value, word);

	free(value);
	return has;
}

static void judge_allocator(const struct patient *patient, const char *library,
			    struct finding *finding)
{
	pid_t pid = device_user(patient);

	if (!process_has_feature(pid, FEATURE_POOLS)) {
		finding_say(finding, HEALTH_NOTE, "--no-pools is given, " AS_PYTORCH);
	} else if (variable_has(pid, "PYTORCH_NO_CUDA_MEMORY_CACHING", "1")) {
		finding_say(finding, HEALTH_NOTE,
			    "PYTORCH_NO_CUDA_MEMORY_CACHING leaves it no pool: each tensor is a "
			    "block of the driver's.");
	} else if (variable_has(pid, "PYTORCH_CUDA_ALLOC_CONF", "cudaMallocAsync") ||
		   variable_has(pid, "PYTORCH_ALLOC_CONF", "cudaMallocAsync")) {
		finding_say(finding, HEALTH_NOTE,
			    "under cudaMallocAsync its tensors are in the driver's pool async, "
			    "whose gaps cannot be seen.");
		pool_say_blocks(patient, SOURCE_STREAM_ORDERED, finding);
	} else if (!file_mentions(library, "reportMemoryUsageToProfilerEPvlmm")) {
		finding_say(finding, HEALTH_GAP,
			    "this release does not report its pool as memtop expects, " AS_PYTORCH);
		finding_fix(finding, "Use PyTorch 2.0 or later, built with shared libraries.");
	} else if (patient->job) {
		finding_say(finding, HEALTH_NOTE, "its pool has reported no block yet.");
	} else {
		finding_say(finding, HEALTH_OK, "reports its pool.");
	}
}

void cuda_examine_torch(const struct patient *patient, struct finding *finding)
{
	char *site = cuda_driver_path(patient) ? package_site(patient, "torch", "libc10.so") : NULL;
	char *library = xasprintf("%s/torch/lib/" ALLOCATOR_LIBRARY, site ? site : "");

	if (site)
		package_say_version(site, "torch", finding);
	if (pool_say_blocks(patient, SOURCE_TORCH_CACHE, finding)) {
		/* That is the proof. */
	} else if (site && access(library, F_OK) == 0) {
		judge_allocator(patient, library, finding);
	} else if (site) {
		finding_say(finding, HEALTH_NOTE, "this build is not for CUDA.");
	} else if (!patient->job && cuda_driver_path(patient)) {
		finding_say(finding, HEALTH_NOTE, "Not installed for this Python.");
	}
	free(library);
	free(site);
}

/* What a library takes from the driver's own pools is seen block by block. */
static int64_t bytes_taken(const struct model *job, enum library library)
{
	int64_t bytes = 0;

	vec_each(tally, &job->tallies.all)
		if (tally->key.kind == TALLY_BLOCKS && tally->key.source == SOURCE_DRIVER &&
		    tally->key.module == library)
			bytes += tally->value.bytes;
	return bytes;
}

void cuda_examine_silent_pools(const struct patient *patient, struct finding *finding)
{
	for (size_t i = 0; patient->job && i < ARRAY_LEN(silent_pools); i++) {
		const struct silent_pool *pool = &silent_pools[i];
		int64_t bytes = bytes_taken(patient->job, pool->library);

		if (!bytes)
			continue;
		finding_say(
			finding, HEALTH_NOTE,
			"%s%s has %s from the driver, and does not say how much of that is in use.",
			finding->text.len ? " " : "", module_name(pool->library).text,
			format_bytes(bytes).text);
		JSON_SET(finding->details, module_name(pool->library).text, json_integer(bytes));
		if (pool->way_out)
			finding_fix(finding, "%s%s shows every array, at a cost in speed.",
				    finding->fix.len ? " " : "", pool->way_out);
	}
}

void cuda_examine_nvtx(const struct patient *patient, struct finding *finding)
{
	char *path = process_variable(device_user(patient), ENV_NVTX);

	if (!cuda_driver_path(patient)) {
		/* Nothing to mark. */
	} else if (path && !strstr(path, HOOK_FILE)) {
		finding_say(finding, HEALTH_GAP,
			    ENV_NVTX
			    " gives all marks and ranges to %s. Memory is seen all the same.",
			    path);
		finding_fix(finding, "Unset " ENV_NVTX ", or mark steps with memtop.step().");
	} else if (!path && patient->job) {
		finding_say(finding, HEALTH_GAP,
			    "Something has unset " ENV_NVTX ", so marks and ranges are not seen.");
		finding_fix(finding, "Let the script that starts the job pass that variable on.");
	} else {
		finding_say(finding, HEALTH_OK,
			    "Its marks and ranges become marks, spans and steps.");
	}
	free(path);
}
