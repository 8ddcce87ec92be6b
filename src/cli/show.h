/* Runs the screen, and says afterwards what the user would otherwise lose with it. */
#ifndef MEMTOP_CLI_SHOW_H
#define MEMTOP_CLI_SHOW_H

#include <stdbool.h>

#include "tui/screen.h"

/* Complains and returns false if the screen cannot be shown here. */
bool show_check_terminal(void);

/* What cannot be shown is refused before the screen comes up. GO_ON, or the exit status. */
int show_check_choices(const struct screen_config *config);

/* Takes over a viewer's socket. With is_own, a job that has ended gives its exit status. */
int show_job(int fd, bool shows_recovered, bool is_own);

/* The same for a job of another launch, with the config's choices of OOMs, instant and process. */
int show_attached(int fd, struct screen_config config);

/* Takes over the config's stream and seeker. */
int show_recording(struct screen_config config);

/* The exit status for what a screen or the picker returned, or GO_ON if the user ended it. */
int status_of_ending(int ending);

#endif
