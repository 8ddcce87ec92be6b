/* The collector's loop, and its life from the launcher's first word to the job's last process. */
#include "collector/collector.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "collector/control.h"
#include "collector/door.h"
#include "collector/drain.h"
#include "collector/mapper.h"
#include "collector/metrics_server.h"
#include "collector/oom_killer.h"
#include "collector/pace.h"
#include "collector/parting.h"
#include "collector/poller.h"
#include "collector/prober.h"
#include "collector/ranks.h"
#include "collector/surveyor.h"

#define TICK_GAP_NS (100 * MILLISECOND)
#define RECORDING_GAP_NS SECOND
#define LAST_NAMES_NS (5 * SECOND) /* a name that misses the end is lost for good */
#define DOOM_PATIENCE_NS (5 * SECOND)
#define LINGER_NS (24 * 3600 * SECOND) /* for a stopped viewer, which is owed the job's end */
#define TERMINATE_GRACE_SECONDS 2

struct collector {
	const struct collector_config *config;
	struct event_base *base;
	struct event *timer;
	struct journal journal;
	struct members members;
	struct launchers launchers;
	struct parting parting;
	struct control *control;
	struct door *door;
	struct poller *poller;
	struct prober *prober;
	struct mapper *mapper;
	struct metrics_server *metrics;
	struct surveyor *surveyor;

	uint64_t empty_ns; /* since when there has been neither member nor command, or 0 */
	uint64_t finished_ns;
	uint64_t gap_ns, tick_ns, recorded_ns;
	uint32_t ooms_flushed;
};

static void schedule(struct collector *collector, uint64_t gap_ns)
{
	struct timeval gap = { .tv_usec = (suseconds_t)(gap_ns / MICROSECOND) };

	evtimer_add(collector->timer, &gap);
}

/* The command's hello may still be at the door. */
static void before_exit(void *argument)
{
	struct collector *collector = argument;

	door_admit(collector->door);
	schedule(collector, 0);
}

static void close_door(struct collector *collector)
{
	control_free(collector->control);
	collector->control = NULL;
	door_free(collector->door);
	collector->door = NULL;
	metrics_server_free(collector->metrics); /* the next job may want the port */
	collector->metrics = NULL;
}

/* When a container's first process is about to end, or 0. The kernel will then kill us all. */
static uint64_t doomed_since_ns(const struct collector *collector)
{
	vec_each(launcher, &collector->launchers.all)
		if ((*launcher)->flags & LAUNCH_ENDS_ALL)
			return (*launcher)->exited_ns;
	return 0;
}

/* Names are worth a longer wait if they go into a file, or into the report of a failure. */
static uint64_t names_patience_ns(const struct collector *collector)
{
	bool has_output = collector->journal.recorder && !collector->config->terms.keep_bytes;

	return has_output || parting_job_failed(&collector->launchers) ? LAST_NAMES_NS
								       : BUSY_GRACE_NS;
}

/* The last process may have left a child that has not reported yet. */
static bool is_over(const struct collector *collector, uint64_t now_ns)
{
	return collector->empty_ns && collector->parting.searched_ns >= collector->empty_ns &&
	       (collector->parting.has_names ||
		now_ns - collector->empty_ns >= names_patience_ns(collector));
}

static void consider_ending(struct collector *collector, uint64_t now_ns)
{
	uint64_t doomed_ns = doomed_since_ns(collector);

	if (collector->members.all.count || launchers_running(&collector->launchers))
		collector->empty_ns = 0;
	else if (!collector->empty_ns)
		collector->empty_ns = now_ns;
	/* A moment before the kernel would, so that the recording is whole. */
	if (doomed_ns)
		members_signal(&collector->members, SIGKILL);
	if (is_over(collector, now_ns) || (doomed_ns && now_ns >= doomed_ns + DOOM_PATIENCE_NS)) {
		collector->finished_ns = now_ns;
		close_door(collector);
		parting_finish(&collector->parting);
	} else if (!doomed_ns && /* with no survivor, a launcher is owed a whole recording */
		   (!collector->empty_ns || now_ns - collector->empty_ns >= LAST_NAMES_NS)) {
		parting_step(&collector->parting, now_ns);
	}
}

static void publish(struct collector *collector, uint64_t now_ns)
{
	struct journal *journal = &collector->journal;
	uint32_t ooms = journal->model->verdicts[VERDICT_FAILED];

	viewers_flush(journal->viewers);
	launchers_tell_ooms(&collector->launchers, collector->parting.has_names);
	if (journal->recorder && (now_ns - collector->recorded_ns >= RECORDING_GAP_NS ||
				  ooms != collector->ooms_flushed)) {
		recorder_flush(journal->recorder);
		parting_check_recording(&collector->parting);
		collector->recorded_ns = now_ns;
		collector->ooms_flushed = ooms;
	}
}

/* Polled figures and marks take the time of the stream, so it must be up to date. */
static struct drained take_events(struct collector *collector, uint64_t now_ns, bool is_tick)
{
	uint64_t told_ns = MIN(now_ns - DRAIN_DELAY_NS, control_next_ns(collector->control));
	struct drained drained = drain(&collector->members, told_ns + DRAIN_DELAY_NS);

	ranks_settle(&collector->members);
	if (is_tick || !collector->members.all.count)
		drain_tell_captures(&collector->members);
	if (!drained.is_caught_up)
		return drained;
	if (is_tick || collector->launchers.exited_ns > collector->tick_ns)
		journal_event(&collector->journal, RECORD_TICK,
			      (struct event){ .time_ns = told_ns });
	control_step(collector->control, told_ns);
	drained.is_caught_up = told_ns == now_ns - DRAIN_DELAY_NS;
	return drained;
}

static uint64_t slots_of_smallest_ring(const struct collector *collector)
{
	uint64_t fewest_slots = RING_MAX_SLOTS;

	vec_each(member, &collector->members.all)
		if (member_has_ring(*member))
			fewest_slots = MIN(fewest_slots, (*member)->reader.ring.slot_count);
	return fewest_slots;
}

static void step(struct collector *collector, uint64_t now_ns)
{
	struct parting *parting = &collector->parting;
	bool is_tick = now_ns - collector->tick_ns >= TICK_GAP_NS;
	bool is_awaited = launchers_exited(&collector->launchers);
	int wanted_signal = viewers_take_signal(collector->journal.viewers);
	struct drained drained;

	door_admit(collector->door);
	if (wanted_signal)
		members_signal(&collector->members, wanted_signal);
	oom_killer_step(collector->members.oom_killer, now_ns);
	drained = take_events(collector, now_ns, is_tick);
	poller_hurry(collector->poller, is_awaited || collector->empty_ns);
	poller_step(collector->poller, now_ns);
	prober_step(collector->prober, now_ns, drained.is_caught_up ? now_ns - DRAIN_DELAY_NS : 0);
	mapper_step(collector->mapper, now_ns);
	surveyor_step(collector->surveyor, now_ns,
		      drained.is_caught_up ? now_ns - DRAIN_DELAY_NS : 0);
	parting->is_caught_up = drained.is_caught_up;
	parting->has_names = namer_collect(collector->members.namer);
	parting->searched_ns = poller_searched_ns(collector->poller);
	door_answer_glances(collector->door, drained.is_caught_up && parting->has_names
						     ? now_ns - DRAIN_DELAY_NS
						     : 0);
	if (is_tick) {
		collector->tick_ns = now_ns;
		publish(collector, now_ns);
	}
	consider_ending(collector, now_ns);

	if (!drained.is_caught_up)
		collector->gap_ns = 0;
	else if (is_awaited)
		collector->gap_ns = BUSY_GAP_NS;
	else
		collector->gap_ns = pace_next_gap_ns(collector->gap_ns, drained.events,
						     slots_of_smallest_ring(collector));
}

static void linger(struct collector *collector, uint64_t now_ns, bool launchers_have_gone)
{
	struct journal *journal = &collector->journal;

	if (launchers_have_gone) {
		recorder_close(journal->recorder);
		journal->recorder = NULL;
	}
	collector->gap_ns = CLAMP(now_ns - collector->finished_ns, BUSY_GAP_NS, TICK_GAP_NS);
	if ((viewers_see_off(journal->viewers) && launchers_have_gone) ||
	    now_ns - collector->finished_ns > LINGER_NS)
		event_base_loopbreak(collector->base);
}

static void on_timer(evutil_socket_t fd, short what, void *argument)
{
	struct collector *collector = argument;
	uint64_t now_ns = clock_now_ns();
	bool launchers_have_gone = launchers_are_gone(&collector->launchers);

	(void)fd;
	(void)what;
	if (!collector->finished_ns)
		step(collector, now_ns);
	if (collector->finished_ns)
		linger(collector, now_ns, launchers_have_gone);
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
	record.job.features = config->terms.coverage.features;
	record.job.started_unix_ns =
		clock_ns(CLOCK_REALTIME) - (clock_now_ns() - config->started_ns);
	journal_put(journal, &record);
	for (char *const *word = config->command; *word; word++)
		journal_put(journal,
			    &(struct record){ RECORD_ARGUMENT, journal_string(journal, *word) });
	if (!procfs_is_ours())
		journal_notice(journal,
			       "/proc is of another pid namespace, so RSS is unknown, and only "
			       "processes that allocate are seen. Mount it anew.");
	if (config->notice)
		journal_notice(journal, "%s", config->notice);
}

/* Each viewer and each launch takes a descriptor. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

/* By its usual coarse clock, libevent wakes too soon for a timer, and then again. */
static struct event_base *new_base(void)
{
	struct event_config *config = xcheck(event_config_new());
	struct event_base *base;

	event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
	base = xcheck(event_base_new_with_config(config));
	event_config_free(config);
	return base;
}

static void set_up(struct collector *collector, const struct collector_config *config)
{
	struct journal *journal = &collector->journal;

	*collector = (struct collector){ .config = config, .base = new_base() };
	raise_file_limit();
	journal_init(journal, collector->base, config->started_ns);
	if (config->recording_fd >= 0)
		journal->recorder = recorder_new(config->recording_fd, journal->model,
						 config->terms.keep_bytes);
	introduce_job(journal, config);
	collector->members =
		(struct members){ journal, namer_new(journal), &config->terms.coverage };
	collector->members.oom_killer = oom_killer_new(&collector->members);
	collector->launchers = (struct launchers){ collector->base, &collector->members,
						   config->command, before_exit, collector };
	launchers_add(&collector->launchers, config->link, config->launcher);
	collector->parting = (struct parting){ config, &collector->launchers };
	collector->control =
		control_new(&collector->members, config->socket_path, config->terms.starts_paused);
	collector->door = door_new(config, &collector->launchers, collector->control);
	collector->poller = poller_new(&collector->members, config->socket_path);
	collector->prober = prober_new(&collector->members, config->socket_path);
	collector->mapper = mapper_new(&collector->members);
	collector->surveyor = surveyor_new(&collector->members);
	collector->metrics =
		metrics_server_new(collector->base, journal->model, config->metrics_fd);
	collector->timer = xcheck(evtimer_new(collector->base, on_timer, collector));
}

void collector_run(const struct collector_config *config)
{
	struct collector collector;
	struct event *terminate;

	set_up(&collector, config);
	terminate = xcheck(evsignal_new(collector.base, SIGTERM, on_terminate, collector.base));
	event_add(terminate, NULL);
	schedule(&collector, 0);

	event_base_dispatch(collector.base);

	close_door(&collector);
	launchers_free(&collector.launchers);
	mapper_free(collector.mapper);
	surveyor_free(collector.surveyor);
	poller_free(collector.poller);
	prober_free(collector.prober);
	namer_free(collector.members.namer);
	oom_killer_free(collector.members.oom_killer);
	members_free(&collector.members);
	journal_free(&collector.journal);
	event_free(collector.timer);
	event_free(terminate);
	event_base_free(collector.base);
}
