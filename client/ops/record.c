#include "ops/record.h"

#include <errno.h>
#include <unistd.h>

#include "ops/record_export.h"
#include "record/accepted.h"
#include "record/watch.h"

static gboolean
has_command(const RecordOptions *record)
{
    return record->command != NULL && record->command[0] != NULL;
}

static gboolean
check_database(const OpsOptions *options, GError **error)
{
    return options->server.dbname != NULL ||
           status_fail(error, STATUS_BAD_INPUT, "name the application's database with -d");
}

/* What is wrong with the options is said now, and not after the application has run. */
static gboolean
check(const RecordOptions *record, GError **error)
{
    const char *directory = record->export_directory;
    g_autofree char *program =
        has_command(record) ? g_find_program_in_path(record->command[0]) : NULL;

    if (has_command(record) && program == NULL)
        return status_fail(error, STATUS_BAD_INPUT, "%s: no such command", record->command[0]);
    if (record->accept_all && record->accepted_path == NULL)
        return status_fail(error, STATUS_BAD_INPUT, "--accept-all needs --accepted FILE");
    if (directory != NULL && record->redact)
        return status_fail(error, STATUS_BAD_INPUT,
                           "an export holds row values, so it cannot go with --redact");

    /* For the owner alone, since it will hold row values. */
    if (directory != NULL && (g_mkdir_with_parents(directory, 0700) || access(directory, W_OK)))
        return status_fail(error, STATUS_BAD_INPUT, "%s: %s", directory, g_strerror(errno));
    return TRUE;
}

GHashTable *
record_options_prepare(const RecordOptions *record, GError **error)
{
    if (!check(record, error))
        return NULL;

    g_autoptr(RecordResult) none = record_result_new();
    const char *path = record->accepted_path;

    if (path == NULL)
        return g_hash_table_new(g_str_hash, g_str_equal);
    return !record->accept_all || accepted_extend(path, none, error) ? accepted_read(path, error)
                                                                     : NULL;
}

static gboolean
observe(Recorder *recorder, const RecordOptions *record, RecordResult *result, GError **error)
{
    if (!recorder_start(recorder, result, error))
        return FALSE;
    recorder_tell(recorder, "recording%s", has_command(record) ? "" : "; press Ctrl-C to stop");
    if (!has_command(record))
        watch_until_interrupt(recorder_observer(recorder));
    else if (!watch_command(record->command, NULL, record->quiet, &result->command_failure, error))
        return FALSE;
    if (recorder_stop(recorder, result, error) &&
        record_result_read(result, recorder_observer(recorder), error) &&
        filter_apply(result, &record->tables, &record->roles, recorder_observer(recorder), error))
        return TRUE;
    if (result->command_failure != NULL && error != NULL)
    {
        g_prefix_error(error, "the command %s, and ", result->command_failure);
        (*error)->code = STATUS_COMMAND_FAILED;
    }
    return FALSE;
}

RecordResult *
ops_record(const OpsOptions *options, const RecordOptions *record, GError **error)
{
    g_autoptr(GHashTable) accepted =
        check_database(options, error) ? record_options_prepare(record, error) : NULL;
    Recorder *recorder =
        accepted != NULL ? recorder_open(options->server.dbname, &record->recorder, error) : NULL;

    if (recorder == NULL)
        return NULL;

    g_autoptr(RecordResult) result = record_result_new();
    g_autoptr(GError) mess = NULL;

    result->redacted = record->redact;
    result->strict = options->run.strict;

    gboolean observed = observe(recorder, record, result, error);

    filter_finish(result);
    accepted_mark(accepted, result);
    if (observed && (record->export_directory != NULL || (options->run.inspect && !record->redact)))
    {
        if (result->patterns->len > 0)
            recorder_tell(recorder, "exporting and replaying");
        record_export(result, recorder_observer(recorder), options, record->export_directory);
    }

    gboolean saved =
        observed && (!record->accept_all || accepted_extend(record->accepted_path, result, error));

    if (!recorder_close(recorder, &mess) && saved)
        g_propagate_error(error, g_steal_pointer(&mess));
    else if (mess != NULL)
        g_prefix_error(error, "%s\n", mess->message);
    return observed ? g_steal_pointer(&result) : NULL;
}

gboolean
ops_record_clean_up(const OpsOptions *options, gboolean *found, GError **error)
{
    return check_database(options, error) &&
           recorder_clean_up(options->server.dbname, found, error);
}

gboolean
record_options_any(const RecordOptions *record)
{
    return record->recorder.unit != UNIT_UNSET || record->recorder.max_log_size != NULL ||
           record->recorder.reconnect || record->tables.included != NULL ||
           record->tables.excluded != NULL || record->roles.included != NULL ||
           record->roles.excluded != NULL || record->accepted_path != NULL || record->accept_all ||
           record->export_directory != NULL || record->redact;
}
