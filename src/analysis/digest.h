/*
 * A node in a few KiB, however busy it is: how each of its ranks stands at one instant. It refers
 * to no model, so it can travel.
 */
#ifndef MEMTOP_ANALYSIS_DIGEST_H
#define MEMTOP_ANALYSIS_DIGEST_H

#include <limits.h>

#include "analysis/when.h"
#include "store/codec.h"
#include "util/format.h"

#define MAX_STANCES 128 /* of one node */
#define STANCE_HOLDERS 4
#define STANCE_POINTS 24
#define STANCE_SCALE 100

struct brief_holder {
	int64_t bytes;
	char pool[16], where[120];
};

/* One process on one device. */
struct stance {
	uint32_t pid;
	int32_t rank; /* or -1 */
	uint16_t device;
	uint64_t at_ns;
	bool has_ended, is_approximate;
	bool is_main; /* the largest of its rank, or without one of its process */

	int64_t used, reserved; /* of its pools */
	int64_t held;		/* from the driver; on the host its RSS, which may be UNKNOWN */
	/* The device's, whoever holds it. The first two may be UNKNOWN. */
	int64_t taken, capacity, peak;

	/* In the whole run. */
	uint32_t failed_ooms, cured_ooms;
	uint32_t first_oom; /* the number of the first that failed, or 0 */
	uint64_t first_oom_ns;

	/* Its fastest leak, if bytes_per_s is not 0. */
	int64_t leak_bytes_per_s, full_in_ns;
	struct figure leak_rate;
	char leak_where[120];

	uint8_t curve[STANCE_POINTS]; /* the device's over the run, up to STANCE_SCALE */
	struct brief_holder holders[STANCE_HOLDERS];
};

/* All zero is empty. */
struct digest {
	char name[128], machine[128], label[32];
	struct figure state; /* "running", "exited with 1" */
	char shortfall[256];
	char log_path[PATH_MAX], recording_path[PATH_MAX];
	uint32_t pid;
	uint64_t started_unix_ns, time_ns, duration_ns;
	bool is_live, has_ended, has_failed;
	uint32_t step; /* the newest, or 0 */
	int64_t events, lost_events;
	uint32_t failed_ooms, cured_ooms;
	struct when when; /* resolved; a peak's device is -1 if each stance is at its own */
	uint32_t left_out;
	VEC(struct stance) stances;
};

struct digest_source {
	const struct model *model, *then; /* the whole run, and the model that the moment is of */
	const struct moment *moment;
	struct when when;
	bool at_own_peaks; /* for a peak: each device at its own, and not at the moment */
	bool is_live;
	const char *shortfall; /* or NULL */
};

/* Each replaces what the digest held. */
void digest_take(struct digest *digest, const struct digest_source *source);
void digest_take_now(struct digest *digest, const struct model *model);

void codec_digest(struct codec *codec, struct digest *digest);
void codec_when(struct codec *codec, struct when *when);

void digest_free(struct digest *digest);

#endif
