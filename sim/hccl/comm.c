#include "../include/hccl.h"

#include <stdlib.h>

#include "../common/basics.h"
#include "../include/rt.h"

struct hccl_comm {
	void *buffers[2]; /* to send and to receive */
};

int HcclCommDestroy(struct hccl_comm *comm)
{
	if (!comm)
		return HCCL_E_PARA;
	for (size_t i = 0; i < ARRAY_LEN(comm->buffers); i++)
		if (comm->buffers[i])
			rtFree(comm->buffers[i]);
	free(comm);
	return HCCL_SUCCESS;
}

static int hccl_create_comm(int32_t device, struct hccl_comm **out)
{
	uint64_t bytes = sim_setting("HCCL_BUFFSIZE", 200) * MIB;
	struct hccl_comm *comm = sim_zalloc(sizeof(*comm));
	int err = rtSetDevice(device);

	for (size_t i = 0; !err && i < ARRAY_LEN(comm->buffers); i++)
		err = rtMalloc(&comm->buffers[i], bytes, RT_MEMORY_HBM, HAL_MODULE_HCCL);
	if (err) {
		HcclCommDestroy(comm);
		return err == ACL_ERROR_RT_MEMORY_ALLOCATION ? HCCL_E_MEMORY : HCCL_E_PARA;
	}
	*out = comm;
	return HCCL_SUCCESS;
}

int HcclCommInitAll(uint32_t count, const int32_t *devices, struct hccl_comm **comms)
{
	int32_t previous = -1;
	uint32_t made = 0;
	int err = HCCL_SUCCESS;

	if (!count || !devices || !comms)
		return HCCL_E_PARA;
	rtGetDevice(&previous);
	while (!err && made < count) {
		err = hccl_create_comm(devices[made], &comms[made]);
		made += !err;
	}
	while (err && made)
		HcclCommDestroy(comms[--made]);
	if (previous >= 0)
		rtSetDevice(previous);
	return err;
}

int HcclGetRootInfo(struct hccl_root_info *root)
{
	if (!root)
		return HCCL_E_PARA;
	*root = (struct hccl_root_info){ "simulated" };
	return HCCL_SUCCESS;
}

int HcclCommInitRootInfo(uint32_t ranks, const struct hccl_root_info *root, uint32_t rank,
			 struct hccl_comm **comm)
{
	int32_t device;

	if (!root || !comm || rank >= ranks || rtGetDevice(&device))
		return HCCL_E_PARA;
	return hccl_create_comm(device, comm);
}

int HcclCommInitRootInfoConfig(uint32_t ranks, const struct hccl_root_info *root, uint32_t rank,
			       const void *config, struct hccl_comm **comm)
{
	return config ? HcclCommInitRootInfo(ranks, root, rank, comm) : HCCL_E_PARA;
}

int HcclGetCommAsyncError(const struct hccl_comm *comm, int *error)
{
	if (!comm || !error)
		return HCCL_E_PARA;
	*error = HCCL_SUCCESS;
	return HCCL_SUCCESS;
}

int HcclSetConfig(int option, int32_t value)
{
	(void)option, (void)value;
	return HCCL_SUCCESS;
}
