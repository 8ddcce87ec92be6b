/* Another tool that stands in for the driver through dlsym, as those that share out a GPU do. */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

#define LIMIT_BYTES 1000000
#define OUT_OF_MEMORY 2

#ifdef __aarch64__
#define OLDEST_GLIBC "GLIBC_2.17"
#else
#define OLDEST_GLIBC "GLIBC_2.2.5"
#endif

static int (*real_alloc)(uint64_t *, size_t);

static int limited_alloc(uint64_t *out, size_t size)
{
	return size > LIMIT_BYTES ? OUT_OF_MEMORY : real_alloc(out, size);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
void *dlsym(void *handle, const char *name)
{
	void *(*real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC);

	if (strcmp(name, "cuMemAlloc_v2") != 0)
		return real(handle, name);
	real_alloc = real(handle, name);
	return limited_alloc;
}
