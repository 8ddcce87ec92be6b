#include "store/seeker.h"

#include "ipc/clock.h"
#include "model/operators.h"
#include "store/extent.h"
#include "store/footprint.h"
#include "store/keyframe.h"
#include "store/model_copy.h"
#include "store/records.h"
#include "util/format.h"

#define EVENTS_PER_RUN 128
#define RUNS_PER_STEP 32
#define MAX_TRIES 8
#define MAX_VERIFIED_BYTES (256 * MIB) /* a few tenths of a second */
#define RAW_SHARE 4 /* of the memory limit: what may be unpacked on the way to one instant */

struct seeker {
	struct catalog *catalog;
	struct extent extent;
	bool knows_extent; /* the extent is up to date */
	uint64_t aim_ns;
	bool (*is_there)(const struct model *model, const void *context); /* or NULL */
	const void *context_of_aim;
	bool is_planned; /* going on from the model leads there */
	char *why;
	size_t limit_bytes;
	bool is_too_large; /* for good, or each seek would try again */

	struct model *model;
	uint64_t applied_ns; /* the model's own time, while it is shown with the aim's */
	bool is_approximate;
	uint64_t exact_until;  /* the sequence of the first chunk that it has not had whole */
	struct bookmark next;  /* of the chunk after the one in raw */
	size_t unpacked_bytes; /* on the way to this aim */
	struct buf raw;
	struct record_reader reader;
	struct record record;
	bool holds_record; /* one that was read, and came too late */
};

static struct seeker *seeker_new(struct catalog *catalog)
{
	struct seeker *seeker = catalog ? xcalloc(1, sizeof(*seeker)) : NULL;

	if (!seeker)
		return NULL;
	seeker->catalog = catalog;
	seeker->limit_bytes = footprint_limit_bytes(catalog->bytes);
	return seeker;
}

struct seeker *seeker_open(const char *path, char **why)
{
	return seeker_new(catalog_open(path, why));
}

struct seeker *seeker_open_live(const struct model *live, uint64_t time_ns)
{
	return seeker_new(extent_await(live, time_ns));
}

void seeker_close(struct seeker *seeker)
{
	if (!seeker)
		return;
	model_free(seeker->model);
	buf_free(&seeker->raw);
	free(seeker->why);
	vec_free(&seeker->extent.stretches);
	catalog_close(seeker->catalog);
	free(seeker);
}

static void note_moved_runs(struct seeker *seeker)
{
	seeker->knows_extent = seeker->is_planned = false;
}

void seeker_refresh(struct seeker *seeker)
{
	catalog_refresh(seeker->catalog);
	seeker->limit_bytes = footprint_limit_bytes(seeker->catalog->bytes);
	note_moved_runs(seeker);
}

static const struct extent *extent_of(struct seeker *seeker)
{
	if (!seeker->knows_extent)
		extent_take(&seeker->extent, seeker->catalog);
	seeker->knows_extent = true;
	return &seeker->extent;
}

uint64_t seeker_nearest_ns(struct seeker *seeker, uint64_t time_ns, bool forward)
{
	return extent_nearest_ns(extent_of(seeker), time_ns, forward);
}

uint64_t seeker_earliest_ns(struct seeker *seeker)
{
	return seeker_nearest_ns(seeker, 0, true);
}

uint64_t seeker_latest_ns(struct seeker *seeker)
{
	return seeker_nearest_ns(seeker, SEEK_LATEST, false);
}

void seeker_aim_within(struct seeker *seeker, uint64_t time_ns,
		       bool (*is_there)(const struct model *model, const void *context),
		       const void *context)
{
	seeker->aim_ns = time_ns;
	seeker->is_there = is_there;
	seeker->context_of_aim = context;
	seeker->unpacked_bytes = 0;
	seeker->is_planned = false;
}

void seeker_aim(struct seeker *seeker, uint64_t time_ns)
{
	seeker_aim_within(seeker, time_ns, NULL, NULL);
}

/* Takes over the model, which may be NULL. */
static void start_from(struct seeker *seeker, struct model *model, uint64_t sequence)
{
	model_free(seeker->model);
	seeker->model = model;
	seeker->applied_ns = model ? model->time_ns : 0;
	seeker->next = (struct bookmark){ .sequence = sequence };
	seeker->exact_until = sequence;
	records_open(&seeker->reader, NULL, 0);
	seeker->is_approximate = seeker->holds_record = seeker->is_planned = false;
}

static void give_up(struct seeker *seeker)
{
	seeker->is_too_large = true;
	start_from(seeker, NULL, 0);
}

static void load_keyframe(struct seeker *seeker, const struct run *run)
{
	size_t most_bytes = MIN(seeker->limit_bytes / RAW_SHARE, MAX_KEYFRAME_BYTES);
	struct chunk first = run->first;
	struct model *model = NULL;
	struct buf raw = { 0 };

	start_from(seeker, NULL, 0);
	if (catalog_read_keyframe(seeker->catalog, run, &raw, most_bytes))
		model = keyframe_load_within(raw.data, raw.len, seeker->limit_bytes,
					     &seeker->is_too_large);
	seeker->is_too_large |= raw.len > most_bytes;
	buf_free(&raw);
	/* Plans are made by the header's time, so the content must agree. */
	if (model && model->time_ns == first.time_ns) {
		start_from(seeker, model, first.sequence);
		return;
	}
	model_free(model);
	catalog_strike_keyframe(seeker->catalog, first.sequence);
	note_moved_runs(seeker);
}

static const struct run *keyframe_before(const struct catalog *catalog, uint64_t time_ns)
{
	for (size_t at = catalog->runs.count; at-- > 0;) {
		const struct run *run = &catalog->runs.items[at];

		if (run->first.time_ns <= time_ns && catalog_is_keyframe(catalog, run))
			return run;
	}
	return NULL;
}

/* Chooses between going on, a keyframe and the very start. False if the aim cannot be had. */
static bool plan(struct seeker *seeker)
{
	const struct extent *extent = extent_of(seeker);
	/* To stop within a microsecond, it must set out before it. */
	uint64_t from_ns = seeker->is_there && seeker->aim_ns
				   ? extent_nearest_ns(extent, seeker->aim_ns - 1, true)
				   : seeker->aim_ns;
	const struct run *keyframe = keyframe_before(seeker->catalog, from_ns);
	uint64_t sequence = keyframe ? keyframe->first.sequence : 0;

	free(seeker->why);
	if (seeker->is_too_large)
		seeker->why =
			xasprintf("%s is past memtop's limits, so it is not read: a file of %s "
				  "may take %s of memory, and hold %s of records from one "
				  "keyframe to the next.",
				  seeker->catalog->path, format_bytes(seeker->catalog->bytes).text,
				  format_bytes((int64_t)seeker->limit_bytes).text,
				  format_bytes((int64_t)seeker->limit_bytes / RAW_SHARE).text);
	else if (seeker->aim_ns == SEEK_LATEST && extent->stretches.count)
		seeker->why = NULL;
	else
		seeker->why = extent_refuse(extent, seeker->aim_ns);
	if (seeker->why)
		return false;
	if (seeker->model && seeker->applied_ns <= from_ns && seeker->exact_until >= sequence)
		seeker->is_planned = true;
	else if (keyframe)
		load_keyframe(seeker, keyframe);
	else
		start_from(seeker, model_new(), 0);
	return true;
}

/* False if no chunk has anything up to the aim. */
static bool read_chunk(struct seeker *seeker)
{
	const struct run *run = catalog_events_from(seeker->catalog, seeker->next.sequence);
	struct bookmark mark;

	if (!run || run->first.time_ns > seeker->aim_ns)
		return false;
	mark = catalog_find(seeker->catalog, run, MAX(run->first.sequence, seeker->next.sequence),
			    seeker->next.at);
	seeker->raw.len = 0;
	if (!catalog_read(seeker->catalog, &mark, &seeker->raw)) {
		note_moved_runs(seeker);
		return true;
	}
	seeker->unpacked_bytes += seeker->raw.len;
	seeker->is_approximate |= mark.sequence != seeker->next.sequence + 1;
	if (!seeker->is_approximate)
		seeker->exact_until = mark.sequence;
	else
		operators_note_gap(seeker->model->operators);
	seeker->next = mark;
	records_open(&seeker->reader, seeker->raw.data, seeker->raw.len);
	return true;
}

static void note_nonsense(struct seeker *seeker)
{
	seeker->exact_until -= !seeker->is_approximate;
	seeker->is_approximate = true;
	operators_note_gap(seeker->model->operators);
}

/* False if the rest of the chunk makes no sense. */
static bool read_record(struct seeker *seeker)
{
	if (!records_get(&seeker->reader, &seeker->record))
		note_nonsense(seeker);
	return !seeker->reader.failed;
}

static bool is_event_before(const struct record *record, uint64_t time_ns)
{
	return record->type >= RECORD_FIRST_EVENT && record->event.time_ns < time_ns;
}

/* Applies the record that is held, and with it as many events as are safely short of the aim. */
static void apply_run(struct seeker *seeker)
{
	struct record run[EVENTS_PER_RUN];
	size_t count = 0;

	if (seeker->applied_ns >= seeker->aim_ns ||
	    !is_event_before(&seeker->record, seeker->aim_ns)) {
		seeker_apply(seeker);
		return;
	}
	do {
		run[count++] = seeker->record;
		seeker->holds_record = records_remain(&seeker->reader) &&
				       records_get(&seeker->reader, &seeker->record);
	} while (count < EVENTS_PER_RUN && seeker->holds_record &&
		 is_event_before(&seeker->record, seeker->aim_ns));
	model_apply_all(seeker->model, run, count);
	if (seeker->reader.failed)
		note_nonsense(seeker);
	seeker->applied_ns = seeker->model->time_ns;
}

/* Applies a few records. False once the aim is reached. */
static bool advance(struct seeker *seeker)
{
	const struct record_reader *reader = &seeker->reader;
	const struct record *record = &seeker->record;

	if (!seeker->holds_record && !records_remain(reader))
		return read_chunk(seeker);
	for (int i = 0; i < RUNS_PER_STEP && (seeker->holds_record || records_remain(reader));
	     i++) {
		if (seeker->is_there && seeker->applied_ns == seeker->aim_ns &&
		    seeker->is_there(seeker->model, seeker->context_of_aim))
			return false;
		if (!seeker->holds_record && !read_record(seeker))
			break;
		seeker->holds_record = true;
		if (record->type >= RECORD_FIRST_EVENT && record->event.time_ns > seeker->aim_ns)
			return false;
		apply_run(seeker);
	}
	return true;
}

enum seek_status seeker_work(struct seeker *seeker, uint64_t budget_ns)
{
	uint64_t start_ns = clock_now_ns();

	if (seeker->model)
		seeker->model->time_ns = seeker->applied_ns;
	do {
		if (!seeker->is_planned) {
			if (!plan(seeker))
				return !seeker->is_too_large &&
						       seeker->aim_ns > seeker_latest_ns(seeker)
					       ? SEEK_NOT_YET
					       : SEEK_NOT_KEPT;
		} else if (!advance(seeker)) {
			/* No tick is applied, so that going on gives just what the job's own did.
			 */
			if (seeker->aim_ns != SEEK_LATEST)
				seeker->model->time_ns = seeker->aim_ns;
			return SEEK_DONE;
		} else if (seeker->unpacked_bytes > seeker->limit_bytes / RAW_SHARE ||
			   footprint_bytes(seeker->model) > seeker->limit_bytes) {
			give_up(seeker);
		}
	} while (clock_now_ns() - start_ns < budget_ns);
	return SEEK_BUSY;
}

enum seek_status seeker_seek(struct seeker *seeker, uint64_t time_ns)
{
	seeker_aim(seeker, time_ns);
	return seeker_work(seeker, SEEK_NO_LIMIT);
}

const struct model *seeker_model(const struct seeker *seeker)
{
	return seeker->model;
}

const struct record *seeker_peek(struct seeker *seeker)
{
	if (!seeker->model)
		return NULL;
	seeker->model->time_ns = seeker->applied_ns;
	seeker->aim_ns = SEEK_LATEST;
	seeker->is_planned = false;
	while (!seeker->holds_record) {
		const struct run *run;

		if (seeker->reader.failed)
			return NULL;
		if (records_remain(&seeker->reader)) {
			seeker->holds_record = read_record(seeker);
			continue;
		}
		run = catalog_events_from(seeker->catalog, seeker->next.sequence);
		if (!run || run->first.sequence > seeker->next.sequence ||
		    footprint_bytes(seeker->model) > seeker->limit_bytes)
			return NULL;
		read_chunk(seeker);
	}
	return &seeker->record;
}

void seeker_apply(struct seeker *seeker)
{
	model_apply(seeker->model, &seeker->record);
	seeker->applied_ns = seeker->model->time_ns;
	seeker->holds_record = false;
}

static const struct run *keyframe_after(const struct catalog *catalog, uint64_t sequence)
{
	vec_each(run, &catalog->runs)
		if (run->first.sequence > sequence && catalog_is_keyframe(catalog, run))
			return run;
	return NULL;
}

bool seeker_resume(struct seeker *seeker, uint64_t until_ns)
{
	uint64_t exact_until = seeker->exact_until;
	const struct run *run;

	if (seeker->catalog->is_rolling) /* a live one may have overtaken its reader */
		seeker_refresh(seeker);
	while (!seeker->is_too_large && (run = keyframe_after(seeker->catalog, exact_until))) {
		if (run->first.time_ns > until_ns)
			return false;
		load_keyframe(seeker, run);
		if (seeker->model)
			return true;
	}
	if (!seeker->model || footprint_bytes(seeker->model) > seeker->limit_bytes)
		return false;
	records_open(&seeker->reader, NULL, 0);
	seeker->aim_ns = until_ns;
	return read_chunk(seeker);
}

struct model *seeker_copy_model(struct seeker *seeker)
{
	return seeker->model ? copy_of_model(seeker->model) : NULL;
}

struct model *seeker_take_model(struct seeker *seeker)
{
	struct model *model = seeker->model;

	seeker->model = NULL;
	start_from(seeker, NULL, 0);
	return model;
}

bool seeker_is_approximate(const struct seeker *seeker)
{
	return seeker->is_approximate;
}

const char *seeker_why(const struct seeker *seeker)
{
	return seeker->why;
}

static uint64_t newest_sequence(const struct catalog *catalog)
{
	return catalog->runs.count ? catalog->runs.items[catalog->runs.count - 1].last.sequence : 0;
}

/* Whether there is a last state. A live flight recorder may write over what is being read. */
static bool seek_last_state(struct seeker *seeker)
{
	struct catalog *catalog = seeker->catalog;
	uint64_t newest = newest_sequence(catalog);

	catalog_verify(catalog, MAX_VERIFIED_BYTES);
	note_moved_runs(seeker);
	for (int tries = 1;; tries++) {
		bool is_done = seeker_seek(seeker, SEEK_LATEST) == SEEK_DONE;

		if (!catalog->is_rolling || tries == MAX_TRIES || seeker->is_too_large ||
		    (is_done && !seeker->is_approximate && extent_of(seeker)->stretches.count == 1))
			return is_done;
		start_from(seeker, NULL, 0);
		seeker_refresh(seeker);
		/* Nobody is writing, so the damage is real, and is to be found again. */
		if (newest_sequence(catalog) == newest) {
			catalog_verify(catalog, MAX_VERIFIED_BYTES);
			tries = MAX_TRIES - 1;
		}
		newest = newest_sequence(catalog);
	}
}

struct stream *seeker_read_all(struct seeker *seeker, char **why)
{
	struct stream *stream;

	if (!seek_last_state(seeker)) {
		*why = seeker->is_too_large
			       ? xstrdup(seeker->why)
			       : xasprintf(
					 "%s is cut or damaged before its first event, so there is "
					 "nothing to show.",
					 seeker->catalog->path);
		return NULL;
	}
	stream = stream_new();
	stream->version = seeker->catalog->version;
	stream->approximate = seeker->is_approximate;
	stream->model = seeker_take_model(seeker);
	stream->missing =
		extent_describe(extent_of(seeker), stream->model->ended, stream->approximate);
	*why = NULL;
	return stream;
}
