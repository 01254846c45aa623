/*
 * The first include of the files that also compile outside the server.
 */
#ifndef ISOLATE_EDGES_PLAIN_H
#define ISOLATE_EDGES_PLAIN_H

#ifdef FRONTEND
#include "postgres_fe.h"
#define CHECK_FOR_INTERRUPTS() ((void) 0)
#define repalloc_huge repalloc
#else
#include "postgres.h"

#include "miscadmin.h"
#endif

#endif
