#include "faults.h"

#include "ledger.h"

static int remaining[SIMNPU_FAULT_COUNT];

void simnpu_fail(enum simnpu_fault fault, int times)
{
	if ((unsigned)fault >= SIMNPU_FAULT_COUNT)
		return;
	driver_lock();
	remaining[fault] = times;
	driver_unlock();
}

bool fault_strikes(enum simnpu_fault fault)
{
	if (!remaining[fault])
		return false;
	if (remaining[fault] > 0)
		remaining[fault]--;
	return true;
}
