#include "collector/launchers.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <sys/wait.h>

#include "collector/oom_killer.h"

static bool is_failure(struct job_exit exit)
{
	return exit.signal || exit.code > 0;
}

static void close_link(struct launcher *launcher)
{
	if (launcher->link)
		bufferevent_free(launcher->link);
	launcher->link = NULL;
}

static void add_command(struct launcher *launcher)
{
	struct launchers *all = launcher->all;
	struct buf words = { 0 };
	struct arrival arrival = { launcher->command_pid, procfs_identity(launcher->command_pid),
				   .variables = { -1, launcher->number } };

	for (char *const *word = all->first_command; *word; word++)
		buf_add(&words, *word, strlen(*word) + 1);
	arrival.command = launcher->number == FIRST_LAUNCH
				  ? command_from_arguments(buf_text(&words), words.len)
				  : procfs_command_or_name(arrival.pid);
	members_add(all->members, &arrival);
	free(arrival.command);
	buf_free(&words);
}

static void note_started(struct launcher *launcher, const struct launch_news *news)
{
	struct members *members = launcher->all->members;
	struct record record = { RECORD_JOB, .job = members->journal->model->job };
	struct member *member;

	launcher->command_pid = news->value;
	launcher->flags = news->flags;
	launcher->all->any_started = true;
	if (!record.job.pid) {
		record.job.pid = news->value;
		journal_put(members->journal, &record);
	}
	/* Its hook may have been quicker than the launcher, and it may even have ended. */
	if (!model_has_pid(members->journal->model, news->value))
		add_command(launcher);
	member = members_by_pid(members, news->value);
	if (member)
		member->is_command = true;
}

static void note_exit(struct launcher *launcher, int status)
{
	struct launchers *all = launcher->all;
	struct member *member;

	all->before_exit(all->owner);
	member = members_by_pid(all->members, launcher->command_pid);
	launcher->exited_ns = all->exited_ns = clock_now_ns();
	if (member)
		member_mark_gone(member, launcher->exited_ns);
	launcher->exit = WIFSIGNALED(status) ? (struct job_exit){ -1, WTERMSIG(status) }
					     : (struct job_exit){ WEXITSTATUS(status), 0 };
	oom_killer_note_status(all->members->oom_killer, launcher->command_pid,
			       launcher->exit.signal);
	if (!is_failure(all->outcome))
		all->outcome = launcher->exit;
	launchers_record_exit(all);
}

static void on_news(struct bufferevent *link, void *argument)
{
	struct evbuffer *input = bufferevent_get_input(link);
	struct launcher *launcher = argument;
	struct launch_news news;

	while (evbuffer_get_length(input) >= sizeof(news)) {
		evbuffer_remove(input, &news, sizeof(news));
		if (launcher->exited_ns || launcher->is_released)
			continue;
		if (news.kind == LAUNCH_STARTED && news.value > 0)
			note_started(launcher, &news);
		else if (news.kind == LAUNCH_EXITED)
			note_exit(launcher, news.value);
	}
}

static void on_written(struct bufferevent *link, void *argument)
{
	struct launcher *launcher = argument;

	(void)link;
	if (launcher->is_released)
		close_link(launcher);
}

static void on_trouble(struct bufferevent *link, short what, void *argument)
{
	struct launcher *launcher = argument;

	(void)link;
	(void)what;
	launcher->all->any_unseen |= launcher->command_pid && !launcher->exited_ns;
	close_link(launcher);
}

struct launcher *launchers_add(struct launchers *launchers, int link, pid_t pid)
{
	struct launcher *launcher = *vec_add(&launchers->all) = xcalloc(1, sizeof(*launcher));

	launcher->all = launchers;
	launcher->number = ++launchers->count_ever;
	launcher->pid = pid;
	evutil_make_socket_nonblocking(link);
	launcher->link =
		xcheck(bufferevent_socket_new(launchers->base, link, BEV_OPT_CLOSE_ON_FREE));
	bufferevent_setcb(launcher->link, on_news, on_written, on_trouble, launcher);
	bufferevent_enable(launcher->link, EV_READ | EV_WRITE);
	return launcher;
}

static size_t count_waiting(const struct launchers *launchers, bool have_exited)
{
	size_t count = 0;

	vec_each(launcher, &launchers->all)
		count += launcher_is_waiting(*launcher) && !!(*launcher)->exited_ns == have_exited;
	return count;
}

size_t launchers_running(const struct launchers *launchers)
{
	return count_waiting(launchers, false);
}

size_t launchers_exited(const struct launchers *launchers)
{
	return count_waiting(launchers, true);
}

bool launchers_are_gone(struct launchers *launchers)
{
	for (size_t i = launchers->all.count; i-- > 0;) {
		struct launcher *launcher = launchers->all.items[i];

		if (launcher->link)
			continue;
		herald_free(&launcher->herald);
		free(launcher);
		vec_remove(&launchers->all, i);
	}
	return !launchers->all.count;
}

void launchers_record_exit(struct launchers *launchers)
{
	struct journal *journal = launchers->members->journal;
	struct job_exit exit = launchers->outcome, told = journal->model->exit;

	if (!is_failure(exit) && (launchers->any_unseen || !launchers->exited_ns))
		exit.code = -1;
	if (!launchers_running(launchers) &&
	    (!journal->model->exited || exit.code != told.code || exit.signal != told.signal))
		journal_put(journal, &(struct record){ RECORD_JOB_EXIT, .exit = exit });
}

/* That launch while it is here, and otherwise any that has a stderr. */
static struct launcher *listener_for(const struct launchers *launchers, uint32_t number)
{
	struct launcher *other = NULL;

	vec_each(each, &launchers->all) {
		if (!launcher_is_waiting(*each))
			continue;
		if ((*each)->number == number)
			return *each;
		if (!other && (*each)->flags & LAUNCH_TELLS_OOMS)
			other = *each;
	}
	return other;
}

static bool was_told(const struct launchers *launchers, uint32_t number)
{
	vec_each(told, &launchers->told_ooms)
		if (*told == number)
			return true;
	return false;
}

void launchers_tell_ooms(struct launchers *launchers, bool has_names)
{
	const struct model *model = launchers->members->journal->model;
	struct buf text = { 0 };

	for (size_t i = launchers->told_ooms.count; i-- > 0;)
		if (!model_incident(model, launchers->told_ooms.items[i]))
			vec_remove(&launchers->told_ooms, i);
	vec_each(incident, &model->incidents) {
		struct launcher *launcher = listener_for(
			launchers, members_launch_of(launchers->members, incident->first.process));

		if (!launcher || !(launcher->flags & LAUNCH_TELLS_OOMS) ||
		    !incident_is_alarming(incident, launcher->flags & LAUNCH_TELLS_RECOVERED) ||
		    !herald_is_due(&launcher->herald, model, incident, has_names) ||
		    was_told(launchers, incident->number))
			continue;
		*vec_add(&launchers->told_ooms) = incident->number;
		text.len = 0;
		herald_oom(&launcher->herald, &text, model, incident);
		launcher_send(launcher, text.data, text.len);
	}
	buf_free(&text);
}

void launcher_send(struct launcher *launcher, const void *bytes, size_t len)
{
	if (launcher_is_waiting(launcher) && len)
		bufferevent_write(launcher->link, bytes, len);
}

void launcher_release(struct launcher *launcher)
{
	/* Without it, the end of the stream could as well be our death. */
	if (launcher->link && !launcher->is_released)
		bufferevent_write(launcher->link, "", 1);
	launcher->is_released = true;
}

void launchers_free(struct launchers *launchers)
{
	vec_each(launcher, &launchers->all)
		close_link(*launcher);
	launchers_are_gone(launchers);
	vec_free(&launchers->all);
	vec_free(&launchers->told_ooms);
}
