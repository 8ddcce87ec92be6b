/* Communicators (libhccl.so). They hold buffers under the HCCL module id, and move no data. */
#ifndef SIMNPU_HCCL_H
#define SIMNPU_HCCL_H

#include <stdint.h>

enum {
	HCCL_SUCCESS = 0,
	HCCL_E_PARA = 1,
	HCCL_E_MEMORY = 3,
};

struct hccl_comm;

struct hccl_root_info {
	char opaque[4108];
};

#pragma GCC visibility push(default)

/* One communicator for each user device, each with two buffers of HCCL_BUFFSIZE MiB (200). */
int HcclCommInitAll(uint32_t count, const int32_t *devices, struct hccl_comm **comms);

/* The same for one rank, on the thread's device. It waits for no other rank. */
int HcclGetRootInfo(struct hccl_root_info *root);
int HcclCommInitRootInfo(uint32_t ranks, const struct hccl_root_info *root, uint32_t rank,
			 struct hccl_comm **comm);
int HcclCommInitRootInfoConfig(uint32_t ranks, const struct hccl_root_info *root, uint32_t rank,
			       const void *config, struct hccl_comm **comm);

int HcclGetCommAsyncError(const struct hccl_comm *comm, int *error);
int HcclCommDestroy(struct hccl_comm *comm);
int HcclSetConfig(int option, int32_t value);

#pragma GCC visibility pop

#endif
