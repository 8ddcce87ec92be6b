#include "cli/program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cli/cli.h"
#include "util/text.h"

#define UNSEEN "so memtop sees its RSS and the programs that it starts, but not its own allocations"

static int check_file(const char *path)
{
	struct stat file;

	if (stat(path, &file) < 0)
		return errno;
	if (S_ISDIR(file.st_mode))
		return EISDIR;
	return access(path, X_OK) < 0 ? errno : 0;
}

/* As execvp() would. NULL, with *err set, if there is none. */
static char *find(const char *name, int *err)
{
	const char *search = getenv("PATH");

	if (strchr(name, '/') || !*name)
		return (*err = check_file(name)) ? NULL : xstrdup(name);
	*err = ENOENT;
	for (const char *at = search ? search : "/bin:/usr/bin";; at++) {
		size_t len = strcspn(at, ":");
		char *path = xasprintf("%.*s%s%s", (int)len, at, len ? "/" : "", name);
		int found = check_file(path);

		if (!found)
			return path;
		free(path);
		if (found == EACCES)
			*err = found;
		at += len;
		if (!*at)
			return NULL;
	}
}

bool program_exists(const char *name)
{
	int err;
	char *path = find(name, &err);
	bool exists = path;

	free(path);
	return exists;
}

static bool has_dynamic_tag(int fd, const Elf64_Phdr *dynamic, Elf64_Sxword tag)
{
	Elf64_Dyn entry;

	for (size_t at = 0;
	     at < dynamic->p_filesz &&
	     pread(fd, &entry, sizeof(entry), dynamic->p_offset + at) == sizeof(entry);
	     at += sizeof(entry))
		if (entry.d_tag == tag)
			return true;
	return false;
}

static bool is_static(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	bool alone = fd >= 0 && pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
		     memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
		     header.e_ident[EI_CLASS] == ELFCLASS64;

	/* The loader itself has no interpreter either, but it has a soname, and it does preload. */
	for (unsigned i = 0; alone && i < header.e_phnum; i++)
		alone = pread(fd, &segment, sizeof(segment),
			      (off_t)(header.e_phoff + i * sizeof(segment))) == sizeof(segment) &&
			segment.p_type != PT_INTERP &&
			!(segment.p_type == PT_DYNAMIC && has_dynamic_tag(fd, &segment, DT_SONAME));
	if (fd >= 0)
		close(fd);
	return alone;
}

/* The loader ignores LD_PRELOAD in a program that gains privileges. NULL if it gains none. */
static const char *gained_privilege(const char *path)
{
	struct statvfs mount;
	struct stat file;

	if (stat(path, &file) < 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
		return NULL;
	if ((file.st_mode & S_ISUID) && file.st_uid != getuid())
		return "is setuid";
	if ((file.st_mode & S_ISGID) && file.st_gid != getgid())
		return "is setgid";
	return getuid() && getxattr(path, "security.capability", NULL, 0) > 0 ? "has capabilities"
									      : NULL;
}

static bool is_assignment(const char *word)
{
	return *word != '=' && word[strcspn(word, "= /")] == '=';
}

static bool is_for_a_shell(const char *name)
{
	return (is_assignment(name) || name[strcspn(name, " /")] == ' ') && access(name, F_OK) < 0;
}

static const char *way_to_find(const char *name)
{
	if (is_assignment(name))
		return "Set variables before 'memtop', or put 'env' before them.";
	if (strchr(name, ' '))
		return "Give its words without quotes.";
	return text_ends_with(name, ".py") ? "Put 'python' before it." : "Check its name and PATH.";
}

int program_complain(const char *name, int err)
{
	int status = err == ENOENT || err == ENOTDIR ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;

	if (err == ENOENT && (!strchr(name, '/') || is_for_a_shell(name)))
		return complain(status, "%s: command not found. %s", name, way_to_find(name));
	if (err == EACCES && text_ends_with(name, ".py"))
		return complain(status, "cannot run %s: %s. Put 'python' before it.", name,
				strerror(err));
	if (err == ENOENT && access(name, F_OK) == 0)
		return complain(status,
				"cannot run %s: its interpreter is missing. Check its #! line.",
				name);
	return complain(status, "cannot run %s: %s.", name, strerror(err));
}

int program_check(const char *name, char **warning)
{
	int err;
	char *path = find(name, &err);

	*warning = NULL;
	if (!path)
		return program_complain(name, err);
	if (gained_privilege(path))
		*warning = xasprintf("%s %s and ignores LD_PRELOAD, " UNSEEN
				     ". Run memtop with those privileges instead.",
				     name, gained_privilege(path));
	else if (is_static(path))
		*warning = xasprintf(
			"%s is statically linked, " UNSEEN ". Use a dynamic build of it.", name);
	free(path);
	return GO_ON;
}

const char *program_job_name(char *const *command)
{
	for (char *const *word = command; *word; word++)
		if (text_ends_with(*word, ".py") && !strchr(*word, ' ') && **word != '-')
			return path_base(*word);
	for (char *const *word = command; *word; word++)
		if (strcmp(*word, "-m") == 0 && word[1] &&
		    text_starts_with(path_base(*command), "python"))
			return word[1];
	return path_base(*command);
}
