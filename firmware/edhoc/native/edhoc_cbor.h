/* Deterministically encoded CBOR sequences, on zcbor. A reader takes one item off the front of
 * `in`; if the item is of another type or badly encoded, it returns false and takes nothing. */
#ifndef EDHOC_CBOR_H
#define EDHOC_CBOR_H

#include "edhoc_bytes.h"

#include <zcbor_common.h>

#define CBOR_MAX_HEAD_BYTES 5

bool cbor_next_is(struct edhoc_bytes in, zcbor_major_type_t type);

bool cbor_read_int(struct edhoc_bytes *in, int32_t *value);
bool cbor_read_bytes(struct edhoc_bytes *in, struct edhoc_bytes *value);

/* Take only the head; the elements, or a map's pairs, follow in `in`. */
bool cbor_read_array(struct edhoc_bytes *in, size_t *count);
bool cbor_read_map(struct edhoc_bytes *in, size_t *pairs);

/* Any item, still encoded, whose simple values are false, true or null. */
bool cbor_read_item(struct edhoc_bytes *in, struct edhoc_bytes *item);

/* A connection identifier or a kid: a byte string, except that a single byte which is the encoding
 * of an integer must stand by itself (RFC 9528, section 3.3.2). */
bool cbor_read_identifier(struct edhoc_bytes *in, struct edhoc_bytes *value);

/* The head of an item, for hashing a string without copying it. The result points to `space`. */
struct edhoc_bytes cbor_head(uint8_t space[CBOR_MAX_HEAD_BYTES], zcbor_major_type_t type,
                             size_t argument);

void cbor_write_head(struct edhoc_buffer *out, zcbor_major_type_t type, size_t argument);
void cbor_write_bytes(struct edhoc_buffer *out, struct edhoc_bytes value);
void cbor_write_identifier(struct edhoc_buffer *out, struct edhoc_bytes value);

/* Turns all that `out` holds into one byte string. */
void cbor_wrap(struct edhoc_buffer *out);

#endif
