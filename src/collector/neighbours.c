#include "collector/neighbours.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/procfs.h"
#include "util/text.h"

#define FIRST_PID_NAMESPACE 0xeffffffcU /* its inode, which the kernel fixes */

/* Sets errno to EACCES if we may not look. */
char *mapped_library(pid_t pid, const char *name)
{
	char path[64], *line = NULL, *found = NULL;
	size_t room = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", (int)pid);
	errno = 0;
	if (pid != getpid() && !procfs_is_ours())
		return NULL;
	maps = fopen(pid == getpid() ? "/proc/self/maps" : path, "re");
	if (!maps)
		return NULL;
	while (!found && getline(&line, &room, maps) > 0) {
		const char *file = strchr(line, '/');

		if (file && text_starts_with(path_base(file), name))
			found = xstrndup(file, strcspn(file, "\n"));
	}
	free(line);
	(void)fclose(maps);
	errno = 0;
	return found;
}

/* 0 if it cannot be read. */
static ino_t namespace_of(pid_t pid, const char *kind)
{
	struct stat status;
	char path[64];

	if (pid)
		snprintf(path, sizeof(path), "/proc/%d/ns/%s", (int)pid, kind);
	else
		snprintf(path, sizeof(path), "/proc/self/ns/%s", kind);
	return stat(path, &status) == 0 ? status.st_ino : 0;
}

bool shares_our_mounts(pid_t pid)
{
	return namespace_of(pid, "mnt") == namespace_of(0, "mnt");
}

bool is_in_pid_namespace(void)
{
	return namespace_of(0, "pid") != FIRST_PID_NAMESPACE;
}

enum namesake find_namesake(pid_t pid, const char *driver, const char *socket_path)
{
	char *library = mapped_library(pid, driver);
	/* On the host, the driver's word is enough for another user's process. */
	bool is_user = library || (errno == EACCES && !is_in_pid_namespace());

	free(library);
	if (!is_user)
		return NAMESAKE_NONE;
	if (strcmp(procfs_variables(pid).socket_path, socket_path) == 0)
		return NAMESAKE_JOB;
	/* One that has just died has no environment either. */
	return procfs_start_time(pid) ? NAMESAKE_STRANGER : NAMESAKE_NONE;
}
