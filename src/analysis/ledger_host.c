/* What the host's RSS consists of, in words, and what follows from it. */
#include "analysis/ledger.h"

#define NOTABLE_SHARE 4 /* of RSS */

const struct resident_info resident_infos[RESIDENT_PART_COUNT] = {
	[RESIDENT_TENSORS] = { "tensors", "tensors", "The pages of CPU tensors that were written.",
			       SOURCE_TORCH },
	[RESIDENT_PINNED] = { "pinned", "pinned", "The driver's host memory, where RSS counts it.",
			      SOURCE_PINNED },
	[RESIDENT_HEAP] = { "heap", "heap", "The pages of live blocks from malloc and new.",
			    SOURCE_HEAP, .rests_on_heap = true },
	[RESIDENT_MMAP] = { "mmap", "mmap",
			    "The pages of anonymous mappings, Python's small objects among them.",
			    SOURCE_MMAP },
	[RESIDENT_HELD] = { "held_by_malloc", "held by malloc",
			    "Freed but not given back, and malloc's own overhead. malloc_trim(0) "
			    "may return some.",
			    .rests_on_heap = true },
	[RESIDENT_STATIC] = { "static", "static data",
			      "Libraries' variables and relocations, written pages of private file "
			      "mappings, and the main stack." },
	[RESIDENT_INHERITED] = { "inherited", "copied since a fork",
				 "Forked processes' own copies of pages that their parent had." },
	[RESIDENT_FILES] = { "files", "files", "Code and mapped files. Each page counts once." },
	[RESIDENT_SHARED_MEMORY] = { "shared_memory", "shared memory",
				     "/dev/shm and the like. Each page counts once." },
	[RESIDENT_MEMTOP] = { "memtop", "memtop", "The ring and the variables of memtop's hook." },
	[RESIDENT_REPEATED] = { "repeated", "counted again",
				"Pages that processes share are in the RSS of each. These are the "
				"repeats, and take no memory." },
	[RESIDENT_UNEXPLAINED] = { "unexplained", "unexplained",
				   "No call that memtop saw asked for it: threads' stacks, "
				   "mappings "
				   "by raw system calls, a few MiB of the hook's tables." },
};

int64_t ledger_unsurveyed(const struct ledger *ledger)
{
	int64_t rest = MAX(ledger->rss, 0);

	for (int part = 0; part < RESIDENT_PART_COUNT; part++)
		rest -= ledger->resident[part];
	return rest;
}

int64_t ledger_host_taken(const struct ledger *ledger)
{
	int64_t counted = ledger->pools.used - ledger->sources[SOURCE_HEAP].used -
			  ledger->sources[SOURCE_MMAP].used + ledger->sources[SOURCE_PINNED].used;

	/* RSS is polled and may lag, but the heap and mappings may never have been touched. */
	return MAX(ledger->rss - ledger->resident[RESIDENT_REPEATED], counted);
}

bool ledger_shows_untouched(const struct ledger *ledger, unsigned source, int64_t bytes)
{
	int64_t resident = ledger->resident[source == SOURCE_HEAP ? RESIDENT_HEAP : RESIDENT_MMAP];

	return source_is_heap(source) && ledger->rss != UNKNOWN &&
	       bytes / 2 > resident + MAX(ledger_unsurveyed(ledger), 0);
}

void ledger_put_stackless(struct buf *out, const struct ledger *ledger)
{
	static const struct {
		enum resident_part part;
		const char *words;
	} stackless[] = {
		{ RESIDENT_HELD, "had been freed, and malloc had kept it" },
		{ RESIDENT_INHERITED, "was forked processes' copies of their parent's pages" },
		{ RESIDENT_SHARED_MEMORY, "was shared memory" },
		{ RESIDENT_UNEXPLAINED, "came from no call that memtop saw" },
	};

	for (size_t i = 0; i < ARRAY_LEN(stackless); i++) {
		int64_t bytes = ledger->resident[stackless[i].part];

		if (bytes && bytes >= ledger_host_taken(ledger) / NOTABLE_SHARE)
			buf_printf(out, "%sAbout %s of RSS %s.", out->len ? " " : "",
				   format_bytes(bytes).text, stackless[i].words);
	}
}
