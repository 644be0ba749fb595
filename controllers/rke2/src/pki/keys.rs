//! RSA keys. Each takes tens of milliseconds or more, so they are made on threads of their own.

use std::{sync::LazyLock, thread};

use fleetwright_runtime::pem::pem;
use rcgen::{KeyPair, PKCS_RSA_SHA256, RsaKeySize};
use tokio::sync::{Semaphore, oneshot};

/// One core is left to the controllers, since a container's CPU limit takes no notice of priorities.
static THREADS: LazyLock<Semaphore> = LazyLock::new(|| {
    Semaphore::new(thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).clamp(1, 4)))
});

pub(super) struct RsaKey {
    pub(super) pair: KeyPair,
    /// PKCS #1, as Cluster API's tools expect.
    pub(super) pem: String,
}

/// Makes a key, and lets `certify` sign with it or for it on the same thread.
pub(super) async fn with_new_key<T: Send + 'static>(
    certify: impl FnOnce(RsaKey) -> Result<T, &'static str> + Send + 'static,
) -> Result<T, &'static str> {
    const FAILED: &str = "no key could be generated";
    aside(|| certify(generate().ok_or(FAILED)?)).await.ok_or(FAILED)?
}

async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    // The thread holds the permit, since it goes on when its caller is cancelled.
    let permit = THREADS.acquire().await.ok()?;
    let (answer, answered) = oneshot::channel();
    // Not one of tokio's, whose next job would inherit the priority.
    let spawned = thread::Builder::new().name("keys".to_owned()).spawn(move || {
        // Elsewhere a priority belongs to the whole process.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(5);
        let _ = answer.send(work());
        drop(permit);
    });
    spawned.ok()?;
    answered.await.ok()
}

fn generate() -> Option<RsaKey> {
    let pair = KeyPair::generate_rsa_for(&PKCS_RSA_SHA256, RsaKeySize::_2048).ok()?;
    // PKCS #8 is a version, an algorithm, and the key in PKCS #1.
    let wrapped = fields(pair.serialized_der())?;
    let key = yasna::parse_der(wrapped.get(2)?, |reader| reader.read_bytes()).ok()?;
    Some(RsaKey { pem: pem("RSA PRIVATE KEY", &key), pair })
}

/// The DER of each field of a sequence.
pub(super) fn fields(der: &[u8]) -> Option<Vec<Vec<u8>>> {
    yasna::parse_der(der, |reader| reader.collect_sequence_of(|field| field.read_der())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_callers_thread_goes_on_while_the_work_runs() {
        let (release, released) = std::sync::mpsc::channel();
        let (answer, ()) =
            tokio::join!(biased; aside(move || released.recv()), async { release.send(7).unwrap() });
        assert_eq!(answer, Some(Ok(7)));
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn only_the_works_own_thread_loses_priority() {
        let niceness = || rustix::process::getpriority_process(None).unwrap();
        let before = niceness();
        assert_eq!(aside(niceness).await, Some((before + 5).min(19)));
        assert_eq!(niceness(), before);
    }
}
