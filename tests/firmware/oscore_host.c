/* CoAP's codec and OSCORE on whole datagrams, for ctypes. A function that writes a datagram to
 * `out` returns its length, or else 0 or a negated verdict. */
#include "oscore/oscore.h"

#define CAPACITY 4096

struct host_end {
    struct oscore_context context;
    struct oscore_partial_iv request_iv;
};

const size_t host_end_bytes = sizeof(struct host_end);

static int rewrite(const struct coap_message *message, uint8_t *out)
{
    struct coap_writer writer = {.buffer = {out, CAPACITY}};
    struct coap_option option = {0};
    coap_write_header(&writer, message);
    while (coap_next_option(message, &option)) {
        coap_write_option(&writer, option.number, option.value, option.length);
    }
    coap_write_payload(&writer, message->payload, message->payload_length);
    return writer.failed ? 0 : (int)writer.length;
}

int host_rewrite(struct oscore_bytes datagram, uint8_t *out)
{
    struct coap_message message;
    return coap_parse(&message, datagram.data, datagram.length) ? rewrite(&message, out) : 0;
}

int host_derive(struct host_end *end, const struct oscore_parameters *parameters, uint64_t sequence)
{
    bool derived = oscore_derive(&end->context, parameters);
    end->context.sequence = sequence;
    return derived;
}

int host_protect(struct host_end *end, int own_iv, struct oscore_bytes datagram, uint8_t *out)
{
    struct coap_message plain;
    struct coap_writer writer = {.buffer = {out, CAPACITY}};
    bool done =
        coap_parse(&plain, datagram.data, datagram.length) &&
        (COAP_CLASS(plain.code) == 0
             ? oscore_protect_request(&end->context, &plain, (struct oscore_bytes){0},
                                      &end->request_iv, &writer)
             : oscore_protect_response(&end->context, &plain, &end->request_iv, own_iv, &writer));
    return done ? (int)writer.length : 0;
}

int host_verify(struct host_end *end, struct oscore_bytes datagram, uint8_t *out)
{
    uint8_t bytes[CAPACITY];
    const struct coap_buffer plaintext = COAP_BUFFER(bytes);
    struct coap_message message;
    if (!coap_parse(&message, datagram.data, datagram.length)) {
        return -OSCORE_MALFORMED;
    }
    enum oscore_verdict verdict =
        COAP_CLASS(message.code) == 0
            ? oscore_verify_request(&end->context, &message, &end->request_iv, plaintext)
            : oscore_verify_response(&end->context, &message, &end->request_iv, plaintext);
    return verdict == OSCORE_VERIFIED ? rewrite(&message, out) : -(int)verdict;
}
