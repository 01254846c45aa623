/*
 * A transaction prints as a heading, its statement, and its lock structures.  A structure
 * is a table lock, or a mode and a page with the records that it covers:
 *
 *    RECORD LOCKS space id 0 page no 7 n bits 320 index iv of table `d`.`t` trx id 37 lock_mode X
 *    Record lock, heap no 3 PHYSICAL RECORD: n_fields 2; compact format; info bits 0
 *     0: len 4; hex 80000014; asc     ;;
 *
 * A request is printed twice, and in a deadlock so may any lock be.
 */
#include "engine/mysql/locks/status.h"

#include <string.h>

#define LIST_HEADING "\nLIST OF TRANSACTIONS FOR EACH SESSION:\n"
#define LIST_END "\n--------\nFILE I/O\n"
#define DEADLOCK_HEADING "\nLATEST DETECTED DEADLOCK\n"
#define DEADLOCK_END "\n------------\nTRANSACTIONS\n"
#define CUT_MARK "\n... truncated...\n"

typedef struct Reader
{
    Census *census;
    GHashTable *seen;     /* the structures' headings, each with its transaction */
    gboolean in_deadlock; /* where one transaction's part lists the locks of others */
    gint64 structures;    /* that the transaction has, less those that have been listed */
    gint64 age;
    gboolean is_request; /* the next structure is the one that is printed out of its place */
    const char *heading; /* of the structure in hand */
    ServerLock *lock;    /* the record in hand */
} Reader;

char *
status_fetch(Connection *observer, GError **error)
{
    g_autoptr(Reply) reply = connection_query(observer, error, "SHOW ENGINE INNODB STATUS");

    return reply != NULL ? g_strdup(result_value(reply_result(reply), 0, 2)) : NULL;
}

/* What follows the first such words, or NULL. */
static const char *
after(const char *text, const char *words)
{
    const char *found = text != NULL ? strstr(text, words) : NULL;

    return found != NULL ? found + strlen(words) : NULL;
}

static char *
word_after(const char *text, const char *words)
{
    const char *word = after(text, words);

    return word != NULL ? g_strndup(word, strcspn(word, " ,;")) : g_strdup("");
}

static Holder *
last_holder(const Reader *reader)
{
    GArray *holders = reader->census->holders;

    return holders->len > 0 ? &g_array_index(holders, Holder, holders->len - 1) : NULL;
}

static Reach
reach_of(const char *mode)
{
    return strstr(mode, " insert intention") != NULL  ? REACH_INSERT
           : strstr(mode, " gap before rec") != NULL  ? REACH_GAP
           : strstr(mode, " rec but not gap") != NULL ? REACH_RECORD
                                                      : REACH_NEXT_KEY;
}

/* A lock as the heading says, but for its place.  NULL if that is no heading after all. */
static ServerLock *
add_lock(Reader *reader, gboolean on_table)
{
    const char *next = after(reader->heading, on_table ? "TABLE LOCK table " : " of table ");
    const char *owner = g_strrstr(reader->heading, " trx id ");
    const char *words = owner != NULL ? after(owner, "mode") : NULL;

    if (next == NULL || words == NULL)
        return NULL;

    g_autofree char *mode = g_strdelimit(word_after(words, " "), "-", '_');
    ServerLock *lock =
        census_add(reader->census, last_holder(reader)->thread,
                   on_table ? REACH_TABLE : reach_of(words), mode, !strstr(words, " waiting"));

    lock->transaction = word_after(owner, " trx id ");
    lock->age = reader->age;
    if (!on_table)
    {
        const char *index = after(reader->heading, " index ");
        g_autofree char *name = g_strndup(index, MAX(next - strlen(" of table ") - index, 0));

        lock->index = *name == '`' ? read_quoted_name(&index) : g_steal_pointer(&name);
    }
    lock->schema = read_quoted_name(&next);
    lock->name = read_quoted_name(&next);
    while (g_str_has_prefix(next, " /* Partition ") || g_str_has_prefix(next, ", Subpartition "))
    {
        g_free(lock->partition);
        lock->partition = read_quoted_name(&next);
    }
    return lock;
}

/* FALSE if this transaction's part has had it already. */
static gboolean
is_new(Reader *reader, const char *record)
{
    return g_hash_table_add(reader->seen, g_strdup_printf("%u %s %s", reader->census->holders->len,
                                                          reader->heading, record));
}

static void
read_structure(Reader *reader, const char *line)
{
    reader->heading = line;
    reader->lock = NULL;
    reader->structures -= !reader->is_request;
    reader->is_request = FALSE;
    if (g_str_has_prefix(line, "TABLE") && is_new(reader, ""))
    {
        ServerLock *lock = add_lock(reader, TRUE);

        if (lock != NULL)
            lock->place = g_strjoin("\n", lock->schema, lock->name, lock->partition, NULL);
    }
}

static void
read_record(Reader *reader, const char *line)
{
    g_autofree char *space = word_after(reader->heading, "space id ");
    g_autofree char *page = word_after(reader->heading, "page no ");
    g_autofree char *heap = word_after(line, "heap no ");

    reader->lock = is_new(reader, heap) ? add_lock(reader, FALSE) : NULL;
    if (reader->lock != NULL)
        lock_set_record(reader->lock, space, page, heap);
}

static void
read_field(ServerLock *lock, const char *line)
{
    g_autofree char *hex = word_after(line, "; hex ");
    g_autofree char *text = g_strconcat("0x", hex, NULL);

    key_fields_read(lock->fields, after(line, "; hex ") != NULL ? text : "NULL");
    g_array_index(lock->fields, KeyField, lock->fields->len - 1).is_cut =
        strlen(hex) == 60 && strstr(line + MIN(strlen(line), 100), "; (total ") != NULL;
}

static void
end_holder(Reader *reader)
{
    if (last_holder(reader) != NULL)
        last_holder(reader)->is_cut = !reader->in_deadlock && reader->structures > 0;
}

static void
begin_holder(Reader *reader, const char *line)
{
    Holder holder = {.id = word_after(line, "TRANSACTION ")};

    /* A MariaDB transaction that has written nothing goes by its address, and its locks by 0. */
    if (*holder.id == '(')
        strcpy(holder.id, "0"); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy): shorter */
    end_holder(reader);
    g_array_append_val(reader->census->holders, holder);
    *reader = (Reader){reader->census, reader->seen, .in_deadlock = reader->in_deadlock};
}

static void
read_line(Reader *reader, const char *line, const char *previous)
{
    Holder *holder = last_holder(reader);

    if (reader->in_deadlock
            ? g_str_has_prefix(previous, "*** (") && g_str_has_suffix(previous, ") TRANSACTION:")
            : g_str_has_prefix(line, "---TRANSACTION "))
        begin_holder(reader, line);
    else if (holder == NULL)
        return;
    else if (holder->thread == 0 && strstr(line, " thread id ") != NULL)
        holder->thread = (int) number_of(after(line, " thread id "));
    else if (holder->thread == 0 && strstr(line, " lock struct(s), ") != NULL)
        reader->structures = number_of(line + strcspn(line, "0123456789"));
    else if (g_str_has_prefix(line, "------- TRX HAS BEEN WAITING "))
    {
        reader->age = number_of(after(line, "WAITING "));
        reader->is_request = TRUE;
    }
    else if (g_str_has_prefix(line, "TABLE LOCK table ") ||
             g_str_has_prefix(line, "RECORD LOCKS space id "))
        read_structure(reader, line);
    else if (reader->heading != NULL && g_str_has_prefix(line, "Record lock, heap no "))
        read_record(reader, line);
    else if (reader->lock != NULL && line[0] == ' ' && g_ascii_isdigit(line[1]))
        read_field(reader->lock, line);
}

/* Cuts the text into lines. */
static void
read_text(char *text, Census *census, gboolean in_deadlock)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Reader reader = {census, seen, .in_deadlock = in_deadlock};
    const char *previous = "";

    for (const char *line; (line = strsep(&text, "\n")) != NULL; previous = line)
        read_line(&reader, line, previous);
    end_holder(&reader);
}

static char *
find_section(const char *status, const char *heading, const char *next_heading)
{
    const char *start = after(status, heading);
    const char *end = start != NULL ? strstr(start - 1, next_heading) : NULL;

    return end != NULL ? g_strndup(start, MAX(end - start, 0)) : NULL;
}

void
status_read_transactions(const char *status, Census *census)
{
    g_autofree char *section = find_section(status, LIST_HEADING, LIST_END);

    /* The server gives a megabyte, and drops the start of this list to keep to that. */
    census->is_cut = section == NULL || strstr(status, CUT_MARK) != NULL;
    if (!census->is_cut)
        read_text(section, census, FALSE);
}

char *
status_find_deadlock(const char *status)
{
    return find_section(status, DEADLOCK_HEADING, DEADLOCK_END);
}

/*
 * MySQL lists a lock under its holder, and MariaDB under each request that it is in the way of.
 * There, a lock with no transaction's id is taken for the next member's, if that has none.
 */
static int
find_owner(const Census *census, const ServerLock *lock, gboolean lists_conflicts)
{
    guint count = census->holders->len;
    guint first = 0;

    if (!lists_conflicts)
        return lock->thread;
    while (first + 1 < count &&
           g_array_index(census->holders, Holder, first).thread != lock->thread)
        first++;
    for (guint i = lock->granted; i <= count; i++)
    {
        const Holder *holder = &g_array_index(census->holders, Holder, (first + i) % count);

        if (g_str_equal(holder->id, lock->transaction))
            return holder->thread;
    }
    return 0;
}

int
status_read_deadlock(const char *section, Census *census)
{
    g_autofree char *text = g_strdup(section);
    gint64 victim = number_of(after(section, "\n*** WE ROLL BACK TRANSACTION ("));
    gboolean lists_conflicts = strstr(section, "\n*** CONFLICTING WITH:\n") != NULL;

    read_text(text, census, TRUE);
    ptr_array_foreach(ServerLock, lock, census->locks)
        lock->thread = find_owner(census, lock, lists_conflicts);
    return victim >= 1 && victim <= census->holders->len
               ? g_array_index(census->holders, Holder, victim - 1).thread
               : 0;
}
