/* Built with two values of FRAME_BYTES: the same return address then needs two different rules. */
#include "frames.h"

#ifndef FRAME_BYTES
#define FRAME_BYTES 64
#endif

void plugin_call(void *arg, callback_fn *callback);

void plugin_call(void *arg, callback_fn *callback)
{
	char buffer[FRAME_BYTES];

	callback(arg);
	__asm__ volatile("" : : "r"(buffer) : "memory");
}

#ifdef PYTHON_VERSION
const char *Py_GetVersion(void);

const char *Py_GetVersion(void)
{
	return PYTHON_VERSION;
}
#endif
