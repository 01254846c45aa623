/*
 * files.h
 *    The assistant's JSON files.  They lie beside the store and not in it, so that a store can be
 *    handed to someone with no key in it, and a key that is forgotten stays in no free page.
 */
#ifndef ISOLATE_ASSISTANT_FILES_H
#define ISOLATE_ASSISTANT_FILES_H

#include "containers.h"
#include "store/store.h"

/*
 * A new object.  Takes over "empty", which is the result if there is no file yet, and whose members
 * the file must have, with the same types.
 */
extern json_t *files_read(const Store *store, const char *name, json_t *empty, GError **error);

/* Replaces the file in one step.  Only its owner can read it. */
extern gboolean files_write(const Store *store, const char *name, const json_t *object,
                            GError **error);

#endif
