"""What EDHOC and DTLS 1.3 cost a small device, in bytes, time, energy and memory."""
