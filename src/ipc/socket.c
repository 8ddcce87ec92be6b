#include "ipc/socket.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

union passed_descriptor {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

static int close_with(int fd, int err)
{
	close(fd);
	return err;
}

static int open_socket(const char *path, struct sockaddr_un *addr)
{
	size_t len = strlen(path);
	int fd;

	if (len >= sizeof(addr->sun_path))
		return -ENAMETOOLONG;
	*addr = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(addr->sun_path, path, len + 1);
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	return fd < 0 ? -errno : fd;
}

/* Returns fd, or closes it. */
static int check_peer(int fd, pid_t *pid)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) < 0)
		return close_with(fd, -errno);
	if (peer.uid != geteuid())
		return close_with(fd, -EPERM);
	*pid = peer.pid;
	return fd;
}

int socket_connect(const char *path)
{
	struct sockaddr_un addr;
	int fd = open_socket(path, &addr);
	pid_t pid;

	if (fd < 0)
		return fd;
	if (connect(fd, (struct sockaddr *)&addr, sizeof(addr)) < 0)
		return close_with(fd, -errno);
	return check_peer(fd, &pid);
}

int socket_listen(const char *path)
{
	struct sockaddr_un addr;
	int fd = open_socket(path, &addr), err;

	if (fd < 0)
		return fd;
	/* Linux gives the file the socket's own mode, so it is never open to others. */
	if (fchmod(fd, 0600) < 0 || bind(fd, (struct sockaddr *)&addr, sizeof(addr)) < 0)
		return close_with(fd, -errno);
	if (listen(fd, SOCKET_BACKLOG) < 0) {
		err = -errno;
		unlink(path);
		return close_with(fd, err);
	}
	return fd;
}

int socket_accept(int listener, pid_t *pid)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	return fd < 0 ? -errno : check_peer(fd, pid);
}

int socket_send_hello(int fd, struct hello *hello, int passed_fd)
{
	struct iovec part = { .iov_base = hello, .iov_len = sizeof(*hello) };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
	union passed_descriptor control;
	ssize_t sent;

	hello->magic = HELLO_MAGIC;
	if (passed_fd >= 0) {
		memset(&control, 0, sizeof(control));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(sizeof(int));
		memcpy(CMSG_DATA(&control.header), &passed_fd, sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	sent = sendmsg(fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
	if (sent < 0)
		return -errno;
	return sent == sizeof(*hello) ? 0 : -EPROTO;
}

int socket_receive_hello(int fd, struct hello *hello, int *passed_fd)
{
	struct iovec part = { .iov_base = hello, .iov_len = sizeof(*hello) };
	union passed_descriptor control;
	struct msghdr message = {
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(sizeof(int)),
	};
	ssize_t got = recvmsg(fd, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);

	*passed_fd = -1;
	if (got < 0)
		return errno == EAGAIN || errno == EINTR ? -EAGAIN : -EPROTO;
	if (message.msg_controllen >= CMSG_LEN(sizeof(int)) &&
	    control.header.cmsg_type == SCM_RIGHTS)
		memcpy(passed_fd, CMSG_DATA(&control.header), sizeof(int));
	if (got != sizeof(*hello) || hello->magic != HELLO_MAGIC ||
	    hello->command_bytes > sizeof(hello->command))
		return -EPROTO;
	hello->directory[sizeof(hello->directory) - 1] = '\0';
	return 0;
}
