/* Pieces that several views of operators draw. */
#include "tui/op_views.h"
#include "tui/widgets.h"

void put_site_of_operator(struct ui *ui, struct pen *pen, struct site site, uint32_t name)
{
	const struct defs *defs = &ui->model->defs;
	const char *source = frame_source(defs, defs_frame(defs, site.frame));
	struct buf calls = { 0 };

	if (site.frame)
		put_frame(ui, pen, site.frame);
	else
		pen_put(pen, INK_DIM, "(no stack)");
	site.call = site.inner ? 0 : site.call;
	site.aten_op = 0;
	site_put_calls(&calls, defs, site, " › ");
	if (name)
		buf_printf(&calls, " › %s", model_string(ui->model, name));
	if (pen_room(pen) > 6)
		pen_put(pen, INK_DIM, buf_text(&calls));
	if (source && pen_room(pen) > 30)
		pen_printf(pen, INK_FAINT, "   %s", source);
	buf_free(&calls);
}

void put_call_site(struct ui *ui, struct pen *pen, uint32_t stack, uint32_t name)
{
	put_site_of_operator(ui, pen, site_of(ui->sites, &ui->model->defs, stack), name);
}

void put_operator_at(struct ui *ui, struct pen *pen, const char *name, uint32_t stack)
{
	int start = pen->x, room = pen_room(pen);

	pen_put(pen, INK_NATIVE | BOLD, name);
	pen_take(pen, MAX(start + (room > 70 ? 36 : 22) - pen->x, 2));
	if (stack && pen_room(pen) > 10)
		put_call_site(ui, pen, stack, 0);
}
