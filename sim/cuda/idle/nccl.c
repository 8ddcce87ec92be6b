/*
 * The calls of NCCL that a process group makes, which send nothing. As in the real one, a
 * communicator's buffers are handles that are mapped, and that it finds again by their address.
 */
#include <stdlib.h>
#include <string.h>

#include "../../common/basics.h"
#include "../include/driver.h"

#define UNHANDLED_CUDA_ERROR 1
#define CHANNELS 16

#define SUCCEEDS(name)    \
	int name(void)    \
	{                 \
		return 0; \
	}

struct communicator {
	uint64_t address, bytes;
	int ranks, rank;
};

struct unique_id {
	char bytes[128];
};

#pragma GCC visibility push(default)

int ncclGetUniqueId(struct unique_id *id)
{
	*id = (struct unique_id){ "simulated" };
	return 0;
}

int ncclCommInitRankConfig(struct communicator **communicator, int ranks, struct unique_id id,
			   int rank)
{
	struct cu_allocation_properties where = { CU_PINNED, .location.type = CU_LOCATION_DEVICE };
	struct communicator made = { .bytes = CHANNELS * sim_setting("NCCL_BUFFSIZE", 4 * MIB),
				     .ranks = ranks,
				     .rank = rank };
	uint64_t handle;

	(void)id;

	if (cuCtxGetDevice(&where.location.id) || cuMemCreate(&handle, made.bytes, &where, 0) ||
	    cuMemAddressReserve(&made.address, made.bytes, 0, 0, 0) ||
	    cuMemMap(made.address, made.bytes, 0, handle, 0))
		return UNHANDLED_CUDA_ERROR;
	*communicator = memcpy(sim_zalloc(sizeof(made)), &made, sizeof(made));
	return 0;
}

/* One release is for the retain, and one for the creation. */
int ncclCommDestroy(struct communicator *communicator)
{
	struct communicator made = *communicator;
	uint64_t handle;

	free(communicator);
	if (cuMemRetainAllocationHandle(&handle, (void *)made.address) || cuMemRelease(handle) ||
	    cuMemUnmap(made.address, made.bytes) || cuMemRelease(handle))
		return UNHANDLED_CUDA_ERROR;
	return cuMemAddressFree(made.address, made.bytes) ? UNHANDLED_CUDA_ERROR : 0;
}

int ncclCommAbort(struct communicator *communicator)
{
	return ncclCommDestroy(communicator);
}

int ncclCommCount(struct communicator *communicator, int *ranks)
{
	*ranks = communicator->ranks;
	return 0;
}

int ncclCommUserRank(struct communicator *communicator, int *rank)
{
	*rank = communicator->rank;
	return 0;
}

int ncclCommGetAsyncError(struct communicator *communicator, int *error)
{
	*error = !communicator;
	return 0;
}

SUCCEEDS(ncclAllReduce)
SUCCEEDS(ncclAllReduceConfig)
SUCCEEDS(ncclCommDeregister)
SUCCEEDS(ncclCommFinalize)
SUCCEEDS(ncclCommRegister)
SUCCEEDS(ncclGroupEnd)
SUCCEEDS(ncclGroupStart)

#pragma GCC visibility pop
