#include "graphs.h"

#include "books.h"
#include "contexts.h"
#include "devices.h"

#define CAPTURE_UNSUPPORTED 900
#define ILLEGAL_STATE 401

struct cu_graph {
	uint64_t bytes;
	struct cu_graph *next;
};

static struct cu_graph *graphs;

static struct cu_graph *capture_of(const struct cu_stream *stream)
{
	return (uintptr_t)stream > LAST_DEFAULT_STREAM ? stream->capture : NULL;
}

bool graph_capture(const struct cu_stream *stream, uint64_t bytes)
{
	struct cu_graph *graph = capture_of(stream);

	if (graph)
		graph->bytes += bytes;
	return graph;
}

/* All graphs on a card share what the largest has needed. */
int graph_run(const void *code, unsigned card)
{
	uint64_t *reserved = &books_of(card)->graph_reserved, needed;
	const struct cu_graph *graph = graphs;
	int err;

	while (graph && graph != code)
		graph = graph->next;
	needed = graph ? round_up(graph->bytes, PAGE_BYTES) : 0;
	if (needed <= *reserved)
		return 0;
	err = books_take(card, needed - *reserved);
	if (!err)
		*reserved = needed;
	return err;
}

int cuStreamBeginCapture_v2(struct cu_stream *stream, int mode)
{
	LOCKED();

	(void)mode;
	if ((uintptr_t)stream <= LAST_DEFAULT_STREAM || stream->capture)
		return CAPTURE_UNSUPPORTED;
	stream->capture = sim_zalloc(sizeof(*graphs));
	stream->capture->next = graphs;
	graphs = stream->capture;
	return 0;
}

int cuStreamEndCapture(struct cu_stream *stream, struct cu_graph **graph)
{
	LOCKED();

	*graph = capture_of(stream);
	if (!*graph)
		return ILLEGAL_STATE;
	stream->capture = NULL;
	return 0;
}

int cuStreamIsCapturing(struct cu_stream *stream, int *status)
{
	LOCKED();

	*status = capture_of(stream) != NULL;
	return devices_check();
}

int cuThreadExchangeStreamCaptureMode(int *mode)
{
	static _Thread_local int current;
	int before = current;

	current = *mode;
	*mode = before;
	return 0;
}

/* The attributes are used and then reserved bytes, each followed by its peak. */
int cuDeviceGetGraphMemAttribute(int device, int attribute, void *value)
{
	unsigned card;
	int err = device_card(device, &card);
	LOCKED();

	if (!err)
		*(uint64_t *)value = attribute >= 2 ? books_of(card)->graph_reserved : 0;
	return err;
}

int cuDeviceGraphMemTrim(int device)
{
	unsigned card;
	int err = device_card(device, &card);
	LOCKED();

	if (!err) {
		books_give(card, books_of(card)->graph_reserved);
		books_of(card)->graph_reserved = 0;
	}
	return err;
}
