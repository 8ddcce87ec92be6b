#include "collector/procfs.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "ipc/wire.h"
#include "model/names.h"
#include "util/buf.h"
#include "util/format.h"
#include "util/intern.h"
#include "util/number.h"
#include "util/text.h"

#define MAX_FILE_BYTES (256 * MIB)
#define MAX_COMMAND_BYTES 1024
#define MIN_DATA_FILE_BYTES MIB
#define MAX_DATA_FILES 256
#define PF_EXITING 4
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000

/* Words of /proc/PID/stat, counted from the name's bracket. */
enum {
	PARENT = 2,
	FLAGS = 7,
	THREADS = 18,
	START_TIME = 20,
	CODE_END = 25,
	ENVIRONMENT_START = 48,
	ENVIRONMENT_END = 49,
};

bool procfs_is_ours(void)
{
	static _Thread_local int answer; /* a fork stays in its namespace */
	char self[32] = "";

	if (!answer)
		answer = readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
					 strtol(self, NULL, 10) == getpid()
				 ? 1
				 : -1;
	return answer > 0;
}

/* NULL if it cannot be read, or is empty. */
static char *read_entry(struct buf *text, pid_t pid, const char *name)
{
	char path[64];

	if (!procfs_is_ours())
		return NULL;
	snprintf(path, sizeof(path), "/proc/%d/%s", (int)pid, name);
	return buf_read_file(text, path, MAX_FILE_BYTES) == 0 && text->len ? buf_text(text) : NULL;
}

/* What follows the first `count` blank-separated words. */
static char *skip_words(char *at, int count)
{
	for (at += strspn(at, " "); count-- > 0; at += strspn(at, " "))
		at += strcspn(at, " ");
	return at;
}

static int64_t number_in_word(char *text, int word)
{
	return strtoll(skip_words(text, word), NULL, 10);
}

static char *read_stat(struct buf *text, pid_t pid)
{
	return read_entry(text, pid, "stat") ? strrchr(text->data, ')') : NULL;
}

struct identity procfs_identity(pid_t pid)
{
	struct buf text = { 0 };
	char *fields = read_stat(&text, pid);
	struct identity identity = { !procfs_is_ours() && pid > 0 && kill(pid, 0) == 0 };

	/* The first thread can be a zombie while the others work on. */
	if (fields && (!(strchr("ZX", fields[2]) || number_in_word(fields, FLAGS) & PF_EXITING) ||
		       number_in_word(fields, THREADS) > 1))
		identity = (struct identity){ MAX(number_in_word(fields, START_TIME), 1),
					      (pid_t)number_in_word(fields, PARENT),
					      number_in_word(fields, FLAGS) & PF_FORKNOEXEC };
	buf_free(&text);
	return identity;
}

uint64_t procfs_start_time(pid_t pid)
{
	return procfs_identity(pid).start_time;
}

bool procfs_rss(pid_t pid, int64_t *rss, int64_t *anonymous)
{
	struct buf text = { 0 };
	char *pages = read_entry(&text, pid, "statm");

	*rss = pages ? number_in_word(pages, 1) * sysconf(_SC_PAGESIZE) : 0;
	*anonymous = pages ? *rss - number_in_word(pages, 2) * sysconf(_SC_PAGESIZE) : 0;
	buf_free(&text);
	return *rss > 0;
}

static int64_t kibibytes_after(char *text, const char *label)
{
	char *line = strstr(text, label);

	return line ? number_in_word(line, 1) * KIB : UNKNOWN;
}

bool procfs_host_memory(int64_t *total, int64_t *available)
{
	struct buf text = { 0 };

	buf_read_file(&text, "/proc/meminfo", MAX_FILE_BYTES);
	*total = kibibytes_after(buf_text(&text), "MemTotal:");
	*available = kibibytes_after(buf_text(&text), "MemAvailable:");
	buf_free(&text);
	return *total != UNKNOWN;
}

int procfs_longest_backlog(void)
{
	struct buf text = { 0 };
	int64_t longest;

	buf_read_file(&text, "/proc/sys/net/core/somaxconn", KIB);
	longest = number_in_word(buf_text(&text), 0);
	buf_free(&text);
	return longest > 0 ? (int)MIN(longest, INT32_MAX) : INT32_MAX;
}

/* An exec sets the code's bounds after the environment's. Another user's code ends at 1. */
static bool may_get_environment(pid_t pid)
{
	struct buf text = { 0 };
	char *fields = read_stat(&text, pid);
	bool may = fields && !(number_in_word(fields, FLAGS) & (PF_KTHREAD | PF_EXITING)) &&
		   (!number_in_word(fields, CODE_END) ||
		    number_in_word(fields, ENVIRONMENT_END) >
			    number_in_word(fields, ENVIRONMENT_START));

	buf_free(&text);
	return may;
}

/* "" if it is not set. */
static const char *value_of(const struct buf *environment, const char *name)
{
	size_t len = strlen(name);

	for (size_t at = 0; at < environment->len; at += strlen(environment->data + at) + 1)
		if (strncmp(environment->data + at, name, len) == 0 &&
		    environment->data[at + len] == '=')
			return environment->data + at + len + 1;
	return "";
}

struct variables procfs_variables(pid_t pid)
{
	static const char *const ranks[] = { RANK_VARIABLES };
	struct variables variables = { .rank = -1 };
	struct buf text = { 0 };
	long number;

	if (!read_entry(&text, pid, "environ")) {
		variables.kind = may_get_environment(pid) ? VARIABLES_UNSURE : VARIABLES_OF_NO_JOB;
		buf_free(&text);
		return variables;
	}
	for (size_t i = 0; i < ARRAY_LEN(ranks) && variables.rank < 0; i++)
		if (parse_integer(value_of(&text, ranks[i]), 0, INT32_MAX, &number))
			variables.rank = (int)number;
	if (parse_integer(value_of(&text, ENV_LAUNCH), 1, INT32_MAX, &number))
		variables.launch = number;
	snprintf(variables.socket_path, sizeof(variables.socket_path), "%s",
		 value_of(&text, ENV_SOCKET));
	variables.kind = *variables.socket_path ? VARIABLES_OF_A_JOB : VARIABLES_OF_NO_JOB;
	buf_free(&text);
	return variables;
}

char *command_from_arguments(const char *arguments, size_t len)
{
	char *line;

	len = MIN(len, MAX_COMMAND_BYTES);
	while (len && !arguments[len - 1])
		len--;
	line = xcalloc(len + 1, 1);
	for (size_t i = 0; i < len; i++)
		line[i] = arguments[i] ? arguments[i] : ' ';
	return line;
}

char *procfs_command(pid_t pid)
{
	struct buf text = { 0 };
	char *line;

	read_entry(&text, pid, "cmdline");
	line = command_from_arguments(buf_text(&text), text.len);
	buf_free(&text);
	return line;
}

char *procfs_command_or_name(pid_t pid)
{
	struct buf text = { 0 };
	char *line = procfs_command(pid);

	if (!*line && read_entry(&text, pid, "comm")) {
		free(line);
		line = xstrndup(text.data, text.len - 1);
	}
	buf_free(&text);
	return line;
}

static bool is_data_path(const char *path)
{
	return path[0] == '/' && !text_starts_with(path, "/memfd:") &&
	       !text_starts_with(path, "/SYSV") && !strstr(path, "/lib/locale/") &&
	       (!text_starts_with(path, "/dev/") || text_starts_with(path, "/dev/shm/"));
}

static bool is_driver(const char *file_name)
{
	for (unsigned kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
		const char *library = vendor_info(device_id(kind, 0))->driver_library;

		if (library && text_starts_with(file_name, library))
			return true;
	}
	return false;
}

/* "start-end perms offset device inode path". NULL for what is no file of interest. */
static struct data_file *add_mapping(struct mappings *mappings, struct intern *paths, char *line)
{
	const char *path = skip_words(line, 5), *permissions = skip_words(line, 1);
	char *rest;
	uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + !!*rest, NULL, 16);
	struct data_file *file;
	uint32_t index;
	bool added;

	mappings->has_ring |= text_starts_with(path, "/memfd:memtop-ring");
	if (!is_data_path(path))
		return NULL;
	index = intern_add(paths, path, strlen(path), &added);
	if (added) {
		vec_add(&mappings->files)->path = xstrdup(path);
		mappings->has_hook |= strstr(path_base(path), HOOK_FILE) != NULL;
		mappings->has_driver |= is_driver(path_base(path));
	}
	file = &mappings->files.items[index];
	file->mapped += (int64_t)(end - start);
	file->is_code |= strlen(permissions) > 2 && permissions[2] == 'x';
	return file;
}

static int compare_files(const void *left, const void *right)
{
	const struct data_file *a = left, *b = right;

	return COMPARE(b->is_code ? 0 : b->mapped, a->is_code ? 0 : a->mapped);
}

static void mappings_parse(char *text, bool with_resident, struct mappings *mappings)
{
	struct data_file *current = NULL;
	struct intern paths = { 0 };
	size_t kept = 0;
	char *state;

	for (char *line = strtok_r(text, "\n", &state); line; line = strtok_r(NULL, "\n", &state)) {
		if (line[strspn(line, "0123456789abcdef")] == '-')
			current = add_mapping(mappings, &paths, line);
		else if (current && text_starts_with(line, "Rss:"))
			current->resident += number_in_word(line, 1) * KIB;
	}
	intern_free(&paths);
	vec_sort(&mappings->files, compare_files);
	vec_each(file, &mappings->files) {
		if (!with_resident)
			file->resident = UNKNOWN;
		if (!file->is_code && file->mapped >= MIN_DATA_FILE_BYTES && kept < MAX_DATA_FILES)
			kept++;
		else
			free(file->path);
	}
	mappings->files.count = kept;
}

bool procfs_mappings(pid_t pid, bool with_resident, struct mappings *mappings)
{
	struct buf text = { 0 };
	/* The list just stops if the process ends while it is read, and the stack is near its end.
	 */
	bool is_whole = read_entry(&text, pid, with_resident ? "smaps" : "maps") &&
			strstr(text.data, "[stack]");

	if (is_whole)
		mappings_parse(text.data, with_resident, mappings);
	buf_free(&text);
	return is_whole;
}

void mappings_free(struct mappings *mappings)
{
	vec_each(file, &mappings->files)
		free(file->path);
	vec_free(&mappings->files);
}
