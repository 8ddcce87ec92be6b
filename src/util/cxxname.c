#include "util/cxxname.h"

#include <ctype.h>
#include <string.h>

#include "util/buf.h"
#include "util/text.h"

#define ANONYMOUS "(anonymous namespace)::"

/* Past the bracket that closes the one at `at`. Angles inside other brackets may be comparisons. */
static const char *skip_group(const char *at)
{
	int angles = 0, others = 0;

	do {
		if (strchr("([{", *at))
			others++;
		else if (strchr(")]}", *at))
			others--;
		else if (!others)
			angles += (*at == '<') - (*at == '>');
	} while (*++at && (angles > 0 || others > 0));
	return at;
}

/* Copies "operator" with its symbol or words, which would otherwise read as brackets or a type. */
static const char *copy_operator(struct buf *out, const char *at)
{
	size_t len = strlen("operator");

	if (text_starts_with(at + len, "()") || text_starts_with(at + len, "[]"))
		len += 2;
	else if (at[len] == ' ')
		len += strcspn(at + len, "(<");
	else
		len += strspn(at + len, "<>=!+-*/%&|^~,");
	buf_add(out, at, len);
	return at + len + text_starts_with(at + len, " <");
}

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

char *cxxname_shorten(const char *demangled)
{
	const char *at = demangled;
	bool after_parameters = false;
	struct buf out = { 0 };

	while (*at) {
		if (text_starts_with(at, ANONYMOUS)) {
			at += strlen(ANONYMOUS);
		} else if (text_starts_with(at, "operator") && !is_word_character(at[8]) &&
			   (at == demangled || !is_word_character(at[-1]))) {
			at = copy_operator(&out, at);
		} else if (strchr("<([{", *at)) {
			if (*at == '<' || *at == '{')
				buf_puts(&out, *at == '<' ? "<>" : "{lambda}");
			after_parameters =
				*at == '(' && !text_ends_with(buf_text(&out), "decltype ");
			if (*at == '(' && !after_parameters)
				out.len = 0;
			at = skip_group(at);
		} else if (*at == ' ' && after_parameters) {
			at += strcspn(at, ":"); /* const, && and [clone .cold] */
		} else if (*at == ' ' && !text_ends_with(buf_text(&out), "decltype")) {
			out.len = 0; /* that was the return type */
			at++;
		} else {
			after_parameters = false;
			buf_add(&out, at++, 1);
		}
	}
	if (!out.len)
		buf_puts(&out, demangled);
	return buf_text(&out);
}
