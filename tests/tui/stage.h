/* The screen on a canvas, over a job that a test acts out. */
#ifndef MEMTOP_TESTS_STAGE_H
#define MEMTOP_TESTS_STAGE_H

#include "../unit/job.h"

#include <locale.h>
#include <regex.h>
#include <wchar.h>

#include "store/model_copy.h"
#include "tui/views.h"
#include "util/text.h"

#define BASE 0x100000000000

static struct ui *ui;
static struct canvas canvas;
static struct buf shown;
static int columns = 120, rows = 40;

static inline void assert_safe(void)
{
	for (size_t i = 0; i < canvas.cells.count; i++) {
		uint32_t character = canvas.cells.items[i].character;
		bool has_right_half =
			(i + 1) % canvas.width && !canvas.cells.items[i + 1].character;

		if (character &&
		    (text_is_control(character) || (canvas.is_ascii && character > 0x7e) ||
		     wcwidth((wchar_t)character) != 1 + has_right_half))
			fail_msg("U+%04X at cell %zu of %dx%d", character, i, canvas.width,
				 canvas.height);
	}
}

static inline void draw(int width, int height)
{
	canvas_resize(&canvas, width, height);
	ui_draw(ui, &canvas);
	assert_safe();
}

static inline const char *screen(void)
{
	draw(columns, rows);
	shown.len = 0;
	canvas_put_text(&shown, &canvas);
	return buf_text(&shown);
}

static inline void assert_shows(const char *text)
{
	if (!strstr(screen(), text))
		fail_msg("no \"%s\" in\n%s", text, buf_text(&shown));
}

static inline void assert_lacks(const char *text)
{
	if (strstr(screen(), text))
		fail_msg("\"%s\" in\n%s", text, buf_text(&shown));
}

static inline void press(const char *keys)
{
	for (; *keys; keys++) {
		screen();
		ui_handle(ui, (struct input){ *keys }, &canvas);
	}
}

static inline void catch_up(void)
{
	ui_follow(ui, job.model->ended ? FEED_ENDED : FEED_LIVE, ui->now_ns);
	ui->has_moved = true;
}

static inline void open_screen(void)
{
	if (ui)
		ui_free(ui);
	canvas.is_ascii = false;
	ui = ui_new(job.model, FEED_LIVE, false);
}

static inline int close_screen(void **state)
{
	ui_free(ui);
	ui = NULL;
	columns = 120;
	rows = 40;
	return job_teardown(state);
}

static inline void hold(uint32_t stack, int64_t bytes)
{
	static uint64_t addr = BASE;

	job.stack = stack;
	job_tensor(addr += 64 * GIB, bytes, bytes);
}

static inline void fail_at_unseen(uint32_t stack, int64_t bytes)
{
	job.stack = stack;
	job_malloc_fails(bytes);
	job_wait(2 * SECOND);
}

static inline void fail_at(uint32_t stack, int64_t bytes)
{
	fail_at_unseen(stack, bytes);
	catch_up();
}

static inline void end_job(int code)
{
	job_end_process();
	job_record((struct record){ RECORD_JOB_EXIT, .exit = { code } });
	job_event(RECORD_END, (struct event){ 0 });
	catch_up();
}

static inline void assert_line(const char *pattern)
{
	regex_t regex;

	assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0);
	if (regexec(&regex, screen(), 0, NULL, 0) != 0)
		fail_msg("no /%s/ in\n%s", pattern, buf_text(&shown));
	regfree(&regex);
}

/* What follows is of a new process. */
static inline void become(uint32_t id, uint32_t pid, int rank, const char *command)
{
	job.process = id;
	job_record((struct record){ RECORD_PROCESS, id,
				    .process = { pid, rank, job_string(command) } });
}

static inline void mark(enum mark_kind kind, const char *name)
{
	uint32_t process = job.process;

	job.process = kind == MARK_PAUSE || kind == MARK_RESUME ? 0 : process;
	job_event(RECORD_MARK,
		  (struct event){ .stack = name ? job_string(name) : 0, .module = kind });
	job.process = process;
}

static inline void begin_phase(uint64_t id, const char *name, int step)
{
	job_event(RECORD_PHASE_BEGIN,
		  (struct event){ .addr = id, .aux = step, .stack = job_string(name) });
}

static inline void end_phase(uint64_t id)
{
	job_event(RECORD_PHASE_END, (struct event){ .addr = id });
}

static inline void plant_stranger(uint32_t pid, const char *command, int64_t bytes)
{
	job_event(RECORD_STRANGER,
		  (struct event){ .addr = pid, .size = bytes, .stack = job_string(command) });
	job_event(RECORD_OTHERS, (struct event){ .size = bytes, .aux = 1 });
}

/* Plays the recording's part: the model, or with NULL a refusal, answers the screen's question. */
static inline void answer_with(const struct model *model)
{
	struct finding finding;

	screen();
	assert_true(ui->wishes.seek);
	ui->wishes.seek = false;
	finding = (struct finding){ ui->cursor.asked_ns, model ? copy_of_model(model) : NULL,
				    model ? NULL : xstrdup("that instant is not kept.") };
	if (finding.model)
		finding.model->time_ns = finding.time_ns;
	ui_arrive(ui, finding);
}

#define ui_test(name) cmocka_unit_test_setup_teardown(name, job_setup, close_screen)

#endif
