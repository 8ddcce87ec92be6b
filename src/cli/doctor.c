#include "cli/doctor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/neighbours.h"
#include "export/json_value.h"
#include "store/source.h"
#include "util/text.h"

#define USUAL_PATIENCE_SECONDS 20
#define MAX_TEXT_BYTES (16 * MIB)

void finding_say(struct finding *finding, enum health health, const char *format, ...)
{
	va_list args;

	finding->health = MAX(finding->health, health);
	va_start(args, format);
	buf_vprintf(&finding->text, format, args);
	va_end(args);
}

void finding_fix(struct finding *finding, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vprintf(&finding->fix, format, args);
	va_end(args);
}

/* Consumes the finding. */
static json_t *json_finding(const struct check *check, struct finding *finding)
{
	static const char *const healths[] = { "ok", "note", "gap" };
	json_t *object = json_pack(
		"{ss ss ss so so so}", "id", check->id, "title", check->title, "status",
		healths[finding->health], "finding", json_text(buf_text(&finding->text)), "fix",
		finding->fix.len ? json_text(buf_text(&finding->fix)) : json_null(), "details",
		finding->details ? finding->details : json_object());

	buf_free(&finding->text);
	buf_free(&finding->fix);
	return object;
}

/* What the check or a library prints goes to a file, where the check can read it back. */
static void examine_in_child(const struct patient *patient, const struct check *check,
			     int answer_fd)
{
	struct finding finding = { .details = json_object() };
	int output = memfd_create("output", MFD_CLOEXEC);
	struct buf answer = { 0 };

	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	check->examine(patient, &finding);
	json_put(&answer, json_finding(check, &finding), false);
	write_all(answer_fd, answer.data, answer.len);
	_exit(EXIT_SUCCESS);
}

static json_t *json_breakdown(const struct check *check, int err, int status)
{
	struct finding finding = { 0 };

	if (err == -ETIMEDOUT)
		finding_say(&finding, HEALTH_GAP, "The check hung, and was given up.");
	else if (err)
		finding_say(&finding, HEALTH_GAP, "The check could not run: %s.", strerror(-err));
	else if (WIFSIGNALED(status))
		finding_say(&finding, HEALTH_GAP, "The check crashed: %s.",
			    strsignal(WTERMSIG(status)));
	else
		finding_say(&finding, HEALTH_GAP, "A library ended the check, with status %d.",
			    WEXITSTATUS(status));
	finding_fix(&finding, "See whether the vendor's own tools work here, and then try again.");
	return json_finding(check, &finding);
}

void patient_examine(struct patient *patient, const struct check *check)
{
	int seconds =
		check->patience_seconds ? (int)check->patience_seconds : USUAL_PATIENCE_SECONDS;
	int ends[2] = { -1, -1 }, status = 0, err;
	pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
	struct buf answer = { 0 };
	json_t *found;

	if (child == 0)
		examine_in_child(patient, check, ends[1]);
	err = child < 0 ? -errno : 0;
	close(ends[1]);
	if (!err)
		err = source_read_answer(ends[0], &answer, seconds * 1000);
	close(ends[0]);
	/* One that is stuck in the kernel cannot even be killed, so it is not waited for. */
	if (child > 0 && err)
		kill(child, SIGKILL);
	else if (child > 0)
		waitpid(child, &status, 0);
	found = json_loads(buf_text(&answer), 0, NULL);
	if (!found)
		found = json_breakdown(check, err, status);
	if (json_string_length(json_object_get(found, "finding")))
		json_array_append(patient->findings, found);
	json_decref(found);
	buf_free(&answer);
}

json_t *patient_detail(const struct patient *patient, const char *id, const char *key)
{
	for (size_t i = 0; i < json_array_size(patient->findings); i++) {
		json_t *found = json_array_get(patient->findings, i);

		if (strcmp(json_string_value(json_object_get(found, "id")), id) == 0)
			return json_object_get(json_object_get(found, "details"), key);
	}
	return NULL;
}

char *process_variable(pid_t pid, const char *name)
{
	char *path = xasprintf("/proc/%d/environ", (int)pid), *start = xasprintf("%s=", name),
	     *copy;
	const char *value = pid ? NULL : getenv(name);
	struct buf text = { 0 };

	if (pid && buf_read_file(&text, path, MAX_TEXT_BYTES) == 0)
		for (const char *at = buf_text(&text); !value && at < text.data + text.len;
		     at += strlen(at) + 1)
			value = text_starts_with(at, start) ? at + strlen(start) : NULL;
	copy = value && *value ? xstrdup(value) : NULL;
	buf_free(&text);
	free(start);
	free(path);
	return copy;
}

pid_t patient_find_library(const struct patient *patient, const char *name, char **path)
{
	vec_each(pid, &patient->pids) {
		char *found = mapped_library(*pid, name);

		if (!found)
			continue;
		if (path)
			*path = found;
		else
			free(found);
		return *pid;
	}
	return 0;
}

int64_t patient_allocs_of_kind(const struct patient *patient, enum source source,
			       enum device_kind kind)
{
	int64_t allocs = 0;

	if (patient->job)
		vec_each(device, &patient->job->devices)
			if (device_kind(device->usage.device) == kind)
				allocs += device->usage.sources[source].allocs;
	return allocs;
}

int64_t patient_allocs(const struct patient *patient, enum source source)
{
	int64_t allocs = 0;

	for (enum device_kind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
		allocs += patient_allocs_of_kind(patient, source, kind);
	return allocs;
}

char *last_printed_line(void)
{
	char tail[1024] = "", *line;
	off_t size = lseek(STDERR_FILENO, 0, SEEK_END);
	ssize_t len = pread(STDERR_FILENO, tail, sizeof(tail) - 1,
			    MAX(size - (off_t)sizeof(tail) + 1, 0));

	while (len > 0 && tail[len - 1] == '\n')
		tail[--len] = '\0';
	line = strrchr(tail, '\n');
	line = line ? line + 1 : tail;
	return xstrdup(line + (text_starts_with(line, "memtop: ") ? strlen("memtop: ") : 0));
}
