/* `memtop diff`: what changed between two instants, steps or runs. */
#include <unistd.h>

#include "analysis/waste.h"
#include "cli/cli.h"
#include "cli/subject.h"
#include "export/report_diff.h"
#include "util/text.h"

#define DEFAULT_TOP 20

/* SOURCE[@WHEN] */
struct operand {
	char *source;
	bool has_when;
	struct when when;
	struct subject subject;
};

/* A path, a job's name and a mark's name may each have an @ of their own. */
static int parse_operand(struct operand *operand, const char *text)
{
	const char *at = access(text, F_OK) == 0 ? NULL : strchr(text, '@');
	char *source = operand->source = xstrdup(text);

	while (at && !when_parse(at + 1, &operand->when))
		at = strchr(at + 1, '@');
	operand->has_when = at;
	if (at) {
		source[at - text] = '\0';
	} else if (access(text, F_OK) != 0 && (at = strrchr(text, '@'))) {
		source[at - text] = '\0';
		if (!*source || text_ends_with(source, ".memtop") || access(source, F_OK) == 0)
			return complain(EXIT_USAGE, "after the @ comes " WHEN_FORMS ", not '%s'.",
					at + 1);
		source[at - text] = '@';
	}
	return GO_ON;
}

static int parse(struct diff_report *report, bool *as_json, struct operand operands[DIFF_SIDES],
		 int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "top", required_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int id, status = GO_ON;
	long top = DEFAULT_TOP;

	while ((id = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		*as_json |= id == 'j';
		if (id == 't' && !parse_integer(optarg, 0, INT32_MAX, &top))
			return complain(EXIT_USAGE, "--top takes a number, 0 for all, not '%s'.",
					optarg);
		if (id != 'j' && id != 't')
			return id == 'h' ? print_help() : complain_of_option(id, argv);
	}
	report->top = top;
	if (optind != argc - DIFF_SIDES) {
		complain(0, "diff takes two sources, as in: memtop diff old.memtop new.memtop, or: "
			    "memtop diff run.memtop@step:10 @step:20");
		return EXIT_USAGE;
	}
	for (int side = 0; side < DIFF_SIDES; side++)
		if (parse_operand(&operands[side], argv[optind + side]) != GO_ON)
			status = EXIT_USAGE;
	report->sources[DIFF_BEFORE] = operands[DIFF_BEFORE].source;
	report->sources[DIFF_AFTER] =
		operands[*operands[DIFF_AFTER].source ? DIFF_AFTER : DIFF_BEFORE].source;
	if (status == GO_ON && !*operands[DIFF_BEFORE].source)
		return complain(EXIT_USAGE, "only the second source of a diff may be left out.");
	return status;
}

/* A step that was asked for is whole in the model of its end, however long ago that was. */
static const struct sequence *find_sequence(struct step_side *side, const struct operand *operand,
					    const struct sequence *other)
{
	const struct subject *subject = &operand->subject;
	int32_t rank = other ? other->rank : ANY_RANK;
	uint32_t step;

	side->model = subject->when.kind == WHEN_STEP ? subject->then : subject->model;
	if (subject->when.kind == WHEN_STEP)
		return sequence_of_step(side->model, subject->when.number, rank, 0);
	if (other && !operand->has_when && sequence_of_step(side->model, other->step, rank, 0))
		step = other->step;
	else if (!step_near(side->model, subject->moment.time_ns, &step))
		return NULL;
	return sequence_of_step(side->model, step, rank, 0);
}

/* Returns NULL, or the reason why they cannot be compared. */
static const char *compare_steps(struct step_diff *diff, const struct operand operands[DIFF_SIDES])
{
	struct step_side *before = &diff->sides[DIFF_BEFORE], *after = &diff->sides[DIFF_AFTER];

	after->sequence = find_sequence(after, &operands[DIFF_AFTER], NULL);
	before->sequence = find_sequence(before, &operands[DIFF_BEFORE], after->sequence);
	if (!model_has_ops(before->model) || !model_has_ops(after->model))
		return "one of the runs was without --ops";
	if (!before->sequence || !after->sequence)
		return after->sequence	  ? "none was watched in the first of the two"
		       : before->sequence ? "none was watched in the second of the two"
					  : "none was watched in either of the two";
	if (before->model->job.started_unix_ns == after->model->job.started_unix_ns &&
	    before->sequence->serial == after->sequence->serial)
		return "both instants lie in one step. Name two, as in: run.memtop@step:2 @step:3";
	step_diff_find(diff);
	return NULL;
}

static int compare(struct diff_report *report, bool as_json, struct operand operands[DIFF_SIDES])
{
	struct diff_side sides[DIFF_SIDES];
	struct step_diff steps = { 0 };
	struct buf text = { 0 };

	for (int side = 0; side < DIFF_SIDES; side++) {
		struct operand *operand = &operands[side];
		struct subject *subject = &operand->subject;

		if (!subject_open(subject, report->sources[side]) ||
		    !subject_look_at(subject, operand->has_when ? &operand->when : NULL))
			return EXIT_FAILURE;
		sides[side] = (struct diff_side){ subject->then, &subject->moment };
		report->sides[side] =
			(struct report){ subject->model, subject->then, &subject->moment,
					 subject->when, .shortfall = subject->shortfall };
	}
	diff_find(&report->diff, sides, (struct scope){ ANY_DEVICE });
	if (model_has_ops(report->sides[DIFF_BEFORE].model) ||
	    model_has_ops(report->sides[DIFF_AFTER].model)) {
		report->why_no_steps = compare_steps(&steps, operands);
		report->steps = report->why_no_steps ? NULL : &steps;
	}
	(as_json ? diff_put_json : diff_put_text)(&text, report);
	report->steps = NULL;
	step_diff_free(&steps);
	diff_free(&report->diff);
	return print_output(&text);
}

int command_diff(int argc, char **argv)
{
	struct operand operands[DIFF_SIDES] = { 0 };
	struct diff_report report = { 0 };
	bool as_json = false;
	int status = parse(&report, &as_json, operands, argc, argv);

	if (status == GO_ON)
		status = compare(&report, as_json, operands);
	for (int side = 0; side < DIFF_SIDES; side++) {
		subject_close(&operands[side].subject);
		free(operands[side].source);
	}
	return status;
}
