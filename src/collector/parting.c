#include "collector/parting.h"

#include <sys/file.h>
#include <unistd.h>

#include "export/report.h"
#include "util/text.h"

#define SURVIVOR_GRACE_NS (500 * MILLISECOND) /* helpers that follow the command out */
#define DISK_PATIENCE_NS (5 * SECOND)
#define DISK_MOMENT_NS (5 * MILLISECOND) /* while other processes need the drain */

#define NO_STEP_NOTICE                                                        \
	"No step was ever marked, so --steps let no stack be captured. Call " \
	"memtop.step() at the start of each, or leave --steps out."
#define OTHER_STEPS_NOTICE                                                      \
	"The job never got to any of --steps, so no stack was captured. Steps " \
	"count from 1, and 'memtop report' lists them."
#define OTHER_DEVICES_NOTICE                                                            \
	"The job used no accelerator of --devices. The numbers are the driver's: with " \
	"ASCEND_RT_VISIBLE_DEVICES=4,5, what torch calls npu:0 is npu:4. GPUs have "    \
	"nvidia-smi's numbers, as in cuda:4."

static struct journal *journal_of(const struct parting *parting)
{
	return parting->launchers->members->journal;
}

bool parting_job_failed(const struct launchers *launchers)
{
	return launchers->members->journal->model->verdicts[VERDICT_FAILED] ||
	       launchers->outcome.signal || launchers->outcome.code > 0 || launchers->any_unseen;
}

void parting_check_recording(const struct parting *parting)
{
	struct journal *journal = journal_of(parting);

	if (journal->recorder && recorder_loss(journal->recorder))
		journal_notice(journal, "Some events are missing from the recording %s: %s.",
			       parting->config->recording_path, recorder_loss(journal->recorder));
}

static bool recording_stays(const struct parting *parting)
{
	return parting->config->recording_path &&
	       (!parting->config->terms.keep_bytes || parting_job_failed(parting->launchers));
}

static const char *miss_of_steps(const struct coverage *coverage, const struct model *model)
{
	size_t count = model->timeline.steps.count;

	if (!coverage->range_count)
		return NULL;
	if (!count)
		return NO_STEP_NOTICE;
	return coverage_has_step_up_to(coverage, model->timeline.steps.items[count - 1].last)
		       ? NULL
		       : OTHER_STEPS_NOTICE;
}

static const char *miss_of_devices(const struct coverage *coverage, const struct model *model)
{
	if (coverage->device_count <= (unsigned)coverage_has_device(coverage, DEVICE_HOST))
		return NULL;
	vec_each(device, &model->devices)
		if (device->usage.device != DEVICE_HOST)
			return NULL;
	return OTHER_DEVICES_NOTICE;
}

/* A sentence if the options chose a part of the job that never came, or NULL. */
static const char *miss_of_options(const struct parting *parting)
{
	const struct coverage *coverage = &parting->config->terms.coverage;
	const struct model *model = journal_of(parting)->model;
	const char *miss = miss_of_devices(coverage, model);

	if (!parting->launchers->any_started)
		return NULL;
	return miss ? miss : miss_of_steps(coverage, model);
}

static bool can_be_read_back(const char *path)
{
	return !text_starts_with(path, "/dev/") || text_starts_with(path, "/dev/shm/");
}

static void put_line(struct buf *text, const char *before, const char *after)
{
	buf_printf(text, "memtop: %s ", before);
	text_put_printable(text, after);
	buf_puts(text, "\n");
}

/* It is the one that sums the job up, so that sixteen launches do not say the same. */
static bool is_last(const struct launcher *launcher)
{
	return launcher->exited_ns == launcher->all->exited_ns && !launchers_running(launcher->all);
}

static void put_own_ending(struct buf *text, const struct parting *parting,
			   const struct launcher *launcher)
{
	buf_printf(text, "memtop: pid %d of ", (int)launcher->command_pid);
	text_put_printable(text, parting->config->name);
	if (launcher->exit.signal)
		buf_printf(text, " was killed by signal %d.", launcher->exit.signal);
	else
		buf_printf(text, " exited with %d.", launcher->exit.code);
	buf_puts(text, " The job's last launch prints the summary.\n");
}

static void put_summary(struct buf *text, const struct parting *parting,
			const struct launcher *launcher)
{
	const struct members *members = parting->launchers->members;

	if (is_last(launcher))
		report_put_summary(text, members->journal->model);
	else
		put_own_ending(text, parting, launcher);
	herald_survivors(text, members, is_last(launcher) ? 0 : launcher->number);
	if (recording_stays(parting) && can_be_read_back(parting->config->recording_path) &&
	    (is_last(launcher) || launcher->exit.signal || launcher->exit.code))
		put_line(text, "for more, run: memtop report", parting->config->recording_path);
}

static void put_loss(struct buf *text, const struct parting *parting, bool has_summary)
{
	struct recorder *recorder = journal_of(parting)->recorder;

	if (recorder_error(recorder))
		put_line(text, "a write failed, so the recording stops short:",
			 parting->config->recording_path);
	else if (recorder_loss(recorder) && !has_summary)
		put_line(text,
			 "some events are missing from the recording:", recorder_loss(recorder));
}

static void release(const struct parting *parting, struct launcher *launcher)
{
	struct journal *journal = journal_of(parting);
	bool sums_up = launcher->flags & LAUNCH_TELLS_SUMMARY;
	struct buf text = { 0 };

	if (sums_up)
		put_summary(&text, parting, launcher);
	if (journal->recorder && recording_stays(parting) &&
	    (sums_up || !parting->config->terms.keep_bytes))
		put_loss(&text, parting, sums_up);
	/* Once the job has ended, the summary has it among its notes. */
	if (is_last(launcher) && miss_of_options(parting) && !(sums_up && journal->model->ended))
		put_line(&text, "warning:", miss_of_options(parting));
	launcher_send(launcher, text.data, text.len);
	launcher_release(launcher);
	buf_free(&text);
}

/* The launcher returns once its link closes, so by then the recording must hold everything. */
static bool sync_recording(const struct parting *parting, uint64_t patience_ns, bool is_last_try)
{
	struct journal *journal = journal_of(parting);
	bool is_synced = !journal->recorder || !recording_stays(parting) ||
			 recorder_sync(journal->recorder, patience_ns);

	if (!is_synced && is_last_try)
		journal_notice(journal, "The disk is slow: %s is still being written.",
			       parting->config->recording_path);
	parting_check_recording(parting);
	return is_synced;
}

static bool may_leave_survivors(const struct parting *parting, const struct launcher *launcher)
{
	vec_each(member, &parting->launchers->members->all)
		if (member_survives(*member, launcher->number))
			return true;
	return is_last(launcher) || parting->searched_ns < launcher->exited_ns;
}

static bool is_due(const struct parting *parting, const struct launcher *launcher,
		   uint64_t waited_ns)
{
	if (members_are_leaving(parting->launchers->members,
				launcher->exited_ns + SURVIVOR_GRACE_NS))
		return false;
	if (waited_ns >= BUSY_GRACE_NS)
		return true;
	return parting->has_names && parting->is_caught_up &&
	       (waited_ns >= SURVIVOR_GRACE_NS || !may_leave_survivors(parting, launcher));
}

void parting_step(const struct parting *parting, uint64_t now_ns)
{
	vec_each(each, &parting->launchers->all) {
		struct launcher *launcher = *each;
		uint64_t waited_ns = now_ns - MIN(launcher->exited_ns, now_ns);
		bool is_late = waited_ns >= DISK_PATIENCE_NS;

		if (!launcher_is_waiting(launcher) || !launcher->exited_ns ||
		    !is_due(parting, launcher, waited_ns))
			continue;
		if (!sync_recording(parting, DISK_MOMENT_NS, is_late) && !is_late)
			return;
		launchers_tell_ooms(parting->launchers, true);
		release(parting, launcher);
	}
}

static void drop_recording(const struct parting *parting)
{
	struct journal *journal = journal_of(parting);
	struct record record = { RECORD_JOB, .job = journal->model->job };

	record.job.recording_path = 0;
	journal_put(journal, &record);
	unlink(parting->config->recording_path);
}

void parting_finish(const struct parting *parting)
{
	struct journal *journal = journal_of(parting);

	if (!parting->has_names)
		journal_notice(journal, "Some C frames have no names: reading the libraries' "
					"symbols took too long.");
	if (miss_of_options(parting))
		journal_notice(journal, "%s", miss_of_options(parting));
	launchers_record_exit(parting->launchers);
	if (journal->recorder && !recording_stays(parting))
		drop_recording(parting);
	journal_event(journal, RECORD_END, (struct event){ 0 });
	if (journal->recorder)
		recorder_end(journal->recorder);
	/* The next command may want the same file. */
	if (journal->recorder && sync_recording(parting, DISK_PATIENCE_NS, true))
		flock(parting->config->recording_fd, LOCK_UN);
	launchers_tell_ooms(parting->launchers, true);
	vec_each(launcher, &parting->launchers->all)
		if (launcher_is_waiting(*launcher))
			release(parting, *launcher);
}
