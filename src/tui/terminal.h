/* The one file that knows curses. The terminal is restored on every way out, crashes included. */
#ifndef MEMTOP_TUI_TERMINAL_H
#define MEMTOP_TUI_TERMINAL_H

#include "tui/canvas.h"
#include "tui/input.h"

/* Whether $TERM names a terminal that can show a screen. Changes nothing. */
bool terminal_is_usable(void);

bool terminal_open(void);
void terminal_close(void);

/* Hands the terminal back, stops this process, and takes it again on being continued. */
void terminal_suspend(void);

/* Takes up the window's present size, and paints all of it at the next show. */
void terminal_reset(void);

/* Makes the canvas a blank one of the terminal's size and kind. */
void terminal_prepare(struct canvas *canvas);

/* Sends what differs from the last time. */
void terminal_show(const struct canvas *canvas);

/* False when no key is waiting. */
bool terminal_read(struct input *input);

/* From another thread, while this one calls none of the above: over the last picture's corner. */
void terminal_say_busy(void);

void terminal_ring(void);

#endif
