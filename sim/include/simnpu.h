/* The whole simulated stack, for C programs. Link the libraries in lib64 whose calls you use. */
#ifndef SIMNPU_H
#define SIMNPU_H

#include "acl.h"
#include "atb.h"
#include "caching.h"
#include "control.h"
#include "dcmi.h"
#include "hal.h"
#include "hccl.h"
#include "launch.h"
#include "mstx.h"
#include "rt.h"

#pragma GCC visibility push(default)

/* Every counter, as one line of JSON (libsimnpu.so). Free it with simnpu_json_free(). */
char *simnpu_counters_json(void);
void simnpu_json_free(char *json);

#pragma GCC visibility pop

#endif
