/*
 * The first include of the files that compile both inside and outside the server.
 * Outside it, palloc is libpgcommon's, which is malloc.
 */
#ifndef ISOLATE_COMMON_PLAIN_H
#define ISOLATE_COMMON_PLAIN_H

#ifdef FRONTEND
#include "postgres_fe.h"
#define CHECK_FOR_INTERRUPTS() ((void) 0)
#define repalloc_huge repalloc
#else
#include "postgres.h"

#include "miscadmin.h"
#endif

#endif
