/* What carries CoAP messages: UDP, or the records of a (D)TLS session. */
#ifndef COAP_LINK_H
#define COAP_LINK_H

#include "coap/message.h"

struct coap_link {
    /* These behave as bench_send() and bench_receive(); BENCH_TIMEOUT may come early. */
    bool (*send)(const uint8_t *data, size_t length);
    int (*receive)(uint8_t *buffer, size_t capacity, uint32_t timeout_ms);
    /* The link repeats what it loses, so a client must not. */
    bool reliable;
};

extern const struct coap_link coap_udp;

/* Sends what `message` holds; fails the attempt if it did not fit its buffer. */
bool coap_send(const struct coap_link *link, const struct coap_writer *message);

/* Sends an empty acknowledgement or a reset. */
bool coap_send_empty(const struct coap_link *link, enum coap_type type, uint16_t id);

#endif
