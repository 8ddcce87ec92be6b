/* The rows of the table of ranks, and going into a node and out again. */
#include "tui/ranks.h"

#include "model/names.h"

#define MESSAGE_NS (4 * SECOND)

void ranks_say(struct ranks *ranks, const char *format, ...)
{
	va_list args;

	ranks->message.len = 0;
	va_start(args, format);
	buf_vprintf(&ranks->message, format, args);
	va_end(args);
	ranks->message_until_ns = ranks->now_ns + MESSAGE_NS;
}

const char *ranks_excuse(const struct ranks *ranks, const struct node *node)
{
	const struct digest *digest = node_shown(node);

	if (digest)
		return digest->stances.count ? NULL : "no process holds any memory.";
	if (node_trouble(node, ranks->now_ns))
		return node_trouble(node, ranks->now_ns);
	return *node->refusal ? node->refusal : "waiting for its answer…";
}

/* A number is a rank, and anything else part of a node's name, a device or a note. */
static bool is_wanted(struct ranks *ranks, const struct ranks_row *row)
{
	const char *wanted = buf_text(&ranks->filter);
	struct buf text = { 0 };
	long rank;
	bool is;

	if (!*wanted)
		return true;
	if (!ranks->lists_nodes && parse_integer(wanted, 0, INT32_MAX, &rank))
		return row->placing && row->placing->stance->rank == rank;
	buf_printf(&text, "%s %s ", row->node->name,
		   node_state_words(row->node, ranks->now_ns).text);
	if (row->placing) {
		buf_printf(&text, "%s ", device_name(row->placing->stance->device).text);
		placing_put_note(&text, row->placing);
	}
	is = strcasestr(buf_text(&text), wanted);
	buf_free(&text);
	return is;
}

static void add_row(struct ranks *ranks, struct ranks_row row)
{
	if (is_wanted(ranks, &row))
		*vec_add(&ranks->rows) = row;
}

static int compare_nodes(const void *left, const void *right)
{
	const struct ranks_row *a = left, *b = right;

	return COMPARE(a->node, b->node);
}

static int compare_ranks(const void *left, const void *right)
{
	const struct ranks_row *a = left, *b = right;
	const struct stance *x = a->placing ? a->placing->stance : NULL;
	const struct stance *y = b->placing ? b->placing->stance : NULL;
	int order = x && y ? COMPARE((uint32_t)x->rank, (uint32_t)y->rank) : COMPARE(!x, !y);

	order = order ? order : compare_nodes(a, b);
	return order ? order : COMPARE(x, y);
}

static struct row_identity identity_of(const struct ranks *ranks, const struct ranks_row *row)
{
	if (ranks->lists_nodes || !row->placing)
		return (struct row_identity){ row->node };
	return (struct row_identity){ row->node, row->placing->stance->pid,
				      row->placing->stance->device };
}

/* If its rank has gone, or the table is the other one, the node's first row stands in. */
static void find_selected(struct ranks *ranks)
{
	for (size_t i = ranks->rows.count; i-- > 0;) {
		struct row_identity its = identity_of(ranks, &ranks->rows.items[i]);

		if (its.node != ranks->selected.node)
			continue;
		ranks->list.cursor = i;
		if (its.pid == ranks->selected.pid && its.device == ranks->selected.device)
			return;
	}
}

void ranks_update(struct ranks *ranks)
{
	struct cluster *cluster = ranks->cluster;
	bool *has_row = xcalloc(cluster->nodes.count, sizeof(*has_row));

	ranks->league.all.count = ranks->league.ranks = ranks->rows.count = 0;
	vec_each(node, &cluster->nodes)
		if (node_shown(node) && !cluster_twin(cluster, node))
			league_add(&ranks->league, node_shown(node), node - cluster->nodes.items,
				   cluster_offset_ns(cluster, node));
	league_order(&ranks->league);
	for (size_t i = 0; i < ranks->league.all.count && cluster->nodes.items; i++) {
		const struct placing *placing = &ranks->league.all.items[i];

		if (!ranks->lists_nodes || !has_row[placing->node])
			add_row(ranks, (struct ranks_row){ &cluster->nodes.items[placing->node],
							   placing });
		has_row[placing->node] = true;
	}
	vec_each(node, &cluster->nodes)
		if (!has_row[node - cluster->nodes.items])
			add_row(ranks, (struct ranks_row){ node });
	free(has_row);
	if (ranks->is_in_order)
		vec_sort(&ranks->rows, ranks->lists_nodes ? compare_nodes : compare_ranks);
	find_selected(ranks);
	list_fit(&ranks->list, ranks->rows.count, ranks->list.height);
}

const struct ranks_row *ranks_row(const struct ranks *ranks)
{
	return ranks->list.cursor < ranks->rows.count ? &ranks->rows.items[ranks->list.cursor]
						      : NULL;
}

void ranks_select(struct ranks *ranks)
{
	if (ranks_row(ranks))
		ranks->selected = identity_of(ranks, ranks_row(ranks));
}

static bool shares_device(const struct digest *digest, const struct stance *stance)
{
	vec_each(other, &digest->stances)
		if (other != stance && other->device == stance->device)
			return true;
	return false;
}

/* The node opens on the figures that its row has shown. */
void ranks_open(struct ranks *ranks, const struct ranks_row *row)
{
	const struct stance *stance = row->placing ? row->placing->stance : NULL;
	const struct digest *digest = node_shown(row->node);
	struct when when = digest ? digest->when : (struct when){ WHEN_NOW };

	ranks_close(ranks);
	if (stance && when.kind == WHEN_PEAK && when.device < 0)
		when.device = stance->device;
	ranks->entry.when = when;
	ranks->entry.pid = stance && digest && !ranks->lists_nodes && shares_device(digest, stance)
				   ? stance->pid
				   : 0;
	ranks->entry_device = stance ? stance->device : -1;
	ranks->entry_oom = stance ? stance->first_oom : 0;
	ranks->open = row->node;
	node_follow(row->node, true);
}

void ranks_close(struct ranks *ranks)
{
	screen_free(ranks->screen);
	if (ranks->open)
		node_follow(ranks->open, false);
	ranks->screen = NULL;
	ranks->open = NULL;
	ranks->came_for_news = false;
}

void ranks_free(struct ranks *ranks)
{
	screen_free(ranks->screen);
	vec_free(&ranks->league.all);
	vec_free(&ranks->rows);
	buf_free(&ranks->filter);
	buf_free(&ranks->typed_when);
	buf_free(&ranks->message);
}
