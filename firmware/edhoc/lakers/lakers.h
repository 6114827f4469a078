/* The Rust library in src/. It holds one session; a step that fails closes it. No pointer may be
 * NULL, and an output needs room for the longest message that the credentials give. */
#ifndef LAKERS_H
#define LAKERS_H

#include "engine.h"

/* What the steps return. */
enum lakers_status {
    LAKERS_OK,
    LAKERS_MALFORMED,
    LAKERS_UNKNOWN_CREDENTIAL,
    LAKERS_NOT_AUTHENTIC,
    LAKERS_WRONG_METHOD,
    LAKERS_WRONG_SUITE,
    LAKERS_CRITICAL_EAD,
    LAKERS_OTHER,
};

struct lakers_input {
    const uint8_t *data;
    size_t length;
};

struct lakers_raw_key {
    struct lakers_input ccs;
    const uint8_t *x;
    uint8_t kid;
};

struct lakers_identities {
    const uint8_t *private_key;
    struct lakers_raw_key own;
    struct lakers_raw_key peer; /* the only one trusted, whether it comes by kid or by value */
    bool by_value;
};

uint8_t lakers_write_message_1(const struct engine_id *c_i, struct engine_output *message_1);
uint8_t lakers_answer_message_2(const struct lakers_identities *identities,
                                const struct lakers_input *message_2, struct engine_id *c_r,
                                struct engine_output *message_3);
uint8_t lakers_read_message_4(const struct lakers_input *message_4);
uint8_t lakers_expect_no_message_4(void);

uint8_t lakers_answer_message_1(const struct lakers_identities *identities,
                                const struct lakers_input *message_1, struct engine_id *c_i,
                                struct engine_id (*choose_c_r)(const struct engine_id *c_i),
                                struct engine_output *message_2);
uint8_t lakers_read_message_3(const struct lakers_identities *identities,
                              const struct lakers_input *message_3);
uint8_t lakers_write_message_4(struct engine_output *message_4);
uint8_t lakers_omit_message_4(void);

/* The label must be below 24. False unless the session is complete. */
bool lakers_export(uint8_t label, size_t length, struct engine_output *secret);
void lakers_close(void);

#endif
