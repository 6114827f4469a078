/* The benchmark's unit of traffic: a confirmable GET /hs of 7 bytes, and a response of
 * BENCH_RESPONSE_BYTES whose payload counts up from 0. */
#ifndef COAP_TRANSACTION_H
#define COAP_TRANSACTION_H

#include "coap/client.h"
#include "coap/server.h"

#define COAP_TRANSACTION_REQUEST_BYTES 7
/* Enough for `tx` and `rx`, also with another client's token and Uri-Host. */
#define COAP_TRANSACTION_BUFFER_BYTES (BENCH_RESPONSE_BYTES + 32)

/* The body of protocol_transact(). */
bool coap_transact(struct coap_client *client);

/* The body of protocol_serve(): takes one waiting datagram, if any, and answers it. */
bool coap_serve(struct coap_server *server);

/* The steps of those two, for a protocol that changes the messages on their way. */
struct coap_writer coap_transaction_request(struct coap_client *client);
bool coap_transaction_check(const struct coap_message *response);
/* Writes the response, or a refusal, in the server's `tx`, and counts the transaction. */
struct coap_writer coap_transaction_response(struct coap_server *server,
                                             const struct coap_message *request);

#endif
