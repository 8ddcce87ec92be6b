/* A driver with no card, which prints each function that it is asked for, and by which file. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define VERSION 13020
#define NO_DEVICE 100

int cuDriverGetVersion(int *version);
int cuGetProcAddress_v2(const char *name, void **out, int version, uint64_t flags, int *status);

static int refuse(void)
{
	return NO_DEVICE;
}

int cuDriverGetVersion(int *version)
{
	*version = VERSION;
	return 0;
}

int cuGetProcAddress_v2(const char *name, void **out, int version, uint64_t flags, int *status)
{
	Dl_info caller = { .dli_fname = "" };

	dladdr(__builtin_return_address(0), &caller);
	printf("%s,%d,%d,%s\n", name, version, (int)flags, caller.dli_fname);
	*out = strcmp(name, "cuGetProcAddress") == 0	 ? (void *)cuGetProcAddress_v2
	       : strcmp(name, "cuDriverGetVersion") == 0 ? (void *)cuDriverGetVersion
							 : (void *)refuse;
	if (status)
		*status = 0;
	return 0;
}
