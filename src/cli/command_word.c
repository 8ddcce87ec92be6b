#include "cli/command_word.h"

#include <string.h>
#include <strings.h>

#include "cli/cli.h"
#include "cli/program.h"
#include "util/format.h"
#include "util/text.h"

bool word_is_slip_for(const char *word, const char *command)
{
	size_t same = 0;

	while (word[same] && word[same] == command[same])
		same++;
	if (strcasecmp(word, command) == 0)
		return true;
	word += same;
	command += same;
	if (*word && strcmp(word + 1, command) == 0)
		return true;
	if (*command && strcmp(word, command + 1) == 0)
		return true;
	if (!*word || !*command)
		return false;
	return strcmp(word + 1, command + 1) == 0 ||
	       (word[0] == command[1] && word[1] == command[0] &&
		strcmp(word + 2, command + 2) == 0);
}

int word_complain(char *const *words, const char *similar)
{
	const char *word = words[0], *rest = words[1] ? " ..." : "";
	long pid;

	if (text_ends_with(word, ".memtop"))
		return complain(EXIT_USAGE, "to open a recording, use: memtop replay %s", word);
	if (parse_integer(word, 1, INT32_MAX, &pid))
		return complain(EXIT_USAGE, "to see a running job, use: memtop attach %ld", pid);
	if (text_ends_with(word, ".py"))
		return complain(EXIT_USAGE,
				"to start it, use: memtop -- python %s%s. If it is running: "
				"memtop attach %s",
				word, rest, path_base(word));
	if (similar && !program_exists(word))
		return complain(EXIT_USAGE, "'%s' is no command of memtop's. Did you mean '%s'?",
				word, similar);
	return complain(EXIT_USAGE,
			"'%s' is no command of memtop's, which 'memtop --help' lists. To watch a "
			"program, use: memtop -- %s%s",
			word, word, rest);
}
