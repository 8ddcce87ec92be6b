#include "cli/doctor_audit.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/places.h"
#include "export/json_value.h"
#include "model/names.h"
#include "store/source.h"

/* The link is the probe's stdin, since a runtime may log to stdout. */
#define LINK_FD STDIN_FILENO

struct books {
	struct audit_row rows[2 * MAX_AUDITED_MODULES];
	size_t count;
	int64_t total;
};

/* Both sides' books at one step. */
struct balance {
	struct books ours, theirs;
};

void audit_report(const struct audit_step *step)
{
	char go;

	if (send(LINK_FD, step, sizeof(*step), MSG_NOSIGNAL) < 0 || read(LINK_FD, &go, 1) != 1)
		_exit(EXIT_FAILURE);
}

void audit_give_up(const char *format, ...)
{
	struct audit_step step = { .gives_up = true };
	va_list args;

	va_start(args, format);
	vsnprintf(step.what, sizeof(step.what), format, args);
	va_end(args);
	audit_report(&step);
	_exit(EXIT_FAILURE);
}

static int64_t booked(const struct books *books, const char *module)
{
	for (size_t i = 0; i < books->count; i++)
		if (strcmp(books->rows[i].module, module) == 0)
			return books->rows[i].bytes;
	return 0;
}

static void book(struct books *books, const char *module, int64_t bytes)
{
	size_t i = 0;

	while (i < books->count && strcmp(books->rows[i].module, module) != 0)
		i++;
	books->total += bytes;
	if (i == ARRAY_LEN(books->rows))
		return;
	if (i == books->count)
		snprintf(books->rows[books->count++].module, sizeof(books->rows->module), "%.31s",
			 module);
	books->rows[i].bytes += bytes;
}

static bool take_balance(const char *socket_path, const struct audit_step *step,
			 struct balance *balance, struct finding *finding)
{
	char *why = NULL;
	struct stream *stream = source_glance(socket_path, &why);

	if (!stream) {
		finding_say(finding, HEALTH_GAP, "memtop's totals could not be read: %s", why);
		free(why);
		return false;
	}
	memset(balance, 0, sizeof(*balance));
	vec_each(tally, &stream->model->tallies.all)
		if (tally->key.kind == TALLY_BLOCKS && tally->key.source == SOURCE_DRIVER &&
		    tally->key.device == step->device)
			book(&balance->ours, module_name(tally->key.module).text,
			     tally->value.bytes);
	for (size_t i = 0; i < MIN(step->row_count, MAX_AUDITED_MODULES); i++)
		book(&balance->theirs, step->rows[i].module, step->rows[i].bytes);
	stream_free(stream);
	return true;
}

/*
 * The driver rounds blocks up to pages, and makes some for itself that no hook sees. So totals may
 * differ one way, but a change of whole pages must be the same on both sides.
 */
static bool agree(const struct audit_step *step, const struct balance *before,
		  const struct balance *after, struct finding *finding)
{
	const char *module = step->change.module;
	int64_t ours = booked(&after->ours, module) - booked(&before->ours, module);
	int64_t theirs = booked(&after->theirs, module) - booked(&before->theirs, module);

	if (*module && (ours != step->change.bytes || theirs != step->change.bytes))
		finding_say(finding, HEALTH_GAP,
			    "%s should change %s by %s bytes. memtop saw %s, and the driver %s.",
			    step->what, module, format_count(step->change.bytes).text,
			    format_count(ours).text, format_count(theirs).text);
	else if (after->ours.total > after->theirs.total)
		finding_say(finding, HEALTH_GAP,
			    "After %s memtop counts %s bytes, and the driver only %s.", step->what,
			    format_count(after->ours.total).text,
			    format_count(after->theirs.total).text);
	else
		return true;
	if (step->counts_others)
		finding_fix(finding, "Here the driver's figure is the whole device's, so first try "
				     "again on one where nothing else runs. If it is the same: ");
	finding_fix(finding,
		    "%s not rely on memtop's figures with this driver. Report it, with the output "
		    "of 'memtop doctor --json'.",
		    step->counts_others ? "do" : "Do");
	return false;
}

static json_t *json_modules(const struct balance *balance)
{
	struct books both = balance->theirs;
	json_t *modules = json_array();

	for (size_t i = 0; i < balance->ours.count; i++)
		book(&both, balance->ours.rows[i].module, balance->ours.rows[i].bytes);
	for (const struct audit_row *row = both.rows; row < both.rows + both.count; row++)
		if (row->bytes)
			json_array_append_new(
				modules,
				json_pack("{so sI sI}", "module", json_text(row->module), "memtop",
					  (json_int_t)booked(&balance->ours, row->module), "driver",
					  (json_int_t)booked(&balance->theirs, row->module)));
	return modules;
}

static bool hear(int link, struct audit_step *step, struct finding *finding)
{
	char *line;

	if (recv(link, step, sizeof(*step), 0) == sizeof(*step)) {
		if (step->gives_up) {
			finding_say(finding, HEALTH_GAP, "The test job gave up: %s.", step->what);
			finding_fix(finding,
				    "Choose a device that is free and yours with --device.");
		}
		return !step->gives_up;
	}
	line = last_printed_line();
	finding_say(finding, HEALTH_GAP, "The test job ended early. %s", line);
	finding_fix(finding, "Mend any gap above, and see whether other jobs run on the device.");
	free(line);
	return false;
}

static void follow(int link, const char *socket_path, struct finding *finding)
{
	struct balance before = { 0 }, after, fullest = { 0 };
	struct audit_step step = { 0 };
	int changes = 0;

	while (!step.is_last) {
		if (!hear(link, &step, finding) ||
		    !take_balance(socket_path, &step, &after, finding))
			return;
		JSON_SET(finding->details, "device", json_string(device_name(step.device).text));
		if (!agree(&step, &before, &after, finding)) {
			JSON_SET(finding->details, "modules", json_modules(&after));
			return;
		}
		if (after.theirs.total > fullest.theirs.total)
			fullest = after;
		changes += step.change.bytes != 0;
		before = after;
		send(link, "", 1, MSG_NOSIGNAL);
	}
	JSON_SET(finding->details, "modules", json_modules(&fullest));
	finding_say(finding, HEALTH_OK,
		    "A test job opened %s. memtop and the driver agree to the byte on all %d of "
		    "its allocations and frees.",
		    device_name(step.device).text, changes);
	if (fullest.ours.total != fullest.theirs.total)
		finding_say(finding, HEALTH_OK,
			    " The driver's totals also hold its rounding and its own blocks: %s.",
			    format_bytes(fullest.theirs.total - fullest.ours.total).text);
}

static void become_job(const struct vendor_doctor *vendor, const char *socket_path, int link)
{
	char *self = realpath("/proc/self/exe", NULL);

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (self && dup2(link, LINK_FD) == LINK_FD)
		execl(self, self, "run", "--quiet", "--keep", "0", "--socket", socket_path, "--",
		      self, "doctor", "--" AUDIT_OPTION, vendor->name, (char *)NULL);
	perror("cannot start memtop");
	_exit(EXIT_FAILURE);
}

void audit_run(const struct vendor_doctor *vendor, struct finding *finding)
{
	char *directory = socket_directory();
	char *socket_path =
		xasprintf("%s/%d-doctor.sock", directory ? directory : "", (int)getpid());
	int ends[2] = { -1, -1 };
	pid_t child = -1;

	if (directory && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0)
		child = fork();
	if (child == 0)
		become_job(vendor, socket_path, ends[1]);
	if (child < 0)
		finding_say(finding, HEALTH_GAP, "The test job could not start: %s.",
			    directory ? strerror(errno) : "there is no directory for its socket");
	close(ends[1]);
	if (child > 0)
		follow(ends[0], socket_path, finding);
	close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
	free(socket_path);
	free(directory);
}
