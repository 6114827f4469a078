#include "coap/server.h"

#include "bench.h"

static enum coap_event dealt_with(bool sent)
{
    return sent ? COAP_NOTHING : COAP_FAILED;
}

static enum coap_event repeat_response(struct coap_server *server)
{
    struct coap_writer last = {.buffer = server->tx, .length = server->response_length};
    return dealt_with(last.length == 0 || coap_send(server->link, &last));
}

enum coap_event coap_receive(struct coap_server *server, uint32_t timeout_ms,
                             struct coap_message *request)
{
    int length = server->link->receive(server->rx.data, server->rx.capacity, timeout_ms);
    if (length < 0) {
        return length == BENCH_ABORTED ? COAP_FAILED : COAP_NOTHING;
    }
    request->type = COAP_RST; /* unless the header can be read */
    bool parsed = coap_parse(request, server->rx.data, (size_t)length);
    if (!parsed || request->type > COAP_NON || request->code == COAP_EMPTY ||
        COAP_CLASS(request->code) != 0) {
        return dealt_with(request->type != COAP_CON ||
                          coap_send_empty(server->link, COAP_RST, request->id));
    }
    if (server->seen_any && request->id == server->header.id) {
        return request->type == COAP_CON ? repeat_response(server) : COAP_NOTHING;
    }
    server->seen_any = true;
    server->response_length = 0;
    server->header = *request;
    /* The server starts no messages of its own, so the client's IDs are unique among its too. */
    server->header.type = request->type == COAP_CON ? COAP_ACK : COAP_NON;
    return COAP_REQUEST;
}

struct coap_writer coap_response(struct coap_server *server, uint8_t code)
{
    struct coap_writer writer = {.buffer = server->tx};
    server->header.code = code;
    coap_write_header(&writer, &server->header);
    return writer;
}

bool coap_respond(struct coap_server *server, const struct coap_writer *response)
{
    server->response_length = response->failed ? 0 : response->length;
    return coap_send(server->link, response);
}

bool coap_respond_code(struct coap_server *server, uint8_t code)
{
    struct coap_writer response = coap_response(server, code);
    return coap_respond(server, &response);
}

void coap_server_forget(struct coap_server *server)
{
    server->seen_any = false;
}
