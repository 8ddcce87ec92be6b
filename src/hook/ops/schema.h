/* What an ATen operator does to each argument and result, worked out from its printed schema. */
#ifndef MEMTOP_HOOK_OPS_SCHEMA_H
#define MEMTOP_HOOK_OPS_SCHEMA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SCHEMA_MAX_VALUES 160 /* arguments and results together */

/* Beside enum access_flag. A tensor with neither READ nor WRITE lends only its metadata. */
#define ROLE_TENSORS 0x80u /* the value may be a tensor, or a list of them */

struct schema {
	uint8_t arguments, results;
	bool is_custom; /* not of ATen itself, so it may run other operators at length */
	bool is_blind;	/* it uses tensors that are not among its arguments */
	uint8_t roles[SCHEMA_MAX_VALUES]; /* the arguments', and then the results' */
};

/* text is as "aten::add_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)". Else false. */
bool schema_parse(struct schema *schema, const char *text, size_t len);

#endif
