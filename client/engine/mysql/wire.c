/*
 * A packet is three bytes of length, a sequence number and a payload.  What a payload from the
 * server is depends on those before it: a count of columns is followed by their definitions, an
 * EOF, the rows and another EOF.  The database's name, which varies, is left out of the lines.
 */
#include "engine/mysql/wire.h"

#include <mysql.h>

#define MAX_BYTES 65536
#define HEADER_BYTES 4

/* libmariadb exports this for its trace plugins, but installs no header for it. */
int ma_pvio_register_callback(my_bool add,
                              void (*callback)(int is_write, MYSQL *mysql,
                                               const unsigned char *bytes, size_t length));

typedef enum Expected
{
    EXPECT_ANSWER,
    EXPECT_COLUMN,
    EXPECT_ROW
} Expected;

struct MyWire
{
    GByteArray *unread[2]; /* from the server, and to it */
    GPtrArray *lines;
    gsize total;
    Expected expected;
};

typedef struct Payload
{
    const guint8 *next;
    const guint8 *end;
} Payload;

static _Thread_local MyWire *listener;

static guint64
take_bytes(Payload *payload, guint count)
{
    guint64 value = 0;

    for (guint i = 0; i < count && payload->next < payload->end; i++)
        value |= (guint64) *payload->next++ << 8 * i;
    return value;
}

static guint64
take_number(Payload *payload)
{
    guint64 first = take_bytes(payload, 1);

    return first < 0xFC ? first : take_bytes(payload, first == 0xFE ? 8 : (guint) first - 0xFA);
}

/* Appends it in quotes, unless the line is NULL. */
static void
take_text(Payload *payload, guint64 length, GString *line)
{
    gsize taken = MIN(length, (guint64) (payload->end - payload->next));
    g_autofree char *text = g_utf8_make_valid((const char *) payload->next, (gssize) taken);

    payload->next += taken;
    if (line != NULL)
        g_string_append_printf(line, " \"%s\"", text);
}

static void
describe_row(Payload *payload, GString *line)
{
    g_string_append(line, "Row\t");
    while (payload->next < payload->end)
    {
        if (*payload->next != 0xFB)
            take_text(payload, take_number(payload), line);
        else if (take_bytes(payload, 1) != 0)
            g_string_append(line, " NULL");
    }
}

static void
describe_reply(MyWire *wire, Payload payload, GString *line)
{
    Payload rest = payload;
    guint64 first = take_bytes(&rest, 1);

    if (first == 0xFF)
    {
        g_string_append_printf(line, "Error\t %u", (guint) take_bytes(&rest, 2));
        take_text(&rest, 1, NULL);
        take_text(&rest, 5, line);
        wire->expected = EXPECT_ANSWER;
    }
    else if (first == 0xFE && payload.end - payload.next < 9)
    {
        g_string_append(line, "EOF");
        wire->expected = wire->expected == EXPECT_COLUMN ? EXPECT_ROW : EXPECT_ANSWER;
    }
    else if (wire->expected == EXPECT_ROW)
        describe_row(&payload, line);
    else if (wire->expected == EXPECT_COLUMN)
    {
        /* The catalog, the database and the table's two names come first. */
        g_string_append(line, "Column\t");
        for (guint i = 0; i < 5; i++)
            take_text(&payload, take_number(&payload), i == 4 ? line : NULL);
    }
    else if (first == 0)
    {
        g_string_append_printf(line, "OK\t rows=%" G_GUINT64_FORMAT, take_number(&rest));
        g_string_append_printf(line, " id=%" G_GUINT64_FORMAT, take_number(&rest));
        g_string_append(line,
                        take_bytes(&rest, 2) & SERVER_STATUS_IN_TRANS ? " in transaction" : "");
    }
    else
    {
        g_string_append_printf(line, "ColumnCount\t %" G_GUINT64_FORMAT, take_number(&payload));
        wire->expected = EXPECT_COLUMN;
    }
}

static void
add_line(MyWire *wire, gboolean is_write, Payload payload)
{
    GString *line = g_string_new(is_write ? "F\t" : "B\t");

    if (is_write)
    {
        g_string_append(line, take_bytes(&payload, 1) == COM_QUERY ? "Query\t" : "Command\t");
        take_text(&payload, G_MAXUINT64, line);
    }
    else
        describe_reply(wire, payload, line);
    g_ptr_array_add(wire->lines, g_string_free(line, FALSE));
}

static void
keep_bytes(int is_write, MYSQL *mysql G_GNUC_UNUSED, const unsigned char *bytes, size_t length)
{
    MyWire *wire = listener;

    if (wire == NULL || (gssize) length <= 0 || wire->total > MAX_BYTES)
        return;

    GByteArray *unread = wire->unread[is_write != 0];

    g_byte_array_append(unread, bytes, MIN(length, MAX_BYTES - wire->total));
    wire->total += length;
    while (unread->len >= HEADER_BYTES)
    {
        guint size = HEADER_BYTES + take_bytes(&(Payload){unread->data, unread->data + 3}, 3);

        if (unread->len < size)
            break;
        add_line(wire, is_write, (Payload){unread->data + HEADER_BYTES, unread->data + size});
        g_byte_array_remove_range(unread, 0, size);
    }
}

void
my_wire_install(void)
{
    ma_pvio_register_callback(TRUE, keep_bytes);
}

MyWire *
my_wire_new(void)
{
    MyWire *wire = g_new(MyWire, 1);

    *wire = (MyWire){.unread = {g_byte_array_new(), g_byte_array_new()},
                     .lines = g_ptr_array_new_with_free_func(g_free)};
    return wire;
}

void
my_wire_listen(MyWire *wire)
{
    listener = wire;
}

GPtrArray *
my_wire_end(MyWire *wire)
{
    GPtrArray *lines = wire->lines;

    if (wire->total > MAX_BYTES)
        g_ptr_array_add(lines, g_strdup("..."));
    g_byte_array_unref(wire->unread[0]);
    g_byte_array_unref(wire->unread[1]);
    g_free(wire);
    return lines;
}
