/* A chart's area, for the two files that draw on it. */
#ifndef MEMTOP_TUI_FIELD_H
#define MEMTOP_TUI_FIELD_H

#include "tui/chart.h"

/* The area inside the axes, as dots. */
struct field {
	struct canvas *canvas;
	struct rect rect;
	int across, down; /* dots in a cell */
	int64_t top;	  /* the value at its upper edge */
	int64_t start_ns; /* of its first column; before the job began if negative */
	uint64_t step_ns; /* for one column of dots */
	uint64_t end_ns;
};

/* -1 if it is outside. */
int x_of_time(const struct field *field, uint64_t time_ns);

/* How many of a field's rows the timeline takes. */
int lanes_wanted(const struct chart *chart, int height);

/* OOMs and the cursor over the curves, and the timeline in the rows of `lanes`, axis included. */
void draw_timeline(const struct field *field, const struct chart *chart, struct rect lanes);

#endif
