/* Runs something on the terminal: its keys, signals and clock, on libevent. */
#ifndef MEMTOP_TUI_LOOP_H
#define MEMTOP_TUI_LOOP_H

#include "tui/canvas.h"
#include "tui/input.h"

struct program {
	void *context;
	void (*draw)(void *context, struct canvas *canvas);
	/* False to end. The canvas is the one last drawn. */
	bool (*handle)(void *context, struct input input, const struct canvas *canvas);
	/* Both may be NULL. tick ends the loop with false, and read the watching of fd. */
	bool (*tick)(void *context, bool *wants_redraw);
	bool (*read)(void *context, int fd);
	int fd;
	/* May be NULL. Called, and followed by a redraw, when answer_fd is readable. */
	void (*take_answer)(void *context);
	int answer_fd;
};

/* Returns 0, the signal that ended it (SIGHUP when the terminal is gone), or -1 for no terminal. */
int loop_run(const struct program *program);

#endif
