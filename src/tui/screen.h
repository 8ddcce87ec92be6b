/* The screen on a stream, and the list from which to pick a job. */
#ifndef MEMTOP_TUI_SCREEN_H
#define MEMTOP_TUI_SCREEN_H

#include "analysis/when.h"
#include "store/seeker.h"
#include "tui/canvas.h"
#include "tui/input.h"

struct screen_config {
	struct stream *stream; /* has a model already */
	int fd;		       /* the viewer's socket, or -1 for a recording */
	bool shows_recovered;
	struct seeker *seeker; /* a recording's, which the screen takes over; or NULL */
	struct when when;      /* where to start, which the model can resolve */
	uint32_t pid;	       /* the process to keep to, or 0 */
	struct node *node;     /* in place of the stream, the socket and the seeker; or NULL */
};

/* For running it inside another program, as a struct program whose context it is. */
struct screen *screen_new(const struct screen_config *config);
void screen_free(struct screen *screen); /* accepts NULL */
void screen_draw(void *context, struct canvas *canvas);
bool screen_handle(void *context, struct input input, const struct canvas *canvas);
bool screen_tick(void *context, bool *wants_redraw);
struct ui *screen_ui(const struct screen *screen);

/* Must follow each step of the config's node. Returns whether it should be drawn at once. */
bool screen_hear(struct screen *screen);

/* Each returns as loop_run() does. */
int screen_run(const struct screen_config *config);

/* *picked becomes an index into lines, or -1 if the user wants none. */
int picker_run(const char *headings, char *const *lines, size_t count, int *picked);

#endif
