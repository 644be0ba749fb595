//! Certificates and keys as text.

use base64::prelude::{BASE64_STANDARD, Engine};
use x509_parser::pem::Pem;

/// One block, such as a `CERTIFICATE`.
pub fn pem(label: &str, der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}

/// A block for each certificate.
pub fn bundle(certificates: &[impl AsRef<[u8]>]) -> String {
    certificates.iter().map(|der| pem("CERTIFICATE", der.as_ref())).collect()
}

/// The certificates in a file, as DER. Keys, comments and a byte order mark are passed over.
pub fn certificates(file: &[u8]) -> Vec<Vec<u8>> {
    let blocks =
        Pem::iter_from_buffer(file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file)).map_while(Result::ok);
    blocks.filter(|it| it.label == "CERTIFICATE" && it.parse_x509().is_ok()).map(|it| it.contents).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it_gives_its_certificates_and_nothing_else() {
        let issued = rcgen::generate_simple_self_signed(["hub".to_owned()]).unwrap();
        let (der, key) = (issued.cert.der().to_vec(), issued.signing_key.serialize_pem());
        let one = bundle(std::slice::from_ref(&der));
        let file = format!("\u{feff}{one}# the key\n{key}\n{one}").replace('\n', "\r\n");
        assert_eq!(certificates(file.as_bytes()), [der.clone(), der]);
        assert!(certificates((key + &pem("CERTIFICATE", b"junk")).as_bytes()).is_empty());
    }
}
