#include "collector/metrics_server.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/listener.h>

#include "export/metrics.h"

#define PATIENCE_SECONDS 10 /* with a client that says nothing, or reads nothing */
#define MAX_HEADER_BYTES 8192
#define MAX_CLIENTS_A_SECOND 64 /* with that patience, it bounds their descriptors */
#define REST_RATIO 20		/* the time between two fresh answers, in the time that one takes */

struct metrics_server {
	struct evhttp *http;
	struct evconnlistener *listener;
	struct event *reopen;
	unsigned clients; /* since it last opened */
	const struct model *model;
	struct metrics metrics;
	struct buf answer;
	uint64_t stale_ns;
};

/* However often it is asked, nearly all of the collector's time stays the job's. */
static void refresh(struct metrics_server *server)
{
	uint64_t start_ns = clock_now_ns(), cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (start_ns < server->stale_ns)
		return;
	server->answer.len = 0;
	metrics_put(&server->answer, &server->metrics, server->model);
	server->stale_ns = start_ns + (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * REST_RATIO;
}

static void reply(struct evhttp_request *request, int code, const char *reason, const char *type,
		  const char *body, size_t len)
{
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", type);
	evhttp_add_header(evhttp_request_get_output_headers(request), "X-Content-Type-Options",
			  "nosniff");
	if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
		evbuffer_add(evhttp_request_get_output_buffer(request), body, len);
	evhttp_send_reply(request, code, reason, NULL);
}

static void on_request(struct evhttp_request *request, void *argument)
{
	static const char elsewhere[] = "memtop's metrics are at /metrics.\n";
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
	struct metrics_server *server = argument;

	if (!path || (strcmp(path, "/metrics") != 0 && strcmp(path, "/metrics/") != 0 &&
		      strcmp(path, "/") != 0)) {
		reply(request, HTTP_NOTFOUND, "Not Found", "text/plain", elsewhere,
		      sizeof(elsewhere) - 1);
		return;
	}
	refresh(server);
	reply(request, HTTP_OK, "OK", METRICS_CONTENT_TYPE, server->answer.data,
	      server->answer.len);
}

/* The job's own processes need descriptors too, so a crowd waits in the kernel's queue. */
static struct bufferevent *on_client(struct event_base *base, void *argument)
{
	struct metrics_server *server = argument;

	(void)base;
	if (!server->clients++)
		evtimer_add(server->reopen, &(struct timeval){ .tv_sec = 1 });
	if (server->clients >= MAX_CLIENTS_A_SECOND)
		evconnlistener_disable(server->listener);
	return NULL; /* libevent's own will do */
}

static void on_reopen(evutil_socket_t fd, short what, void *argument)
{
	struct metrics_server *server = argument;

	(void)fd;
	(void)what;
	server->clients = 0;
	evconnlistener_enable(server->listener);
}

struct metrics_server *metrics_server_new(struct event_base *base, const struct model *model,
					  int listener)
{
	struct metrics_server *server;

	if (listener < 0)
		return NULL;
	server = xcalloc(1, sizeof(*server));
	server->model = model;
	server->http = xcheck(evhttp_new(base));
	server->reopen = xcheck(evtimer_new(base, on_reopen, server));
	evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_timeout(server->http, PATIENCE_SECONDS);
	evhttp_set_max_headers_size(server->http, MAX_HEADER_BYTES);
	evhttp_set_max_body_size(server->http, 0);
	evhttp_set_gencb(server->http, on_request, server);
	evhttp_set_bevcb(server->http, on_client, server);
	server->listener = evhttp_bound_socket_get_listener(
		xcheck(evhttp_accept_socket_with_handle(server->http, listener)));
	return server;
}

void metrics_server_free(struct metrics_server *server)
{
	if (!server)
		return;
	evhttp_free(server->http);
	event_free(server->reopen);
	metrics_free(&server->metrics);
	buf_free(&server->answer);
	free(server);
}
