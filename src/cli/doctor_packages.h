/* What every vendor's doctor asks about frameworks. None of it imports one. */
#ifndef MEMTOP_CLI_DOCTOR_PACKAGES_H
#define MEMTOP_CLI_DOCTOR_PACKAGES_H

#include "cli/doctor.h"
#include "ipc/socket.h"

/* The folder that holds the package, to be freed, or NULL. `library` starts a file's name. */
char *package_site(const struct patient *patient, const char *package, const char *library);

/* Begins a sentence with the version, or else with the folder. */
void package_say_version(const char *site, const char *package, struct finding *finding);

/* False, and nothing said, if the pool has not been heard from. */
bool pool_say_blocks(const struct patient *patient, enum source source, struct finding *finding);

bool file_mentions(const char *path, const char *text);

/* Whether a process of the job has it switched on, or with pid 0 whether a job would. */
bool process_has_feature(pid_t pid, enum feature feature);

#endif
