#include "collector/ranks.h"

#define MAX_GENERATIONS 32

struct relative {
	uint64_t pid;
	struct member *member;
};

static struct member *parent_of(const struct table *family, const struct member *member)
{
	const struct relative *parent =
		member->parent > 0 ? table_find(family, member->parent) : NULL;

	return parent ? parent->member : NULL;
}

/* A fork has the environment that its parent had by then, of which /proc shows only the start. */
static int claimed_rank(const struct table *family, const struct member *member)
{
	const struct member *parent;

	for (int i = 0; i < MAX_GENERATIONS && member->is_fork && !member_has_ring(member) &&
			(parent = parent_of(family, member));
	     i++)
		member = parent;
	return member->claimed_rank;
}

/* One that allocates may be a rank that starts the others, as under Lightning. */
static void find_launchers(const struct table *family, const struct member *member)
{
	struct member *elder = parent_of(family, member);
	int rank = claimed_rank(family, member);

	for (int i = 0; i < MAX_GENERATIONS && elder && rank >= 0; i++) {
		if (claimed_rank(family, elder) != rank)
			elder->hands_out_ranks = true;
		elder = parent_of(family, elder);
	}
}

static void read_late_rank(struct members *members, struct member *member)
{
	uint32_t word = member_has_ring(member)
				? atomic_load_explicit(&member->reader.ring.shared->rank_plus_one,
						       memory_order_relaxed)
				: 0;

	if (word && word <= INT32_MAX)
		members_claim_rank(members, member, (int)word - 1);
}

void ranks_settle(struct members *members)
{
	struct table family = TABLE_OF(struct relative);

	vec_each(member, &members->all)
		read_late_rank(members, *member);
	if (!members->has_new_claims)
		return;
	members->has_new_claims = false;
	vec_each(member, &members->all)
		if ((*member)->pid > 0)
			((struct relative *)table_add(&family, (*member)->pid, NULL))->member =
				*member;
	vec_each(member, &members->all)
		find_launchers(&family, *member);
	vec_each(member, &members->all)
		members_set_rank(members, *member,
				 (*member)->hands_out_ranks && !member_has_ring(*member)
					 ? -1
					 : claimed_rank(&family, *member));
	table_clear(&family);
}
