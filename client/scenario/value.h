/*
 * value.h
 *    A named value that reaches the server as a bound parameter: a variable or
 *    an argument.  An array of values owns them.
 */
#ifndef ISOLATE_SCENARIO_VALUE_H
#define ISOLATE_SCENARIO_VALUE_H

#include <glib.h>

/* The oids of the built-in types that the client gives to values. */
typedef enum ValueType
{
    TYPE_UNKNOWN = 0, /* the server infers it, as for a quoted literal */
    TYPE_BOOLEAN = 16,
    TYPE_BIGINT = 20,
    TYPE_INTEGER = 23,
    TYPE_TEXT = 25,
    TYPE_TEXT_ARRAY = 1009,
    TYPE_NUMERIC = 1700
} ValueType;

typedef struct Value
{
    char *name;
    char *text; /* a GRefString that copies share; NULL for SQL's null */
    guint type; /* the oid of any type */
} Value;

extern GPtrArray *values_new(void);
extern void values_add(GPtrArray *values, const char *name, const char *text, guint type);

/* The same, with another's text and type. */
extern void values_add_copy(GPtrArray *values, const char *name, const Value *other);

/* The last of that name in any letter case, or NULL.  The array may be NULL. */
extern const Value *values_find(const GPtrArray *values, const char *name);

/* Adds the value, or replaces the one of that name. */
extern void values_set(GPtrArray *values, const char *name, const char *text, guint type);

/* Sets each of the others, which may be NULL. */
extern void values_merge(GPtrArray *values, const GPtrArray *others);

/* Whether they are named "$1", "$2", ...  The array may be NULL. */
extern gboolean values_are_positional(const GPtrArray *values);

/* The type that SQL gives to this text without quotes: a number, a boolean, or else unknown. */
extern ValueType value_literal_type(const char *text);

#endif
