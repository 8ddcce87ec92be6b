/* The sites that seem to leak, and when they will have filled each device. */
#include "tui/views.h"
#include "util/worker.h"

#define REVIEW_NS SECOND
#define REVIEW_NS_A_STAIR (5 * MICROSECOND)  /* some ten times what it takes */
#define REVIEW_NS_A_TALLY (20 * MICROSECOND) /* the same */
#define MOST_STAIRS_AT_ONCE 20000

struct hearing {
	struct task task;
	struct inquiry *inquiry;
};

static void weigh(struct task *task)
{
	inquiry_weigh(((struct hearing *)task)->inquiry);
}

bool suspects_have_news(struct suspects *suspects)
{
	return suspects->inquiry && !worker_backlog(suspects->worker);
}

void suspects_free(struct suspects *suspects)
{
	worker_free(suspects->worker);
	if (suspects->inquiry)
		inquiry_free(suspects->inquiry);
	leaks_free(&suspects->leaks);
	vec_free(&suspects->forecasts);
}

static void take_verdict(struct ui *ui, struct inquiry *inquiry)
{
	struct suspects *suspects = &ui->suspects;
	const struct incident *last = last_failed_incident(ui->model);

	inquiry_conclude(inquiry, &suspects->leaks, ui->sites, ui->model);
	/* As in leaks_find_in_run(). */
	if (ui->is_resting && ui->when.kind == WHEN_PEAK && !suspects->leaks.all.count && last)
		leaks_find(&suspects->leaks, ui->sites, ui->model, &last->moment,
			   (struct scope){ ANY_DEVICE, ui->pid });
	suspects->is_judging = false;
	vec_each(leak, &suspects->leaks.all)
		leak->holder.identity =
			print_of_site(ui->prints, &ui->model->defs, &leak->holder.key);
	suspects->forecasts.count = 0;
	/* A peak's verdict is the latest, and one process's leaks are not all that fills a device.
	 */
	for (int i = 0; i < ui->device_count && suspects->leaks.all.count; i++)
		if ((ui->when.kind == WHEN_NOW || ui->when.kind == WHEN_TIME) &&
		    !ui_shares_device(ui, ui->devices[i]))
			*vec_add(&suspects->forecasts) =
				(struct forecast){ ui->devices[i],
						   leaks_full_in_ns(&suspects->leaks, ui->model,
								    &ui->moment, ui->devices[i]) };
}

static void schedule_review(struct ui *ui, const struct inquiry *inquiry)
{
	uint64_t gap_ns = MAX(inquiry_stairs(inquiry) * REVIEW_NS_A_STAIR,
			      inquiry_tallies(inquiry) * REVIEW_NS_A_TALLY);

	ui->suspects.due_ns += MAX(REVIEW_NS, gap_ns);
}

static void hear(struct suspects *suspects, struct inquiry *inquiry)
{
	struct hearing *hearing = xcalloc(1, sizeof(*hearing));

	*hearing = (struct hearing){ { weigh }, inquiry };
	suspects->inquiry = inquiry;
	suspects->worker = suspects->worker ? suspects->worker : modest_worker_new();
	worker_submit(suspects->worker, &hearing->task);
}

struct opening_of_inquiry {
	struct study study;
	struct ui *ui;
	const struct model *model;
	struct moment moment; /* its time and its climbs */
	struct scope scope;
	struct inquiry *inquiry;
};

static void open_aside(struct task *task)
{
	struct opening_of_inquiry *opening = (struct opening_of_inquiry *)task;
	struct site_cache sites = { 0 }; /* the screen's is in use */

	opening->inquiry = inquiry_open(&sites, opening->model, &opening->moment, opening->scope);
	site_cache_free(&sites);
	moment_free(&opening->moment);
}

static void take_opened(struct study *study)
{
	struct opening_of_inquiry *opening = (struct opening_of_inquiry *)study;

	opening->ui->suspects.is_opening = false;
	schedule_review(opening->ui, opening->inquiry);
	hear(&opening->ui->suspects, opening->inquiry);
}

static void open_inquiry(struct ui *ui)
{
	struct suspects *suspects = &ui->suspects;
	struct scope scope = { ANY_DEVICE, ui->pid };
	struct opening_of_inquiry *opening;
	struct inquiry *inquiry;

	suspects->has_moved = suspects->is_moot = suspects->is_owed = false;
	suspects->due_ns = ui->present->time_ns;
	if (aide_is_for(&ui->aide, ui->model)) {
		opening = xcalloc(1, sizeof(*opening));
		*opening = (struct opening_of_inquiry){ { { open_aside }, .finish = take_opened },
							ui,
							ui->model,
							{ ui->moment.time_ns },
							scope };
		climbs_copy(&opening->moment.climbs, &ui->moment.climbs);
		suspects->is_opening = true;
		aide_study(&ui->aide, ui->model, &opening->study);
		return;
	}
	inquiry = inquiry_open(ui->sites, ui->model, &ui->moment, scope);
	schedule_review(ui, inquiry);
	if (inquiry_stairs(inquiry) > MOST_STAIRS_AT_ONCE) {
		hear(suspects, inquiry);
		return;
	}
	inquiry_weigh(inquiry);
	take_verdict(ui, inquiry);
}

void suspects_forget_ids(struct ui *ui, const struct prints *prints)
{
	struct suspects *suspects = &ui->suspects;

	if (prints != suspects->prints)
		return;
	if (prints == &ui->past_prints)
		suspects->key = 0;
	suspects->has_new_ids = suspects->is_moot = suspects->is_owed = true;
}

/* Until the next verdict, those stay whose stacks still read the same. */
static void renew_ids(struct ui *ui)
{
	const struct defs *defs = &ui->model->defs;
	struct suspects *suspects = &ui->suspects;
	size_t kept = 0;

	vec_each(leak, &suspects->leaks.all) {
		leak->holder.site = site_of(ui->sites, defs, leak->holder.key.stack);
		if (print_of_site(ui->prints, defs, &leak->holder.key) == leak->holder.identity)
			suspects->leaks.all.items[kept++] = *leak;
	}
	suspects->is_judging |= kept < suspects->leaks.all.count;
	suspects->leaks.all.count = kept;
	suspects->has_new_ids = false;
}

/* Of the moment that is shown, which is not yet the cursor's while that is sought. */
static uint64_t key_of_subject(const struct ui *ui)
{
	struct when when = ui->model == ui->present ? ui->cursor.kept : (struct when){ WHEN_TIME };
	const uint64_t parts[] = { ui->pid, ui->model == ui->present, when.kind, when.number,
				   when.kind == WHEN_NOW ? 0 : ui->moment.time_ns };

	return hash_bytes(parts, sizeof(parts)) | 1;
}

static bool is_review_due(const struct ui *ui)
{
	const struct suspects *suspects = &ui->suspects;

	if (suspects->inquiry || suspects->is_opening)
		return false;
	/* Time alone may clear a suspect, but makes none. */
	return suspects->is_judging || suspects->is_owed ||
	       (ui->present->time_ns >= suspects->due_ns &&
		(suspects->has_moved || suspects->leaks.all.count));
}

bool suspects_review(struct ui *ui, bool is_new_moment)
{
	struct suspects *suspects = &ui->suspects;
	bool had_any = suspects->leaks.all.count, has_changed = suspects->has_new_ids;

	suspects->has_moved |= is_new_moment;
	if (suspects->key != key_of_subject(ui)) {
		suspects->key = key_of_subject(ui);
		suspects->prints = ui->prints;
		suspects->leaks.all.count = suspects->forecasts.count = 0;
		suspects->is_judging = suspects->is_moot = has_changed = true;
	}
	if (suspects->has_new_ids)
		renew_ids(ui);
	if (suspects_have_news(suspects)) {
		if (suspects->is_moot)
			inquiry_free(suspects->inquiry);
		else
			take_verdict(ui, suspects->inquiry);
		suspects->inquiry = NULL;
		has_changed = true;
	}
	if (is_review_due(ui)) {
		open_inquiry(ui);
		has_changed = true;
	}
	return has_changed && (had_any || suspects->leaks.all.count);
}

struct figure ui_forecast(const struct ui *ui, unsigned device)
{
	vec_each(forecast, &ui->suspects.forecasts)
		if (forecast->device == device && forecast->full_in_ns != UNKNOWN)
			return leak_forecast(forecast->full_in_ns);
	return (struct figure){ "" };
}
