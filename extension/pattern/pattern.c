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
#include "explain/normalise.h"
#include "pattern/pattern.h"
#include "pattern/site.h"

/* Either may differ for each connection or request, so neither can be kept without end. */
#define MAX_APPLICATIONS 32
#define MAX_TAGS 32

/* So that no pattern can be crowded out by those of a less grave kind. */
#define MAX_LESSER_PATTERNS (MAX_PATTERNS / 2)

static MemoryContext memory;
static HTAB *patterns;
static int64 totals[PATTERN_KINDS];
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

static bool
is_new(List **oids, Oid oid)
{
    if (list_member_oid(*oids, oid))
        return false;

    MemoryContext caller = MemoryContextSwitchTo(memory);

    *oids = lappend_oid(*oids, oid);
    MemoryContextSwitchTo(caller);
    return true;
}

static PatternStatement *
find_statement(List *statements, const Act *act)
{
    uint64 shape = sql_shape(act->statement->text);

    foreach_ptr(PatternStatement, statement, statements)
        if (statement->shape == shape && strcmp(statement->action, act->action) == 0)
            return statement;
    return NULL;
}

static void
add_details(Pattern *pattern, const Occurrence *occurrence)
{
    foreach_ptr(const char, table, occurrence->tables)
        add_sorted(&pattern->tables, table, PG_INT32_MAX);
    foreach_ptr(const Transaction, transaction, occurrence->transactions)
    {
        const BeginEvent *begin = transaction->event;
        const char *cursor = EVENT_TAIL(begin);

        tail_take_string(&cursor);
        add_sorted(&pattern->applications, cursor, MAX_APPLICATIONS);
        if (is_new(&pattern->role_oids, begin->role))
            add_sorted(&pattern->roles, GetUserNameFromId(begin->role, true), PG_INT32_MAX);
    }
    foreach_ptr(const Act, act, occurrence->acts)
    {
        PatternStatement *own = act->statement->parent || strchr(act->statement->text, '/')
                                    ? find_statement(pattern->statements, act)
                                    : NULL;

        if (own)
            site_visit_tags(act->statement, add_tag, own);
    }
}

/* An example is replaced only by a better one, so few are left behind. */
static void
take_statements(Pattern *pattern, const Occurrence *occurrence)
{
    List *old = pattern->statements;

    pattern->statements = NIL;
    foreach_ptr(const Act, act, occurrence->acts)
    {
        const PatternStatement *known = find_statement(old, act);
        PatternStatement fresh = {act->action, sql_shape(act->statement->text),
                                  sql_normalise(act->statement->text)};

        if (find_statement(pattern->statements, act))
            continue;

        MemoryContext caller = MemoryContextSwitchTo(memory);

        fresh.sql = pstrdup(fresh.sql);
        fresh.cause = *act->statement->cause ? pstrdup(act->statement->cause) : NULL;
        fresh.tags = known ? known->tags : NIL;
        pattern->statements =
            lappend(pattern->statements, memcpy(palloc(sizeof(fresh)), &fresh, sizeof(fresh)));
        MemoryContextSwitchTo(caller);
    }
}

static void
begin_pattern(Pattern *pattern, const Occurrence *occurrence)
{
    *pattern = (Pattern){
        occurrence->fingerprint, occurrence->kind,
        .by_session = occurrence->finding && occurrence->finding->by_session,
        .example_rank = PG_INT32_MAX,
        .example_memory = AllocSetContextCreate(memory, "isolate example", ALLOCSET_SMALL_SIZES)};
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
                        (occurrence->kind == PATTERN_ANOMALY || occurrence->kind == PATTERN_DEADLOCK
                             ? MAX_PATTERNS
                             : MAX_LESSER_PATTERNS);
    Pattern *pattern =
        hash_search(patterns, &occurrence->fingerprint, has_room ? HASH_ENTER : HASH_FIND, &found);

    if (pattern && !found)
        begin_pattern(pattern, occurrence);
    return pattern;
}

/* The best example is a certain one, of the plainest kind, and of the fewest transactions. */
static int
rank_of(const Occurrence *occurrence)
{
    static const int obscurity[ANOMALY_KINDS] = {
        [CODE_G2_ITEM] = 1, [CODE_G2] = 2, [CODE_PMP] = 3, [CODE_G_SINGLE] = 4};
    const Finding *finding = occurrence->finding;
    int size = finding ? finding->nedges : list_length(occurrence->transactions);

    return (occurrence->certain ? 0 : PG_INT32_MAX / 2) +
           (finding && finding->code != CODE_P4 ? PG_INT32_MAX / 4 : 0) +
           Min(size, PG_INT16_MAX) * ANOMALY_KINDS + (finding ? obscurity[finding->code] : 0);
}

static void
offer_example(Pattern *pattern, const Occurrence *occurrence)
{
    if (rank_of(occurrence) >= pattern->example_rank)
        return;
    take_statements(pattern, occurrence);
    strlcpy(pattern->code, occurrence->code, sizeof(pattern->code));
    MemoryContextReset(pattern->example_memory);

    MemoryContext caller = MemoryContextSwitchTo(pattern->example_memory);

    pattern->example = example_create(occurrence);
    pattern->example_rank = rank_of(occurrence);
    MemoryContextSwitchTo(caller);
}

static void
count_occurrence(const Occurrence *occurrence)
{
    Pattern *pattern = pattern_of(occurrence);

    overflowed |= !pattern;
    if (!pattern)
        return;
    pattern->count++;
    pattern->needless += occurrence->needless;
    pattern->certain |= occurrence->certain;
    for (int i = 0; pattern->by_session && i < occurrence->finding->nedges; i++)
        pattern->needs_unit |= occurrence->finding->edges[i]->arc.kind == EDGE_RW &&
                               occurrence->finding->edges[i]->from->kept_writes == 0;
    offer_example(pattern, occurrence);
    add_details(pattern, occurrence);
    Assert(pattern->example && pattern->needless <= pattern->count);
}

/* They are one event, however many places it is laid to. */
static void
add_occurrences(List *occurrences)
{
    CHECK_FOR_INTERRUPTS();
    totals[((const Occurrence *) linitial(occurrences))->kind]++;
    foreach_ptr(const Occurrence, occurrence, occurrences)
        count_occurrence(occurrence);
    MemoryContextReset(CurrentMemoryContext);
}

static void
add_occurrence(Occurrence *occurrence)
{
    if (occurrence)
        add_occurrences(list_make1(occurrence));
}

/* A statement's edges lie together, and it may have met several rows. */
static void
add_collisions(void)
{
    const Statement *last = NULL;

    vector_foreach(const Edge, edge, history->edges)
    {
        Occurrence *occurrence = edge->to->refused && edge->read && !edge->to->counted_elsewhere &&
                                         edge->read->statement != last
                                     ? occurrence_of_collision(edge)
                                     : NULL;

        last = occurrence ? edge->read->statement : last;
        add_occurrence(occurrence);
    }
}

void
patterns_add_session_notes(void)
{
    List *notes = sessions_notes();
    MemoryContext passing =
        AllocSetContextCreate(CurrentMemoryContext, "isolate occurrence", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(passing);

    foreach_ptr(const Finding, note, notes)
        add_occurrences(occurrences_of_finding(note));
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
            add_occurrences(occurrences_of_finding(finding));
    vector_foreach(const Failure, failure, history->failures)
        if (!failure->statement->transaction->counted_elsewhere)
            add_occurrence(occurrence_of_failure(finder, failure));
    vector_foreach(const Deadlock, deadlock, history->deadlocks)
        if (!deadlock->victim->counted_elsewhere)
            add_occurrence(occurrence_of_deadlock(deadlock));
    if (history->any_refused)
        add_collisions();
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
