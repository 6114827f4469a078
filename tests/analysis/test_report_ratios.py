"""Which runs the report divides by which: set-ups, baselines and like for like."""

import pytest
from support.reports import tables_of
from support.runs import (
    write_run,
)

from hsbench import api
from hsbench.analysis.report.answer import answer
from hsbench.analysis.report.contents import assemble
from hsbench.errors import InputError


def test_a_ratio_never_mixes_benches_or_loss_rates(tmp_path):
    hardware = {"source": "hardware"}
    paths = [
        write_run(tmp_path, duration_ms=100),
        write_run(tmp_path, duration_ms=200, manifest=hardware),
        write_run(tmp_path, "dtls-rpk", duration_ms=300),
        write_run(tmp_path, "dtls-rpk", duration_ms=300, manifest=hardware),
        write_run(tmp_path, "dtls-rpk", duration_ms=900, manifest={"loss": 0.2}),
    ]
    ratios = tables_of(*paths)["ratios"].set_index("label")["duration_ms_ratio"]
    assert ratios.to_dict() == {"dtls-rpk (emulated)": 3, "dtls-rpk (hardware)": 1.5}


def test_a_ratio_never_mixes_models_or_ports(tmp_path):
    slow = {"bench": {"details": {"settings": {"mips": 10}}}}
    write_run(tmp_path, duration_ms=800, manifest=slow)
    write_run(tmp_path, duration_ms=700, manifest={"os": "riot"})
    write_run(tmp_path, "dtls-rpk", duration_ms=200)
    assert "ratios" not in tables_of(tmp_path)
    write_run(tmp_path, "dtls-rpk", duration_ms=856, manifest=slow)
    ratios = tables_of(tmp_path)["ratios"].set_index("label")["duration_ms_ratio"]
    assert ratios.to_dict() == {"dtls-rpk (bare, mips=10)": 1.07}


def test_a_users_library_is_listed_under_the_protocol_that_it_speaks(tmp_path):
    external = {"protocol": "external", "external": {"speaks": "edhoc"}}
    write_run(tmp_path, "mine", config=external)
    write_run(tmp_path, "dtls-rpk", flash=100_000)
    (row,) = api.table(api.load(tmp_path), "ratios").to_dict("records")
    assert (row["heading"], row["flash_with_crypto_ratio"]) == ("Against mine", 2)


def test_like_for_like_goes_by_settings_and_divides_by_edhoc_with_signatures(tmp_path):
    def edhoc(method, credentials):
        return {"protocol": "edhoc", "edhoc": {"method": method, "credentials": credentials}}

    def dtls(authentication, mutual=True):
        return {"dtls": {"authentication": authentication, "mutual": mutual}}

    for name, size, config in (
        ("a", 40, edhoc(3, "kid")),
        ("b", 140, edhoc(0, "kid")),
        ("c-cert", 940, dtls("rpk")),
        ("one-sided", 500, dtls("rpk", mutual=False)),
        ("d", 740, edhoc(0, "x5chain") | {"certificate_bytes": 281}),
        ("e", 1540, dtls("certificate") | {"certificate_bytes": 281}),
        ("larger", 3000, dtls("certificate") | {"certificate_bytes": 852}),
    ):
        write_run(tmp_path, name, content_bytes=size, config=config)  # and 60 bytes of headers
    table = api.table(api.load(tmp_path), "like-for-like").set_index("label")
    assert table["bytes_ratio"].to_dict() == {"a": 0.5, "b": 1, "c-cert": 5, "d": 1, "e": 2}
    assert table.loc["e", "credential"] == "signature, 281-byte certificate"


def test_two_libraries_with_the_same_credentials_are_like_for_like(tmp_path):
    psk, mine = {"authentication": "psk"}, {"speaks": "dtls", "credentials": "psk"}
    for name, library, size, config in (
        ("a", "wolfSSL", 340, {"dtls": psk | {"version": "1.3"}}),
        ("b", "wolfSSL", 140, {"dtls": psk | {"version": "1.2"}}),
        ("c", "Mbed TLS", 240, {"dtls": psk | {"version": "1.2", "library": "mbedtls"}}),
        ("d", "Mbed TLS", 940, {"dtls": {"authentication": "certificate", "library": "mbedtls"}}),
        ("e", "mine", 140, {"protocol": "external", "external": mine}),
    ):
        manifest = {"implementation": library}
        write_run(tmp_path, name, content_bytes=size, config=config, manifest=manifest)
    table = api.table(api.load(tmp_path), "like-for-like").set_index("label")
    assert table["bytes_ratio"].to_dict() == {"a": 1, "e": 0.5, "b": 1, "c": 1.5}
    table = api.table(api.load(tmp_path, baseline="c"), "like-for-like").set_index("label")
    assert table.loc["a", ["bytes_ratio", "differences"]].tolist() == [4 / 3, "dtls.version=1.3"]


@pytest.mark.parametrize("baseline", ["dtls-rpk", "dtls-rpk (ble)", "dtls-rpk (Bluetooth LE)"])
def test_ratios_divide_by_the_chosen_baseline_in_each_set_up(tmp_path, baseline):
    for link, base_ms in (("802154", 400), ("ble", 800)):
        manifest = {"setup": {"link": link}}
        write_run(tmp_path, manifest=manifest)
        write_run(tmp_path, "dtls-rpk", duration_ms=base_ms, content_bytes=900, manifest=manifest)
    study = api.load(tmp_path, baseline=baseline)
    ratios = api.table(study, "ratios").set_index("link")["duration_ms_ratio"]
    assert ratios.to_dict() == {"802154": 0.5, "ble": 0.25}
    said = " ".join(answer(study))
    assert "over IEEE 802.15.4, a handshake of dtls-rpk takes 960 bytes, 400 ms" in said
    assert "over Bluetooth LE, a handshake of dtls-rpk takes 960 bytes, 800 ms" in said
    assert "0.25 times the time" in said and "fewest" not in said


def test_a_baseline_must_name_one_good_run(tmp_path):
    write_run(tmp_path, failed=range(6))
    for cookie in (True, False):
        write_run(tmp_path, "dtls-rpk", config={"dtls": {"cookie": cookie}})
    for name, message in (
        ("dtls-rkp", 'did you mean "dtls-rpk"'),
        ("dtls-rpk", "several runs.*dtls.cookie=false"),
        ("edhoc-rpk-mutual", "no good handshake"),
    ):
        with pytest.raises(InputError, match=message):
            api.load(tmp_path, baseline=name)


def test_a_baseline_is_found_in_any_case_and_under_each_model(tmp_path):
    for mips, base_ms in ((10, 800), (20, 400)):
        manifest = {"bench": {"details": {"settings": {"mips": mips}}}}
        write_run(tmp_path, manifest=manifest)
        write_run(tmp_path, "dtls-rpk", duration_ms=base_ms, manifest=manifest)
    write_run(tmp_path, manifest={"setup": {"link": "ble"}})
    for name in ("DTLS-RPK", "dtls-rpk (802154, mips=10)"):
        (table,) = assemble(api.load(tmp_path, baseline=name), ["ratios"]).tables
        assert sorted(table.data["duration_ms_ratio"]) == [0.25, 0.5]
        assert "left out; they are on nRF52840 over Bluetooth LE" in table.caption


def test_one_library_with_other_settings_is_not_two_libraries(tmp_path):
    for name, library in (("a", "wolfSSL"), ("b", "wolfSSL, overlapped")):
        write_run(tmp_path, name, manifest={"implementation": library})
    with pytest.raises(InputError, match="two libraries"):
        api.table(api.load(tmp_path), "like-for-like")
