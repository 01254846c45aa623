/*
 * A large recording is analysed in windows, whose histories are thrown away.  So a
 * pattern copies all that it keeps, and an example is put into words at once.
 * Windows overlap: an occurrence counts only in the one that judges its transaction.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "compat.h"
#include "edges/sessions.h"
#include "log/tags.h"
#include "pattern/pattern.h"

/* Either may differ for each connection or request, so neither can be kept without end. */
#define MAX_APPLICATIONS 32
#define MAX_TAGS 32

/* So that no pattern can be crowded out by those of a less grave kind. */
#define MAX_LESSER_PATTERNS (MAX_PATTERNS / 2)

static MemoryContext memory;
static HTAB *patterns;
static int64 totals[PATTERN_DEADLOCK + 1];
static bool overflowed;

void
patterns_reset(void)
{
    if (memory)
        MemoryContextDelete(memory);
    memory = NULL;
    patterns = NULL;
    memset(totals, 0, sizeof(totals));
    overflowed = false;
}

static void
add_sorted(List **texts, const char *text, int limit)
{
    int place = 0;

    if (!text || !*text || list_length(*texts) >= limit)
        return;
    for (; place < list_length(*texts); place++)
    {
        int order = strcmp(list_nth(*texts, place), text);

        if (order == 0)
            return;
        if (order > 0)
            break;
    }

    MemoryContext caller = MemoryContextSwitchTo(memory);

    *texts = list_insert_nth(*texts, place, pstrdup(text));
    MemoryContextSwitchTo(caller);
}

/* Only printable ASCII is decoded, which is valid in any encoding and safe to show. */
static void
append_decoded(StringInfo out, Span span)
{
    for (const char *at = span.start; at < span.end; at++)
    {
        char decoded = 0;

        if (*at == '%' && span.end - at > 2 && isxdigit((unsigned char) at[1]) &&
            isxdigit((unsigned char) at[2]))
            hex_decode(at + 1, 2, &decoded);
        if (decoded >= ' ' && decoded <= '~')
        {
            appendStringInfoChar(out, decoded);
            at += 2;
        }
        else if (*at != '\\' || at + 1 == span.end || at[1] != '\'')
            appendStringInfoChar(out, *at);
    }
}

static void
add_tag(Span key, Span value, void *statement)
{
    StringInfoData tag;

    if (tag_rank(key) != RANK_NONE || span_is(key, "tracestate"))
        return;
    initStringInfo(&tag);
    append_decoded(&tag, key);
    appendStringInfoChar(&tag, '=');
    append_decoded(&tag, value);
    add_sorted(&((PatternStatement *) statement)->tags, tag.data, MAX_TAGS);
}

/*
 * What looks like a final comment may begin inside a literal, if the text was cut
 * short or the comment's end is itself commented out.  It is then left unclosed.
 */
static Span
tagged_part(const char *text)
{
    bool doubtful = text_may_be_cut(text);

    for (const char *at = text; !doubtful && (at = strstr(at, "--"));)
    {
        const char *close = strstr(at, "*/");

        at += strcspn(at, "\r\n");
        doubtful = close && close < at;
    }

    Span span = span_trimmed((Span){text, text + strlen(text)});

    if (doubtful && span.end > span.start)
        span.end--;
    return span;
}

static void
add_details(Pattern *pattern, const Occurrence *occurrence)
{
    ListCell *cell;
    ListCell *own;

    foreach_ptr(const char, table, occurrence->tables)
        add_sorted(&pattern->tables, table, PG_INT32_MAX);
    foreach_ptr(const Transaction, transaction, occurrence->transactions)
    {
        const BeginEvent *begin = transaction->event;
        const char *cursor = EVENT_TAIL(begin);

        tail_take_string(&cursor);
        add_sorted(&pattern->applications, cursor, MAX_APPLICATIONS);
        add_sorted(&pattern->roles, GetUserNameFromId(begin->role, true), PG_INT32_MAX);
    }
    Assert(list_length(occurrence->acts) == list_length(pattern->statements));
    forboth(cell, occurrence->acts, own, pattern->statements)
    {
        const Statement *top = ((const Act *) lfirst(cell))->statement;

        while (top->parent)
            top = top->parent;
        tags_visit(tagged_part(top->text), add_tag, lfirst(own));
    }
}

static void
begin_pattern(Pattern *pattern, const Occurrence *occurrence)
{
    MemoryContext caller = MemoryContextSwitchTo(memory);

    *pattern = (Pattern){
        occurrence->fingerprint,
        occurrence->kind,
        occurrence->code,
        occurrence->name,
        .example_rank = PG_INT32_MAX,
        .example_memory = AllocSetContextCreate(memory, "isolate example", ALLOCSET_SMALL_SIZES)};
    foreach_ptr(const Act, act, occurrence->acts)
    {
        PatternStatement *statement = palloc(sizeof(PatternStatement));

        *statement =
            (PatternStatement){act->action, pstrdup(act->sql),
                               *act->statement->cause ? pstrdup(act->statement->cause) : NULL};
        pattern->statements = lappend(pattern->statements, statement);
    }
    MemoryContextSwitchTo(caller);
}

/* NULL if it is new, and there is no room. */
static Pattern *
pattern_of(const Occurrence *occurrence)
{
    if (!patterns)
    {
        memory =
            AllocSetContextCreate(TopMemoryContext, "isolate patterns", ALLOCSET_DEFAULT_SIZES);
        patterns = hash_create(
            "isolate patterns", 16,
            &(HASHCTL){.keysize = sizeof(uint64), .entrysize = sizeof(Pattern), .hcxt = memory},
            HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    }

    bool found;
    bool has_room = !history->is_window ||
                    hash_get_num_entries(patterns) <
                        (occurrence->kind == PATTERN_ANOMALY ? MAX_PATTERNS : MAX_LESSER_PATTERNS);
    Pattern *pattern =
        hash_search(patterns, &occurrence->fingerprint, has_room ? HASH_ENTER : HASH_FIND, &found);

    if (pattern && !found)
        begin_pattern(pattern, occurrence);
    return pattern;
}

/* The best example is a certain one, of the fewest transactions. */
static void
offer_example(Pattern *pattern, const Occurrence *occurrence)
{
    int rank = list_length(occurrence->transactions) + (occurrence->certain ? 0 : PG_INT32_MAX / 2);

    if (rank >= pattern->example_rank)
        return;
    MemoryContextReset(pattern->example_memory);

    MemoryContext caller = MemoryContextSwitchTo(pattern->example_memory);

    pattern->example = example_create(occurrence);
    pattern->example_rank = rank;
    MemoryContextSwitchTo(caller);
}

static void
add_occurrence(const Occurrence *occurrence)
{
    if (!occurrence)
        return;

    Pattern *pattern = pattern_of(occurrence);

    CHECK_FOR_INTERRUPTS();
    totals[occurrence->kind]++;
    overflowed |= !pattern;
    if (pattern)
    {
        pattern->count++;
        pattern->needless += occurrence->needless;
        pattern->certain |= occurrence->certain;
        add_details(pattern, occurrence);
        offer_example(pattern, occurrence);
        Assert(pattern->example && pattern->needless <= pattern->count);
    }
    MemoryContextReset(CurrentMemoryContext);
}

void
patterns_add_session_notes(void)
{
    List *notes = sessions_notes();
    MemoryContext passing =
        AllocSetContextCreate(CurrentMemoryContext, "isolate occurrence", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(passing);

    foreach_ptr(const Finding, note, notes)
        add_occurrence(occurrence_of_finding(note));
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(passing);
}

void
patterns_add_history(void)
{
    MemoryContext lasting =
        AllocSetContextCreate(CurrentMemoryContext, "isolate failures", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(lasting);
    StructureFinder *finder = history->failures.count > 0 ? structure_finder_create() : NULL;

    MemoryContextSwitchTo(
        AllocSetContextCreate(lasting, "isolate occurrence", ALLOCSET_DEFAULT_SIZES));
    vector_foreach(const Finding, finding, history->findings)
        if (!finding->closer->counted_elsewhere)
            add_occurrence(occurrence_of_finding(finding));
    vector_foreach(const Failure, failure, history->failures)
        if (!failure->statement->transaction->counted_elsewhere)
            add_occurrence(occurrence_of_failure(finder, failure));
    vector_foreach(const Deadlock, deadlock, history->deadlocks)
        if (!deadlock->victim->counted_elsewhere)
            add_occurrence(occurrence_of_deadlock(deadlock));
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(lasting);
}

static int
compare_patterns(const ListCell *left, const ListCell *right)
{
    const Pattern *a = lfirst(left);
    const Pattern *b = lfirst(right);

    if (a->kind != b->kind)
        return (int) a->kind - (int) b->kind;
    if (a->certain != b->certain)
        return b->certain - a->certain;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return a->fingerprint < b->fingerprint ? -1 : 1;
}

List *
patterns_list(void)
{
    HASH_SEQ_STATUS scan;
    List *list = NIL;

    if (!patterns)
        return NIL;
    hash_seq_init(&scan, patterns);
    for (Pattern *pattern; (pattern = hash_seq_search(&scan));)
        list = lappend(list, pattern);
    list_sort(list, compare_patterns);
    return list;
}

int64
patterns_total(PatternKind kind)
{
    return totals[kind];
}

bool
patterns_overflowed(void)
{
    return overflowed;
}
