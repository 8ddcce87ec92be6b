/* The checks that concern no vendor. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/doctor.h"
#include "cli/places.h"
#include "collector/neighbours.h"
#include "export/json_value.h"
#include "ipc/wire.h"
#include "util/format.h"

#define OLDEST_PYTHON 8
#define NEWEST_PYTHON 14 /* and the only one that is read when free-threaded */
#define MANY_FALLBACKS 1000
#define SLOW_FALLBACK_SHARE 0.1
#define LOW_SPACE_BYTES (256 * MIB)

/* A complaint is a sentence on the cause, and one on the way out. */
static void adopt_complaint(struct finding *finding)
{
	char *line = last_printed_line(), *way_out = NULL;

	for (char *at = line; (at = strstr(at, ". ")); at++)
		way_out = at + 2;
	if (way_out) {
		way_out[-1] = '\0';
		finding_fix(finding, "%s", way_out);
	}
	finding_say(finding, HEALTH_GAP, "%s", line);
	free(line);
}

static void examine_hook_file(struct finding *finding)
{
	char *path = installed_file(HOOK_FILE);

	if (!path) {
		adopt_complaint(finding);
	} else if (!dlopen(path, RTLD_NOW | RTLD_LOCAL)) {
		finding_say(finding, HEALTH_GAP, "It does not load: %s.", dlerror());
		finding_fix(finding,
			    "Build memtop on this system, and install it where programs may run.");
	} else {
		finding_say(finding, HEALTH_OK, "%s", path);
	}
	free(path);
}

static void explain_missing_hook(pid_t pid, const char *command, struct finding *finding)
{
	char *preload = process_variable(pid, "LD_PRELOAD");

	finding_say(finding, HEALTH_GAP,
		    "Not in pid %d (%.60s), whose allocations are not seen: ", (int)pid, command);
	if (preload && strstr(preload, HOOK_FILE)) {
		finding_say(finding, HEALTH_GAP,
			    "the program is static, or cannot reach the hook's file.");
		finding_fix(finding,
			    "Use a dynamic build of it. For a container, run memtop inside.");
	} else {
		finding_say(finding, HEALTH_GAP, "something has %s LD_PRELOAD%s%s.",
			    preload ? "replaced" : "unset", preload ? " with " : "",
			    preload ? preload : "");
		finding_fix(finding, "In the script that starts it, add to the variable: "
				     "LD_PRELOAD=\"$LD_PRELOAD:other.so\".");
	}
	free(preload);
}

/* In any of its builds. */
static bool has_hook(pid_t pid)
{
	bool has = false;

	for (size_t i = 0; i < HOOK_BUILDS && !has; i++) {
		char *path = mapped_library(pid, hook_builds[i]);

		has = path;
		free(path);
	}
	return has;
}

static void examine_hook(const struct patient *patient, struct finding *finding)
{
	size_t hooked = 0, unhooked = 0;

	if (!patient->job) {
		examine_hook_file(finding);
		return;
	}
	vec_each(process, &patient->job->processes) {
		pid_t pid = (pid_t)process->info.pid;
		bool is_hooked = pid && !process->ended && has_hook(pid);
		/* One that has no file at all has just ended, or is not ours to look at. */
		char *anything =
			pid && !process->ended && !is_hooked ? mapped_library(pid, "") : NULL;

		hooked += is_hooked;
		if (anything && !unhooked++)
			explain_missing_hook(pid, model_string(patient->job, process->info.command),
					     finding);
		free(anything);
	}
	if (unhooked > 1)
		finding_say(finding, HEALTH_GAP, " %zu more lack it too.", unhooked - 1);
	else if (!unhooked)
		finding_say(finding, HEALTH_OK, "In %zu process%s.", hooked,
			    hooked == 1 ? "" : "es");
}

static void examine_events(const struct patient *patient, struct finding *finding)
{
	if (!patient->job)
		return;
	finding_say(finding, HEALTH_OK, "%s so far", format_count(patient->job->events).text);
	if (!patient->job->lost_events) {
		finding_say(finding, HEALTH_OK, ", and none lost.");
		return;
	}
	finding_say(finding, HEALTH_GAP,
		    ". %s were lost, as the collector was stopped or too slow, so figures are "
		    "approximate.",
		    format_count(patient->job->lost_events).text);
	finding_fix(finding, "Leave the collector a processor, or lighten its load with --stacks "
			     "python or --devices.");
}

/* An unusual mix is no gap: every way finds the same frames, and only the cost differs. */
static void examine_stacks(const struct patient *patient, struct finding *finding)
{
	const int64_t *ways = patient->job ? patient->job->captures : NULL;
	int64_t total = ways ? ways[WAY_MEMO] + ways[WAY_WALK] + ways[WAY_LIBUNWIND] : 0;
	double hits, fallbacks;

	if (total <= 0)
		return;
	hits = (double)ways[WAY_MEMO] / (double)total;
	fallbacks = (double)ways[WAY_LIBUNWIND] / (double)total;
	finding_say(finding, HEALTH_OK,
		    "Of %s native stack%s, %.1f%% came from the memo, and %.1f%% fell back on "
		    "libunwind.",
		    format_count(total).text, total == 1 ? "" : "s", 100 * hits, 100 * fallbacks);
	JSON_SET(finding->details, "memo", json_integer(ways[WAY_MEMO]));
	JSON_SET(finding->details, "walked", json_integer(ways[WAY_WALK]));
	JSON_SET(finding->details, "libunwind", json_integer(ways[WAY_LIBUNWIND]));
	JSON_SET(finding->details, "hit_rate", json_real(hits));
	JSON_SET(finding->details, "fallback_rate", json_real(fallbacks));
	if (ways[WAY_LIBUNWIND] >= MANY_FALLBACKS && fallbacks > SLOW_FALLBACK_SHARE) {
		finding_say(
			finding, HEALTH_NOTE,
			" That is the slow way, for signal handlers and code with unusual frames.");
		finding_fix(finding,
			    "If the job is slowed, use --stacks python or a lower --depth.");
	}
}

static void examine_sockets(const struct patient *patient, struct finding *finding)
{
	char *path = patient->job ? NULL : socket_directory();

	if (path)
		finding_say(finding, HEALTH_OK, "%s", path);
	else if (!patient->job)
		adopt_complaint(finding);
	free(path);
}

static void examine_recordings(const struct patient *patient, struct finding *finding)
{
	char *path = patient->job ? NULL : data_directory(NULL);
	struct statvfs disk;

	if (path && statvfs(path, &disk) == 0) {
		int64_t bytes = (int64_t)(disk.f_bavail * disk.f_frsize);

		finding_say(finding, bytes < LOW_SPACE_BYTES ? HEALTH_GAP : HEALTH_OK,
			    "%s, with %s free.", path, format_bytes(bytes).text);
		if (bytes < LOW_SPACE_BYTES)
			finding_fix(finding,
				    "Make room there, or set " ENV_DIRECTORY " to another place.");
	} else if (!patient->job) {
		adopt_complaint(finding);
	}
	free(path);
}

static void judge_python(const char *version, bool is_supported, struct finding *finding)
{
	finding_say(finding, is_supported ? HEALTH_OK : HEALTH_GAP, "%s: %s", version,
		    is_supported ? "Python stacks are read." : "there are native stacks only.");
	if (!is_supported)
		finding_fix(finding, "Use a release build of CPython 3.%d to 3.%d, or 3.%dt.",
			    OLDEST_PYTHON, NEWEST_PYTHON, NEWEST_PYTHON);
	JSON_SET(finding->details, "version", json_text(version));
}

/* What the hook itself made of the interpreter. */
static void examine_jobs_python(const struct model *job, struct finding *finding)
{
	const struct process_info *worst = NULL;

	vec_each(process, &job->processes)
		if (process->info.python_support >
		    (worst ? worst->python_support : PYTHON_NOT_SEEN))
			worst = &process->info;
	if (worst)
		judge_python(model_string(job, worst->python_version),
			     worst->python_support == PYTHON_SUPPORTED, finding);
	else
		finding_say(finding, HEALTH_NOTE,
			    "No Python stack has been taken: the job has no interpreter, has "
			    "allocated nothing yet, or has them switched off.");
}

/* Its "path" lets a vendor's checks find frameworks without the cost and risk of importing them. */
static void examine_python(const struct patient *patient, struct finding *finding)
{
	static const char command[] = "exec \"$(command -v python3 || command -v python)\" -c '"
				      "import sys; del sys.path[:sys.path[:1] == [\"\"]]; import "
				      "json, platform, sysconfig; "
				      "v = sys.version_info; "
				      "print(json.dumps([platform.python_implementation(), "
				      "platform.python_version(), v[0], v[1], "
				      "v[3], bool(sysconfig.get_config_var(\"Py_GIL_DISABLED\")), "
				      "sys.executable, sys.path]))' </dev/null";
	const char *kind, *version, *level, *program;
	int major, minor, is_free_threaded;
	json_t *answer, *path;
	char *name;
	FILE *output;

	if (patient->job) {
		examine_jobs_python(patient->job, finding);
		return;
	}
	output = popen(command, "re"); /* NOLINT(cert-env33-c): a fixed command */
	answer = output ? json_loadf(output, 0, NULL) : NULL;
	if (output)
		pclose(output);
	if (json_unpack(answer, "[ssiisbso]", &kind, &version, &major, &minor, &level,
			&is_free_threaded, &program, &path) < 0) {
		finding_say(finding, HEALTH_NOTE,
			    "No python3 on PATH answers. Native jobs need none.");
	} else {
		name = xasprintf("%s%s%s%s", strcmp(kind, "CPython") ? kind : "",
				 strcmp(kind, "CPython") ? " " : "", version,
				 is_free_threaded ? "t" : "");
		finding_say(finding, HEALTH_OK, "%s is ", program);
		judge_python(name,
			     strcmp(kind, "CPython") == 0 && major == 3 && minor <= NEWEST_PYTHON &&
				     minor >= (is_free_threaded ? NEWEST_PYTHON : OLDEST_PYTHON) &&
				     strcmp(level, "candidate") >= 0,
			     finding);
		json_object_set(finding->details, "path", path);
		free(name);
	}
	json_decref(answer);
}

const struct check general_checks[] = {
	{ "hook", "Hook", examine_hook },
	{ "events", "Events", examine_events },
	{ "stacks", "Stacks", examine_stacks },
	{ "sockets", "Sockets", examine_sockets },
	{ "recordings", "Recordings", examine_recordings },
	{ "python", "Python", examine_python },
	{ 0 },
};
