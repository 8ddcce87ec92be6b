#include "cli/relay.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "store/source.h"

#define LOG_GAP_MS 250
#define PULSE_GAP_NS SECOND

void relay_fail(struct relay *relay)
{
	relay->is_over = true;
	relay->status = EXIT_FAILURE;
}

void relay_send(struct relay *relay, enum parcel_kind kind, struct buf *content)
{
	struct buf bytes = { 0 };

	parcel_put(&bytes, kind, content->data, content->len);
	buf_free(content);
	if (!relay->is_over && write_all(STDOUT_FILENO, bytes.data, bytes.len))
		relay->is_over = true;
	buf_free(&bytes);
}

void relay_send_state(struct relay *relay)
{
	const struct subject *subject = &relay->subject;
	struct portrait portrait = { .is_live = subject->is_live };
	struct buf content = { 0 };

	snprintf(portrait.words, sizeof(portrait.words), "%s",
		 subject->shortfall ? subject->shortfall : "");
	portrait_put(&content, &portrait, subject->stream->model);
	relay_send(relay, PARCEL_STATE, &content);
}

void relay_send_digest(struct relay *relay)
{
	struct when when = when_at_rest(relay->subject.model);
	struct buf content = { 0 };

	free(subject_try(&relay->subject, &when)); /* a model keeps both, so it cannot fail */
	subject_digest(&relay->subject, &relay->digest);
	codec_digest(&(struct codec){ &content }, &relay->digest);
	relay_send(relay, PARCEL_DIGEST, &content);
}

static void look(struct relay *relay, struct codec *request)
{
	struct subject glance = { 0 }, *subject = relay->subject.model ? &relay->subject : &glance;
	struct digest *digest = xcalloc(1, sizeof(*digest));
	struct buf content = { 0 };
	struct codec answer = { &content };
	struct when when = { 0 };
	char *why;

	codec_when(request, &when);
	if (subject->seeker)
		seeker_refresh(subject->seeker);
	if (request->failed)
		why = xstrdup("the memtop there does not know that kind of instant.");
	else if (!subject->model && !subject_open_job(subject, relay->socket_path))
		why = xstrdup("its collector does not answer.");
	else
		why = subject_try(subject, &when);
	codec_text(&answer, why ? why : "", why ? strlen(why) + 1 : 1);
	if (!why) {
		subject_digest(subject, digest);
		codec_digest(&answer, digest);
	}
	relay_send(relay, PARCEL_SIGHT, &content);
	subject_close(&glance);
	digest_free(digest);
	free(digest);
	free(why);
}

static void pass_signal(struct relay *relay, struct codec *request)
{
	if (relay->briefed_fd >= 0)
		source_ask_to_signal(relay->briefed_fd, (int)codec_unsigned(request, 0));
}

static void take_requests(struct relay *relay)
{
	static void (*const handlers[])(struct relay *, struct codec *) = {
		[PARCEL_FOLLOW] = relay_follow, [PARCEL_UNFOLLOW] = relay_unfollow,
		[PARCEL_SEEK] = relay_seek,	[PARCEL_LOOK] = look,
		[PARCEL_SIGNAL] = pass_signal,	[PARCEL_FETCH] = relay_fetch,
	};
	struct parcel parcel;

	while (inbox_take(&relay->requests, &parcel)) {
		struct codec request = codec_reader(parcel.bytes, parcel.len);

		if (parcel.kind < ARRAY_LEN(handlers) && handlers[parcel.kind])
			handlers[parcel.kind](relay, &request);
	}
	relay->is_over |= relay->requests.is_garbled;
}

/* A job that ends well deletes its recording, so it is opened while it is there. */
static void pass_digest(struct relay *relay, const struct parcel *parcel)
{
	struct codec codec = codec_reader(parcel->bytes, parcel->len);
	struct buf content = { 0 };

	digest_free(&relay->digest);
	codec_digest(&codec, &relay->digest);
	buf_add(&content, parcel->bytes, parcel->len);
	relay_send(relay, PARCEL_DIGEST, &content);
	relay_open_scout(relay);
}

static void note_end_of_job(struct relay *relay)
{
	struct stream *stream = relay->last_word;

	close(relay->briefed_fd);
	relay->briefed_fd = -1;
	if (!stream || !stream->model) {
		if (relay->digest.time_ns)
			complain(0, "its collector is gone. The job may still be running.%s%s",
				 *relay->digest.recording_path ? " It was recorded in " : "",
				 relay->digest.recording_path);
		else
			complain(0, "the job has just ended, or was started by an older memtop.");
		relay_fail(relay);
		return;
	}
	relay->last_word = NULL;
	relay->subject.stream = stream;
	relay->subject.model = stream->model;
	relay_close_viewer(relay);
	if (relay->is_followed) {
		relay_log(relay);
		relay_send_state(relay);
	}
	relay_send_digest(relay);
}

static void take_briefing(struct relay *relay)
{
	struct inbox *inbox = &relay->briefing;
	bool is_open = inbox_fill(inbox, relay->briefed_fd);
	struct parcel parcel;

	while (!relay->last_word && inbox_take(inbox, &parcel)) {
		if (parcel.kind == PARCEL_DIGEST)
			pass_digest(relay, &parcel);
		else if (parcel.kind == PARCEL_LAST_WORD)
			relay->last_word = stream_new();
	}
	if (relay->last_word) {
		stream_feed(relay->last_word, inbox->bytes.data + inbox->taken,
			    inbox->bytes.len - inbox->taken);
		inbox->taken = inbox->bytes.len;
	}
	if (!is_open)
		note_end_of_job(relay);
}

static void send_pulse(struct relay *relay)
{
	struct buf content = { 0 };

	codec_unsigned(&(struct codec){ &content },
		       relay->scout ? scout_earliest_ns(relay->scout) : 0);
	relay_send(relay, PARCEL_PULSE, &content);
}

int relay_serve(struct relay *relay)
{
	uint64_t pulse_ns = clock_now_ns();

	take_requests(relay);
	while (!relay->is_over) {
		struct pollfd waits[] = {
			{ relay->viewer_fd, POLLIN },
			{ relay->scout ? scout_fd(relay->scout) : -1, POLLIN },
			{ relay->briefed_fd, POLLIN },
			{ STDIN_FILENO, POLLIN },
		};

		poll(waits, ARRAY_LEN(waits), LOG_GAP_MS);
		if (waits[0].revents)
			relay_events(relay);
		if (waits[1].revents)
			relay_finding(relay);
		if (waits[2].revents)
			take_briefing(relay);
		if (waits[3].revents && !inbox_fill(&relay->requests, STDIN_FILENO))
			break;
		take_requests(relay);
		if (relay->is_followed)
			relay_log(relay);
		if (clock_now_ns() >= pulse_ns + PULSE_GAP_NS) {
			send_pulse(relay);
			pulse_ns = clock_now_ns();
		}
	}
	return relay->status;
}
