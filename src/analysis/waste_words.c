#include "analysis/waste_words.h"

#include <stdio.h>

#include "model/names.h"
#include "model/op_verdict.h"

#define WORTHY_SHARE 10

const char *waste_kind_name(unsigned kind)
{
	static const char *const names[WASTE_KIND_COUNT] = { "early", "late", "idle", "unused" };

	return names[kind];
}

struct figure waste_kinds_name(unsigned kinds)
{
	struct figure name = { "" };
	int len = 0;

	for (int kind = 0; kind < WASTE_KIND_COUNT; kind++)
		if (kinds & 1u << kind)
			len += snprintf(name.text + len, sizeof(name.text) - len, "%s%s",
					len ? "+" : "", waste_kind_name(kind));
	return name;
}

struct figure format_span(uint64_t ns)
{
	struct figure span;

	if (ns >= 99950000)
		return format_duration(ns);
	if (ns >= 999500)
		snprintf(span.text, sizeof(span.text), "%.1f ms", (double)ns / 1e6);
	else
		snprintf(span.text, sizeof(span.text), "%.0f us", (double)ns / 1e3);
	return span;
}

const char *op_name(const struct model *model, uint32_t name)
{
	return name ? model_string(model, name) : "(other)";
}

const char *op_kind_suffix(unsigned kind)
{
	return kind == OP_ATB ? " (ATB)" : kind == OP_ATB_KERNEL ? " (ATB kernel)" : "";
}

void waste_put_where(struct wording wording, const struct waste *waste)
{
	struct site site = waste->holder.site;

	/* The name that the dispatcher gave is surer than the one in the native stack. */
	site.aten_op = waste->name ? 0 : site.aten_op;
	site_put_line(wording.out, &wording.model->defs, site);
	site_put_calls(wording.out, &wording.model->defs, site, " > ");
	if (waste->name)
		buf_printf(wording.out, " > %s", model_string(wording.model, waste->name));
}

static bool is_same_line(const struct frame *a, const struct frame *b)
{
	return a->file == b->file && a->line == b->line;
}

/* The user's line. If that also made the block, as generate() does, the library's where they part.
 */
static const struct frame *place_of(struct wording wording, uint32_t stack, uint32_t maker)
{
	const struct defs *defs = &wording.model->defs;
	const struct frame *site = defs_frame(defs, site_of(wording.sites, defs, stack).frame);
	struct trace own = defs_trace(defs, defs_stack(defs, stack).python);
	struct trace made = defs_trace(defs, defs_stack(defs, maker).python);
	bool is_past_site = false;

	while (own.depth && made.depth) {
		const struct frame *frame = defs_frame(defs, own.frames[--own.depth]);

		if (!is_same_line(frame, defs_frame(defs, made.frames[--made.depth])))
			return is_past_site && frame->kind == FRAME_PYTHON ? frame : site;
		is_past_site |= frame == site;
	}
	return site;
}

static void put_place(struct wording wording, const struct waste *waste, const char *before,
		      uint32_t stack)
{
	const struct frame *frame = place_of(wording, stack, waste->holder.key.stack);

	if (!frame->file && !frame->module)
		return;
	buf_puts(wording.out, before);
	frame_put_place(wording.out, &wording.model->defs, frame, false);
}

/* "aten::add at train.py:41" */
static void put_call(struct wording wording, const struct waste *waste, const char *before,
		     const struct touch *touch)
{
	buf_printf(wording.out, "%s%s", before,
		   touch->name ? model_string(wording.model, touch->name) : "its use");
	put_place(wording, waste, " at ", touch->stack);
}

static void put_length(struct buf *out, const char *before, const struct lull *lull)
{
	uint64_t ns = lull->to.time_ns - MIN(lull->from.time_ns, lull->to.time_ns);

	buf_puts(out, before);
	if (lull->calls)
		buf_printf(out, "%s operator%s (%s)", format_count((int64_t)lull->calls).text,
			   lull->calls == 1 ? "" : "s", format_span(ns).text);
	else
		buf_puts(out, format_span(ns).text);
}

void waste_put_evidence(struct wording wording, const struct waste *waste)
{
	static const struct {
		const char *before, *after;
	} words[WASTE_KIND_COUNT] = {
		[WASTE_EARLY] = { " waited ", " for its first use" },
		[WASTE_LATE] = { " was held for ", " after its last use" },
		[WASTE_IDLE] = { " lay untouched for ", "" },
		[WASTE_UNUSED] = { " was held for ", " and never read" },
	};
	const struct waste_count *count = &waste->counts[waste->kind];
	const struct lull *worst = &count->worst;
	struct buf *out = wording.out;

	buf_printf(out, "A block of %s", format_bytes(worst->size).text);
	if (worst->from.tensor)
		buf_printf(out, " (%s)", model_string(wording.model, worst->from.tensor));
	put_length(out, words[waste->kind].before, worst);
	buf_puts(out, words[waste->kind].after);
	if (waste->kind == WASTE_LATE)
		put_place(wording, waste, ", until ", worst->to.stack);
	if (waste->kind == WASTE_IDLE && !worst->to.name)
		buf_puts(out, ", and has not been used since");
	if (count->stretches > 1)
		buf_printf(out, ": the worst of %s such", format_count(count->stretches).text);
	buf_puts(out, ".");
}

static void advise_on_idle(struct wording wording, const struct waste *waste)
{
	const struct lull *worst = &waste->counts[WASTE_IDLE].worst;
	const char *away = waste->holder.key.device == DEVICE_HOST ? "on disk" : "on the host";

	if (waste->kinds != 1u << WASTE_IDLE) {
		buf_printf(wording.out, "Keep such blocks %s whenever no operator needs them.",
			   away);
	} else if (!worst->to.name) {
		put_call(wording, waste, "Let go of it after ", &worst->from);
		buf_printf(wording.out, ", or keep it %s if it is needed later.", away);
	} else {
		buf_printf(wording.out, "Keep it %s", away);
		put_call(wording, waste, " between ", &worst->from);
		put_call(wording, waste, " and ", &worst->to);
		buf_puts(wording.out, ", or compute it again.");
	}
}

static void advise(struct wording wording, const struct waste *waste, enum waste_kind kind)
{
	const struct lull *worst = &waste->counts[kind].worst;

	if (kind == WASTE_EARLY)
		put_call(wording, waste, "Make it just before ", &worst->to);
	else if (kind == WASTE_LATE)
		put_call(wording, waste, "Let go of it (del) right after ", &worst->from);
	else
		buf_puts(wording.out, waste->kinds == 1u << kind ? "Do not make it"
								 : "Do not make those never read");
	buf_puts(wording.out, ".");
}

void waste_put_advice(struct wording wording, const struct waste *waste)
{
	const char *space = "";

	/* That takes in the other kinds, but a part of the saving may be had for less. */
	if (waste->kinds & 1u << WASTE_IDLE) {
		advise_on_idle(wording, waste);
		for (int kind = 0; kind < WASTE_KIND_COUNT; kind++) {
			if (kind == WASTE_IDLE ||
			    waste->savings[kind] <= waste->saving / WORTHY_SHARE)
				continue;
			buf_printf(wording.out, " Some are %s, for %s: ", waste_kind_name(kind),
				   format_bytes(waste->savings[kind]).text);
			advise(wording, waste, kind);
		}
		return;
	}
	for (int kind = 0; kind < WASTE_KIND_COUNT; kind++) {
		if (!(waste->kinds & 1u << kind))
			continue;
		buf_puts(wording.out, space);
		advise(wording, waste, kind);
		space = " ";
	}
}

const char *device_waste_peak_name(const struct device_waste *device)
{
	return device && device->run_peak > device->peak ? "watched peak" : "peak";
}

void device_waste_put(struct buf *out, const struct device_waste *device)
{
	buf_printf(out, "%s peaks at %s%s", device_name(device->device).text,
		   format_bytes(device->peak).text,
		   device->run_peak > device->peak ? " while watched" : "");
	if (!device->saving)
		buf_puts(out, ", which no mending would lower.");
	else
		buf_printf(out, ". Mending every site saves %s%s",
			   device->has_doubts ? "at least " : "",
			   format_bytes(device->saving).text);
	if (device->saving && device->saving_but_idle != device->saving)
		buf_printf(out, ", or %s with idle blocks left in place",
			   device->saving_but_idle ? format_bytes(device->saving_but_idle).text
						   : "nothing");
	buf_puts(out, device->saving ? "." : "");
	if (device->run_peak > device->peak)
		buf_printf(out, " The run's peak of %s came at another time.",
			   format_bytes(device->run_peak).text);
}

const char *access_verb(unsigned flags)
{
	static const char *const verbs[] = { "views", "reads", "writes", "updates" };

	return flags & ACCESS_ESCAPE ? "hands out" : verbs[flags & (ACCESS_READ | ACCESS_WRITE)];
}

static enum doubt doubt_of(const struct model *model, const struct life *life)
{
	each_watcher(watcher,
		     model->operators) if (table_find(&watcher->lives.by_start, life->addr) ==
					   life) return verdict_doubt(watcher, life);
	return life->doubt;
}

bool life_lacks_events(const struct model *model, const struct life *life)
{
	vec_each(process, &model->processes)
		if (process->info.pid == life->pid && process->lost_events)
			return true;
	return model->operators && model->operators->has_gap;
}

void life_put_verdict(struct buf *out, const struct model *model, const struct life *life)
{
	static const char *const reasons[DOUBT_COUNT] = {
		[DOUBT_UNWATCHED] = "it was there while operators were not watched",
		[DOUBT_BLIND] = "code ran whose accesses cannot be seen, such as compiled code",
		[DOUBT_ESCAPED] = "its memory was handed out, as by numpy() or data_ptr()",
		[DOUBT_PRIVATE] = "it was never a tensor that the program had in hand",
		[DOUBT_FORKED] = "a forked child had it too, as a loader's workers do",
		[DOUBT_DRIVER] = "it lies outside any pool, where copies are not seen",
	};
	enum doubt doubt = doubt_of(model, life);

	if (life_lacks_events(model, life)) {
		buf_puts(out, "No verdict: events were lost, and so uses may be missing.");
		return;
	}
	if (life->verdicts)
		buf_printf(out, "Waste: %s.%s", waste_kinds_name(life->verdicts).text,
			   doubt ? " " : "");
	if (doubt)
		buf_printf(out, "No %sverdict: %s.", life->verdicts ? "further " : "",
			   reasons[doubt]);
	else if (!life->verdicts)
		buf_puts(out, life->is_freed ? "No waste." : "No waste so far.");
}
