#include "../unit/unit.h"

#include "tui/layout.h"

#define MAX_WIDTH 400
#define MAX_HEIGHT 120
#define MAX_METERS 17 /* sixteen accelerators and the host */

static bool is_inside(struct rect part, struct rect whole)
{
	return part.width >= 0 && part.height >= 0 &&
	       (rect_is_empty(part) ||
		(rect_contains(whole, part.x, part.y) &&
		 rect_contains(whole, part.x + part.width - 1, part.y + part.height - 1)));
}

static bool overlap(struct rect a, struct rect b)
{
	return MAX(a.x, b.x) < MIN(a.x + a.width, b.x + b.width) &&
	       MAX(a.y, b.y) < MIN(a.y + a.height, b.y + b.height);
}

/* Returns how many cells the parts cover. */
static int assert_apart(struct rect whole, const struct rect *parts, size_t count)
{
	int cells = 0;

	for (size_t i = 0; i < count; i++) {
		if (!is_inside(parts[i], whole))
			fail_msg("part %zu is outside %dx%d", i, whole.width, whole.height);
		for (size_t j = 0; j < i; j++)
			if (overlap(parts[i], parts[j]))
				fail_msg("parts %zu and %zu overlap in %dx%d", j, i, whole.width,
					 whole.height);
		cells += parts[i].width * parts[i].height;
	}
	return cells;
}

static void assert_tiled(struct rect whole, const struct rect *parts, size_t count)
{
	if (assert_apart(whole, parts, count) != whole.width * whole.height)
		fail_msg("the parts leave a hole in %dx%d", whole.width, whole.height);
}

static void assert_grid(struct grid grid)
{
	struct rect ends[] = { grid_cell(grid, 0, 0),
			       grid_cell(grid, grid.columns - 1, grid.rows - 1) };

	assert_apart(grid.area, ends, grid.columns * grid.rows > 1 ? 2 : 1);
	if (ends[1].x + ends[1].width != grid.area.x + grid.area.width ||
	    ends[1].y + ends[1].height != grid.area.y + grid.area.height)
		fail_msg("a grid does not reach its corner");
}

TEST(every_size_is_tiled_with_any_number_of_devices)
{
	for (int width = 1; width <= MAX_WIDTH; width++) {
		for (int height = 1; height <= MAX_HEIGHT; height++) {
			struct screen_layout screen =
				layout_screen(width, height, (width + height) % 2);

			assert_tiled((struct rect){ 0, 0, width, height },
				     (struct rect[]){ screen.header, screen.tabs, screen.notice,
						      screen.body, screen.footer },
				     5);
			for (int devices = 0; devices <= MAX_METERS; devices++) {
				struct overview_layout view = layout_overview(
					screen.body, devices, 3 + devices, devices * devices);

				assert_tiled(screen.body,
					     (struct rect[]){ view.meters.area, view.chart,
							      view.ledger, view.sites },
					     4);
				assert_grid(view.meters);
				assert_grid(layout_charts(screen.body, devices));
			}
		}
	}
}

TEST(the_parts_of_the_oom_panel_stay_inside_it_at_every_size)
{
	for (int width = 1; width <= MAX_WIDTH; width++) {
		for (int height = 1; height <= MAX_HEIGHT; height++) {
			struct rect within = { 0, 1, width, height };
			struct panel_layout panel = layout_oom_panel(
				within, (struct panel_wishes){ 2 + height % 13, width % 15,
							       height % 20, width % 7 });

			assert_apart(within, &panel.frame, 1);
			assert_apart(rect_inset(panel.frame, 1, 1),
				     (struct rect[]){ panel.words, panel.python, panel.native,
						      panel.ledger, panel.holders, panel.blocks },
				     6);
		}
	}
}

TEST(eighty_by_twenty_four_holds_sixteen_devices_and_every_part)
{
	struct rect body = layout_screen(80, 24, false).body;
	struct overview_layout view = layout_overview(body, MAX_METERS, 10, 20);
	struct panel_layout panel = layout_oom_panel(body, (struct panel_wishes){ 12, 16, 11, 6 });
	struct grid charts = layout_charts(body, 16);

	assert_true(view.meters.columns * view.meters.rows >= MAX_METERS);
	assert_true(view.chart.height >= 8 && view.ledger.width >= 30 && view.sites.height >= 5);
	assert_true(charts.columns * charts.rows >= 16);
	assert_true(panel.words.height >= 8 && panel.python.height >= 4 &&
		    panel.ledger.height >= 7 && panel.holders.width >= 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_size_is_tiled_with_any_number_of_devices),
		cmocka_unit_test(the_parts_of_the_oom_panel_stay_inside_it_at_every_size),
		cmocka_unit_test(eighty_by_twenty_four_holds_sixteen_devices_and_every_part),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
