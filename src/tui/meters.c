/* A bar for each device. Its parts differ in shade as well as in colour. */
#include <stdio.h>

#include "model/names.h"
#include "tui/widgets.h"

#define NAME_WIDTH 8
#define PART_COUNT 4

struct reading {
	int64_t parts[PART_COUNT]; /* used, cached, the driver's other bytes, unexplained */
	int64_t figures[2];
	const char *names[2];
	int64_t taken;
};

static struct reading read_ledger(const struct ledger *ledger)
{
	int64_t driver = ledger->sources[SOURCE_DRIVER].used,
		pinned = ledger->sources[SOURCE_PINNED].used;
	int64_t used = ledger->pools.used, reserved = ledger->pools.reserved;
	int64_t taken = ledger->free == UNKNOWN ? UNKNOWN : ledger->capacity - ledger->free;

	if (ledger->device == DEVICE_HOST)
		return (struct reading){
			{ used, pinned, MAX(ledger->rss, used) - used,
			  MAX(taken, 0) - MAX(ledger->rss, used) - pinned },
			{ used || !pinned ? used : pinned, ledger->rss },
			{ used || !pinned ? "tensors" : "pinned", "RSS" },
			taken,
		};
	/* A pool that sleeps has reserved more than the driver holds. */
	return (struct reading){
		{ MIN(used, driver), MIN(reserved, driver) - MIN(used, driver),
		  driver - MIN(reserved, driver), MAX(ledger->unexplained, 0) },
		{ reserved ? used : driver, reserved ? reserved : UNKNOWN },
		{ reserved ? "used" : "driver", reserved ? "reserved" : NULL },
		taken,
	};
}

static void put_parts(struct pen *pen, const struct reading *reading, int64_t capacity)
{
	static const uint32_t shades[PART_COUNT] = { U'█', U'▓', U'▒', U'░' };
	static const unsigned inks[PART_COUNT] = { INK_USED, INK_RESERVED, INK_DRIVER,
						   INK_UNEXPLAINED };
	int width = pen_room(pen), x = 0;
	double sum = 0;

	for (int i = 0; i < PART_COUNT && capacity > 0; i++) {
		sum += (double)MAX(reading->parts[i], 0);
		for (; x < width && x + 0.5 < sum / (double)capacity * width; x++)
			canvas_set(pen->canvas, pen->x + x, pen->y,
				   pen->canvas->is_ascii
					   ? shades[i]
					   : (uint32_t[]){ U'▆', U'▅', U'▄', U'▂' }[i],
				   inks[i]);
	}
	for (; x < width; x++)
		canvas_set(pen->canvas, pen->x + x, pen->y, pen->canvas->is_ascii ? '.' : U'▁',
			   INK_FAINT);
}

static void put_figures(struct pen *pen, const struct reading *reading, int64_t capacity)
{
	static const unsigned inks[2] = { INK_USED, INK_RESERVED };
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
		pen_put_right(&figure,
			      strcmp(reading->names[i], "RSS") == 0	 ? INK_DRIVER
			      : strcmp(reading->names[i], "pinned") == 0 ? INK_RESERVED
									 : inks[i],
			      text);
		put_bytes(&figure, INK_TEXT, reading->figures[i]);
	}
}

static void draw_meter(const struct ui *ui, struct canvas *canvas, struct rect rect, int index)
{
	const struct ledger *ledger = &ui->ledgers[index];
	struct reading reading = read_ledger(ledger);
	struct pen pen = pen_at(canvas, rect, 0), name = pen_take(&pen, NAME_WIDTH);
	bool is_selected = ledger->device == ui->device;

	canvas_hotspot(canvas, rect, CLICK_DEVICE, index);
	pen_printf(&name, is_selected ? INK_ACCENT | BOLD : INK_TEXT, "%s%s",
		   is_selected ? "▸" : " ", device_name(ledger->device).text);
	put_figures(&pen, &reading, ledger->capacity);
	put_parts(&pen, &reading, ledger->capacity);
}

void draw_meters(const struct ui *ui, struct canvas *canvas, struct grid grid)
{
	int room = grid.columns * grid.rows, first = MAX(ui_device_index(ui), 0) / room * room;

	for (int i = first; i < MIN(ui->device_count, first + room); i++)
		draw_meter(ui, canvas,
			   grid_cell(grid, (i - first) / grid.rows, (i - first) % grid.rows), i);
}
