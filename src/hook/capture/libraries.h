/* The loader's list of libraries, read without the loader. Any thread, no lock. */
#ifndef MEMTOP_HOOK_CAPTURE_LIBRARIES_H
#define MEMTOP_HOOK_CAPTURE_LIBRARIES_H

#include "hook/capture/image.h"

/*
 * The function that a library preloaded after us exports under that name, or else the loaded file
 * named library. NULL if it takes the loader to tell. The caller sees to it that the file stays.
 */
void *libraries_find(const char *library, const char *name);

/* The loader's name for a file that was loaded after the hook, and stays so meanwhile; or NULL. */
const char *libraries_path_of(const struct image *image);

#endif
