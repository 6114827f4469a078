/* Stands in for the CryptoCell, on the software that it replaces. Its private keys begin with a
 * zero byte, which a conversion that drops leading zeros gets wrong. */
#include <wolfssl/wolfcrypt/settings.h>

#include <wolfssl/wolfcrypt/ecc.h>
#include <wolfssl/wolfcrypt/sp.h>

#include "cc310.h"

__typeof__(sp_ecc_secret_gen_256) __real_sp_ecc_secret_gen_256;
__typeof__(sp_ecc_sign_256) __real_sp_ecc_sign_256;
__typeof__(sp_ecc_verify_256) __real_sp_ecc_verify_256;

static ecc_key key;
static WC_RNG rng;

static bool begin(void)
{
    static bool seeded;
    seeded = seeded || wc_InitRng(&rng) == 0;
    return seeded && wc_ecc_init(&key) == 0;
}

static bool load(mp_int *number, const uint8_t *bytes)
{
    return mp_init(number) == 0 && mp_read_unsigned_bin(number, bytes, CC310_BYTES) == 0;
}

static bool save(const mp_int *number, uint8_t *bytes)
{
    return mp_to_unsigned_bin_len(number, bytes, CC310_BYTES) == 0;
}

static bool load_point(const uint8_t *point)
{
    return wc_ecc_import_x963_ex(point, CC310_POINT_BYTES, &key, ECC_SECP256R1) == 0;
}

bool cc310_generate(uint8_t *scalar, uint8_t *point)
{
    scalar[0] = 0;
    point[0] = ECC_POINT_UNCOMP;
    return !CC310_BROKEN && begin() &&
           wc_RNG_GenerateBlock(&rng, scalar + 1, CC310_BYTES - 1) == 0 && load(key.k, scalar) &&
           sp_ecc_mulmod_base_256(key.k, &key.pubkey, 1, NULL) == 0 &&
           save(key.pubkey.x, point + 1) && save(key.pubkey.y, point + 1 + CC310_BYTES);
}

bool cc310_agree(uint8_t *scalar, uint8_t *point, uint8_t *secret)
{
    word32 length = CC310_BYTES;
    return begin() && load_point(point) && load(key.k, scalar) &&
           __real_sp_ecc_secret_gen_256(key.k, &key.pubkey, secret, &length, NULL) == 0;
}

bool cc310_sign(uint8_t *scalar, uint8_t *digest, uint8_t *signature)
{
    mp_int r, s;
    return begin() && load(key.k, scalar) && mp_init(&r) == 0 && mp_init(&s) == 0 &&
           __real_sp_ecc_sign_256(digest, CC310_BYTES, &rng, key.k, &r, &s, NULL, NULL) == 0 &&
           save(&r, signature) && save(&s, signature + CC310_BYTES);
}

bool cc310_verify(uint8_t *point, uint8_t *digest, uint8_t *signature, bool *valid)
{
    mp_int r, s;
    int result = 0;
    bool ok = begin() && load_point(point) && load(&r, signature) &&
              load(&s, signature + CC310_BYTES) &&
              __real_sp_ecc_verify_256(digest, CC310_BYTES, key.pubkey.x, key.pubkey.y,
                                       key.pubkey.z, &r, &s, &result, NULL) == 0;
    *valid = result == 1;
    return ok;
}
