/* A bar for each device. Its parts differ in height as well as in colour. */
#include <stdio.h>

#include "model/names.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define NAME_WIDTH 8
#define FORECAST_WIDTH 18
#define PART_COUNT 5

struct reading {
	int64_t parts[PART_COUNT]; /* used, cached, the driver's other bytes, strangers, unexplained
				    */
	int64_t figures[2];
	const char *names[2]; /* NULL for a figure that says nothing */
	unsigned inks[2];
	int64_t taken;
};

static struct reading read_host(const struct model *model, const struct ledger *ledger,
				int64_t taken)
{
	int64_t used = ledger->pools.used, pinned = ledger->sources[SOURCE_PINNED].used;
	/* A mapping may be far larger than the host, and take none of it. */
	int64_t drawn = model_has_heap(model) ? MIN(used, MAX(ledger->rss, 0)) : used;
	int64_t job = MAX(ledger->rss - ledger->resident[RESIDENT_REPEATED], drawn);

	return (struct reading){
		{ drawn, pinned, job - drawn, 0, MAX(taken, 0) - job - pinned },
		{ used ? used : pinned, ledger->rss },
		{ used	   ? used_title(model, DEVICE_HOST)
		  : pinned ? "pinned"
			   : NULL,
		  "RSS" },
		{ used ? INK_USED : INK_RESERVED, INK_DRIVER },
		taken,
	};
}

/* For one process, what is taken is its own part. */
static struct reading read_ledger(const struct model *model, const struct ledger *ledger,
				  bool is_of_one)
{
	int64_t driver = ledger->sources[SOURCE_DRIVER].used;
	int64_t used = ledger->pools.used, reserved = ledger->pools.reserved;
	int64_t taken = ledger->free == UNKNOWN ? UNKNOWN : ledger->capacity - ledger->free;

	if (is_of_one)
		taken = ledger->device == DEVICE_HOST ? ledger->rss : driver;
	if (ledger->device == DEVICE_HOST)
		return read_host(model, ledger, taken);
	/* A pool that sleeps has reserved more than the driver holds. */
	return (struct reading){
		{ MIN(used, driver), MIN(reserved, driver) - MIN(used, driver),
		  driver - MIN(reserved, driver) + (is_of_one ? 0 : MAX(ledger->contexts, 0)),
		  is_of_one ? 0 : MAX(ledger->others, 0),
		  is_of_one ? 0 : MAX(ledger->unexplained, 0) },
		{ reserved ? used : driver, reserved ? reserved : UNKNOWN },
		{ reserved ? "used" : "driver", reserved ? "reserved" : NULL },
		{ reserved ? INK_USED : INK_DRIVER, INK_RESERVED },
		taken,
	};
}

static void put_parts(struct pen *pen, const struct reading *reading, const struct ledger *ledger)
{
	static const uint32_t marks[2][PART_COUNT + 1] = { { U'▆', U'▅', U'▄', U'▃', U'▂', U'▁' },
							   { '#', '=', '+', '~', '-', '.' } };
	/* The rest of a host is other people's, and no mystery. */
	const unsigned inks[] = { INK_USED,
				  INK_RESERVED,
				  INK_DRIVER,
				  INK_UNEXPLAINED,
				  ledger->device == DEVICE_HOST ? INK_DIM : INK_UNEXPLAINED,
				  INK_FAINT };
	int width = pen_room(pen), x = 0;
	double sum = 0;

	for (int i = 0; i <= PART_COUNT; i++) {
		if (i < PART_COUNT && ledger->capacity > 0)
			sum += (double)MAX(reading->parts[i], 0) / (double)ledger->capacity;
		for (; x < width && (i == PART_COUNT || x + 0.5 < sum * width); x++)
			canvas_set(pen->canvas, pen->x + x, pen->y, marks[pen->canvas->is_ascii][i],
				   inks[i]);
	}
}

static void put_figures(struct pen *pen, const struct reading *reading, int64_t capacity)
{
	int percent = capacity > 0 && reading->taken != UNKNOWN
			      ? (int)CLAMP((double)reading->taken * 100 / (double)capacity, 0, 100)
			      : -1;
	char text[48];

	snprintf(text, sizeof(text), " of %-8s ", format_bytes(capacity).text);
	if (pen_room(pen) >= 28)
		pen_put_right(pen, INK_DIM, text);
	snprintf(text, sizeof(text), " %3d%%%s", percent, pen_room(pen) >= 15 ? "" : " ");
	pen_put_right(pen,
		      (percent >= 95   ? INK_ALERT
		       : percent >= 85 ? INK_WARNING
				       : INK_TEXT) |
			      BOLD,
		      percent < 0 ? "    ?" : text);
	for (int i = pen_room(pen) >= 50 ? 1 : pen_room(pen) >= 32 ? 0 : -1; i >= 0; i--) {
		struct pen figure = *pen;

		pen->end -= BYTES_WIDTH + (i ? 9 : 8);
		figure.x = pen->end;
		if (!reading->names[i])
			continue;
		snprintf(text, sizeof(text), " %-*s", i ? 8 : 7, reading->names[i]);
		pen_put_right(&figure, reading->inks[i], text);
		put_bytes(&figure, INK_TEXT, reading->figures[i]);
	}
}

/* Every meter gives way if one has a forecast, so that their bars can still be compared. */
static void put_forecast(const struct ui *ui, struct pen *pen, unsigned device)
{
	struct figure forecast = ui_forecast(ui, device);
	int width = pen_room(pen) >= 88 ? FORECAST_WIDTH : 1;
	struct pen place = *pen;
	bool has_any = false;

	for (int i = 0; i < ui->device_count; i++)
		has_any |= *ui_forecast(ui, ui->devices[i]).text != '\0';
	if (!has_any || pen_room(pen) < width)
		return;
	place.x = pen->end -= width;
	pen_put(&place, INK_WARNING | BOLD, width > 1 || !*forecast.text ? forecast.text : "↑");
}

static void draw_meter(const struct ui *ui, struct canvas *canvas, struct rect rect, int index)
{
	const struct ledger *ledger = &ui->ledgers[index];
	struct reading reading = read_ledger(ui->model, ledger, ui->pid);
	struct pen pen = pen_at(canvas, rect, 0), name = pen_take(&pen, NAME_WIDTH);
	bool is_selected = ledger->device == ui->device;

	canvas_hotspot(canvas, rect, CLICK_DEVICE, index);
	pen_printf(&name, is_selected ? INK_ACCENT | BOLD : INK_TEXT, "%s%s",
		   is_selected ? "▸" : " ", device_name(ledger->device).text);
	put_forecast(ui, &pen, ledger->device);
	put_figures(&pen, &reading, ledger->capacity);
	put_parts(&pen, &reading, ledger);
}

void draw_meters(const struct ui *ui, struct canvas *canvas, struct grid grid)
{
	int room = grid.columns * grid.rows, first = MAX(ui_device_index(ui), 0) / room * room;

	for (int i = first; i < MIN(ui->device_count, first + room); i++)
		draw_meter(ui, canvas,
			   grid_cell(grid, (i - first) / grid.rows, (i - first) % grid.rows), i);
}
