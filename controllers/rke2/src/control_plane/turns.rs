//! Lets only a few new control planes wait for their keys at once.
//!
//! Keys are made one after another. Hundreds of new control planes would occupy every worker for
//! minutes, while a running one needs healing. So the rest stand in line without a worker.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio_util::task::AbortOnDropHandle;

pub(super) type Turn = OwnedSemaphorePermit;

pub(super) struct Turns(Arc<Semaphore>);

/// Dropping it leaves the line.
pub(super) struct Place {
    turn: oneshot::Receiver<Turn>,
    _waiting: AbortOnDropHandle<()>,
}

impl Turns {
    pub(super) fn among(workers: usize) -> Self {
        Self(Arc::new(Semaphore::new(workers.div_ceil(4))))
    }

    /// A turn now, or a place in the line, in which case `wake` is called when the turn has come.
    pub(super) fn ask(&self, wake: impl FnOnce() + Send + 'static) -> Result<Turn, Place> {
        self.0.clone().try_acquire_owned().map_err(|_| {
            let ((give, turn), turns) = (oneshot::channel(), self.0.clone());
            let waiting = tokio::spawn(async move {
                if turns.acquire_owned().await.is_ok_and(|turn| give.send(turn).is_ok()) {
                    wake();
                }
            });
            Place { turn, _waiting: AbortOnDropHandle::new(waiting) }
        })
    }
}

impl Place {
    /// The turn, if it has come. The place is then given up.
    pub(super) fn claim(place: &mut Option<Self>) -> Option<Turn> {
        let turn = place.as_mut()?.turn.try_recv().ok()?;
        *place = None;
        Some(turn)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_next_in_line_is_woken_when_a_turn_ends_and_one_who_left_is_passed_over() {
        let (turns, (wake, woken)) = (Turns::among(4), oneshot::channel());
        let first = turns.ask(|| ()).ok().unwrap();
        let gone = turns.ask(|| panic!("it has left")).err().unwrap();
        let mut next = turns.ask(move || wake.send(()).unwrap()).err();
        tokio::task::yield_now().await;
        assert!(Place::claim(&mut next).is_none());

        drop((gone, first));
        woken.await.unwrap();
        assert!(Place::claim(&mut next).is_some() && next.is_none());
    }
}
