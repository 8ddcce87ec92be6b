#include "analysis/site.h"

#include "util/patterns.h"
#include "util/text.h"

/* The index of the innermost frame with that role, or the depth. */
static size_t innermost(struct role_cache *roles, const struct defs *defs, struct trace trace,
			enum frame_role role)
{
	size_t index = 0;

	while (index < trace.depth &&
	       (!trace.frames[index] || role_of(roles, defs, trace.frames[index]) != role))
		index++;
	return index;
}

/* The outermost frame inside `outer` that says something, or 0. */
static uint32_t called_from(struct role_cache *roles, const struct defs *defs, struct trace trace,
			    size_t outer)
{
	while (outer-- > 0)
		if (trace.frames[outer] &&
		    role_of(roles, defs, trace.frames[outer]) != FRAME_PLUMBING)
			return trace.frames[outer];
	return 0;
}

/* Before Python 3.12 a comprehension is a function, which says less than the one that it is in. */
static uint32_t out_of_comprehension(const struct defs *defs, struct trace trace, size_t index)
{
	static const char *const names[] = { "<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>" };

	for (; index + 1 < trace.depth; index++) {
		const struct frame *frame = defs_frame(defs, trace.frames[index]),
				   *outer = defs_frame(defs, trace.frames[index + 1]);

		if (frame->file != outer->file || frame->line != outer->line ||
		    !TEXT_MATCHES_ANY(names, defs_string(defs, frame->function), text_equals))
			break;
	}
	return trace.frames[index];
}

static bool choose(struct site *site, struct role_cache *roles, const struct defs *defs,
		   struct trace trace, enum frame_role role)
{
	size_t index = innermost(roles, defs, trace, role);

	if (index == trace.depth)
		return false;
	site->frame = out_of_comprehension(defs, trace, index);
	site->call = called_from(roles, defs, trace, index);
	return true;
}

uint32_t site_module_file(const struct defs *defs, uint32_t id)
{
	const struct frame *frame = defs_frame(defs, id);

	return text_equals(defs_string(defs, frame->function), "<module>") ? frame->file : 0;
}

/* The outermost library module that is being imported beneath the user's line, or 0. */
static uint32_t find_import(struct role_cache *roles, const struct defs *defs, struct trace python)
{
	for (size_t i = innermost(roles, defs, python, FRAME_USER); i < python.depth && i > 0; i--)
		if (site_module_file(defs, python.frames[i - 1]) &&
		    role_of(roles, defs, python.frames[i - 1]) == FRAME_LIBRARY &&
		    text_starts_with(defs_string(defs, defs_frame(defs, python.frames[i])->file),
				     "<frozen importlib"))
			return python.frames[i - 1];
	return 0;
}

static struct site find_site(struct role_cache *roles, const struct defs *defs, uint32_t stack_id)
{
	struct stack stack = defs_stack(defs, stack_id);
	struct trace python = defs_trace(defs, stack.python),
		     native = defs_trace(defs, stack.native);
	struct trace origin =
		defs_trace(defs, defs_stack(defs, stack_started_by(defs, stack_id)).python);
	const struct {
		struct trace trace;
		enum frame_role role;
		bool by_thread;
	} choices[] = {
		{ python, FRAME_USER },	    { origin, FRAME_USER, true },
		{ python, FRAME_LAUNCHER }, { origin, FRAME_LAUNCHER, true },
		{ python, FRAME_LIBRARY },  { origin, FRAME_LIBRARY, true },
		{ native, FRAME_USER },	    { native, FRAME_LAUNCHER },
		{ python, FRAME_PLUMBING }, { native, FRAME_LIBRARY },
		{ native, FRAME_PLUMBING },
	};
	struct callees callees = callees_of_python(roles, defs, native);
	struct site site = { .aten_op = callees.aten_op, .is_known = true };
	size_t inner = innermost(roles, defs, python, FRAME_LIBRARY);
	uint32_t backward = callees.backward;
	uint32_t import = find_import(roles, defs, python);

	for (size_t i = 0; i < ARRAY_LEN(choices); i++) {
		if (choose(&site, roles, defs, choices[i].trace, choices[i].role)) {
			site.by_thread = choices[i].by_thread;
			break;
		}
	}
	/* With no code of the user's in sight, the operator says more than the allocator does. */
	if (!python.depth && site.aten_op && !site.by_thread &&
	    role_of(roles, defs, site.frame) != FRAME_USER)
		return (struct site){ .frame = site.aten_op, .is_known = true };
	/* One import would otherwise be hundreds of sites under --heap. */
	if (import)
		site.inner = import == site.call ? 0 : import;
	else if (backward && backward != site.frame && backward != site.call)
		site.inner = backward;
	else if (inner < python.depth && site.call &&
		 inner < innermost(roles, defs, python, FRAME_USER) &&
		 python.frames[inner] != site.call)
		site.inner = python.frames[inner];
	return site;
}

struct site site_of(struct site_cache *cache, const struct defs *defs, uint32_t stack)
{
	if (stack >= defs->stacks.count)
		return (struct site){ .is_other = stack == STACK_OTHER };
	if (cache->renamings != defs->renamings)
		cache->sites.count = cache->hashes.count = 0;
	cache->renamings = defs->renamings;
	if (stack < cache->sites.count && cache->sites.items[stack].is_known)
		return cache->sites.items[stack];
	stack = defs_stack_or_none(defs, stack);
	if (stack >= cache->sites.count)
		vec_resize(&cache->sites, stack + 1);
	if (!cache->sites.items[stack].is_known)
		cache->sites.items[stack] = find_site(&cache->roles, defs, stack);
	return cache->sites.items[stack];
}

static uint64_t hash_names(const struct defs *defs, struct site site)
{
	const struct frame *frame = defs_frame(defs, site.frame);
	const struct frame *call = defs_frame(defs, site.call),
			   *inner = defs_frame(defs, site.inner);
	/* With less, one operator's name would stand for the bytes of several. */
	uint32_t parts[] = {
		frame->file,
		frame->line,
		frame->function,
		frame->function ? 0 : site.frame,
		site.by_thread | site.is_other << 1,
		call->function,
		call->qualname,
		inner->function,
		inner->qualname,
		site_module_file(defs, site.call),
		site_module_file(defs, site.inner),
		defs_frame(defs, site.aten_op)->function,
	};

	return hash_bytes(parts, sizeof(parts)) | 1;
}

uint64_t site_hash(struct site_cache *cache, const struct defs *defs, uint32_t stack)
{
	uint64_t hash;

	if (stack < cache->hashes.count && cache->hashes.items[stack] &&
	    cache->renamings == defs->renamings)
		return cache->hashes.items[stack];
	stack = defs_stack_or_none(defs, stack);
	hash = hash_names(defs, site_of(cache, defs, stack));
	if (stack >= defs->stacks.count)
		return hash;
	vec_resize(&cache->hashes, cache->sites.count);
	return cache->hashes.items[stack] = hash;
}

void site_cache_free(struct site_cache *cache)
{
	vec_free(&cache->hashes);
	vec_free(&cache->sites);
	vec_free(&cache->roles.traits);
}

void site_put_line(struct buf *out, const struct defs *defs, struct site site)
{
	const struct frame *frame = defs_frame(defs, site.frame);

	if (!site.frame) {
		buf_puts(out, site.is_other ? "(other)" : "(no stack)");
		return;
	}
	if (frame->function) {
		frame_put_place(out, defs, frame, false);
		buf_puts(out, " ");
	}
	frame_put_function(out, defs, frame);
}

/* "import torch.nn" for site-packages/torch/nn/__init__.py */
static void put_import(struct buf *out, const char *path)
{
	const char *root = strstr(path, "-packages/"), *name, *end = path + strlen(path);

	root = root ? root : strstr(path, "/python3");
	name = root && strchr(root + 1, '/') ? strchr(root + 1, '/') + 1 : path_base(path);
	if (text_ends_with(name, "/__init__.py"))
		end -= strlen("/__init__.py");
	else if (text_ends_with(name, ".py"))
		end -= strlen(".py");
	buf_puts(out, "import ");
	for (; name < end; name++)
		buf_add(out, *name == '/' ? "." : name, 1);
}

static void put_call(struct buf *out, const struct defs *defs, uint32_t id, const char *separator)
{
	if (!id)
		return;
	buf_puts(out, separator);
	if (site_module_file(defs, id))
		put_import(out, defs_string(defs, site_module_file(defs, id)));
	else
		frame_put_qualified(out, defs, defs_frame(defs, id));
}

void site_put_calls(struct buf *out, const struct defs *defs, struct site site,
		    const char *separator)
{
	put_call(out, defs, site.call, separator);
	if (site.by_thread)
		buf_printf(out, "%s(worker thread)", separator);
	put_call(out, defs, site.inner, separator);
	if (site.aten_op)
		buf_puts(out, separator);
	frame_put_operator(out, defs, defs_frame(defs, site.aten_op));
}
