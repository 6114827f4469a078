use lakers::{
    CryptoTrait, EDHOC_METHOD, InitiatorStart, i_complete_without_message_4, i_parse_message_2,
    i_prepare_message_1, i_prepare_message_3, i_process_message_4, i_verify_message_2,
};

use crate::crypto::WolfCrypt;
use crate::ffi::{Failure, Id, Identities, Input, Output, apart, pass_over, status};
use crate::session::{Session, keep, take};

#[unsafe(no_mangle)]
extern "C" fn lakers_write_message_1(c_i: &Id, message_1: &mut Output) -> u8 {
    status(|| {
        let (x, g_x) = WolfCrypt.p256_generate_key_pair();
        let start = InitiatorStart {
            suites_i: WolfCrypt.supported_suites(),
            method: EDHOC_METHOD,
            x,
            g_x,
        };
        let (state, message) = i_prepare_message_1(&start, &mut WolfCrypt, c_i.get()?, &None)?;
        message_1.set(message.as_slice());
        keep(Session::AwaitingMessage2(state));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn lakers_answer_message_2(
    identities: &Identities,
    message_2: &Input,
    c_r: &mut Id,
    message_3: &mut Output,
) -> u8 {
    status(|| {
        let Session::AwaitingMessage2(state) = take() else {
            return Err(Failure::Other);
        };
        let crypto = &mut WolfCrypt;
        let parsed = apart(|| i_parse_message_2(&state, crypto, &message_2.message()?));
        let (state, id, id_cred, ead) = parsed.as_ref()?;
        c_r.set(*id)?;
        pass_over(ead)?;
        let key = identities.private_key;
        let state = apart(|| i_verify_message_2(state, crypto, identities.trusted(id_cred)?, key))?;
        apart(|| {
            let own = identities.own.credential()?;
            let (state, message, _) =
                i_prepare_message_3(&state, crypto, own, identities.transfer(), &None)?;
            message_3.set(message.as_slice());
            keep(Session::AwaitingMessage4(state));
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn lakers_read_message_4(message_4: &Input) -> u8 {
    status(|| {
        let Session::AwaitingMessage4(mut state) = take() else {
            return Err(Failure::Other);
        };
        let (keys, ead) = i_process_message_4(&mut state, &mut WolfCrypt, &message_4.message()?)?;
        pass_over(&ead)?;
        keep(Session::Complete(keys));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn lakers_expect_no_message_4() -> u8 {
    status(|| {
        let Session::AwaitingMessage4(state) = take() else {
            return Err(Failure::Other);
        };
        keep(Session::Complete(i_complete_without_message_4(&state)?));
        Ok(())
    })
}
