/* `memtop ls`: running jobs, and the recordings that were kept of failed ones. */
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "cli/cli.h"
#include "cli/jobs.h"
#include "cli/places.h"
#include "cli/remote.h"
#include "export/json_value.h"
#include "util/format.h"
#include "util/text.h"

static json_int_t number_of(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static bool is_being_written(const json_t *jobs, const struct stat *file)
{
	struct stat its;

	for (size_t i = 0; i < json_array_size(jobs); i++)
		if (stat(job_text(json_array_get(jobs, i), "recording"), &its) == 0 &&
		    its.st_dev == file->st_dev && its.st_ino == file->st_ino)
			return true;
	return false;
}

/* Oldest first. NULL after a complaint. */
static json_t *list_recordings(const char *chosen, const json_t *jobs)
{
	char *path = data_directory_to_read(chosen);
	DIR *directory = path ? opendir(path) : NULL;
	json_t *recordings = NULL;
	struct dirent *entry;
	struct stat file;

	if (path && !directory && (chosen || errno != ENOENT))
		complain(0, "cannot list %s: %s. Choose another with --dir.", path,
			 strerror(errno));
	else if (path)
		recordings = json_array();
	while (directory && (entry = readdir(directory))) {
		char *name = xasprintf("%s/%s", path, entry->d_name);
		size_t at = 0;

		if (text_ends_with(name, ".memtop") && stat(name, &file) == 0 &&
		    S_ISREG(file.st_mode) && !is_being_written(jobs, &file)) {
			while (at < json_array_size(recordings) &&
			       number_of(json_array_get(recordings, at), "modified_unix_s") <=
				       file.st_mtime)
				at++;
			json_array_insert_new(recordings, at,
					      json_pack("{so sI sI}", "path", json_text(name),
							"bytes", (json_int_t)file.st_size,
							"modified_unix_s",
							(json_int_t)file.st_mtime));
		}
		free(name);
	}
	if (directory)
		closedir(directory);
	free(path);
	return recordings;
}

static void put_text(struct buf *out, const json_t *jobs, const json_t *recordings)
{
	buf_puts(out, json_array_size(jobs)
			      ? JOB_HEADINGS "\n"
			      : "No job is running. Start one with: memtop -- python infer.py\n");
	for (size_t i = 0; i < json_array_size(jobs); i++) {
		char *line = job_describe(json_array_get(jobs, i));

		text_put_printable(out, line);
		buf_puts(out, "\n");
		free(line);
	}
	if (json_array_size(recordings))
		buf_printf(out, "\n%-16s  %9s  %s\n", "KEPT", "SIZE", "RECORDING");
	for (size_t i = 0; i < json_array_size(recordings); i++) {
		const json_t *recording = json_array_get(recordings, i);
		time_t modified = number_of(recording, "modified_unix_s");
		char date[32] = "";
		struct tm parts;

		if (localtime_r(&modified, &parts))
			strftime(date, sizeof(date), "%Y-%m-%d %H:%M", &parts);
		buf_printf(out, "%-16s  %9s  ", date,
			   format_bytes(number_of(recording, "bytes")).text);
		text_put_printable(out, job_text(recording, "path"));
		buf_puts(out, "\n");
	}
}

/* In text, a name or a path is listed as what to type: HOST:JOB. */
static void adopt(json_t *all, const json_t *rows, const char *host, const char *spelled)
{
	for (size_t i = 0; i < json_array_size(rows); i++) {
		json_t *row = json_array_get(rows, i);
		char *source = xasprintf(strchr(host, ':') ? "[%s]:%s" : "%s:%s", host,
					 spelled ? job_text(row, spelled) : "");

		JSON_SET(row, "host", json_text(host));
		if (spelled)
			JSON_SET(row, spelled, json_text(source));
		json_array_append(all, row);
		free(source);
	}
}

/* Returns whether every host has answered. */
static bool list_hosts(char **hosts, const char *directory, bool as_json, json_t *jobs,
		       json_t *recordings)
{
	const char *words[] = { "--json", directory ? "--dir" : NULL, directory, NULL };
	bool is_whole = true;

	for (; *hosts; hosts++) {
		struct address address = address_of(*hosts);
		struct buf output = { 0 };
		int status = remote_run(address, ERRAND_LS, words, &output);
		json_t *answer = json_loads(buf_text(&output), 0, NULL);

		if (status == EXIT_SUCCESS && !answer)
			remote_complain(&address, "its list cannot be read.");
		is_whole &= answer != NULL;
		adopt(jobs, json_object_get(answer, "jobs"), address.host, as_json ? NULL : "name");
		adopt(recordings, json_object_get(answer, "recordings"), address.host,
		      as_json ? NULL : "path");
		json_decref(answer);
		buf_free(&output);
	}
	return is_whole;
}

int command_ls(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "dir", required_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *directory = NULL;
	json_t *jobs, *recordings;
	struct buf text = { 0 };
	bool as_json = false, is_whole = true;
	int id;

	while ((id = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (id == 'j')
			as_json = true;
		else if (id == 'd')
			directory = optarg;
		else
			return id == 'h' ? print_help() : complain_of_option(id, argv);
	}
	for (int i = optind; i < argc; i++)
		if (!*address_of(argv[i]).host || *address_of(argv[i]).job)
			return complain(
				EXIT_USAGE,
				"ls takes no argument such as '%s'. Another machine is HOST: "
				"with nothing after the colon.",
				argv[i]);
	if (optind < argc) {
		jobs = json_array();
		recordings = json_array();
		is_whole = list_hosts(argv + optind, directory, as_json, jobs, recordings);
	} else {
		jobs = jobs_list();
		recordings = jobs ? list_recordings(directory, jobs) : NULL;
	}
	if (recordings && as_json)
		json_put(&text,
			 json_pack("{si sO sO}", "schema", 1, "jobs", jobs, "recordings",
				   recordings),
			 true);
	else if (recordings && (is_whole || json_array_size(jobs) || json_array_size(recordings)))
		put_text(&text, jobs, recordings);
	json_decref(jobs);
	json_decref(recordings);
	return text.len && print_output(&text) == EXIT_SUCCESS && is_whole ? EXIT_SUCCESS
									   : EXIT_FAILURE;
}
