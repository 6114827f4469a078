//! One DTLS session and its CoAP traffic, on the connected UDP socket that is standard input.
//!
//!     dimpl-peer client|server 1.2|1.3 CERTIFICATE.der KEY.der
//!
//! Prints the peer's certificate and the application data that arrives, in hexadecimal.

use std::error::Error;
use std::net::UdpSocket;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use dimpl::{Config, Dtls, DtlsCertificate, Output};

const DEADLINE: Duration = Duration::from_secs(30);
/// The first shares a datagram with the handshake's last flight in version 1.3.
const REQUESTS: [&[u8]; 2] = [b"\x40\x01\x00\x01\xb2hs", b"\x40\x01\x00\x02\xb2hs"];

fn print_hex(label: &str, data: &[u8]) {
    let digits: Vec<_> = data.iter().map(|byte| format!("{byte:02x}")).collect();
    println!("{label} {}", digits.concat());
}

/// A piggybacked 2.05 of 17 bytes.
fn response_to(request: &[u8]) -> Vec<u8> {
    let header = [0x60, 0x45, request[2], request[3], 0xff];
    header.into_iter().chain(0..12).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [role, version, certificate, key] = arguments.as_slice() else {
        return Err("expected a role, a version, a certificate and a key".into());
    };
    let identity = DtlsCertificate {
        certificate: std::fs::read(certificate)?,
        private_key: std::fs::read(key)?,
    };
    let config = Arc::new(Config::builder().require_client_certificate(true).build()?);
    let start = Instant::now();
    let mut dtls = match version.as_str() {
        "1.2" => Dtls::new_12(config, identity, start),
        _ => Dtls::new_13(config, identity, start),
    };
    let client = role == "client";
    dtls.set_active(client);

    let socket = UdpSocket::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    socket.set_read_timeout(Some(Duration::from_millis(20)))?;
    let mut buffer = [0; 4096];
    let mut finished = false;
    while start.elapsed() < DEADLINE {
        dtls.handle_timeout(Instant::now())?;
        loop {
            match dtls.poll_output(&mut buffer) {
                Output::Packet(datagram) => drop(socket.send(datagram)?),
                Output::PeerCert(der) => print_hex("certificate", der),
                Output::Connected if client => drop(dtls.send_application_data(REQUESTS[0])?),
                Output::ApplicationData(data) => {
                    print_hex("data", data);
                    finished = !client || data[3] == 2;
                    if !client {
                        dtls.send_application_data(&response_to(data))?;
                    } else if !finished {
                        dtls.send_application_data(REQUESTS[1])?;
                    }
                }
                Output::Timeout(_) => break,
                _ => {}
            }
        }
        if finished {
            return Ok(());
        }
        if let Ok(length) = socket.recv(&mut buffer) {
            dtls.handle_packet(&buffer[..length])?;
        }
    }
    Err("no transaction by the deadline".into())
}
