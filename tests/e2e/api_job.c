/* Uses all of <memtop.h>, with nothing linked. The tests build it as C and as C++. */
#include <memtop.h>
#include <stdio.h>

static char region[1 << 20];

int main(void)
{
	uint64_t span;

	errno = EDOM;
	span = memtop_span_begin("setup");
	memtop_pool_reserve(region, sizeof(region));
	memtop_label_begin("index");
	memtop_pool_alloc("arena", region, 1000); /* the first block */
	memtop_label_end();
	memtop_span_end(span);
	for (size_t i = 1; i <= 3; i++) {
		memtop_step();
		memtop_pool_alloc("arena", region + 4096 * i, 100 * i);
	}
	memtop_pool_free(region + 4096);
	memtop_label_block("largest", region + (size_t)4096 * 3);
	memtop_pause();
	memtop_pool_alloc("arena", region + 65536, 7);
	memtop_resume();
	memtop_snapshot("full");
	memtop_pool_release(region);
	memtop_mark("empty");
	printf("%d %d\n", memtop_is_watching(), errno == EDOM);
	return 0;
}
