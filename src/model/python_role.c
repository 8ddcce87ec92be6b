#include "model/python_role.h"

#include "util/patterns.h"
#include "util/text.h"

static const char *const library_paths[] = {
	"site-packages/", "dist-packages/",  "/lib/python3",
	"/lib64/python3", "/torchinductor_", "/transformers_modules/",
};
static const char *const plumbing_paths[] = {
	"<frozen ",
	"/runpy.py",
	"/importlib/",
	"/threading.py",
	"/concurrent/futures/",
	"contextlib.py",
	"/functools.py",
	"/multiprocessing/",
};
static const char *const plumbing_functions[] = {
	"_call_impl",	    "_wrapped_call_impl",
	"decorate_context", "wrapper",
	"_wrapper",	    "wrapped",
	"wrapped_func",	    "inner",
	"_use_grad",	    "call",
	"__call__",	    "output_capturing_wrapper",
};

static enum frame_role file_role(const char *path)
{
	const char *base = path_base(path);

	if (text_ends_with(path, OWN_MODULE))
		return FRAME_PLUMBING;
	if (text_equals(path, "<string>") || text_equals(path, "<stdin>"))
		return FRAME_LAUNCHER;
	if (path[0] == '<' || TEXT_MATCHES_ANY(library_paths, path, text_contains))
		return TEXT_MATCHES_ANY(plumbing_paths, path, text_contains) ? FRAME_PLUMBING
									     : FRAME_LIBRARY;
	if (base - path >= 5 && text_starts_with(base - 5, "/bin/") && !text_ends_with(base, ".py"))
		return FRAME_LAUNCHER;
	return FRAME_USER;
}

enum frame_role python_role(const struct defs *defs, const struct frame *frame)
{
	enum frame_role role = file_role(defs_string(defs, frame->file));

	if (role == FRAME_LIBRARY &&
	    TEXT_MATCHES_ANY(plumbing_functions, defs_string(defs, frame->function), text_equals))
		return FRAME_PLUMBING;
	return role;
}
