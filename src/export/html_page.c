#include "export/html_page.h"

#include "util/text.h"

void html_put_text(struct buf *out, const char *text)
{
	struct buf printable = { 0 };

	text_put_printable(&printable, text);
	for (const char *at = buf_text(&printable); *at; at++) {
		if (*at == '<' || *at == '>')
			buf_puts(out, *at == '<' ? "&lt;" : "&gt;");
		else if (*at == '&' || *at == '"')
			buf_puts(out, *at == '&' ? "&amp;" : "&quot;");
		else
			buf_add(out, at, 1);
	}
	buf_free(&printable);
}

void html_put(struct page *page, const char *before, const char *text, const char *after)
{
	if (!text || !*text)
		return;
	buf_puts(page->out, before);
	html_put_text(page->out, text);
	buf_puts(page->out, after);
}

void html_put_line(struct page *page, const char *before, const char *after)
{
	buf_puts(page->out, before);
	html_put_text(page->out, buf_text(&page->line));
	buf_puts(page->out, after);
	page->line.len = 0;
}

void html_put_holder(struct page *page, const struct model *model, const struct holder *holder)
{
	holder_put_line(&page->line, model, holder);
	html_put_line(page, "<b>", "</b>");
	holder_put_calls(&page->line, model, holder, " › ");
	html_put_line(page, "<span class=dim>", "</span>");
	html_put(page, "<code>",
		 frame_source(&model->defs, defs_frame(&model->defs, holder->site.frame)),
		 "</code>");
}
