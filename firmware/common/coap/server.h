/* A CoAP server for one client with one request outstanding. Responses ride in the
 * acknowledgement, and the last one stays in `tx`, to be sent again if its request is repeated.
 *
 *     if (coap_receive(&server, timeout_ms, &request) == COAP_REQUEST) {
 *         struct coap_writer response = coap_response(&server, COAP_CONTENT);
 *         coap_write_payload(&response, data, length);
 *         coap_respond(&server, &response);
 *     }
 *
 * A function that returns false or COAP_FAILED has called bench_fail(). */
#ifndef COAP_SERVER_H
#define COAP_SERVER_H

#include "coap/link.h"

enum coap_event {
    COAP_REQUEST, /* a new one, for the caller to answer */
    COAP_NOTHING, /* no datagram came, or it has been dealt with */
    COAP_FAILED,
};

struct coap_server {
    const struct coap_link *link;
    struct coap_buffer tx, rx; /* one message each */

    bool seen_any;
    struct coap_message header; /* of the response to the last request */
    size_t response_length;     /* 0 until that is sent */
};

/* Takes at most one datagram. The request lives in `rx`. */
enum coap_event coap_receive(struct coap_server *server, uint32_t timeout_ms,
                             struct coap_message *request);

/* Starts, in `tx`, the response to the last request. */
struct coap_writer coap_response(struct coap_server *server, uint8_t code);
bool coap_respond(struct coap_server *server, const struct coap_writer *response);

/* Responds with a code alone. */
bool coap_respond_code(struct coap_server *server, uint8_t code);

/* Between sessions. */
void coap_server_forget(struct coap_server *server);

#endif
