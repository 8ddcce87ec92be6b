/* Allocates below a frame that only libunwind can step over. */
#include <memtop.h>

#include "../capture/frames.h"

static char block[4096];

static void allocate(void *unused)
{
	(void)unused;
	memtop_pool_alloc("arena", block, sizeof(block));
}

int main(void)
{
	frames_expression(NULL, allocate);
	return 0;
}
