/*
 * setup.h
 *    The set-up of an exported scenario: the part of the schema that its steps
 *    need, and the rows that they met, as they were before them.
 */
#ifndef ISOLATE_RECORD_SETUP_H
#define ISOLATE_RECORD_SETUP_H

#include "record/dump.h"

/* The scenario has its steps already.  The observer reads catalogs and the recording, no table. */
extern gboolean setup_add(Scenario *scenario, const char *fingerprint, Connection *observer,
                          const Dump *dump, GError **error);

#endif
