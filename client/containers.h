/*
 * containers.h
 *    Loops over GLib's and jansson's arrays, and the members of JSON objects.
 */
#ifndef ISOLATE_CONTAINERS_H
#define ISOLATE_CONTAINERS_H

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/*
 * Each loop declares the pointer "item", and its place "item_index", as the extension's
 * vector_foreach() does.  The array is evaluated for each item, so it may grow meanwhile.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOREACH(type, item, length, element)                                                       \
    for (guint item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                    \
        for (type * item; item##_index < (length) && (item = (element), TRUE); item##_index++)
#define ptr_array_foreach(type, item, array)                                                       \
    FOREACH(type, item, (array)->len, (array)->pdata[item##_index])
#define array_foreach(type, item, array)                                                           \
    FOREACH(type, item, (array)->len, &g_array_index(array, type, item##_index))
#define json_foreach(item, array)                                                                  \
    FOREACH(json_t, item, json_array_size(array), json_array_get(array, item##_index))
/* NOLINTEND(bugprone-macro-parentheses) */

/* NULL, 0 or FALSE if the object is NULL or has no such member of that type. */
extern const char *member_text(const json_t *object, const char *name);
extern json_int_t member_number(const json_t *object, const char *name);
extern gboolean member_is_true(const json_t *object, const char *name);
extern gboolean member_equals(const json_t *object, const char *name, const char *text);

/* A new string of the texts in an array, with ", " between them. */
extern char *member_join(const json_t *object, const char *name);

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Shares those of the named members that there are, and returns the first argument. */
extern json_t *members_copy(json_t *to, const json_t *from, const char *const *names);

#endif
