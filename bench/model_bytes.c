/* Prints the bytes that the model takes for each live block, at many counts of them. */
#include <stdio.h>

#include "model/model.h"

#define FEWEST 100000
#define MOST 4000000

static long resident_bytes(void)
{
	FILE *file = fopen("/proc/self/smaps_rollup", "r");
	char line[128];
	long kib = 0;

	while (file && fgets(line, sizeof(line), file))
		if (strncmp(line, "Anonymous:", 10) == 0)
			kib = strtol(line + 10, NULL, 10);
	if (file)
		fclose(file);
	return kib * 1024;
}

int main(void)
{
	struct record record = { RECORD_BLOCK_ALLOC,
				 .event = { .size = 64, .process = 1, .source = SOURCE_HEAP } };
	struct model *model = model_new();
	long empty_bytes = resident_bytes();

	for (long count = 1, next = FEWEST; count <= MOST; count++) {
		record.event.addr += 80;
		model_apply(model, &record);
		if (count < next)
			continue;
		printf("%.1f\n", (double)(resident_bytes() - empty_bytes) / (double)count);
		next += next / 100;
	}
	model_free(model);
	return 0;
}
