/* The sites that seem to leak, and when they will have filled each device. */
#include "tui/views.h"

#define REVIEW_NS SECOND

void suspects_review(struct ui *ui)
{
	struct suspects *suspects = &ui->suspects;
	uint64_t subject[] = { ui->pid, ui->when.kind, ui->when.number,
			       ui->when.kind == WHEN_NOW ? 0 : ui->moment.time_ns };
	uint64_t key = hash_bytes(subject, sizeof(subject)) | 1;
	struct scope scope = { ANY_DEVICE, ui->pid };

	if (key == suspects->key && ui->present->time_ns - suspects->reviewed_ns < REVIEW_NS)
		return;
	suspects->key = key;
	suspects->reviewed_ns = ui->present->time_ns;
	if (ui->is_resting && ui->when.kind == WHEN_PEAK)
		leaks_find_in_run(&suspects->leaks, ui->sites, ui->model, scope);
	else
		leaks_find(&suspects->leaks, ui->sites, ui->model, &ui->moment, scope);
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

struct figure ui_forecast(const struct ui *ui, unsigned device)
{
	vec_each(forecast, &ui->suspects.forecasts)
		if (forecast->device == device && forecast->full_in_ns != UNKNOWN)
			return leak_forecast(forecast->full_in_ns);
	return (struct figure){ "" };
}
