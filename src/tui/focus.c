/* Keeping every view to one process. Nothing of the whole job may then pass for that process's. */
#include "export/report.h"
#include "model/names.h"
#include "tui/views.h"

/* Where it has taken most from the driver, or else the host. */
unsigned ui_main_device(const struct ui *ui)
{
	const struct usage *most = NULL;

	vec_each(usage, &ui->present->usages)
		if (ui_is_of_focus(ui, ui->present, usage->process) &&
		    usage->sources[SOURCE_DRIVER].peak_used >
			    (most ? most->sources[SOURCE_DRIVER].peak_used : 0))
			most = usage;
	return most ? most->device : DEVICE_HOST;
}

void ui_focus(struct ui *ui, uint32_t pid)
{
	/* A page that was opened on one rank's device has nothing to say of another rank. */
	while (ui->trail.count)
		ui_close(ui);
	ui->pid = pid;
	ui->has_moved = true;
	if (pid) {
		ui->device = ui_main_device(ui);
		ui->device_was_chosen = true;
		ui->tabs[TAB_STACKS].scope.by = 0;
	}
	if (ui->is_resting)
		ui_look_at(ui, (struct when){ WHEN_NOW });
}

bool ui_is_of_focus(const struct ui *ui, const struct model *model, uint32_t process)
{
	return !ui->pid || !model_process(model, process) ||
	       model_process(model, process)->info.pid == ui->pid;
}

bool ui_shares_device(const struct ui *ui, unsigned device)
{
	vec_each(usage, &ui->present->usages)
		if (usage->device == device && !ui_is_of_focus(ui, ui->present, usage->process))
			return true;
	return false;
}

static bool focus_uses(const struct ui *ui, unsigned device)
{
	vec_each(usage, &ui->present->usages)
		if (usage->device == device && ui_is_of_focus(ui, ui->present, usage->process))
			return true;
	return false;
}

void ui_find_ledgers(struct ui *ui)
{
	size_t count = devices_in_order(ui->model, ui->devices);

	for (int i = 0; i < ui->device_count; i++)
		ledger_free(&ui->ledgers[i]);
	ui->device_count = ui->pid ? 0 : (int)count;
	if (!ui->pid)
		ledgers_compute(ui->ledgers, ui->devices, count, ui->model, &ui->upkeep.totals);
	for (size_t i = 0; ui->pid && i < count; i++) {
		if (!focus_uses(ui, ui->devices[i]))
			continue;
		ui->devices[ui->device_count] = ui->devices[i];
		ledger_compute(&ui->ledgers[ui->device_count++], ui->model, &ui->upkeep.totals,
			       (struct scope){ ui->devices[i], ui->pid });
	}
}

void ui_find_ledger_rows(const struct ui *ui, struct ledger_rows *rows, const struct model *model,
			 const struct ledger *ledger, bool in_full)
{
	const struct device *device = model_device(ui->present, ledger->device);
	bool is_shared = ui_shares_device(ui, ledger->device);
	struct usage usage;

	rows->all.count = 0;
	if (!device || !model_device(model, ledger->device))
		return;
	usage = report_usage(&(struct report){ ui->present, .pid = ui->pid }, ledger->device);
	(in_full ? ledger_pool_rows : ledger_rows)(rows, model, ledger, &usage);
	vec_each(row, &rows->all) {
		row->scope.pid = ui->pid;
		/* A module's peak is read off its curve, and curves are of the whole device. */
		if ((row->scope.by & SCOPE_MODULE) && row->peak != UNKNOWN)
			row->peak = is_shared ? UNKNOWN
					      : MAX(row->peak,
						    curve_between(device_curve(device, row->series),
								  0, UINT64_MAX)
							    .high);
	}
}

void ui_put_focus(struct buf *out, const struct ui *ui)
{
	const struct process *process = newest_with_pid(ui->present, ui->pid);

	if (process)
		prose_process(out, ui->present, process - ui->present->processes.items);
	else
		buf_printf(out, "pid %u", ui->pid);
}

bool ui_has_focus(const struct ui *ui)
{
	return ui->pid;
}

static bool has_several(const struct ui *ui)
{
	return ui->present->processes.count > 2;
}

/* In the order of the Processes view, with the whole job between the last and the first. */
static void step_process(struct ui *ui, int key)
{
	VEC(uint32_t) pids = { 0 };
	struct census census = { 0 };
	size_t at = 0;

	*vec_add(&pids) = 0;
	census_take(&census, ui_model_of_moment(ui), &ui->upkeep.totals, ui->present);
	vec_each(member, &census.members) {
		at = member->pid == ui->pid && !member->is_stranger ? pids.count : at;
		if (!member->is_stranger && member->pid &&
		    (!member->has_ended || member->pid == ui->pid))
			*vec_add(&pids) = member->pid;
	}
	ui_focus(ui, pids.items[(at + (key == '(' ? pids.count - 1 : 1)) % pids.count]);
	vec_free(&pids);
	census_free(&census);
}

static void widen(struct ui *ui, int key)
{
	(void)key;
	ui_focus(ui, 0);
}

const struct binding focus_bindings[] = {
	{ { ')', '(' },
	  "()",
	  NULL,
	  "keep every view to the previous or the next process",
	  step_process,
	  has_several },
	{ { 'a' }, "a", NULL, "show all processes again", widen, ui_has_focus },
	{ { 0 } },
};
