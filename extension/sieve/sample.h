/*
 * Looking for cycles by session in a recording that is too large to keep whole.
 */
#ifndef ISOLATE_SIEVE_SAMPLE_H
#define ISOLATE_SIEVE_SAMPLE_H

#define SAMPLE_SIZE 1000 /* transactions */

/* Adds the notes of some stretches of the ledger to the patterns.  It replaces the history. */
extern void sample_sessions(uint64 max_bytes);

#endif
