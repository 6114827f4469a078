#include "coap/link.h"

#include "bench.h"

const struct coap_link coap_udp = {bench_send, bench_receive, false};

bool coap_send(const struct coap_link *link, const struct coap_writer *message)
{
    if (message->failed) {
        return bench_fail("a CoAP message does not fit its buffer", 0);
    }
    return link->send(message->buffer.data, message->length) ||
           bench_fail("a CoAP message could not be sent", 0);
}

bool coap_send_empty(const struct coap_link *link, enum coap_type type, uint16_t id)
{
    uint8_t bytes[COAP_HEADER_BYTES];
    struct coap_writer writer = {.buffer = COAP_BUFFER(bytes)};
    coap_write_header(&writer, &(struct coap_message){.type = (uint8_t)type, .id = id});
    return coap_send(link, &writer);
}
