#include "cli/subjects.h"

#include <unistd.h>

#include "analysis/nodes.h"
#include "cli/cli.h"
#include "cli/jobs.h"
#include "cli/remote.h"

static bool source_take_when(char *word, struct when *when)
{
	if (!strchr(word, '@') || access(word, F_OK) == 0 || jobs_include(word))
		return false;
	for (char *at = strchr(word + 1, '@'); at; at = strchr(at + 1, '@')) {
		if (when_parse(at + 1, when)) {
			*at = '\0';
			return true;
		}
	}
	return false;
}

int sources_take_when(char **sources, struct when *when, bool *has_when)
{
	bool has_option = *has_when;
	const char *text, *known = "";
	struct when own;

	for (; *sources && !has_option; sources++) {
		if (!source_take_when(*sources, &own))
			continue;
		text = *sources + strlen(*sources) + 1;
		if (*has_when && strcmp(text, known) != 0)
			return complain(EXIT_USAGE, "the nodes of a report are at one WHEN. To "
						    "compare two instants, use 'memtop diff'.");
		known = text;
		*when = own;
		*has_when = true;
	}
	return GO_ON;
}

static const char *recorded_machine(const struct subject *subject)
{
	return model_string(subject->model, subject->model->job.node);
}

/* Its bytes would count twice. */
static bool has_twins(const struct subjects *subjects)
{
	vec_each(one, &subjects->all)
		for (const struct subject *other = subjects->all.items; other < one; other++)
			if (one->model->job.started_unix_ns == other->model->job.started_unix_ns &&
			    strcmp(recorded_machine(one), recorded_machine(other)) == 0)
				return complain(true, "%s and %s are the same node. Give it once.",
						other->source, one->source);
	return false;
}

static void choose_names(struct subjects *subjects)
{
	struct node_naming namings[MAX_NODES] = { 0 };
	size_t count = 0, at = 0;

	vec_each(subject, &subjects->all)
		namings[count++] = (struct node_naming){
			subject->source, subject->link ? address_machine(&subject->link->address)
						       : recorded_machine(subject)
		};
	vec_each(absentee, &subjects->absent)
		namings[count++] = (struct node_naming){ absentee->source, absentee->machine };
	nodes_choose_names(namings, count);
	vec_each(subject, &subjects->all)
		subject->node = namings[at++].name;
	vec_each(absentee, &subjects->absent)
		absentee->node = namings[at++].name;
}

static void set_clock(struct subjects *subjects)
{
	struct job_clock clock = { 0 };

	vec_each(subject, &subjects->all)
		job_clock_add(&clock, subject->model->job.started_unix_ns, subject->model->time_ns);
	subjects->share_clock = job_clock_is_shared(&clock);
	vec_each(subject, &subjects->all)
		subject->offset_ns =
			job_clock_offset_ns(&clock, subject->model->job.started_unix_ns);
}

/* link is NULL for a source of this machine. */
static void open_one(struct subjects *subjects, const char *source, struct link *link)
{
	struct subject subject;

	if (link ? subject_open_linked(&subject, source, link)
		 : subject_open_here(&subject, source)) {
		*vec_add(&subjects->all) = subject;
		return;
	}
	*vec_add(&subjects->absent) =
		(struct absentee){ source, link ? xstrdup(address_machine(&link->address)) : NULL,
				   .why = xstrdup(link ? link->why
						  : subject.is_file
							  ? "its recording cannot be read."
							  : "no such job answers here.") };
	subject_close(&subject);
}

/* Every host is asked before any is waited for, so that they are seen at about one time. */
static void open_all(struct subjects *subjects, char *const *sources, size_t count)
{
	bool *is_remote = xcalloc(count, sizeof(*is_remote));
	VEC(struct call) calls = { 0 };
	size_t next = 0;

	for (size_t i = 0; i < count; i++) {
		struct address address = remote_address(sources[i]);

		is_remote[i] = *address.host;
		if (is_remote[i])
			*vec_add(&calls) =
				(struct call){ address, opening_new(ERRAND_GLANCE, address.job) };
	}
	remote_dial(calls.items, calls.count, false);
	for (size_t i = 0; i < count; i++)
		open_one(subjects, sources[i], is_remote[i] ? calls.items[next++].link : NULL);
	vec_each(call, &calls)
		free(call->opening);
	vec_free(&calls);
	free(is_remote);
}

bool subjects_open(struct subjects *subjects, char *const *sources, size_t count)
{
	*subjects = (struct subjects){ 0 };
	if (count > MAX_NODES)
		return complain(false, TOO_MANY_NODES, count, MAX_NODES);
	open_all(subjects, sources, count);
	if (has_twins(subjects)) {
		subjects_close(subjects);
		return false;
	}
	choose_names(subjects);
	set_clock(subjects);
	return !subjects->absent.count;
}

void subjects_close(struct subjects *subjects)
{
	vec_each(subject, &subjects->all)
		subject_close(subject);
	vec_each(absentee, &subjects->absent) {
		free(absentee->machine);
		free(absentee->node);
		free(absentee->why);
	}
	vec_free(&subjects->all);
	vec_free(&subjects->absent);
}

static struct when default_when(const struct subjects *subjects)
{
	struct when when = { WHEN_PEAK, .device = -1 };

	vec_each(subject, &subjects->all) {
		if (subject->is_live)
			return (struct when){ WHEN_NOW };
		if (when_at_rest(subject->model).kind == WHEN_OOM)
			when.kind = WHEN_OOM;
	}
	return when;
}

static void put_at(struct subject *subject, struct when when)
{
	free(subject->refusal);
	subject->refusal = when_move_to_node(&when, subject->offset_ns, subject->model->time_ns);
	if (!subject->refusal)
		subject->refusal = subject_try(subject, &when);
	if (subject->refusal)
		subject->then = NULL;
}

/* A failure that a retry cured is nobody's "oom" while another node has one that none did. */
static void gather_at_oom(struct subjects *subjects, const struct when *when)
{
	struct when earliest = { WHEN_TIME, .time_ns = UINT64_MAX };
	bool wants_failed = false;

	vec_each(subject, &subjects->all)
		wants_failed |= !when->number && when_at_rest(subject->model).kind == WHEN_OOM;
	vec_each(subject, &subjects->all) {
		if (wants_failed && when_at_rest(subject->model).kind != WHEN_OOM)
			subject->then = NULL;
		if (subject->then)
			earliest.time_ns =
				MIN(earliest.time_ns, subject->offset_ns + subject->when.time_ns);
	}
	vec_each(subject, &subjects->all) {
		if (subject->then || earliest.time_ns == UINT64_MAX)
			continue;
		if (subjects->share_clock)
			put_at(subject, earliest);
		if (!subject->then)
			put_at(subject, (struct when){ WHEN_PEAK, .device = -1 });
	}
}

bool subjects_look_at(struct subjects *subjects, const struct when *when)
{
	struct when wanted = when ? *when : default_when(subjects);

	if (subjects->all.count == 1)
		return subject_look_at(subjects->all.items, when);
	/* Beside running nodes, one that has ended holds nothing, and so rests as it would alone.
	 */
	vec_each(subject, &subjects->all)
		put_at(subject, !when && wanted.kind == WHEN_NOW && !subject->is_live
					? when_at_rest(subject->model)
					: wanted);
	if (wanted.kind == WHEN_OOM)
		gather_at_oom(subjects, &wanted);
	vec_each(subject, &subjects->all)
		if (subject->then)
			return true;
	return subjects->all.count &&
	       complain(false, "no node has that instant. On %s: %s", subjects->all.items->node,
			subjects->all.items->refusal);
}
