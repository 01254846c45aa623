/*
 * An ORM names every column, and the condition comes last.  So nothing is cut from the end.
 * What goes is a run of plain items between commas: "t"."c", c AS d, c = ?, or a value.
 * Normalised text has no comment or string, so only quoted names need care.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "explain/fold.h"

#define MIN_FOLDED 3
#define MAX_DEPTH 32

static const char *const list_words[] = {"select", "set", "returning", "insert", "values", NULL};
static const char *const other_words[] = {"from", "where", "on", "having", "by", "when", NULL};

static bool
is_in_word(char c)
{
    return isalnum((unsigned char) c) || IS_HIGHBIT_SET(c) || (c != '\0' && strchr("_$.?\"", c));
}

/* Past a qualified name or a value, or else one character. */
static const char *
skip_word(const char *at)
{
    bool quoted = false;

    if (!is_in_word(*at))
        return at + 1;
    for (; *at && (quoted || is_in_word(*at)); at++)
        quoted ^= *at == '"';
    return at;
}

static bool
is_among(const char *start, const char *end, const char *const *words)
{
    for (; *words; words++)
        if ((Size) (end - start) == strlen(*words) &&
            pg_strncasecmp(start, *words, end - start) == 0)
            return true;
    return false;
}

/* From one comma, the next if a plain item is all that lies between them; else NULL. */
static const char *
skip_item(const char *at)
{
    for (at++; is_in_word(*(at += strspn(at, " ")));)
    {
        at = skip_word(at);
        at += strspn(at, " []");
        if (*at == ',')
            return at;
        if (pg_strncasecmp(at, "as ", 3) == 0 || strncmp(at, "::", 2) == 0)
            at += 2;
        else if (*at++ != '=')
            break;
    }
    return NULL;
}

char *
sql_fold(const char *normalised)
{
    bool in_list[MAX_DEPTH] = {false};
    int depth = 0;
    StringInfoData out;

    initStringInfo(&out);
    for (const char *at = normalised; *at;)
    {
        const char *end = skip_word(at);
        const char *last = at;
        int items = 0;

        if (*at == '(' && ++depth < MAX_DEPTH)
            in_list[depth] = in_list[depth - 1];
        else if (*at == ')' && depth > 0)
            depth--;
        else if (depth < MAX_DEPTH)
            in_list[depth] = is_among(at, end, list_words) ||
                             (in_list[depth] && !is_among(at, end, other_words));
        for (const char *next;
             *at == ',' && depth < MAX_DEPTH && in_list[depth] && (next = skip_item(last)); items++)
            last = next;
        if (items >= MIN_FOLDED)
            appendStringInfoString(&out, ", ...");
        else
            appendBinaryStringInfo(&out, at, (int) (end - at));
        at = items >= MIN_FOLDED ? last : end;
    }
    return out.data;
}
