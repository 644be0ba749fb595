//! Serves a certificate that something else keeps in a folder.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use super::{CertificateError, Serving};

/// Kubelet swaps a mounted Secret through a symbolic link, which file notifications tend to miss.
const POLL: Duration = Duration::from_secs(2);

/// Loads the certificate, and returns the task that keeps it current.
pub(crate) fn follow_files(
    folder: PathBuf,
    serving: Serving,
) -> Result<impl Future<Output = ()>, CertificateError> {
    load(&folder, &serving)?;
    Ok(async move {
        let mut failing = false;
        loop {
            tokio::time::sleep(POLL).await;
            let result = load(&folder, &serving);
            if let (Err(error), false) = (&result, failing) {
                tracing::warn!("keeping the old {} certificate: {error}", serving.server);
            }
            failing = result.is_err();
        }
    })
}

fn load(folder: &Path, serving: &Serving) -> Result<(), CertificateError> {
    let read = |name| {
        std::fs::read(folder.join(name)).map_err(|error| CertificateError::Read(folder.join(name), error))
    };
    let ca = match read("ca.crt") {
        Err(CertificateError::Read(_, error)) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        ca => ca?,
    };
    serving.load(&read("tls.crt")?, &read("tls.key")?, &ca)
}
