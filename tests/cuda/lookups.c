/*
 * Prints what dlsym finds. It is built as a program, and as libraries that are preloaded or opened,
 * each of which has the functions `shared` and ask().
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

int shared(void);
void ask(const char *who);

int shared(void)
{
	return 0;
}

/* Which function of the driver's this is, by what it does: a stand-in must do the same. */
static void tell(const char *who, const char *scope, void *handle, const char *name)
{
	const char *error;
	Dl_info info;
	void *found;

	if (dlsym(RTLD_DEFAULT, "an_earlier_failure"))
		return;
	errno = EILSEQ;
	found = dlsym(handle, name);
	error = dlerror();
	printf("%s %s %s: ", who, scope, name);
	if (!found)
		printf("nothing");
	else if (strcmp(name, "cuMemFree_v2") == 0)
		printf("returns %d", ((int (*)(long))found)(1));
	else
		printf("in %s", dladdr(found, &info) ? basename(info.dli_fname) : "?");
	printf(", %s, errno %s\n", error ? strstr(error, "undefined") : "no error",
	       !found || errno == EILSEQ ? "kept" : "changed");
}

void ask(const char *who)
{
	static const char *const names[] = { "shared", "cuMemFree_v2", "cuInit", "cuAbsent", "" };

	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) {
		tell(who, "default", RTLD_DEFAULT, names[i]);
		tell(who, "next", RTLD_NEXT, names[i]);
		tell(who, "program", dlopen(NULL, RTLD_LAZY), names[i]);
	}
}

#ifdef PROGRAM
/* Each argument is a library, which is opened RTLD_GLOBAL if a plus comes before it. */
int main(int argc, char **argv)
{
	ask("program");
	for (int i = 1; i < argc; i++) {
		int is_global = argv[i][0] == '+';
		void *library =
			dlopen(argv[i] + is_global, RTLD_NOW | (is_global ? RTLD_GLOBAL : 0));
		void (*its_ask)(const char *) = library ? dlsym(library, "ask") : NULL;

		if (!library)
			return puts(dlerror());
		tell("program", "handle", library, "cuMemFree_v2");
		if (its_ask)
			its_ask(basename(argv[i]));
		ask("program");
	}
	return 0;
}
#endif
