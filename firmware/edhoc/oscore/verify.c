/* Sections 7.4, 8.2 and 8.4 of RFC 8613. */
#include "oscore/cose.h"

#define WINDOW 32

static uint64_t sequence_of(const struct oscore_partial_iv *partial_iv)
{
    uint64_t sequence = 0;
    for (size_t i = 0; i < partial_iv->length; i++) {
        sequence = sequence << 8 | partial_iv->bytes[i];
    }
    return sequence;
}

static bool is_fresh(const struct oscore_context *context, uint64_t sequence)
{
    uint64_t age = context->highest_seen - sequence;
    return sequence > context->highest_seen || (age < WINDOW && !(context->seen >> age & 1));
}

static void remember(struct oscore_context *context, uint64_t sequence)
{
    if (sequence > context->highest_seen) {
        uint64_t step = sequence - context->highest_seen;
        context->seen = step < WINDOW ? context->seen << step : 0;
        context->highest_seen = sequence;
    }
    context->seen |= UINT32_C(1) << (context->highest_seen - sequence);
}

static enum oscore_verdict decrypt(struct coap_message *message, const uint8_t *key,
                                   const struct oscore_aead *aead, struct coap_buffer plaintext)
{
    size_t length = message->payload_length;
    if (length <= CCM_TAG_BYTES || length - CCM_TAG_BYTES > plaintext.capacity) {
        return OSCORE_MALFORMED;
    }
    if (ccm_open(key, aead->nonce, aead->aad, aead->aad_length, message->payload, length,
                 plaintext.data) != 0) {
        return OSCORE_NOT_AUTHENTIC;
    }
    message->code = plaintext.data[0];
    return coap_parse_body(message, plaintext.data + 1, length - CCM_TAG_BYTES - 1)
               ? OSCORE_VERIFIED
               : OSCORE_MALFORMED;
}

bool oscore_is_from(const struct coap_message *request, struct oscore_bytes id)
{
    struct oscore_header header;
    return oscore_read_header(request, &header) == OSCORE_VERIFIED && header.kid.data != NULL &&
           oscore_equal(header.kid, id);
}

enum oscore_verdict oscore_verify_request(struct oscore_context *context,
                                          struct coap_message *message,
                                          struct oscore_partial_iv *request_iv,
                                          struct coap_buffer plaintext)
{
    struct oscore_header header;
    enum oscore_verdict verdict = oscore_read_header(message, &header);
    if (verdict != OSCORE_VERIFIED) {
        return verdict;
    }
    if (header.kid.data == NULL || header.partial_iv.length == 0) {
        return OSCORE_MALFORMED;
    }
    if (!oscore_equal(header.kid, context->recipient_id) ||
        (header.kid_context.data && !oscore_equal(header.kid_context, context->id_context))) {
        return OSCORE_UNKNOWN_CONTEXT;
    }
    *request_iv = header.partial_iv;
    uint64_t sequence = sequence_of(request_iv);
    if (!is_fresh(context, sequence)) {
        return OSCORE_REPLAY;
    }
    struct oscore_aead aead;
    oscore_set_nonce(&aead, context, context->recipient_id, request_iv);
    oscore_set_aad(&aead, context->recipient_id, request_iv);
    verdict = decrypt(message, context->recipient_key, &aead, plaintext);
    if (verdict == OSCORE_VERIFIED) {
        remember(context, sequence);
    }
    return verdict;
}

enum oscore_verdict oscore_verify_response(const struct oscore_context *context,
                                           struct coap_message *message,
                                           const struct oscore_partial_iv *request_iv,
                                           struct coap_buffer plaintext)
{
    struct oscore_header header;
    enum oscore_verdict verdict = oscore_read_header(message, &header);
    if (verdict != OSCORE_VERIFIED) {
        return verdict;
    }
    bool own_iv = header.partial_iv.length > 0;
    struct oscore_aead aead;
    oscore_set_nonce(&aead, context, own_iv ? context->recipient_id : context->sender_id,
                     own_iv ? &header.partial_iv : request_iv);
    oscore_set_aad(&aead, context->sender_id, request_iv);
    return decrypt(message, context->recipient_key, &aead, plaintext);
}

uint8_t oscore_refusal(enum oscore_verdict verdict)
{
    switch (verdict) {
    case OSCORE_MALFORMED:
        return COAP_BAD_OPTION;
    case OSCORE_NOT_AUTHENTIC:
        return COAP_BAD_REQUEST;
    default:
        return COAP_UNAUTHORIZED;
    }
}
