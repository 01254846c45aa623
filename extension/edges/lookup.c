/*
 * Most predicates fix a column by = or IN.  For each such column a lookup
 * files both probes and rows under the hash of their value, so that a new probe
 * meets only the rows that may match it, and a new write only such probes.
 *
 * A range with two ends is filed likewise, in a lookup that cuts the column's
 * values into cells at least as wide as the range, which thus lies in one or two.
 */
#include "postgres.h"

#include "edges/lookup.h"
#include "edges/range.h"
#include "history/shape.h"

/* Each lookup's cells are 16 times as wide as the last's, so that a column has few lookups. */
#define SHIFT_STEP 4
#define MAX_SHIFT 60

typedef struct Lookup
{
    AttrNumber column;
    Oid type;
    Oid collation;
    const FmgrInfo *hash; /* NULL if a value's cell is itself, shifted */
    int shift;
    Map rows;            /* Vectors, by cell */
    Vector unknown_rows; /* with a version that lacks the column */
    Map probes;          /* Vectors, by cell */
    Vector all_probes;
} Lookup;

typedef enum Filing
{
    FILED_NOWHERE, /* no row, or a null */
    FILED_IN_CELL,
    FILED_UNKNOWN
} Filing;

static Filing
filing_of(const Lookup *lookup, const Image *image, uint64 *cell)
{
    bool isnull;

    if (!image_exists(image))
        return FILED_NOWHERE;
    if (!image_has_column(image, lookup->column, lookup->type))
        return FILED_UNKNOWN;

    Datum value = image_value(image, lookup->column, &isnull);

    if (isnull)
        return FILED_NOWHERE;
    *cell = lookup->hash ? comparison_hash(lookup->hash, lookup->collation, value)
                         : (uint64) (range_number(lookup->type, value) >> lookup->shift);
    return FILED_IN_CELL;
}

/* NULL for none. */
static const Vector *
probes_filed(const Lookup *lookup, Filing filing, uint64 cell)
{
    if (filing == FILED_NOWHERE)
        return NULL;
    return filing == FILED_IN_CELL ? map_get(&lookup->probes, cell, 0) : &lookup->all_probes;
}

static void
visit_probes(const Vector *probes, ProbeHandler handler, void *argument)
{
    if (probes)
        vector_foreach(Probe, probe, *probes)
            handler(probe, argument);
}

void
lookup_visit_probes(const Table *table, const Image *image, ProbeHandler handler, void *argument)
{
    visit_probes(&table->unindexed_probes, handler, argument);
    vector_foreach(const Lookup, lookup, table->lookups)
    {
        uint64 cell = 0;
        Filing filing = filing_of(lookup, image, &cell);

        expression_free_values();
        visit_probes(probes_filed(lookup, filing, cell), handler, argument);
    }
}

/* The handler may be NULL. */
static void
file_write(Lookup *lookup, const Write *write, ProbeHandler handler, void *argument)
{
    const Image *images[] = {write_before(write), write_after(write)};

    history_spend();
    for (Size i = 0; i < lengthof(images); i++)
    {
        uint64 cell = 0;
        Filing filing = filing_of(lookup, images[i], &cell);

        if (filing == FILED_NOWHERE)
            continue;

        Vector *rows =
            filing == FILED_IN_CELL ? map_vector(&lookup->rows, cell, 0) : &lookup->unknown_rows;
        void **filed = map_slot(&history->filed, KEY_OF(rows), KEY_OF(write->row));

        if (!*filed)
        {
            *filed = DatumGetPointer(Int32GetDatum(write->position));
            vector_push(rows, write->row);
        }
        if (handler)
            visit_probes(probes_filed(lookup, filing, cell), handler, argument);
    }
}

void
lookup_add_write(const Write *write, ProbeHandler handler, void *argument)
{
    Row *row = write->row;
    Table *table = row->table;

    if (!row->published)
        vector_push(&table->published, row);
    row->published = true;
    visit_probes(&table->unindexed_probes, handler, argument);
    vector_foreach(Lookup, lookup, table->lookups)
        file_write(lookup, write, handler, argument);
    expression_free_values();
}

static Oid
hash_of(const Lookup *lookup)
{
    return lookup->hash ? lookup->hash->fn_oid : InvalidOid;
}

static Lookup *
lookup_for(Table *table, Lookup wanted)
{
    vector_foreach(Lookup, lookup, table->lookups)
        if (lookup->column == wanted.column && lookup->type == wanted.type &&
            lookup->collation == wanted.collation && hash_of(lookup) == hash_of(&wanted) &&
            lookup->shift == wanted.shift)
            return lookup;

    Lookup *lookup = keep(Lookup);

    *lookup = wanted;
    vector_push(&table->lookups, lookup);
    vector_foreach(const Row, row, table->published)
    {
        vector_foreach(const Write, write, row->writes)
            file_write(lookup, write, NULL, NULL);
        vector_foreach(const Write, write, row->provisional_writes)
            file_write(lookup, write, NULL, NULL);
        expression_free_values();
    }
    return lookup;
}

/* Where a probe could be filed. */
typedef struct Placement
{
    Lookup *lookup; /* NULL for nowhere */
    uint64 *cells;  /* palloc'd */
    int ncells;
    int64 crowd; /* of rows and probes */
} Placement;

static Placement
new_placement(Table *table, Lookup wanted, int ncells)
{
    return (Placement){lookup_for(table, wanted), palloc(ncells * sizeof(uint64)), ncells};
}

static void
consider_placement(Placement *best, Placement placement)
{
    for (int i = 0; i < placement.ncells; i++)
    {
        const Vector *rows = map_get(&placement.lookup->rows, placement.cells[i], 0);
        const Vector *probes = map_get(&placement.lookup->probes, placement.cells[i], 0);

        placement.crowd += (rows ? rows->count : 0) + (probes ? probes->count : 0);
    }

    bool is_better = !best->lookup || placement.crowd < best->crowd;

    if (best->lookup)
        pfree(is_better ? best->cells : placement.cells);
    if (is_better)
        *best = placement;
}

static void
consider_equality(Placement *best, Table *table, const Term *term)
{
    const FmgrInfo *hashes = term->op->hash;
    Placement placement = new_placement(
        table, (Lookup){term->column, term->column_type, term->collation, &hashes[term->reversed]},
        1);

    placement.cells[0] = comparison_hash(&hashes[!term->reversed], term->collation, term->value);
    consider_placement(best, placement);
}

static void
consider_list(Placement *best, Table *table, const Choice *list)
{
    const FmgrInfo *hashes = list->op->hash;
    Placement placement = new_placement(table,
                                        (Lookup){list->column->varattno, list->column->vartype,
                                                 list->collation, &hashes[list->reversed]},
                                        list->count);

    for (int i = 0; i < list->count; i++)
        placement.cells[i] =
            comparison_hash(&hashes[!list->reversed], list->collation, list->values[i]);
    consider_placement(best, placement);
}

/* Of the column's range, as the conjuncts from this one on and the bound's first key give it. */
static void
consider_range(Placement *best, const Probe *probe, int first)
{
    const Predicate *predicate = &probe->predicate;
    Range range = RANGE_OF_ALL;
    int shift = 0;

    range.column = predicate->terms[first].column;
    for (int i = first; i < Min(predicate->nterms, predicate->nconjuncts + 1); i++)
    {
        const Term *term = &predicate->terms[i];

        if (!term->op || term->expression || term->isnull)
            continue;

        TermEntry entry = {term->column_type, term->value_type, term->op->opno, term->collation,
                           term->column,      term->kind,       term->reversed};

        if (range_takes(&range, &entry))
            range_narrow(&range, &entry, term->value);
    }
    if (range.least == PG_INT64_MIN || range.greatest == PG_INT64_MAX)
        return;
    range.greatest = Max(range.least, range.greatest);
    while (shift < MAX_SHIFT && ((uint64) range.greatest - (uint64) range.least) >> shift != 0)
        shift += SHIFT_STEP;

    int64 least = range.least >> shift;
    Placement placement =
        new_placement(probe->table, (Lookup){range.column, range.type, .shift = shift},
                      (int) ((range.greatest >> shift) - least) + 1);

    for (int i = 0; i < placement.ncells; i++)
        placement.cells[i] = (uint64) (least + i);
    consider_placement(best, placement);
}

/* Of the predicate's equalities, lists and ranges, the one that the fewest rows and probes share.
 */
static Placement
choose_placement(const Probe *probe)
{
    Placement best = {0};

    for (int i = 0; i < probe->predicate.nconjuncts; i++)
    {
        const Term *term = &probe->predicate.terms[i];

        if (term->list && term->list->op->hashable)
            consider_list(&best, probe->table, term->list);
        if (!term->op || term->expression || term->isnull)
            continue;
        if (term->op->hashable)
            consider_equality(&best, probe->table, term);
        else
            consider_range(&best, probe, i);
    }
    return best;
}

/*
 * Under optimistic locking each version of a row has a probe of its own.  If that is
 * in one cell alone, it is spared all that the row went through before it came there.
 */
static void
visit_rows(Probe *probe, const Vector *rows, bool alone, RowHandler handler)
{
    if (!rows)
        return;
    vector_foreach(Row, row, *rows)
    {
        void *position = alone ? map_get(&history->filed, KEY_OF(rows), KEY_OF(row)) : NULL;

        handler(probe, row, position ? DatumGetInt32(PointerGetDatum(position)) - 1 : 0);
    }
}

void
lookup_add_probe(Probe *probe, bool standing, RowHandler handler)
{
    if (history_is_spent())
        return;

    Placement placement = choose_placement(probe);
    Lookup *lookup = placement.lookup;

    for (int i = 0; i < placement.ncells; i++)
    {
        visit_rows(probe, map_get(&lookup->rows, placement.cells[i], 0),
                   placement.ncells == 1 && lookup->unknown_rows.count == 0, handler);
        if (standing)
            vector_push(map_vector(&lookup->probes, placement.cells[i], 0), probe);
    }
    visit_rows(probe, lookup ? &lookup->unknown_rows : &probe->table->published, false, handler);
    if (standing)
        vector_push(lookup ? &lookup->all_probes : &probe->table->unindexed_probes, probe);
    if (lookup)
        pfree(placement.cells);
}
