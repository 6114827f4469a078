#include "coap/transaction.h"

#include "bench.h"

#define PATH "hs"
/* The request has no token, so only the header and the payload marker come before this. */
#define PAYLOAD_BYTES ((size_t)BENCH_RESPONSE_BYTES - COAP_HEADER_BYTES - 1)

struct coap_writer coap_transaction_request(struct coap_client *client)
{
    struct coap_writer request = coap_request(client, COAP_GET, 0);
    coap_write_path(&request, PATH);
    return request;
}

bool coap_transaction_check(const struct coap_message *response)
{
    if (response->code != COAP_CONTENT) {
        return bench_fail("the server refused the request", COAP_DECIMAL(response->code));
    }
    bool right = response->payload_length == PAYLOAD_BYTES;
    for (size_t i = 0; right && i < PAYLOAD_BYTES; i++) {
        right = response->payload[i] == (uint8_t)i;
    }
    return right || bench_fail("the response has the wrong payload", 0);
}

bool coap_transact(struct coap_client *client)
{
    struct coap_writer request = coap_transaction_request(client);
    struct coap_message response;
    return coap_exchange(client, &request, &response) && coap_transaction_check(&response);
}

struct coap_writer coap_transaction_response(struct coap_server *server,
                                             const struct coap_message *request)
{
    uint8_t refusal = coap_refusal(request, COAP_GET, PATH);
    if (refusal != 0) {
        return coap_response(server, refusal);
    }
    struct coap_writer response = coap_response(server, COAP_CONTENT);
    uint8_t *payload = coap_reserve_payload(&response, PAYLOAD_BYTES);
    for (size_t i = 0; payload != NULL && i < PAYLOAD_BYTES; i++) {
        payload[i] = (uint8_t)i;
    }
    bench_count_transaction();
    return response;
}

bool coap_serve(struct coap_server *server)
{
    struct coap_message request;
    enum coap_event event = coap_receive(server, 0, &request);
    if (event != COAP_REQUEST) {
        return event != COAP_FAILED;
    }
    struct coap_writer response = coap_transaction_response(server, &request);
    return coap_respond(server, &response);
}
