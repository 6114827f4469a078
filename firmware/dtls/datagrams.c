/* carrier.h on UDP. */
#include "carrier.h"
#include "protocol.h"

const uint16_t protocol_port = 5684;

static enum { IDLE, EXPECTING, TIMED_OUT } state;
static uint32_t wait_ms;
static uint32_t sent;

void carrier_setup(void) {}

void carrier_expect(uint32_t timeout_ms)
{
    state = EXPECTING;
    wait_ms = timeout_ms;
}

bool carrier_timed_out(void)
{
    return state == TIMED_OUT;
}

int carrier_read(uint8_t *buffer, size_t capacity)
{
    if (state != EXPECTING) {
        return BENCH_TIMEOUT;
    }
    int length = bench_receive(buffer, capacity, wait_ms);
    state = length == BENCH_TIMEOUT ? TIMED_OUT : IDLE;
    /* The libraries would take an empty datagram for the end of the connection. */
    return length == 0 ? BENCH_TIMEOUT : length;
}

bool carrier_write(const uint8_t *data, size_t length)
{
    sent++;
    return bench_send(data, length);
}

bool carrier_flush(void)
{
    return true;
}

void carrier_abandon(void) {}

void carrier_close(void)
{
    state = IDLE;
}

uint32_t carrier_datagrams_sent(void)
{
    return sent;
}
