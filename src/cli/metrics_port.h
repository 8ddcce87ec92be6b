/* The address of --metrics, and a socket that listens there. */
#ifndef MEMTOP_CLI_METRICS_PORT_H
#define MEMTOP_CLI_METRICS_PORT_H

struct metrics_address {
	char host[256];
	long port; /* 0 for any that is free */
};

/* "9400", ":9400", "0.0.0.0:9400", "[::1]:9400", "http://a1:9400/metrics". GO_ON or the status. */
int parse_metrics_option(const char *value, struct metrics_address *address);

/* A non-blocking descriptor, or -1 after a complaint. It tells the user a port that it chose. */
int metrics_port_open(const struct metrics_address *address);

#endif
