/* Cipher suite negotiation (RFC 9528, section 6.3). */
#ifndef EDHOC_SUITES_H
#define EDHOC_SUITES_H

#include "edhoc.h"

/* The most preferred `count` of our suites: SUITES_I up to the selected one, or SUITES_R. */
void edhoc_write_suites(const struct edhoc_settings *settings, size_t count,
                        struct edhoc_buffer *out);

/* Takes SUITES_I. `suite` is the selected one, or NULL if we lack it or have one that the
 * initiator prefers to it. */
bool edhoc_read_suites_i(const struct edhoc_settings *settings, struct edhoc_bytes *in,
                         const struct edhoc_suite **suite);

/* Takes SUITES_R. `suite` is the most preferred of ours in it, or NULL. */
bool edhoc_read_suites_r(const struct edhoc_settings *settings, struct edhoc_bytes *in,
                         const struct edhoc_suite **suite);

#endif
