/* The primitives of suite 2 on wolfCrypt, for src/crypto.rs. Keys, coordinates and digests have 32
 * bytes. A failure calls bench_fail() and leaves the output as it was. */
#ifndef LAKERS_CRYPTO_H
#define LAKERS_CRYPTO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `peer_point` is the peer's static key as 04, x and y; it is not copied. */
bool crypto_setup(const uint8_t *peer_point);

/* Whether anything has failed since the last crypto_forget(). */
bool crypto_failed(void);
void crypto_forget(void);

/* Takes wolfCrypt's result, 0 or an error. */
void crypto_note(int error);

void crypto_sha256(const uint8_t *data, size_t length, uint8_t *digest);
void crypto_extract(const uint8_t *salt, const uint8_t *secret, uint8_t *prk);
void crypto_expand(const uint8_t *prk, const uint8_t *info, size_t info_length, uint8_t *out,
                   size_t length);
void crypto_key_pair(uint8_t *private_key, uint8_t *x);
void crypto_ecdh(const uint8_t *private_key, const uint8_t *x, uint8_t *secret);
uint8_t crypto_random_byte(void);

#endif
