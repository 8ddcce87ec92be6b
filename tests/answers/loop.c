#include "loop.h"

#define MOST_LAYERS 8
#define WEEK_NS (SECOND * 7 * 24 * 3600)

struct loop loop;
static struct leaks leaks;

int64_t loop_between(int64_t low, int64_t high)
{
	return low + random_below(&loop.seed, high - low + 1);
}

static void forget_piles(void)
{
	vec_free(&loop.pile.blocks);
	vec_free(&loop.other_pile.blocks);
}

void loop_draw(uint64_t seed)
{
	static const uint64_t lengths_ns[] = { 3 * SECOND, 40 * SECOND, 3600 * SECOND, WEEK_NS };

	forget_piles();
	job_restart();
	loop = (struct loop){ seed, .next_addr = GIB };
	loop.allocator = loop_between(0, ALLOCATOR_COUNT - 1);
	loop.marks_steps = loop_between(0, 1);
	loop.rounds = (int)loop_between(40, 80) << loop_between(0, 3);
	loop.layers = (int)loop_between(1, MOST_LAYERS);
	loop.round_ns = lengths_ns[loop_between(0, ARRAY_LEN(lengths_ns) - 1)] / loop.rounds;
	loop.noise = (int)loop_between(0, 3) * 25;
	loop.weights = job_line(10);
	loop.activations = job_line(50);
	loop.suspect = job_line(SUSPECT_LINE);
}

static int pieces_for(int64_t size)
{
	return (int)((size + PIECE - 1) / PIECE);
}

void loop_keep(struct pile *pile, uint32_t stack, int64_t size)
{
	uint64_t addr = loop.next_addr;

	loop.next_addr += pieces_for(size) * PIECE;
	*vec_add(&pile->blocks) = (struct acted_block){ addr, size };
	job.stack = stack;
	if (loop.allocator == ALLOCATOR_DRIVER) {
		job_malloc(MODULE_APP, addr, size);
	} else if (loop.allocator == ALLOCATOR_SEGMENTS) {
		job_tensor(addr, size, pieces_for(size) * PIECE);
	} else {
		job_create_pieces(addr, pieces_for(size));
		job_map_pieces(addr, pieces_for(size));
		job_block(SOURCE_PTA, addr, size);
	}
}

void loop_drop(struct pile *pile, size_t index)
{
	struct acted_block block = pile->blocks.items[index];

	vec_remove(&pile->blocks, index);
	if (loop.allocator != ALLOCATOR_DRIVER)
		job_block_free(SOURCE_PTA, block.addr);
	if (loop.allocator == ALLOCATOR_EXPANDABLE)
		job_unmap_pieces(block.addr, pieces_for(block.size));
	else
		job_free(block.addr);
}

void loop_drop_all(struct pile *pile)
{
	while (pile->blocks.count)
		loop_drop(pile, pile->blocks.count - 1);
}

static int64_t with_noise(int64_t value)
{
	return value + value / 100 * loop_between(-loop.noise, loop.noise);
}

static void run_round(void (*act)(void))
{
	uint64_t layer_ns = with_noise((int64_t)loop.round_ns) / loop.layers;
	int64_t size = with_noise(8 * MIB);
	struct pile pass = { 0 };

	for (int layer = 0; layer < 8 && !loop.round; layer++)
		loop_keep(&pass, loop.weights, 16 * MIB);
	pass.blocks.count = 0;
	if (loop.marks_steps)
		job_event(RECORD_PHASE_BEGIN, (struct event){ .addr = 1, .aux = loop.round + 1 });
	for (int layer = 0; layer < loop.layers; layer++) {
		loop_keep(&pass, loop.activations, size);
		job_wait(layer_ns);
	}
	if (act)
		act();
	loop_drop_all(&pass);
	if (loop.marks_steps)
		job_event(RECORD_PHASE_END, (struct event){ .addr = 1 });
	vec_free(&pass.blocks);
	loop.round++;
}

void loop_run(int rounds, void (*act)(void))
{
	while (rounds-- > 0)
		run_round(act);
}

void loop_tear_down(void)
{
	job_wait(loop_between(1, 2000) * MILLISECOND);
	loop_drop_all(&loop.pile);
	loop_drop_all(&loop.other_pile);
	job_wait(loop_between(1, 2000) * MILLISECOND);
	job_end_process();
}

const struct leaks *loop_leaks(const struct model *model, const struct moment *moment)
{
	struct site_cache sites = { 0 };

	leaks_find(&leaks, &sites, model, moment, (struct scope){ ANY_DEVICE });
	site_cache_free(&sites);
	return &leaks;
}

uint32_t loop_line_of(const struct model *model, const struct leak *leak)
{
	return defs_frame(&model->defs, leak->holder.site.frame)->line;
}

int loop_teardown(void **state)
{
	forget_piles();
	leaks_free(&leaks);
	return job_teardown(state);
}
