/* The sites that seem to leak, and when they will have filled each device. */
#include "tui/views.h"
#include "util/worker.h"

#define REVIEW_NS SECOND
#define REVIEW_NS_A_STAIR (5 * MICROSECOND) /* some ten times what it takes */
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

static void open_inquiry(struct ui *ui)
{
	struct suspects *suspects = &ui->suspects;
	struct inquiry *inquiry = inquiry_open(ui->sites, ui->model, &ui->moment,
					       (struct scope){ ANY_DEVICE, ui->pid });
	struct hearing *hearing;

	suspects->has_moved = false;
	suspects->due_ns =
		ui->present->time_ns + MAX(REVIEW_NS, inquiry_stairs(inquiry) * REVIEW_NS_A_STAIR);
	if (inquiry_stairs(inquiry) <= MOST_STAIRS_AT_ONCE) {
		inquiry_weigh(inquiry);
		take_verdict(ui, inquiry);
		return;
	}
	hearing = xcalloc(1, sizeof(*hearing));
	*hearing = (struct hearing){ { weigh }, inquiry };
	suspects->inquiry = inquiry;
	suspects->is_moot = false;
	suspects->worker = suspects->worker ? suspects->worker : worker_new();
	worker_submit(suspects->worker, &hearing->task);
}

bool suspects_review(struct ui *ui, bool is_new_moment)
{
	struct suspects *suspects = &ui->suspects;
	uint64_t subject[] = { ui->pid, ui->when.kind, ui->when.number,
			       ui->when.kind == WHEN_NOW ? 0 : ui->moment.time_ns };
	uint64_t key = hash_bytes(subject, sizeof(subject)) | 1;
	bool had_any = suspects->leaks.all.count, has_changed = key != suspects->key;

	suspects->has_moved |= is_new_moment;
	if (has_changed) {
		suspects->key = key;
		suspects->leaks.all.count = suspects->forecasts.count = 0;
		suspects->is_judging = suspects->is_moot = true;
	}
	if (suspects_have_news(suspects)) {
		if (suspects->is_moot)
			inquiry_free(suspects->inquiry);
		else
			take_verdict(ui, suspects->inquiry);
		suspects->inquiry = NULL;
		has_changed = true;
	}
	/* Time alone may clear a suspect, but makes none. */
	if (!suspects->inquiry &&
	    (suspects->is_judging || (ui->present->time_ns >= suspects->due_ns &&
				      (suspects->has_moved || suspects->leaks.all.count)))) {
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
