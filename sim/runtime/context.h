/* What the runtime's memory calls need from its device handling. */
#ifndef SIMNPU_CONTEXT_H
#define SIMNPU_CONTEXT_H

#include <stdint.h>

/* Both give the driver's id for a device, and return an ACL error. */
int context_current_device(uint32_t *logical);
int context_translate(int32_t user, uint32_t *logical);

int acl_error_from_driver(int err);

/* For the driver functions that the runtime imports weakly. */
#define CALL_IF_PRESENT(function, ...) \
	acl_error_from_driver((function) ? (function)(__VA_ARGS__) : DRV_ERROR_NOT_SUPPORT)

#endif
