#include "analysis/holders.h"

#include <stdio.h>

#include "model/heap.h"
#include "model/names.h"
#include "util/sort.h"
#include "util/text.h"

#define FETCHED_AHEAD 16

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
	alloc_room(&shares->all, moment->holdings.count);
	for (uint32_t id = 0; id < model->tallies.all.count; id++) {
		const struct tally *tally = &model->tallies.all.items[id];
		const struct holding *now = advance(moment, &now_at, id);
		int64_t bytes = bytes_in_scope(&tally->key, now, scope);
		int64_t before =
			bytes_in_scope(&tally->key, advance(baseline, &before_at, id), scope);
		bool is_nested = source_info(tally->key.source)->nested;
		bool is_fleeting = source_info(tally->key.source)->is_fleeting;
		struct share *share;

		tally_fetch_ahead(&model->tallies, id, &tally->key);
		tally_fetch_ahead(&model->tallies, id, &tally->allocs);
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

uint64_t site_identity(struct site_cache *cache, const struct defs *defs,
		       const struct tally_key *key)
{
	uint64_t parts[] = {
		(uint64_t)(key->kind == TALLY_MAPPED_FILE ? key->stack : 0) << 32 |
			(uint32_t)key->device << 16 | key->source << 8 | key->module,
		site_hash(cache, defs, key->kind == TALLY_BLOCKS ? key->stack : 0),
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

static size_t scale_hash(uint64_t hash, size_t count)
{
	return (unsigned __int128)hash * count >> 64;
}

static void add_share(struct holder *holder, bool is_new, struct site_cache *cache,
		      const struct defs *defs, const struct share *share)
{
	bool is_file = share->key.kind == TALLY_MAPPED_FILE;

	if (!is_file)
		amount_add(&holder->amount, &share->amount);
	if (!is_new && share->amount.bytes <= holder->largest)
		return;
	holder->largest = share->amount.bytes;
	holder->key = share->key;
	holder->site = site_of(cache, defs, is_file ? 0 : share->key.stack);
	if (is_file) /* processes that map one file share its pages */
		holder->amount = share->amount;
}

/* Its index is small and its slots are fetched ahead, since misses of the cache are all the cost.
 */
void holders_gather(struct holders *holders, struct site_cache *cache, const struct defs *defs,
		    const struct shares *shares, identify_fn *identify)
{
	size_t count = shares->all.count, slot_count = 4 * count + 1;
	uint64_t *identities = xcalloc(count + FETCHED_AHEAD, sizeof(*identities));
	uint32_t *slots = xcalloc(slot_count + count, sizeof(*slots)); /* holders, plus one */

	for (size_t i = 0; i < count; i++)
		identities[i] = identify(cache, defs, &shares->all.items[i].key);
	vec_resize(&holders->all, 0);
	alloc_room(&holders->all, count);
	for (size_t i = 0; i < count; i++) {
		uint32_t *slot = &slots[scale_hash(identities[i], slot_count)];
		bool is_new;

		__builtin_prefetch(&slots[scale_hash(identities[i + FETCHED_AHEAD], slot_count)]);
		while (*slot && identities[*slot - 1] != identities[i])
			slot++;
		is_new = !*slot;
		if (is_new) {
			/* Those that have been passed make room for the holders' own. */
			identities[holders->all.count] = identities[i];
			vec_add(&holders->all)->identity = identities[i];
			*slot = holders->all.count;
		}
		add_share(&holders->all.items[*slot - 1], is_new, cache, defs,
			  &shares->all.items[i]);
	}
	free(slots);
	free(identities);
}

void holders_sum(struct holders *holders, struct site_cache *cache, const struct defs *defs,
		 const struct shares *shares, identify_fn *identify)
{
	holders_gather(holders, cache, defs, shares, identify);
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
