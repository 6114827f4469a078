/* The public-key half of a cipher suite, on wolfCrypt. Keys are raw bytes: a private key has 32;
 * a public key is a SEC 1 point on P-256, and 32 bytes otherwise. */
#ifndef EDHOC_CURVE_H
#define EDHOC_CURVE_H

#include "edhoc_bytes.h"
#include "edhoc_options.h"

#include <wolfssl/wolfcrypt/settings.h>

#include <wolfssl/wolfcrypt/random.h>

#define EDHOC_KEY_BYTES 32
#define EDHOC_MAX_POINT_BYTES 65
#define EDHOC_SIGNATURE_BYTES 64

/* With the numbers of the C509 registry of public key algorithms. */
enum edhoc_key_type { EDHOC_KEY_P256 = 1, EDHOC_KEY_X25519 = 8, EDHOC_KEY_ED25519 = 12 };

struct edhoc_key_pair {
    uint8_t private_key[EDHOC_KEY_BYTES];
    uint8_t public_x[EDHOC_KEY_BYTES]; /* G_X or G_Y */
};

struct edhoc_point {
    uint8_t data[EDHOC_MAX_POINT_BYTES];
    uint8_t length;
};

/* `sign` and `verify` are NULL in a build that has no use for them. */
struct edhoc_curve {
    enum edhoc_key_type agreement_key, signature_key;

    bool (*generate)(WC_RNG *rng, struct edhoc_key_pair *pair);

    /* The public key that a peer's G_X or G_Y stands for, if there is one. */
    bool (*decompress)(const uint8_t x[EDHOC_KEY_BYTES], struct edhoc_point *point);

    bool (*agree)(WC_RNG *rng, const uint8_t private_key[EDHOC_KEY_BYTES],
                  struct edhoc_bytes public_key, uint8_t secret[EDHOC_KEY_BYTES]);

    bool (*sign)(WC_RNG *rng, const uint8_t private_key[EDHOC_KEY_BYTES],
                 struct edhoc_bytes public_key, const struct edhoc_bytes *message, size_t count,
                 uint8_t signature[EDHOC_SIGNATURE_BYTES]);

    bool (*verify)(struct edhoc_bytes public_key, const struct edhoc_bytes *message, size_t count,
                   const uint8_t signature[EDHOC_SIGNATURE_BYTES]);
};

#define EDHOC_WITH_VERIFYING                                                                       \
    (EDHOC_WITH_PEER_SIGNING || EDHOC_WITH_PEER_X509 || EDHOC_WITH_PEER_C509)

extern const struct edhoc_curve edhoc_p256;  /* ECDH and ES256 */
extern const struct edhoc_curve edhoc_25519; /* X25519 and EdDSA */

#endif
