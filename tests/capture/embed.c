/* embed PROBE LIBPYTHON CODE: captures, then loads Python and runs CODE in it. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void *need(void *found)
{
	if (!found) {
		fprintf(stderr, "%s\n", dlerror());
		exit(2);
	}
	return found;
}

int main(int argc, char **argv)
{
	void *probe, *python;

	if (argc != 4)
		return 2;
	probe = need(dlopen(argv[1], RTLD_NOW));
	((void (*)(unsigned, bool))need(dlsym(probe, "probe_reset")))(64, false);
	if ((uint32_t)((uint64_t(*)(void))need(dlsym(probe, "probe_both")))() != 0 || dlerror())
		return 3;

	/* Global, because extension modules take the interpreter's symbols from that scope. */
	python = need(dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL));
	((void (*)(void))need(dlsym(python, "Py_Initialize")))();
	if (((int (*)(const char *))need(dlsym(python, "PyRun_SimpleString")))(argv[3]) != 0)
		return 1;
	return ((int (*)(void))need(dlsym(python, "Py_FinalizeEx")))() != 0;
}
