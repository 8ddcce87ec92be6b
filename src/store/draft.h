/* A new file that appears whole or not at all, and replaces nothing. One at a time. */
#ifndef MEMTOP_STORE_DRAFT_H
#define MEMTOP_STORE_DRAFT_H

/* A descriptor to read and write it by, or a negative errno, such as -EEXIST. */
int draft_open(const char *path);

/* Closes it, and unless err is set, gives it its name. Returns err, or else 0 or its own. */
int draft_close(int fd, const char *path, int err);

#endif
