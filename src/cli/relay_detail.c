/* What a relay sends only when asked: events, earlier instants, the log and the recording. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/places.h"
#include "cli/relay.h"
#include "store/save.h"
#include "store/source.h"

#define READ_BYTES 65536
#define MAX_LOG_CATCH_UP_BYTES (512 * KIB)

void relay_close_viewer(struct relay *relay)
{
	if (relay->viewer_fd >= 0)
		close(relay->viewer_fd);
	relay->viewer_fd = -1;
}

void relay_unfollow(struct relay *relay, struct codec *request)
{
	(void)request;
	relay_close_viewer(relay);
	relay->is_followed = false;
}

void relay_follow(struct relay *relay, struct codec *request)
{
	char *why = NULL;

	relay_close_viewer(relay);
	relay->is_followed = true;
	CODEC_UNSIGNED(request, relay->log_offset);
	relay_send(relay, PARCEL_FOLLOWING, &(struct buf){ 0 });
	relay_log(relay);
	relay_open_scout(relay);
	/* If the job is just ending, its last state is on its way. */
	if (relay->subject.model)
		relay_send_state(relay);
	else
		relay->viewer_fd = source_connect(relay->socket_path, ROLE_VIEWER, &why);
	free(why);
}

void relay_events(struct relay *relay)
{
	struct buf content = { 0 };
	ssize_t got = read(relay->viewer_fd, buf_reserve(&content, READ_BYTES), READ_BYTES);

	if (!got || (got < 0 && errno != EAGAIN && errno != EINTR))
		relay_close_viewer(relay);
	content.len = MAX(got, 0);
	if (content.len)
		relay_send(relay, PARCEL_STREAM, &content);
	buf_free(&content);
}

void relay_log(struct relay *relay)
{
	int fd = open(relay->digest.log_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct buf content = { 0 };
	struct stat file;

	if (fd < 0)
		return;
	if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode) &&
	    (uint64_t)file.st_size != relay->log_offset) {
		uint64_t end = file.st_size,
			 start = end < relay->log_offset ? 0 : relay->log_offset;
		ssize_t got;

		relay->log_offset = codec_unsigned(&(struct codec){ &content }, end);
		if (end - start > MAX_LOG_CATCH_UP_BYTES) {
			start = end - MAX_LOG_CATCH_UP_BYTES;
			buf_puts(&content,
				 "\n[some output is left out here; the node's file has it]\n");
		}
		got = pread(fd, buf_reserve(&content, end - start), end - start, (off_t)start);
		content.len += MAX(got, 0);
		relay_send(relay, PARCEL_LOG, &content);
	}
	close(fd);
}

static bool is_regular(const char *path)
{
	struct stat file;

	return stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

void relay_open_scout(struct relay *relay)
{
	struct subject *subject = &relay->subject;
	const char *path =
		subject->model ? model_string(subject->model, subject->model->job.recording_path)
			       : relay->digest.recording_path;
	char *why = NULL;

	if (subject->is_file)
		path = subject->source;
	if (!relay->scout && *path)
		relay->scout = scout_new(NULL, path);
	if (!subject->model && !subject->seeker && is_regular(path))
		subject->seeker = seeker_open(path, &why);
	free(why);
}

static void send_finding(struct relay *relay, struct finding finding)
{
	struct portrait portrait = { finding.time_ns, .is_approximate = finding.is_approximate };
	struct buf content = { 0 };

	snprintf(portrait.words, sizeof(portrait.words), "%s", finding.why ? finding.why : "");
	portrait_put(&content, &portrait, finding.model);
	finding_free(&finding);
	relay_send(relay, PARCEL_FINDING, &content);
}

void relay_seek(struct relay *relay, struct codec *request)
{
	uint64_t time_ns = codec_unsigned(request, 0);
	struct when goal = { 0 };

	codec_when(request, &goal);
	relay_open_scout(relay);
	if (relay->scout)
		scout_ask(relay->scout, time_ns, goal);
	else
		send_finding(relay, (struct finding){ time_ns, .why = xstrdup(SCOUT_HAS_NOTHING) });
}

void relay_finding(struct relay *relay)
{
	struct finding finding;

	if (scout_take(relay->scout, &finding))
		send_finding(relay, finding);
}

/* A flight recorder writes over itself, so what is sent is a copy. -1 after a complaint. */
static int open_copy(struct model *model)
{
	char *directory = data_directory(NULL), *path, *why;
	int fd = -1;

	if (!directory)
		return -1;
	path = xasprintf("%s/.relay-%d-%ju", directory, (int)getpid(), (uintmax_t)clock_now_ns());
	why = save_recording(model, path);
	if (why)
		complain(0, "%s " ENV_DIRECTORY " does, there.", why);
	else
		fd = open(path, O_RDONLY | O_CLOEXEC);
	if (!why)
		unlink(path);
	free(why);
	free(path);
	free(directory);
	return fd;
}

void relay_fetch(struct relay *relay, struct codec *request)
{
	const struct subject *subject = &relay->subject;
	int fd = subject->is_file  ? open(subject->source, O_RDONLY | O_CLOEXEC)
		 : subject->stream ? open_copy(subject->stream->model)
				   : -1;
	ssize_t got = fd < 0 ? -1 : 1;

	(void)request;
	while (got > 0 && !relay->is_over) {
		struct buf piece = { 0 };

		got = read(fd, buf_reserve(&piece, READ_BYTES), READ_BYTES);
		piece.len = MAX(got, 0);
		if (got >= 0)
			relay_send(relay, PARCEL_PIECE, &piece);
		buf_free(&piece);
	}
	if (got < 0 && (fd >= 0 || subject->is_file))
		complain(0, "cannot read the recording: %s.", strerror(errno));
	if (got < 0)
		relay_fail(relay);
	if (fd >= 0)
		close(fd);
}
