#include "analysis/holders.h"

#include <stdio.h>

#include "model/heap.h"
#include "model/names.h"
#include "util/sort.h"
#include "util/text.h"

bool scope_holds(const struct model *model, struct scope scope, const struct tally_key *key)
{
	if (scope.by && key->kind != TALLY_BLOCKS)
		return false;
	return (scope.device == ANY_DEVICE || scope.device == key->device) &&
	       (!(scope.by & SCOPE_SOURCE) || scope.source == key->source) &&
	       (!(scope.by & SCOPE_MODULE) || scope.module == key->module) &&
	       (!(scope.by & SCOPE_PAGES) || scope.pages == key->pages) &&
	       (!scope.pid || !key->process ||
		model_process(model, key->process)->info.pid == scope.pid);
}

bool scope_is_nested(struct scope scope)
{
	return (scope.by & SCOPE_SOURCE) && source_info(scope.source)->is_fleeting;
}

void amount_add(struct amount *sum, const struct amount *more)
{
	sum->bytes += more->bytes;
	sum->blocks += more->blocks;
	sum->growth += more->growth;
	sum->allocs += more->allocs;
	sum->change += more->change;
	for (int i = 0; i < TREND_STEPS; i++)
		sum->highs[i] += more->highs[i];
}

/* Steps through a moment beside the tallies, both being in order. NULL if this one was zero. */
static const struct holding *advance(const struct moment *moment, size_t *at, uint32_t tally)
{
	while (moment && *at < moment->holdings.count && moment->holdings.items[*at].tally < tally)
		++*at;
	if (moment && *at < moment->holdings.count && moment->holdings.items[*at].tally == tally)
		return &moment->holdings.items[*at];
	return NULL;
}

static int64_t bytes_in_scope(const struct tally_key *key, const struct holding *holding,
			      struct scope scope)
{
	if (!holding)
		return 0;
	if (key->kind != TALLY_BLOCKS || (scope.by & SCOPE_WITH_SEGMENTS))
		return holding->value.bytes;
	return scope.by & SCOPE_ONLY_SEGMENTS ? holding->value.part
					      : holding->value.bytes - holding->value.part;
}

void shares_find(struct shares *shares, const struct model *model, const struct moment *moment,
		 const struct moment *baseline, struct scope scope)
{
	size_t now_at = 0, before_at = 0;

	shares->all.count = 0;
	for (uint32_t id = 0; id < model->tallies.all.count; id++) {
		const struct tally *tally = &model->tallies.all.items[id];
		const struct holding *now = advance(moment, &now_at, id);
		int64_t bytes = bytes_in_scope(&tally->key, now, scope);
		int64_t before =
			bytes_in_scope(&tally->key, advance(baseline, &before_at, id), scope);
		bool is_nested = source_info(tally->key.source)->nested;
		bool is_fleeting = source_info(tally->key.source)->is_fleeting;
		struct share *share;

		if ((tally->key.kind != TALLY_BLOCKS && tally->key.kind != TALLY_MAPPED_FILE) ||
		    (is_nested && !(scope.by & SCOPE_SOURCE)) ||
		    (!is_fleeting && bytes <= 0 && before <= 0) ||
		    !scope_holds(model, scope, &tally->key))
			continue;
		share = vec_add(&shares->all);
		share->tally = id;
		share->key = tally->key;
		share->amount =
			(struct amount){ bytes, bytes ? now->value.blocks : 0,
					 .allocs = tally->allocs, .change = bytes - before };
		/* Trends follow the bytes outside segments. */
		if (now && bytes == now->value.bytes - now->value.part) {
			share->amount.growth = now->growth;
			memcpy(share->amount.highs, now->highs, sizeof(now->highs));
		}
	}
}

void shares_drop_files(struct shares *shares)
{
	size_t kept = 0;

	vec_each(share, &shares->all)
		if (share->key.kind != TALLY_MAPPED_FILE)
			shares->all.items[kept++] = *share;
	shares->all.count = kept;
}

/* By names rather than frames: a line is one site whichever instruction or entry mark it has. */
uint64_t site_identity(struct site_cache *cache, const struct defs *defs,
		       const struct tally_key *key)
{
	struct site site = site_of(cache, defs, key->kind == TALLY_BLOCKS ? key->stack : 0);
	const struct frame *frame = defs_frame(defs, site.frame);
	const struct frame *call = defs_frame(defs, site.call),
			   *inner = defs_frame(defs, site.inner);
	/* All that its row shows, or one operator's name would stand for the bytes of several. */
	uint32_t parts[] = {
		key->device << 16 | key->source << 8 | key->module,
		key->kind == TALLY_MAPPED_FILE ? key->stack : 0,
		frame->file,
		frame->line,
		frame->function,
		frame->function ? 0 : site.frame,
		site.by_thread | site.is_other << 1,
		call->function,
		call->qualname,
		inner->function,
		inner->qualname,
		site_module_file(defs, site.call),
		site_module_file(defs, site.inner),
		defs_frame(defs, site.aten_op)->function,
	};

	return hash_bytes(parts, sizeof(parts)) | 1;
}

uint64_t stack_identity(struct site_cache *cache, const struct defs *defs,
			const struct tally_key *key)
{
	struct tally_key shared = {
		0, key->stack, key->device, key->kind, key->source, key->module
	};

	(void)cache;
	(void)defs;
	return hash_bytes(&shared, sizeof(shared)) | 1;
}

static struct sort_keys largest_first(const void *item, void *context)
{
	const struct holder *holder = item;

	(void)context;
	return (struct sort_keys){ { key_falling(holder->amount.bytes), holder->identity } };
}

void holders_sum(struct holders *holders, struct site_cache *cache, const struct defs *defs,
		 const struct shares *shares,
		 uint64_t (*identify)(struct site_cache *, const struct defs *,
				      const struct tally_key *))
{
	struct place {
		uint64_t identity;
		size_t index;
	};
	struct table places = TABLE_OF(struct place);

	table_reserve(&places, holders->all.count); /* most likely as many as last time */
	holders->all.count = 0;
	vec_each(share, &shares->all) {
		bool is_new, is_file = share->key.kind == TALLY_MAPPED_FILE;
		struct place *place =
			table_add(&places, identify(cache, defs, &share->key), &is_new);
		struct holder *holder;

		if (is_new) {
			place->index = holders->all.count;
			vec_add(&holders->all)->identity = place->identity;
		}
		holder = &holders->all.items[place->index];
		if (!is_file)
			amount_add(&holder->amount, &share->amount);
		if (!is_new && share->amount.bytes <= holder->largest)
			continue;
		holder->largest = share->amount.bytes;
		holder->key = share->key;
		holder->site = site_of(cache, defs, is_file ? 0 : share->key.stack);
		if (is_file) /* processes that map one file share its pages */
			holder->amount = share->amount;
	}
	table_clear(&places);
	vec_sort_by_keys(&holders->all, largest_first);
}

void holders_find(struct holders *holders, struct site_cache *cache, const struct model *model,
		  const struct moment *moment, struct scope scope)
{
	struct shares shares = { 0 };

	shares_find(&shares, model, moment, NULL, scope);
	holders_sum(holders, cache, &model->defs, &shares, site_identity);
	vec_free(&shares.all);
}

struct figure holder_pool(const struct holder *holder)
{
	struct figure name = { "file" };

	if (holder->key.kind == TALLY_BLOCKS && holder->key.source == SOURCE_DRIVER)
		return module_name(holder->key.module);
	if (holder->key.kind == TALLY_BLOCKS)
		snprintf(name.text, sizeof(name.text), "%s%s", source_info(holder->key.source)->id,
			 tally_is_sampled(&holder->key) ? "~" : "");
	return name;
}

void file_put_name(struct buf *out, const char *path)
{
	const char *model = strstr(path, "/models--");
	const char *end = model ? strstr(model, "/blobs/") : NULL;

	if (!end) {
		buf_puts(out, path_base(path));
		return;
	}
	for (const char *at = model + strlen("/models--"); at < end; at++) {
		bool is_slash = text_starts_with(at, "--");

		buf_add(out, is_slash ? "/" : at, 1);
		at += is_slash;
	}
}

void holder_put_line(struct buf *out, const struct model *model, const struct holder *holder)
{
	if (holder->key.kind == TALLY_MAPPED_FILE)
		file_put_name(out, model_string(model, holder->key.stack));
	else
		site_put_line(out, &model->defs, holder->site);
}

void holder_put_calls(struct buf *out, const struct model *model, const struct holder *holder,
		      const char *separator)
{
	if (holder->key.kind == TALLY_MAPPED_FILE)
		buf_printf(out, "%smapped from %s", separator,
			   model_string(model, holder->key.stack));
	else
		site_put_calls(out, &model->defs, holder->site, separator);
}
