#include "postgres.h"

#include "history/chains.h"
#include "common/observed.h"
#include "edges/returned.h"
#include "history/tentative.h"

typedef struct Evidence
{
    const Read *read;
    const Version *version;
} Evidence;

typedef struct Account
{
    bool detailed; /* else it only tells whether there is anything to look into */
    bool suspect;
    bool dirty;
    int count;
    StringInfoData observations;
    StringInfoData evidence;
} Account;

static void
note(Account *account, const Read *read, const Version *version, Observation observation)
{
    Evidence evidence = {read, version};

    account->suspect |= observation.missed || observation.rolled_back || observation.intermediate;
    if (!account->detailed)
        return;
    observation.statement = read->statement->index;
    observation.writer = version->write->transaction->id;
    appendBinaryStringInfo(&account->observations, (char *) &observation, sizeof(observation));
    appendBinaryStringInfo(&account->evidence, (char *) &evidence, sizeof(evidence));
    account->count++;
}

/* Returns the commit position of the version's writer, or 0. */
static int
take_version(Account *account, const Read *read, const Version *version, int latest_seen)
{
    const Write *write = version->write;
    const Vector *writes = &version->row->writes;

    if (write && write->transaction == read->statement->transaction)
        return 0;

    /* A nested statement may use an older snapshot than the one before it. */
    for (int i = write ? write->position : 0; !read->statement->parent && i < writes->count; i++)
    {
        const Write *later = writes->items[i];

        if (later->transaction->commit_position > latest_seen)
            break;
        note(account, read, later->last, (Observation){.missed = true});
    }
    if (!write)
        return 0;

    const Transaction *writer = write->transaction;

    if (!is_committed(writer) || writer->end > read->rows->event.moment)
        account->suspect = account->dirty = true;
    note(account, read, version,
         (Observation){.rolled_back = version->undone || writer->outcome == OUTCOME_ABORTED,
                       .intermediate = is_committed(writer) && version != write->last});
    return writer->commit_position;
}

static void
take_account(Account *account, const Transaction *transaction)
{
    int latest_seen = 0; /* of the commits that earlier statements saw */

    vector_foreach(const Statement, statement, transaction->statements)
    {
        int latest = latest_seen;

        vector_foreach(const Read, read, statement->reads)
            vector_foreach(const VersionId, id, read->listed)
            {
                const Version *version = chains_find(read->table, *id);
                int position = version ? take_version(account, read, version, latest_seen) : 0;

                CHECK_FOR_INTERRUPTS();
                latest = Max(latest, statement->parent ? 0 : position);
            }
        latest_seen = latest;
    }
}

void
returned_screen(Transaction *transaction)
{
    Account account = {0};

    take_account(&account, transaction);
    if (account.suspect)
        vector_push(&history->suspects, transaction);
}

static void
judge(Transaction *transaction)
{
    static const Code codes[] = {CODE_G1A, CODE_G1B, CODE_OTV};
    Account account = {.detailed = true};
    int before = history->findings.count;

    initStringInfo(&account.observations);
    initStringInfo(&account.evidence);
    take_account(&account, transaction);
    for (Size i = 0; i < lengthof(codes); i++)
    {
        int found =
            observed_find((Observation *) account.observations.data, account.count, codes[i]);

        if (found < 0)
            continue;

        const Evidence *evidence = (Evidence *) account.evidence.data + found;
        Finding *finding = palloc(sizeof(Finding));

        *finding = (Finding){.code = codes[i],
                             .certain = true,
                             .closer = transaction,
                             .read = evidence->read,
                             .version = evidence->version};
        tentative_push(&history->findings, finding, true);
    }

    /* Edges are derived from snapshots, so they would be wrong about such a read. */
    if (account.dirty && history->findings.count == before)
        tentative_push(
            &history->gaps,
            psprintf("%s read a row version before its writer had committed", transaction->name),
            true);
}

void
returned_judge(void)
{
    vector_foreach(Transaction, transaction, history->suspects)
        judge(transaction);
}
