/* The collector's loop, and its life from the launcher's first word to the job's last process. */
#include "collector/collector.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/door.h"
#include "collector/drain.h"
#include "collector/herald.h"
#include "collector/mapper.h"
#include "collector/poller.h"
#include "collector/procfs.h"
#include "export/report.h"
#include "util/text.h"

#define BUSY_GAP_NS (2 * MILLISECOND)
#define IDLE_GAP_NS (50 * MILLISECOND)
#define TICK_GAP_NS (100 * MILLISECOND)
#define RECORDING_GAP_NS SECOND
#define SURVIVOR_GRACE_NS (500 * MILLISECOND) /* helpers that follow the command out */
#define BUSY_GRACE_NS (1800 * MILLISECOND)    /* when survivors leave the drain no rest */
#define LAST_NAMES_NS (5 * SECOND)	      /* a name that misses the end is lost for good */
#define DISK_PATIENCE_NS (5 * SECOND)
#define PARTING_NS (2 * SECOND) /* for slow viewers, once all else is done */
#define TERMINATE_GRACE_SECONDS 2

struct collector {
	const struct collector_config *config;
	struct event_base *base;
	struct event *timer;
	struct journal journal;
	struct members members;
	struct door *door;
	struct poller *poller;
	struct mapper *mapper;
	struct herald herald;

	struct bufferevent *link; /* NULL once the launcher has been let go, or has died */
	bool link_is_closing;
	uint64_t exited_ns; /* when the command was known to have ended, or 0 */
	uint64_t empty_ns;  /* since when there has been no member, or 0 */
	uint64_t finished_ns;
	uint64_t gap_ns, tick_ns, recorded_ns;
	uint32_t ooms_flushed;
	bool has_names;
};

static void schedule(struct collector *collector, uint64_t gap_ns)
{
	struct timeval gap = { .tv_usec = (suseconds_t)(gap_ns / MICROSECOND) };

	evtimer_add(collector->timer, &gap);
}

static void close_link(struct collector *collector)
{
	if (collector->link)
		bufferevent_free(collector->link);
	collector->link = NULL;
	poller_hurry(collector->poller, false);
}

static void note_started(struct collector *collector, pid_t pid)
{
	struct record record = { RECORD_JOB, .job = collector->journal.model->job };
	struct buf command = { 0 };
	char *line;

	record.job.pid = pid;
	journal_put(&collector->journal, &record);
	/* Its hook may have been quicker than the launcher, and it may even have ended. */
	if (model_has_pid(collector->journal.model, pid))
		return;
	for (char *const *word = collector->config->command; *word; word++)
		buf_add(&command, *word, strlen(*word) + 1);
	line = command_from_arguments(buf_text(&command), command.len);
	members_add(&collector->members, pid, procfs_start_time(pid), line);
	free(line);
	buf_free(&command);
}

static void note_exit(struct collector *collector, struct job_exit exit)
{
	struct member *member;

	door_admit(collector->door);
	member = members_by_pid(&collector->members, (pid_t)collector->journal.model->job.pid);
	if (member)
		member_mark_gone(member, clock_now_ns());
	journal_put(&collector->journal, &(struct record){ RECORD_JOB_EXIT, .exit = exit });
	collector->exited_ns = clock_now_ns();
	poller_hurry(collector->poller, collector->link);
	schedule(collector, 0);
}

static void on_news(struct bufferevent *link, void *argument)
{
	struct evbuffer *input = bufferevent_get_input(link);
	struct collector *collector = argument;
	struct launch_news news;

	while (evbuffer_get_length(input) >= sizeof(news) && !collector->exited_ns) {
		evbuffer_remove(input, &news, sizeof(news));
		if (news.kind == LAUNCH_STARTED)
			note_started(collector, news.value);
		else if (WIFSIGNALED(news.value))
			note_exit(collector, (struct job_exit){ -1, WTERMSIG(news.value) });
		else
			note_exit(collector, (struct job_exit){ WEXITSTATUS(news.value), 0 });
	}
}

static void on_link_written(struct bufferevent *link, void *argument)
{
	struct collector *collector = argument;

	(void)link;
	if (collector->link_is_closing)
		close_link(collector);
}

static void on_link_trouble(struct bufferevent *link, short what, void *collector)
{
	(void)link;
	(void)what;
	close_link(collector);
}

static void tell(struct collector *collector, struct buf *text)
{
	if (collector->link && !collector->link_is_closing && text->len)
		bufferevent_write(collector->link, text->data, text->len);
	buf_free(text);
}

static void tell_ooms(struct collector *collector, bool has_names)
{
	struct buf text = { 0 };

	if (collector->link && collector->config->tells_ooms)
		herald_ooms(&collector->herald, &text, collector->journal.model, has_names);
	tell(collector, &text);
}

static bool job_failed(const struct model *model)
{
	return model->verdicts[VERDICT_FAILED] || model->exit.signal || model->exit.code > 0;
}

static void put_path_line(struct buf *text, const char *before, const char *path)
{
	buf_printf(text, "memtop: %s ", before);
	text_put_printable(text, path);
	buf_puts(text, "\n");
}

/* Without -o, the last state of a job that failed is kept: it holds every incident and peak. */
static void keep_last_state(struct collector *collector)
{
	const char *path = collector->config->keep_path;
	struct journal *journal = &collector->journal;
	struct record record = { RECORD_JOB, .job = journal->model->job };
	int fd, err;

	if (!path || !job_failed(journal->model) || !journal->model->events)
		return;
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	err = fd < 0 ? -errno : recorder_write_keyframe(fd, journal->model);
	if (fd >= 0)
		close(fd);
	if (fd >= 0 && err)
		unlink(path);
	if (err) {
		journal_notice(journal, "Nothing was kept in %s: %s.", path, strerror(-err));
		return;
	}
	record.job.recording_path = journal_string(journal, path);
	journal_put(journal, &record);
}

static void check_recording(struct collector *collector)
{
	struct journal *journal = &collector->journal;

	if (journal->recorder && recorder_error(journal->recorder))
		journal_notice(journal, "The recording %s stops short: %s.",
			       collector->config->recording_path,
			       strerror(recorder_error(journal->recorder)));
}

/* The launcher returns once the link closes, so by then the recording must hold everything. */
static void release_launcher(struct collector *collector)
{
	struct journal *journal = &collector->journal;
	const struct model *model = journal->model;
	struct buf text = { 0 };

	if (journal->recorder && !recorder_sync(journal->recorder, DISK_PATIENCE_NS))
		journal_notice(journal, "The disk is slow: %s is still being written.",
			       collector->config->recording_path);
	else if (journal->recorder && model->ended) /* the next command may want the same file */
		flock(collector->config->recording_fd, LOCK_UN);
	check_recording(collector);
	tell_ooms(collector, true);
	if (collector->config->tells_summary) {
		report_put_summary(&text, model);
		herald_survivors(&text, &collector->members);
		if (model->job.recording_path)
			put_path_line(&text, "for more, run: memtop report",
				      model_string(model, model->job.recording_path));
	} else if (journal->recorder && recorder_error(journal->recorder)) {
		put_path_line(&text, "a write failed, so the recording stops short:",
			      collector->config->recording_path);
	}
	tell(collector, &text);
	collector->link_is_closing = true;
	if (collector->link && !evbuffer_get_length(bufferevent_get_output(collector->link)))
		close_link(collector);
}

static void finish(struct collector *collector, uint64_t now_ns)
{
	struct journal *journal = &collector->journal;

	if (!collector->has_names)
		journal_notice(journal, "Some C frames have no names: reading the libraries' "
					"symbols took too long.");
	if (!journal->model->exited) /* the launcher was killed, and nobody saw how it ended */
		journal_put(journal, &(struct record){ RECORD_JOB_EXIT, .exit = { -1, 0 } });
	journal_event(journal, RECORD_END, (struct event){ 0 });
	keep_last_state(collector);
	door_free(collector->door);
	collector->door = NULL;
	if (journal->recorder)
		recorder_end(journal->recorder);
	release_launcher(collector);
	collector->finished_ns = now_ns;
}

/* Names are worth a longer wait if they go into a file, or into the report of a failure. */
static uint64_t names_patience_ns(const struct collector *collector)
{
	const struct journal *journal = &collector->journal;

	return collector->empty_ns && (journal->recorder || job_failed(journal->model))
		       ? LAST_NAMES_NS
		       : BUSY_GRACE_NS;
}

static void consider_ending(struct collector *collector, uint64_t now_ns, bool is_caught_up)
{
	bool is_waiting = collector->link && !collector->link_is_closing;
	uint64_t waited_ns;

	if (collector->members.all.count || (is_waiting && !collector->exited_ns))
		collector->empty_ns = 0;
	else if (!collector->empty_ns)
		collector->empty_ns = now_ns;
	if (!collector->empty_ns && !(is_waiting && collector->exited_ns))
		return;
	waited_ns = now_ns - (is_waiting ? collector->exited_ns : collector->empty_ns);
	if (!collector->has_names && waited_ns < names_patience_ns(collector))
		return;
	/* The last process may have left a child that has not reported yet. */
	if (collector->empty_ns && poller_searched_ns(collector->poller) >= collector->empty_ns)
		finish(collector, now_ns);
	else if (collector->empty_ns && now_ns - collector->empty_ns < BUSY_GRACE_NS)
		return; /* with no survivor, the launcher is owed a whole recording */
	else if (is_waiting && waited_ns >= (is_caught_up ? SURVIVOR_GRACE_NS : BUSY_GRACE_NS) &&
		 !members_are_leaving(&collector->members))
		release_launcher(collector);
}

static void publish(struct collector *collector, uint64_t now_ns)
{
	struct journal *journal = &collector->journal;
	uint32_t ooms = journal->model->verdicts[VERDICT_FAILED];

	viewers_flush(journal->viewers);
	tell_ooms(collector, collector->has_names);
	if (journal->recorder && (now_ns - collector->recorded_ns >= RECORDING_GAP_NS ||
				  ooms != collector->ooms_flushed)) {
		recorder_flush(journal->recorder);
		check_recording(collector);
		collector->recorded_ns = now_ns;
		collector->ooms_flushed = ooms;
	}
}

static void step(struct collector *collector, uint64_t now_ns)
{
	struct drained drained;
	bool is_tick = now_ns - collector->tick_ns >= TICK_GAP_NS;
	int wanted_signal = viewers_take_signal(collector->journal.viewers);

	door_admit(collector->door);
	if (wanted_signal)
		members_signal(&collector->members, wanted_signal);
	drained = drain(&collector->members, now_ns);
	/* Polled figures and ticks take the time of the stream, so it must be up to date. */
	if (drained.is_caught_up && (is_tick || collector->exited_ns > collector->tick_ns))
		journal_event(&collector->journal, RECORD_TICK,
			      (struct event){ .time_ns = now_ns - DRAIN_DELAY_NS });
	poller_step(collector->poller, now_ns);
	mapper_step(collector->mapper, now_ns);
	collector->has_names = namer_collect(collector->members.namer);
	door_answer_glances(collector->door, drained.is_caught_up && collector->has_names
						     ? now_ns - DRAIN_DELAY_NS
						     : 0);
	if (is_tick) {
		collector->tick_ns = now_ns;
		publish(collector, now_ns);
	}
	consider_ending(collector, now_ns, drained.is_caught_up);

	if (!drained.is_caught_up)
		collector->gap_ns = 0;
	else if (drained.events || (collector->exited_ns && collector->link))
		collector->gap_ns = BUSY_GAP_NS;
	else
		collector->gap_ns = CLAMP(collector->gap_ns * 2, BUSY_GAP_NS, IDLE_GAP_NS);
}

static void on_timer(evutil_socket_t fd, short what, void *argument)
{
	struct collector *collector = argument;
	uint64_t now_ns = clock_now_ns();

	(void)fd;
	(void)what;
	if (!collector->finished_ns)
		step(collector, now_ns);
	if (collector->finished_ns) {
		viewers_flush(collector->journal.viewers);
		collector->gap_ns = BUSY_GAP_NS;
		if ((!collector->link && viewers_are_served(collector->journal.viewers)) ||
		    now_ns - collector->finished_ns > PARTING_NS)
			event_base_loopbreak(collector->base);
	}
	schedule(collector, collector->gap_ns);
}

/* Not at once, since the job has most likely had the same signal, and its end is worth having. */
static void on_terminate(evutil_socket_t signal, short what, void *base)
{
	(void)signal;
	(void)what;
	event_base_loopexit(base, &(struct timeval){ .tv_sec = TERMINATE_GRACE_SECONDS });
}

static void introduce_job(struct journal *journal, const struct collector_config *config)
{
	struct record record = { RECORD_JOB };
	struct utsname machine;

	record.job.name = journal_string(journal, config->name);
	record.job.node = journal_string(journal, uname(&machine) == 0 ? machine.nodename : NULL);
	record.job.label = journal_string(journal, config->label);
	record.job.log_path = journal_string(journal, config->log_path);
	record.job.recording_path = journal_string(journal, config->recording_path);
	record.job.started_unix_ns =
		clock_ns(CLOCK_REALTIME) - (clock_now_ns() - config->started_ns);
	journal_put(journal, &record);
	for (char *const *word = config->command; *word; word++)
		journal_put(journal,
			    &(struct record){ RECORD_ARGUMENT, journal_string(journal, *word) });
	if (config->notice)
		journal_notice(journal, "%s", config->notice);
}

void collector_run(const struct collector_config *config)
{
	struct collector collector = { .config = config, .base = xcheck(event_base_new()) };
	struct event *terminate =
		xcheck(evsignal_new(collector.base, SIGTERM, on_terminate, collector.base));

	journal_init(&collector.journal, collector.base, config->recording_fd, config->started_ns);
	introduce_job(&collector.journal, config);
	collector.members = (struct members){ &collector.journal, namer_new(&collector.journal),
					      config->coverage };
	collector.door =
		door_new(collector.base, config->listener, config->socket_path, &collector.members);
	collector.herald.tells_recovered = config->tells_recovered;
	collector.poller = poller_new(&collector.members, config->socket_path);
	collector.mapper = mapper_new(&collector.members);
	collector.timer = xcheck(evtimer_new(collector.base, on_timer, &collector));
	evutil_make_socket_nonblocking(config->link);
	collector.link =
		xcheck(bufferevent_socket_new(collector.base, config->link, BEV_OPT_CLOSE_ON_FREE));
	bufferevent_setcb(collector.link, on_news, on_link_written, on_link_trouble, &collector);
	bufferevent_enable(collector.link, EV_READ | EV_WRITE);
	event_add(terminate, NULL);
	schedule(&collector, 0);

	event_base_dispatch(collector.base);

	door_free(collector.door);
	close_link(&collector);
	mapper_free(collector.mapper);
	poller_free(collector.poller);
	namer_free(collector.members.namer);
	members_free(&collector.members);
	herald_free(&collector.herald);
	journal_free(&collector.journal);
	event_free(collector.timer);
	event_free(terminate);
	event_base_free(collector.base);
}
