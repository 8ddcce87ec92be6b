/* Curves over time, in braille or in ASCII. */
#ifndef MEMTOP_TUI_CHART_H
#define MEMTOP_TUI_CHART_H

#include "tui/landmarks.h"
#include "util/format.h"

/* They differ in shape as well as in colour. */
enum stroke {
	STROKE_AREA,
	STROKE_DOTTED,
	STROKE_LINE,
	STROKE_DASHED
};

struct plot {
	const char *name;
	uint32_t series; /* the name of one of the device's curves */
	enum ink ink;
	enum stroke stroke;
};

/* The stretch of time that is shown. */
struct window {
	uint64_t end_ns, span_ns;
	bool is_live; /* its end is now, and it moves */
};

struct chart {
	const char *title; /* NULL for the device's name */
	struct plot plots[MAIN_SERIES_COUNT + 1];
	int plot_count;
	struct window window;
	int64_t capacity; /* or UNKNOWN */
	const struct model *model;
	unsigned device;
	const struct landmarks *landmarks; /* or NULL */
	bool has_cursor;
	uint64_t cursor_ns;		       /* the moment that the lists show */
	uint64_t picked_from_ns, picked_to_ns; /* a stretch to highlight, if they differ */
	/* Old stretches of a curve are coarse, but the device as it was then has them finely. */
	const struct device *earlier; /* or NULL */
	uint64_t earlier_ns;
	struct figure warning; /* beside the title */
	bool is_of_all;	       /* though the views keep to one process */
	bool wants_all_lanes;
	bool is_selected;
	bool reaches_capacity; /* however little is used, so that charts can be compared */
};

/* The three main series of a device. */
struct chart chart_of_device(const struct model *model, const struct device *device,
			     struct window window);

/* In a box, with axes and a legend as far as there is room. */
void chart_draw(struct canvas *canvas, struct rect rect, const struct chart *chart);

/* One row of bars, one for the maximum of each stretch. Zero is blank. */
void sparkline_of_curve(struct pen *pen, unsigned ink, const struct chart *chart, uint32_t series);
void sparkline(struct pen *pen, unsigned ink, const float *values, int count);

/* The spans that zooming steps through. Past either end it gives that end. */
uint64_t zoom_span_ns(int level);

/* The first level that holds duration_ns. */
int zoom_level_for(uint64_t duration_ns);

#endif
