/*
 * Where a device's memory is at one moment. It adds up:
 *
 *   capacity = driver + rest of the job + contexts + other processes + unexplained + free
 *   driver   = pools' reserved - unbacked + the modules' bytes outside pools
 *   RSS      = its resident parts + unsurveyed
 */
#ifndef MEMTOP_ANALYSIS_LEDGER_H
#define MEMTOP_ANALYSIS_LEDGER_H

#include "analysis/holders.h"
#include "model/heap.h"

#define MODULE_LIMIT 256

struct ledger_pool {
	int64_t used, reserved;
};

struct mapped_file {
	uint32_t path;
	int64_t mapped, resident;
};

/* A process outside the job. Its pid is the driver's, and may be of another pid namespace. */
struct stranger {
	uint32_t pid, command;
	int64_t bytes;
};

struct ledger {
	const struct moment *moment; /* what it was computed from */
	struct scope scope;
	uint16_t device;
	int64_t capacity, free, unexplained; /* each may be UNKNOWN */
	int64_t others,
		other_count; /* processes outside the job. If UNKNOWN, they are in unexplained */
	int64_t contexts,
		context_count; /* the driver's own use for the job's processes; the same */
	struct ledger_pool sources[SOURCE_COUNT];
	struct ledger_pool nested[SOURCE_COUNT][SOURCE_COUNT]; /* by source, then by parent */
	struct ledger_pool pools;			       /* their sum, less nested ones */
	int64_t rest_of_job; /* the driver's bytes of processes that the scope leaves out */
	int64_t unbacked; /* reserved by pools, with none of the driver's known memory behind it */
	struct {
		int64_t live, in_pools;
		int64_t pages[PAGES_COUNT];
	} modules[MODULE_LIMIT];
	int64_t spaces[SPACE_COUNT], pages[PAGES_COUNT];

	/* The host's. RSS is summed over processes, or UNKNOWN. */
	int64_t rss, anonymous;
	int64_t registered_tensors; /* pinned bytes that are among the tensors or the heap too */
	int64_t resident[RESIDENT_PART_COUNT]; /* as of the last survey */
	bool is_surveyed;
	unsigned processes;
	VEC(struct mapped_file) files;	/* largest first */
	VEC(struct stranger) strangers; /* largest first */
};

/* scope names a device. Its pid narrows all but capacity, free and unexplained. */
void ledger_compute(struct ledger *ledger, const struct model *model, const struct moment *moment,
		    struct scope scope);

/* Several devices' ledgers, for the price of one pass. */
void ledgers_compute(struct ledger *ledgers, const uint16_t *devices, size_t count,
		     const struct model *model, const struct moment *moment);
void ledger_free(struct ledger *ledger);

struct resident_info {
	const char *id, *title, *meaning;
	uint8_t source;	    /* whose blocks are behind it, or 0 */
	bool rests_on_heap; /* and so is an estimate if that is */
};

extern const struct resident_info resident_infos[RESIDENT_PART_COUNT];

/* By how much RSS has changed since it was divided into parts. */
int64_t ledger_unsurveyed(const struct ledger *ledger);

/* How much of the host's memory the job takes up. */
int64_t ledger_host_taken(const struct ledger *ledger);

/* Whether so many of the source's bytes must be mostly addresses with no pages behind them. */
bool ledger_shows_untouched(const struct ledger *ledger, unsigned source, int64_t bytes);

/* Adds a sentence for each large part of RSS that no list of stacks shows. */
void ledger_put_stackless(struct buf *out, const struct ledger *ledger);

/* Accelerators by number, then the host. Returns how many. */
size_t devices_in_order(const struct model *model, uint16_t ids[MAX_DEVICES]);

enum ledger_part {
	LEDGER_USED,
	LEDGER_RESERVED,
	LEDGER_DRIVER,
	LEDGER_UNEXPLAINED,
	LEDGER_OTHER,
};

#define NO_SERIES UINT32_MAX

struct ledger_row {
	char label[96];
	char branches[5]; /* one of "|", " ", "+" and "`" for each level of the tree */
	enum ledger_part part;
	int64_t bytes, peak; /* either may be UNKNOWN */
	uint32_t series;     /* the name of its curve, or NO_SERIES */
	struct scope scope;  /* the stacks behind it, if `by` is not 0 */
	const char *meaning; /* for a row that has none */
	bool is_fleeting;    /* its blocks live for one kernel */
};

struct ledger_rows {
	VEC(struct ledger_row) all;
};

/* The ledger as a tree, the same on the screen and in text. usage gives the peaks. */
void ledger_rows(struct ledger_rows *rows, const struct model *model, const struct ledger *ledger,
		 const struct usage *usage);

/* The same bytes twice over: as the driver has them, by module and page type, and as pools do. */
void ledger_pool_rows(struct ledger_rows *rows, const struct model *model,
		      const struct ledger *ledger, const struct usage *usage);

#endif
