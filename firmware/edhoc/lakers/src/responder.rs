use lakers::{
    CryptoTrait, EDHOC_METHOD, ResponderStart, r_complete_without_message_4, r_parse_message_3,
    r_prepare_message_2, r_prepare_message_4, r_process_message_1, r_verify_message_3,
};

use crate::crypto::WolfCrypt;
use crate::ffi::{Failure, Id, Identities, Input, Output, apart, pass_over, status};
use crate::session::{Session, keep, take};

#[unsafe(no_mangle)]
extern "C" fn lakers_answer_message_1(
    identities: &Identities,
    message_1: &Input,
    c_i: &mut Id,
    choose_c_r: extern "C" fn(&Id) -> Id,
    message_2: &mut Output,
) -> u8 {
    status(|| {
        let crypto = &mut WolfCrypt;
        let (y, g_y) = crypto.p256_generate_key_pair();
        let start = ResponderStart {
            method: EDHOC_METHOD,
            y,
            g_y,
        };
        let state = apart(|| {
            let (state, id, ead) = r_process_message_1(&start, crypto, &message_1.message()?)?;
            c_i.set(id)?;
            pass_over(&ead).map(|()| state)
        })?;
        let (state, message) = r_prepare_message_2(
            &state,
            crypto,
            identities.own.credential()?,
            identities.private_key,
            choose_c_r(c_i).get()?,
            identities.transfer(),
            &None,
        )?;
        message_2.set(message.as_slice());
        keep(Session::AwaitingMessage3(state));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn lakers_read_message_3(identities: &Identities, message_3: &Input) -> u8 {
    status(|| {
        let Session::AwaitingMessage3(mut state) = take() else {
            return Err(Failure::Other);
        };
        let crypto = &mut WolfCrypt;
        let mut parsed = apart(|| r_parse_message_3(&mut state, crypto, &message_3.message()?));
        let (state, id_cred, ead) = parsed.as_mut().map_err(|error| &*error)?;
        pass_over(ead)?;
        let (state, _) = apart(|| r_verify_message_3(state, crypto, identities.trusted(id_cred)?))?;
        keep(Session::OwingMessage4(state));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn lakers_write_message_4(message_4: &mut Output) -> u8 {
    status(|| {
        let Session::OwingMessage4(state) = take() else {
            return Err(Failure::Other);
        };
        let (keys, message) = r_prepare_message_4(&state, &mut WolfCrypt, &None)?;
        message_4.set(message.as_slice());
        keep(Session::Complete(keys));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn lakers_omit_message_4() -> u8 {
    status(|| {
        let Session::OwingMessage4(state) = take() else {
            return Err(Failure::Other);
        };
        keep(Session::Complete(r_complete_without_message_4(&state)?));
        Ok(())
    })
}
