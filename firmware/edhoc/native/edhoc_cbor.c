#include "edhoc_cbor.h"

#include <zcbor_decode.h>
#include <zcbor_encode.h>

#ifndef ZCBOR_CANONICAL
#error "EDHOC rejects CBOR that is not deterministically encoded: define ZCBOR_CANONICAL"
#endif

/* The state, one backup (to enter an array or map) and zcbor's constant part. */
struct decoder {
    zcbor_state_t states[3];
};

static zcbor_state_t *start(struct decoder *decoder, struct edhoc_bytes in)
{
    zcbor_new_state(decoder->states, EDHOC_COUNT(decoder->states), in.data, in.length, 1, NULL, 0);
    return decoder->states;
}

static bool take(struct edhoc_bytes *in, const zcbor_state_t *state)
{
    in->length -= (size_t)(state->payload - in->data);
    in->data = state->payload;
    return true;
}

bool cbor_next_is(struct edhoc_bytes in, zcbor_major_type_t type)
{
    return in.length > 0 && ZCBOR_MAJOR_TYPE(in.data[0]) == type;
}

bool cbor_read_int(struct edhoc_bytes *in, int32_t *value)
{
    struct decoder decoder;
    zcbor_state_t *state = start(&decoder, *in);
    return zcbor_int32_decode(state, value) && take(in, state);
}

bool cbor_read_bytes(struct edhoc_bytes *in, struct edhoc_bytes *value)
{
    struct decoder decoder;
    zcbor_state_t *state = start(&decoder, *in);
    struct zcbor_string string;
    if (!zcbor_bstr_decode(state, &string)) {
        return false;
    }
    *value = (struct edhoc_bytes){string.value, string.len};
    return take(in, state);
}

static bool read_container(struct edhoc_bytes *in, bool map, size_t *items)
{
    struct decoder decoder;
    zcbor_state_t *state = start(&decoder, *in);
    if (!(map ? zcbor_map_start_decode(state) : zcbor_list_start_decode(state))) {
        return false;
    }
    *items = state->elem_count;
    return *items < in->length && take(in, state);
}

bool cbor_read_array(struct edhoc_bytes *in, size_t *count)
{
    return read_container(in, false, count);
}

bool cbor_read_map(struct edhoc_bytes *in, size_t *pairs)
{
    size_t items;
    if (!read_container(in, true, &items)) {
        return false;
    }
    *pairs = items / 2;
    return true;
}

/* Takes a head, and a string's content; `inside` is the number of items that belong to it. */
static bool skip_head(struct edhoc_bytes *in, size_t *inside)
{
    *inside = 0;
    if (cbor_next_is(*in, ZCBOR_MAJOR_TYPE_LIST) || cbor_next_is(*in, ZCBOR_MAJOR_TYPE_MAP)) {
        return read_container(in, cbor_next_is(*in, ZCBOR_MAJOR_TYPE_MAP), inside);
    }
    struct decoder decoder;
    zcbor_state_t *state = start(&decoder, *in);
    struct zcbor_string string;
    int64_t number;
    uint32_t tag;
    bool flag;
    if (zcbor_tag_decode(state, &tag)) {
        *inside = 1;
        return take(in, state);
    }
    return (zcbor_int64_decode(state, &number) || zcbor_bstr_decode(state, &string) ||
            zcbor_tstr_decode(state, &string) || zcbor_bool_decode(state, &flag) ||
            zcbor_nil_expect(state, NULL)) &&
           take(in, state);
}

/* zcbor_any_skip() would recurse as deep as the peer nests, and in zcbor 0.9.1 it lets a string
 * run past the end of the input by the length of its head. */
bool cbor_read_item(struct edhoc_bytes *in, struct edhoc_bytes *item)
{
    struct edhoc_bytes rest = *in;
    for (size_t pending = 1, inside; pending > 0; pending += inside - 1) {
        if (pending > rest.length || !skip_head(&rest, &inside)) {
            return false;
        }
    }
    *item = (struct edhoc_bytes){in->data, in->length - rest.length};
    *in = rest;
    return true;
}

static bool is_one_byte_int(struct edhoc_bytes value)
{
    int32_t number;
    return value.length == 1 && cbor_read_int(&value, &number);
}

bool cbor_read_identifier(struct edhoc_bytes *in, struct edhoc_bytes *value)
{
    if (in->length > 0 && is_one_byte_int((struct edhoc_bytes){in->data, 1})) {
        return cbor_read_item(in, value);
    }
    struct edhoc_bytes rest = *in;
    if (!cbor_read_bytes(&rest, value) || is_one_byte_int(*value)) {
        return false;
    }
    *in = rest;
    return true;
}

struct edhoc_bytes cbor_head(uint8_t space[CBOR_MAX_HEAD_BYTES], zcbor_major_type_t type,
                             size_t argument)
{
    /* Every head is an unsigned integer with the type in its top three bits. */
    zcbor_state_t state;
    zcbor_new_state(&state, 1, space, CBOR_MAX_HEAD_BYTES, 0, NULL, 0);
    zcbor_uint32_put(&state, (uint32_t)argument);
    space[0] |= (uint8_t)(type << 5);
    return (struct edhoc_bytes){space, (size_t)(state.payload - space)};
}

void cbor_write_head(struct edhoc_buffer *out, zcbor_major_type_t type, size_t argument)
{
    uint8_t space[CBOR_MAX_HEAD_BYTES] = {0};
    edhoc_append(out, cbor_head(space, type, argument));
}

void cbor_write_bytes(struct edhoc_buffer *out, struct edhoc_bytes value)
{
    cbor_write_head(out, ZCBOR_MAJOR_TYPE_BSTR, value.length);
    edhoc_append(out, value);
}

void cbor_write_identifier(struct edhoc_buffer *out, struct edhoc_bytes value)
{
    if (is_one_byte_int(value)) {
        edhoc_append(out, value);
    } else {
        cbor_write_bytes(out, value);
    }
}

void cbor_wrap(struct edhoc_buffer *out)
{
    uint8_t space[CBOR_MAX_HEAD_BYTES] = {0};
    size_t content_length = out->length;
    struct edhoc_bytes head = cbor_head(space, ZCBOR_MAJOR_TYPE_BSTR, content_length);
    edhoc_append(out, head);
    if (!out->overflow) {
        memmove(out->data + head.length, out->data, content_length);
        memcpy(out->data, head.data, head.length);
    }
}
