#include "cli/cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

int complain(int status, const char *format, ...)
{
	struct buf raw = { 0 }, line = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&raw, format, args);
	va_end(args);
	buf_puts(&line, "memtop: ");
	text_put_printable(&line, buf_text(&raw));
	buf_puts(&line, "\n");
	write_all(STDERR_FILENO, line.data, line.len);
	buf_free(&raw);
	buf_free(&line);
	return status;
}

int complain_with(int status, char *why)
{
	complain(status, "%s", why);
	free(why);
	return status;
}

int complain_of_option(int returned, char **argv)
{
	const char *word = argv[optind - 1];

	if (returned == ':')
		return complain(EXIT_USAGE, "%s needs a value. See 'memtop --help'.", word);
	if (optopt > 0 && optopt < 128 && !text_starts_with(word, "--"))
		return complain(EXIT_USAGE, "unknown option -%c. See 'memtop --help'.", optopt);
	return complain(EXIT_USAGE, "unknown option %s. See 'memtop --help'.", word);
}

int print_output(struct buf *text)
{
	int err = write_all(STDOUT_FILENO, text->data, text->len);

	buf_free(text);
	if (err && err != -EPIPE)
		return complain(EXIT_FAILURE, "cannot write the output: %s.", strerror(-err));
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
