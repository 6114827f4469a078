"""The generated test credentials, read back with `cryptography`."""

import subprocess
import sys

import pytest
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from hypothesis import example, given
from hypothesis import strategies as st

from hsbench.errors import InputError
from hsbench.harness.build.credentials import certificate, private_key, trust_anchor


@given(st.integers(281, 4000))
@example(281)
@example(349)  # where the signed part's length field grows
def test_a_certificate_has_exactly_the_size_asked_for(size_bytes):
    assert len(certificate("responder", size_bytes)) == size_bytes


@pytest.mark.parametrize("curve", ["P-256", "P-521", "Ed25519", "X25519"])
def test_only_a_trusted_certificate_verifies_against_the_anchor(curve):
    anchor = x509.load_der_x509_certificate(trust_anchor(curve))
    leaf = x509.load_der_x509_certificate(certificate("initiator", 852, curve))
    leaf.verify_directly_issued_by(anchor)
    assert leaf.public_key() == private_key("initiator", curve).public_key()
    forged = x509.load_der_x509_certificate(certificate("initiator", 852, curve, trusted=False))
    with pytest.raises(InvalidSignature):
        forged.verify_directly_issued_by(anchor)


def test_too_small_a_size_is_refused_with_the_smallest():
    with pytest.raises(InputError, match="smallest P-256 certificate has 281 bytes"):
        certificate("initiator", 280)


def test_another_process_makes_the_same_certificate():
    script = f"from {certificate.__module__} import *; print(certificate('initiator').hex())"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120)
    assert printed.strip() == certificate("initiator").hex()
