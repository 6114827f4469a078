/* Checks a peer's certificate, which a trust anchor must have issued directly. The boards have no
 * calendar, so the period of validity is not checked. */
#ifndef EDHOC_CERTIFICATE_H
#define EDHOC_CERTIFICATE_H

#include "edhoc_curve.h"

/* Names are encoded as in the certificate: a Name in DER, or in CBOR. */
struct edhoc_trust {
    struct edhoc_bytes anchor_name;
    struct edhoc_bytes anchor_key;
    struct edhoc_bytes subject;
};

/* What the certificate must be good for. */
struct edhoc_purpose {
    const struct edhoc_curve *curve; /* also that of the anchor's key */
    bool signing;                    /* or else key agreement */
};

static inline enum edhoc_key_type edhoc_key_for(struct edhoc_purpose purpose)
{
    return purpose.signing ? purpose.curve->signature_key : purpose.curve->agreement_key;
}

/* If the certificate is trusted, these point `public_key` into it. The X.509 check writes to
 * `der`, but leaves it as it was. */
bool edhoc_x509_check(uint8_t *der, size_t length, const struct edhoc_trust *trust,
                      struct edhoc_purpose purpose, struct edhoc_bytes *public_key);
bool edhoc_c509_check(struct edhoc_bytes certificate, const struct edhoc_trust *trust,
                      struct edhoc_purpose purpose, struct edhoc_bytes *public_key);

#endif
