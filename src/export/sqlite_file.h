/* A new SQLite database in a file that is open already, and may have no name. */
#ifndef MEMTOP_EXPORT_SQLITE_FILE_H
#define MEMTOP_EXPORT_SQLITE_FILE_H

#include <sqlite3.h>

/*
 * It has no journal. A failure to read or write is left in *err as a negative errno. Returns
 * SQLite's status; close *db whatever that is. One at a time.
 */
int sqlite_file_open(int fd, int *err, sqlite3 **db);

#endif
