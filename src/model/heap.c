#include "model/heap.h"

/* After giving memory back, a process is at work again once it has allocated this part of it... */
#define REPAID_SHARE 4
/* ...or is still allocating this much later. */
#define LONGEST_PAUSE_NS (10 * SECOND)

/* A teardown frees tensors and allocates none, but it does call malloc. That is no work. */
void heap_follow(struct climb *climb, struct pace *pace, struct level before, struct level after,
		 uint64_t time_ns)
{
	int64_t change = after.bytes - before.bytes;
	struct pace unmoved;

	pace->owed_bytes = MAX(pace->owed_bytes - (change > 0 ? change * REPAID_SHARE : change), 0);
	if (change >= 0 && pace->owed_bytes && time_ns - pace->worked_ns < LONGEST_PAUSE_NS) {
		unmoved = *pace;
		pace = &unmoved;
	}
	climb_follow(climb, pace, before, after, time_ns);
}
