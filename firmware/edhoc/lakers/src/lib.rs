//! lakers behind the C interface of `lakers.h`, which also states what callers must uphold.
//! One library serves both roles; the linker keeps the half that an image calls.
#![no_std]

mod crypto;
mod ffi;
mod initiator;
mod responder;
mod session;

use core::ffi::c_char;
use core::panic::PanicInfo;

unsafe extern "C" {
    fn bench_fault(reason: *const c_char, detail: u32) -> !;
}

#[panic_handler]
fn panic(info: &PanicInfo) -> ! {
    let line = info.location().map_or(0, |location| location.line());
    // SAFETY: the reason is a static C string.
    unsafe { bench_fault(c"panic in lakers".as_ptr(), line) }
}
