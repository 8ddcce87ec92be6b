/* How the runtime reaches the driver: by dlopen(), one dlsym(), and cuGetProcAddress. */
#ifndef SIMGPU_LOADER_H
#define SIMGPU_LOADER_H

#include "../include/runtime.h"

/* Dies if there is no such entry point. */
void *driver_entry(const char *export_name, void **cache);

/* The driver's function, looked up once for each place that calls it. */
#define DRIVER(name)                                             \
	({                                                       \
		static void *cache;                              \
		(__typeof__(name) *)driver_entry(#name, &cache); \
	})

/* Keeps an error for cudaGetLastError(), and returns it. */
int runtime_result(int error);

/* Gives the thread its device's primary context, unless it has one. Returns a driver error. */
int runtime_enter(void);

#define IN_CONTEXT(name, ...)                                                  \
	({                                                                     \
		int entered = runtime_enter();                                 \
		runtime_result(entered ? entered : DRIVER(name)(__VA_ARGS__)); \
	})

/* For a call that needs cuInit() alone. */
#define ANYWHERE(name, ...) runtime_result(DRIVER(cuInit)(0) ?: DRIVER(name)(__VA_ARGS__))

#endif
