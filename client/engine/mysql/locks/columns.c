/*
 * InnoDB stores a key so that its bytes sort: big-endian, with the sign bit flipped.  The
 * formats of times and decimals are those of the server's my_time.cc and decimal.cc.
 */
#include "engine/mysql/locks/columns.h"

#include <string.h>

#define MAX_VALUE_LENGTH 3072

static const struct
{
    const char *types;
    Storage storage;
} storages[] = {{" tinyint smallint mediumint int bigint ", STORED_INTEGER},
                {" bit set ", STORED_BITS},
                {" decimal ", STORED_DECIMAL},
                {" float ", STORED_FLOAT},
                {" double ", STORED_DOUBLE},
                {" year ", STORED_YEAR},
                {" date ", STORED_DATE},
                {" time ", STORED_TIME},
                {" datetime ", STORED_DATETIME},
                {" timestamp ", STORED_TIMESTAMP},
                {" enum ", STORED_ENUM},
                {" char ", STORED_CHAR},
                {" varchar tinytext text mediumtext longtext ", STORED_TEXT},
                {" binary varbinary tinyblob blob mediumblob longblob ", STORED_BYTES}};

IndexColumn *
column_new(char *const *facts)
{
    IndexColumn *column = g_new0(IndexColumn, 1);
    g_autofree char *type = g_strdup_printf(" %s ", facts[1]);

    for (gsize i = 0; i < G_N_ELEMENTS(storages); i++)
        if (strstr(storages[i].types, type) != NULL)
            column->storage = storages[i].storage;
    column->name = g_strdup(facts[0]);
    column->is_unsigned = column->storage == STORED_INTEGER ? strstr(facts[2], "unsigned") != NULL
                                                            : column->storage != STORED_DATE;
    column->precision = (int) number_of(facts[3]);
    column->scale = (int) number_of(facts[4]);
    column->charset = g_strdup(facts[5]);
    column->collation = g_strdup(facts[6]);
    column->labels = g_ptr_array_new_with_free_func(g_free);
    if (column->storage == STORED_ENUM)
    {
        g_autoptr(GArray) labels = key_fields_new();

        key_fields_read(labels, facts[2] + strlen("enum("));
        array_foreach(const KeyField, label, labels)
            g_ptr_array_add(column->labels, g_strdup(label->text != NULL ? label->text : ""));
    }
    return column;
}

void
column_free(gpointer data)
{
    IndexColumn *column = data;

    g_free(column->name);
    g_free(column->charset);
    g_free(column->collation);
    g_ptr_array_unref(column->labels);
    g_free(column);
}

static guint64
big_endian(const guint8 *bytes, guint count)
{
    guint64 value = 0;

    for (guint i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

static gint64
signed_value(const guint8 *bytes, guint count)
{
    return (gint64) (big_endian(bytes, count) - ((guint64) 1 << (8 * count - 1)));
}

static char *
show_bytes(const guint8 *bytes, gsize count)
{
    GString *text = g_string_new("0x");

    for (gsize i = 0; i < count; i++)
        g_string_append_printf(text, "%02X", bytes[i]);
    return g_string_free(text, FALSE);
}

/* Takes over the text of a whole number, and gives what it stands for. */
static char *
from_number(const IndexColumn *column, char *text)
{
    gint64 number = number_of(text);

    if (column->storage == STORED_INTEGER || column->storage == STORED_BITS)
        return text;
    g_free(text);
    if (column->storage == STORED_YEAR)
        return g_strdup_printf("%d", number != 0 ? (int) number + 1900 : 0);
    if (column->storage == STORED_DATE)
        return g_strdup_printf("%04d-%02d-%02d", (int) (number >> 9), (int) (number >> 5 & 15),
                               (int) (number & 31));
    return g_strdup(number >= 1 && number <= column->labels->len ? column->labels->pdata[number - 1]
                                                                 : "");
}

/* Nine digits take four bytes, and fewer take fewer.  A negative number has its bits inverted. */
static char *
decode_decimal(const IndexColumn *column, const GByteArray *stored)
{
    static const guint sizes[] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
    g_autofree guint8 *bytes = g_memdup2(stored->data, stored->len);
    g_autoptr(GString) digits = g_string_new("0");
    gboolean negative = !(bytes[0] & 0x80);
    int whole = column->precision - column->scale;
    guint offset = 0;

    bytes[0] ^= 0x80;
    for (guint i = 0; negative && i < stored->len; i++)
        bytes[i] ^= 0xFF;
    for (int done = 0, count; done < column->precision; done += count, offset += sizes[count])
    {
        count = done == 0 && whole % 9 != 0 ? whole % 9 : MIN(9, column->precision - done);
        if (offset + sizes[count] > stored->len)
            return NULL;
        g_string_append_printf(digits, "%s%0*u", done == whole ? "." : "", count,
                               (guint) big_endian(bytes + offset, sizes[count]));
    }

    const char *start = digits->str + strspn(digits->str, "0");

    return g_strconcat(negative ? "-" : "", start - !g_ascii_isdigit(*start), NULL);
}

static char *
show_real(const IndexColumn *column, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    return g_strdup(g_ascii_formatd(text, sizeof text,
                                    column->storage == STORED_FLOAT ? "%.6g" : "%.15g", value));
}

static char *
decode_real(const IndexColumn *column, const GByteArray *stored)
{
    guint64 bits = 0;

    for (guint i = stored->len; i > 0; i--)
        bits = bits << 8 | stored->data[i - 1];

    union
    {
        guint32 bits;
        float value;
    } single = {(guint32) bits};
    union
    {
        guint64 bits;
        double value;
    } wide = {bits};

    return show_real(column, column->storage == STORED_FLOAT ? single.value : wide.value);
}

/* Each two digits of a second's fraction take a byte, after those of the rest. */
static char *
decode_time(const IndexColumn *column, const GByteArray *stored)
{
    guint tail = (guint) (column->scale + 1) / 2;
    guint head = column->storage == STORED_TIME ? 3 : column->storage == STORED_DATETIME ? 5 : 4;

    if (stored->len != head + tail)
        return NULL;

    gint64 value = column->storage == STORED_TIMESTAMP
                       ? (gint64) big_endian(stored->data, stored->len)
                       : signed_value(stored->data, stored->len);
    gint64 whole = ABS(value) >> 8 * tail;
    int fraction = (int) (ABS(value) - (whole << 8 * tail));
    GString *text = g_string_new(value < 0 ? "-" : "");

    if (column->storage == STORED_TIMESTAMP && whole != 0)
    {
        g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(whole);
        g_autofree char *shown = g_date_time_format(time, "%F %T");

        g_string_append(text, shown);
    }
    else
    {
        if (column->storage != STORED_TIME)
            g_string_append_printf(text, "%04d-%02d-%02d ", (int) ((whole >> 22) / 13),
                                   (int) ((whole >> 22) % 13), (int) (whole >> 17 & 31));
        g_string_append_printf(text, "%02d:%02d:%02d",
                               (int) (whole >> 12 & (column->storage == STORED_TIME ? 1023 : 31)),
                               (int) (whole >> 6 & 63), (int) (whole & 63));
    }
    if (column->scale > 0)
        g_string_append_printf(text, ".%0*d", column->scale,
                               column->scale % 2 != 0 ? fraction / 10 : fraction);
    return g_string_free(text, FALSE);
}

/* A cut may fall within a character, which is then left out. */
static char *
decode_text(const IndexColumn *column, const GByteArray *stored)
{
    static const char *const names[][2] = {
        {"latin1", "CP1252"}, {"ucs2", "UCS-2BE"},  {"utf16", "UTF-16BE"}, {"utf32", "UTF-32BE"},
        {"utf8mb4", "UTF-8"}, {"utf8mb3", "UTF-8"}, {"utf8", "UTF-8"}};
    const char *charset = column->charset;
    gsize taken;

    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_strcmp0(column->charset, names[i][0]) == 0)
            charset = names[i][1];
    return stored->len == 0 ? g_strdup("")
                            : g_convert((const char *) stored->data, stored->len, "UTF-8", charset,
                                        &taken, NULL, NULL);
}

/* NULL if the bytes are not as the type would have them. */
static char *
decode_bytes(const IndexColumn *column, const GByteArray *stored)
{
    if (column->storage == STORED_CHAR || column->storage == STORED_TEXT)
        return decode_text(column, stored);
    if (column->storage == STORED_OPAQUE || column->storage == STORED_BYTES || stored->len == 0)
        return NULL;
    if (column->storage == STORED_DECIMAL)
        return decode_decimal(column, stored);
    if (stored->len > 8)
        return NULL;
    if (column->storage == STORED_FLOAT || column->storage == STORED_DOUBLE)
        return decode_real(column, stored);
    if (column->storage >= STORED_TIME && column->storage <= STORED_TIMESTAMP)
        return decode_time(column, stored);
    return from_number(
        column,
        column->is_unsigned
            ? g_strdup_printf("%" G_GUINT64_FORMAT, big_endian(stored->data, stored->len))
            : g_strdup_printf("%" G_GINT64_FORMAT, signed_value(stored->data, stored->len)));
}

static char *
drop_padding(const IndexColumn *column, char *text)
{
    if (column != NULL && column->storage == STORED_CHAR)
        for (gsize end = strlen(text); end > 0 && text[end - 1] == ' '; end--)
            text[end - 1] = '\0';
    return text;
}

char *
column_decode(const IndexColumn *column, const KeyField *field)
{
    g_autofree char *text = NULL;

    if (field->text == NULL && field->bytes == NULL)
        return NULL;
    if (field->bytes != NULL && column != NULL)
        text = decode_bytes(column, field->bytes);
    if (field->bytes != NULL && text == NULL)
        text = show_bytes(field->bytes->data, field->bytes->len);
    else if (field->bytes == NULL)
        text = column != NULL && (column->storage == STORED_YEAR ||
                                  column->storage == STORED_DATE || column->storage == STORED_ENUM)
                   ? from_number(column, g_strdup(field->text))
                   : g_strdup(field->text);

    /* What a cut takes from a padded value is most likely more padding. */
    gboolean is_padded =
        column != NULL && column->storage == STORED_CHAR && g_str_has_suffix(text, "  ");

    return g_strconcat(drop_padding(column, text), field->is_cut && !is_padded ? CUT_VALUE : "",
                       NULL);
}

void
column_append_selection(GString *sql, const IndexColumn *column)
{
    g_autofree char *name = my_quote_name(column->name);

    if (column->storage == STORED_BYTES)
        g_string_append_printf(sql, "concat('0x', hex(left(%s, %d)))", name, MAX_VALUE_LENGTH);
    else if (column->storage == STORED_OPAQUE || column->storage >= STORED_DATE)
        g_string_append_printf(sql, "left(convert(%s USING utf8mb4), %d)", name, MAX_VALUE_LENGTH);
    else
        g_string_append_printf(sql, "concat(%s + 0)", name);
}

char *
column_from_row(const IndexColumn *column, const char *selected, int prefix)
{
    if (selected == NULL)
        return NULL;
    if (column->storage == STORED_FLOAT || column->storage == STORED_DOUBLE)
        return show_real(column, g_ascii_strtod(selected, NULL));

    glong length = g_utf8_strlen(selected, -1);

    if (prefix > 0)
        length = MIN(length, column->storage == STORED_BYTES ? 2 + 2 * prefix : prefix);
    return drop_padding(column, g_utf8_substring(selected, 0, length));
}

void
column_append_sortable(GString *sql, const IndexColumn *column, const char *value)
{
    guint label = 0;

    if (value == NULL)
    {
        g_string_append(sql, "NULL");
        return;
    }

    g_autofree char *hex = show_bytes((const guint8 *) value, strlen(value));
    g_autofree char *text = g_strdup_printf("_utf8mb4 x'%s'", hex + 2);

    if (column->storage == STORED_ENUM)
    {
        gboolean found =
            g_ptr_array_find_with_equal_func(column->labels, value, g_str_equal, &label);

        g_string_append_printf(sql, "%u", label + found);
    }
    else if (column->storage == STORED_CHAR || column->storage == STORED_TEXT)
        g_string_append_printf(sql, "convert(%s USING %s) COLLATE %s", text, column->charset,
                               column->collation);
    else if (column->storage == STORED_FLOAT || column->storage == STORED_DOUBLE)
        g_string_append_printf(sql, "%s + 0", text);
    else if (column->storage == STORED_TIME)
        g_string_append_printf(sql, "cast(%s AS time(6))", text);
    else if (column->storage < STORED_DATE)
        g_string_append_printf(sql, "cast(%s AS decimal(65, %d))", text, column->scale);
    else
        g_string_append_printf(sql, "x'%s'", hex + 2);
}
