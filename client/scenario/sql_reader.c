#include "scenario/sql_reader.h"

#include <string.h>

#include "containers.h"
#include "scenario/directive.h"
#include "sql/split.h"
#include "scenario/tag.h"
#include "status.h"

typedef struct Reader
{
    Scenario *scenario;
    GPtrArray *untagged; /* Piece: the statements since the last tag */
} Reader;

static const Piece *
untagged(const Reader *reader, guint index)
{
    return reader->untagged->pdata[index];
}

/*
 * Before the first tag lies the set-up, all but the statements that share the
 * tag's line.  Moves it to the scenario.
 */
static void
take_setup(Reader *reader)
{
    guint count = reader->untagged->len - 1;

    while (count > 0 && untagged(reader, count - 1)->end_line == untagged(reader, count)->line)
        count--;
    for (guint i = 0; i < count; i++)
    {
        const Piece *piece = untagged(reader, i);
        g_autofree char *sql = g_strndup(piece->start, piece->end - piece->start);

        scenario_add_setup(reader->scenario, sql, piece->line);
    }
    g_ptr_array_remove_range(reader->untagged, 0, count);
}

static gboolean
take_step(Reader *reader, const Tag *tag, GError **error)
{
    if (reader->scenario->steps->len == 0)
        take_setup(reader);

    const Piece *first = untagged(reader, 0);
    const Piece *last = untagged(reader, reader->untagged->len - 1);
    g_autofree char *sql = g_strndup(first->start, last->end - first->start);
    Step *step = scenario_add_step(reader->scenario, tag->session, sql, first->line, error);

    if (step == NULL)
        return FALSE;
    step->claims = tag->claims;
    step->allowed = tag->allowed;
    step->note = *tag->note != '\0' ? g_strdup(tag->note) : NULL;
    g_ptr_array_set_size(reader->untagged, 0);
    return TRUE;
}

static gboolean
read_comment(Reader *reader, const Piece *piece, GError **error)
{
    g_autofree char *text = g_strstrip(g_strndup(piece->start, piece->end - piece->start));
    guint waiting = reader->untagged->len;
    Tag tag;

    if (piece->kind == PIECE_COMMENT && text[0] == '@')
        return directive_apply(reader->scenario, text, piece->line, error);
    if (piece->kind == PIECE_COMMENT && waiting > 0 &&
        untagged(reader, waiting - 1)->end_line == piece->line)
        return tag_parse(text, &tag, error) &&
               (tag.session[0] == '\0' || take_step(reader, &tag, error));

    /* Anywhere else it is prose, which may well start with "T1" or "either". */
    tag_parse(text, &tag, NULL);
    if (tag.session[0] == '\0')
        return TRUE;
    if (piece->kind == PIECE_INNER_COMMENT &&
        (*tag.note == '\0' || strcmp(tag.session, TAG_EITHER) != 0))
        return status_fail(error, STATUS_BAD_INPUT, "a semicolon is missing before the tag %s",
                           tag.session);
    if (*tag.note == '\0')
        return status_fail(error, STATUS_BAD_INPUT,
                           "the tag %s follows no statement on its line; write \"SQL; -- %s\"",
                           tag.session, tag.session);
    return TRUE;
}

gboolean
sql_reader_read(Scenario *scenario, const char *text, int *error_line, GError **error)
{
    g_autoptr(GArray) pieces = split_sql(text, error_line, error);
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    Reader reader = {scenario, statements};

    if (pieces == NULL)
        return FALSE;
    array_foreach(Piece, piece, pieces)
    {
        *error_line = piece->line;
        if (piece->kind == PIECE_STATEMENT || piece->kind == PIECE_UNFINISHED)
            g_ptr_array_add(statements, piece);
        else if (!read_comment(&reader, piece, error))
            return FALSE;
    }

    *error_line = statements->len > 0 ? untagged(&reader, 0)->line : 1;
    if (scenario->steps->len == 0)
        return status_fail(error, STATUS_BAD_INPUT,
                           "there are no steps; end a line with a tag, as in \"begin; -- T1\"");
    if (statements->len > 0)
        return status_fail(error, STATUS_BAD_INPUT,
                           "no tag follows this statement, so no session would run it");
    scenario_sort_sessions(scenario);
    return TRUE;
}
