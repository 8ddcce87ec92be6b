#include "collector/cgroup.h"

#include <ctype.h>
#include <stdio.h>

#include "collector/procfs.h"
#include "util/buf.h"
#include "util/number.h"
#include "util/text.h"

#define MAX_FILE_BYTES (16 * MIB)
#define NO_LIMIT (INT64_C(1) << 60) /* version 1 writes a number near the largest */
#define V2_PREFIX "0::"

static const char *root(void)
{
	const char *path = getenv(CGROUP_TEST_ROOT);

	return path ? path : "";
}

static char *read_file(struct buf *text, const char *directory, const char *name)
{
	char *path = xasprintf("%s/%s", directory, name);
	int err;

	text->len = 0;
	err = buf_read_file(text, path, MAX_FILE_BYTES);
	free(path);
	return err ? NULL : buf_text(text);
}

/* The number on the line that starts with that word, or with no key, the file's only one. */
static int64_t read_number(const char *directory, const char *name, const char *key)
{
	struct buf text = { 0 };
	char *rest = read_file(&text, directory, name), *line;
	size_t len = key ? strlen(key) + 1 : 0;
	int64_t number = UNKNOWN;

	while (number == UNKNOWN && (line = strsep(&rest, "\n")))
		if ((!key || (text_starts_with(line, key) && line[len - 1] == ' ')) &&
		    isdigit((unsigned char)line[len]))
			number = strtoll(line + len, NULL, 10);
	buf_free(&text);
	return number;
}

static bool lists_memory(const char *list, size_t len)
{
	for (const char *end = list + len; list < end; list += strcspn(list, ",: ") + 1)
		if (strcspn(list, ",: ") == strlen("memory") && text_starts_with(list, "memory"))
			return true;
	return false;
}

char *cgroup_name_of(pid_t pid)
{
	struct buf text = { 0 };
	char name[64] = "proc/self/cgroup", *rest, *line, *found;
	const char *best = "";

	if (!*root() && procfs_is_ours())
		snprintf(name, sizeof(name), "proc/%d/cgroup", (int)pid);
	rest = read_file(&text, root(), name);
	if (!rest) {
		buf_free(&text);
		return procfs_start_time(pid) ? xstrdup("") : NULL;
	}
	while ((line = strsep(&rest, "\n"))) {
		const char *list = strchr(line, ':');

		if ((list && lists_memory(list + 1, strcspn(list + 1, ":"))) ||
		    (!*best && text_starts_with(line, V2_PREFIX)))
			best = line;
	}
	found = xstrdup(best);
	buf_free(&text);
	return found;
}

/* mountinfo writes a space as \040. */
static void unescape(char *text)
{
	char *to = text;

	for (; *text; to++) {
		bool is_escape = text[0] == '\\' && strspn(text + 1, "01234567") >= 3;

		*to = *text;
		if (is_escape)
			*to = (char)((text[1] - '0') << 6 | (text[2] - '0') << 3 | (text[3] - '0'));
		text += is_escape ? 4 : 1;
	}
	*to = '\0';
}

/* A container mounts only its own part of the hierarchy, while the name may be the host's. */
static bool try_mount(struct cgroup *cgroup, char *line, const char *path)
{
	const char *type = strstr(line, cgroup->is_v2 ? " - cgroup2 " : " - cgroup ");
	const char *options = strrchr(line, ' ');
	char *words[5];
	size_t len;

	if (!type || (!cgroup->is_v2 && !lists_memory(options + 1, strlen(options + 1))))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		if (!(words[i] = strsep(&line, " ")))
			return false;
	unescape(words[3]);
	unescape(words[4]);
	len = strcmp(words[3], "/") == 0 ? 0 : strlen(words[3]);
	if (strncmp(path, words[3], len) != 0 || (path[len] && path[len] != '/'))
		return false;
	path += len;
	cgroup->directory = xasprintf("%s%s%s", root(), words[4], strcmp(path, "/") ? path : "");
	cgroup->mount_len = strlen(root()) + strlen(words[4]);
	return true;
}

static bool go_up(char *directory, size_t mount_len)
{
	char *slash = strrchr(directory + mount_len, '/');

	if (slash)
		*slash = '\0';
	return slash;
}

struct cgroup cgroup_open(const char *name)
{
	struct cgroup cgroup = { .is_v2 = text_starts_with(name, V2_PREFIX) };
	const char *path = strstr(name, ":/");
	struct buf text = { 0 };
	char *rest = path ? read_file(&text, root(), "proc/self/mountinfo") : NULL, *line;

	while ((line = strsep(&rest, "\n")) && !try_mount(&cgroup, line, path + 1))
		;
	buf_free(&text);
	/* In version 2, memory is charged to the nearest cgroup that has the controller. */
	while (cgroup.directory && cgroup.is_v2 && cgroup_kills(&cgroup) == UNKNOWN)
		if (!go_up(cgroup.directory, cgroup.mount_len))
			cgroup_close(&cgroup);
	return cgroup;
}

void cgroup_close(struct cgroup *cgroup)
{
	free(cgroup->directory);
	cgroup->directory = NULL;
}

int64_t cgroup_kills(const struct cgroup *cgroup)
{
	if (!cgroup->directory)
		return read_number(root(), "proc/vmstat", "oom_kill");
	return read_number(cgroup->directory,
			   cgroup->is_v2 ? "memory.events" : "memory.oom_control", "oom_kill");
}

static struct cgroup_limit describe(const char *directory, bool is_v2, int64_t bytes)
{
	int64_t used =
		read_number(directory, is_v2 ? "memory.current" : "memory.usage_in_bytes", NULL);
	int64_t active =
		read_number(directory, "memory.stat", is_v2 ? "active_file" : "total_active_file");
	int64_t inactive = read_number(directory, "memory.stat",
				       is_v2 ? "inactive_file" : "total_inactive_file");
	int64_t sign = is_v2 ? read_number(directory, "memory.events", "oom")
			     : read_number(directory, "memory.max_usage_in_bytes", NULL);
	struct cgroup_limit limit = { bytes, UNKNOWN };

	if (used != UNKNOWN)
		limit.available = CLAMP(bytes - used + MAX(active, 0) + MAX(inactive, 0), 0, bytes);
	limit.was_reached = sign == UNKNOWN || (is_v2 ? sign > 0 : sign >= bytes - bytes / 20);
	return limit;
}

struct cgroup_limit cgroup_limit(const struct cgroup *cgroup)
{
	struct cgroup_limit lowest = { NO_LIMIT, UNKNOWN };
	char *directory = cgroup->directory ? xstrdup(cgroup->directory) : NULL;
	int64_t bytes;

	for (bool more = directory; more; more = go_up(directory, cgroup->mount_len)) {
		bytes = read_number(directory,
				    cgroup->is_v2 ? "memory.max" : "memory.limit_in_bytes", NULL);
		/* Of equal limits, the outer one is reached first. */
		if (bytes > 0 && bytes <= lowest.bytes)
			lowest = describe(directory, cgroup->is_v2, bytes);
	}
	/* Version 1 also tells of a limit above what a container can see. */
	if (directory && !cgroup->is_v2) {
		bytes = read_number(cgroup->directory, "memory.stat", "hierarchical_memory_limit");
		if (bytes > 0 && bytes < lowest.bytes)
			lowest = describe(cgroup->directory, false, bytes);
	}
	free(directory);
	return lowest.bytes < NO_LIMIT ? lowest : (struct cgroup_limit){ 0, UNKNOWN };
}
