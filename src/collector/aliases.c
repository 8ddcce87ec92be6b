#include "collector/aliases.h"

#include <string.h>

#include "model/model.h"
#include "model/names.h"

const struct known_card *known_card(const struct known_cards *cards, unsigned device)
{
	vec_each(card, &cards->all)
		if (card->device == device)
			return card;
	return NULL;
}

static uint16_t agree(struct known_cards *cards, struct known_card named)
{
	vec_each(card, &cards->all)
		if (memcmp(card->uuid, named.uuid, UUID_BYTES) == 0)
			return card->device;
	if (cards->all.count >= MAX_DEVICES)
		return named.device;
	while (known_card(cards, named.device))
		named.device = device_id(device_kind(named.device),
					 (device_index(named.device) + 1) % DEVICE_INDEX_LIMIT);
	*vec_add(&cards->all) = named;
	return named.device;
}

void aliases_learn(struct aliases *aliases, struct known_cards *cards,
		   const struct wire_event *identity)
{
	struct known_card named = { .device = identity->device };
	struct alias alias = { identity->device };

	if (!device_is_valid(named.device) || named.device == DEVICE_HOST ||
	    aliases_apply(aliases, named.device) != named.device)
		return;
	memcpy(named.uuid, &identity->addr, UUID_BYTES / 2);
	memcpy(named.uuid + UUID_BYTES / 2, &identity->size, UUID_BYTES / 2);
	alias.agreed = agree(cards, named);
	if (alias.agreed != alias.own)
		*vec_add(&aliases->all) = alias;
}
