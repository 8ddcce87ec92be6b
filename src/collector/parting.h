/* A launcher's last words, and when it is owed them. */
#ifndef MEMTOP_COLLECTOR_PARTING_H
#define MEMTOP_COLLECTOR_PARTING_H

#include "collector/collector.h"
#include "collector/launchers.h"

#define BUSY_GRACE_NS (1800 * MILLISECOND) /* when survivors leave the drain no rest */

struct parting {
	const struct collector_config *config;
	struct launchers *launchers;
	uint64_t searched_ns; /* when the last search for new processes began */
	bool is_caught_up, has_names;
};

/* In a job that goes on, lets go of each launcher whose command has ended, once it is time. */
void parting_step(const struct parting *parting, uint64_t now_ns);

/* Ends the stream, keeps or removes the flight recording, and lets go of all who are left. */
void parting_finish(const struct parting *parting);

/* After a failed OOM, a fatal signal, a non-zero exit, or an end that nobody saw. */
bool parting_job_failed(const struct launchers *launchers);

/* Tells the journal if the recording has left events out. */
void parting_check_recording(const struct parting *parting);

#endif
