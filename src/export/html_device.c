/* One device on the page: its curves, its ledger, what the memory is for, and who holds it. */
#include "analysis/owners.h"
#include "export/html_page.h"
#include "model/heap.h"
#include "model/names.h"

#define LISTED_HOLDERS 10
#define LISTED_OWNERS 8

static void put_share(struct page *page, const char *kind, int64_t bytes, int64_t whole)
{
	if (bytes > 0 && whole > 0)
		buf_printf(page->out, "<i class=%s style=\"width:%.2f%%\"></i>", kind,
			   100.0 * (double)MIN(bytes, whole) / (double)whole);
}

/* A row of its own that can be read while the device is folded. */
static void put_summary(struct page *page, const struct ledger *ledger)
{
	int64_t driver = ledger->sources[SOURCE_DRIVER].used;
	int64_t reserved = CLAMP(ledger->pools.reserved - ledger->unbacked, 0, driver);
	int64_t used = MIN(ledger->pools.used, reserved), whole = MAX(ledger->capacity, driver);

	buf_printf(page->out, "<summary><h2>%s</h2><span class=meter>",
		   device_name(ledger->device).text);
	if (ledger->device == DEVICE_HOST) {
		put_share(page, "driver", ledger->rss, ledger->capacity);
		buf_printf(page->out, "</span><span class=figures>RSS <b>%s</b>",
			   format_bytes(ledger->rss).text);
	} else {
		put_share(page, "used", used, whole);
		put_share(page, "reserved", reserved - used, whole);
		put_share(page, "driver", driver - reserved + MAX(ledger->contexts, 0), whole);
		put_share(page, "rest", ledger->rest_of_job + MAX(ledger->others, 0), whole);
		put_share(page, "unexplained", ledger->unexplained, whole);
		buf_puts(page->out, "</span><span class=figures>");
		if (ledger->pools.reserved)
			buf_printf(page->out, "used <b>%s</b>, ",
				   format_bytes(ledger->pools.used).text);
		buf_printf(page->out, "driver <b>%s</b>", format_bytes(driver).text);
	}
	if (ledger->capacity != UNKNOWN)
		buf_printf(page->out, " of %s", format_bytes(ledger->capacity).text);
	buf_puts(page->out, "</span></summary>\n");
}

static void put_ledger(struct page *page, const struct ledger *ledger)
{
	static const char *const classes[] = {
		[LEDGER_USED] = "used",	    [LEDGER_RESERVED] = "reserved",
		[LEDGER_DRIVER] = "driver", [LEDGER_UNEXPLAINED] = "unexplained",
		[LEDGER_OTHER] = "rest",
	};
	struct usage usage = report_usage(page->report, ledger->device);
	struct ledger_rows rows = { 0 };

	ledger_rows(&rows, page->then, ledger, &usage);
	buf_puts(page->out, "<table class=ledger><tr><th>Where it is<th>Held<th>Run's peak\n");
	vec_each(row, &rows.all) {
		buf_printf(page->out, "<tr><td class=%s style=\"--depth:%zu\"",
			   (size_t)row->part < ARRAY_LEN(classes) ? classes[row->part] : "rest",
			   strlen(row->branches));
		html_put(page, " title=\"", row->meaning, "\"");
		buf_puts(page->out, "><i></i>");
		html_put_text(page->out, row->label);
		buf_printf(page->out, "<td>%s<td class=dim>%s\n", format_bytes(row->bytes).text,
			   row->peak == UNKNOWN ? "" : format_bytes(row->peak).text);
	}
	buf_puts(page->out, "</table>\n");
	vec_free(&rows.all);
}

static void put_owners(struct page *page, const struct ledger *ledger)
{
	struct owner_cache cache = { 0 };
	struct owners owners = { 0 };

	owners_find(&owners, &cache, page->then, ledger->moment, ledger->scope);
	if (owners.all.count > 1 ||
	    (owners.all.count && strcmp(owners.all.items[0].name, "other") != 0)) {
		buf_puts(page->out, "<table class=ledger><tr><th>What it is for<th>Held\n");
		for (size_t i = 0; i < MIN(owners.all.count, LISTED_OWNERS); i++) {
			html_put(page, "<tr><td>", owners.all.items[i].name, "");
			buf_printf(page->out, "<td>%s\n",
				   format_bytes(owners.all.items[i].amount.bytes).text);
		}
		if (owners.all.count > LISTED_OWNERS)
			buf_printf(page->out, "<tr><td class=dim>and %zu more<td>\n",
				   owners.all.count - LISTED_OWNERS);
		buf_puts(page->out, "</table>\n");
	}
	owners_free(&owners);
	owner_cache_free(&cache);
}

static void put_holders(struct page *page, struct scope scope)
{
	struct holders holders = { 0 };
	int64_t rest = 0;

	holders_find(&holders, &page->sites, page->then, page->report->moment, scope);
	if (!holders.all.count) {
		vec_free(&holders.all);
		return;
	}
	buf_puts(page->out, "<h3>Who holds it</h3><table class=\"sites holders\">"
			    "<tr><th>Live<th>Blocks<th>Pool<th>Where\n");
	vec_each(holder, &holders.all) {
		const char *about = source_is_estimated(page->then, holder->key.source) ? "~" : "";

		if (holder - holders.all.items >= LISTED_HOLDERS) {
			rest += holder->amount.bytes;
			continue;
		}
		buf_printf(page->out, "<tr><td>%s%s<td>%s%s<td>%s<td>", about,
			   format_bytes(holder->amount.bytes).text, about,
			   format_count(holder->amount.blocks).text, holder_pool(holder).text);
		html_put_holder(page, page->then, holder);
		buf_puts(page->out, "\n");
	}
	if (rest)
		buf_printf(page->out, "<tr class=dim><td>%s<td><td><td>at %zu more sites\n",
			   format_bytes(rest).text, holders.all.count - LISTED_HOLDERS);
	buf_puts(page->out, "</table>\n");
	vec_free(&holders.all);
}

void html_put_device(struct page *page, unsigned device, bool is_open)
{
	struct scope scope = { (int)device, page->report->pid };
	struct ledger ledger;

	ledger_compute(&ledger, page->then, page->report->moment, scope);
	buf_printf(page->out, "<details class=device%s>", is_open ? " open" : "");
	put_summary(page, &ledger);
	buf_puts(page->out, "<div class=columns>");
	html_put_chart(page, &ledger);
	buf_puts(page->out, "<div>");
	put_ledger(page, &ledger);
	put_owners(page, &ledger);
	buf_puts(page->out, "</div></div>\n");
	put_holders(page, scope);
	html_put_flame(page, scope);
	buf_puts(page->out, "</details>\n");
	ledger_free(&ledger);
}
