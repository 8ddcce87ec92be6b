/* What /proc says about a process that may be using a device. Any of it may block. */
#ifndef MEMTOP_COLLECTOR_NEIGHBOURS_H
#define MEMTOP_COLLECTOR_NEIGHBOURS_H

#include "collector/tenancy.h"

/* The path of the first file that it has mapped whose name starts so. To be freed; NULL if none. */
char *mapped_library(pid_t pid, const char *name);

/* Whether it sees the same files as we do, and so has the same numbers for devices. */
bool shares_our_mounts(pid_t pid);

bool is_in_pid_namespace(void);

/* socket_path is the job's. */
enum namesake find_namesake(pid_t pid, const char *driver, const char *socket_path);

#endif
