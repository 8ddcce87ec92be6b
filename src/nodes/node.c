#include "nodes/node.h"

#include <stdio.h>

#define STALL_NS (5 * SECOND)	/* digests and pulses come once a second */
#define REDIAL_NS (15 * SECOND) /* a dead route does not close a connection */
#define FIRST_BACKOFF_NS SECOND
#define LAST_BACKOFF_NS (15 * SECOND)
#define MAX_UNTAKEN_LOG_BYTES (4 * MIB)

void node_init(struct node *node, const char *source, struct address address, enum errand errand)
{
	*node = (struct node){ source, address, errand };
}

static void drop_answer(struct node *node)
{
	model_free(node->answer.model);
	free(node->answer.why);
	node->answer = (struct node_answer){ 0 };
}

static void drop_streams(struct node *node)
{
	stream_free(node->stream);
	stream_free(node->coming);
	node->stream = node->coming = NULL;
	buf_free(&node->log);
	node->log_offset = 0;
	node->is_seeking = false;
	drop_answer(node);
}

void node_free(struct node *node)
{
	link_close(node->link);
	link_close(node->spare);
	drop_streams(node);
	digest_free(&node->digest);
	digest_free(&node->sight);
	free(node->name);
	free(node->why);
}

struct opening *node_opening(const struct node *node)
{
	struct opening *opening = opening_new(node->errand, node->address.job);

	memcpy(opening->recording, node->digest.recording_path, sizeof(opening->recording));
	return opening;
}

void node_adopt(struct node *node, struct link *link)
{
	link_close(node->spare);
	node->spare = link;
}

/* Frees content. */
static bool tell(struct node *node, enum parcel_kind kind, struct buf *content)
{
	if (node->link)
		link_send(node->link, kind, content);
	buf_free(content);
	return node->link;
}

static void ask_to_follow(struct node *node)
{
	struct buf content = { 0 };

	codec_unsigned(&(struct codec){ &content }, node->log_offset);
	node->follows_unanswered += tell(node, PARCEL_FOLLOW, &content);
}

static void ask_to_look(struct node *node)
{
	struct buf content = { 0 };

	codec_when(&(struct codec){ &content }, &node->looked_at);
	node->looks_unanswered += tell(node, PARCEL_LOOK, &content);
}

void node_look(struct node *node, const struct when *when)
{
	node->is_looking = when;
	node->has_sight = false;
	*node->refusal = '\0';
	if (!when)
		return;
	node->looked_at = *when;
	ask_to_look(node);
}

void node_refuse_look(struct node *node, const char *why)
{
	node_look(node, NULL);
	node->is_looking = true;
	node->looked_at = (struct when){ WHEN_NOW };
	snprintf(node->refusal, sizeof(node->refusal), "%s", why);
}

void node_follow(struct node *node, bool follows)
{
	drop_streams(node);
	node->is_followed = follows;
	if (follows)
		ask_to_follow(node);
	else
		tell(node, PARCEL_UNFOLLOW, &(struct buf){ 0 });
}

static void refuse_seek(struct node *node)
{
	drop_answer(node);
	node->is_seeking = false;
	node->answer = (struct node_answer){
		true, .time_ns = node->sought_ns,
		.why = xstrdup("the recording is on the node, which is out of reach.")
	};
}

void node_seek(struct node *node, uint64_t time_ns, struct when goal)
{
	struct buf content = { 0 };
	struct codec codec = { &content };

	node->sought_ns = codec_unsigned(&codec, time_ns);
	codec_when(&codec, &goal);
	node->is_seeking = true;
	if (!tell(node, PARCEL_SEEK, &content))
		refuse_seek(node);
}

bool node_signal(struct node *node, int signal_number)
{
	struct buf content = { 0 };

	buf_add(&content, &(unsigned char){ signal_number }, 1);
	return tell(node, PARCEL_SIGNAL, &content);
}

static void take_digest(struct node *node, struct codec *codec)
{
	struct digest *digest = xcalloc(1, sizeof(*digest)), *old = &node->digest;

	codec_digest(codec, digest);
	if (codec->failed) {
		link_give_up(node->link,
			     xstrdup("the job was started by another version of memtop."));
		digest_free(digest);
		free(digest);
		return;
	}
	if (digest->started_unix_ns != old->started_unix_ns)
		node->event_rate = 0;
	else if (digest->time_ns > old->time_ns)
		node->event_rate = (int64_t)CLAMP((double)(digest->events - old->events) * 1e9 /
							  (double)(digest->time_ns - old->time_ns),
						  0, 1e12);
	digest_free(old);
	*old = *digest;
	free(digest);
	node->has_digest = true;
	node->backoff_ns = 0;
	node->digest_ns = clock_now_ns();
}

static void take_sight(struct node *node, struct codec *codec)
{
	if (!node->looks_unanswered || --node->looks_unanswered || !node->is_looking ||
	    node->looked_at.kind == WHEN_NOW)
		return;
	CODEC_TEXT(codec, node->refusal);
	digest_free(&node->sight);
	if (!*node->refusal)
		codec_digest(codec, &node->sight);
	if (codec->failed)
		snprintf(node->refusal, sizeof(node->refusal), UNREADABLE_ANSWER);
	node->has_sight = !*node->refusal;
}

static void replace_stream(struct node *node, struct stream *stream)
{
	stream_free(node->stream);
	node->stream = stream;
	node->models++;
}

static void take_events(struct node *node, const struct parcel *parcel)
{
	struct stream *stream = node->coming ? node->coming : node->stream;
	uint64_t before = stream ? stream->keyframes_loaded : 0;

	if (!stream)
		return;
	stream_feed(stream, parcel->bytes, parcel->len);
	if (stream == node->stream) {
		node->models += stream->keyframes_loaded - before;
	} else if (stream->model) {
		replace_stream(node, stream);
		node->coming = NULL;
	}
}

static void take_portrait(struct node *node, const struct parcel *parcel)
{
	struct portrait portrait;
	struct stream *stream = portrait_read(&portrait, parcel);

	if (parcel->kind == PARCEL_STATE && stream->model) {
		replace_stream(node, stream);
		return;
	}
	if (parcel->kind == PARCEL_FINDING) {
		drop_answer(node);
		node->is_seeking &= portrait.time_ns != node->sought_ns;
		node->answer =
			(struct node_answer){ true, portrait.is_approximate, portrait.time_ns,
					      stream->model,
					      stream->model ? NULL : xstrdup(portrait.words) };
		stream->model = NULL;
	}
	stream_free(stream);
}

static void take_detail(struct node *node, const struct parcel *parcel, struct codec *codec)
{
	if (parcel->kind == PARCEL_STREAM) {
		take_events(node, parcel);
	} else if (parcel->kind == PARCEL_STATE || parcel->kind == PARCEL_FINDING) {
		take_portrait(node, parcel);
	} else if (parcel->kind == PARCEL_LOG) {
		CODEC_UNSIGNED(codec, node->log_offset);
		if (node->log.len > (size_t)MAX_UNTAKEN_LOG_BYTES)
			node->log.len = 0;
		buf_add(&node->log, codec->at, codec->end - codec->at);
	}
}

static void take(struct node *node, const struct parcel *parcel)
{
	struct codec codec = codec_reader(parcel->bytes, parcel->len);

	if (parcel->kind == PARCEL_PULSE) {
		CODEC_UNSIGNED(&codec, node->earliest_ns);
	} else if (parcel->kind == PARCEL_DIGEST) {
		take_digest(node, &codec);
	} else if (parcel->kind == PARCEL_SIGHT) {
		take_sight(node, &codec);
	} else if (parcel->kind == PARCEL_FOLLOWING) {
		node->follows_unanswered -= node->follows_unanswered > 0;
		stream_free(node->coming);
		node->coming = stream_new();
	} else if (node->is_followed && !node->follows_unanswered) {
		take_detail(node, parcel, &codec);
	}
}

static void drop_link(struct node *node)
{
	link_close(node->link);
	node->link = NULL;
	node->follows_unanswered = node->looks_unanswered = 0;
	if (node->is_seeking)
		refuse_seek(node);
}

static void note_failure(struct node *node, const struct link *link, uint64_t now_ns)
{
	free(node->why);
	node->why = xstrdup(link->why);
	/* A file that cannot be read will not mend itself, and refused logins get a user locked
	 * out. */
	node->awaits_user = link->needs_user || (node->errand == ERRAND_REPLAY &&
						 link->is_greeted && link != node->link);
	node->backoff_ns = CLAMP(node->backoff_ns * 2, FIRST_BACKOFF_NS, LAST_BACKOFF_NS);
	node->retry_ns = now_ns + node->backoff_ns;
}

static void promote_spare(struct node *node)
{
	drop_link(node);
	node->link = node->spare;
	node->spare = NULL;
	free(node->why);
	node->why = NULL;
	node->linked_ns = clock_now_ns();
	node->awaits_user = false;
	if (node->is_followed)
		ask_to_follow(node);
	if (node->is_looking && !node->has_sight && !*node->refusal)
		ask_to_look(node);
}

static void step_spare(struct node *node, uint64_t now_ns)
{
	struct link *spare = node->spare;
	struct parcel parcel;

	link_read(spare);
	if (link_take(spare, &parcel)) {
		promote_spare(node);
		take(node, &parcel);
		return;
	}
	/* A large recording takes its time to open. */
	if (!spare->why && now_ns > spare->started_ns + LINK_PATIENCE_NS &&
	    (!spare->is_greeted || node->errand != ERRAND_REPLAY))
		link_give_up(spare, xstrdup("it does not answer."));
	if (!spare->why)
		return;
	note_failure(node, spare, now_ns);
	node_adopt(node, NULL);
}

static void step_link(struct node *node, uint64_t now_ns)
{
	struct parcel parcel;

	link_read(node->link);
	while (link_take(node->link, &parcel))
		take(node, &parcel);
	if (!node->link->why)
		return;
	note_failure(node, node->link, now_ns);
	drop_link(node);
}

static bool is_silent(const struct node *node, uint64_t now_ns, uint64_t for_ns)
{
	return now_ns > node->link->heard_ns + for_ns;
}

void node_step(struct node *node, uint64_t now_ns)
{
	if (node->spare)
		step_spare(node, now_ns);
	if (node->link)
		step_link(node, now_ns);
	if (!node->spare && !node->awaits_user && now_ns >= node->retry_ns &&
	    (!node->link || (*node->address.host && is_silent(node, now_ns, REDIAL_NS))))
		node_retry(node);
}

void node_retry(struct node *node)
{
	struct opening *opening = node_opening(node);

	node_adopt(node, link_start(&node->address, opening, false));
	free(opening);
}

enum node_state node_state(const struct node *node, uint64_t now_ns)
{
	if (!node->link)
		return node->why ? NODE_LOST : NODE_DIALLING;
	if (is_silent(node, now_ns, STALL_NS) ||
	    (node->digest.is_live && now_ns > node->digest_ns + STALL_NS) ||
	    (!node->has_digest && now_ns > node->linked_ns + STALL_NS))
		return NODE_STALLED;
	return node->has_digest ? NODE_UP : NODE_DIALLING;
}

struct figure node_state_words(const struct node *node, uint64_t now_ns)
{
	enum node_state state = node_state(node, now_ns);
	uint64_t age_s = (now_ns - MIN(now_ns, node->digest_ns)) / SECOND;
	struct figure words = { "connecting" }, age = format_duration(age_s * SECOND);

	if (age_s < 100)
		snprintf(age.text, sizeof(age.text), "%u s", (unsigned)age_s);
	if (state == NODE_UP)
		return node->digest.state;
	if (state == NODE_LOST && !node->has_digest)
		return (struct figure){ "not reached" };
	if (state != NODE_DIALLING)
		snprintf(words.text, sizeof(words.text), "%s%s%.12s",
			 state == NODE_LOST ? "lost" : "stalled", node->digest.is_live ? " " : "",
			 node->digest.is_live ? age.text : "");
	return words;
}

const char *node_trouble(const struct node *node, uint64_t now_ns)
{
	enum node_state state = node_state(node, now_ns);

	if (state == NODE_STALLED)
		return is_silent(node, now_ns, STALL_NS)
			       ? "nothing comes over the link."
			       : "its collector is silent. Is it stopped, or short of CPU?";
	return state == NODE_LOST ? node->why : NULL;
}

const struct digest *node_shown(const struct node *node)
{
	if (node->is_looking)
		return node->has_sight ? &node->sight : NULL;
	return node->has_digest ? &node->digest : NULL;
}
