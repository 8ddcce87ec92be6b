#include "hook/ops/schema.h"

#include <string.h>

#include "ipc/vocabulary.h"

#define READ_WRITE (ACCESS_READ | ACCESS_WRITE)

struct span {
	const char *start, *end;
};

/*
 * What a schema does not say. Each is a list of ATen's names, in which * stands for any start or
 * any end.
 */

/* These touch no element. */
static const char inert[] =
	"*empty empty_* new_empty* _empty_* size stride dim numel sym_* is_complex is_conj is_neg "
	"is_contiguous is_floating_point is_signed is_inference is_leaf is_pinned is_same_size "
	"is_set_to is_coalesced is_distributed _is_zerotensor result_type _has_* _version "
	"output_nr "
	"retains_grad retain_grad requires_grad_ record_stream _unsafe_view unsafe_split* "
	"unsafe_chunk _shape_as_tensor _assert_tensor_metadata _debug_has_internal_overlap "
	"_fused_sdp_choice _use_cudnn_ctc_loss cudnn_is_acceptable as_strided_ detach_ set_ "
	"set_data "
	"squeeze_ unsqueeze_ t_ transpose_ swapaxes_ swapdims_ rename_ resize_ resize_as_ "
	"_resize_* "
	"broadcast_tensors meshgrid atleast_* type_as ";
/* These take only the shape or the type of their first argument. */
static const char modelled[] = "*_like new_* _new_zeros_* ";
/* These replace their first argument without reading it. */
static const char overwriting[] =
	"copy_ fill_ zero_ _foreach_copy_ _foreach_zero_ uniform_ normal_ "
	"random_ bernoulli_ exponential_ cauchy_ geometric_ log_normal_ ";
/* torch.tensor() has filled the argument through a pointer. */
static const char filled[] = "lift_fresh ";

static size_t length(struct span span)
{
	return (size_t)(span.end - span.start);
}

static bool starts_with(struct span span, const char *text)
{
	return length(span) >= strlen(text) && memcmp(span.start, text, strlen(text)) == 0;
}

static bool contains(struct span span, const char *text)
{
	return memmem(span.start, length(span), text, strlen(text));
}

static bool is_among(struct span name, const char *list)
{
	for (const char *end; (end = strchr(list, ' ')); list = end + 1) {
		bool any_start = *list == '*', any_end = end[-1] == '*';
		size_t len = (size_t)(end - list) - any_start - any_end;

		if ((len == length(name) || (len < length(name) && (any_start || any_end))) &&
		    memcmp(any_start ? name.end - len : name.start, list + any_start, len) == 0)
			return true;
	}
	return false;
}

/* The first of those characters that is outside brackets and quotes, or the end. */
static const char *find_outside(struct span span, const char *wanted)
{
	int open = 0;

	for (const char *at = span.start; at < span.end; at++) {
		if (!open && strchr(wanted, *at))
			return at;
		open += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
		if (*at == '"')
			while (++at < span.end && *at != '"')
				at += *at == '\\' && at + 1 < span.end;
	}
	return span.end;
}

/* value is as "Tensor(a!)[] self". */
static uint8_t role_of(struct span value, bool is_result, bool is_keyword)
{
	struct span type = { value.start, find_outside(value, " ") };

	if (!starts_with(type, "Tensor"))
		return 0;
	if (contains(type, "!"))
		return ROLE_TENSORS | (is_result || is_keyword ? ACCESS_WRITE : READ_WRITE);
	if (contains(type, "(")) /* a view, or what it is a view of */
		return ROLE_TENSORS;
	return ROLE_TENSORS | (is_result ? ACCESS_WRITE : ACCESS_READ);
}

static bool parse_values(struct schema *schema, struct span list, bool are_results)
{
	bool is_keyword = false;

	while (list.start < list.end) {
		struct span value = { list.start, find_outside(list, ",") };
		size_t count = (size_t)schema->arguments + schema->results;

		if (starts_with(value, "...") || count == SCHEMA_MAX_VALUES)
			return false;
		if (starts_with(value, "*")) {
			is_keyword = !schema->is_custom; /* in ATen, those written are `out` */
		} else {
			schema->roles[count] = role_of(value, are_results, is_keyword);
			++*(are_results ? &schema->results : &schema->arguments);
		}
		for (list.start = value.end; starts_with(list, ",") || starts_with(list, " ");)
			list.start++;
	}
	return true;
}

static bool returns_views(const struct schema *schema)
{
	return schema->results && schema->roles[schema->arguments] == ROLE_TENSORS;
}

static void apply_exceptions(struct schema *schema, struct span name)
{
	/* If a view cannot be had, the operator that copies tells of it. */
	if (returns_views(schema) || is_among(name, inert))
		for (size_t i = 0; i < (size_t)schema->arguments + schema->results; i++)
			schema->roles[i] &= ROLE_TENSORS;
	if (!schema->arguments || !schema->roles[0])
		return;
	if (is_among(name, modelled))
		schema->roles[0] = ROLE_TENSORS;
	else if (is_among(name, overwriting) || is_among(name, filled))
		schema->roles[0] = ROLE_TENSORS | ACCESS_WRITE;
}

/* A custom operator may well read what it returns a view of. */
static void apply_caution(struct schema *schema)
{
	for (size_t i = 0; i < schema->arguments; i++)
		if (schema->roles[i] == ROLE_TENSORS)
			schema->roles[i] |= ACCESS_READ;
}

/* A collective goes on using its tensors after it has returned. */
static void let_escape(struct schema *schema)
{
	for (size_t i = 0; i < schema->arguments; i++)
		if (schema->roles[i])
			schema->roles[i] |= ACCESS_ESCAPE;
}

bool schema_parse(struct schema *schema, const char *text, size_t len)
{
	struct span all = { text, text + len };
	struct span name = { text, find_outside(all, ".(") };
	struct span arguments = { memchr(text, '(', len), all.end }, results;

	*schema = (struct schema){ .is_custom = !starts_with(name, "aten::"),
				   .is_blind = starts_with(name, "quantized::") };
	if (!arguments.start++)
		return false;
	arguments.end = find_outside(arguments, ")");
	results = (struct span){ arguments.end, all.end };
	if (!starts_with(results, ") -> "))
		return false;
	results.start += strlen(") -> ");
	if (starts_with(results, "(")) {
		results.start++;
		results.end = find_outside(results, ")");
	}
	if (!parse_values(schema, arguments, false) || !parse_values(schema, results, true))
		return false;
	if (!schema->is_custom)
		apply_exceptions(schema, (struct span){ name.start + strlen("aten::"), name.end });
	else if (starts_with(name, "npu::empty_"))
		apply_exceptions(schema, (struct span){ name.start + strlen("npu::"), name.end });
	else
		apply_caution(schema);
	if (starts_with(name, "c10d::"))
		let_escape(schema);
	return true;
}
