#include "mcp/message.h"

#include "tools/fit.h"

json_t *
message_server_info(void)
{
    return json_pack("{s:s, s:s}", "name", "isolate", "version", ISOLATE_VERSION);
}

json_t *
message_result(const Request *request, json_t *result)
{
    if (request->modern)
        json_object_update_new(result,
                               json_pack("{s:s, s:{s:o}}", "resultType", "complete", "_meta",
                                         META_PREFIX "serverInfo", message_server_info()));
    return json_pack("{s:s, s:O, s:o}", "jsonrpc", "2.0", "id", request->id, "result", result);
}

json_t *
message_error(json_t *id, ErrorCode code, json_t *text, json_t *data)
{
    return json_pack("{s:s, s:O?, s:{s:i, s:o, s:o*}}", "jsonrpc", "2.0", "id", id, "error", "code",
                     code, "message", text, "data", data);
}

json_t *
message_progress(const Request *request, guint count, json_t *text)
{
    return json_pack("{s:s, s:s, s:{s:O, s:I, s:o}}", "jsonrpc", "2.0", "method",
                     "notifications/progress", "params", "progressToken", request->progress_token,
                     "progress", (json_int_t) count, "message", text);
}

json_t *
message_tool_result(const Request *request, json_t *result, const GError *error)
{
    json_t *fitted = result != NULL ? fit_result(result) : NULL;
    g_autofree char *failure = fitted == NULL ? g_utf8_make_valid(error->message, -1) : NULL;

    /* A server's error may quote a value of any size. */
    g_autofree char *text =
        fitted != NULL ? json_dumps(fitted, JSON_COMPACT) : fit_text(failure, FIT_BYTES);

    json_decref(result);
    return message_result(request, json_pack("{s:[{s:s, s:s}], s:o*, s:b}", "content", "type",
                                             "text", "text", text, "structuredContent", fitted,
                                             "isError", fitted == NULL));
}
