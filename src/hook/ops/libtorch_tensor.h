/* How libtorch.c has the layout of a tensor found. */
#ifndef MEMTOP_HOOK_OPS_LIBTORCH_TENSOR_H
#define MEMTOP_HOOK_OPS_LIBTORCH_TENSOR_H

#include "hook/ops/libtorch.h"

#define SPECIMEN_COUNT 2

/* A CPU tensor to be made over memory of ours. */
struct specimen {
	void *data;
	int32_t dtype;
	int64_t dims, shape[6], strides[6], offset;
	uint64_t bytes; /* of its storage, or 0 where releases disagree */
};

extern const struct specimen specimens[SPECIMEN_COUNT];

/* The first finds the offsets. False unless each then reads back as it was made. */
bool libtorch_study_tensor(const struct torch_tensor *impl, const struct specimen *specimen);

#endif
