#include "store/extent.h"

#include <stdio.h>
#include <sys/stat.h>

#include "ipc/clock.h"
#include "store/records.h"
#include "util/format.h"
#include "util/number.h"

#define MAX_LISTED_GAPS 3
#define FLUSH_PATIENCE_NS (5 * SECOND)
#define FLUSH_POLL_NS (50 * MILLISECOND)

static uint64_t latest_ns(const struct buf *raw, uint64_t time_ns)
{
	struct record_reader *reader = xcalloc(1, sizeof(*reader));
	struct record record;

	records_open(reader, raw->data, raw->len);
	while (records_remain(reader) && records_get(reader, &record))
		if (record.type >= RECORD_FIRST_EVENT)
			time_ns = MAX(time_ns, record.event.time_ns);
	free(reader);
	return time_ns;
}

/* False if the run's last chunk is damaged, and the runs have moved. */
static bool find_end(struct catalog *catalog, struct run *run)
{
	struct bookmark mark = { run->last_start, CHUNK_EVENTS, run->last.sequence };
	struct buf raw = { 0 };
	bool is_read;

	if (run->end_ns)
		return true;
	is_read = catalog_read(catalog, &mark, &raw);
	if (is_read)
		run->end_ns = latest_ns(&raw, run->last.time_ns);
	buf_free(&raw);
	return is_read;
}

/* Whether the next run goes on from this one, and so tells the time at its end. */
static bool is_continued(const struct catalog *catalog, const struct run *run)
{
	return run + 1 < catalog->runs.items + catalog->runs.count &&
	       run[1].first.sequence == run->last.sequence + 1;
}

static void find_ends(struct catalog *catalog)
{
	for (size_t at = 0; at < catalog->runs.count;) {
		struct run *run = &catalog->runs.items[at];

		if (run->first.kind != CHUNK_EVENTS || is_continued(catalog, run) ||
		    find_end(catalog, run))
			at++;
		else
			at -= at > 0;
	}
}

static struct stretch *last_stretch(const struct extent *extent)
{
	size_t count = extent->stretches.count;

	return count ? &extent->stretches.items[count - 1] : NULL;
}

static struct stretch *begin(struct extent *extent, const struct chunk *chunk)
{
	uint64_t time_ns = extent->stretches.count ? last_stretch(extent)->last_ns : 0;
	struct stretch *stretch = vec_add(&extent->stretches);

	stretch->first_ns = stretch->last_ns = MAX(time_ns, chunk->time_ns);
	stretch->resumes = chunk->flags & CHUNK_RESUMES;
	extent->has_start |= !chunk->sequence;
	return stretch;
}

void extent_take(struct extent *extent, struct catalog *catalog)
{
	uint64_t next = 0;

	find_ends(catalog);
	extent->stretches.count = 0;
	extent->has_start = false;
	extent->is_rolling = catalog->is_rolling;
	vec_each(run, &catalog->runs) {
		struct stretch *stretch = last_stretch(extent);
		bool is_exact = stretch && !stretch->is_approximate;

		if (run->first.kind == CHUNK_EVENTS) {
			if (!stretch || (is_exact && run->first.sequence != next)) {
				stretch = begin(extent, &run->first);
				stretch->is_approximate = run->first.sequence != next;
			}
			stretch->last_ns = MAX(stretch->last_ns, is_continued(catalog, run)
									 ? run[1].first.time_ns
									 : run->end_ns);
			next = run->last.sequence + 1;
		} else if (catalog_is_keyframe(catalog, run) &&
			   (!is_exact || run->first.sequence != next)) {
			/* Where exact figures can be had again, none that are not are offered. */
			extent->stretches.count -= stretch && !is_exact;
			begin(extent, &run->first);
			next = run->first.sequence;
		}
	}
}

/* The first that ends at time_ns or later, or NULL. */
static const struct stretch *stretch_from(const struct extent *extent, uint64_t time_ns)
{
	vec_each(stretch, &extent->stretches)
		if (stretch->last_ns >= time_ns)
			return stretch;
	return NULL;
}

uint64_t extent_nearest_ns(const struct extent *extent, uint64_t time_ns, bool forward)
{
	const struct stretch *stretch = stretch_from(extent, time_ns);

	if (!stretch)
		return extent->stretches.count ? last_stretch(extent)->last_ns : 0;
	if (time_ns >= stretch->first_ns)
		return time_ns;
	return forward || stretch == extent->stretches.items ? stretch->first_ns
							     : stretch[-1].last_ns;
}

/* To the millisecond and toward the inside, so that typing it back names an instant that is kept.
 */
static struct figure format_end(uint64_t time_ns)
{
	uint64_t ms = time_ns / MILLISECOND, s = ms / 1000;
	struct figure figure;

	if (s < 100)
		snprintf(figure.text, sizeof(figure.text), "%u.%03us", (unsigned)s,
			 (unsigned)(ms % 1000));
	else
		snprintf(figure.text, sizeof(figure.text), "%02u:%02u:%02u.%03u",
			 (unsigned)(s / 3600), (unsigned)(s / 60 % 60), (unsigned)(s % 60),
			 (unsigned)(ms % 1000));
	return figure;
}

static struct figure format_start(const struct stretch *stretch)
{
	return format_end(stretch->first_ns + MILLISECOND - 1);
}

char *extent_refuse(const struct extent *extent, uint64_t time_ns)
{
	const struct stretch *stretch = stretch_from(extent, time_ns);

	if (!extent->stretches.count)
		return xstrdup("the recording has no whole event.");
	if (!stretch)
		return xasprintf("that time has not been reached: the last instant is %s.",
				 format_end(last_stretch(extent)->last_ns).text);
	if (time_ns >= stretch->first_ns)
		return NULL;
	if (stretch == extent->stretches.items)
		return xasprintf("that instant is no longer kept: the earliest is %s.%s",
				 format_start(stretch).text,
				 extent->is_rolling ? " Peaks, OOMs and snapshots stay. To keep "
						      "more, raise --keep or record with -o."
						    : "");
	return xasprintf("that instant is missing from the recording: the nearest are %s and %s.",
			 format_end(stretch[-1].last_ns).text, format_start(stretch).text);
}

static void describe_gap(struct buf *out, const struct stretch *after, uint64_t from_ns)
{
	buf_printf(out,
		   after->resumes
			   ? " The instants from %s to %s could not be written: the disk was "
			     "full or too slow, or --keep too small."
			   : " The recording is damaged: the instants from %s to %s are missing.",
		   format_end(from_ns).text, format_start(after).text);
}

char *extent_describe(const struct extent *extent, bool has_end, bool is_approximate)
{
	const struct stretch *first = extent->stretches.items, *last = last_stretch(extent);
	struct buf out = { 0 };
	char *text;

	if (!last)
		return NULL;
	if (!extent->has_start && extent->is_rolling && !first->is_approximate)
		buf_printf(&out, " Instants before %s are no longer kept; peaks and OOMs are.",
			   format_start(first).text);
	else if (!extent->has_start)
		describe_gap(&out, first, 0);
	for (const struct stretch *at = first + 1; at <= last && at <= first + MAX_LISTED_GAPS;
	     at++)
		describe_gap(&out, at, at[-1].last_ns);
	if (last > first + MAX_LISTED_GAPS)
		buf_printf(&out, " Further gaps: %td.", last - first - MAX_LISTED_GAPS);
	if (last->is_approximate)
		buf_printf(&out, " Figures from %s on are approximate.", format_start(last).text);
	else if (is_approximate)
		buf_puts(&out, " Some records are past memtop's limits or make no sense, so the "
			       "figures are approximate.");
	else if (out.len)
		buf_puts(&out, " This changes no figure.");
	if (!has_end)
		buf_printf(&out,
			   " The recording stops short, at %s: the job is still running, memtop "
			   "was killed, or the "
			   "file was cut.",
			   format_end(last->last_ns).text);
	text = out.len ? xstrdup(buf_text(&out) + 1) : NULL;
	buf_free(&out);
	return text;
}

bool extent_reaches(struct catalog *catalog, uint64_t time_ns)
{
	struct extent extent = { 0 };
	const struct stretch *stretch;
	bool reaches;

	extent_take(&extent, catalog);
	stretch = stretch_from(&extent, time_ns);
	reaches = stretch && !stretch->is_approximate;
	vec_free(&extent.stretches);
	return reaches;
}

struct catalog *extent_await(const struct model *live, uint64_t time_ns)
{
	const char *path = model_string(live, live->job.recording_path);
	uint64_t start_ns = clock_now_ns();
	struct catalog *catalog = NULL;
	struct stat file;

	/* Reading a pipe would take the recording from whoever is at its end. */
	while (catalog || (stat(path, &file) == 0 && S_ISREG(file.st_mode))) {
		char *why = NULL;

		if (catalog)
			catalog_refresh(catalog);
		else
			catalog = catalog_open(path, &why); /* it may still be empty */
		free(why);
		if ((catalog && extent_reaches(catalog, time_ns)) ||
		    clock_now_ns() - start_ns >= FLUSH_PATIENCE_NS)
			break;
		clock_sleep_ns(FLUSH_POLL_NS);
	}
	return catalog;
}
