/* AES-128 on the ECB peripheral. It only encrypts, which is all that CCM and GCM need. */
#include <string.h>

#include "fsl_mmcau.h"
#include "platform.h"

#define KEY_BYTES 16
#define BLOCK_BYTES 16

/* The peripheral expands the key itself, for every block. */
void MMCAU_AES_SetKey(const uint8_t *key, size_t length, uint8_t *schedule)
{
    if (length != KEY_BYTES) {
        bench_fault("the ECB peripheral has only AES-128", (uint32_t)length);
    }
    memcpy(schedule, key, KEY_BYTES);
}

void MMCAU_AES_EncryptEcb(const uint8_t *in, const uint8_t *schedule, uint32_t rounds, uint8_t *out)
{
    (void)rounds;
    uint8_t block[BLOCK_BYTES]; /* wolfCrypt often encrypts in place */
    platform_aes_ecb(schedule, in, block);
    memcpy(out, block, sizeof block);
}
