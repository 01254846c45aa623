#include "spec/transcript.h"

static void
entry_clear(gpointer data)
{
    g_free(((Entry *) data)->text);
}

Transcript *
transcript_new(void)
{
    Transcript *transcript = g_new0(Transcript, 1);

    transcript->names = g_ptr_array_new();
    transcript->entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_array_set_clear_func(transcript->entries, entry_clear);
    transcript->replies = g_ptr_array_new_with_free_func((GDestroyNotify) reply_free);
    return transcript;
}

void
transcript_free(Transcript *transcript)
{
    g_ptr_array_unref(transcript->names);
    g_array_unref(transcript->entries);
    g_ptr_array_unref(transcript->replies);
    g_free(transcript);
}

void
transcript_add_outcome(Transcript *transcript, const TraceStep *step, const Reply *reply)
{
    Entry entry = {reply->sqlstate != NULL ? ENTRY_FAILED_TEARDOWN : ENTRY_RESULT, step,
                   reply_result(reply), g_strdup(reply->full_error)};

    g_array_append_val(transcript->entries, entry);
}
