/* Curves over time, in braille or in ASCII. */
#ifndef MEMTOP_TUI_CHART_H
#define MEMTOP_TUI_CHART_H

#include "model/model.h"
#include "tui/canvas.h"

/* They differ in shape as well as in colour. */
enum stroke {
	STROKE_AREA,
	STROKE_DOTTED,
	STROKE_LINE
};

struct plot {
	const char *name;
	const struct curve *curve; /* NULL is zero */
	enum ink ink;
	enum stroke stroke;
};

/* The stretch of time that is shown. */
struct window {
	uint64_t end_ns, span_ns;
	bool is_live; /* its end is now, and it moves */
};

struct chart {
	const char *title;
	struct plot plots[MAIN_SERIES_COUNT];
	int plot_count;
	struct window window;
	int64_t capacity;	   /* or UNKNOWN */
	uint64_t cursor_ns;	   /* the moment that the lists show, or 0 */
	const struct model *model; /* for the OOMs of... */
	unsigned device;	   /* ...this device */
	bool is_selected;
	bool reaches_capacity; /* however little is used, so that charts can be compared */
};

/* The three main series of a device. */
struct chart chart_of_device(const struct model *model, const struct device *device,
			     struct window window);

/* In a box, with axes and a legend as far as there is room. */
void chart_draw(struct canvas *canvas, struct rect rect, const struct chart *chart);

/* One row of bars, one for the maximum of each stretch. Zero is blank. */
void sparkline_of_curve(struct pen *pen, unsigned ink, const struct curve *curve,
			struct window window);
void sparkline(struct pen *pen, unsigned ink, const float *values, int count);

/* The spans that zooming steps through. Past either end it gives that end. */
uint64_t zoom_span_ns(int level);

/* The first level that holds duration_ns. */
int zoom_level_for(uint64_t duration_ns);

#endif
