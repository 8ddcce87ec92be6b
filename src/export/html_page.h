/* What the parts of the HTML page share. Markup goes to `out`, and the job's text through `line`.
 */
#ifndef MEMTOP_EXPORT_HTML_PAGE_H
#define MEMTOP_EXPORT_HTML_PAGE_H

#include "analysis/ledger.h"
#include "export/export.h"

struct page {
	struct buf *out;
	struct buf line; /* raw, until it is put */
	const struct export_job *job;
	const struct report *report;
	const struct model *then; /* whose ids the report's moment has */
	struct site_cache sites;  /* of that model */
};

/* Safe between tags and in a quoted attribute. Control characters are spelled out. */
void html_put_text(struct buf *out, const char *text);

/* Puts the line between two pieces of markup, and empties it. */
void html_put_line(struct page *page, const char *before, const char *after);

/* The same for a text, unless it is NULL or empty. */
void html_put(struct page *page, const char *before, const char *text, const char *after);

/* A holder's line of the user's, what that called, and its code. */
void html_put_holder(struct page *page, const struct model *model, const struct holder *holder);

/* The parts. */
void html_put_verdict(struct page *page);
void html_put_device(struct page *page, unsigned device, bool is_open);
void html_put_chart(struct page *page, const struct ledger *ledger);
void html_put_flame(struct page *page, struct scope scope);

/* html.css and html.js, which the build turns into C. */
extern const char html_css[], html_js[];

#endif
