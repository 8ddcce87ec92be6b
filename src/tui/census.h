/* Who holds what on which device at one moment: the job's processes by pid, and strangers. */
#ifndef MEMTOP_TUI_CENSUS_H
#define MEMTOP_TUI_CENSUS_H

#include "model/model.h"

enum measure {
	MEASURE_DRIVER, /* on the host, RSS */
	MEASURE_USED,
	MEASURE_RESERVED, /* on the host, pinned memory */
	MEASURE_PEAK,	  /* the run's: of its pools, or of the driver if the job has no pool */
	MEASURE_COUNT
};

/* One process on one device. */
struct stake {
	uint16_t device;
	int64_t bytes[MEASURE_COUNT];
	int64_t least_peak; /* pools peak at different times, so the sum of theirs is only a bound
			     */
	int64_t growth;
};

/* One pid, which is several of the model's processes if it called exec. */
struct member {
	uint32_t pid;	  /* 0 for ended processes that were summed up... */
	uint32_t folded;  /* ...which are so many */
	int32_t rank;	  /* or -1 */
	uint32_t command; /* a string */
	bool is_stranger, has_ended;
	uint64_t started_ns, ended_ns;
	int64_t lost_events, failed, recovered; /* in the whole run */
	VEC(struct stake) stakes;		/* accelerators by number, then the host */

	/* Of the accelerators, or of the host if the job has used none. */
	int64_t bytes[MEASURE_COUNT], growth;
	uint16_t device; /* where it has held most */
	int device_count;
	int64_t least_peak;

	int64_t rss, pinned, tensors; /* the first may be UNKNOWN */
	int percent; /* by which its driver bytes are over the median of the ranks, if it is one of
			them */
	bool is_compared;
};

enum member_class {
	MEMBER_LIVING,
	MEMBER_STRANGER,
	MEMBER_ENDED,
	MEMBER_CLASS_COUNT
};

static inline enum member_class member_class(const struct member *member)
{
	return member->is_stranger ? MEMBER_STRANGER
	       : member->has_ended ? MEMBER_ENDED
				   : MEMBER_LIVING;
}

static inline uint64_t member_identity(const struct member *member)
{
	return (uint64_t)member->pid << 2 | member->is_stranger << 1 | 1;
}

/* All zero is empty. */
struct census {
	VEC(struct member) members; /* the living by rank, then strangers, then the ended */
	bool has_accelerators, has_pools, has_ranks;
	int64_t median;		      /* 0 if there are too few to compare */
	const struct member *outlier; /* or NULL */
};

/* The moment is of `model`. Peaks and counts come from `present`, which may be a later one. */
void census_take(struct census *census, const struct model *model, const struct moment *moment,
		 const struct model *present);
void census_free(struct census *census);

/* Whether a peak's two bounds read the same. */
bool peak_is_exact(int64_t least, int64_t most);

/* NULL if it has never used the device. */
const struct stake *member_stake(const struct member *member, unsigned device);

/* NULL if there is none, and for pid 0. */
const struct process *newest_with_pid(const struct model *model, uint32_t pid);

#endif
