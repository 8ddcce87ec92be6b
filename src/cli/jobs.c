#include "cli/jobs.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/claim.h"
#include "cli/cli.h"
#include "cli/places.h"
#include "collector/procfs.h"
#include "store/source.h"
#include "util/format.h"
#include "util/text.h"

#define STATUS_PATIENCE_MS 2000
#define MAX_LISTED_JOBS 8

const char *job_text(const json_t *job, const char *key)
{
	const char *text = json_string_value(json_object_get(job, key));

	return text ? text : "";
}

static double job_number(const json_t *job, const char *key)
{
	return json_number_value(json_object_get(job, key));
}

static json_t *ask(const char *path)
{
	struct hello hello = { .role = ROLE_STATUS };
	int fd = socket_connect(path), err;
	struct buf answer = { 0 };
	json_t *job;

	if (fd < 0)
		return NULL;
	err = socket_send_hello(fd, &hello, -1);
	if (!err)
		err = source_read_answer(fd, &answer, STATUS_PATIENCE_MS);
	close(fd);
	if (err == -ETIMEDOUT)
		complain(0, "the collector on %s does not answer. Is it stopped?", path);
	job = json_loads(buf_text(&answer), 0, NULL);
	buf_free(&answer);
	return job;
}

static bool has_socket(const json_t *jobs, const char *socket_path)
{
	for (size_t i = 0; i < json_array_size(jobs); i++)
		if (strcmp(job_text(json_array_get(jobs, i), "socket"), socket_path) == 0)
			return true;
	return false;
}

json_t *jobs_list(void)
{
	char *path = socket_directory();
	DIR *directory = path ? opendir(path) : NULL;
	json_t *jobs = path ? json_array() : NULL;
	struct dirent *entry;

	while (directory && (entry = readdir(directory))) {
		char *link = xasprintf("%s/%s", path, entry->d_name);
		/* A job with a socket elsewhere has a link to it here. */
		char *socket_path = text_ends_with(link, ".sock") ? realpath(link, NULL) : NULL;
		json_t *job = socket_path ? ask(socket_path) : NULL;
		size_t at = 0;

		if (!job && text_ends_with(link, ".sock"))
			claim_clear_stale(path, link);
		while (job && at < json_array_size(jobs) &&
		       job_number(json_array_get(jobs, at), "started_unix_s") <=
			       job_number(job, "started_unix_s"))
			at++;
		if (job && has_socket(jobs, socket_path)) { /* by two links */
			json_decref(job);
		} else if (job) {
			json_object_set_new(job, "socket", json_string(socket_path));
			json_array_insert_new(jobs, at, job);
		}
		free(socket_path);
		free(link);
	}
	if (directory)
		closedir(directory);
	free(path);
	return jobs;
}

static bool lists_pid(const json_t *job, const char *key, long pid)
{
	const json_t *pids = json_object_get(job, key);

	for (size_t i = 0; i < json_array_size(pids); i++)
		if (json_integer_value(json_array_get(pids, i)) == pid)
			return true;
	return false;
}

static bool answers_to(const json_t *job, const char *name)
{
	long pid;

	if (strcmp(job_text(job, "name"), name) == 0)
		return true;
	return parse_integer(name, 1, INT32_MAX, &pid) &&
	       (lists_pid(job, "pids", pid) || lists_pid(job, "launcher_pids", pid) ||
		json_integer_value(json_object_get(job, "pid")) == pid);
}

bool jobs_include(const char *name)
{
	json_t *jobs = jobs_list();
	bool found = false;

	for (size_t i = 0; i < json_array_size(jobs); i++)
		found |= answers_to(json_array_get(jobs, i), name);
	json_decref(jobs);
	return found;
}

void jobs_complain_of_socket(const char *socket_path, int err)
{
	if (err == -EPERM || err == -EACCES)
		complain(0, "%s belongs to another user. Run memtop as that user.", socket_path);
	else
		complain(0, "no job is listening on %s. 'memtop ls' lists the running jobs.",
			 socket_path);
}

static bool is_another_users(pid_t pid)
{
	char *path = xasprintf("/proc/%d", (int)pid);
	struct stat entry;
	bool is = kill(pid, 0) < 0 || (stat(path, &entry) == 0 && entry.st_uid != geteuid());

	free(path);
	return is;
}

static bool runs_this_program(pid_t pid)
{
	char *path = xasprintf("/proc/%d/exe", (int)pid);
	struct stat its, ours;
	bool does = stat(path, &its) == 0 && stat("/proc/self/exe", &ours) == 0 &&
		    its.st_dev == ours.st_dev && its.st_ino == ours.st_ino;

	free(path);
	return does;
}

/* One that its collector has yet to notice, or whose job is listed in another directory. */
static char *find_by_environment(pid_t pid)
{
	struct variables variables = procfs_variables(pid);
	int fd = variables.kind == VARIABLES_OF_A_JOB ? socket_connect(variables.socket_path) : -1;
	char *command;

	if (fd >= 0) {
		close(fd);
		return xstrdup(variables.socket_path);
	}
	command = procfs_command(pid);
	if (variables.kind == VARIABLES_OF_A_JOB)
		complain(0,
			 "process %d was started under memtop, but its collector is gone. "
			 "'memtop ls' lists what was kept of it.",
			 (int)pid);
	else if (runs_this_program(pid))
		complain(0,
			 "process %d is memtop itself, and no collector here knows it as a job's "
			 "launcher. "
			 "'memtop ls' lists the jobs, and what was kept of them.",
			 (int)pid);
	else
		complain(0,
			 "process %d is not in a job that you started under memtop, and memtop "
			 "cannot enter a running process. Start it with: memtop run -- %.200s",
			 (int)pid, *command ? command : "CMD");
	free(command);
	return NULL;
}

bool jobs_complain_of_ended(const char *name)
{
	char *kept = newest_kept_recording(name);
	bool has_ended = kept;

	if (has_ended)
		complain(
			0,
			"no job called '%s' is running. The last that failed left the recording %s",
			name, kept);
	free(kept);
	return has_ended;
}

static void complain_of_name(const char *name, bool may_be_file)
{
	if (!jobs_complain_of_ended(name))
		complain(0, "there is no running job %s'%s'. 'memtop ls' lists them.",
			 may_be_file ? "or recording " : "", name);
}

static char *find_unlisted(const char *name, bool may_be_file)
{
	long pid;

	if (!parse_integer(name, 1, INT32_MAX, &pid) || (kill((pid_t)pid, 0) < 0 && errno != EPERM))
		complain_of_name(name, may_be_file);
	else if (is_another_users((pid_t)pid))
		complain(0,
			 "process %ld belongs to another user. Attach as that user, to a job that "
			 "was started with: memtop run -- CMD",
			 pid);
	else
		return find_by_environment((pid_t)pid);
	return NULL;
}

char *jobs_find(const char *name, bool may_be_file)
{
	struct stat file;
	bool is_socket = stat(name, &file) == 0 && S_ISSOCK(file.st_mode);
	json_t *jobs = is_socket ? NULL : jobs_list();
	char *found = NULL;
	size_t matches = 0;

	for (size_t i = 0; i < json_array_size(jobs); i++)
		if (answers_to(json_array_get(jobs, i), name) && !matches++)
			found = xstrdup(job_text(json_array_get(jobs, i), "socket"));
	if (jobs && !matches && text_ends_with(name, ".memtop") && access(name, F_OK) == 0)
		complain(0, "%s is a recording, and not a running job. To see it: memtop replay %s",
			 name, name);
	/* For a path, connecting will say what is wrong with it. */
	else if (is_socket ||
		 (jobs && !matches &&
		  (text_ends_with(name, ".sock") || (!may_be_file && strchr(name, '/')))))
		found = xstrdup(name);
	else if (jobs && !matches)
		found = find_unlisted(name, may_be_file);
	json_decref(jobs);
	if (matches <= 1)
		return found;
	free(found);
	complain(0, "%zu running jobs are called '%s'. Give a pid from 'memtop ls' instead.",
		 matches, name);
	return NULL;
}

char *jobs_find_only(void)
{
	json_t *jobs = jobs_list();
	size_t count = json_array_size(jobs);
	char *found = count == 1 ? xstrdup(job_text(json_array_get(jobs, 0), "socket")) : NULL;
	struct buf names = { 0 };

	for (size_t i = 0; i < MIN(count, MAX_LISTED_JOBS); i++)
		buf_printf(&names, "%s%.60s", i ? ", " : "",
			   job_text(json_array_get(jobs, i), "name"));
	if (jobs && !count)
		complain(0, "no job of yours is running there.");
	else if (count > 1)
		complain(0, "%zu jobs are running there. Name one after the colon: %s%s", count,
			 buf_text(&names), count > MAX_LISTED_JOBS ? ", ..." : "");
	buf_free(&names);
	json_decref(jobs);
	return found;
}

char *job_describe(const json_t *job)
{
	const json_t *command = json_object_get(job, "command");
	struct buf line = { 0 };

	buf_printf(&line, "%-20s %8.0f %6zu %12s %5.0f ", job_text(job, "name"),
		   job_number(job, "pid"), json_array_size(json_object_get(job, "pids")),
		   format_clock((uint64_t)(job_number(job, "duration_s") * 1e9)).text,
		   job_number(job, "failed_ooms"));
	if (json_is_true(json_object_get(job, "paused")))
		buf_puts(&line, " (paused)");
	for (size_t i = 0; i < json_array_size(command); i++)
		if (json_is_string(json_array_get(command, i)))
			buf_printf(&line, " %.100s", json_string_value(json_array_get(command, i)));
	return buf_text(&line);
}
