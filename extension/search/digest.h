/*
 * Telling apart the states that runs leave their tables in, without reading them.
 */
#ifndef ISOLATE_SEARCH_DIGEST_H
#define ISOLATE_SEARCH_DIGEST_H

/* Equal for two runs from one start if they leave the same rows, in any order. */
extern uint64 digest_of_changes(void);

#endif
