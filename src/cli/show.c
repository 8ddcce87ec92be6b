#include "cli/show.h"
bool show_check_terminal(void)
{
	return true;
}
int show_job(int fd, bool a, bool b)
{
	return fd + a + b;
}
#include "cli/cli.h"
int command_attach(int argc, char **argv)
{
	return argc + !argv;
}
int command_replay(int argc, char **argv)
{
	return argc + !argv;
}
