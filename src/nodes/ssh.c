#include "nodes/ssh.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "nodes/messages.h"
#include "util/text.h"

#define AS_TEXT(number) #number
#define EXIT_WITH(status) "exit " AS_TEXT(status)

/*
 * ssh hands this to the user's login shell, whichever that is. It never varies: all that the user
 * has typed travels on its stdin.
 */
static const char remote_command[] =
	"sh -c 'IFS= read -r a; IFS= read -r b; IFS= read -r c; for m in \"$a\" \"$b\" \"$c\"; do "
	"command -v \"$m\" >/dev/null && exec \"$m\" " RELAY_COMMAND
	"; done; " EXIT_WITH(SSH_FOUND_NO_MEMTOP) "'";

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

/* The same path as here is right on a shared file system. A relative one is in the home. */
void ssh_put_places(struct buf *out)
{
	const char *chosen = setting(ENV_REMOTE);
	char *own = realpath("/proc/self/exe", NULL);
	const char *places[] = { "memtop", own ? own : "memtop", "~/.local/bin/memtop" };

	for (size_t i = 0; i < ARRAY_LEN(places); i++) {
		const char *place = chosen ? chosen : places[i];
		bool is_in_home = text_starts_with(place, "~/");

		buf_printf(out, "%s%.*s\n", is_in_home || *place == '-' ? "./" : "",
			   (int)strcspn(place + 2 * is_in_home, "\n"), place + 2 * is_in_home);
	}
	free(own);
}

static void become_ssh(const char *host, bool may_prompt)
{
	const char *command = setting(ENV_SSH);
	char *script = xasprintf("exec %s \"$@\"", command ? command : "ssh");
	/* Like scp, it leaves out what a config has for the user's own logins. */
	const char *words[16] = { "sh",
				  "-c",
				  script,
				  "ssh",
				  "-T",
				  "-x",
				  "-oRemoteCommand=none",
				  "-oClearAllForwardings=yes",
				  "-oPermitLocalCommand=no" };
	size_t count = 0;

	while (words[count])
		count++;
	if (!may_prompt) {
		words[count++] = "-oBatchMode=yes";
		/* A jump host's ssh inherits no option, but does lose the terminal. */
		setenv("SSH_ASKPASS_REQUIRE", "never", 1);
	}
	words[count++] = "--";
	words[count++] = host;
	words[count] = remote_command;
	execv("/bin/sh", (char **)words);
	free(script);
}

pid_t ssh_start(const char *host, bool may_prompt, int fd, int stderr_fd)
{
	pid_t parent = getpid(), pid;

	signal(SIGCHLD, SIG_DFL); /* ignored, it would lose the exit status */
	pid = fork();
	if (pid)
		return pid < 0 ? -errno : pid;
	/* On the screen Ctrl-C is a key, and must not cut the link. */
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_DFL);
	signal(SIGPIPE, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (!may_prompt || !*host)
		setsid();
	if (getppid() != parent || dup2(fd, STDIN_FILENO) < 0 || dup2(fd, STDOUT_FILENO) < 0 ||
	    dup2(stderr_fd, STDERR_FILENO) < 0)
		_exit(EXIT_FAILURE);
	if (*host)
		become_ssh(host, may_prompt);
	else
		execl("/proc/self/exe", "memtop", RELAY_COMMAND, (char *)NULL);
	_exit(SSH_NOT_FOUND);
}
