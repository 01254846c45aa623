/*
 * Appending a value of which only the type is known.
 */
#ifndef ISOLATE_CAPTURE_VALUE_H
#define ISOLATE_CAPTURE_VALUE_H

#include "lib/stringinfo.h"
#include "nodes/params.h"
#include "nodes/primnodes.h"

/* May read the catalogs. */
extern void value_put(StringInfo tail, Oid type, Datum value, bool isnull);

/* A constant of the expression's type.  It may point at the value, unless that was toasted. */
extern Const *value_make(const Node *of, Datum value, bool isnull);

/* The value of one of a statement's own parameters.  Returns false if it cannot be had. */
extern bool value_of_parameter(const Param *parameter, ParamListInfo list, NullableDatum *value);

/* get_typlenbyval(), but quick for a built-in type. */
extern void value_storage(Oid type, int16 *length, bool *byval);

#endif
