/* Scenarios of the dynamic loader, and of C++. */
#include <dlfcn.h>
#include <link.h>

#include "job.h"

#define OUTER "$ORIGIN/libharm_outer.so"
#define INNER "$ORIGIN/inner/libharm_inner.so"
#define TURNS 500
#define TLS_THREADS 200

static void *open_library(const char *path, int scope)
{
	void *handle = dlopen(path, RTLD_NOW | scope);

	if (!handle)
		job_fail(__FILE__, __LINE__, dlerror());
	return handle;
}

static void *find(void *handle, const char *name)
{
	void *address = dlsym(handle, name);

	CHECK(address);
	return address;
}

/* The two take each other's addresses. */
static void visit_plugins(void)
{
	void *handle = open_library(OUTER, RTLD_LOCAL);

	((void (*)(void))find(handle, "outer_allocate"))();
	CHECK(dlclose(handle) == 0);
	handle = open_library(INNER, RTLD_LOCAL);
	((void (*)(void))find(handle, "inner_allocate"))();
	CHECK(dlclose(handle) == 0);
	CHECK(!dlopen(INNER, RTLD_NOW | RTLD_NOLOAD));
}

static void *keep_loading(void *unused)
{
	for (int i = 0; i < TURNS; i++)
		visit_plugins();
	return unused;
}

static int allocate_in_callback(struct dl_phdr_info *info, size_t bytes, void *path)
{
	(void)info, (void)bytes;
	job_churn(*(unsigned *)path, 9);
	return 1;
}

static void *keep_iterating(void *unused)
{
	for (unsigned path = 0; path < 4 * TURNS; path++)
		dl_iterate_phdr(allocate_in_callback, &path);
	return unused;
}

static void *keep_throwing(void *library)
{
	int (*throw_once)(void) = find(library, "throw_through_the_allocator");

	for (int i = 0; i < 4 * TURNS; i++)
		CHECK(throw_once() == 2);
	return NULL;
}

/* argument is the path of the C++ plug-in. */
void busy_loader(const char *argument)
{
	pthread_t threads[3];

	job_tensor(MIB); /* the simulator's first call loads a library */
	threads[0] = job_start(keep_throwing, open_library(argument, RTLD_LOCAL));
	threads[1] = job_start(keep_loading, NULL);
	threads[2] = job_start(keep_iterating, NULL);
	for (int i = 0; i < 3; i++)
		job_join(threads[i]);
	puts("no deadlock");
}

void exceptions(const char *argument)
{
	void *library = open_library(argument, RTLD_LOCAL);

	job_buffer(MIB);
	printf("%d\n", ((int (*)(void))find(library, "throw_through_the_allocator"))());
	printf("%d\n", ((int (*)(void))find(library, "exit_thread_through_destructors"))());
}

void run_path(const char *argument)
{
	void *outer = open_library(OUTER, RTLD_LOCAL);

	(void)argument;
	CHECK(!dlopen("libharm_inner.so", RTLD_NOW));
	puts(((const char *(*)(void))find(outer, "plugin_open_inner"))());
	puts(((const char *(*)(void))find(outer, "plugin_next_file"))());
	job_write_books();
	_Exit(0); /* before the plug-ins free what the books hold */
}

static void *touch_tls(void *touch)
{
	((void (*)(void))touch)();
	job_tensor(MIB);
	CHECK(halMemFree(job_buffer(MIB)) == 0);
	return NULL;
}

/* Prints the file that malloc is from. */
void plugin_tls(const char *argument)
{
	void *outer = open_library(OUTER, RTLD_LOCAL);
	pthread_t threads[TLS_THREADS];
	Dl_info allocator;

	(void)argument;
	for (int i = 0; i < TLS_THREADS; i++)
		threads[i] = job_start(touch_tls, find(outer, "plugin_touch_tls"));
	for (int i = 0; i < TLS_THREADS; i++)
		job_join(threads[i]);
	/* Not malloc, which the hook stands in for under --heap. */
	CHECK(dlclose(outer) == 0 && dladdr(find(RTLD_DEFAULT, "malloc_usable_size"), &allocator));
	puts(allocator.dli_fname);
}

static void *do_nothing(void *unused)
{
	return unused;
}

void pending_dlerror(const char *argument)
{
	const char *error;

	(void)argument;
	CHECK(!dlopen("libharm_missing.so", RTLD_NOW));
	job_join(job_start(do_nothing, NULL));
	CHECK(halMemFree(job_buffer(MIB)) == 0);
	error = dlerror();
	puts(error ? error : "the error has gone");
}

void constructor_waits_for_thread(const char *argument)
{
	(void)argument;
	CHECK(setenv("HARM_LOAD_ON_THREAD", "1", 1) == 0);
	CHECK(dlclose(open_library(OUTER, RTLD_LOCAL)) == 0);
	puts("no deadlock");
}

void endless_plugins(const char *argument)
{
	(void)argument;
	for (long round = 0; job_pause(round); round++)
		for (int i = 0; i < TURNS; i++)
			visit_plugins();
}
