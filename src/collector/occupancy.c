#include "collector/occupancy.h"

#include "collector/drain.h"

/* For this long, the job's own sample, which is to the byte, is not replaced without a reason. */
#define FRESH_NS SECOND

static uint64_t sampled_ns(const struct journal *journal, unsigned device)
{
	return journal->sampled_ns[device % ARRAY_LEN(journal->sampled_ns)];
}

static int64_t gauge(const struct model *model, unsigned device, enum tally_kind kind)
{
	const struct tally *tally = tallies_find(
		&model->tallies, &(struct tally_key){ .device = device, .kind = kind });

	return tally && tally->value.blocks ? tally->value.bytes : INT64_MIN;
}

static int64_t strangers_bytes(const struct occupancy *occupancy)
{
	int64_t bytes = 0;

	vec_each(stranger, &occupancy->strangers)
		bytes += stranger->bytes;
	return bytes;
}

static void record_stranger(const struct occupancy *occupancy, struct journal *journal,
			    struct tenant tenant, const char *command)
{
	journal_event(journal, RECORD_STRANGER,
		      (struct event){ .device = occupancy->device,
				      .addr = (uint64_t)tenant.pid,
				      .size = tenant.bytes,
				      .stack = journal_string(journal, command) });
}

static int64_t bytes_of(const struct tenant *tenants, size_t count, pid_t pid)
{
	for (size_t i = 0; i < count; i++)
		if (tenants[i].pid == pid)
			return tenants[i].bytes;
	return 0;
}

/* Records only what has changed. */
static void set_strangers(struct occupancy *occupancy, struct journal *journal,
			  const struct tenant *strangers, char *const *commands, size_t count)
{
	bool is_news = !occupancy->knows_others;

	vec_each(old, &occupancy->strangers) {
		if (!bytes_of(strangers, count, old->pid)) {
			record_stranger(occupancy, journal, (struct tenant){ old->pid, 0 }, NULL);
			is_news = true;
		}
	}
	for (size_t i = 0; i < count; i++) {
		if (bytes_of(occupancy->strangers.items, occupancy->strangers.count,
			     strangers[i].pid) != strangers[i].bytes) {
			record_stranger(occupancy, journal, strangers[i], commands[i]);
			is_news = true;
		}
	}
	vec_resize(&occupancy->strangers, 0);
	for (size_t i = 0; i < count; i++)
		*vec_add(&occupancy->strangers) = strangers[i];
	occupancy->knows_others = true;
	if (is_news)
		journal_event(journal, RECORD_OTHERS,
			      (struct event){ .device = occupancy->device,
					      .size = strangers_bytes(occupancy),
					      .aux = (int64_t)count });
}

static void forget_strangers(struct occupancy *occupancy, struct journal *journal)
{
	vec_each(old, &occupancy->strangers)
		record_stranger(occupancy, journal, (struct tenant){ old->pid, 0 }, NULL);
	vec_resize(&occupancy->strangers, 0);
	if (occupancy->knows_others)
		journal_event(
			journal, RECORD_OTHERS,
			(struct event){ .device = occupancy->device, .flags = SAMPLE_MISSING });
	occupancy->knows_others = false;
}

static int64_t contexts_bytes(const struct occupancy *occupancy, const struct journal *journal)
{
	return MAX(gauge(journal->model, occupancy->device, TALLY_CONTEXTS), 0);
}

/* Records only what has changed. A negative figure stands for none. */
static void set_contexts(const struct occupancy *occupancy, struct journal *journal, int64_t bytes,
			 int64_t count)
{
	if (gauge(journal->model, occupancy->device, TALLY_CONTEXTS) !=
	    (bytes < 0 ? INT64_MIN : bytes))
		journal_event(journal, RECORD_CONTEXTS,
			      (struct event){ .device = occupancy->device,
					      .size = MAX(bytes, 0),
					      .aux = count,
					      .flags = bytes < 0 ? SAMPLE_MISSING : 0 });
}

/* The driver takes a while to let go of a process that has ended, and our books do not. */
static bool lists_the_dead(const struct occupancy *occupancy, const struct members *members)
{
	vec_each(claim, &occupancy->tenancy.claims) {
		const struct member *member =
			members_by_id(members, claim->stake.process, claim->stake.pid);

		if (!member)
			return true;
	}
	return false;
}

/*
 * What the driver charges the job's processes beyond their allocations. One that has reported
 * nothing may lack the hook, so all that it holds stays unexplained.
 */
static void apply_contexts(const struct occupancy *occupancy, struct members *members,
			   const struct survey *survey, enum tenancy_answer answer,
			   const bool *is_stranger)
{
	const struct model *model = members->journal->model;
	int64_t bytes = -model_device(model, occupancy->device)->usage.sources[SOURCE_DRIVER].used,
		count = 0;

	if (answer == TENANCY_UNKNOWN || model->lost_events) {
		set_contexts(occupancy, members->journal, -1, 0);
		return;
	}
	for (size_t i = 0; i < survey->reading.tenant_count; i++) {
		const struct tenant *tenant = &survey->reading.tenants[i];
		const struct member *member = members_by_pid(members, tenant->pid);

		if (answer == TENANCY_BY_PID ? member && member_has_ring(member)
					     : !is_stranger[i]) {
			bytes += tenant->bytes;
			count++;
		}
	}
	if (answer == TENANCY_BY_PID || !lists_the_dead(occupancy, members))
		set_contexts(occupancy, members->journal, count ? bytes : -1, count);
}

static bool is_quiet(const struct occupancy *occupancy, const struct members *members,
		     uint64_t since_ns)
{
	vec_each(member, &members->all)
		if (calls_disturb(&(*member)->calls, members->journal->model, (*member)->id,
				  occupancy->device, since_ns))
			return false;
	return true;
}

static enum tenancy_answer judge(struct occupancy *occupancy, const struct members *members,
				 const struct survey *survey, bool *is_stranger)
{
	const struct model *model = members->journal->model;
	struct census census = { &survey->reading, survey->namesakes,
				 .is_quiet = is_quiet(occupancy, members, survey->asked_ns),
				 .time_ns = survey->asked_ns };
	VEC(struct stake) stakes = { 0 };
	enum tenancy_answer answer;

	vec_each(each, &members->all) {
		const struct member *member = *each;
		const struct usage *usage = model_usage(model, member->id, occupancy->device);
		int64_t bytes = usage ? usage->sources[SOURCE_DRIVER].used : 0;

		if (bytes > 0)
			*vec_add(&stakes) = (struct stake){ member->id, member->pid, bytes };
	}
	census.stakes = stakes.items;
	census.stake_count = stakes.count;
	answer = tenancy_judge(&occupancy->tenancy, &census, is_stranger);
	for (size_t i = 0; answer == TENANCY_BY_CONDUCT && i < survey->reading.tenant_count; i++)
		is_stranger[i] &= !survey->is_own_elsewhere[i];
	vec_free(&stakes);
	return answer;
}

static void apply_tenants(struct occupancy *occupancy, struct members *members,
			  const struct survey *survey)
{
	bool is_stranger[MAX_TENANTS];
	enum tenancy_answer answer = judge(occupancy, members, survey, is_stranger);
	struct tenant strangers[MAX_TENANTS];
	char *commands[MAX_TENANTS];
	size_t count = 0;

	for (size_t i = 0; answer != TENANCY_UNKNOWN && i < survey->reading.tenant_count; i++) {
		if (is_stranger[i] && survey->reading.tenants[i].bytes) {
			commands[count] = answer == TENANCY_BY_PID ? survey->commands[i] : NULL;
			strangers[count++] = survey->reading.tenants[i];
		}
	}
	if (occupancy->monitor->shows_contexts && is_quiet(occupancy, members, survey->asked_ns))
		apply_contexts(occupancy, members, survey, answer, is_stranger);
	/* A driver that gives a container its own pids also hides from it all who are outside. */
	if (answer == TENANCY_UNKNOWN ||
	    (answer == TENANCY_BY_PID && survey->is_contained && !count))
		forget_strangers(occupancy, members->journal);
	else
		set_strangers(occupancy, members->journal, strangers, commands, count);
}

/* Where the library has never answered, the job's own samples are all there is, and they stand. */
static void leave_gap(struct occupancy *occupancy, struct journal *journal)
{
	if (occupancy->has_answered &&
	    gauge(journal->model, occupancy->device, TALLY_UNEXPLAINED) != INT64_MIN &&
	    clock_now_ns() - sampled_ns(journal, occupancy->device) >= FRESH_NS)
		journal_event(
			journal, RECORD_DEVICE,
			(struct event){ .device = occupancy->device, .flags = SAMPLE_MISSING });
}

/* The reading is rounded. If the books agree with it, with or without a change, they are finer. */
static int64_t refine(const struct occupancy *occupancy, int64_t rounded, int64_t likely,
		      int64_t possible)
{
	if (llabs(likely - rounded) < occupancy->monitor->grain_bytes)
		return likely;
	return llabs(possible - rounded) < occupancy->monitor->grain_bytes ? possible : rounded;
}

/* taken_bytes is what other processes and contexts have taken since the last reading. */
static void apply_memory(struct occupancy *occupancy, struct members *members,
			 const struct survey *survey, int64_t taken_bytes)
{
	const struct model *model = members->journal->model;
	uint64_t exact_ns = sampled_ns(members->journal, occupancy->device);
	int64_t capacity = gauge(model, occupancy->device, TALLY_CAPACITY);
	int64_t remainder = gauge(model, occupancy->device, TALLY_UNEXPLAINED);
	int64_t free_bytes = survey->reading.free_bytes;

	occupancy->has_answered = true;
	/* The library's also counts what firmware keeps, so the driver's own stands once known. */
	if (capacity == INT64_MIN)
		capacity = survey->reading.capacity;
	if (remainder != INT64_MIN) {
		int64_t booked =
			capacity - remainder -
			model_device(model, occupancy->device)->usage.sources[SOURCE_DRIVER].used;

		if (exact_ns > survey->asked_ns ||
		    (survey->asked_ns - exact_ns < FRESH_NS && !taken_bytes))
			return;
		free_bytes = exact_ns > occupancy->applied_ns
				     ? refine(occupancy, free_bytes, booked, booked - taken_bytes)
				     : refine(occupancy, free_bytes, booked - taken_bytes, booked);
	}
	drain_offer_sample(members, occupancy->device, capacity, CLAMP(free_bytes, 0, capacity),
			   survey->asked_ns);
}

/* Its memory is then in the reading, and no longer in the books. */
static bool user_has_ended(const struct journal *journal, unsigned device, uint64_t since_ns)
{
	vec_each(usage, &journal->model->usages) {
		const struct process *process = model_process(journal->model, usage->process);

		if (usage->device == device && process && process->ended &&
		    journal->started_ns + process->ended_ns >= since_ns)
			return true;
	}
	return false;
}

void occupancy_apply(struct occupancy *occupancy, struct members *members,
		     const struct survey *survey)
{
	int64_t before = strangers_bytes(occupancy) + contexts_bytes(occupancy, members->journal);

	if (user_has_ended(members->journal, occupancy->device, survey->asked_ns))
		return;
	apply_tenants(occupancy, members, survey);
	if (survey->reading.memory_error)
		leave_gap(occupancy, members->journal);
	else
		apply_memory(occupancy, members, survey,
			     strangers_bytes(occupancy) +
				     contexts_bytes(occupancy, members->journal) - before);
	occupancy->applied_ns = survey->asked_ns;
}

void occupancy_lapse(struct occupancy *occupancy, struct members *members)
{
	forget_strangers(occupancy, members->journal);
	set_contexts(occupancy, members->journal, -1, 0);
	leave_gap(occupancy, members->journal);
}

void occupancy_free(struct occupancy *occupancy)
{
	tenancy_free(&occupancy->tenancy);
	vec_free(&occupancy->strangers);
}
