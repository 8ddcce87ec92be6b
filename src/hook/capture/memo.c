#include "hook/capture/memo.h"

#include "hook/capture/hash.h"
#include "hook/capture/machine.h"

#define LINK_MASK ((1u << MEMO_LINK_BITS) - 1)
#define MAX_LINKS (LINK_MASK / 2)
#define ROOT 0u /* the cell before every first run */

/* A place is a word's distance from sp. These lie beyond any window, so one test finds them all. */
#define PLACE_END (1u << 29)
#define PLACE_IS_POINTER (1u << 30)
#define PLACE_IS_FORK (1u << 31)

/*
 * Cells are relaxed. A link publishes those behind it, and a lookup that met cells of a later
 * filling finds out from `clearings`. Until then it may read anything, so it checks each place.
 */
#define LOAD(cell) atomic_load_explicit(&(cell), memory_order_relaxed)
#define STORE(cell, value) atomic_store_explicit(&(cell), value, memory_order_relaxed)

/* The words so far, each times a factor of its own, so that none waits for the one before. */
struct digest {
	uint64_t sum, power;
};

static inline struct digest digest_add(struct digest digest, uint64_t word)
{
	/* Plain powers cancel out over a long enough pattern of two call sites. */
	uint64_t factor = digest.power ^ digest.power >> 32;

	return (struct digest){ digest.sum + word * factor, digest.power * HASH_ODD };
}

/* A cell has one way to it, and so stands for all the places before it. Never 0. */
static inline uint64_t link_key(struct digest digest, size_t cell)
{
	return hash_word(digest.sum, cell * HASH_SEED) | 1;
}

/* The link with that key, or the empty one where it belongs. */
static inline struct memo_link *link_at(struct memo *memo, uint64_t key, bool *is_found)
{
	for (uint32_t at = key >> (64 - MEMO_LINK_BITS);; at = (at + 1) & LINK_MASK) {
		/* Acquire pairs with set_link(). */
		uint64_t seen = atomic_load_explicit(&memo->links[at].key, memory_order_acquire);

		*is_found = seen == key;
		if (__builtin_expect(*is_found, 1) || !seen)
			return &memo->links[at];
	}
}

static inline uint64_t follow_link(struct memo *memo, uint64_t key)
{
	bool is_found;
	struct memo_link *link = link_at(memo, key, &is_found);

	return is_found ? LOAD(link->value) : 0;
}

/* The first cell of the run that these words take at a fork, or ROOT if they go straight on. */
static inline size_t turn_at(struct memo *memo, struct digest digest, size_t fork)
{
	return follow_link(memo, link_key(digest, fork)) % MEMO_CELLS;
}

/* At the places of another stack lie red zones, and variables that other threads write. */
__attribute__((no_sanitize_address, no_sanitize_thread)) static inline uint64_t
word_at(struct window stack, uintptr_t offset)
{
	return machine_strip(*(const uintptr_t *)(stack.start + offset));
}

uint64_t memo_find(struct memo *memo, uint64_t key, struct window stack)
{
	/* Acquire pairs with clear(): no link of an earlier filling is seen. */
	uint64_t clearings = atomic_load_explicit(&memo->clearings, memory_order_acquire), answer;
	struct digest digest = { key, HASH_ODD };
	size_t at = turn_at(memo, digest, ROOT);

	if (at == ROOT)
		return 0;
	for (;;) {
		_Atomic uint32_t *cell = &memo->cells[at];
		uintptr_t place, offset;
		size_t turn;

		for (; __builtin_expect((place = LOAD(*cell)) < stack.bytes, 1); cell++)
			digest = digest_add(digest, word_at(stack, place));
		at = cell - memo->cells;
		offset = place & ~(PLACE_IS_POINTER | PLACE_IS_FORK);
		if (place == PLACE_END)
			break;
		if (offset >= stack.bytes)
			return 0;
		digest = digest_add(digest, word_at(stack, offset) -
						    (place & PLACE_IS_POINTER ? stack.start : 0));
		turn = place & PLACE_IS_FORK ? turn_at(memo, digest, at) : ROOT;
		at = turn == ROOT ? at + 1 : turn;
	}
	answer = follow_link(memo, link_key(digest, at));
	/* Pairs with the fence in clear(), and with set_link(). */
	atomic_thread_fence(memory_order_acquire);
	return LOAD(memo->clearings) == clearings ? answer : 0;
}

static void clear(struct memo *memo)
{
	for (uint32_t at = 0; at <= LINK_MASK; at++)
		STORE(memo->links[at].key, 0);
	memo->used_cells = memo->used_links = 0;
	atomic_fetch_add_explicit(&memo->clearings, 1, memory_order_release);
	/* Whoever sees what is written from here on also sees the new count. */
	atomic_thread_fence(memory_order_release);
}

bool memo_begin(struct memo *memo, struct trail *trail, uint64_t key, struct window stack)
{
	/* Acquire pairs with memo_finish(). */
	if (LOAD(memo->is_learning) ||
	    atomic_exchange_explicit(&memo->is_learning, true, memory_order_acquire))
		return false;
	*trail = (struct trail){ memo, key, stack };
	return true;
}

static void trail_add(struct trail *trail, uintptr_t addr, uint32_t kind, uint64_t word)
{
	uintptr_t offset = addr - trail->stack.start;

	trail->is_spoilt |=
		offset >= trail->stack.bytes || trail->count == MEMO_MAX_TRAIL_CELLS - 1;
	if (trail->is_spoilt)
		return;
	trail->memo->trail_places[trail->count] = offset | kind;
	trail->memo->trail_words[trail->count++] = word;
}

void trail_add_code(struct trail *trail, uintptr_t addr, uintptr_t word)
{
	trail_add(trail, addr, 0, machine_strip(word));
}

void trail_add_pointer(struct trail *trail, uintptr_t addr, uintptr_t word)
{
	trail_add(trail, addr, PLACE_IS_POINTER, machine_strip(word) - trail->stack.start);
}

/* Release, also for a new value alone: its cells are written, or its definition has been sent. */
static void set_link(struct memo *memo, uint64_t key, uint64_t value)
{
	bool is_found;
	struct memo_link *link = link_at(memo, key, &is_found);

	atomic_store_explicit(&link->value, value, memory_order_release);
	atomic_store_explicit(&link->key, key, memory_order_release);
	memo->used_links += !is_found;
}

/* Makes a run of the trail's places from `own` on, for the words that have led to `fork`. */
static size_t branch(const struct trail *trail, uint32_t own, struct digest digest, size_t fork)
{
	struct memo *memo = trail->memo;
	size_t first = memo->used_cells + 1;

	for (; own <= trail->count; own++)
		STORE(memo->cells[++memo->used_cells], memo->trail_places[own]);
	set_link(memo, link_key(digest, fork), first);
	STORE(memo->cells[fork], LOAD(memo->cells[fork]) | PLACE_IS_FORK);
	return first;
}

static void graft(const struct trail *trail, uint64_t answer)
{
	struct memo *memo = trail->memo;
	struct digest digest = { trail->key, HASH_ODD };
	size_t at = ROOT;

	memo->trail_places[trail->count] = PLACE_END;
	for (uint32_t own = 0;; digest = digest_add(digest, memo->trail_words[own++])) {
		bool is_fork = at == ROOT || LOAD(memo->cells[at]) & PLACE_IS_FORK;
		size_t next = is_fork ? turn_at(memo, digest, at) : ROOT;

		if (next == ROOT && at != ROOT)
			next = at + 1;
		if (next == ROOT ||
		    (LOAD(memo->cells[next]) & ~PLACE_IS_FORK) != memo->trail_places[own])
			next = branch(trail, own, digest, at);
		at = next;
		if (own == trail->count)
			break;
	}
	set_link(memo, link_key(digest, at), answer);
}

void memo_finish(struct trail *trail, uint64_t answer)
{
	struct memo *memo = trail->memo;

	if (answer && !trail->is_spoilt) {
		/* For a lookup that has strayed into a later filling. */
		if (!memo->used_cells)
			STORE(memo->cells[MEMO_CELLS - 1], PLACE_END);
		if (memo->used_cells + trail->count + 2 >= MEMO_CELLS ||
		    memo->used_links >= MAX_LINKS)
			clear(memo);
		graft(trail, answer);
	}
	atomic_store_explicit(&memo->is_learning, false, memory_order_release);
}
