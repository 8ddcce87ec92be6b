#include "tui/screen.h"

#include <stdio.h>

#include "nodes/node.h"
#include "store/source.h"
#include "tui/loop.h"
#include "tui/scout.h"
#include "tui/terminal.h"
#include "tui/views.h"

#define REFRESH_NS (240 * MILLISECOND)
#define IDLE_REFRESH_NS (490 * MILLISECOND)
/* A huge job is refreshed less often, so that keys find the screen free. */
#define COST_SHARE 8
#define IDLE_COST_SHARE 600
#define LONGEST_IDLE_GAP_NS (5 * SECOND)
/* A refresh that would be felt waits for a lull in the typing, but not for ever. */
#define FELT_NS (12 * MILLISECOND)
#define LULL_NS (700 * MILLISECOND)
#define JUST_AFTER_NS (60 * MILLISECOND)
#define USUAL_WAIT_NS (2 * SECOND)
#define LONGEST_WAIT_NS (4 * SECOND)
#define PREPARING_NS (8 * MILLISECOND) /* of each tick */
#define LARGE_MODEL 20000	       /* tallies and blocks */
#define READING_PATIENCE_NS (2 * MILLISECOND)

struct screen {
	const struct screen_config *config;
	struct ui *ui;
	struct scout *scout; /* NULL if there is no recording to read */
	bool is_connected;
	uint64_t keyframes, refreshed_ns, shown_time_ns, key_ns;
	uint64_t cost_ns, earlier_cost_ns; /* of the last two refreshes */
	bool is_refreshing;
	int64_t shown_events;
	uint32_t shown_failures, last_incident;
	struct whereabouts shown_whereabouts;
	struct buf trouble; /* with a node */
};

static const struct stream *stream_of(const struct screen *screen)
{
	return screen->config->node ? screen->config->node->stream : screen->config->stream;
}

static uint64_t count_models(const struct screen *screen)
{
	return screen->config->node ? screen->config->node->models
				    : screen->config->stream->keyframes_loaded;
}

static bool is_recording(const struct screen_config *config)
{
	return config->node ? config->node->errand == ERRAND_REPLAY : config->fd < 0;
}

/* A node that is out of reach still counts as running, since it may well come back. */
static const char *find_shortfall(struct screen *screen, enum feed feed)
{
	const struct node *node = screen->config->node;
	const char *trouble = node ? node_trouble(node, clock_now_ns()) : NULL;

	if (feed == FEED_BROKEN)
		return "The collector is gone, so this is the last that it told. The job may still "
		       "be running.";
	if (!trouble)
		return stream_shortfall(stream_of(screen), feed != FEED_RECORDING);
	screen->trouble.len = 0;
	buf_printf(&screen->trouble, "This is the last that came from %s: %s", node->name, trouble);
	return buf_text(&screen->trouble);
}

static void follow(struct screen *screen)
{
	const struct model *model = stream_of(screen)->model;
	enum feed feed = screen->is_connected ? FEED_LIVE : FEED_BROKEN;

	if (is_recording(screen->config))
		feed = FEED_RECORDING;
	else if (model->ended)
		feed = FEED_ENDED;
	if (screen->keyframes != count_models(screen))
		ui_take_keyframe(screen->ui, model);
	screen->keyframes = count_models(screen);
	screen->ui->shortfall = find_shortfall(screen, feed);
	ui_follow(screen->ui, feed, clock_now_ns());
}

static void grant_seek(struct screen *screen)
{
	struct ui *ui = screen->ui;

	if (ui->wishes.seek && screen->config->node)
		node_seek(screen->config->node, ui->cursor.asked_ns, ui->cursor.goal);
	else if (ui->wishes.seek && screen->scout)
		scout_ask(screen->scout, ui->cursor.asked_ns, ui->cursor.goal);
	else if (ui->wishes.seek)
		ui_arrive(ui, (struct finding){ ui->cursor.asked_ns,
						.why = xstrdup(SCOUT_HAS_NOTHING) });
	ui->wishes.seek = false;
}

/* Returns whether there was any. */
static bool read_log(struct screen *screen)
{
	const struct model *model = stream_of(screen)->model;
	struct node *node = screen->config->node;

	if (!node)
		return model->job.log_path &&
		       log_read(&screen->ui->log, model_string(model, model->job.log_path));
	if (!node->log.len)
		return false;
	log_feed(&screen->ui->log, node->log.data, node->log.len);
	buf_free(&node->log);
	return true;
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
	if (wishes.signal && screen->config->node) {
		if (!node_signal(screen->config->node, wishes.signal))
			ui_say(screen->ui,
			       "The node is out of reach, so memtop cannot stop the job.");
	} else if (wishes.signal && !source_ask_to_signal(screen->config->fd, wishes.signal)) {
		ui_say(screen->ui,
		       "The collector is gone, so memtop cannot stop the job. Use kill.");
	}
	return !wishes.leave;
}

void screen_draw(void *context, struct canvas *canvas)
{
	struct screen *screen = context;
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	screen->ui->now_ns = clock_now_ns();
	ui_update(screen->ui);
	grant_seek(screen);
	if (screen->scout)
		screen->ui->cursor.earliest_ns = scout_earliest_ns(screen->scout);
	ui_draw(screen->ui, canvas);
	if (!screen->is_refreshing)
		return;
	screen->is_refreshing = false;
	screen->earlier_cost_ns = screen->cost_ns;
	screen->cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

bool screen_handle(void *context, struct input input, const struct canvas *canvas)
{
	struct screen *screen = context;

	screen->key_ns = screen->ui->now_ns = clock_now_ns();
	ui_handle(screen->ui, input, canvas);
	return grant_wishes(screen);
}

/* If it can wait no longer, the time just after a key is the least likely to have another. */
static bool would_be_felt(const struct screen *screen, uint64_t now_ns)
{
	uint64_t since_key_ns = now_ns - screen->key_ns;

	return screen->cost_ns > FELT_NS && since_key_ns < LULL_NS &&
	       now_ns - screen->refreshed_ns <
		       (since_key_ns < JUST_AFTER_NS ? USUAL_WAIT_NS : LONGEST_WAIT_NS);
}

static bool is_refresh_due(const struct screen *screen, uint64_t now_ns)
{
	uint64_t gap_ns = MAX(REFRESH_NS, screen->cost_ns * COST_SHARE);
	uint64_t usual_ns = MIN(screen->cost_ns, screen->earlier_cost_ns);

	if (stream_of(screen)->model->events == screen->shown_events)
		gap_ns = MAX(gap_ns, CLAMP(usual_ns * IDLE_COST_SHARE, IDLE_REFRESH_NS,
					   LONGEST_IDLE_GAP_NS));
	return now_ns - screen->refreshed_ns >= gap_ns && !would_be_felt(screen, now_ns);
}

bool screen_tick(void *context, bool *wants_redraw)
{
	struct screen *screen = context;
	struct ui *ui = screen->ui;
	const struct model *model = stream_of(screen)->model;
	const struct view *dialog = ui->dialog;
	uint64_t now_ns = clock_now_ns();
	enum feed feed = ui->feed;

	ui_is_reading(ui, 0);
	if (is_refresh_due(screen, now_ns) ||
	    model->verdicts[VERDICT_FAILED] != screen->shown_failures) {
		bool has_moved = model->time_ns != screen->shown_time_ns;

		if (has_moved || feed == FEED_LIVE)
			follow(screen);
		*wants_redraw = (has_moved && !ui->paused.model) || feed != ui->feed ||
				dialog != ui->dialog;
		ui->has_moved |= screen->is_refreshing = *wants_redraw;
		if (!ui->paused.model)
			*wants_redraw |= read_log(screen);
		screen->refreshed_ns = now_ns;
		screen->shown_time_ns = model->time_ns;
		screen->shown_events = model->events;
		screen->shown_failures = model->verdicts[VERDICT_FAILED];
	}
	if (suspects_have_news(&ui->suspects) &&
	    (ui->suspects.is_judging || !would_be_felt(screen, now_ns)))
		*wants_redraw = ui->has_moved = true;
	/* Once more after each has run out, to take it off. */
	*wants_redraw |= ui->cursor.is_waiting || ui->now_ns < ui->flash_until_ns ||
			 (ui->now_ns < ui->message_until_ns && now_ns >= ui->message_until_ns);
	if (!*wants_redraw)
		ui_prepare_keys(ui, now_ns + PREPARING_NS);
	return grant_wishes(screen);
}

static void notice_records(struct screen *screen)
{
	uint32_t last;

	if (screen->keyframes != count_models(screen))
		follow(screen);
	/* Rows name incidents by number, and an old one may just have been dropped. */
	last = model_incident_count(stream_of(screen)->model);
	screen->ui->has_moved |= last != screen->last_incident;
	screen->last_incident = last;
}

static bool read_stream(void *context, int fd)
{
	struct screen *screen = context;

	/* The socket stays readable, so this is asked again as soon as keys have had their turn. */
	if (ui_is_reading(screen->ui, READING_PATIENCE_NS))
		return true;
	screen->is_connected = source_pump(fd, screen->config->stream) == PUMP_OPEN;
	notice_records(screen);
	return screen->is_connected;
}

bool screen_hear(struct screen *screen)
{
	struct node *node = screen->config->node;
	struct node_answer answer = node->answer;
	struct ui *ui = screen->ui;
	struct whereabouts *where = &ui->whereabouts;
	bool has_changed, is_replaced = screen->keyframes != count_models(screen);

	ui->now_ns = clock_now_ns();
	where->node = node->name;
	snprintf(where->trouble, sizeof(where->trouble), "%s",
		 node_trouble(node, ui->now_ns) ? node_state_words(node, ui->now_ns).text : "");
	has_changed = strcmp(where->trouble, screen->shown_whereabouts.trouble) != 0 ||
		      strcmp(where->alert, screen->shown_whereabouts.alert) != 0;
	screen->shown_whereabouts = *where;
	notice_records(screen);
	if (has_changed)
		follow(screen);
	ui->cursor.earliest_ns = node->earliest_ns;
	node->answer = (struct node_answer){ 0 };
	if (answer.is_there)
		ui_arrive(ui, (struct finding){ answer.time_ns, answer.model, answer.why,
						answer.is_approximate });
	return has_changed || is_replaced || answer.is_there;
}

struct ui *screen_ui(const struct screen *screen)
{
	return screen->ui;
}

struct screen *screen_new(const struct screen_config *config)
{
	struct screen *screen = xcalloc(1, sizeof(*screen));
	const struct model *model;

	alloc_prefer_huge_pages();
	*screen = (struct screen){ config, .is_connected = true };
	model = stream_of(screen)->model;
	screen->ui = ui_new(model, is_recording(config) ? FEED_RECORDING : FEED_LIVE,
			    config->shows_recovered);
	screen->keyframes = count_models(screen);
	/* A node's link must be read at all times, and that changes its model. */
	screen->ui->aide.least_size = config->node ? 0 : LARGE_MODEL;
	if (!config->node && (config->seeker || model->job.recording_path))
		screen->scout =
			scout_new(config->seeker, model_string(model, model->job.recording_path));
	follow(screen);
	ui_focus(screen->ui, config->pid);
	if (config->when.kind != WHEN_NOW || config->pid)
		screen->ui->dialog = NULL; /* the user has said what they came for */
	free(ui_go_to(screen->ui, config->when));
	read_log(screen);
	return screen;
}

void screen_free(struct screen *screen)
{
	if (!screen)
		return;
	scout_free(screen->scout);
	ui_free(screen->ui);
	buf_free(&screen->trouble);
	free(screen);
}

int screen_run(const struct screen_config *config)
{
	struct screen *screen = screen_new(config);
	struct program program = { screen,
				   screen_draw,
				   screen_handle,
				   screen_tick,
				   config->fd < 0 ? NULL : read_stream,
				   config->fd };
	int ending;

	if (screen->scout) {
		program.take_answer = take_answer;
		program.answer_fd = scout_fd(screen->scout);
	}
	ending = loop_run(&program);
	screen_free(screen);
	return ending;
}
