#include "model/op_verdict.h"

#include "model/op_sites.h"

#define KIND(name) (1u << WASTE_##name)
#define WEIGHT_UNIT_BYTES 512

static struct waste_site *site_of_life(const struct model *model, const struct life *life)
{
	return life->site ? table_find(&model->operators->sites, life->site) : NULL;
}

static uint64_t open_mark(struct model *model, struct life *life)
{
	struct operators *operators = model->operators;
	struct waste_site *site = site_of_life(model, life);
	struct watched_device *watched;

	if (!site)
		site = waste_site_of(model, life);
	watched = watched_device_of(operators, site->device);
	life->site = site->key;
	relief_open(&site->relief, &watched->skyline, ++operators->serial);
	relief_open(&watched->relief, &watched->skyline, operators->serial);
	return operators->serial;
}

static void close_mark(struct model *model, const struct life *life, uint64_t *mark, unsigned kinds)
{
	struct waste_site *site = *mark ? site_of_life(model, life) : NULL;
	struct watched_device *watched =
		site ? watched_device(model->operators, site->device) : NULL;

	if (watched) {
		relief_close(&site->relief, &watched->skyline, *mark, life->size, kinds);
		relief_close(&watched->relief, &watched->skyline, *mark, life->size, kinds);
	}
	*mark = 0;
}

/* The block was wasted from one of its marks on, and the other counts for nothing. */
static void close_marks(struct model *model, struct life *life, uint64_t mark, unsigned kinds)
{
	close_mark(model, life, &life->birth_mark, mark == life->birth_mark ? kinds : 0);
	close_mark(model, life, &life->rest_mark, mark == life->rest_mark ? kinds : 0);
}

struct lull lull_until(const struct watcher *watcher, const struct life *life,
		       const struct touch *to)
{
	return (struct lull){ life->serial, life->size,
			      watcher->calls - MIN(life->rest_calls, watcher->calls), life->rest,
			      *to };
}

static uint64_t weight_of(const struct lull *lull)
{
	return ((uint64_t)lull->size / WEIGHT_UNIT_BYTES + 1) * (lull->calls + 1);
}

void waste_count_add(struct waste_count *count, const struct lull *lull)
{
	uint64_t weight = weight_of(lull), worst = weight_of(&count->worst);

	if (!count->stretches || weight > worst ||
	    (weight == worst && lull->life < count->worst.life))
		count->worst = *lull;
	count->stretches++;
	count->weight += weight;
	count->largest = MAX(count->largest, lull->size);
}

static bool is_long(const struct lull *lull)
{
	return lull->calls >= IDLE_CALLS ||
	       (lull->calls && lull->to.time_ns >= lull->from.time_ns + IDLE_NS);
}

static void convict(struct model *model, struct life *life, enum waste_kind kind, uint64_t mark,
		    const struct lull *lull)
{
	struct waste_site *site = site_of_life(model, life);

	if (site)
		waste_count_add(&site->kinds[kind], lull);
	life->verdicts |= 1u << kind;
	close_marks(model, life, mark, 1u << kind);
}

void verdict_withhold(struct model *model, struct life *life, enum doubt doubt)
{
	if (life->state == LIFE_UNJUDGED)
		return;
	close_marks(model, life, 0, 0);
	life->state = LIFE_UNJUDGED;
	life->doubt = doubt;
}

enum doubt verdict_doubt(const struct watcher *watcher, const struct life *life)
{
	if (life->state == LIFE_UNJUDGED)
		return life->doubt;
	if (life->serial <= watcher->blind_serial)
		return DOUBT_BLIND;
	if (life->serial <= watcher->forked_serial && life->device == DEVICE_HOST)
		return DOUBT_FORKED;
	return DOUBT_NONE;
}

/* Blindness may come at every kernel, so a block learns of it only when it is next looked at. */
static bool is_judged(struct model *model, const struct watcher *watcher, struct life *life)
{
	if (verdict_doubt(watcher, life))
		verdict_withhold(model, life, verdict_doubt(watcher, life));
	return life->state != LIFE_UNJUDGED;
}

static bool is_at_rest(const struct life *life)
{
	return life->state >= LIFE_BLANK && (life->birth_mark || life->rest_mark);
}

void verdict_begin(struct model *model, struct life *life)
{
	life->state = LIFE_NASCENT;
	life->birth_mark = open_mark(model, life);
}

void verdict_drop_birth(struct model *model, struct life *life)
{
	close_mark(model, life, &life->birth_mark, 0);
}

void verdict_rest(struct model *model, const struct watcher *watcher, struct life *life,
		  enum life_state state, const struct touch *after)
{
	if (!is_judged(model, watcher, life))
		return;
	life->state = state;
	life->rest = *after;
	life->rest.tensor = life->birth.tensor;
	life->rest_calls = watcher->calls;
	life->rest_allocated = watcher->allocated;
	life->rest_freed = watcher->freed;
	close_mark(model, life, &life->rest_mark, 0);
	/* A blank block could be made at any time, so its rest takes in its making. */
	if (state != LIFE_BLANK || !life->birth_mark)
		life->rest_mark = open_mark(model, life);
}

static uint64_t first_mark(const struct life *life)
{
	return life->birth_mark ? life->birth_mark : life->rest_mark;
}

void verdict_take(struct model *model, const struct watcher *watcher, struct life *life,
		  const struct touch *by)
{
	struct lull lull = lull_until(watcher, life, by);

	if (!is_judged(model, watcher, life))
		return;
	/* Unless something was freed meanwhile, making it later would have gained nothing. */
	if (is_at_rest(life) && life->state == LIFE_BLANK && watcher->freed != life->rest_freed)
		convict(model, life, WASTE_EARLY, first_mark(life), &lull);
	else if (is_at_rest(life) && life->state != LIFE_BLANK && is_long(&lull))
		convict(model, life, WASTE_IDLE, life->rest_mark, &lull);
	else
		close_marks(model, life, 0, 0);
	life->state = LIFE_USED;
}

struct guess verdict_guess(const struct watcher *watcher, const struct life *life,
			   const struct waste_site *site, uint64_t time_ns)
{
	static const unsigned possible[LIFE_STATE_COUNT] = {
		[LIFE_BLANK] = KIND(EARLY) | KIND(UNUSED),
		[LIFE_COMPUTED] = KIND(IDLE) | KIND(UNUSED),
		[LIFE_USED] = KIND(IDLE) | KIND(LATE),
	};
	struct lull lull = lull_until(watcher, life, &(struct touch){ time_ns });
	struct guess guess = { life->rest_mark ? life->rest_mark : life->birth_mark };

	if (!is_at_rest(life) || verdict_doubt(watcher, life))
		return guess;
	for (int kind = 0; kind < WASTE_KIND_COUNT; kind++)
		guess.kinds |= site->kinds[kind].stretches ? possible[life->state] & 1u << kind : 0;
	if (guess.kinds == KIND(UNUSED))
		guess.mark = first_mark(life);
	if (!guess.kinds && is_long(&lull)) {
		guess.kinds = KIND(IDLE);
		guess.is_news = true;
	}
	return guess;
}

void verdict_break_off(struct model *model, const struct watcher *watcher, struct life *life,
		       bool may_be_news)
{
	struct waste_site *site = site_of_life(model, life);
	struct lull lull = lull_until(watcher, life, &(struct touch){ model->time_ns });
	struct guess guess;

	if (!is_judged(model, watcher, life) || !site)
		return;
	guess = verdict_guess(watcher, life, site, model->time_ns);
	if (guess.is_news && may_be_news) {
		waste_count_add(&site->lingering, &lull);
		life->verdicts |= KIND(IDLE);
	}
	close_marks(model, life, guess.mark, guess.is_news && !may_be_news ? 0 : guess.kinds);
}

void verdict_end(struct model *model, const struct watcher *watcher, struct life *life)
{
	struct lull lull = lull_until(watcher, life, &life->death);

	if (!is_judged(model, watcher, life))
		return;
	if (life->state == LIFE_NASCENT || life->state == LIFE_STRAY)
		verdict_withhold(model, life, DOUBT_PRIVATE);
	if (!is_at_rest(life))
		return;
	if (MAX(life->birth_mark, life->rest_mark) <= watcher->failed_serial)
		verdict_break_off(model, watcher, life, true);
	else if (life->state != LIFE_USED)
		convict(model, life, WASTE_UNUSED, first_mark(life), &lull);
	/* Unless something was allocated meanwhile, freeing it sooner would have gained nothing. */
	else if (watcher->allocated != life->rest_allocated)
		convict(model, life, WASTE_LATE, life->rest_mark, &lull);
	else
		close_marks(model, life, 0, 0);
}
