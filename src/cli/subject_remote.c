/* A subject on another machine, which does the reading and sends whole models. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/places.h"
#include "cli/remote.h"
#include "cli/subject.h"

bool subject_open_linked(struct subject *subject, const char *source, struct link *link)
{
	struct portrait portrait;
	struct parcel parcel;

	*subject = (struct subject){ .source = source, .is_remote = true, .link = link };
	if (!remote_await(link, PARCEL_STATE, &parcel))
		return remote_complain(&link->address, link->why);
	subject->stream = portrait_read(&portrait, &parcel);
	if (!subject->stream->model) {
		link_give_up(link, xstrdup(portrait.words));
		return remote_complain(&link->address, link->why);
	}
	subject->model = subject->stream->model;
	subject->is_live = portrait.is_live;
	subject->shortfall = subject->stream->missing;
	return true;
}

char *subject_seek_linked(struct subject *subject, uint64_t time_ns, struct when goal,
			  bool *is_approximate)
{
	struct buf content = { 0 };
	struct portrait portrait;
	struct stream *stream;
	struct parcel parcel;

	codec_unsigned(&(struct codec){ &content }, time_ns);
	codec_when(&(struct codec){ &content }, &goal);
	link_send(subject->link, PARCEL_SEEK, &content);
	buf_free(&content);
	if (!remote_await(subject->link, PARCEL_FINDING, &parcel))
		return xasprintf("%s: %s", subject->link->address.host, subject->link->why);
	stream = portrait_read(&portrait, &parcel);
	model_free(subject->past);
	subject->past = stream->model;
	stream->model = NULL;
	stream_free(stream);
	*is_approximate = portrait.is_approximate;
	return subject->past ? NULL : xstrdup(portrait.words);
}

struct seeker *subject_fetch_linked(struct subject *subject)
{
	char *directory = data_directory(NULL), *why = NULL, *path;
	struct seeker *seeker = NULL;
	int fd;

	if (!directory)
		return NULL;
	path = xasprintf("%s/.fetched-XXXXXX", directory);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0) {
		why = xasprintf("cannot copy the recording of %s to %s: %s. Choose another place "
				"with " ENV_DIRECTORY ".",
				subject->source, directory, strerror(errno));
	} else {
		unlink(path);
		free(path);
		path = xasprintf("/proc/self/fd/%d", fd);
		why = remote_fetch(subject->link, fd);
		seeker = why ? NULL : seeker_open(path, &why);
		close(fd);
	}
	if (why)
		complain_with(0, why);
	free(path);
	free(directory);
	return seeker;
}
