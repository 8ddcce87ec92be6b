#include "cli/places.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <regex.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"
#include "ipc/wire.h"
#include "util/number.h"
#include "util/text.h"
#include "util/vec.h"

#define MAX_KEPT_FILES 200
#define MAX_KEPT_BYTES GIB
#define MAX_STEM_NAME_BYTES 40
#define KEPT_RECORDING_ENDING "-????????[-]??????[-]*.kept.memtop"

const char *const hook_builds[HOOK_BUILDS] = { HOOK_FILE, "heap-" HOOK_FILE, "ops-" HOOK_FILE,
					       "ops-heap-" HOOK_FILE };

char *absolute_path(const char *path)
{
	char *directory = path[0] == '/' ? NULL : getcwd(NULL, 0);
	char *absolute = directory ? xasprintf("%s/%s", directory, path) : xstrdup(path);

	free(directory);
	return absolute;
}

/* In a shared place such as /tmp, anyone could have made it first. Frees path on failure. */
static char *own_directory(char *path, bool must_be_private, const char *way_out)
{
	struct stat found;

	if ((mkdir(path, 0700) < 0 && errno != EEXIST) ||
	    (must_be_private ? lstat(path, &found) : stat(path, &found)) < 0 ||
	    (S_ISDIR(found.st_mode) && !must_be_private && access(path, W_OK | X_OK) < 0))
		complain(0, "cannot use the directory %s: %s. %s", path, strerror(errno), way_out);
	else if (!S_ISDIR(found.st_mode))
		complain(0, "%s is not a directory. %s", path, way_out);
	else if (must_be_private && (found.st_uid != geteuid() || (found.st_mode & 077)))
		complain(0, "%s must be yours alone (mode 700), and is not. %s", path, way_out);
	else
		return path;
	free(path);
	return NULL;
}

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

char *socket_directory(void)
{
	char *root = absolute_path(variable(ENV_SOCKET_ROOT) ? variable(ENV_SOCKET_ROOT) : "/tmp");
	char *path = xasprintf("%s/memtop-%u", root, (unsigned)geteuid());

	free(root);
	return own_directory(path, true, "Set " ENV_SOCKET_ROOT " to another place.");
}

static char *with_parents_made(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700); /* making the last part says what is wrong */
		*slash = '/';
	}
	return path;
}

char *data_directory(const char *chosen)
{
	static const char way_out[] = "Choose another with --dir.";

	if (!chosen)
		chosen = variable(ENV_DIRECTORY);
	if (chosen)
		return own_directory(with_parents_made(absolute_path(chosen)), false, way_out);
	/* Containers often have no /var/tmp to write to. */
	if (access("/var/tmp", W_OK) < 0)
		return socket_directory();
	return own_directory(xasprintf("/var/tmp/memtop-%u", (unsigned)geteuid()), true, way_out);
}

char *data_directory_to_read(const char *chosen)
{
	if (!chosen)
		chosen = variable(ENV_DIRECTORY);
	return chosen ? absolute_path(chosen) : data_directory(NULL);
}

/* NULL, with errno set, where /proc is not mounted. */
static char *program_directory(void)
{
	char *program = realpath("/proc/self/exe", NULL);

	if (program)
		*strrchr(program, '/') = '\0';
	return program;
}

char *installed_file_if_any(const char *relative)
{
	/* From the build tree's program, and from an installed one. */
	static const char *const libraries[] = { "lib/memtop", BINDIR_TO_PKGLIBDIR };
	char *directory = program_directory(), *found = NULL;

	for (size_t i = 0; directory && i < ARRAY_LEN(libraries) && !found; i++) {
		char *path = xasprintf("%s/%s/%s", directory, libraries[i], relative);

		found = realpath(path, NULL);
		free(path);
	}
	free(directory);
	return found;
}

char *installed_file(const char *relative)
{
	char *found = installed_file_if_any(relative), *directory;

	if (found)
		return found;
	directory = program_directory();
	if (directory)
		complain(
			0,
			"%s/%s/%s is missing. Install memtop again, or move the whole of its tree.",
			directory, BINDIR_TO_PKGLIBDIR, relative);
	else
		complain(0, "cannot find memtop's own files: /proc/self/exe: %s. Mount /proc.",
			 strerror(errno));
	free(directory);
	return NULL;
}

static char *name_for_files(const char *job_name)
{
	char *name = xstrndup(job_name, MAX_STEM_NAME_BYTES);

	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == name || !strchr(".-", *at)))
			*at = '_';
	return name;
}

char *kept_file_stem(const char *job_name)
{
	char *name = name_for_files(job_name), *stem, date[32];
	time_t now = time(NULL);
	struct tm parts;

	strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
	stem = xasprintf("%s-%s-%d", name, date, (int)getpid());
	free(name);
	return stem;
}

/* Whether memtop chose that name, and may therefore delete the file. */
static bool is_kept_file(const char *name)
{
	regex_t pattern;
	bool matches;

	if (regcomp(&pattern, "-[0-9]{8}-[0-9]{6}-[0-9]+\\.kept\\.(memtop|log)$",
		    REG_EXTENDED | REG_NOSUB))
		return false;
	matches = regexec(&pattern, name, 0, NULL, 0) == 0;
	regfree(&pattern);
	return matches;
}

char *newest_kept_recording(const char *job_name)
{
	char *name = name_for_files(job_name), *path = data_directory_to_read(NULL), *newest = NULL;
	DIR *directory = path ? opendir(path) : NULL;
	struct dirent *entry;

	while (directory && (entry = readdir(directory))) {
		char *found;

		if (!text_starts_with(entry->d_name, name) ||
		    fnmatch(KEPT_RECORDING_ENDING, entry->d_name + strlen(name), 0) != 0)
			continue;
		found = xasprintf("%s/%s", path, entry->d_name);
		if (!newest || strcmp(found, newest) > 0) { /* the date follows the name */
			free(newest);
			newest = xstrdup(found);
		}
		free(found);
	}
	if (directory)
		closedir(directory);
	free(path);
	free(name);
	return newest;
}

struct kept {
	char *name;
	time_t changed;
	int64_t bytes;
};

static int compare_newest_first(const void *left, const void *right)
{
	return COMPARE(((const struct kept *)right)->changed, ((const struct kept *)left)->changed);
}

/* A recording is locked by its collector, and a log for as long as any process has it open. */
static bool is_in_use(int directory, const char *name)
{
	int fd = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	bool is_locked = fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0;

	if (fd >= 0)
		close(fd);
	return is_locked;
}

void prune_kept_files(const char *path)
{
	DIR *directory = opendir(path);
	VEC(struct kept) files = { 0 };
	bool has_seen[2] = { false }; /* a log, a recording */
	struct dirent *entry;
	int64_t total = 0;
	struct stat file;

	if (!directory)
		return;
	while ((entry = readdir(directory)))
		if (strstr(entry->d_name, ".kept.") && is_kept_file(entry->d_name) &&
		    fstatat(dirfd(directory), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISREG(file.st_mode) && file.st_uid == geteuid() &&
		    !is_in_use(dirfd(directory), entry->d_name))
			*vec_add(&files) = (struct kept){ xstrdup(entry->d_name), file.st_mtime,
							  file.st_size };
	vec_sort(&files, compare_newest_first);
	vec_each(kept, &files) {
		/* The newest of each kind stays, however large: its path has just been printed. */
		bool *has_newer = &has_seen[text_ends_with(kept->name, ".memtop")];

		total += kept->bytes;
		if (*has_newer && (total > MAX_KEPT_BYTES || kept - files.items >= MAX_KEPT_FILES))
			unlinkat(dirfd(directory), kept->name, 0);
		*has_newer = true;
		free(kept->name);
	}
	vec_free(&files);
	closedir(directory);
}
