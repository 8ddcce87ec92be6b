/* The file of -o. An earlier recording is replaced, and nothing else. */
#ifndef MEMTOP_CLI_OUTPUT_FILE_H
#define MEMTOP_CLI_OUTPUT_FILE_H

/* Empty, and locked. -1 after a complaint. */
int output_file_open(const char *path);

#endif
