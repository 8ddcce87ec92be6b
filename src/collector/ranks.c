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
static const struct member *speaker_for(const struct table *family, const struct member *member)
{
	for (int i = 0; i < MAX_GENERATIONS; i++) {
		const struct member *parent = parent_of(family, member);

		if (!parent || !member->is_fork || member_has_ring(member))
			break;
		member = parent;
	}
	return member;
}

static void find_launchers(const struct table *family, const struct member *member)
{
	struct member *elder = parent_of(family, member);
	int rank = speaker_for(family, member)->claimed_rank;

	for (int i = 0; i < MAX_GENERATIONS && elder && rank >= 0; i++) {
		int its = speaker_for(family, elder)->claimed_rank;

		elder->hands_out_ranks |= its >= 0 && its != rank;
		elder = parent_of(family, elder);
	}
}

/* Then it is a rank that starts the others, as under Lightning. torchrun has CPU tensors only. */
static bool uses_accelerator(const struct model *model, const struct member *member)
{
	vec_each(index, &model_process(model, member->id)->usages) {
		const struct usage *usage = &model->usages.items[*index];

		if (usage->device != DEVICE_HOST && usage->sources[SOURCE_DRIVER].allocs)
			return true;
	}
	return false;
}

static void take_news(struct members *members, struct member *member)
{
	/* Relaxed: it stands alone. */
	uint32_t word = member_has_ring(member)
				? atomic_load_explicit(&member->reader.ring.shared->rank_plus_one,
						       memory_order_relaxed)
				: 0;

	if (word && word <= INT32_MAX)
		members_claim_rank(members, member, (int)word - 1);
	if (member->hands_out_ranks && !member->is_a_rank_too &&
	    uses_accelerator(members->journal->model, member))
		member->is_a_rank_too = members->has_new_claims = true;
}

static int rank_of(const struct members *members, const struct table *family,
		   const struct member *member)
{
	const struct member *speaker = speaker_for(family, member);

	if ((member->hands_out_ranks || speaker->hands_out_ranks) &&
	    !uses_accelerator(members->journal->model, speaker))
		return -1;
	return speaker->claimed_rank;
}

void ranks_settle(struct members *members)
{
	struct table family = TABLE_OF(struct relative);

	vec_each(member, &members->all)
		take_news(members, *member);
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
		members_set_rank(members, *member, rank_of(members, &family, *member));
	table_clear(&family);
}
