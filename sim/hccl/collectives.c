/* There is no data to move, so each collective succeeds without a look at its arguments. */
#include "../include/hccl.h"

static int succeed(void)
{
	return HCCL_SUCCESS;
}

#define COLLECTIVE(name) int name(void) __attribute__((alias("succeed"), visibility("default")))

COLLECTIVE(HcclAllGather);
COLLECTIVE(HcclAllReduce);
COLLECTIVE(HcclAlltoAll);
COLLECTIVE(HcclAlltoAllV);
COLLECTIVE(HcclBroadcast);
COLLECTIVE(HcclRecv);
COLLECTIVE(HcclReduce);
COLLECTIVE(HcclReduceScatter);
COLLECTIVE(HcclSend);
