#include "analysis/op_lists.h"

#include <inttypes.h>

static int compare_operators(const void *left, const void *right)
{
	const struct op_stats *a = left, *b = right;

	if (a->allocated != b->allocated)
		return COMPARE(b->allocated, a->allocated);
	return a->calls != b->calls ? COMPARE(b->calls, a->calls) : COMPARE(a->key, b->key);
}

static int compare_kernels(const void *left, const void *right)
{
	const struct kernel_stats *a = left, *b = right;

	if (a->total_ns != b->total_ns)
		return COMPARE(b->total_ns, a->total_ns);
	return a->launches != b->launches ? COMPARE(b->launches, a->launches)
					  : COMPARE(a->key, b->key);
}

void op_lists_find(struct op_lists *lists, const struct model *model)
{
	const struct operators *operators = model->operators;

	lists->operators.count = lists->kernels.count = 0;
	if (!operators)
		return;
	for (const struct op_stats *stats = NULL; (stats = table_next(&operators->stats, stats));)
		*vec_add(&lists->operators) = *stats;
	for (const struct kernel_stats *kernel = NULL;
	     (kernel = table_next(&operators->kernels, kernel));)
		*vec_add(&lists->kernels) = *kernel;
	vec_sort(&lists->operators, compare_operators);
	vec_sort(&lists->kernels, compare_kernels);
}

void op_lists_free(struct op_lists *lists)
{
	vec_free(&lists->operators);
	vec_free(&lists->kernels);
}

void kernel_put_streams(struct buf *out, const struct kernel_stats *kernel)
{
	for (uint32_t i = 0; i < MIN(kernel->stream_count, MAX_STREAMS); i++) {
		buf_puts(out, i ? ", " : "");
		if (kernel->streams[i])
			buf_printf(out, "0x%" PRIx64, kernel->streams[i]);
		else
			buf_puts(out, "default");
	}
	if (kernel->stream_count > MAX_STREAMS)
		buf_puts(out, " and more");
}

static const struct frame *operator_frame(struct site_cache *sites, const struct defs *defs,
					  const struct tally_key *key)
{
	struct site site = site_of(sites, defs, key->kind == TALLY_BLOCKS ? key->stack : 0);

	return defs_frame(defs, site_operator(site));
}

void stack_put_operator(struct buf *out, struct site_cache *sites, const struct defs *defs,
			const struct tally_key *key)
{
	frame_put_operator(out, defs, operator_frame(sites, defs, key));
}

uint64_t operator_identity(struct site_cache *sites, const struct defs *defs,
			   const struct tally_key *key)
{
	uint32_t place[] = { key->device << 16 | key->source << 8 | key->module, key->kind };
	struct buf text = { 0 };
	uint64_t identity;

	buf_add(&text, place, sizeof(place));
	stack_put_operator(&text, sites, defs, key);
	identity = hash_bytes(text.data, text.len) | 1;
	buf_free(&text);
	return identity;
}

void operator_holders_find(struct holders *holders, struct site_cache *sites,
			   const struct model *model, const struct moment *moment,
			   struct scope scope)
{
	struct shares shares = { 0 };

	shares_find(&shares, model, moment, NULL, scope);
	shares_drop_files(&shares);
	holders_sum(holders, sites, &model->defs, &shares, operator_identity);
	vec_free(&shares.all);
}
