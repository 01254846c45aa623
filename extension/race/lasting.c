#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "race/lasting.h"

static bool
is_in_temporary_schema(const List *name)
{
    return list_length(name) == 2 && strcmp(strVal(linitial(name)), "pg_temp") == 0;
}

static bool
drops_temporary(const DropStmt *drop)
{
    Node *object = list_length(drop->objects) == 1 ? linitial(drop->objects) : NULL;

    if (object && drop->removeType == OBJECT_FUNCTION)
        return is_in_temporary_schema(castNode(ObjectWithArgs, object)->objname);
    if (!object || drop->removeType != OBJECT_TABLE)
        return false;

    Oid table = RangeVarGetRelid(makeRangeVarFromNameList((List *) object), NoLock, true);

    return !OidIsValid(table) || get_rel_persistence(table) == RELPERSISTENCE_TEMP;
}

/* Such an object is its session's own.  Sequelize makes a function for each findOrCreate(). */
static bool
is_temporary(const Node *command)
{
    switch (nodeTag(command))
    {
        case T_CreateStmt:
            return ((const CreateStmt *) command)->relation->relpersistence == RELPERSISTENCE_TEMP;
        case T_CreateTableAsStmt:
            return ((const CreateTableAsStmt *) command)->into->rel->relpersistence ==
                   RELPERSISTENCE_TEMP;
        case T_CreateFunctionStmt:
            return is_in_temporary_schema(((const CreateFunctionStmt *) command)->funcname);
        case T_DropStmt:
            return drops_temporary((const DropStmt *) command);
        default:
            return false;
    }
}

bool
utility_is_lasting(Node *command)
{
    if (IsA(command, TransactionStmt))
        return ((const TransactionStmt *) command)->gid != NULL;
    return IsA(command, TruncateStmt) ||
           (GetCommandLogLevel(command) == LOGSTMT_DDL && !is_temporary(command));
}

/* Large objects are kept in the catalogs. */
bool
function_is_lasting(Oid function)
{
    static const Oid writers[] = {
        F_LO_CREAT, F_LO_CREATE,   F_LO_FROM_BYTEA, F_LO_IMPORT_TEXT, F_LO_IMPORT_TEXT_OID,
        F_LO_PUT,   F_LO_TRUNCATE, F_LO_TRUNCATE64, F_LO_UNLINK,      F_LOWRITE};

    for (Size i = 0; i < lengthof(writers); i++)
        if (writers[i] == function)
            return true;
    return false;
}
