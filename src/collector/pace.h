/* How long the collector sleeps between two looks at the rings. */
#ifndef MEMTOP_COLLECTOR_PACE_H
#define MEMTOP_COLLECTOR_PACE_H

#include <stdint.h>

#include "ipc/clock.h"
#include "util/number.h"

#define BUSY_GAP_NS (2 * MILLISECOND)
#define STEADY_GAP_NS (16 * MILLISECOND) /* each waking may cost the job its CPU's caches */
#define IDLE_GAP_NS (50 * MILLISECOND)
#define FLOOD_LAP_NS (256 * MILLISECOND) /* events that would fill a ring so soon are a flood */

/* After a sleep of gap_ns that brought so many events. slots are those of the smallest ring. */
static inline uint64_t pace_next_gap_ns(uint64_t gap_ns, uint64_t events, uint64_t slots)
{
	if (events * FLOOD_LAP_NS > slots * gap_ns)
		return BUSY_GAP_NS;
	return CLAMP(gap_ns * 2, BUSY_GAP_NS, events ? STEADY_GAP_NS : IDLE_GAP_NS);
}

#endif
