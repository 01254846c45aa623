/*
 * key.h
 *    Finds an endpoint's key in a text, even where JSON or a URL has escaped it.  A key may be
 * NULL.
 */
#ifndef ISOLATE_ASSISTANT_KEY_H
#define ISOLATE_ASSISTANT_KEY_H

#include <glib.h>

/* A short key is a placeholder such as "none", which there are other reasons to write. */
extern gboolean key_is_secret(const char *key);

/*
 * A new string with "[key]" for the key; for a placeholder, only where it is a word.  A text that
 * is still growing also loses an end that may become the key.
 */
extern char *key_hide(const char *key, const char *text, gboolean growing);

#endif
