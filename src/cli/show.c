#include "cli/show.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/places.h"
#include "export/report.h"
#include "store/source.h"
#include "tui/log.h"
#include "tui/terminal.h"
#include "tui/terminfo.h"
#include "util/text.h"

#define KEYFRAME_PATIENCE_MS 10000
#define LOG_TAIL_LINES 20

bool show_check_terminal(void)
{
	const char *name = getenv("TERM");

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return complain(false, "the screen needs a terminal. Use 'memtop report' without "
				       "one, or 'ssh -t'.");
	terminfo_set_spare(installed_file_if_any("terminfo"));
	if (!terminal_is_usable())
		return complain(false,
				"the screen cannot be shown with TERM=%s. Try TERM=xterm-256color, "
				"or 'memtop run'.",
				name ? name : "");
	return true;
}

int status_of_ending(int ending)
{
	if (ending < 0)
		return complain(EXIT_FAILURE,
				"the terminal could not be set up. Try TERM=xterm-256color.");
	return ending ? 128 + ending : GO_ON;
}

static bool await_keyframe(int fd, struct stream *stream)
{
	struct pollfd wait = { .fd = fd, .events = POLLIN };

	while (!stream->model && poll(&wait, 1, KEYFRAME_PATIENCE_MS) != 0 &&
	       source_pump(fd, stream) == PUMP_OPEN)
		continue;
	return stream->model;
}

static bool has_hung_up(int fd)
{
	return poll(&(struct pollfd){ .fd = fd }, 1, 0) > 0;
}

static int exit_status_of(const struct model *model)
{
	if (!model->exited)
		return EXIT_SUCCESS;
	if (model->exit.signal)
		return 128 + model->exit.signal;
	return model->exit.code < 0 ? EXIT_FAILURE : model->exit.code;
}

static void put_line(struct buf *out, const char *before, const char *text)
{
	buf_puts(out, before);
	text_put_printable(out, text);
	buf_puts(out, "\n");
}

/* The end of the job's output, where its traceback is. An empty log of an ended job is removed. */
static void put_log_tail(struct buf *out, const struct model *model, bool is_own)
{
	const char *path = model_string(model, model->job.log_path);
	struct log log = { 0 };

	if (model->job.log_path && !log_read(&log, path) && is_own && model->ended)
		unlink(path);
	vec_each(line, &log.lines) {
		size_t index = line - log.lines.items;

		if (index < log_count(&log) && index + LOG_TAIL_LINES >= log_count(&log))
			put_line(out, "", *line);
	}
	if (model->job.log_path && (log_count(&log) || !model->ended))
		put_line(out, "memtop: the job's output is in ", path);
	log_free(&log);
}

static void say_farewell(const struct model *model, bool is_own, bool has_collector)
{
	struct buf text = { 0 };

	put_log_tail(&text, model, is_own);
	if (model->ended)
		report_put_summary(&text, model);
	else if (!has_collector)
		buf_puts(&text, "memtop: the collector is gone. If the job is still running, it is "
				"unwatched.\n");
	else
		buf_printf(&text, "memtop: the job goes on. To come back: memtop attach %u\n",
			   model->job.pid);
	if (model->ended && model->job.recording_path)
		put_line(&text, "memtop: to see it again: memtop replay ",
			 model_string(model, model->job.recording_path));
	print_output(&text);
}

int show_check_choices(const struct screen_config *config)
{
	const struct model *model = config->stream->model;
	struct when when = config->when;
	struct moment moment = { 0 };
	char *why;

	if (config->pid && !model_has_pid(model, config->pid))
		return complain(EXIT_FAILURE,
				"the job has no process %u. Without --process, 7 lists them.",
				config->pid);
	why = when_resolve(&when, model, &moment);
	moment_free(&moment);
	if (why && !when.search_ns)
		return complain_with(EXIT_FAILURE, why);
	free(why);
	return show_check_terminal() ? GO_ON : EXIT_FAILURE;
}

int show_recording(struct screen_config config)
{
	int status = show_check_choices(&config);

	if (status == GO_ON)
		status = status_of_ending(screen_run(&config));
	else
		seeker_close(config.seeker);
	stream_free(config.stream);
	return status == GO_ON ? EXIT_SUCCESS : status;
}

static int show(int fd, struct screen_config config, bool is_own)
{
	const struct model *model;
	int ending, status;

	config.stream = stream_new();
	config.fd = fd;
	signal(SIGPIPE, SIG_IGN);
	if (!await_keyframe(fd, config.stream)) {
		status = complain(EXIT_FAILURE,
				  "the job's collector does not answer: it is stopped, has just "
				  "ended, or is of another version.");
	} else if ((status = show_check_choices(&config)) == GO_ON) {
		ending = screen_run(&config);
		model = config.stream->model;
		status = status_of_ending(ending);
		if (ending != SIGHUP)
			say_farewell(model, is_own, !has_hung_up(fd));
		if (status == GO_ON)
			status = is_own ? exit_status_of(model) : EXIT_SUCCESS;
	}
	close(fd);
	stream_free(config.stream);
	return status;
}

int show_job(int fd, bool shows_recovered, bool is_own)
{
	return show(fd, (struct screen_config){ .shows_recovered = shows_recovered }, is_own);
}

int show_attached(int fd, struct screen_config config)
{
	return show(fd, config, false);
}
