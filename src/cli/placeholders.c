#include "cli/placeholders.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"
#include "ipc/socket.h"
#include "util/format.h"
#include "util/text.h"

#define KNOWN "{node}, {node_rank}, {rank}, {name}, {pid}, {time} and {env:NAME}"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-:"
#define NODE_RANK_VARIABLES "NODE_RANK", "GROUP_RANK", "PET_NODE_RANK", "SLURM_NODEID"

/* Each gives the value, to be freed, or NULL after a complaint. */
static char *first_number(const char *word, const char *const *variables, size_t count)
{
	struct buf names = { 0 };
	long number;

	for (size_t i = 0; i < count; i++) {
		const char *value = getenv(variables[i]);

		if (value && parse_integer(value, 0, INT32_MAX, &number)) {
			buf_free(&names);
			return xasprintf("%ld", number);
		}
		buf_printf(&names, "%s%s", i ? ", " : "", variables[i]);
	}
	complain(0, "-o has {%s}, but none of %s holds a number. Set one, or use {node}.", word,
		 buf_text(&names));
	buf_free(&names);
	return NULL;
}

static char *value_of_variable(const char *name)
{
	const char *value = getenv(name);

	if (value && *value)
		return xstrdup(value);
	complain(0, "-o has {env:%s}, but that variable is not set.", name);
	return NULL;
}

static char *time_of_day(void)
{
	time_t now = time(NULL);
	char text[32] = "";
	struct tm parts;

	if (localtime_r(&now, &parts))
		strftime(text, sizeof(text), "%Y%m%d-%H%M%S", &parts);
	return xstrdup(text);
}

static char *value_of(const char *word, const char *job_name)
{
	static const char *const ranks[] = { RANK_VARIABLES };
	static const char *const node_ranks[] = { NODE_RANK_VARIABLES };
	struct utsname machine = { 0 };

	if (strcmp(word, "node") == 0 || strcmp(word, "host") == 0 ||
	    strcmp(word, "hostname") == 0) {
		uname(&machine);
		return xstrdup(machine.nodename);
	}
	if (strcmp(word, "node_rank") == 0 || strcmp(word, "node-rank") == 0)
		return first_number(word, node_ranks, ARRAY_LEN(node_ranks));
	if (strcmp(word, "rank") == 0)
		return first_number(word, ranks, ARRAY_LEN(ranks));
	if (strcmp(word, "name") == 0)
		return xstrdup(job_name);
	if (strcmp(word, "pid") == 0)
		return xasprintf("%d", (int)getpid());
	if (strcmp(word, "time") == 0)
		return time_of_day();
	if (text_starts_with(word, "env:"))
		return value_of_variable(word + strlen("env:"));
	complain(0, "-o does not know {%s}. It knows " KNOWN ", and {{ is a plain brace.", word);
	return NULL;
}

/* A value names no directory: what is put in must not decide where the file goes. */
static bool put_value(struct buf *path, const char *word, const char *job_name)
{
	char *value = value_of(word, job_name);

	if (!value)
		return false;
	for (char *at = value; (at = strchr(at, '/'));)
		*at = '_';
	buf_puts(path, strcmp(value, "..") == 0 ? "__" : value);
	free(value);
	return true;
}

char *placeholders_fill(const char *pattern, const char *job_name)
{
	struct buf path = { 0 };
	bool is_good = true;

	for (const char *at = pattern; *at && is_good; at++) {
		size_t len = *at == '{' ? strspn(at + 1, WORD_CHARACTERS) : 0;

		if (len && at[len + 1] == '}') {
			char *word = xstrndup(at + 1, len);

			is_good = put_value(&path, word, job_name);
			at += len + 1;
			free(word);
		} else {
			buf_add(&path, at, 1);
			at += (*at == '{' || *at == '}') && at[1] == *at;
		}
	}
	if (is_good)
		return buf_text(&path);
	buf_free(&path);
	return NULL;
}

bool placeholders_vary(const char *pattern)
{
	return strstr(pattern, "{rank}") || strstr(pattern, "{pid}") || strstr(pattern, "{time}") ||
	       strstr(pattern, "{env:");
}
