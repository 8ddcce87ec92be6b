/* This user's running jobs, found by asking each socket. */
#ifndef MEMTOP_CLI_JOBS_H
#define MEMTOP_CLI_JOBS_H

#include <jansson.h>
#include <stdbool.h>

/* An array, oldest first, of what each collector says plus its "socket". NULL after a complaint. */
json_t *jobs_list(void);

/* The socket of the job with that name, pid or path, to be freed. NULL after a complaint. */
char *jobs_find(const char *name, bool may_be_file);

/* The same for the only one that is running. */
char *jobs_find_only(void);

/* Says why connecting gave that negative errno. */
void jobs_complain_of_socket(const char *socket_path, int err);

bool jobs_include(const char *name);

/* If a job of that name left a recording, complains with its path and returns true. */
bool jobs_complain_of_ended(const char *name);

/* A string member, or "". */
const char *job_text(const json_t *job, const char *key);

/* "infer.py  pid 4102  00:03:12  python infer.py", in columns. To be freed. */
char *job_describe(const json_t *job);
#define JOB_HEADINGS "NAME                      PID  PROCS      RUNNING  OOMS  COMMAND"

#endif
