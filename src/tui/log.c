#include "tui/log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/number.h"
#include "util/text.h"

#define MAX_COLUMNS 4096 /* a longer line goes on in the next */
#define MAX_CATCH_UP_BYTES (2 * MIB)
#define TAB_COLUMNS 8
#define ESCAPE 0x1b

enum state {
	PLAIN,
	AFTER_ESCAPE,
	IN_SEQUENCE,
	IN_STRING,
	IN_CHARSET
};

static void store_current(struct log *log)
{
	struct buf line = { 0 };

	vec_resize(&log->lines, MAX(log->lines.count, log->row + 1));
	vec_each(character, &log->current)
		utf8_put(&line, *character);
	free(log->lines.items[log->row]);
	log->lines.items[log->row] = xstrdup(buf_text(&line));
	buf_free(&line);
}

static void go_to_row(struct log *log, size_t row)
{
	store_current(log);
	log->row = MIN(row, log->lines.count);
	log->current.count = 0;
	for (const char *at = log->row < log->lines.count ? log->lines.items[log->row] : ""; *at;)
		*vec_add(&log->current) = utf8_next(&at);
}

static void put(struct log *log, uint32_t character)
{
	if (log->column >= MAX_COLUMNS) {
		go_to_row(log, log->row + 1);
		log->column = 0;
	}
	while (log->current.count <= log->column)
		*vec_add(&log->current) = ' ';
	log->current.items[log->column++] = character;
}

/* What progress bars use. Colours and all else change no text. */
static void obey_sequence(struct log *log, uint32_t final)
{
	size_t count = MAX(log->parameter, 1);

	if (final == 'A' || final == 'F')
		go_to_row(log, log->row - MIN(log->row, count));
	else if (final == 'B' || final == 'E')
		go_to_row(log, log->row + count);
	else if (final == 'K' && log->parameter != 1)
		log->current.count = log->parameter ? 0 : MIN(log->current.count, log->column);
	else if (final == 'C')
		log->column += count;
	else if (final == 'D')
		log->column -= MIN(log->column, count);
	if (final == 'G' || final == 'E' || final == 'F')
		log->column = final == 'G' ? count - 1 : 0;
}

static void take_plain(struct log *log, uint32_t character)
{
	if (character == ESCAPE) {
		log->state = AFTER_ESCAPE;
	} else if (character == '\n' || character == '\r') {
		if (character == '\n')
			go_to_row(log, log->row + 1);
		log->column = 0;
	} else if (character == '\b') {
		log->column -= log->column > 0;
	} else if (character == '\t') {
		log->column += TAB_COLUMNS - log->column % TAB_COLUMNS;
	} else if (!text_is_control(character)) {
		put(log, character);
	}
}

static void take(struct log *log, uint32_t character)
{
	enum state state = log->state;

	/* A sequence that was never finished must not swallow the lines after it. */
	log->state = PLAIN;
	if (state == PLAIN || character == '\n' || character == ESCAPE) {
		take_plain(log, character);
	} else if (state == AFTER_ESCAPE) {
		log->parameter = 0;
		if (character == '[')
			log->state = IN_SEQUENCE;
		else if (character == ']' || character == 'P' || character == '_')
			log->state = IN_STRING;
		else if (character == '(' || character == ')')
			log->state = IN_CHARSET;
	} else if (state == IN_SEQUENCE && character >= '@') {
		obey_sequence(log, character);
	} else if (state == IN_SEQUENCE || (state == IN_STRING && character != '\a')) {
		if (character >= '0' && character <= '9')
			log->parameter = MIN(log->parameter * 10 + character - '0', MAX_COLUMNS);
		log->state = state;
	}
}

static void drop_old_lines(struct log *log)
{
	size_t excess =
		log->lines.count > LOG_MAX_LINES ? log->lines.count - LOG_MAX_LINES * 9 / 10 : 0;

	excess = MIN(excess, log->row);
	if (!excess)
		return;
	for (size_t i = 0; i < excess; i++)
		free(log->lines.items[i]);
	log->lines.count -= excess;
	memmove(log->lines.items, log->lines.items + excess, log->lines.count * sizeof(char *));
	log->row -= excess;
	log->dropped += excess;
}

/* How many bytes at the end start a character that is not all there yet. */
static size_t unfinished_bytes(const struct buf *text)
{
	for (size_t back = 1; back <= MIN(text->len, 3); back++) {
		unsigned char byte = text->data[text->len - back];

		if ((byte & 0xc0) != 0x80)
			return (size_t)(byte >= 0xc0) + (byte >= 0xe0) + (byte >= 0xf0) >= back
				       ? back
				       : 0;
	}
	return 0;
}

void log_feed(struct log *log, const char *bytes, size_t len)
{
	const char *at, *end;
	size_t kept;

	buf_add(&log->partial, bytes, len);
	kept = unfinished_bytes(&log->partial);
	at = buf_text(&log->partial);
	for (end = at + log->partial.len - kept; at < end;)
		take(log, utf8_next(&at));
	memmove(log->partial.data, end, kept);
	log->partial.len = kept;
	store_current(log);
	drop_old_lines(log);
}

bool log_read(struct log *log, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	ssize_t got = 0;
	struct stat file;

	if (fd < 0)
		return false;
	if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode) &&
	    (uint64_t)file.st_size != log->file_offset) {
		uint64_t size = file.st_size,
			 start = size < log->file_offset ? 0 : log->file_offset;
		char *bytes = xcalloc(MIN(size - start, MAX_CATCH_UP_BYTES), 1);
		static const char gap[] = "\n[some output is left out here; the file has it all]\n";

		if (size - start > MAX_CATCH_UP_BYTES) {
			start = size - MAX_CATCH_UP_BYTES;
			log_feed(log, gap, strlen(gap));
		}
		got = pread(fd, bytes, size - start, (off_t)start);
		log->file_offset = start + MAX(got, 0);
		log_feed(log, bytes, MAX(got, 0));
		free(bytes);
	}
	close(fd);
	return got > 0;
}

size_t log_count(const struct log *log)
{
	return log->lines.count - (log->lines.count && !*log->lines.items[log->lines.count - 1]);
}

void log_free(struct log *log)
{
	vec_each(line, &log->lines)
		free(*line);
	vec_free(&log->lines);
	vec_free(&log->current);
	buf_free(&log->partial);
	buf_free(&log->search);
}
