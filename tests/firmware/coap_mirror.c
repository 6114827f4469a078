/* protocol.h for testing block-wise transfer. The client posts a body of the next length in
 * MIRROR_LENGTHS to /mirror, and expects it back reversed. `tx` holds 64-byte blocks at most. */
#include <string.h>

#include "bench.h"
#include "coap/block.h"
#include "protocol.h"

const uint16_t protocol_port = COAP_PORT;

static uint8_t tx[100], rx[PLATFORM_MAX_DATAGRAM], incoming[3000], outgoing[4000];

#if BENCH_INITIATOR
static struct coap_client client = {
    .link = &coap_udp, .tx = COAP_BUFFER(tx), .rx = COAP_BUFFER(rx), .body = COAP_BUFFER(incoming)};

bool protocol_setup(void)
{
    coap_client_start(&client);
    return true;
}

bool protocol_handshake(void)
{
    static const size_t lengths[] = {MIRROR_LENGTHS};
    static size_t turn;
    size_t length = lengths[turn++ % (sizeof lengths / sizeof *lengths)];
    for (size_t i = 0; i < length; i++) {
        outgoing[i] = (uint8_t)(i % 251);
    }
    struct coap_message response;
    if (!coap_post(&client, "mirror", 2, (struct coap_body){42, outgoing, length}, &response)) {
        return false;
    }
    if (response.code != COAP_CHANGED) {
        return bench_fail("refused", COAP_DECIMAL(response.code));
    }
    bool right = response.payload_length == length;
    for (size_t i = 0; right && i < length; i++) {
        right = response.payload[i] == outgoing[length - 1 - i];
    }
    return right || bench_fail("wrong body", 0);
}

void protocol_close(void) {}
#else
static struct coap_server server = {
    .link = &coap_udp, .tx = COAP_BUFFER(tx), .rx = COAP_BUFFER(rx)};
static struct coap_resource resource = {
    .server = &server, .path = "mirror", .body = COAP_BUFFER(incoming)};

bool protocol_setup(void)
{
    return true;
}

bool protocol_handshake(void)
{
    return true;
}

bool protocol_serve(void)
{
    struct coap_message request;
    enum coap_event event = coap_receive(&server, 0, &request);
    if (event == COAP_REQUEST) {
        event = coap_take_post(&resource, &request);
    }
    if (event != COAP_REQUEST) {
        return event != COAP_FAILED;
    }
    size_t length = request.payload_length;
    for (size_t i = 0; i < length; i++) {
        outgoing[i] = request.payload[length - 1 - i];
    }
    return coap_reply(&resource, COAP_CHANGED, (struct coap_body){42, outgoing, length});
}

void protocol_close(void)
{
    coap_resource_forget(&resource);
}
#endif

bool protocol_secret(uint8_t secret[PROTOCOL_SECRET_BYTES])
{
    memset(secret, 0, PROTOCOL_SECRET_BYTES);
    return true;
}
