#include "race/result.h"

static void
statement_free(gpointer data)
{
    RaceStatement *statement = data;

    g_free(statement->sql);
    g_free(statement->parameters);
    g_free(statement->sqlstate);
    g_free(statement);
}

static void
change_free(gpointer data)
{
    RaceChange *change = data;

    g_free(change->table);
    g_free(change->before);
    g_free(change->after);
    g_free(change);
}

RaceRun *
race_run_new(void)
{
    RaceRun *run = g_new0(RaceRun, 1);

    run->statements = g_ptr_array_new_with_free_func(statement_free);
    run->changes = g_ptr_array_new_with_free_func(change_free);
    return run;
}

void
race_run_free(RaceRun *run)
{
    if (run == NULL)
        return;
    for (guint side = 0; side < RACE_SIDES; side++)
        response_free(run->responses[side]);
    g_ptr_array_unref(run->statements);
    g_ptr_array_unref(run->changes);
    g_free(run->order);
    g_free(run->check_failure);
    g_free(run);
}

void
race_free(Race *race)
{
    for (guint side = 0; side < RACE_SIDES; side++)
    {
        g_free(race->requests[side]);
        g_free(race->routes[side]);
        race_run_free(race->serial[side]);
        json_decref(race->expectations[side]);
    }
    race_run_free(race->run);
    g_free(race->cycle);
    g_free(race->fingerprint);
    g_free(race->export_path);
    g_free(race->export_problem);
    json_decref(race->replay);
    g_free(race);
}

const char *
race_kind_name(RaceKind kind)
{
    static const char *const names[] = {"outcome", "error", "deadlock", "cycle"};

    return names[kind];
}

RaceResult *
race_result_new(void)
{
    RaceResult *result = g_new0(RaceResult, 1);

    result->races = g_ptr_array_new_with_free_func((GDestroyNotify) race_free);
    result->gaps = g_ptr_array_new_with_free_func(g_free);
    result->masked = g_ptr_array_new_with_free_func(g_free);
    result->notes = g_ptr_array_new_with_free_func(g_free);
    return result;
}

void
race_result_free(RaceResult *result)
{
    g_ptr_array_unref(result->races);
    g_ptr_array_unref(result->gaps);
    g_ptr_array_unref(result->masked);
    g_ptr_array_unref(result->notes);
    g_free(result->command_failure);
    g_free(result->command);
    g_free(result->test_command);
    g_free(result);
}

void
race_result_add(GPtrArray *texts, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    if (!g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL))
        g_ptr_array_add(texts, g_steal_pointer(&text));
}

Status
race_result_status(const RaceResult *result)
{
    if (result->command_failure != NULL)
        return STATUS_COMMAND_FAILED;
    ptr_array_foreach(Race, race, result->races)
        if (!race->accepted)
            return STATUS_FAILED;
    return result->gaps->len > 0 ? STATUS_NO_VERDICT : STATUS_PASSED;
}
