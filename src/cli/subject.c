#include "cli/subject.h"

#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/jobs.h"
#include "store/frame_names.h"
#include "store/source.h"
#include "util/format.h"
#include "util/text.h"

#define MAX_SEARCHES 64 /* each is a seek */

/* A job is often called after its script, which may well be in this directory. */
static bool means_file(const char *source)
{
	struct stat file;

	if (stat(source, &file) < 0)
		return text_ends_with(source, ".memtop") ||
		       (strchr(source, '/') && !text_ends_with(source, ".sock"));
	return !S_ISSOCK(file.st_mode) &&
	       (strchr(source, '/') || text_ends_with(source, ".memtop") || !jobs_include(source));
}

bool subject_complain_of_file(const char *path, char *why)
{
	bool may_be_job = !strchr(path, '/') && !text_ends_with(path, ".memtop");

	if (may_be_job && jobs_include(path))
		complain(0, "'%s' is a running job. To see it: memtop attach %s", path, path);
	else if (!may_be_job || !jobs_complain_of_ended(path))
		complain(0, "%s", why);
	free(why);
	return false;
}

bool subject_open(struct subject *subject, const char *source)
{
	char *socket_path = NULL, *why = NULL;

	*subject = (struct subject){ .source = source, .is_live = !means_file(source) };
	if (subject->is_live && (socket_path = jobs_find(source, true)))
		subject->stream = source_glance(socket_path, &why);
	if (!subject->is_live && (subject->seeker = seeker_open(source, &why)))
		subject->stream = seeker_read_all(subject->seeker, &why);
	free(socket_path);
	if (!subject->is_live && !subject->seeker)
		return subject_complain_of_file(source, why);
	if (!subject->stream)
		return why ? complain_with(false, why) : false;
	subject->model = subject->stream->model;
	subject->shortfall = stream_shortfall(subject->stream, subject->is_live);
	return true;
}

void subject_close(struct subject *subject)
{
	free(subject->node);
	free(subject->refusal);
	moment_free(&subject->moment);
	model_free(subject->past);
	seeker_close(subject->seeker);
	stream_free(subject->stream);
}

/* NULL once the seeker is there, or a sentence to be freed. `when` may be NULL. */
static char *seek(struct subject *subject, uint64_t time_ns, const struct when *when)
{
	if (!subject->seeker)
		subject->seeker = seeker_open_live(subject->model, time_ns);
	else if (subject->is_live)
		seeker_refresh(subject->seeker);
	if (!subject->seeker)
		return xstrdup("that instant is not kept, as the job has no recording that can be "
			       "read. Its peaks, OOMs and snapshots are. For other "
			       "instants, start it with -o or without --keep none.");
	seeker_aim_within(subject->seeker, time_ns, when ? when_is_reached : NULL, when);
	switch (seeker_work(subject->seeker, SEEK_NO_LIMIT)) {
	case SEEK_DONE:
		return NULL;
	case SEEK_NOT_YET:
		return xasprintf("the job's recording has only got to %s. Is the disk full?",
				 format_instant(seeker_latest_ns(subject->seeker)).text);
	default:
		return xstrdup(seeker_why(subject->seeker));
	}
}

/* A model sums up old steps and drops old marks, which an earlier one still has. */
static char *resolve(struct subject *subject)
{
	struct when *when = &subject->when;
	char *why = when_resolve(when, subject->model, &subject->moment);

	for (int left = MAX_SEARCHES; why && when->search_ns && left; left--) {
		char *trouble = seek(subject, when->search_ns, NULL);

		if (trouble) {
			/* A mark that is not found may never have been, but a step has. */
			free(when->kind == WHEN_STEP ? why : trouble);
			return when->kind == WHEN_STEP ? trouble : why;
		}
		trouble = when_resolve(when, seeker_model(subject->seeker), &subject->moment);
		if (!trouble) {
			when->must_seek = true;
			free(why);
			return NULL;
		}
		free(trouble);
	}
	return why;
}

char *subject_try(struct subject *subject, const struct when *when)
{
	char *why;

	model_free(subject->past);
	subject->past = NULL;
	subject->then = subject->model;
	if (when)
		subject->when = *when;
	else
		subject->when =
			subject->is_live ? (struct when){ WHEN_NOW } : when_at_rest(subject->model);
	why = resolve(subject);
	if (!why && subject->when.must_seek)
		why = seek(subject, subject->when.time_ns, &subject->when);
	if (why || !subject->when.must_seek)
		return why;
	if (seeker_is_approximate(subject->seeker) && !subject->shortfall)
		subject->shortfall = "The recording is damaged before that instant, so its figures "
				     "are approximate.";
	subject->then = subject->past = seeker_take_model(subject->seeker);
	frame_names_borrow(subject->past, subject->model);
	moment_take_now(&subject->moment, subject->past);
	return NULL;
}

bool subject_look_at(struct subject *subject, const struct when *when)
{
	char *why = subject_try(subject, when);

	return !why || complain_with(false, why);
}

struct seeker *subject_seeker(struct subject *subject)
{
	if (!subject->seeker)
		subject->seeker = seeker_open_live(subject->model, subject->model->time_ns);
	return subject->seeker;
}
