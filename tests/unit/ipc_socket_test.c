#include "unit.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/socket.h"

struct link {
	char directory[32], path[48];
	int listener, client, server;
	pid_t peer;
};

static struct link open_link(void)
{
	struct link link = { "/tmp/memtop-test-XXXXXX" };

	assert_non_null(mkdtemp(link.directory));
	snprintf(link.path, sizeof(link.path), "%s/job.sock", link.directory);
	link.listener = socket_listen(link.path);
	link.client = socket_connect(link.path);
	link.server = socket_accept(link.listener, &link.peer);
	assert_true(link.server >= 0);
	return link;
}

static void close_link(const struct link *link)
{
	close(link->listener);
	close(link->client);
	close(link->server);
	unlink(link->path);
	rmdir(link->directory);
}

TEST(a_hello_brings_its_descriptor_even_after_the_sender_hangs_up)
{
	struct hello sent = { .role = ROLE_HOOK, .rank = 3 }, received;
	struct link link = open_link();
	int ends[2], passed;
	char byte;

	assert_int_equal(link.peer, getpid());
	assert_int_equal(socket_receive_hello(link.server, &received, &passed), -EAGAIN);
	assert_int_equal(pipe(ends), 0);
	memset(sent.directory, 'x', sizeof(sent.directory));
	assert_int_equal(socket_send_hello(link.client, &sent, ends[1]), 0);
	close(ends[1]);
	close(link.client);
	link.client = -1;

	assert_int_equal(socket_receive_hello(link.server, &received, &passed), 0);
	assert_int_equal(received.rank, 3);
	assert_int_equal(strlen(received.directory), sizeof(received.directory) - 1);
	assert_int_equal(write(passed, "!", 1), 1);
	assert_int_equal(read(ends[0], &byte, 1), 1);
	close(passed);
	close(ends[0]);
	close_link(&link);
}

TEST(what_is_no_hello_is_refused)
{
	struct hello hello = { .magic = 1 };
	struct link link = open_link();
	int passed;

	assert_int_equal(write(link.client, "hello\n", 6), 6);
	assert_int_equal(socket_receive_hello(link.server, &hello, &passed), -EPROTO);
	assert_int_equal(write(link.client, &hello, sizeof(hello)), sizeof(hello));
	assert_int_equal(socket_receive_hello(link.server, &hello, &passed), -EPROTO);
	hello.command_bytes = sizeof(hello.command) + 1;
	assert_int_equal(socket_send_hello(link.client, &hello, -1), 0);
	assert_int_equal(socket_receive_hello(link.server, &hello, &passed), -EPROTO);
	assert_int_equal(passed, -1);
	close_link(&link);
}

TEST(the_socket_is_private_whatever_the_umask)
{
	mode_t before = umask(0);
	struct link link = open_link();
	struct stat file;

	umask(before);
	assert_int_equal(stat(link.path, &file), 0);
	assert_int_equal(file.st_mode & 0777, 0600);
	close_link(&link);
}

TEST(a_collector_that_has_gone_is_an_error_and_no_signal)
{
	struct link link = open_link();

	assert_int_equal(socket_listen(link.path), -EADDRINUSE);
	close(link.server);
	close(link.listener);
	link.server = link.listener = -1;
	assert_int_equal(socket_send_hello(link.client, &(struct hello){ 0 }, -1), -EPIPE);
	assert_int_equal(socket_connect(link.path), -ECONNREFUSED);
	close_link(&link);
	assert_int_equal(socket_connect(link.path), -ENOENT);
}

TEST(a_path_that_is_too_long_is_refused_and_not_cut)
{
	char path[SOCKET_PATH_BYTES + 1] = { 0 };

	memset(path, 'x', SOCKET_PATH_BYTES);
	assert_int_equal(socket_listen(path), -ENAMETOOLONG);
	assert_int_equal(socket_connect(path), -ENAMETOOLONG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_hello_brings_its_descriptor_even_after_the_sender_hangs_up),
		cmocka_unit_test(what_is_no_hello_is_refused),
		cmocka_unit_test(the_socket_is_private_whatever_the_umask),
		cmocka_unit_test(a_collector_that_has_gone_is_an_error_and_no_signal),
		cmocka_unit_test(a_path_that_is_too_long_is_refused_and_not_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
