#include "cli/environment.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/places.h"
#include "ipc/nvtx.h"
#include "util/table.h"
#include "util/vec.h"

/* LD_PRELOAD splits at spaces and colons. torch_npu tests the name after resolving links. */
static char *preloadable(const char *directory, char *hook)
{
	char *link;

	if (!hook || !strpbrk(hook, " :\t\n$"))
		return hook;
	link = xasprintf("%s/%016" PRIx64 "-" HOOK_FILE, directory, hash_bytes(hook, strlen(hook)));
	if (strpbrk(link, " :\t\n$") || (symlink(hook, link) < 0 && errno != EEXIST)) {
		complain(0,
			 "cannot preload %s, whose path has a space or a colon, by way of %s. "
			 "Set " ENV_SOCKET_ROOT " to a plain path.",
			 hook, link);
		free(link);
		link = NULL;
	}
	free(hook);
	return link;
}

static char *put_first(const char *name, const char *ours, const char *others)
{
	return xasprintf("%s=%s%s%s", name, ours, others && *others ? ":" : "",
			 others ? others : "");
}

/* Under another memtop, which put its hook first. Two hooks would report everything twice. */
static const char *skip_outer_hook(const char *preload)
{
	const char *end = preload ? strstr(preload, HOOK_FILE) : NULL;

	if (!end || strcspn(preload, ": ") != (size_t)(end - preload) + strlen(HOOK_FILE))
		return preload;
	end += strlen(HOOK_FILE);
	return end + !!*end;
}

/* Last, so that it hides nothing of the user's. That path splits at colons, hence the link. */
static char *python_path(const char *directory, const char *hook)
{
	const char *others = getenv("PYTHONPATH");
	char *real = realpath(hook, NULL), *ours, *variable;

	ours = xasprintf("%.*s/python", real ? (int)(strrchr(real, '/') - real) : 0,
			 real ? real : "");
	if (strchr(ours, ':')) {
		char *link = xasprintf("%s/%016" PRIx64 "-python", directory,
				       hash_bytes(ours, strlen(ours)));

		if (symlink(ours, link) < 0 && errno != EEXIST)
			complain(0, "the job cannot import memtop: %s: %s.", link, strerror(errno));
		free(ours);
		ours = link;
	}
	variable = others && *others ? put_first("PYTHONPATH", others, ours)
				     : put_first("PYTHONPATH", ours, NULL);
	free(ours);
	free(real);
	return variable;
}

static const char *hook_file(unsigned features)
{
	return hook_builds[2 * !!(features & FEATURE_OPS) + !!(features & FEATURE_HEAP)];
}

char **environment_new(const struct claim *claim, const char *directory, bool has_screen)
{
	const struct coverage *coverage = &claim->welcome.terms.coverage;
	char *hook = preloadable(directory, installed_file(hook_file(coverage->features)));
	VEC(char *) all = { 0 };

	if (!hook)
		return NULL;
	*vec_add(&all) = put_first("LD_PRELOAD", hook, skip_outer_hook(getenv("LD_PRELOAD")));
	/* Or a program built with AddressSanitizer refuses to start behind any preload. */
	*vec_add(&all) =
		put_first("ASAN_OPTIONS", "verify_asan_link_order=0", getenv("ASAN_OPTIONS"));
	*vec_add(&all) = xasprintf(ENV_SOCKET "=%s", claim->socket_path);
	*vec_add(&all) = xasprintf(ENV_LAUNCH "=%u", claim->welcome.launch);
	*vec_add(&all) = xasprintf(ENV_FEATURES "=%u", coverage->features);
	*vec_add(&all) = xasprintf(ENV_DEPTH "=%u", coverage->depth);
	*vec_add(&all) = coverage_devices_variable(coverage);
	*vec_add(&all) = coverage_steps_variable(coverage);
	*vec_add(&all) = python_path(directory, hook);
	if (!nvtx_is_taken())
		*vec_add(&all) = xasprintf(ENV_NVTX "=%s", hook);
	/* Its output goes to a file, where Python would hold it back. */
	if (has_screen && !getenv("PYTHONUNBUFFERED"))
		*vec_add(&all) = xstrdup("PYTHONUNBUFFERED=1");
	*vec_add(&all) = NULL;
	free(hook);
	return all.items;
}

void environment_free(char **variables)
{
	for (char **variable = variables; variables && *variable; variable++)
		free(*variable);
	free(variables);
}
