/* A library of the job's. With $HARM_EARLY set, it allocates before the hook's constructors run. */
#ifndef MEMTOP_TESTS_HARM_EARLY_H
#define MEMTOP_TESTS_HARM_EARLY_H

/* Reallocates the constructor's heap block, and returns the text that it holds. */
const char *early_grow(void);

/* The destructor frees the constructor's blocks, allocates once more, and then calls this. */
void early_at_unload(void (*callback)(void));

#endif
