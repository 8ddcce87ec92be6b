#include "collector/prober.h"

#include <unistd.h>

#include "collector/neighbours.h"
#include "collector/occupancy.h"
#include "collector/procfs.h"
#include "util/worker.h"

/* The queries go to the device's own processor, which the job needs too. */
#define COST_SHARE 20
#define MIN_GAP_NS (500 * MILLISECOND)
#define MAX_GAP_NS (5 * SECOND)
#define PATIENCE_NS (2 * SECOND) /* beyond what the last round took */

static const struct monitor *const monitors[] = { &dcmi_monitor, &nvml_monitor };

enum library_state {
	LIBRARY_UNTRIED,
	LIBRARY_OPEN,
	LIBRARY_UNUSABLE,
};

/* One vendor's devices. */
struct watch {
	const struct monitor *monitor;
	struct worker *worker;
	enum library_state state;
	VEC(struct occupancy) devices;
	struct round *round; /* the one that is out, or back and not yet applied */
	uint64_t due_ns, cost_ns;
};

struct target {
	unsigned index;
	bool has_uuid;
	uint8_t uuid[UUID_BYTES];
};

/* The worker's while it is out, and so it shares nothing with the rest. */
struct round {
	const struct monitor *monitor;
	enum library_state state;
	char *socket_path;
	pid_t user; /* a process of the job that has the driver loaded */
	VEC(pid_t) member_pids;
	VEC(struct target) targets;
	VEC(struct survey) surveys;
	uint64_t began_ns, ended_ns;
};

struct errand {
	struct task task;
	struct round *round;
};

struct prober {
	struct members *members;
	char *socket_path;
	struct watch watches[ARRAY_LEN(monitors)];
};

static enum library_state open_library(const struct monitor *monitor, pid_t user)
{
	char *driver_path = mapped_library(user, monitor->driver);
	enum library_state state = LIBRARY_UNTRIED;
	struct buf note = { 0 };

	if (driver_path && shares_our_mounts(user))
		state = monitor->open(driver_path, &note) ? LIBRARY_OPEN : LIBRARY_UNUSABLE;
	buf_free(&note);
	free(driver_path);
	return state;
}

/* Reading a process's maps holds up its own mmap calls, so spare those that are known. */
static enum namesake identify(const struct round *round, pid_t pid)
{
	const struct monitor *monitor = round->monitor;
	enum namesake namesake;

	vec_each(member_pid, &round->member_pids)
		if (*member_pid == pid)
			return NAMESAKE_JOB;
	namesake = find_namesake(pid, monitor->driver, round->socket_path);
	if (namesake == NAMESAKE_NONE && monitor->other_driver)
		return find_namesake(pid, monitor->other_driver, round->socket_path);
	return namesake;
}

static void take_survey(const struct round *round, const struct target *target,
			struct survey *survey)
{
	struct reading *reading = &survey->reading;

	survey->asked_ns = clock_now_ns();
	survey->is_contained = is_in_pid_namespace();
	if (target->has_uuid && round->monitor->read_by_uuid)
		round->monitor->read_by_uuid(target->index, target->uuid, reading);
	else
		round->monitor->read(target->index, reading);
	for (size_t i = 0; !reading->tenants_error && i < reading->tenant_count; i++) {
		pid_t pid = reading->tenants[i].pid;

		survey->namesakes[i] = identify(round, pid);
		if (survey->namesakes[i] == NAMESAKE_STRANGER)
			survey->commands[i] = procfs_command(pid);
	}
}

static void run_round(struct task *task)
{
	struct round *round = ((struct errand *)task)->round;

	if (round->state == LIBRARY_UNTRIED)
		round->state = open_library(round->monitor, round->user);
	round->began_ns = clock_now_ns();
	for (size_t i = 0; round->state == LIBRARY_OPEN && i < round->targets.count; i++)
		take_survey(round, &round->targets.items[i], vec_add(&round->surveys));
	round->ended_ns = clock_now_ns();
}

static void round_free(struct round *round)
{
	if (!round)
		return;
	vec_each(survey, &round->surveys)
		for (size_t i = 0; i < MAX_TENANTS; i++)
			free(survey->commands[i]);
	vec_free(&round->surveys);
	vec_free(&round->targets);
	vec_free(&round->member_pids);
	free(round->socket_path);
	free(round);
}

static void find_new_devices(struct watch *watch, const struct members *members)
{
	vec_each(device, &members->journal->model->devices) {
		uint16_t id = device->usage.device;
		bool is_new = device_kind(id) == watch->monitor->kind &&
			      coverage_has_device(members->coverage, id);

		vec_each(known, &watch->devices)
			is_new &= known->device != id;
		if (is_new)
			*vec_add(&watch->devices) = (struct occupancy){ watch->monitor, id };
	}
}

/* 0 if there is none. */
static pid_t find_user(const struct watch *watch, const struct members *members)
{
	vec_each(member, &members->all)
		vec_each(device, &watch->devices)
			if (!(*member)->is_gone &&
			    model_usage(members->journal->model, (*member)->id, device->device))
				return (*member)->pid;
	return 0;
}

static struct target target_of(const struct members *members, unsigned device)
{
	const struct known_card *card = known_card(&members->cards, device);
	struct target target = { device_index(device), card != NULL };

	if (card)
		memcpy(target.uuid, card->uuid, sizeof(target.uuid));
	return target;
}

static void ask(struct prober *prober, struct watch *watch, uint64_t now_ns)
{
	struct errand *errand;
	struct round *round;

	find_new_devices(watch, prober->members);
	if (!watch->devices.count)
		return;
	round = watch->round = xcalloc(1, sizeof(*round));
	*round = (struct round){ watch->monitor, watch->state, xstrdup(prober->socket_path) };
	if (watch->state == LIBRARY_UNTRIED)
		round->user = find_user(watch, prober->members);
	vec_each(device, &watch->devices)
		*vec_add(&round->targets) = target_of(prober->members, device->device);
	vec_each(member, &prober->members->all)
		*vec_add(&round->member_pids) = (*member)->pid;
	errand = xcalloc(1, sizeof(*errand));
	*errand = (struct errand){ { run_round }, round };
	if (!watch->worker)
		watch->worker = worker_new();
	watch->due_ns = now_ns + watch->cost_ns + PATIENCE_NS;
	worker_submit(watch->worker, &errand->task);
}

/* The driver's pid for a process is the same on every device. */
static void recognize_own(const struct watch *watch, struct survey *survey)
{
	for (size_t i = 0; i < survey->reading.tenant_count; i++)
		vec_each(device, &watch->devices)
			survey->is_own_elsewhere[i] |=
				tenancy_is_own(&device->tenancy, survey->reading.tenants[i].pid);
}

static void take_answer(struct prober *prober, struct watch *watch, uint64_t now_ns)
{
	struct round *round = watch->round;
	bool is_stale = now_ns > watch->due_ns;

	watch->state = round->state;
	for (size_t i = 0; !is_stale && i < round->surveys.count; i++) {
		recognize_own(watch, &round->surveys.items[i]);
		occupancy_apply(&watch->devices.items[i], prober->members,
				&round->surveys.items[i]);
	}
	watch->cost_ns = MIN(round->ended_ns - round->began_ns, MAX_GAP_NS);
	watch->due_ns =
		now_ns + (is_stale ? MIN_GAP_NS
				   : CLAMP(watch->cost_ns * COST_SHARE, MIN_GAP_NS, MAX_GAP_NS));
	round_free(round);
	watch->round = NULL;
}

static void step(struct prober *prober, struct watch *watch, uint64_t now_ns, uint64_t drained_ns)
{
	if (!watch->round) {
		if (now_ns >= watch->due_ns && watch->state != LIBRARY_UNUSABLE)
			ask(prober, watch, now_ns);
		return;
	}
	if (now_ns > watch->due_ns)
		vec_each(device, &watch->devices)
			occupancy_lapse(device, prober->members);
	/* The worker's lock orders its writes to the round before these reads. */
	if (!worker_backlog(watch->worker) && drained_ns >= watch->round->ended_ns)
		take_answer(prober, watch, now_ns);
}

void prober_step(struct prober *prober, uint64_t now_ns, uint64_t drained_ns)
{
	/* With the job gone, its last figures stand. */
	for (size_t i = 0; prober->members->all.count && i < ARRAY_LEN(monitors); i++)
		step(prober, &prober->watches[i], now_ns, drained_ns);
}

struct prober *prober_new(struct members *members, const char *socket_path)
{
	struct prober *prober = xcalloc(1, sizeof(*prober));

	prober->members = members;
	prober->socket_path = xstrdup(socket_path);
	for (size_t i = 0; i < ARRAY_LEN(monitors); i++)
		prober->watches[i].monitor = monitors[i];
	return prober;
}

/* A library's destructors could wait for the call that hangs, or pull its data from under it. */
static void exit_at_once(int status, void *unused)
{
	(void)unused;
	_exit(status);
}

void prober_free(struct prober *prober)
{
	for (struct watch *watch = prober->watches; watch < prober->watches + ARRAY_LEN(monitors);
	     watch++) {
		if (watch->worker && worker_backlog(watch->worker)) {
			on_exit(exit_at_once, NULL);
		} else {
			worker_free(watch->worker);
			round_free(watch->round);
		}
		vec_each(device, &watch->devices)
			occupancy_free(device);
		vec_free(&watch->devices);
	}
	free(prober->socket_path);
	free(prober);
}
