#include "nodes/address.h"

#include <stdio.h>
#include <string.h>

#include "analysis/when.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+@:%"

/* In "train@step:x" or "a.memtop@stpe:3" the user meant an instant, and no machine. */
static bool is_instant(const char *host)
{
	const char *at = strrchr(host, '@');
	struct when when;
	char text[32];

	if (!at)
		return false;
	if (strstr(host, ".memtop@"))
		return true;
	snprintf(text, sizeof(text), "%.20s:1", at + 1);
	return when_parse(text, &when) && when.kind != WHEN_TIME;
}

struct address address_of(const char *source)
{
	const char *colon = strchr(source, ':'), *open = strchr(source, '[');
	const char *close = open && open < colon ? strstr(open, "]:") : NULL;
	struct address address = { .job = source };

	if (close && (open == source || open[-1] == '@'))
		colon = close + 1;
	else
		close = NULL;
	if (!colon || colon == source || memchr(source, '/', colon - source) ||
	    colon - source >= (long)sizeof(address.host))
		return address;
	/* ssh takes an IPv6 address bare. */
	if (close)
		snprintf(address.host, sizeof(address.host), "%.*s%.*s", (int)(open - source),
			 source, (int)(close - open - 1), open + 1);
	else
		memcpy(address.host, source, colon - source);
	if (!*address.host || is_instant(address.host))
		return (struct address){ .job = source };
	address.job = colon + 1;
	return address;
}

/* ssh puts the host and the user into the shell commands of ProxyCommand and Match exec. */
const char *address_objection(const struct address *address)
{
	if (*address->host == '-' || *address_machine(address) == '-')
		return "a host cannot start with '-'. Options for ssh go in ~/.ssh/config or "
		       "MEMTOP_SSH.";
	if (address->host[strspn(address->host, HOST_CHARACTERS)] || !*address_machine(address))
		return "that is no HOST:JOB, since a host has only letters, digits and ._-+@. For "
		       "a "
		       "file with a colon in its name, put ./ in front.";
	return NULL;
}

const char *address_machine(const struct address *address)
{
	const char *at = strrchr(address->host, '@');

	return at ? at + 1 : address->host;
}
