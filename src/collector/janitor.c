#include "collector/janitor.h"

#include <malloc.h>

/* Far more than a real job uses in one step, so that only what is truly cold is folded. */
#define IDLE_TALLIES_KEPT 32768
#define IDLE_TALLIES_A_PROCESS 4096
#define PROCESSES_COUNTED 64
#define ENDED_PROCESSES_KEPT 256
#define MIN_NEW_DEFINITIONS 131072

static size_t idle_tallies_kept(const struct members *members)
{
	return IDLE_TALLIES_KEPT +
	       IDLE_TALLIES_A_PROCESS * MIN(members->all.count, PROCESSES_COUNTED);
}

static size_t count_definitions(const struct journal *journal)
{
	size_t count = 0;

	for (int kind = 0; kind < DEF_KIND_COUNT; kind++)
		count += registry_count(&journal->registries[kind]);
	return count;
}

static void keep_for(struct reach *reach, const struct member *member)
{
	translator_keep(&member->translator, reach);
	heap_calls_keep(&member->heap, reach);
	vec_each(call, &member->calls.open)
		reach_add(reach, DEF_STACK, call->key.stack);
}

static void sweep(struct members *members)
{
	struct reach reach;

	reach_begin(&reach, members->journal->model);
	vec_each(member, &members->all)
		keep_for(&reach, *member);
	namer_keep(members->namer, &reach);
	reach_finish(&reach);
	journal_forget(members->journal, &reach);
	reach_free(&reach);
}

/* Each limit moves up with what had to stay, so the work is a fixed share of that of the events. */
void janitor_step(struct members *members)
{
	struct journal *journal = members->journal;
	struct tidiness *last = &journal->tidiness;
	size_t kept = idle_tallies_kept(members);
	bool has_many_tallies =
		journal->model->tallies.all.count >= last->tallies + MAX(last->tallies / 2, kept);
	bool has_many_definitions =
		count_definitions(journal) >=
		last->definitions + MAX(last->definitions / 2, MIN_NEW_DEFINITIONS);

	if (!has_many_tallies && !has_many_definitions &&
	    last->processes_ended < 2 * ENDED_PROCESSES_KEPT)
		return;
	journal_event(journal, RECORD_FOLD,
		      (struct event){ .size = (int64_t)kept, .aux = ENDED_PROCESSES_KEPT });
	sweep(members);
	*last = (struct tidiness){ journal->model->tallies.all.count, count_definitions(journal) };
	malloc_trim(0);
}
