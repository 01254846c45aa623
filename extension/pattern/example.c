/*
 * An example calls its transactions T1, T2 and so on, as its exported scenario does,
 * and a partition by its parent's name.
 * Every explanation takes names from the history, so the names there are swapped
 * while the example is put into words, and swapped back even after an error.
 */
#include "postgres.h"

#include "compat.h"
#include "explain/describe.h"
#include "pattern/example.h"

static int
by_beginning(const ListCell *left, const ListCell *right)
{
    return ((const Transaction *) lfirst(left))->id - ((const Transaction *) lfirst(right))->id;
}

/* The occurrence's transactions with the rest of their units, a unit at a time. */
static List *
cast_of(const Occurrence *occurrence)
{
    List *involved = list_copy(occurrence->transactions);
    List *cast = NIL;

    list_sort(involved, by_beginning);
    foreach_ptr(Transaction, transaction, involved)
    {
        if (list_member_ptr(cast, transaction))
            continue;
        if (!transaction->unit)
            cast = lappend(cast, transaction);
        else
            vector_foreach(Transaction, member, transaction->unit->transactions)
                cast = lappend(cast, member);
    }
    return cast;
}

typedef struct NameSwap
{
    const char **place;
    const char *name;
} NameSwap;

static List *
add_swap(List *swaps, const char **place, const char *name)
{
    return lappend(swaps,
                   memcpy(palloc(sizeof(NameSwap)), &(NameSwap){place, name}, sizeof(NameSwap)));
}

static List *
swaps_for(List *cast)
{
    List *swaps = NIL;
    List *tables = NIL;
    int session = 0;

    foreach_ptr(Transaction, transaction, cast)
    {
        swaps =
            add_swap(swaps, &transaction->name,
                     transaction->index == 0 ? psprintf("T%d", ++session)
                                             : psprintf("T%d.%d", session, transaction->index + 1));
        vector_foreach(const Write, write, transaction->writes)
            tables = list_append_unique_ptr(tables, write->row->table);
        vector_foreach(const Statement, statement, transaction->statements)
            vector_foreach(const Read, scan, statement->reads)
                tables = list_append_unique_ptr(tables, scan->table);
    }
    foreach_ptr(Table, table, tables)
        swaps = add_swap(swaps, &table->name, table->root_name);
    return swaps;
}

static void
swap_names(List *swaps)
{
    foreach_ptr(NameSwap, swap, swaps)
    {
        const char *old = *swap->place;

        *swap->place = swap->name;
        swap->name = old;
    }
}

static void
work_out(Example *example, const Occurrence *occurrence, List *cast)
{
    Assert(!describe_redacts);
    example->explanation = occurrence_explain(occurrence, &example->name);
    if (occurrence->finding)
        example->finding = finding_summary(occurrence->finding);
    if (occurrence->diagnosis)
        example->failure = failure_summary(occurrence->diagnosis);
    example->steps = replay_steps(cast, occurrence->moment);
    example->rows = replay_rows(cast, occurrence->finding && occurrence->kind == PATTERN_ANOMALY);
    describe_redacts = true;
    example->redacted = occurrence_explain(occurrence, &example->name);
}

Example *
example_create(const Occurrence *occurrence)
{
    Example *example = palloc0(sizeof(Example));
    List *cast = cast_of(occurrence);
    List *swaps = swaps_for(cast);

    swap_names(swaps);
    PG_TRY();
    {
        work_out(example, occurrence, cast);
    }
    PG_FINALLY();
    {
        describe_redacts = false;
        swap_names(swaps);
    }
    PG_END_TRY();
    return example;
}
