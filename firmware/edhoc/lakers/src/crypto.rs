//! lakers' `Crypto` on `crypto.c`. Most of the trait cannot return an error, so that file notes
//! one, and the engine asks after every step.

use lakers::{
    AES_CCM_TAG_LEN, BufferCiphertext3, BufferPlaintext3, BytesCcmIvLen, BytesCcmKeyLen,
    BytesHashLen, BytesMaxBuffer, BytesMaxInfoBuffer, BytesP256ElemLen, CryptoTrait, EDHOCError,
    MAX_BUFFER_LEN,
};

type Bytes32 = [u8; 32];

unsafe extern "C" {
    fn crypto_sha256(data: *const u8, length: usize, digest: &mut Bytes32);
    safe fn crypto_extract(salt: &Bytes32, secret: &Bytes32, prk: &mut Bytes32);
    fn crypto_expand(
        prk: &Bytes32,
        info: *const u8,
        info_length: usize,
        out: *mut u8,
        length: usize,
    );
    safe fn crypto_key_pair(private_key: &mut Bytes32, x: &mut Bytes32);
    safe fn crypto_ecdh(private_key: &Bytes32, x: &Bytes32, secret: &mut Bytes32);
    safe fn crypto_random_byte() -> u8;
    safe fn crypto_note(error: i32);
    fn ccm_seal(
        key: &BytesCcmKeyLen,
        nonce: &BytesCcmIvLen,
        aad: *const u8,
        aad_length: usize,
        plaintext: *const u8,
        length: usize,
        ciphertext: *mut u8,
    ) -> i32;
    fn ccm_open(
        key: &BytesCcmKeyLen,
        nonce: &BytesCcmIvLen,
        aad: *const u8,
        aad_length: usize,
        ciphertext: *const u8,
        length: usize,
        plaintext: *mut u8,
    ) -> i32;
}

#[derive(Debug)]
pub struct WolfCrypt;

// SAFETY, for every block below: each pointer comes from a slice of the length passed with it.
impl CryptoTrait for WolfCrypt {
    fn sha256_digest(&mut self, message: &BytesMaxBuffer, length: usize) -> BytesHashLen {
        let mut digest = [0; 32];
        unsafe { crypto_sha256(message[..length].as_ptr(), length, &mut digest) };
        digest
    }

    fn hkdf_expand(
        &mut self,
        prk: &BytesHashLen,
        info: &BytesMaxInfoBuffer,
        info_length: usize,
        length: usize,
    ) -> BytesMaxBuffer {
        let mut output = [0; MAX_BUFFER_LEN];
        let (info, out) = (info[..info_length].as_ptr(), output[..length].as_mut_ptr());
        unsafe { crypto_expand(prk, info, info_length, out, length) };
        output
    }

    fn hkdf_extract(&mut self, salt: &BytesHashLen, secret: &BytesP256ElemLen) -> BytesHashLen {
        let mut prk = [0; 32];
        crypto_extract(salt, secret, &mut prk);
        prk
    }

    fn aes_ccm_encrypt_tag_8(
        &mut self,
        key: &BytesCcmKeyLen,
        nonce: &BytesCcmIvLen,
        aad: &[u8],
        plaintext: &BufferPlaintext3,
    ) -> BufferCiphertext3 {
        let mut ciphertext = BufferCiphertext3::new();
        ciphertext.len = plaintext.len + AES_CCM_TAG_LEN;
        let from = plaintext.as_slice().as_ptr();
        let to = ciphertext.content[..ciphertext.len].as_mut_ptr();
        crypto_note(unsafe {
            ccm_seal(key, nonce, aad.as_ptr(), aad.len(), from, plaintext.len, to)
        });
        ciphertext
    }

    fn aes_ccm_decrypt_tag_8(
        &mut self,
        key: &BytesCcmKeyLen,
        nonce: &BytesCcmIvLen,
        aad: &[u8],
        ciphertext: &BufferCiphertext3,
    ) -> Result<BufferPlaintext3, EDHOCError> {
        let mut plaintext = BufferPlaintext3::new();
        plaintext.len = ciphertext.len.saturating_sub(AES_CCM_TAG_LEN);
        let from = ciphertext.as_slice().as_ptr();
        let to = plaintext.content[..plaintext.len].as_mut_ptr();
        match unsafe {
            ccm_open(
                key,
                nonce,
                aad.as_ptr(),
                aad.len(),
                from,
                ciphertext.len,
                to,
            )
        } {
            0 => Ok(plaintext),
            _ => Err(EDHOCError::MacVerificationFailed),
        }
    }

    fn p256_ecdh(
        &mut self,
        private_key: &BytesP256ElemLen,
        x: &BytesP256ElemLen,
    ) -> BytesP256ElemLen {
        let mut secret = [0; 32];
        crypto_ecdh(private_key, x, &mut secret);
        secret
    }

    fn get_random_byte(&mut self) -> u8 {
        crypto_random_byte()
    }

    fn p256_generate_key_pair(&mut self) -> (BytesP256ElemLen, BytesP256ElemLen) {
        let (mut private_key, mut x) = ([0; 32], [0; 32]);
        crypto_key_pair(&mut private_key, &mut x);
        (private_key, x)
    }
}
