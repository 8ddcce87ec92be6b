#include "tui/screen.h"

#include "store/source.h"
#include "tui/loop.h"
#include "tui/scout.h"
#include "tui/terminal.h"
#include "tui/ui.h"

#define REFRESH_NS (240 * MILLISECOND)
#define IDLE_REFRESH_NS (490 * MILLISECOND)
#define COST_SHARE 8 /* a huge job is refreshed less often, so that keys find the screen free */

struct screen {
	const struct screen_config *config;
	struct ui *ui;
	struct scout *scout; /* NULL if there is no recording to read */
	bool is_connected;
	uint64_t keyframes, refreshed_ns, cost_ns, shown_time_ns;
	int64_t shown_events;
	uint32_t shown_failures, last_incident;
};

static void follow(struct screen *screen)
{
	const struct stream *stream = screen->config->stream;
	enum feed feed = screen->is_connected ? FEED_LIVE : FEED_BROKEN;

	if (screen->config->fd < 0)
		feed = FEED_RECORDING;
	else if (stream->model->ended)
		feed = FEED_ENDED;
	if (screen->keyframes != stream->keyframes_loaded)
		ui_take_keyframe(screen->ui, stream->model);
	screen->keyframes = stream->keyframes_loaded;
	screen->ui->shortfall = feed == FEED_BROKEN
					? "The collector is gone, so this is the last that it "
					  "told. The job may still be running."
					: stream_shortfall(stream, feed != FEED_RECORDING);
	ui_follow(screen->ui, feed, clock_now_ns());
}

static void grant_seek(struct screen *screen)
{
	struct ui *ui = screen->ui;

	if (ui->wishes.seek && screen->scout)
		scout_ask(screen->scout, ui->cursor.asked_ns, ui->cursor.goal);
	else if (ui->wishes.seek)
		ui_arrive(ui, (struct finding){
				      ui->cursor.asked_ns,
				      .why = xstrdup("this job has no recording to read. Start it "
						     "with -o FILE, or a --keep above 0.") });
	ui->wishes.seek = false;
}

static void take_answer(void *context)
{
	struct screen *screen = context;
	struct finding finding;

	screen->ui->now_ns = clock_now_ns();
	if (scout_take(screen->scout, &finding))
		ui_arrive(screen->ui, finding);
}

/* False if it is time to leave. */
static bool grant_wishes(struct screen *screen)
{
	struct wishes wishes = screen->ui->wishes;

	screen->ui->wishes = (struct wishes){ .seek = wishes.seek };
	if (wishes.ring)
		terminal_ring();
	if (wishes.signal && !source_ask_to_signal(screen->config->fd, wishes.signal))
		ui_say(screen->ui,
		       "The collector is gone, so memtop cannot stop the job. Use kill.");
	return !wishes.leave;
}

static void draw(void *context, struct canvas *canvas)
{
	struct screen *screen = context;
	uint64_t start_ns = screen->ui->now_ns = clock_now_ns();
	bool updates = screen->ui->is_stale || screen->ui->has_moved;

	ui_update(screen->ui);
	grant_seek(screen);
	if (screen->scout)
		screen->ui->cursor.earliest_ns = scout_earliest_ns(screen->scout);
	ui_draw(screen->ui, canvas);
	if (updates)
		screen->cost_ns = clock_now_ns() - start_ns;
}

static bool handle(void *context, struct input input, const struct canvas *canvas)
{
	struct screen *screen = context;

	screen->ui->now_ns = clock_now_ns();
	ui_handle(screen->ui, input, canvas);
	return grant_wishes(screen);
}

static bool tick(void *context, bool *wants_redraw)
{
	struct screen *screen = context;
	struct ui *ui = screen->ui;
	const struct model *model = screen->config->stream->model;
	const struct view *dialog = ui->dialog;
	uint64_t now_ns = clock_now_ns(),
		 gap_ns = model->events == screen->shown_events ? IDLE_REFRESH_NS : REFRESH_NS;
	enum feed feed = ui->feed;

	if (now_ns - screen->refreshed_ns >= MAX(gap_ns, screen->cost_ns * COST_SHARE) ||
	    model->verdicts[VERDICT_FAILED] != screen->shown_failures) {
		bool has_moved = model->time_ns != screen->shown_time_ns;

		if (has_moved || feed == FEED_LIVE)
			follow(screen);
		*wants_redraw =
			(has_moved && !ui->paused) || feed != ui->feed || dialog != ui->dialog;
		ui->has_moved |= *wants_redraw;
		if (model->job.log_path && !ui->paused)
			*wants_redraw |=
				log_read(&ui->log, model_string(model, model->job.log_path));
		screen->refreshed_ns = now_ns;
		screen->shown_time_ns = model->time_ns;
		screen->shown_events = model->events;
		screen->shown_failures = model->verdicts[VERDICT_FAILED];
	}
	/* Once more after each has run out, to take it off. */
	*wants_redraw |= ui->cursor.is_waiting || ui->now_ns < ui->flash_until_ns ||
			 (ui->now_ns < ui->message_until_ns && now_ns >= ui->message_until_ns);
	return grant_wishes(screen);
}

static bool read_stream(void *context, int fd)
{
	struct screen *screen = context;
	const struct model *model;
	uint32_t last;

	screen->is_connected = source_pump(fd, screen->config->stream) == PUMP_OPEN;
	model = screen->config->stream->model;
	if (screen->keyframes != screen->config->stream->keyframes_loaded)
		follow(screen);
	/* Rows name incidents by number, and an old one may just have been dropped. */
	last = model_incident_count(model);
	screen->ui->has_moved |= last != screen->last_incident;
	screen->last_incident = last;
	return screen->is_connected;
}

int screen_run(const struct screen_config *config)
{
	const struct model *model = config->stream->model;
	struct screen screen = { config, .is_connected = true };
	struct program program = {
		&screen, draw, handle, tick, config->fd < 0 ? NULL : read_stream, config->fd
	};
	int ending;

	screen.ui =
		ui_new(model, config->fd < 0 ? FEED_RECORDING : FEED_LIVE, config->shows_recovered);
	screen.keyframes = config->stream->keyframes_loaded;
	if (config->seeker || model->job.recording_path)
		screen.scout =
			scout_new(config->seeker, model_string(model, model->job.recording_path));
	if (screen.scout) {
		program.take_answer = take_answer;
		program.answer_fd = scout_fd(screen.scout);
	}
	follow(&screen);
	ui_focus(screen.ui, config->pid);
	if (config->when.kind != WHEN_NOW || config->pid)
		screen.ui->dialog = NULL; /* the user has said what they came for */
	free(ui_go_to(screen.ui, config->when));
	if (model->job.log_path)
		log_read(&screen.ui->log, model_string(model, model->job.log_path));
	ending = loop_run(&program);
	scout_free(screen.scout);
	ui_free(screen.ui);
	return ending;
}
