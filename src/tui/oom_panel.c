/* The panel that comes up by itself when memory runs out. */
#include "tui/views.h"

#define FLASH_NS (3 * SECOND)
#define MAX_QUIET_STACKS 4096
#define QUIET_NS (60 * SECOND)

static bool was_announced(const struct ui *ui, uint32_t number)
{
	vec_each(known, &ui->announced)
		if (*known == number)
			return true;
	return false;
}

void oom_panel_show(struct ui *ui, const struct incident *incident)
{
	ui->incident = incident->number;
	ui->shows_findings &= ui->dialog == &oom_panel;
	ui->dialog = &oom_panel;
}

/* A server that keeps failing in the same places must not take the screen each time. */
static bool is_news(struct ui *ui, const struct incident *incident)
{
	struct prints own = { 0 }, *prints = ui->paused.model ? &own : &ui->present_prints;
	uint64_t print = print_of_frames(prints, &ui->source->defs, incident->first.stack);
	struct quiet_stack *quiet;
	bool was_quiet;

	prints_free(&own);
	if (ui->quiet_stacks.count >= MAX_QUIET_STACKS)
		table_clear(&ui->quiet_stacks);
	quiet = table_add(&ui->quiet_stacks, print + 2 * incident->verdict, NULL);
	was_quiet = ui->now_ns < quiet->until_ns;
	quiet->until_ns = ui->now_ns + QUIET_NS;
	return !was_quiet;
}

static const struct incident *find_news(struct ui *ui)
{
	const struct incident *newest = NULL, *shown = model_incident(ui->source, ui->incident);

	vec_each(incident, &ui->source->incidents) {
		if (!incident_is_alarming(incident, ui->shows_recovered) ||
		    was_announced(ui, incident->number))
			continue;
		if (ui->announced.count >= 2 * MAX_INCIDENTS)
			vec_remove(&ui->announced, 0);
		*vec_add(&ui->announced) = incident->number;
		newest = is_news(ui, incident) ? incident : newest;
	}
	/* One that is being read stays, unless it was cured and this one was not. */
	if (newest && ui->dialog == &oom_panel && shown && shown->verdict >= newest->verdict)
		return NULL;
	return newest;
}

void oom_panel_announce(struct ui *ui, bool has_just_ended)
{
	const struct incident *news = find_news(ui), *last = last_failed_incident(ui->source);

	/* The one that the job died of is never passed over. */
	if (has_just_ended && ui->source->exit.code != 0 && last && last->number > ui->incident)
		news = last;
	if (!news || ui->was_told_to_stop || ui_is_quitting(ui))
		return;
	if (ui->paused.model)
		ui_set_paused(ui, false);
	oom_panel_show(ui, news);
	ui->flash_until_ns = ui->feed == FEED_RECORDING ? 0 : ui->now_ns + FLASH_NS;
	ui->wishes.ring = ui->flash_until_ns;
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	const struct incident *incident = model_incident(ui->model, ui->incident);

	(void)page;
	if (incident)
		draw_incident(ui, canvas, rect, incident, true);
	else
		ui->dialog = NULL; /* newer ones have pushed it off the list */
}

static void dismiss(struct ui *ui, int key)
{
	ui->dialog = NULL;
	act_switch_tab(ui, key);
}

void explore_incident(struct ui *ui, uint32_t number)
{
	const struct incident *incident = model_incident(ui->present, number);

	dismiss(ui, 0);
	if (!incident)
		return;
	ui->device = incident->first.device;
	ui->device_was_chosen = true;
	ui->all_devices = false;
	ui->map.pid = 0;
	ui->tabs[TAB_STACKS].scope.by = 0;
	if (!ui_is_of_focus(ui, ui->present, incident->first.process))
		ui_focus(ui, 0);
	ui_switch(ui, TAB_STACKS);
	ui->filter.text.len = 0; /* or it might hide the very holder that is to blame */
	ui_look_at(ui, (struct when){ WHEN_OOM, .number = number });
}

static void explore(struct ui *ui, int key)
{
	const struct incident *incident = model_incident(ui->present, ui->incident);

	explore_incident(ui, ui->incident);
	if (key == 'm')
		ui_switch(ui, TAB_MAP);
	if (key != 's' || !incident)
		return;
	ui_update(ui);
	open_frames(ui, incident->first.stack, "the request");
}

void act_toggle_findings(struct ui *ui, int key)
{
	(void)key;
	ui->shows_findings = !ui->shows_findings;
}

static bool has_stack(const struct ui *ui)
{
	const struct incident *incident = model_incident(ui->present, ui->incident);

	return incident && !incident_is_kill(incident);
}

static bool has_pool(const struct ui *ui)
{
	const struct incident *incident = model_incident(ui->present, ui->incident);

	return incident && incident->evidence.first.pool != SOURCE_DRIVER;
}

static bool has_others(const struct ui *ui)
{
	return ui->present->incidents.count > 1;
}

static void step(struct ui *ui, int key)
{
	const struct incident *all = ui->present->incidents.items,
			      *shown = model_incident(ui->present, ui->incident);
	size_t count = ui->present->incidents.count, at = shown ? (size_t)(shown - all) : 0;

	ui->flash_until_ns = MIN(ui->flash_until_ns, ui->now_ns);
	oom_panel_show(ui, &all[(at + (key == 'n' || key == PRESS_RIGHT ? 1 : count - 1)) % count]);
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER }, "enter", "explore", "see Stacks and Pools as they were then", explore },
	{ { 'd' },
	  "d",
	  "details",
	  "all the findings, and the largest and newest blocks",
	  act_toggle_findings },
	{ { 's' }, "s", "stack", "open the request's whole stack", explore, has_stack },
	{ { 'm' }, "m", "map", "see the pool's segments and gaps as they were", explore, has_pool },
	{ { 'w' }, "w", "save", "save its report in the current directory", act_save_report },
	{ { 'n', 'N', PRESS_RIGHT, PRESS_LEFT },
	  "n",
	  "next",
	  "go to the next incident; N goes back",
	  step,
	  has_others },
	{ { PRESS_ESCAPE, PRESS_BACKSPACE, TAB_KEYS }, "esc", "close", "close the panel", dismiss },
	{ { 'q', PRESS_INTERRUPT }, "q", "quit", NULL, act_quit },
	{ { 0 } },
};

const struct view oom_panel = { "OOM panel", NULL, draw, NULL, { bindings }, .spans_run = true };
