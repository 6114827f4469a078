#include "ccm.h"

#include <wolfssl/wolfcrypt/settings.h>

#include <wolfssl/wolfcrypt/aes.h>
#include <wolfssl/wolfcrypt/error-crypt.h>

static int load_key(Aes *aes, const uint8_t *key)
{
    int error = wc_AesInit(aes, NULL, INVALID_DEVID);
    return error != 0 ? error : wc_AesCcmSetKey(aes, key, CCM_KEY_BYTES);
}

int ccm_seal(const uint8_t *key, const uint8_t *nonce, const uint8_t *aad, size_t aad_length,
             const uint8_t *plaintext, size_t length, uint8_t *ciphertext)
{
    Aes aes;
    int error = load_key(&aes, key);
    if (error == 0) {
        error =
            wc_AesCcmEncrypt(&aes, ciphertext, plaintext, (word32)length, nonce, CCM_NONCE_BYTES,
                             ciphertext + length, CCM_TAG_BYTES, aad, (word32)aad_length);
    }
    wc_AesFree(&aes);
    return error;
}

int ccm_open(const uint8_t *key, const uint8_t *nonce, const uint8_t *aad, size_t aad_length,
             const uint8_t *ciphertext, size_t length, uint8_t *plaintext)
{
    if (length < CCM_TAG_BYTES) {
        return AES_CCM_AUTH_E;
    }
    length -= CCM_TAG_BYTES;
    Aes aes;
    int error = load_key(&aes, key);
    if (error == 0) {
        error =
            wc_AesCcmDecrypt(&aes, plaintext, ciphertext, (word32)length, nonce, CCM_NONCE_BYTES,
                             ciphertext + length, CCM_TAG_BYTES, aad, (word32)aad_length);
    }
    wc_AesFree(&aes);
    return error;
}
