//! What is kept between messages, and the exporter.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use lakers::{Completed, MAX_KDF_CONTEXT_LEN, ProcessedM3, WaitM2, WaitM3, WaitM4, edhoc_exporter};

use crate::crypto::WolfCrypt;
use crate::ffi::Output;

/// The states of a session follow one another, so they share their memory.
pub enum Session {
    Closed,
    AwaitingMessage2(WaitM2),
    AwaitingMessage3(WaitM3),
    AwaitingMessage4(WaitM4),
    OwingMessage4(ProcessedM3),
    Complete(Completed),
}

struct Slot(UnsafeCell<Session>);

// SAFETY: the firmware has one thread, and no interrupt handler calls this library.
unsafe impl Sync for Slot {}

static SESSION: Slot = Slot(UnsafeCell::new(Session::Closed));

/// Leaves the session closed and wiped, so that a step that fails cannot be followed by another.
pub fn take() -> Session {
    let slot = SESSION.0.get();
    // SAFETY: no reference to the slot ever exists, and it holds a valid value again on return.
    unsafe {
        let session = slot.read();
        slot.cast::<MaybeUninit<Session>>()
            .write_volatile(MaybeUninit::zeroed());
        slot.write(Session::Closed);
        session
    }
}

pub fn keep(session: Session) {
    // SAFETY: no reference to the slot ever exists.
    unsafe { SESSION.0.get().write(session) }
}

#[unsafe(no_mangle)]
extern "C" fn lakers_export(label: u8, length: usize, secret: &mut Output) -> bool {
    let Session::Complete(keys) = take() else {
        return false;
    };
    let context = [0; MAX_KDF_CONTEXT_LEN];
    secret.set(&edhoc_exporter(&keys, &mut WolfCrypt, label, &context, 0, length)[..length]);
    keep(Session::Complete(keys));
    true
}

#[unsafe(no_mangle)]
extern "C" fn lakers_close() {
    take();
}
