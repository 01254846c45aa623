/*
 * aligned.h
 *    A result as the aligned table that libpq itself prints.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_ALIGNED_H
#define ISOLATE_ENGINE_POSTGRES_ALIGNED_H

#include "engine/postgres/reply.h"

/* Appends nothing for a result without columns. */
extern void aligned_append(GString *text, const Result *result);

#endif
