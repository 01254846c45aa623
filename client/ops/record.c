#include "ops/record.h"

#include <errno.h>
#include <unistd.h>

#include "ops/record_export.h"
#include "record/accepted.h"
#include "record/follower.h"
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

/* One call of ops_record(). */
typedef struct Job
{
    const OpsOptions *options;
    const RecordOptions *record;
    GHashTable *accepted;
    RecordResult *result;
    gboolean observed; /* the result is worth reporting */
} Job;

/* All that needs the recorded database. */
static gboolean
analyse(Connection *observer, RecordResult *part, gpointer data, GError **error)
{
    const Job *job = data;
    const RecordOptions *record = job->record;

    part->redacted = job->result->redacted;
    part->strict = job->result->strict;
    if (!record_result_read(part, observer, error) ||
        !filter_apply(part, &record->tables, &record->roles, observer, error))
        return FALSE;
    accepted_mark(job->accepted, part);
    if (record->export_directory != NULL || (job->options->run.inspect && !record->redact))
    {
        if (part->patterns->len > 0)
            record->recorder.tell("exporting and replaying");
        record_export(part, observer, job->options, record->export_directory);
    }
    else
        record_refute(part, observer, job->options);
    record_result_redact(part);
    return TRUE;
}

static void
announce(const RecordOptions *record)
{
    record->recorder.tell(has_command(record) ? "recording" : "recording; press Ctrl-C to stop");
}

static gboolean
observe_one(Job *job, Recorder *recorder, GError **error)
{
    const RecordOptions *record = job->record;
    RecordResult *result = job->result;
    g_autoptr(Bystanders) bystanders = NULL;
    Substance substance;

    if (!recorder_start(recorder, result, error) ||
        (bystanders = bystanders_watch(recorder_observer(recorder), NULL, error)) == NULL)
        return FALSE;
    announce(record);
    if (!has_command(record))
        watch_until_interrupt(recorder_observer(recorder));
    else if (!watch_command(record->command, NULL, record->quiet, &result->command_failure, error))
        return FALSE;
    if (!recorder_stop(recorder, result, error) ||
        !bystanders_finish(bystanders, recorder_observer(recorder), error) ||
        !substance_read(&substance, recorder_observer(recorder), error) ||
        !analyse(recorder_observer(recorder), result, job, error))
        return FALSE;
    substance_judge(&substance, bystanders, result);
    return TRUE;
}

static gboolean
serve(gpointer follower)
{
    return follower_serve(follower);
}

static gboolean
observe_many(const Job *job, Follower *follower, GError **error)
{
    const RecordOptions *record = job->record;

    if (!follower_start(follower, job->result, error))
        return FALSE;
    announce(record);
    return watch_with_chore(record->command, record->quiet, serve, follower,
                            &job->result->command_failure, error) &&
           follower_stop(follower, job->result, error);
}

/* A database that does not exist yet is followed, since the command may be about to create it. */
static void
observe(Job *job, GError **error, GError **mess)
{
    const char *dbname = job->options->server.dbname;
    const RecorderOptions *options = &job->record->recorder;

    if (!follower_is_pattern(dbname))
    {
        Recorder *recorder = recorder_open(dbname, options, error);

        if (recorder != NULL)
        {
            job->observed = observe_one(job, recorder, error);
            recorder_close(recorder, mess);
        }
        if (recorder != NULL || !has_command(job->record) || !follower_finds_none(dbname))
            return;
        g_clear_error(error);
        options->tell("there is no such database yet; waiting for the command to create it");
    }

    Follower *follower = follower_open(dbname, options, analyse, job, error);

    if (follower == NULL)
        return;
    job->observed = observe_many(job, follower, error);
    follower_close(follower, mess);
}

RecordResult *
ops_record(const OpsOptions *options, const RecordOptions *record, GError **error)
{
    g_autoptr(GHashTable) accepted =
        check_database(options, error) ? record_options_prepare(record, error) : NULL;
    g_autoptr(RecordResult) result = record_result_new();
    g_autoptr(GError) mess = NULL;
    Job job = {options, record, accepted, result, FALSE};

    if (accepted == NULL)
        return NULL;
    result->redacted = record->redact;
    result->strict = options->run.strict;
    observe(&job, error, &mess);
    filter_finish(result);
    if (!job.observed && result->command_failure != NULL && error != NULL)
    {
        g_prefix_error(error, "the command %s, and ", result->command_failure);
        (*error)->code = STATUS_COMMAND_FAILED;
    }

    gboolean saved = job.observed &&
                     (!record->accept_all || accepted_extend(record->accepted_path, result, error));

    if (mess != NULL && saved)
        g_propagate_error(error, g_steal_pointer(&mess));
    else if (mess != NULL)
        g_prefix_error(error, "%s\n", mess->message);
    return job.observed ? g_steal_pointer(&result) : NULL;
}

gboolean
ops_record_clean_up(const OpsOptions *options, gboolean *found, GError **error)
{
    return check_database(options, error) &&
           follower_clean_up(options->server.dbname, found, error);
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
