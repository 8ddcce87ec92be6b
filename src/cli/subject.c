#include "cli/subject.h"

#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/jobs.h"
#include "cli/remote.h"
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

static bool take_stream(struct subject *subject, struct stream *stream, char *why)
{
	if (!stream)
		return complain_with(false, why);
	subject->stream = stream;
	subject->model = stream->model;
	subject->shortfall = stream_shortfall(stream, subject->is_live);
	return true;
}

bool subject_open_file(struct subject *subject, const char *path)
{
	char *why = NULL;
	struct stream *stream;

	*subject = (struct subject){ .source = path, .is_file = true };
	subject->seeker = seeker_open(path, &why);
	if (!subject->seeker)
		return subject_complain_of_file(path, why);
	stream = seeker_read_all(subject->seeker, &why);
	return take_stream(subject, stream, why);
}

bool subject_open_job(struct subject *subject, const char *socket_path)
{
	char *why = NULL;
	struct stream *stream = source_glance(socket_path, &why);

	*subject = (struct subject){ .source = socket_path, .is_live = true };
	return take_stream(subject, stream, why);
}

bool subject_open_here(struct subject *subject, const char *source)
{
	char *socket_path;
	bool is_open;

	if (means_file(source))
		return subject_open_file(subject, source);
	*subject = (struct subject){ 0 };
	socket_path = jobs_find(source, true);
	is_open = socket_path && subject_open_job(subject, socket_path);
	subject->source = source;
	free(socket_path);
	return is_open;
}

bool subject_open(struct subject *subject, const char *source)
{
	struct address address = remote_address(source);

	return *address.host
		       ? subject_open_linked(subject, source, remote_call(address, ERRAND_GLANCE))
		       : subject_open_here(subject, source);
}

void subject_close(struct subject *subject)
{
	link_close(subject->link);
	free(subject->node);
	free(subject->refusal);
	moment_free(&subject->moment);
	model_free(subject->past);
	seeker_close(subject->seeker);
	stream_free(subject->stream);
}

static char *seek_here(struct subject *subject, uint64_t time_ns, const struct when *when)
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

/* NULL once found_model() is there, or a sentence to be freed. `when` may be NULL. */
static char *seek(struct subject *subject, uint64_t time_ns, const struct when *when)
{
	bool is_approximate = false;
	char *why = subject->link ? subject_seek_linked(subject, time_ns,
							when ? *when : (struct when){ WHEN_TIME },
							&is_approximate)
				  : seek_here(subject, time_ns, when);

	if (!why && when && !subject->shortfall &&
	    (subject->link ? is_approximate : seeker_is_approximate(subject->seeker)))
		subject->shortfall = "The recording is damaged before that instant, so its figures "
				     "are approximate.";
	return why;
}

static const struct model *found_model(const struct subject *subject)
{
	return subject->link ? subject->past : seeker_model(subject->seeker);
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
		trouble = when_resolve(when, found_model(subject), &subject->moment);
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
	subject->is_at_own_peaks = subject->when.kind == WHEN_PEAK && subject->when.device < 0;
	why = resolve(subject);
	if (!why && subject->when.must_seek)
		why = seek(subject, subject->when.time_ns, &subject->when);
	if (why || !subject->when.must_seek)
		return why;
	if (!subject->link)
		subject->past = seeker_take_model(subject->seeker);
	subject->then = subject->past;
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
		subject->seeker =
			subject->link ? subject_fetch_linked(subject)
				      : seeker_open_live(subject->model, subject->model->time_ns);
	return subject->seeker;
}

void subject_digest(const struct subject *subject, struct digest *digest)
{
	digest_take(digest,
		    &(struct digest_source){ subject->model, subject->then, &subject->moment,
					     subject->when, subject->is_at_own_peaks,
					     subject->is_live, subject->shortfall });
}
