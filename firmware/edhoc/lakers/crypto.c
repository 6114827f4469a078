#include "crypto.h"

#include <string.h>

#include <wolfssl/wolfcrypt/settings.h>

#include <wolfssl/wolfcrypt/ecc.h>
#include <wolfssl/wolfcrypt/error-crypt.h>
#include <wolfssl/wolfcrypt/hash.h>
#include <wolfssl/wolfcrypt/hmac.h>

#include "bench.h"

#define SIZE 32
#define POINT_BYTES (1 + 2 * SIZE)

static const uint8_t prime[SIZE] = {
    0xff, 0xff, 0xff, 0xff, 0,    0,    0,    1,    0,    0,    0,    0,    0,    0,    0,    0,
    0,    0,    0,    0,    0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

static WC_RNG rng;
static bool failed;
/* EDHOC sends x alone, and finding y takes a square root. That is needed once a handshake: the
 * static key is known whole, and the ephemeral one is kept here for its second use. */
static const uint8_t *static_point;
static uint8_t ephemeral_point[POINT_BYTES];

static void fail_on(int error, const char *reason)
{
    if (error != 0) {
        failed = true;
        bench_fail(reason, error);
    }
}

void crypto_note(int error)
{
    fail_on(error, "wolfCrypt failed");
}

bool crypto_setup(const uint8_t *peer_point)
{
    static_point = peer_point;
    crypto_note(wolfCrypt_Init());
    crypto_note(wc_InitRng(&rng));
    return !failed;
}

bool crypto_failed(void)
{
    return failed;
}

void crypto_forget(void)
{
    failed = false;
    ephemeral_point[0] = 0;
}

void crypto_sha256(const uint8_t *data, size_t length, uint8_t *digest)
{
    crypto_note(wc_Sha256Hash(data, (word32)length, digest));
}

void crypto_extract(const uint8_t *salt, const uint8_t *secret, uint8_t *prk)
{
    crypto_note(wc_HKDF_Extract(WC_SHA256, salt, SIZE, secret, SIZE, prk));
}

void crypto_expand(const uint8_t *prk, const uint8_t *info, size_t info_length, uint8_t *out,
                   size_t length)
{
    crypto_note(
        wc_HKDF_Expand(WC_SHA256, prk, SIZE, info, (word32)info_length, out, (word32)length));
}

uint8_t crypto_random_byte(void)
{
    uint8_t value = 0;
    crypto_note(wc_RNG_GenerateByte(&rng, &value));
    return value;
}

void crypto_key_pair(uint8_t *private_key, uint8_t *x)
{
    ecc_key key;
    uint8_t y[SIZE];
    word32 x_length = SIZE, y_length = SIZE, private_length = SIZE;
    int error = wc_ecc_init(&key);
    if (error == 0) {
        error = wc_ecc_make_key_ex(&rng, SIZE, &key, ECC_SECP256R1);
    }
    if (error == 0) {
        error = wc_ecc_export_private_raw(&key, x, &x_length, y, &y_length, private_key,
                                          &private_length);
    }
    wc_ecc_free(&key);
    crypto_note(error);
}

static bool has_x(const uint8_t *point, const uint8_t *x)
{
    return point[0] == ECC_POINT_UNCOMP && memcmp(point + 1, x, SIZE) == 0;
}

/* wolfCrypt checks that the point is on the curve, but not that x is below the field's prime.
 * Either y gives the same shared secret. */
static int import_point(ecc_key *key, const uint8_t *x)
{
    const uint8_t *known = has_x(static_point, x) ? static_point : ephemeral_point;
    if (has_x(known, x)) {
        return wc_ecc_import_x963_ex(known, POINT_BYTES, key, ECC_SECP256R1);
    }
    if (memcmp(x, prime, SIZE) >= 0) {
        return ECC_OUT_OF_RANGE_E;
    }
    uint8_t compressed[1 + SIZE] = {ECC_POINT_COMP_EVEN};
    memcpy(compressed + 1, x, SIZE);
    word32 length = POINT_BYTES;
    int error = wc_ecc_import_x963_ex(compressed, sizeof compressed, key, ECC_SECP256R1);
    return error != 0 ? error : wc_ecc_export_x963(key, ephemeral_point, &length);
}

static int multiply(const uint8_t *private_key, ecc_key *point, uint8_t *secret)
{
    ecc_key key;
    word32 length = SIZE;
    int error = wc_ecc_init(&key);
    if (error == 0) {
        error = wc_ecc_import_private_key_ex(private_key, SIZE, NULL, 0, &key, ECC_SECP256R1);
    }
    if (error == 0) {
        error = wc_ecc_set_rng(&key, &rng);
    }
    if (error == 0) {
        error = wc_ecc_shared_secret(&key, point, secret, &length);
    }
    wc_ecc_free(&key);
    return error;
}

void crypto_ecdh(const uint8_t *private_key, const uint8_t *x, uint8_t *secret)
{
    ecc_key point;
    crypto_note(wc_ecc_init(&point));
    if (!failed) {
        fail_on(import_point(&point, x), "the peer's key is not on the curve");
    }
    if (!failed) {
        crypto_note(multiply(private_key, &point, secret));
    }
    wc_ecc_free(&point);
}
