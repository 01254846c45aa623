/*
 * One bug makes many cycles.  Timing decides which of a request's reads are stale, who made
 * them so, how many others pass the row along, and so which code the cycle gets.  None of that
 * may be part of a fingerprint.  What holds still is the code that would have to change:
 *
 * - the write that acts on the stale read, so that accepting one use of a query accepts no other;
 * - the request's first read of that table, which is stale whenever a later one is;
 * - the locks that it takes before that write, so that removing one makes a new finding.  An
 *   advisory lock of the session's may be older than the window or the recording, so of that
 *   only the fact counts.
 *
 * The graph reports one cycle through two requests, however many of their reads were stale.
 * So the edges beside those of the cycle are looked at too.  Otherwise an accepted race on a
 * session's row would hide every other race between the same two requests.
 *
 * Each search is bounded, since a batch job or a whole session can be one request.
 *
 * Fingerprints stand in users' files of accepted findings.  Do not change them.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "compat.h"
#include "edges/edges.h"
#include "explain/normalise.h"
#include "history/chains.h"
#include "history/shape.h"
#include "pattern/site.h"

#define MAX_SITES 16
#define MAX_MEMBERS 64
#define MAX_STATEMENTS 256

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

void
site_visit_tags(const Statement *statement, TagHandler handler, void *argument)
{
    while (statement->parent)
        statement = statement->parent;
    if (strchr(statement->text, '/'))
        tags_visit(tagged_part(statement->text), handler, argument);
}

typedef struct Origin
{
    uint64 code;    /* of the file and the function */
    uint64 handler; /* of the controller and the action, or the job */
} Origin;

static uint64
span_hash(Span span)
{
    return hash_bytes_extended((const unsigned char *) span.start, (int) (span.end - span.start),
                               0);
}

static bool
begins(const char *at, Span span, char plain, const char *encoded)
{
    return *at == plain || (span.end - at >= 3 && pg_strncasecmp(at, encoded, 3) == 0);
}

/* A line moves with each edit above it, and a directory with each checkout. */
static Span
base_name(Span path)
{
    for (const char *at = path.start; at < path.end; at++)
        if (begins(at, path, '/', "%2F") || begins(at, path, '\\', "%5C"))
            path.start = at + (*at == '%' ? 3 : 1);
    for (const char *at = path.start; at < path.end; at++)
        if (begins(at, path, ':', "%3A"))
            path.end = at;
    return path;
}

static void
note_origin(Span key, Span value, void *argument)
{
    Origin *origin = argument;

    /* Marginalia calls a file and a line "line". */
    if (span_is(key, "file") || span_is(key, "source_location") ||
        (span_is(key, "line") && memchr(value.start, '.', value.end - value.start)))
        origin->code += span_hash(base_name(value));
    else if (span_is(key, "func") || span_is(key, "function") || span_is(key, "func_name"))
        origin->code += span_hash(value);
    else if (span_is(key, "controller") || span_is(key, "action") || span_is(key, "job"))
        origin->handler += span_hash(value);
}

uint64
site_hash(const Statement *statement)
{
    Origin origin = {0};

    site_visit_tags(statement, note_origin, &origin);
    return hash_combine64(sql_shape(statement->text), origin.code ? origin.code : origin.handler);
}

static bool
is_for_foreign_key(const Statement *statement)
{
    return strcmp(statement->cause, CAUSE_FOREIGN_KEY) == 0;
}

/* An advisory or table lock leaves no event, and is known by its statement alone. */
static bool
takes_lock(const Statement *statement)
{
    if (statement->event->modifies || statement->event->opens_block ||
        is_for_foreign_key(statement))
        return false;
    vector_foreach(const Read, scan, statement->reads)
        if (scan->event->locking != LOCKING_NONE)
            return true;
    return sql_takes_lock(statement->text);
}

const Statement *
site_first_lock(const Transaction *transaction)
{
    vector_foreach(const Statement, statement, transaction->statements)
        if (statement->event->modifies || statement->wrote || takes_lock(statement))
            return statement;
    return NULL;
}

static List *
locks_before(const Statement *act)
{
    List *locks = NIL;

    for (int i = Max(0, act->index - MAX_STATEMENTS); i < act->index; i++)
        if (takes_lock(act->transaction->statements.items[i]))
            locks = lappend(locks, act->transaction->statements.items[i]);
    return locks;
}

static bool
scans(const Statement *statement, const Table *table, bool as_target)
{
    vector_foreach(const Read, scan, statement->reads)
        if (scan->table == table && scan->event->is_target == as_target)
            return true;
    return false;
}

static bool
writes_table(const Statement *statement, const Table *table)
{
    const Vector *versions = &statement->transaction->versions;
    int first = versions_up_to(versions, statement_moment(statement));
    const Version *version = first < versions->count ? versions->items[first] : NULL;

    return scans(statement, table, true) ||
           (version && version->statement == statement && version->row->table == table);
}

static bool
reads_table(const Statement *statement, const Table *table)
{
    return scans(statement, table, false) && !is_for_foreign_key(statement);
}

/*
 * The request's first statement before this one that passes the test, or NULL.  A session is many
 * requests, so there it is never looked for.
 */
static const Statement *
first_before(const Statement *last, bool (*test)(const Statement *, const Table *),
             const Table *table)
{
    const Transaction *own = last->transaction;
    int budget = history->by_session ? 0 : MAX_STATEMENTS;

    for (int i = 0; i <= own->index && budget > 0; i++)
    {
        const Transaction *member = own->unit ? own->unit->transactions.items[i] : own;

        vector_foreach(const Statement, statement, member->statements)
        {
            if (statement == last || --budget < 0)
                return NULL;
            if (test(statement, table))
                return statement;
        }
    }
    return NULL;
}

static Sequel
sequel_of(const Read *read)
{
    Sequel sequel = chains_sequel(read->statement);

    sequel.count = Min(sequel.count, MAX_MEMBERS);
    return sequel;
}

/* A write that failed or found no row counts, since in another run it is kept. */
static Site
site_after(const Edge *edge, int hop)
{
    const Read *read = edge->read;
    Sequel sequel = sequel_of(read);
    Site site = {edge, hop, THEN_WROTE_NOTHING};
    int budget = MAX_STATEMENTS;

    for (int i = 0; i < sequel.count; i++)
    {
        const Vector *statements = &sequel.members[i]->statements;

        for (int j = statements_up_to(statements, statement_moment(read->statement) - 1);
             j < statements->count && --budget >= 0; j++)
        {
            const Statement *statement = statements->items[j];

            if (!statement->event->modifies && !statement->wrote)
                continue;
            if (writes_table(statement, read->table))
                return (Site){edge, hop, THEN_WROTE_TABLE, statement};
            if (!site.act)
                site = (Site){edge, hop, THEN_WROTE_ELSEWHERE, statement};
        }
    }
    return site;
}

/* Of two sites with one act, the one that says more stays. */
static List *
add_site(List *sites, Site site)
{
    foreach_ptr(Site, known, sites)
        if (known->act == site.act && (site.act || known->hop == site.hop))
        {
            if (site.sequence != known->sequence ? site.sequence < known->sequence
                : site.sequence > THEN_WROTE_TABLE
                    ? site.edge->read->moment < known->edge->read->moment
                    : site.edge->arc.certain > known->edge->arc.certain)
                *known = site;
            return sites;
        }
    return list_length(sites) < MAX_SITES
               ? lappend(sites, memcpy(palloc(sizeof(Site)), &site, sizeof(Site)))
               : sites;
}

static bool
overwrites_missed(const Version *version, const Write *missed)
{
    const Image *before = write_before(missed);
    const Image *after = write_after(missed);

    for (int column = 1;
         image_exists(before) && image_exists(after) && column <= after->shape->columns->natts;
         column++)
        if (version_is_given(version, column) &&
            images_differ_at(before, after, (AttrNumber) column))
            return true;
    return false;
}

/* The reader's first write to the stale row, and each later one that replaces what it missed. */
static List *
add_overwrites(List *sites, const Edge *edge, int hop, bool *found)
{
    Sequel sequel = sequel_of(edge->read);
    Moment since = statement_moment(edge->read->statement);

    for (int i = 0; i < sequel.count; i++)
    {
        const Write *write = is_committed(sequel.members[i])
                                 ? chains_own_write(sequel.members[i], edge->write->row)
                                 : NULL;
        const Version *first = NULL;
        int budget = MAX_STATEMENTS;

        for (const Version *version = write ? write->latest : NULL;
             version && version_moment(version) > since && --budget >= 0;
             version = version->earlier_own)
        {
            if (version->undone)
                continue;
            if (first && overwrites_missed(first, edge->write))
                sites = add_site(sites, (Site){edge, hop, THEN_WROTE_ROW, first->statement});
            first = version;
        }
        if (first && (!*found || overwrites_missed(first, edge->write)))
            sites = add_site(sites, (Site){edge, hop, THEN_WROTE_ROW, first->statement});
        *found |= first != NULL;
    }
    return sites;
}

/* "tried" is the last read whose other writes were looked for; its edges come together. */
static List *
add_edge(List *sites, const Edge *edge, int hop, const Read **tried)
{
    bool overwrote = false;

    CHECK_FOR_INTERRUPTS();
    sites = add_overwrites(sites, edge, hop, &overwrote);
    if (overwrote || edge->read == *tried)
        return sites;
    *tried = edge->read;
    return add_site(sites, site_after(edge, hop));
}

static List *
add_hop(List *sites, const Finding *finding, int hop)
{
    const Edge *own = finding->edges[hop];
    const Read *tried = NULL;
    int count = 0;
    const Arc *const *arcs =
        is_note(finding) ? NULL : graph_edges_from(history->graph, own->arc.from, &count);

    if (own->arc.kind == EDGE_RW && own->arc.guarded == finding->guarded)
        sites = add_edge(sites, own, hop, &tried);
    for (int i = 0; i < count; i++)
        if (arcs[i] != &own->arc && arcs[i]->to == own->arc.to && arcs[i]->kind == EDGE_RW &&
            !arcs[i]->guarded)
            sites = add_edge(sites, (const Edge *) arcs[i], hop, &tried);
    return sites;
}

static List *
distinct_locks(const Statement *act)
{
    List *locks = NIL;
    List *hashes = NIL;

    foreach_ptr(Statement, lock, locks_before(act))
    {
        if (!list_member_int(hashes, (int) sql_shape(lock->text)))
            locks = lappend(locks, lock);
        hashes = lappend_int(hashes, (int) sql_shape(lock->text));
    }
    return locks;
}

/* The write may be NULL. */
static uint64
place_hash(const Statement *read, const Table *table, const Statement *write, List *locks)
{
    const Statement *first = first_before(read, reads_table, table);
    uint64 sum = write && write->transaction->event->locked;

    foreach_ptr(const Statement, lock, locks)
        sum += sql_shape(lock->text);
    return hash_combine64(hash_combine64(site_hash(first ? first : read), sum),
                          write ? site_hash(write) : 0);
}

uint64
site_of_write(const Statement *write, const Table *table)
{
    return place_hash(write, table, write, distinct_locks(write));
}

/* A request that only reads back what it wrote is known by that write. */
static void
identify(Site *site)
{
    const Read *read = site->edge->read;
    const Statement *earlier =
        site->act ? NULL : first_before(read->statement, writes_table, read->table);

    site->locks = site->act ? distinct_locks(site->act) : NIL;
    site->hash = earlier ? site_of_write(earlier, read->table)
                         : place_hash(read->statement, read->table, site->act, site->locks);
}

/* On a longer cycle, most stale reads are those of bystanders, so only the most telling count. */
List *
sites_of_cycle(const Finding *finding)
{
    List *sites = NIL;
    List *distinct = NIL;
    Sequence least = THEN_WROTE_NOTHING;

    for (int hop = 0; hop < finding->nedges; hop++)
        sites = add_hop(sites, finding, hop);
    foreach_ptr(const Site, site, sites)
        least = Min(least, site->sequence);
    if (finding->nedges == 2)
        least = Max(least, THEN_WROTE_ELSEWHERE);
    foreach_ptr(Site, site, sites)
    {
        bool is_new = site->sequence <= least;

        if (is_new)
            identify(site);
        foreach_ptr(const Site, known, distinct)
            is_new &= known->hash != site->hash;
        if (is_new)
            distinct = lappend(distinct, site);
    }
    return distinct;
}

/* The edge beside this one by which the reader overwrote the row, or else the edge itself. */
static const Edge *
way_back(const Edge *back, int row)
{
    int count;
    const Arc *const *arcs = graph_edges_from(history->graph, back->arc.from, &count);

    for (int i = 0; i < count; i++)
        if (arcs[i]->to == back->arc.to && arcs[i]->kind == EDGE_WW && arcs[i]->row == row)
            return (const Edge *) arcs[i];
    return back;
}

const Finding *
site_finding(const Site *site, const Finding *finding)
{
    if (site->edge == finding->edges[site->hop])
        return finding;

    int length = finding->nedges;
    Finding *told = memcpy(palloc(sizeof(Finding)), finding, sizeof(Finding));
    Cycle cycle = {palloc(length * sizeof(Arc *)), length};

    told->edges = palloc(length * sizeof(Edge *));
    for (int i = 0; i < length; i++)
        told->edges[i] = finding->edges[(site->hop + i) % length];
    told->edges[0] = site->edge;
    told->edges[length - 1] = way_back(told->edges[length - 1], site->edge->arc.row);
    told->certain = true;
    for (int i = 0; i < length; i++)
    {
        cycle.edges[i] = &told->edges[i]->arc;
        told->certain &= cycle.edges[i]->certain;
    }
    told->code = cycle_code(&cycle);
    return told;
}
