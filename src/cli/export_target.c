#include "cli/export_target.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"
#include "store/draft.h"
#include "util/text.h"

#define FORMAT_NAMES "torch, perfetto, folded, html, memscope-db or memscope-csv"
#define LONGEST_NAME 100

static const struct {
	const struct export_format *format;
	const char *words; /* that people may call it by, or end a file's name with */
} formats[] = {
	{ &export_torch, " torch pytorch snapshot pickle pkl " },
	{ &export_perfetto, " perfetto pftrace perfetto-trace trace " },
	{ &export_folded, " folded collapsed flamegraph speedscope " },
	{ &export_html, " html htm " },
	{ &export_memscope_db, " memscope-db msmemscope-db insight db sqlite sqlite3 " },
	{ &export_memscope_csv, " memscope-csv msmemscope-csv csv " },
};

static const struct export_format *format_called(const char *word)
{
	char *wanted = xasprintf(" %s ", word);
	const struct export_format *found = NULL;

	for (char *at = wanted; (at = strchr(at, '_'));)
		*at = '-';
	for (size_t i = 0; i < ARRAY_LEN(formats) && !strchr(word, ' '); i++)
		if (strcasestr(formats[i].words, wanted))
			found = formats[i].format;
	free(wanted);
	return found;
}

const struct export_format *export_format_find(const char *name, const char *path)
{
	const char *dot = path ? strrchr(path_base(path), '.') : NULL;
	const struct export_format *format = name  ? format_called(name)
					     : dot ? format_called(dot + 1)
						   : NULL;

	if (!format && name)
		complain(0, "--format takes " FORMAT_NAMES ", not '%s'.", name);
	else if (!format)
		complain(0,
			 "export needs --format " FORMAT_NAMES ", or -o with a name that ends in "
			 ".pickle, .pftrace, .folded, .html, .db or .csv.");
	return format;
}

bool export_suits_insight(const char *path)
{
	const char *name = path_base(path);
	size_t digits;

	if (!text_starts_with(name, "memscope_dump_") && !text_starts_with(name, "leaks_dump_"))
		return false;
	name = strstr(name, "_dump_") + strlen("_dump_");
	digits = strspn(name, "0123456789");
	return digits && strcmp(name + digits, ".db") == 0;
}

/* A dump is named as msmemscope names its own, by the job's start. */
static char *choose_path(const char *directory, const struct export_format *format,
			 const struct model *model)
{
	time_t started = (time_t)(model->job.started_unix_ns / SECOND);
	const char *job = model_string(model, model->job.name);
	char name[LONGEST_NAME + 1] = "memtop";
	struct tm local;

	if (text_starts_with(format->name, "memscope") && localtime_r(&started, &local)) {
		strftime(name, sizeof(name), "memscope_dump_%Y%m%d%H%M%S", &local);
	} else if (*job) {
		size_t len = 0;

		for (; job[len] && len < LONGEST_NAME; len++)
			name[len] =
				isalnum((unsigned char)job[len]) || (len && strchr(".-", job[len]))
					? job[len]
					: '_';
		name[len] = '\0';
	}
	return xasprintf("%s%s%s%s", directory,
			 !*directory || text_ends_with(directory, "/") ? "" : "/", name,
			 format->extension);
}

static bool open_stream(struct export_target *target, const struct export_format *format,
			const char *path)
{
	if (format->is_seekable)
		return complain(false, "a database cannot go down a pipe. Give -o a file or a "
				       "directory, or take --format memscope-csv.");
	target->fd = path ? open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY) : STDOUT_FILENO;
	if (target->fd < 0)
		return complain(false, "cannot write to %s: %s.", path, strerror(errno));
	if (format->is_binary && isatty(target->fd))
		return complain(false, "the format %s is not for a terminal. Give -o a file.",
				format->name);
	return true;
}

static bool complain_of_file(const struct export_target *target, int err)
{
	if (err == -EEXIST)
		return complain(false,
				"%s exists, and is left as it is. Choose another name with "
				"-o, or remove it.",
				target->path);
	return complain(
		false, "cannot write %s: %s. Nothing is left of it.%s", target->path,
		strerror(-err),
		err == -ENOSPC || err == -EFBIG || err == -EDQUOT
			? " Choose another place, or a shorter stretch with --from and --at."
			: " Choose another place with -o.");
}

bool export_target_open(struct export_target *target, const struct export_format *format,
			const char *path, const struct model *model)
{
	struct stat file = { 0 };

	*target = (struct export_target){ .fd = -1 };
	if (path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0))
		return open_stream(target, format, NULL);
	if (path && stat(path, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode)))
		return open_stream(target, format, path);
	target->path = !path || S_ISDIR(file.st_mode) || text_ends_with(path, "/")
			       ? choose_path(path ? path : "", format, model)
			       : xstrdup(path);
	target->fd = draft_open(target->path);

	return target->fd >= 0 || complain_of_file(target, target->fd);
}

bool export_target_close(struct export_target *target, int err)
{
	if (target->path && target->fd >= 0)
		err = draft_close(target->fd, target->path, err);
	else if (target->fd > STDOUT_FILENO)
		close(target->fd);
	if (!err || err == -ECANCELED || err == -EPIPE)
		return !err;
	return target->path ? complain_of_file(target, err)
			    : complain(false, "cannot write the output: %s.", strerror(-err));
}
