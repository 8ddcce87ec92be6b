/* `memtop ctl`: pauses, resumes, marks or saves a running job. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/jobs.h"
#include "cli/remote.h"
#include "store/draft.h"
#include "store/save.h"
#include "store/source.h"
#include "util/text.h"

#define USAGE "memtop ctl JOB pause|resume|snapshot [NAME]|save FILE"
#define SAVED "Saved. To see it: memtop replay "
#define MAX_NAME_BYTES 200
#define ORDER_PATIENCE_MS 10000

static int give_plain(const char *socket_path, const char *verb, const char *argument);
static int give_save(const char *socket_path, const char *verb, const char *path);

static const struct order {
	const char *verb;
	int least, most; /* arguments */
	int (*give)(const char *socket_path, const char *verb, const char *argument);
} orders[] = {
	{ "pause", 0, 0, give_plain },
	{ "resume", 0, 0, give_plain },
	{ "snapshot", 0, 1, give_plain },
	{ "save", 1, 1, give_save },
};

/* The collector's answer, or NULL after a complaint. */
static json_t *ask(const char *socket_path, const char *verb, const char *argument)
{
	struct hello hello = { .role = ROLE_CONTROL };
	struct buf line = { 0 };
	int fd = socket_connect(socket_path), err;
	json_t *answer;

	hello.command_bytes =
		snprintf(hello.command, sizeof(hello.command), "%s%c%s", verb, 0, argument);
	err = fd < 0 ? fd : socket_send_hello(fd, &hello, -1);
	if (!err)
		err = source_read_answer(fd, &line, ORDER_PATIENCE_MS);
	if (fd >= 0)
		close(fd);
	answer = json_loads(buf_text(&line), 0, NULL);
	buf_free(&line);
	if (json_is_true(json_object_get(answer, "ok")))
		return answer;
	if (answer)
		complain(0, "cannot %s: %s.", verb, job_text(answer, "text"));
	else if (fd < 0)
		jobs_complain_of_socket(socket_path, fd);
	else if (err == -ETIMEDOUT)
		complain(0, "the collector on %s does not answer. Is it stopped?", socket_path);
	else
		complain(0, "the job on %s has just ended, or has an older memtop.", socket_path);
	json_decref(answer);
	return NULL;
}

static int print_line(const char *before, const char *text)
{
	struct buf line = { 0 };

	buf_puts(&line, before);
	text_put_printable(&line, text);
	buf_puts(&line, "\n");
	return print_output(&line);
}

static int give_plain(const char *socket_path, const char *verb, const char *argument)
{
	json_t *answer = ask(socket_path, verb, argument);
	int status = answer ? print_line("", job_text(answer, "text")) : EXIT_FAILURE;

	json_decref(answer);
	return status;
}

static int give_save(const char *socket_path, const char *verb, const char *path)
{
	char *why = NULL;
	struct stream *stream = source_glance(socket_path, &why);

	(void)verb;
	signal(SIGXFSZ, SIG_IGN);
	if (stream)
		why = save_recording(stream->model, path);
	stream_free(stream);
	return why ? complain_with(EXIT_FAILURE, why) : print_line(SAVED, path);
}

static int save_from(struct address address, const char *path)
{
	struct link *link;
	struct parcel state;
	char *why = NULL;
	int fd, err = 0;

	signal(SIGXFSZ, SIG_IGN);
	fd = draft_open(path);
	if (fd >= 0) {
		link = remote_call(address, ERRAND_SAVE);
		why = remote_await(link, PARCEL_STATE, &state)
			      ? remote_fetch(link, fd)
			      : xasprintf("%s: %s", address.host, link->why);
		link_close(link);
		err = draft_close(fd, path, why ? -ECANCELED : 0);
	}
	if (!why && (fd < 0 || err))
		why = xasprintf(fd == -EEXIST || err == -EEXIST
					? "%s exists, and is left as it is. Choose another name."
					: "cannot save to %s: %s. Choose another place.",
				path, strerror(fd < 0 ? -fd : -err));
	return why ? complain_with(EXIT_FAILURE, why) : print_line(SAVED, path);
}

static const struct order *find_order(const char *verb)
{
	for (size_t i = 0; i < ARRAY_LEN(orders); i++)
		if (strcasecmp(verb, orders[i].verb) == 0)
			return &orders[i];
	return NULL;
}

int command_ctl(int argc, char **argv)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	int id = getopt_long(argc, argv, ":h", options, NULL), given = argc - optind - 2, status;
	const struct order *order = id == -1 && given >= 0 ? find_order(argv[optind + 1]) : NULL;
	const char *argument = order && given > 0 ? argv[optind + 2] : "";
	struct address address;
	char *socket_path;

	if (id != -1)
		return id == 'h' ? print_help() : complain_of_option(id, argv);
	if (given < 0 || (!order && find_order(argv[optind])))
		return complain(EXIT_USAGE, "ctl takes a job and then an order: " USAGE);
	if (!order)
		return complain(EXIT_USAGE, "ctl has no order '%s'. Use: " USAGE, argv[optind + 1]);
	if (given > order->most || (order->least && !*argument))
		return complain(EXIT_USAGE, "%s takes %s. Use: " USAGE, order->verb,
				order->least  ? "one file"
				: order->most ? "at most one name"
					      : "no argument");
	if (order->give == give_plain && strlen(argument) > MAX_NAME_BYTES)
		return complain(EXIT_USAGE, "a snapshot's name can have up to %d bytes.",
				MAX_NAME_BYTES);
	address = remote_address(argv[optind]);
	if (*address.host)
		return order->give == give_save
			       ? save_from(address, argument)
			       : remote_print(address, ERRAND_CTL,
					      (const char *[]){ order->verb, argument, NULL });
	socket_path = jobs_find(argv[optind], false);
	status = socket_path ? order->give(socket_path, order->verb, argument) : EXIT_FAILURE;
	free(socket_path);
	return status;
}
