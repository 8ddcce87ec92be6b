/* For each schema on stdin, prints what the hook makes of each argument and result. */
#include <stdio.h>
#include <stdlib.h>

#include "hook/ops/schema.h"

int main(void)
{
	char *line = NULL;
	size_t room = 0;

	for (ssize_t len; (len = getline(&line, &room, stdin)) > 0; putchar('\n')) {
		struct schema schema;

		if (!schema_parse(&schema, line, (size_t)len - 1)) {
			putchar('?');
			continue;
		}
		for (size_t i = 0; i <= (size_t)schema.arguments + schema.results; i++) {
			if (i == schema.arguments)
				putchar('>');
			if (i < (size_t)schema.arguments + schema.results)
				putchar(schema.roles[i]
						? "mrwbeeee"[schema.roles[i] & ~ROLE_TENSORS]
						: '.');
		}
	}
	free(line);
	return 0;
}
