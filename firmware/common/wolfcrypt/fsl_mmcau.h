/* The calls through which wolfCrypt drives NXP's AES unit, which ecb.c gives to the ECB
 * peripheral. wolfCrypt's own port for that peripheral cannot be built with CCM decryption. */
#ifndef FSL_MMCAU_H
#define FSL_MMCAU_H

#include <stddef.h>
#include <stdint.h>

void MMCAU_AES_SetKey(const uint8_t *key, size_t length, uint8_t *schedule);
void MMCAU_AES_EncryptEcb(const uint8_t *in, const uint8_t *schedule, uint32_t rounds,
                          uint8_t *out);

/* Never linked. */
void MMCAU_AES_DecryptEcb(const uint8_t *in, const uint8_t *schedule, uint32_t rounds,
                          uint8_t *out);

#endif
