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

#pragma GCC visibility push(default)

/* One communicator for each user device, each with two buffers of HCCL_BUFFSIZE MiB (200). */
int HcclCommInitAll(uint32_t count, const int32_t *devices, struct hccl_comm **comms);
int HcclCommDestroy(struct hccl_comm *comm);
int HcclSetConfig(int option, int32_t value);

#pragma GCC visibility pop

#endif
