#include "postgres.h"

#include "access/transam.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "capture/value.h"
#include "hot.h"
#include "log/event.h"

#define TYPES_KEPT 64

typedef struct Storage
{
    Oid type;
    int16 length;
    bool byval;
} Storage;

/* Built-in types never change, so these need no invalidation. */
static Storage known[TYPES_KEPT];

static UNUSUAL Storage
look_up(Oid type)
{
    Storage storage = {type};

    get_typlenbyval(type, &storage.length, &storage.byval);
    if (type < FirstUnpinnedObjectId)
        known[type % TYPES_KEPT] = storage;
    return storage;
}

void
value_storage(Oid type, int16 *length, bool *byval)
{
    Storage storage = known[type % TYPES_KEPT];

    if (storage.type != type)
        storage = look_up(type);
    *length = storage.length;
    *byval = storage.byval;
}

USUAL void
value_put(StringInfo tail, Oid type, Datum value, bool isnull)
{
    int16 length = 0;
    bool byval = true;

    if (!isnull)
        value_storage(type, &length, &byval);
    tail_put_value(tail, value, isnull, byval, length);
}

USUAL bool
value_of_parameter(const Param *parameter, ParamListInfo list, NullableDatum *value)
{
    if (unlikely(parameter->paramkind != PARAM_EXTERN || !list ||
                 parameter->paramid > list->numParams))
        return false;

    ParamExternData space;
    const ParamExternData *slot = unlikely(list->paramFetch)
                                      ? list->paramFetch(list, parameter->paramid, true, &space)
                                      : &list->params[parameter->paramid - 1];

    *value = (NullableDatum){slot->value, slot->isnull};
    return slot->ptype == parameter->paramtype;
}

Const *
value_make(const Node *of, Datum value, bool isnull)
{
    int16 length;
    bool byval;

    value_storage(exprType(of), &length, &byval);

    /* makeConst detoasts the value, and flattens an expanded one. */
    return makeConst(exprType(of), exprTypmod(of), exprCollation(of), length, value, isnull, byval);
}
