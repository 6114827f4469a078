/* The server's session tickets, sealed with AES-128-CCM under a key drawn at boot. wolfSSL's own
 * sealing would link in a second cipher. */
#include "context.h"

#include <string.h>

#include <wolfssl/wolfcrypt/aes.h>

#define NONCE_BYTES 13
#define TAG_BYTES 16

static uint8_t ticket_key[AES_128_KEY_SIZE];

static int protect(WOLFSSL *ssl, unsigned char name[WOLFSSL_TICKET_NAME_SZ],
                   unsigned char iv[WOLFSSL_TICKET_IV_SZ], unsigned char mac[WOLFSSL_TICKET_MAC_SZ],
                   int sealing, unsigned char *ticket, int length, int *result_length, void *unused)
{
    (void)unused;
    if (sealing) {
        memset(name, 1, WOLFSSL_TICKET_NAME_SZ); /* of the only key; zeros are refused */
        memset(mac, 0, WOLFSSL_TICKET_MAC_SZ);
        if (wc_RNG_GenerateBlock(wolfSSL_GetRNG(ssl), iv, WOLFSSL_TICKET_IV_SZ) != 0) {
            return WOLFSSL_TICKET_RET_FATAL;
        }
    }
    Aes aes;
    word32 size = (word32)length;
    bool done = wc_AesInit(&aes, NULL, INVALID_DEVID) == 0 &&
                wc_AesCcmSetKey(&aes, ticket_key, sizeof ticket_key) == 0 &&
                (sealing ? wc_AesCcmEncrypt(&aes, ticket, ticket, size, iv, NONCE_BYTES, mac,
                                            TAG_BYTES, name, WOLFSSL_TICKET_NAME_SZ)
                         : wc_AesCcmDecrypt(&aes, ticket, ticket, size, iv, NONCE_BYTES, mac,
                                            TAG_BYTES, name, WOLFSSL_TICKET_NAME_SZ)) == 0;
    wc_AesFree(&aes);
    *result_length = length;
    return done ? WOLFSSL_TICKET_RET_OK : WOLFSSL_TICKET_RET_REJECT;
}

bool tickets_setup(WOLFSSL_CTX *context)
{
    platform_entropy(ticket_key, sizeof ticket_key);
    /* The engine sends one itself, after a full handshake only. */
    return accepted(wolfSSL_CTX_set_num_tickets(context, 0)) &&
           accepted(wolfSSL_CTX_set_TicketHint(context, WOLFSSL_SESSION_TIMEOUT)) &&
           accepted(wolfSSL_CTX_set_TicketEncCb(context, protect));
}
