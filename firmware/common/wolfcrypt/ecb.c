/* AES on the ECB peripheral, through wolfCrypt's hooks for the nRF51, which has the same one. */
#include <wolfssl/wolfcrypt/settings.h>

#include <wolfssl/wolfcrypt/error-crypt.h>
#include <wolfssl/wolfcrypt/port/nrf51.h>

#include "platform.h"

#define AES_128_ROUNDS 10

/* The key comes again with every block. */
int nrf51_aes_set_key(const byte *key)
{
    (void)key;
    return 0;
}

int nrf51_aes_encrypt(const byte *in, const byte *key, word32 rounds, byte *out)
{
    if (rounds != AES_128_ROUNDS) {
        return BAD_FUNC_ARG;
    }
    byte block[16]; /* wolfCrypt often encrypts in place */
    platform_aes_ecb(key, in, block);
    XMEMCPY(out, block, sizeof block);
    return 0;
}
