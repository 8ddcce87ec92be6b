#include "tui/loop.h"

#include <event2/event.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "tui/busy.h"
#include "tui/terminal.h"

#define TICK_MS 125

static const int handled_signals[] = {
	SIGWINCH, SIGTSTP, SIGCONT, SIGINT, SIGTERM, SIGHUP, SIGQUIT
};

struct loop {
	const struct program *program;
	struct event_base *base;
	struct event *readable;
	struct canvas canvas;
	int ending;
	struct busy *busy;
	bool owes_picture; /* for a key */
	bool is_over;
};

static void end(struct loop *loop, int ending)
{
	loop->ending = ending;
	loop->is_over = true;
	event_base_loopbreak(loop->base);
}

static void draw(struct loop *loop)
{
	terminal_prepare(&loop->canvas);
	busy_begin(loop->busy, loop->owes_picture);
	loop->program->draw(loop->program->context, &loop->canvas);
	busy_end(loop->busy);
}

static void redraw(struct loop *loop)
{
	if (loop->is_over)
		return;
	draw(loop);
	terminal_show(&loop->canvas);
	loop->owes_picture = false;
}

static void handle(struct loop *loop, struct input input)
{
	loop->owes_picture = true;
	if (input.key == PRESS_REDRAW) {
		terminal_reset();
		return;
	}
	busy_begin(loop->busy, true);
	if (input.key && !loop->program->handle(loop->program->context, input, &loop->canvas))
		end(loop, 0);
	busy_end(loop->busy);
}

/* Keys that came together are drawn one by one, since each acts on the last picture, but sent once.
 */
static void on_keys(evutil_socket_t fd, short what, void *argument)
{
	struct pollfd state = { .fd = fd, .events = POLLIN };
	struct loop *loop = argument;
	struct input input;

	(void)what;
	/* A lost terminal stays readable for ever, and with SIGHUP ignored nothing else says so. */
	if (poll(&state, 1, 0) > 0 && (state.revents & (POLLHUP | POLLERR | POLLNVAL))) {
		end(loop, SIGHUP);
		return;
	}
	for (bool is_first = true; !loop->is_over && terminal_read(&input); is_first = false) {
		if (!is_first)
			draw(loop);
		handle(loop, input);
	}
	redraw(loop);
}

static void on_signal(evutil_socket_t number, short what, void *argument)
{
	struct loop *loop = argument;

	(void)what;
	if (number == SIGTSTP)
		terminal_suspend();
	else if (number == SIGWINCH || number == SIGCONT)
		terminal_reset();
	else if (number == SIGINT)
		handle(loop, (struct input){ PRESS_INTERRUPT });
	else
		end(loop, number);
	redraw(loop);
}

static void on_tick(evutil_socket_t fd, short what, void *argument)
{
	struct loop *loop = argument;
	bool wants_redraw = false;

	(void)fd;
	(void)what;
	busy_begin(loop->busy, false);
	if (!loop->program->tick(loop->program->context, &wants_redraw))
		end(loop, 0);
	busy_end(loop->busy);
	if (wants_redraw)
		redraw(loop);
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
	struct loop *loop = argument;

	(void)what;
	busy_begin(loop->busy, false);
	if (!loop->program->read(loop->program->context, fd))
		event_del(loop->readable);
	busy_end(loop->busy);
}

static void on_answer(evutil_socket_t fd, short what, void *argument)
{
	struct loop *loop = argument;

	(void)fd;
	(void)what;
	busy_begin(loop->busy, false);
	loop->program->take_answer(loop->program->context);
	busy_end(loop->busy);
	redraw(loop);
}

static struct event *watch(struct loop *loop, int fd, short what, event_callback_fn callback)
{
	struct event *event = xcheck(event_new(loop->base, fd, what | EV_PERSIST, callback, loop));

	event_add(event, what ? NULL : &(struct timeval){ .tv_usec = TICK_MS * 1000L });
	return event;
}

int loop_run(const struct program *program)
{
	struct loop loop = { program, xcheck(event_base_new()) };
	VEC(struct event *) events = { 0 };

	/* Before curses starts, or it would put in handlers of its own. */
	for (size_t i = 0; i < ARRAY_LEN(handled_signals); i++)
		*vec_add(&events) = watch(&loop, handled_signals[i], EV_SIGNAL, on_signal);
	*vec_add(&events) = watch(&loop, STDIN_FILENO, EV_READ, on_keys);
	if (program->tick)
		*vec_add(&events) = watch(&loop, -1, 0, on_tick);
	if (program->read)
		*vec_add(&events) = loop.readable = watch(&loop, program->fd, EV_READ, on_readable);
	if (program->take_answer)
		*vec_add(&events) = watch(&loop, program->answer_fd, EV_READ, on_answer);
	if (terminal_open()) {
		terminal_reset();
		redraw(&loop);
		loop.busy = busy_new(STDIN_FILENO, terminal_say_busy);
		event_base_dispatch(loop.base);
		busy_free(loop.busy);
		terminal_close();
	} else {
		loop.ending = -1;
	}
	vec_each(event, &events)
		event_free(*event);
	vec_free(&events);
	event_base_free(loop.base);
	canvas_free(&loop.canvas);
	return loop.ending;
}
