/* What carries records: datagrams (datagrams.c) for DTLS, CoAP POSTs (posts.c) for TLS. */
#ifndef CARRIER_H
#define CARRIER_H

#include "bench.h"

void carrier_setup(void);

/* Lets carrier_read() wait for one more datagram. Without this it returns BENCH_TIMEOUT at once,
 * so a library hands control back after each datagram and its timer can be set afresh. */
void carrier_expect(uint32_t timeout_ms);

/* Whether that wait ran out. */
bool carrier_timed_out(void);

/* Returns a length above 0, BENCH_TIMEOUT or BENCH_ABORTED. */
int carrier_read(uint8_t *buffer, size_t capacity);

bool carrier_write(const uint8_t *data, size_t length);

/* Delivers what has been written. Whatever the peer answers can then be read. */
bool carrier_flush(void);

/* After a failure: sends what has been written, such as an alert, and waits for nothing. */
void carrier_abandon(void);

void carrier_close(void);

#if TLS_DATAGRAMS
/* A count that rises with every datagram sent. */
uint32_t carrier_datagrams_sent(void);
#endif

#endif
