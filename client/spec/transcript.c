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
transcript_add(Transcript *transcript, Entry entry)
{
    g_array_append_val(transcript->entries, entry);
}

void
transcript_add_outcome(Transcript *transcript, const TraceStep *step, const Reply *reply)
{
    if (reply->sqlstate != NULL)
        transcript_add(transcript,
                       (Entry){ENTRY_FAILED_TEARDOWN, step, .text = g_strdup(reply->full_error)});
    else
        transcript_add(transcript, (Entry){ENTRY_RESULT, step, .result = reply_result(reply)});
}
