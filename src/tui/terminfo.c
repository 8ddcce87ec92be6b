#include "tui/terminfo.h"

#include <stdlib.h>

#include "util/alloc.h"

#define VARIABLE "TERMINFO"

static char *spare;

void terminfo_set_spare(char *directory)
{
	free(spare);
	spare = directory;
}

bool terminfo_try(bool (*attempt)(void))
{
	const char *value = getenv(VARIABLE);
	bool has_worked = attempt();
	char *before;

	if (has_worked || !spare)
		return has_worked;
	before = value ? xstrdup(value) : NULL;
	setenv(VARIABLE, spare, true);
	has_worked = attempt();
	if (before)
		setenv(VARIABLE, before, true);
	else
		unsetenv(VARIABLE);
	free(before);
	return has_worked;
}
