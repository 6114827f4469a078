/* engine.h on lakers: method 3, suite 2, raw public keys. */
#include "crypto.h"
#include "lakers.h"
#include "transport.h"

/* Generated: private_key, own_ccs, own_point, peer_ccs, peer_point, OWN_KID and PEER_KID. */
#include "lakers_credentials.h"

#define SUITE 2

static const struct lakers_identities identities = {
    .private_key = private_key,
    .own = {{own_ccs, sizeof own_ccs}, own_point + 1, OWN_KID},
    .peer = {{peer_ccs, sizeof peer_ccs}, peer_point + 1, PEER_KID},
    .by_value = LAKERS_BY_VALUE,
};

static bool succeeded(uint8_t status)
{
    static const char *const reasons[] = {
        [LAKERS_MALFORMED] = "an EDHOC message is malformed",
        [LAKERS_UNKNOWN_CREDENTIAL] = "the peer's credential is not trusted",
        [LAKERS_NOT_AUTHENTIC] = "an EDHOC message does not verify",
        [LAKERS_WRONG_METHOD] = "the EDHOC method is not supported",
        [LAKERS_WRONG_SUITE] = "no cipher suite in common",
        [LAKERS_CRITICAL_EAD] = "critical EAD is not supported",
        [LAKERS_OTHER] = "lakers failed",
    };
    return !crypto_failed() && (status == LAKERS_OK || bench_fail(reasons[status], 0));
}

/* What lakers wrote with a failed primitive must not be sent. */
static enum engine_status conclude(bool success, struct engine_output *output)
{
    if (!success) {
        output->length = 0;
    }
    return success ? ENGINE_OK : ENGINE_FAILED;
}

#if !BENCH_INITIATOR || EDHOC_MESSAGE_4
/* lakers trusts the head of message_3 and message_4, and panics if it promises too much. */
static bool is_byte_string(const uint8_t *message, size_t length)
{
    bool whole = length > 0 && edhoc_byte_string_length(message, length) == length;
    return whole || succeeded(LAKERS_MALFORMED);
}
#endif

bool engine_setup(void)
{
    return crypto_setup(peer_point);
}

#if BENCH_INITIATOR
bool engine_message_1(const struct engine_id *c_i, struct engine_output *message_1)
{
    return succeeded(lakers_write_message_1(c_i, message_1));
}

bool engine_renegotiate(const uint8_t *error, size_t length)
{
    (void)error;
    (void)length;
    return succeeded(LAKERS_WRONG_SUITE);
}

enum engine_status engine_message_2(const uint8_t *message_2, size_t length, struct engine_id *c_r,
                                    struct engine_output *message_3)
{
    const struct lakers_input input = {message_2, length};
    return conclude(succeeded(lakers_answer_message_2(&identities, &input, c_r, message_3)) &&
                        (EDHOC_MESSAGE_4 || succeeded(lakers_expect_no_message_4())),
                    message_3);
}

#if EDHOC_MESSAGE_4
bool engine_message_4(const uint8_t *message_4, size_t length)
{
    return is_byte_string(message_4, length) &&
           succeeded(lakers_read_message_4(&(struct lakers_input){message_4, length}));
}
#endif
#else
enum engine_status engine_message_1(const uint8_t *message_1, size_t length, struct engine_id *c_i,
                                    struct engine_output *message_2)
{
    const struct lakers_input input = {message_1, length};
    uint8_t status = lakers_answer_message_1(&identities, &input, c_i, engine_other_id, message_2);
    if (status == LAKERS_WRONG_SUITE) {
        message_2->data[0] = EDHOC_ERROR_WRONG_SUITE;
        message_2->data[1] = SUITE;
        message_2->length = 2;
        return ENGINE_WRONG_SUITE;
    }
    return conclude(succeeded(status), message_2);
}

enum engine_status engine_message_3(const uint8_t *message_3, size_t length,
                                    struct engine_output *message_4)
{
    const struct lakers_input input = {message_3, length};
    return conclude(is_byte_string(message_3, length) &&
                        succeeded(lakers_read_message_3(&identities, &input)) &&
                        succeeded(EDHOC_MESSAGE_4 ? lakers_write_message_4(message_4)
                                                  : lakers_omit_message_4()),
                    message_4);
}
#endif

bool engine_export(uint16_t label, uint8_t *secret, size_t length)
{
    struct engine_output output = {secret, 0};
    bool exported = label < 24 && lakers_export((uint8_t)label, length, &output);
    return succeeded(exported ? LAKERS_OK : LAKERS_OTHER);
}

void engine_close(void)
{
    lakers_close();
    crypto_forget();
}
