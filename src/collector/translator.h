/* Turns the definitions of one process, in its own ids and addresses, into the job's. */
#ifndef MEMTOP_COLLECTOR_TRANSLATOR_H
#define MEMTOP_COLLECTOR_TRANSLATOR_H

#include "collector/labels.h"
#include "collector/namer.h"
#include "collector/operators.h"

struct loaded_module {
	uint64_t start, end, bias;
	uint32_t number; /* the namer's */
};

struct python_code {
	uint32_t id; /* the hook's */
	uint32_t file, function, qualname;
};

/* The hook's newest id of each remainder, and what that means to the job. */
struct slot {
	uint32_t id, meaning;
};

struct slots {
	VEC(struct slot) all;
};

/* The stack of one kind that was last defined, as the hook and as the job has it. */
struct last_stack {
	VEC(uint64_t) words;
	uint32_t trace;
};

/* Set the first four and leave the rest zero. */
struct translator {
	struct journal *journal;
	struct namer *namer;
	uint32_t process;
	char *directory; /* owned; where relative paths start */

	VEC(struct loaded_module) modules;
	VEC(struct python_code) codes;
	struct slots native_traces, python_traces, origins;
	struct last_stack last_native, last_python;
	struct labels labels;
	struct operator_depths operators;

	char caption[WIRE_MAX_CAPTION_BYTES]; /* of the event that is next */
	size_t caption_len;
};

void translator_free(struct translator *translator);

/* record is aligned, and may hold anything. False if it is no sound definition. */
bool translator_define(struct translator *translator, const void *record, size_t bytes);

/* The event's stack, or for one that has a text in its place, that string. */
uint32_t translator_stack(struct translator *translator, const struct wire_event *event);

/* The hook defines nothing twice, so all that it may still name must stay. */
void translator_keep(const struct translator *translator, struct reach *reach);

#endif
