/* The failures that simnpu_fail() has ordered. */
#ifndef SIMNPU_FAULTS_H
#define SIMNPU_FAULTS_H

#include <stdbool.h>

#include "../include/control.h"

/* Whether this call is to fail; if so, one failure is used up. Needs the driver's lock. */
bool fault_strikes(enum simnpu_fault fault);

#endif
