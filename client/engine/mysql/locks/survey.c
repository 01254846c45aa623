#include "engine/mysql/locks/survey.h"

#include "engine/mysql/locks/plans.h"
#include "engine/mysql/locks/sources.h"
#include "sql/statement.h"

/* MySQL's least timeout is a second, and it takes 0 for that. */
#define READER_SQL                                                                                 \
    "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED; SET time_zone = '+00:00',"          \
    " lock_wait_timeout = 0, innodb_lock_wait_timeout = 0, autocommit = 1"

void
locks_forget(MyLocks *locks)
{
    Survey *survey = g_steal_pointer(&locks->survey);

    if (survey == NULL)
        return;
    my_connection_free(survey->reader);
    g_ptr_array_unref(survey->tables);
    view_free_rows(&plan_view, survey->plans);
    g_hash_table_unref(survey->hidden_rows);
    g_hash_table_unref(survey->lock_steps);
    g_free(survey);
}

/* Whether any table, or the one that is named, has such a metadata lock or a request for one. */
static gboolean
has_lock(const Census *census, const char *table, const char *const *modes, gboolean granted_only)
{
    ptr_array_foreach(const ServerLock, lock, census->locks)
        if (g_strcmp0(lock->object_type, "TABLE") == 0 && (lock->granted || !granted_only) &&
            (table != NULL ? g_str_equal(lock->name, table) : *lock->name != '#') &&
            (modes == NULL || g_strv_contains(modes, lock->mode)))
            return TRUE;
    return FALSE;
}

void
survey_read_tables(Survey *survey, const Census *census)
{
    if (survey->may_have_ddl && !has_lock(census, NULL, NAMES("EXCLUSIVE"), TRUE))
    {
        GPtrArray *tables = indexes_define(survey->reader, survey->tables, NULL);

        if (tables != NULL)
        {
            g_ptr_array_unref(survey->tables);
            survey->tables = tables;
            survey->may_have_ddl = survey->busy != 0;
        }
    }
    ptr_array_foreach(IndexedTable, table, survey->tables)
    {
        if (has_lock(census, table->name, NAMES("SHARED_NO_READ_WRITE", "EXCLUSIVE"), FALSE))
            table->is_read = FALSE;
        else
            indexes_read_entries(table, survey->reader, &survey->progress);
    }
}

Survey *
survey_get(MyLocks *locks, GError **error)
{
    if (locks->survey != NULL)
        return locks->survey;

    Connection *reader = my_scratch_connect(locks->scratch, MY_OWNER, error);
    g_autoptr(Census) census = census_new();

    if (reader == NULL || !connection_execute(reader, error, READER_SQL) ||
        !metadata_read(locks->scratch, NULL, census, error))
    {
        my_connection_free(reader);
        return NULL;
    }
    locks->survey = g_new(Survey, 1);
    *locks->survey =
        (Survey){.reader = reader,
                 .tables = g_ptr_array_new(),
                 .may_have_ddl = TRUE,
                 .plans = g_ptr_array_new(),
                 .hidden_rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                 .lock_steps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    survey_read_tables(locks->survey, census);
    return locks->survey;
}

/* A failure here costs only a plan; one that lasts is met again when the locks are read. */
void
locks_note_statement(MyLocks *locks, const MyConnection *connection)
{
    Survey *survey = survey_get(locks, NULL);
    StatementKind kind = statement_kind(connection->sql);
    g_autoptr(Census) census = census_new();

    if (survey == NULL)
        return;
    survey->statements++;
    survey->may_have_ddl |= kind == STATEMENT_OTHER;
    if (connection->step == 0 || !(kind & (STATEMENT_QUERY | STATEMENT_WRITE)) ||
        !metadata_read(locks->scratch, NULL, census, NULL) ||
        has_lock(census, NULL,
                 NAMES("SHARED_READ_ONLY", "SHARED_NO_WRITE", "SHARED_NO_READ_WRITE", "EXCLUSIVE"),
                 FALSE))
        return;

    Plan plan = {survey->statements, connection->step, FALSE,
                 plan_explain(survey->reader, connection->sql, locks->scratch->is_mariadb,
                              !has_lock(census, NULL, NULL, FALSE))};

    if (plan.text != NULL)
        g_ptr_array_add(survey->plans, g_memdup2(&plan, sizeof plan));
}
