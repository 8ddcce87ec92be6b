/*
 * All that --ops adds to the model. It comes into being with the first record of an operator, and
 * keeps to tables of its own, which hold no id of a tally and so are untouched by folding.
 */
#ifndef MEMTOP_MODEL_OPERATORS_H
#define MEMTOP_MODEL_OPERATORS_H

#include "model/life.h"
#include "model/model.h"
#include "model/op_relief.h"
#include "model/op_sequence.h"
#include "model/op_stats.h"

#define MAX_OP_DEPTH 32
#define MAX_OP_THREADS 256	/* of one process */
#define MAX_HELD_BLOCKS 1000000 /* by one operator */
#define MAX_FREED_LIVES 8192

struct open_op {
	uint64_t serial, start_ns;
	uint32_t name, stack, kind;
	uint32_t accesses;
	int64_t launches;
	int64_t allocated, held, rise; /* in all, now, and at most */
};

struct held_block {
	uint64_t addr, serial;
};

/* A block cannot come or go in the middle of an operator, so waste is judged by the outermost. */
struct op_thread {
	uint32_t tid;
	uint32_t runs_aten;
	VEC(struct open_op) open; /* outermost first */
	uint64_t too_deep;	  /* operators past the cap */
	VEC(struct held_block) held;
	struct held_block filled; /* a blank block, while it is the only one that was touched */
	uint32_t sides_read;	  /* a mask of enum side */
	uint32_t has_worked;
};

/* A living process's part. */
struct watcher {
	uint32_t process;
	uint32_t is_on, runs_operators;
	uint64_t blind_serial, failed_serial, forked_serial; /* the last of each */
	uint64_t calls; /* outermost operators that touched some memory */
	int64_t allocated, freed;
	VEC(struct op_thread) threads;
	struct lives lives;
	struct sequence_place place;
};

/* A stretch of one block's life in which it was not needed. */
struct lull {
	uint64_t life; /* its serial */
	int64_t size;
	uint64_t calls; /* operators that ran meanwhile */
	struct touch from, to;
};

struct waste_count {
	int64_t stretches, largest;
	uint64_t weight; /* bytes times operators, summed */
	struct lull worst;
};

/* The blocks that one operator makes at one line. */
struct waste_site {
	uint64_t key;
	uint32_t stack, name; /* of the first */
	uint16_t device;
	uint8_t source;
	struct relief relief;
	struct waste_count kinds[WASTE_KIND_COUNT];
	struct waste_count lingering; /* untouched up to an end that says nothing of its need */
};

/* A device, while operators were watched. */
struct watched_device {
	uint16_t device;
	int64_t level, run_peak; /* as last seen */
	struct skyline skyline;
	struct relief relief; /* with every site mended */
	uint32_t has_doubts;  /* it had blocks whose accesses were not all seen */
};

struct operators {
	uint64_t serial;
	uint32_t was_watching; /* some process has reported its accesses */
	uint32_t has_gap;      /* this reader has missed records */
	uint32_t watching;     /* processes that do now */
	struct table watchers; /* struct watcher_place */
	struct table stats, kernels, sites;
	size_t sites_after_thinning;
	VEC(struct watched_device) devices;
	VEC(struct life) freed; /* by their end: the latest, the largest and each site's worst */
	int64_t freed_dropped;
	struct sequences sequences;
	struct table lines; /* a cache for op_waste.c */
};

struct watcher_place {
	uint64_t process;
	struct watcher *watcher;
};

/* Loops over the watchers, in no useful order. */
/* NOLINTBEGIN(bugprone-macro-parentheses): name is being declared. */
#define each_watcher(name, operators)                              \
	for (const struct watcher_place *place = NULL;             \
	     (place = table_next(&(operators)->watchers, place));) \
		for (struct watcher *name = place->watcher; name; name = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Each makes it if need be. */
struct operators *operators_of(struct model *model);
struct watcher *watcher_of(struct operators *operators, uint32_t process);

struct watcher *watcher_find(const struct operators *operators, uint32_t process); /* or NULL */
void watcher_remove(struct operators *operators, struct watcher *watcher);

struct watched_device *watched_device(const struct operators *operators, unsigned device);

/* The life of a block that the model has, or had. NULL if none is kept. */
const struct life *life_of_block(const struct model *model, uint32_t pid,
				 const struct block *block);

/* Calls visit for the live blocks, and then for the freed ones that are kept. */
void operators_each_life(const struct operators *operators,
			 void (*visit)(const struct life *life, void *context), void *context);

/* Each of these accepts NULL. */
struct reach;
void operators_reach(const struct operators *operators, struct reach *reach);
size_t operators_bytes(const struct operators *operators);
void operators_note_gap(struct operators *operators);
void operators_free(struct operators *operators);

#endif
