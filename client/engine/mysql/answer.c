#include "engine/mysql/answer.h"

#include <string.h>

#include "engine/mysql/text.h"
#include "scenario/value.h"
#include "sql/token.h"

#define BINARY_CHARSET 63
#define TYPE_DOUBLE 701
#define TYPE_DATE 1082
#define TYPE_TIMESTAMP 1114

static guint
type_of(const MYSQL_FIELD *field)
{
    switch (field->type)
    {
        case MYSQL_TYPE_TINY:
        case MYSQL_TYPE_SHORT:
        case MYSQL_TYPE_INT24:
        case MYSQL_TYPE_LONG:
        case MYSQL_TYPE_YEAR:
            return TYPE_INTEGER;
        case MYSQL_TYPE_LONGLONG:
            return TYPE_BIGINT;
        case MYSQL_TYPE_DECIMAL:
        case MYSQL_TYPE_NEWDECIMAL:
            return TYPE_NUMERIC;
        case MYSQL_TYPE_FLOAT:
        case MYSQL_TYPE_DOUBLE:
            return TYPE_DOUBLE;
        case MYSQL_TYPE_DATE:
            return TYPE_DATE;
        case MYSQL_TYPE_DATETIME:
        case MYSQL_TYPE_TIMESTAMP:
            return TYPE_TIMESTAMP;
        case MYSQL_TYPE_TIME:
        case MYSQL_TYPE_JSON:
            return TYPE_TEXT;
        default:
            return field->charsetnr == BINARY_CHARSET ? MY_TYPE_BYTES : TYPE_TEXT;
    }
}

/* Only its width tells.  MariaDB makes FALSE as wide as that word, and COALESCE adds a sign. */
static gboolean
is_boolean(const MYSQL_FIELD *field)
{
    gboolean is_computed = field->org_name_length == 0 &&
                           (field->type == MYSQL_TYPE_LONG || field->type == MYSQL_TYPE_LONGLONG);

    return (type_of(field) == TYPE_INTEGER || type_of(field) == TYPE_BIGINT) &&
           field->length <= (is_computed ? sizeof("-false") - 1 : 1);
}

static Result *
last_result(const MyConnection *connection)
{
    return connection->answer->results->pdata[connection->answer->results->len - 1];
}

void
my_answer_begin_rows(MyConnection *connection)
{
    const MYSQL_FIELD *fields = mysql_fetch_fields(connection->rows);
    Result *result = result_new();

    for (guint i = 0; i < mysql_num_fields(connection->rows); i++)
    {
        guint type = connection->has_booleans && i == 0 && is_boolean(&fields[i])
                         ? TYPE_BOOLEAN
                         : type_of(&fields[i]);

        g_ptr_array_add(result->columns, g_utf8_make_valid(fields[i].name, -1));
        g_array_append_val(result->types, type);
    }
    g_ptr_array_add(connection->answer->results, result);
}

/* Text that begins as hexadecimal does would be mistaken for it. */
static gboolean
is_printable(const char *bytes, gsize length)
{
    for (gsize i = 0; i < length; i++)
        if (!g_ascii_isprint(bytes[i]))
            return FALSE;
    return !g_str_has_prefix(bytes, "0x");
}

static char *
copy_cell(const char *bytes, gsize length, guint type)
{
    if (bytes == NULL)
        return NULL;
    if (type == TYPE_BOOLEAN)
        return g_strdup(*bytes == '0' ? "f" : "t");
    if (type != MY_TYPE_BYTES || is_printable(bytes, length))
        return g_utf8_make_valid(bytes, (gssize) length);

    GString *hex = g_string_new("0x");

    for (gsize i = 0; i < length; i++)
        g_string_append_printf(hex, "%02X", (guchar) bytes[i]);
    return g_string_free(hex, FALSE);
}

void
my_answer_take_row(MyConnection *connection, MYSQL_ROW row)
{
    Result *result = last_result(connection);
    const unsigned long *lengths = mysql_fetch_lengths(connection->rows);
    GPtrArray *cells = g_ptr_array_new_full(result->types->len, g_free);

    for (guint i = 0; i < result->types->len; i++)
        g_ptr_array_add(cells,
                        copy_cell(row[i], lengths[i], g_array_index(result->types, guint, i)));
    result_add_row(result, cells, connection->row_limit);
}

void
my_answer_end_rows(MyConnection *connection, gboolean failed)
{
    GPtrArray *results = connection->answer->results;
    Result *result = last_result(connection);

    result->tag = my_text_tag(connection->sql, TRUE, result->row_count);
    result->ordered = result->order_tells =
        connection->step != 0 && result->row_count > 1 && my_text_is_ordered(connection->sql);
    if (failed)
        g_ptr_array_remove_index(results, results->len - 1);
}

/* A CALL ends in a count of its own, which would hide the rows that it returned. */
void
my_answer_take_count(MyConnection *connection)
{
    if (connection->answer->results->len > 0)
        return;

    Result *result = result_new();
    Token first = token_next(connection->sql);

    if (token_starts(first, "xa prepare"))
        g_ptr_array_add(connection->xids, g_strdup(token_next(first.end).end));
    result->tag = my_text_tag(connection->sql, FALSE, mysql_affected_rows(connection->mysql));
    g_ptr_array_add(connection->answer->results, result);
}

static ErrorKind
classify(guint number, const char *sqlstate)
{
    static const struct
    {
        guint number;
        ErrorKind kind;
    } kinds[] = {
        {1020, ERROR_SERIALIZATION},
        {1213, ERROR_DEADLOCK},
        {3058, ERROR_DEADLOCK}, /* among GET_LOCK()s */
        {1205, ERROR_LOCK_TIMEOUT},
        {3572, ERROR_LOCK_TIMEOUT},      /* NOWAIT */
        {1969, ERROR_STATEMENT_TIMEOUT}, /* MariaDB's */
        {3024, ERROR_STATEMENT_TIMEOUT},
        {1109, ERROR_BAD_SQL | ERROR_NO_SUCH_TABLE},
        {1146, ERROR_BAD_SQL | ERROR_NO_SUCH_TABLE},
        {1044, ERROR_BAD_SQL | ERROR_OTHER_DATABASE},
        {1045, ERROR_BAD_SQL | ERROR_NO_PRIVILEGE},
        {1142, ERROR_BAD_SQL | ERROR_NO_PRIVILEGE},
        {1227, ERROR_BAD_SQL | ERROR_NO_PRIVILEGE},
        {1052, ERROR_BAD_SQL}, /* an ambiguous column */
        {1136, ERROR_BAD_SQL}, /* too few or too many values */
        {1193, ERROR_BAD_SQL}, /* no such variable */
    };

    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i].number == number)
            return kinds[i].kind;
    return g_str_has_prefix(sqlstate, SQLSTATE_SYNTAX_OR_NAME_CLASS) ? ERROR_BAD_SQL : 0;
}

void
my_answer_take_error(MyConnection *connection)
{
    Reply *answer = connection->answer;

    answer->error_number = mysql_errno(connection->mysql);
    answer->sqlstate = g_utf8_make_valid(mysql_sqlstate(connection->mysql), -1);
    answer->error_kind = classify(answer->error_number, answer->sqlstate);
    answer->severity = g_strdup("ERROR");
    answer->message = g_utf8_make_valid(mysql_error(connection->mysql), -1);
    answer->full_error = g_strdup_printf("ERROR %u (%s): %s\n", answer->error_number,
                                         answer->sqlstate, answer->message);
}

void
my_answer_merge(Reply *reply, Reply *answer)
{
    while (answer->results->len > 0)
        g_ptr_array_add(reply->results, g_ptr_array_steal_index(answer->results, 0));
    reply->error_number = answer->error_number;
    reply->error_kind = answer->error_kind;
    reply->sqlstate = g_steal_pointer(&answer->sqlstate);
    reply->severity = g_steal_pointer(&answer->severity);
    reply->message = g_steal_pointer(&answer->message);
    reply->full_error = g_steal_pointer(&answer->full_error);
    reply_free(answer);
}
