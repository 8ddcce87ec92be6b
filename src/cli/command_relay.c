/* The relay's start: its greeting, and opening what the viewer has come for. */
#include <signal.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/jobs.h"
#include "cli/relay.h"
#include "config.h"
#include "store/source.h"

static bool read_opening(struct relay *relay, struct opening *opening)
{
	struct parcel parcel;
	struct codec codec;

	while (!inbox_take(&relay->requests, &parcel))
		if (relay->requests.is_garbled || !inbox_fill(&relay->requests, STDIN_FILENO))
			return false;
	codec = codec_reader(parcel.bytes, parcel.len);
	codec_opening(&codec, opening);
	return parcel.kind == PARCEL_OPEN && !codec.failed;
}

/* A socket's path, which no command here can take for yet another host's job. */
static char *find_job(const char *name)
{
	return *name ? jobs_find(name, false) : jobs_find_only();
}

static int run_command(struct opening *opening)
{
	char *argv[OPENING_WORDS + 4] = { "memtop" }, *job = NULL;
	int argc = 1, status = EXIT_FAILURE;
	bool takes_job = opening->errand == ERRAND_CTL ||
			 (opening->errand == ERRAND_DOCTOR && *opening->source);

	if (takes_job) {
		char *found = find_job(opening->source);

		if (!found)
			return EXIT_FAILURE;
		job = xasprintf("%s%s", *found == '/' ? "" : "./", found);
		free(found);
	}
	if (opening->errand == ERRAND_CTL)
		argv[argc++] = "--";
	if (job)
		argv[argc++] = job;
	for (int i = 0; i < OPENING_WORDS && *opening->words[i]; i++)
		argv[argc++] = opening->words[i];
	if (opening->errand == ERRAND_CTL)
		status = command_ctl(argc, argv);
	else if (opening->errand == ERRAND_DOCTOR)
		status = command_doctor(argc, argv);
	else
		status = command_ls(argc, argv);
	free(job);
	return status;
}

/* The job may have ended while the viewer was out of touch. */
static bool open_remains(struct relay *relay, const struct opening *opening)
{
	if (!*opening->recording || access(opening->recording, R_OK) < 0 ||
	    jobs_include(opening->source))
		return false;
	if (subject_open_file(&relay->subject, opening->recording) && relay->subject.model->ended)
		return true;
	subject_close(&relay->subject);
	relay->subject = (struct subject){ 0 };
	return false;
}

static bool watch(struct relay *relay, const char *name)
{
	char *why = NULL;

	relay->socket_path = find_job(name);
	if (!relay->socket_path)
		return false;
	relay->briefed_fd = source_connect(relay->socket_path, ROLE_BRIEFED, &why);
	return relay->briefed_fd >= 0 || complain_with(false, why);
}

static bool glance(struct relay *relay, const struct opening *opening)
{
	if (opening->errand == ERRAND_GLANCE && *opening->source)
		return subject_open_here(&relay->subject, opening->source);
	relay->socket_path = find_job(opening->source);
	return relay->socket_path && subject_open_job(&relay->subject, relay->socket_path);
}

static bool open_source(struct relay *relay, const struct opening *opening)
{
	if (opening->errand == ERRAND_GLANCE || opening->errand == ERRAND_SAVE) {
		if (!glance(relay, opening))
			return false;
		relay_send_state(relay);
		return true;
	}
	if (opening->errand == ERRAND_ATTACH && !open_remains(relay, opening))
		return watch(relay, opening->source);
	if (opening->errand == ERRAND_REPLAY &&
	    !subject_open_file(&relay->subject, opening->source))
		return false;
	relay_send_digest(relay);
	return true;
}

static void relay_free(struct relay *relay)
{
	relay_close_viewer(relay);
	if (relay->briefed_fd >= 0)
		close(relay->briefed_fd);
	scout_free(relay->scout);
	subject_close(&relay->subject);
	stream_free(relay->last_word);
	digest_free(&relay->digest);
	buf_free(&relay->requests.bytes);
	buf_free(&relay->briefing.bytes);
	free(relay->socket_path);
}

int command_relay(void)
{
	struct relay relay = { .briefed_fd = -1, .viewer_fd = -1 };
	struct buf greeting = { 0 };
	struct opening *opening;
	int status = EXIT_FAILURE;

	if (isatty(STDIN_FILENO))
		return complain(EXIT_USAGE,
				"this is what 'memtop attach HOST:JOB' runs on HOST. It "
				"cannot be used through a terminal.");
	signal(SIGPIPE, SIG_IGN);
	buf_printf(&greeting, RELAY_GREETING "%d %d " PACKAGE_VERSION "\n", RELAY_PROTOCOL,
		   STREAM_VERSION);
	print_output(&greeting);
	opening = opening_new(ERRAND_ATTACH, "");
	if (!read_opening(&relay, opening))
		complain(0, "the viewer's request cannot be read. Is it of another version?");
	else if (opening->errand >= ERRAND_CTL)
		status = run_command(opening);
	else if (open_source(&relay, opening))
		status = relay_serve(&relay);
	relay_free(&relay);
	free(opening);
	return status;
}
