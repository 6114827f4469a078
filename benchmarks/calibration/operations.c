/* In place of a handshake: the four operations of P256-Cortex-M4, each logged as its phase. */
#include "bench.h"
#include "p256-cortex-m4.h"
#include "phases.h"
#include "protocol.h"

const uint16_t protocol_port = 5683;

bool protocol_setup(void)
{
    return true;
}

bool protocol_handshake(void)
{
    uint32_t key[8], nonce[8], x[8], y[8], r[8], s[8];
    uint8_t hash[32], secret[32];
    platform_entropy((uint8_t *)key, sizeof key);
    platform_entropy((uint8_t *)nonce, sizeof nonce);
    platform_entropy(hash, sizeof hash);

    phase_enter(PHASE_KEYGEN);
    bool valid = p256_keygen(x, y, key);
    phase_enter(PHASE_SIGN);
    valid &= p256_sign(r, s, hash, sizeof hash, key, nonce);
    phase_enter(PHASE_VERIFY);
    valid &= p256_verify(x, y, hash, sizeof hash, r, s);
    phase_enter(PHASE_ECDH);
    valid &= p256_ecdh_calc_shared_secret(secret, nonce, x, y);
    phase_enter(PHASE_OTHER);
    return valid || bench_fail("an operation failed", 0);
}

bool protocol_secret(uint8_t secret[PROTOCOL_SECRET_BYTES])
{
    (void)secret;
    return true;
}

void protocol_close(void) {}
