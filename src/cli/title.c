#include "cli/title.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "util/alloc.h"

static char *area;
static size_t area_bytes;
static char **copy;

char **title_prepare(int argc, char **argv)
{
	copy = xcalloc(argc + 1, sizeof(*copy));
	area = argv[0];
	for (int i = 0; i < argc; i++) {
		copy[i] = xstrdup(argv[i]);
		if (argv[i] == area + area_bytes)
			area_bytes += strlen(argv[i]) + 1;
	}
	return copy;
}

void title_set(const char *title)
{
	prctl(PR_SET_NAME, title);
	if (!area_bytes)
		return;
	memset(area, 0, area_bytes);
	snprintf(area, area_bytes, "%s", title);
}
