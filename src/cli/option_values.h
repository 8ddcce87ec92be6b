/* Lists and sizes as people type them. Each parser returns GO_ON or the exit status. */
#ifndef MEMTOP_CLI_OPTION_VALUES_H
#define MEMTOP_CLI_OPTION_VALUES_H

#include "collector/coverage.h"

/* "npu:0,npu:3,host", "NPU:0 NPU:1", "npu:0-3", "3". Adds to what coverage has. */
int parse_devices_option(const char *value, struct coverage *coverage);

/* "2,10-12", "5-". Adds to what coverage has. */
int parse_steps_option(const char *value, struct coverage *coverage);

/* Every unit is a power of 1,024, however it is spelled. This one does not complain. */
bool parse_size(const char *text, double *bytes);

/* "256M", "2 GiB", "1.5g". "0" and "none" give 0. */
int parse_keep_option(const char *value, int64_t *bytes);

#endif
