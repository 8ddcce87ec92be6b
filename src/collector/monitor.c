#include "collector/monitor.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

char *library_beside(const char *driver_path, const char *name)
{
	char *path =
		xasprintf("%.*s%s", (int)(path_base(driver_path) - driver_path), driver_path, name);

	if (access(path, F_OK) == 0)
		return path;
	free(path);
	return NULL;
}

void library_import(void *library, const struct import *imports, size_t count)
{
	for (size_t i = count; i-- > 0;) {
		void *function = dlsym(library, imports[i].name);

		if (function)
			memcpy(imports[i].slot, &function, sizeof(function));
	}
}
