/* `memtop demo`: an ordinary job, whose Ascend libraries happen to be the simulator's. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/launch.h"
#include "cli/places.h"
#include "util/patterns.h"
#include "util/text.h"
#include "util/vec.h"

static const struct scenario {
	const char *name, *script, *help;
	bool has_neighbour;
} scenarios[] = {
	{ "llm-server", "examples/llm_server.py",
	  "a KV cache that grows until the device is full" },
	{ "loss-history", "examples/loss_history.py",
	  "training that keeps a tensor from every step" },
	{ "sleep-wake", "examples/sleep_wake.py", "a workspace that each waking leaves behind" },
	{ "ragged-batches", "examples/ragged_batches.py", "small results that pin large segments" },
	{ "big-batch", "examples/big_batch.py",
	  "a batch that does not fit beside the optimizer's state" },
	{ "long-prompt", "examples/long_prompt.py", "one tensor of over half the device" },
	{ "expert-groups", "examples/expert_groups.py",
	  "HCCL's buffers, which PyTorch's counters do not show" },
	{ "weight-sync", "examples/weight_sync.py",
	  "HCCL finds no room while the pool's cache lies idle" },
	{ "shared-card", "examples/shared_card.py", "another process holds half the device", true },
	{ "uneven-ranks", "examples/uneven_ranks.py", "rank 0 of four keeps what it gathers" },
	{ "healthy-training", "examples/healthy_training.py",
	  "nothing wrong: warm-up, and batches of varying size" },
	{ "healthy-server", "examples/healthy_server.py",
	  "nothing wrong: caches that are freed or level off" },
};

static int list_scenarios(void)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(scenarios); i++)
		buf_printf(&text, "%-17s %s\n", scenarios[i].name, scenarios[i].help);
	return print_output(&text);
}

/* The screen shows the script's name, so that will do too, with or without its ending. */
static const struct scenario *find_scenario(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(scenarios); i++) {
		const char *script = path_base(scenarios[i].script);

		if (text_equals(name, scenarios[i].name) || text_equals(name, script) ||
		    (text_starts_with(script, name) && text_equals(script + strlen(name), ".py")))
			return &scenarios[i];
	}
	return NULL;
}

struct words {
	VEC(char *) all;
};

/* The scripts' own options need no "--" before them. Returns how many words are left. */
static int take_script_options(struct words *taken, int argc, char **argv)
{
	int left = 0, at = 0;

	while (at < argc && !text_equals(argv[at], "--")) {
		char *word = argv[at++];
		bool has_value = text_equals(word, "--seconds");

		if (has_value || text_equals(word, "--fix") || text_starts_with(word, "--seconds="))
			*vec_add(&taken->all) = word;
		else
			argv[left++] = word;
		if (has_value && at < argc)
			*vec_add(&taken->all) = argv[at++];
	}
	memmove(argv + left, argv + at, (argc - at + 1) * sizeof(*argv));
	return left + argc - at;
}

/* The file through which processes share a simulated card. The script removes it. */
static bool share_card(void)
{
	char path[] = "/tmp/memtop-demo-XXXXXX";
	int fd = mkstemp(path);

	if (fd < 0)
		return false;
	close(fd);
	setenv("SIMNPU_STATE", path, true);
	return true;
}

static int run_scenario(struct job_options *options, char *script, const struct words *words,
			const char *simulator)
{
	char *modules = xasprintf("%s/site-packages", simulator);
	VEC(char *) command = { 0 };
	int status;

	setenv("ASCEND_HOME_PATH", simulator, true);
	setenv("PYTHONPATH", modules, true);
	/* On a real Ascend machine these describe the real cards. */
	unsetenv("ASCEND_RT_VISIBLE_DEVICES");
	unsetenv("MSTX_INJECTION_PATH");
	unsetenv("RANK");
	*vec_add(&command) = "python3";
	*vec_add(&command) = "-B";
	*vec_add(&command) = script;
	vec_each(word, &words->all)
		*vec_add(&command) = *word;
	for (char **word = options->command; *word; word++)
		*vec_add(&command) = *word;
	*vec_add(&command) = NULL;
	options->command = command.items;
	options->label = "simulated";
	status = launch(options, true);
	vec_free(&command);
	free(modules);
	return status;
}

static int demo(int argc, char **argv, const struct words *words)
{
	const struct scenario *scenario = &scenarios[0];
	struct job_options options;
	int status = job_options_parse(&options, argc, argv);
	char *script, *simulator;

	if (status != GO_ON)
		return status;
	if (options.lists)
		return list_scenarios();
	/* What follows the name, after "--", goes to the script. */
	if (options.command[0] && options.command[0][0] != '-' &&
	    !(scenario = find_scenario(*options.command++)))
		return complain(EXIT_USAGE,
				"there is no scenario '%s'. 'memtop demo --list' names them.",
				options.command[-1]);
	script = installed_file(scenario->script);
	simulator = script ? installed_file("sim") : NULL;
	if (!simulator)
		status = EXIT_FAILURE;
	else if (scenario->has_neighbour && !share_card())
		status = complain(EXIT_FAILURE, "cannot make a file in /tmp: %s.", strerror(errno));
	else
		status = run_scenario(&options, script, words, simulator);
	free(script);
	free(simulator);
	return status;
}

int command_demo(int argc, char **argv)
{
	struct words words = { 0 };
	char **rest = xcalloc(argc + 1, sizeof(*rest)); /* argv keeps every word, as their owner */
	int status;

	memcpy(rest, argv, argc * sizeof(*rest));
	status = demo(take_script_options(&words, argc, rest), rest, &words);
	vec_free(&words.all);
	free(rest);
	return status;
}
