/*
 * settings.h
 *    Which endpoint and model the assistant uses, the settings before those, and the keys.
 *
 * A key is kept under its base URL and is no member of the settings.  So settings can be shown and
 * restored as they are, and no change of them can take a key to another URL.
 */
#ifndef ISOLATE_ASSISTANT_SETTINGS_H
#define ISOLATE_ASSISTANT_SETTINGS_H

#include "assistant/endpoint.h"
#include "ops/operation.h"

extern const ApiOperation settings_operations[];

/*
 * Fills in the endpoint, and returns a new object of what the settings put in a request.  Fails if
 * the assistant is off.
 */
extern json_t *settings_load(const Store *store, Endpoint *endpoint, GError **error);

#endif
