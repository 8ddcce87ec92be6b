#include "cli/metrics_port.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/cli.h"
#include "util/format.h"
#include "util/text.h"

#define LOOPBACK "127.0.0.1"
#define SCHEME "http://"
#define BACKLOG 128

static bool split(char *text, struct metrics_address *address)
{
	char *colon, *host = text;

	if (strncasecmp(host, SCHEME, strlen(SCHEME)) == 0)
		host += strlen(SCHEME);
	if (text_ends_with(host, "/metrics") || text_ends_with(host, "/"))
		*strrchr(host, '/') = '\0';
	colon = strrchr(host, ':');
	if (!parse_integer(colon ? colon + 1 : host, 0, UINT16_MAX, &address->port))
		return false;
	*(colon ? colon : host) = '\0';
	if (*host == '[' && text_ends_with(host, "]")) {
		*strrchr(host, ']') = '\0';
		host++;
	} else if (strchr(host, ':')) {
		return false;
	}
	return snprintf(address->host, sizeof(address->host), "%s",
			!*host || strcasecmp(host, "localhost") == 0 ? LOOPBACK
			: strcmp(host, "*") == 0		     ? "0.0.0.0"
						 : host) < (int)sizeof(address->host);
}

int parse_metrics_option(const char *value, struct metrics_address *address)
{
	char *copy = xstrdup(value);
	bool is_sound = split(copy, address);

	free(copy);
	return is_sound
		       ? GO_ON
		       : complain(
				 EXIT_USAGE,
				 "--metrics takes a port up to 65535, or an address and a port, as "
				 "in 9400, 0.0.0.0:9400 or [::1]:9400, not '%s'.",
				 value);
}

static int listen_at(const struct addrinfo *place)
{
	int fd = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), err;

	if (fd < 0)
		return -errno;
	/* Or the last run's closed connections would hold the port for a minute. */
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (bind(fd, place->ai_addr, place->ai_addrlen) == 0 && listen(fd, BACKLOG) == 0)
		return fd;
	err = errno;
	close(fd);
	return -err;
}

static void tell_port(int fd)
{
	struct sockaddr_storage own = { 0 };
	socklen_t len = sizeof(own);
	char host[NI_MAXHOST], port[NI_MAXSERV];

	if (getsockname(fd, (struct sockaddr *)&own, &len) == 0 &&
	    getnameinfo((struct sockaddr *)&own, len, host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV) == 0)
		complain(0, "the metrics are at http://%s%s%s:%s/metrics",
			 own.ss_family == AF_INET6 ? "[" : "", host,
			 own.ss_family == AF_INET6 ? "]" : "", port);
}

static const char *way_out(int err)
{
	return err == EADDRNOTAVAIL ? "Name an address of this machine, or 0.0.0.0 for all of them"
	       : err == EACCES	    ? "Choose a port from 1024 on"
				    : "Choose another port, or 0 for any that is free";
}

int metrics_port_open(const struct metrics_address *address)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV }, *places;
	int fd = -EADDRNOTAVAIL, err;
	char port[8];

	snprintf(port, sizeof(port), "%ld", address->port);
	err = getaddrinfo(address->host, port, &hints, &places);
	if (err)
		return complain(-1, "cannot serve metrics on '%s': %s. %s.", address->host,
				gai_strerror(err), way_out(EADDRNOTAVAIL));
	for (const struct addrinfo *place = places; place && fd < 0; place = place->ai_next)
		fd = listen_at(place);
	freeaddrinfo(places);
	if (fd < 0)
		return complain(-1, "cannot serve metrics on port %s of %s: %s. %s.", port,
				address->host, strerror(-fd), way_out(-fd));
	if (!address->port)
		tell_port(fd);
	return fd;
}
