//! A harness for `fuzz/`.

use fleetwright_runtime::{fuzzing::Harness, pem::pem};

use super::request::Request;

pub(crate) const HARNESSES: &[Harness] = &[Harness {
    name: "certificate-requests",
    // What is signed: the subject CN=a, no key, and the alternative name b.
    seeds: &[b"\x30\x34\x02\x01\x00\x30\x0c\x31\x0a\x30\x08\x06\x03\x55\x04\x03\x0c\x01a\x30\x00\
        \xa0\x1f\x30\x1d\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x09\x0e\x31\x10\x30\x0e\
        \x30\x0c\x06\x03\x55\x1d\x11\x04\x05\x30\x03\x82\x01b"],
    check: |input| {
        // No fuzzer finds a signature, so the content is also read without one.
        assert!(Request::read(pem("CERTIFICATE REQUEST", input).as_bytes()).is_err());
        let request = yasna::parse_ber(input, Request::read_content).ok()?;
        let holds = |part: &[u8]| part.is_empty() || input.windows(part.len()).any(|window| window == part);
        assert!(holds(&request.subject_der) && holds(&request.public_key_der));
        assert!(holds(request.subject?.user.as_bytes()));
        Some(())
    },
}];
