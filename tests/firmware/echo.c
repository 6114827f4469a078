/* A protocol for testing the benchmark loop: the initiator sends a secret and the responder
 * returns it. It takes ECHO_STACK_BYTES of stack and ECHO_HEAP_BYTES of heap to do so. */
#include <string.h>

#include "bench.h"
#include "protocol.h"

const uint16_t protocol_port = 5683;

static uint8_t shared[PROTOCOL_SECRET_BYTES];

__attribute__((noinline)) static uint8_t use_memory(void)
{
    volatile uint8_t stack[ECHO_STACK_BYTES];
    for (size_t i = sizeof stack; i > 0; i--) {
        stack[i - 1] = 1;
    }
    bench_free(bench_malloc(ECHO_HEAP_BYTES));
    return stack[0];
}

static bool take(void)
{
    return bench_receive(shared, sizeof shared, PLATFORM_FOREVER) == sizeof shared;
}

static bool give(void)
{
    return bench_send(shared, sizeof shared);
}

bool protocol_setup(void)
{
    return true;
}

bool protocol_handshake(void)
{
    use_memory();
    platform_entropy(shared, sizeof shared);
    return BENCH_INITIATOR ? give() && take() : take() && give();
}

#if BENCH_INITIATOR
bool protocol_transact(void)
{
    return give() && take();
}
#else
bool protocol_serve(void)
{
    bench_count_transaction();
    return take() && give();
}
#endif

bool protocol_secret(uint8_t secret[PROTOCOL_SECRET_BYTES])
{
    memcpy(secret, shared, sizeof shared);
    return true;
}

void protocol_close(void) {}
