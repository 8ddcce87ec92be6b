/* Stream-ordered pools. Both calls need the driver's lock. */
#ifndef SIMGPU_POOLS_H
#define SIMGPU_POOLS_H

#include "../include/driver.h"

void pool_give(struct cu_pool *pool, uint64_t bytes);

/* At a synchronization, each pool gives up what it has cached beyond its release threshold. */
void pools_settle(void);

#endif
