#include "hook/capture/cut.h"

#include "ipc/wire.h"

/* The inner half is filled once. The rest is a ring, whose oldest entry becomes the gap. */
static size_t next_index(const struct cut *cut)
{
	size_t inner = cut->depth / 2;

	if (cut->seen < cut->depth)
		return cut->seen;
	return inner + (cut->seen - inner) % (cut->depth - inner);
}

uint64_t *cut_add(struct cut *cut, uint64_t frame)
{
	uint64_t *slot = &cut->frames[next_index(cut)];

	cut->seen++;
	*slot = frame;
	return slot;
}

static void reverse(uint64_t *frames, size_t start, size_t end)
{
	for (; start + 1 < end; start++, end--) {
		uint64_t first = frames[start];

		frames[start] = frames[end - 1];
		frames[end - 1] = first;
	}
}

size_t cut_finish(struct cut *cut)
{
	size_t inner = cut->depth / 2;
	size_t oldest = next_index(cut);

	if (cut->seen <= cut->depth)
		return cut->seen;
	reverse(cut->frames, inner, oldest);
	reverse(cut->frames, oldest, cut->depth);
	reverse(cut->frames, inner, cut->depth);
	cut->frames[inner] = WIRE_GAP;
	return cut->depth;
}
