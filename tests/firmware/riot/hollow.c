/* The symbols that the RIOT port and RIOT provide, with nothing behind them. */
extern char bench_stack[];
void bench_main(void);

void port_start(void)
{
    __asm__ volatile("" : : "r"(bench_stack));
    bench_main();
}

#define HOLLOW(name) void name(void) __attribute__((alias("port_start")))

HOLLOW(platform_net_start);
HOLLOW(platform_net_prepare);
HOLLOW(platform_udp_send);
HOLLOW(platform_udp_receive);
HOLLOW(platform_wait);
HOLLOW(platform_counters);
HOLLOW(platform_now_us);
HOLLOW(platform_entropy);
HOLLOW(platform_aes_ecb);
HOLLOW(platform_marker);
HOLLOW(platform_console_write);
HOLLOW(platform_console_read);
HOLLOW(platform_stack);
HOLLOW(platform_halt);
HOLLOW(cc310_generate);
HOLLOW(cc310_agree);
HOLLOW(cc310_sign);
HOLLOW(cc310_verify);
HOLLOW(_sbrk);
