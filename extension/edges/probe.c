#include "postgres.h"

#include "common/hashfn.h"

#include "edges/probe.h"
#include "history/shape.h"
#include "history/tentative.h"

Truth
effect_matters(const Effect *effect)
{
    if (effect->before == TRUTH_MAYBE || effect->after == TRUTH_MAYBE)
        return effect->changes_used && Max(effect->before, effect->after) == TRUTH_YES
                   ? TRUTH_YES
                   : TRUTH_MAYBE;
    return effect->before != effect->after || effect->changes_used ? TRUTH_YES : TRUTH_NO;
}

/*
 * A write matters to a read if the read would have come out differently on the
 * other side of it.  Returns false if it surely would not.
 */
bool
probe_assess(const Probe *probe, const Write *write, Effect *effect)
{
    const Image *before = write_before(write);
    const Image *after = write_after(write);
    bool stays = image_exists(before) && image_exists(after);
    bool changes_used = stays && images_differ_in(before, after, probe->used);
    bool may_cross = !stays || images_differ_in(before, after, probe->predicate.columns);

    if (!changes_used && (probe->values_only || !may_cross))
        return false;

    Truth matched = predicate_matches(&probe->predicate, before);

    *effect =
        (Effect){write, matched, may_cross ? predicate_matches(&probe->predicate, after) : matched,
                 changes_used};
    return (effect->before != TRUTH_NO || effect->after != TRUTH_NO) &&
           effect_matters(effect) != TRUTH_NO;
}

static void
show_write(Probe *probe, const Write *write, EffectHandler handler)
{
    Effect assessed;

    history_spend();
    if (!probe_assess(probe, write, &assessed))
        return;

    void **slot = map_slot(&history->watches, KEY_OF(probe), KEY_OF(write->row));

    if (!*slot)
    {
        *slot = keep(Watch);
        *(Watch *) *slot = (Watch){probe, write->row};
        vector_push(&probe->watches, *slot);
    }

    Watch *watch = *slot;
    bool ended = write->transaction->end != 0;
    Effect *effect = ended ? keep(Effect) : palloc(sizeof(Effect));

    *effect = assessed;
    if (handler)
        handler(watch, effect);
    if (!is_committed(write->transaction))
        tentative_push(&watch->provisional, effect, !ended);
    else
    {
        vector_push(&watch->committed, effect);
        watch->settled = probe->reads.count;
    }
}

static void
show_row(Probe *probe, Row *row, int unconcerned)
{
    if (row->mark == probe)
        return;
    row->mark = probe;
    for (int i = unconcerned; i < row->writes.count; i++)
        show_write(probe, row->writes.items[i], NULL);
    vector_foreach(const Write, write, row->provisional_writes)
        show_write(probe, write, NULL);
}

Probe *
probe_for_predicate(Table *table, const Predicate *predicate, bool standing)
{
    Probe *probe = keep(Probe);

    probe->table = table;
    probe->predicate = *predicate;
    lookup_add_probe(probe, standing, show_row);
    return probe;
}

Probe *
probe_for_row(Row *row, const Bitmapset *used, bool values_only)
{
    vector_foreach(Probe, probe, row->probes)
        if (probe->values_only == values_only && bms_equal(probe->used, used))
            return probe;

    MemoryContext caller = MemoryContextSwitchTo(history_memory);
    Probe *probe = keep(Probe);

    *probe = (Probe){
        .table = row->table, .used = bms_copy(used), .row = row, .values_only = values_only};
    MemoryContextSwitchTo(caller);
    show_row(probe, row, 0);
    vector_push(&row->probes, probe);
    return probe;
}

/* All that a scan asks: its columns and conjuncts, the keys of its joins, and its bound. */
typedef struct Request
{
    Terms parts[3];
} Request;

static Request
request_of(const Read *scan)
{
    const RowsEvent *rows = scan->rows;
    Terms asked = {EVENT_TAIL(scan->event), scan->event->event.size - MAXALIGN(sizeof(ReadEvent))};
    Terms bound = {""};

    if (rows)
        bound =
            (Terms){(const char *) rows + rows->event.size - rows->bound_size, rows->bound_size};
    return (Request){{asked, terms_of_keys(scan->keys), bound}};
}

static bool
asks_the_same(const Request *a, Request b)
{
    for (Size i = 0; i < lengthof(b.parts); i++)
        if (a->parts[i].size != b.parts[i].size ||
            memcmp(a->parts[i].start, b.parts[i].start, b.parts[i].size) != 0)
            return false;
    return true;
}

Probe *
probe_for_scan(const Read *scan)
{
    const char *cursor = EVENT_TAIL(scan->event);
    Request request = request_of(scan);
    uint64 hash = 0;
    Probe *probe;

    for (Size i = 0; i < lengthof(request.parts); i++)
        if (request.parts[i].size > 0)
            hash = hash_bytes_extended((const unsigned char *) request.parts[i].start,
                                       (int) request.parts[i].size, hash);
    while ((probe = map_get(&history->probes, KEY_OF(scan->shape), hash)))
    {
        if (asks_the_same(&request, request_of(probe->example)))
            return probe;
        hash++;
    }

    MemoryContext caller = MemoryContextSwitchTo(history_memory);
    Read *example = keep(Read);

    /* A copy, since the keys and the bound of an open cursor can change. */
    *example = *scan;
    probe = keep(Probe);
    *probe = (Probe){.table = scan->table, .used = tail_take_columns(&cursor), .example = example};
    bms_free(tail_take_columns(&cursor));
    predicate_load(&probe->predicate, scan->shape, (Terms){cursor, scan->event->predicate_size},
                   request.parts[1], request.parts[2]);
    MemoryContextSwitchTo(caller);
    *map_slot(&history->probes, KEY_OF(scan->shape), hash) = probe;
    lookup_add_probe(probe, true, show_row);
    return probe;
}

typedef struct Publication
{
    const Write *write;
    uint64 mark;
    EffectHandler handler;
} Publication;

static void
show_once(Probe *probe, void *argument)
{
    const Publication *publication = argument;

    if (probe->mark == publication->mark)
        return;
    probe->mark = publication->mark;
    show_write(probe, publication->write, publication->handler);
}

void
probe_publish(const Write *write, EffectHandler handler)
{
    static uint64 mark;
    Publication publication = {write, ++mark, handler};

    if (history_is_spent())
        return;
    vector_foreach(Probe, probe, write->row->probes)
        show_once(probe, &publication);
    lookup_add_write(write, show_once, &publication);
}
