/* What suites 0 and 2 share, on wolfCrypt: SHA-256 and HKDF. Inputs come in
 * parts, so that a certificate is hashed where it lies. */
#ifndef EDHOC_SYMMETRIC_H
#define EDHOC_SYMMETRIC_H

#include "edhoc_bytes.h"

#define EDHOC_HASH_BYTES 32

bool edhoc_hash(const struct edhoc_bytes *parts, size_t count, uint8_t digest[EDHOC_HASH_BYTES]);

/* EDHOC_Extract. `prk` may be `salt`. */
bool edhoc_extract(const uint8_t salt[EDHOC_HASH_BYTES], struct edhoc_bytes secret,
                   uint8_t prk[EDHOC_HASH_BYTES]);

/* EDHOC_KDF, with the concatenation of `context` as its context. */
bool edhoc_kdf(const uint8_t prk[EDHOC_HASH_BYTES], uint32_t label,
               const struct edhoc_bytes *context, size_t count, uint8_t *out, size_t length);

/* The same, but its output is XORed into `data`. */
bool edhoc_kdf_xor(const uint8_t prk[EDHOC_HASH_BYTES], uint32_t label,
                   const struct edhoc_bytes *context, size_t count, uint8_t *data, size_t length);

/* In constant time. */
bool edhoc_secrets_equal(const uint8_t *a, const uint8_t *b, size_t length);

void edhoc_wipe(void *secret, size_t length);

#endif
