#include "hook/capture/memo.h"

#include "hook/capture/hash.h"
#include "hook/capture/machine.h"

#define EDGE_MASK ((1u << MEMO_EDGE_BITS) - 1)
#define MAX_EDGES (EDGE_MASK / 2)
#define ROOT 0u

/* A place is the distance from sp to the end of the word, with this bit for a pointer. */
#define PLACE_IS_POINTER 1u
#define PLACE_END 0u

/*
 * Cells are relaxed. An edge publishes those behind it, and a lookup that met cells of a later
 * filling finds out from `clearings`. Until then it may read anything, so it checks each place.
 */
#define LOAD(cell) atomic_load_explicit(&(cell), memory_order_relaxed)
#define STORE(cell, value) atomic_store_explicit(&(cell), value, memory_order_relaxed)

static inline uint32_t first_edge(uint32_t from, uint64_t word)
{
	return (word ^ from * (UINT64_C(1) << 44)) * HASH_ODD >> (64 - MEMO_EDGE_BITS);
}

/* The cell that takes the place of `from` when the word is that one, or ROOT for none. */
static inline uint32_t follow_edge(struct memo *memo, uint32_t from, uint64_t word)
{
	for (uint32_t at = first_edge(from, word);; at = (at + 1) & EDGE_MASK) {
		/* Acquire pairs with add_edge(). */
		uint64_t edge = atomic_load_explicit(&memo->edges[at], memory_order_acquire);
		uint32_t to = (uint32_t)edge;

		if (!edge || (edge >> 32 == from && LOAD(memo->words[to]) == word))
			return to;
	}
}

__attribute__((no_sanitize_address)) uint64_t memo_find(struct memo *memo, uint64_t key,
							struct window stack)
{
	/* Acquire pairs with clear(): no edge of an earlier filling is seen. */
	uint64_t clearings = atomic_load_explicit(&memo->clearings, memory_order_acquire), answer;
	size_t at = follow_edge(memo, ROOT, key);
	uintptr_t place;

	if (at == ROOT)
		return 0;
	for (at++;; at++) {
		uintptr_t offset, word;

		place = LOAD(memo->places[at]);
		offset = (place & ~(uintptr_t)PLACE_IS_POINTER) - sizeof(word);
		if (__builtin_expect(offset >= stack.bytes, 0))
			break;
		word = machine_strip(*(const uintptr_t *)(stack.start + offset)) -
		       (place & PLACE_IS_POINTER ? stack.start : 0);
		if (__builtin_expect(word != LOAD(memo->words[at]), 0) &&
		    (at = follow_edge(memo, at, word)) == ROOT)
			return 0;
	}
	answer = LOAD(memo->words[at]);
	/* Pairs with the fence in clear(), and with graft(). */
	atomic_thread_fence(memory_order_acquire);
	return place == PLACE_END && LOAD(memo->clearings) == clearings ? answer : 0;
}

static void clear(struct memo *memo)
{
	for (uint32_t at = 0; at <= EDGE_MASK; at++)
		STORE(memo->edges[at], 0);
	memo->used_cells = memo->used_edges = 0;
	atomic_fetch_add_explicit(&memo->clearings, 1, memory_order_release);
	/* Whoever sees a cell that is written from here on also sees the new count. */
	atomic_thread_fence(memory_order_release);
}

static void put_cell(struct memo *memo, uint32_t at, uint32_t place, uint64_t word)
{
	STORE(memo->places[at], place);
	STORE(memo->words[at], word);
}

bool memo_begin(struct memo *memo, struct trail *trail, uint64_t key, struct window stack)
{
	/* Acquire pairs with memo_finish(). */
	if (LOAD(memo->is_learning) ||
	    atomic_exchange_explicit(&memo->is_learning, true, memory_order_acquire))
		return false;
	/* The last cell is never written, and so ends any run. */
	if (memo->used_cells + MEMO_MAX_TRAIL_CELLS + 2 >= MEMO_CELLS ||
	    memo->used_edges >= MAX_EDGES)
		clear(memo);
	*trail = (struct trail){ memo, stack, memo->used_cells + 1, memo->used_cells + 2 };
	put_cell(memo, trail->first, PLACE_END, key);
	return true;
}

static void trail_add(struct trail *trail, uintptr_t addr, uint32_t kind, uint64_t word)
{
	uintptr_t offset = addr - trail->stack.start;

	trail->is_spoilt |= offset >= trail->stack.bytes ||
			    trail->next - trail->first == MEMO_MAX_TRAIL_CELLS - 1;
	if (!trail->is_spoilt)
		put_cell(trail->memo, trail->next++, (offset + sizeof(word)) | kind, word);
}

void trail_add_code(struct trail *trail, uintptr_t addr, uintptr_t word)
{
	trail_add(trail, addr, 0, machine_strip(word));
}

void trail_add_pointer(struct trail *trail, uintptr_t addr, uintptr_t word)
{
	trail_add(trail, addr, PLACE_IS_POINTER, machine_strip(word) - trail->stack.start);
}

static void add_edge(struct memo *memo, uint32_t from, uint32_t to)
{
	uint32_t at = first_edge(from, LOAD(memo->words[to]));

	while (LOAD(memo->edges[at]))
		at = (at + 1) & EDGE_MASK;
	atomic_store_explicit(&memo->edges[at], (uint64_t)from << 32 | to, memory_order_release);
	memo->used_edges++;
}

/* Keeps the trail from its cell `own` on, as another way out of the cell `from`. */
static void branch(const struct trail *trail, uint32_t from, uint32_t own)
{
	struct memo *memo = trail->memo;

	for (; own < trail->next; own++)
		put_cell(memo, ++memo->used_cells, LOAD(memo->places[own]), LOAD(memo->words[own]));
	add_edge(memo, from, trail->first);
}

static void graft(const struct trail *trail)
{
	struct memo *memo = trail->memo;
	uint32_t from = ROOT;

	for (uint32_t own = trail->first; own < trail->next; own++) {
		uint64_t word = LOAD(memo->words[own]);
		uint32_t at = from;

		/* The same words lead to the same place, unless a library went unnoticed. */
		if (from != ROOT && LOAD(memo->places[from]) != LOAD(memo->places[own])) {
			clear(memo);
			return;
		}
		if (own == trail->next - 1) {
			/* The answer was out of date. Release: its definition has been sent. */
			atomic_store_explicit(&memo->words[from], word, memory_order_release);
			return;
		}
		if (from == ROOT || LOAD(memo->words[from]) != word)
			at = follow_edge(memo, from, word);
		if (at == ROOT) {
			branch(trail, from, own);
			return;
		}
		from = at + 1;
	}
}

void memo_finish(struct trail *trail, uint64_t answer)
{
	if (answer && !trail->is_spoilt) {
		put_cell(trail->memo, trail->next++, PLACE_END, answer);
		graft(trail);
	}
	atomic_store_explicit(&trail->memo->is_learning, false, memory_order_release);
}
