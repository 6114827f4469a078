//! The types of `lakers.h` and `engine.h`.

use lakers::{
    BufferCred, BufferKid, BytesP256ElemLen, ConnId, Credential, CredentialTransfer, EADItem,
    EDHOCError, EdhocMessageBuffer, IdCred, credential_check_or_fetch,
};

/// `enum lakers_status`, but for success.
pub enum Failure {
    Malformed = 1,
    UnknownCredential,
    NotAuthentic,
    WrongMethod,
    WrongSuite,
    CriticalEad,
    Other,
}

impl From<&EDHOCError> for Failure {
    fn from(error: &EDHOCError) -> Self {
        match error {
            EDHOCError::ParsingError => Self::Malformed,
            EDHOCError::UnexpectedCredential => Self::UnknownCredential,
            EDHOCError::MacVerificationFailed => Self::NotAuthentic,
            EDHOCError::UnsupportedMethod => Self::WrongMethod,
            EDHOCError::UnsupportedCipherSuite => Self::WrongSuite,
            _ => Self::Other,
        }
    }
}

impl From<EDHOCError> for Failure {
    fn from(error: EDHOCError) -> Self {
        Self::from(&error)
    }
}

/// Runs one step of the protocol. The result is a byte, since compilers size enums differently.
pub fn status(step: impl FnOnce() -> Result<(), Failure>) -> u8 {
    step().err().map_or(0, |failure| failure as u8)
}

/// Gives `work` a stack frame of its own. lakers' values take hundreds of bytes each; inlined into
/// one frame they would all lie under the curve arithmetic, and the peak would measure this glue.
#[inline(never)]
pub fn apart<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// The benchmark understands no external authorization data, so it may only pass over some.
pub fn pass_over(ead: &Option<EADItem>) -> Result<(), Failure> {
    match ead {
        Some(item) if item.is_critical => Err(Failure::CriticalEad),
        _ => Ok(()),
    }
}

#[repr(C)]
pub struct Input {
    data: *const u8,
    length: usize,
}

impl Input {
    fn bytes(&self) -> &[u8] {
        // SAFETY: only C makes an Input, and points it at that many bytes.
        unsafe { core::slice::from_raw_parts(self.data, self.length) }
    }

    pub fn message(&self) -> Result<EdhocMessageBuffer, EDHOCError> {
        EdhocMessageBuffer::new_from_slice(self.bytes()).or(Err(EDHOCError::ParsingError))
    }
}

#[repr(C)]
pub struct Output {
    data: *mut u8,
    length: usize,
}

impl Output {
    pub fn set(&mut self, bytes: &[u8]) {
        // SAFETY: only C makes an Output, with room for the longest result of its credentials.
        unsafe {
            self.data
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        self.length = bytes.len();
    }
}

#[repr(C)]
pub struct Id {
    length: u8,
    bytes: [u8; 7],
}

impl Id {
    pub fn get(&self) -> Result<ConnId, EDHOCError> {
        let bytes = self.bytes.get(..self.length.into());
        bytes
            .and_then(ConnId::from_slice)
            .ok_or(EDHOCError::EncodingError)
    }

    /// Refuses a byte string that should have been sent as an integer, as RFC 9528 asks.
    pub fn set(&mut self, id: ConnId) -> Result<(), EDHOCError> {
        let bytes = id.as_slice();
        if bytes.len() > self.bytes.len() || ConnId::from_slice(bytes) != Some(id) {
            return Err(EDHOCError::ParsingError);
        }
        self.bytes[..bytes.len()].copy_from_slice(bytes);
        self.length = bytes.len() as u8;
        Ok(())
    }
}

#[repr(C)]
pub struct RawKey {
    ccs: Input,
    x: &'static BytesP256ElemLen,
    kid: u8,
}

impl RawKey {
    pub fn credential(&self) -> Result<Credential, EDHOCError> {
        let too_long = |_| EDHOCError::CredentialTooLongError;
        let ccs = BufferCred::new_from_slice(self.ccs.bytes()).map_err(too_long)?;
        let kid = BufferKid::new_from_slice(&[self.kid]).map_err(too_long)?;
        Ok(Credential::new_ccs(ccs, *self.x).with_kid(kid))
    }
}

#[repr(C)]
pub struct Identities {
    pub private_key: &'static BytesP256ElemLen,
    pub own: RawKey,
    peer: RawKey,
    by_value: bool,
}

impl Identities {
    /// The peer's credential, if `id_cred` refers to it or holds it.
    #[inline(never)]
    pub fn trusted(&self, id_cred: &IdCred) -> Result<Credential, EDHOCError> {
        credential_check_or_fetch(Some(self.peer.credential()?), *id_cred)
    }

    pub fn transfer(&self) -> CredentialTransfer {
        match self.by_value {
            true => CredentialTransfer::ByValue,
            false => CredentialTransfer::ByReference,
        }
    }
}
