//! What the rest of the process feels of one controller's backlog.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use fleetwright_testbed::{Client, ControlPlane, rke2};
use serde_json::{Value, json};

use crate::admission;
use crate::control_planes::repairs::Repairs;
use crate::feed::Feed;
use crate::subject::Subject;

const BETWEEN_PROBES: Duration = Duration::from_secs(1);
/// Each needs a bundle of its own.
const REPAIRS: usize = 40;
const WEBHOOK: &str = "/validate-controlplane-cluster-x-k8s-io-v1beta2-rke2controlplane";

type Figures = Vec<(&'static str, f64)>;

pub struct Neighbours {
    client: Client,
    caller: Client,
    repairs: Repairs,
}

impl Neighbours {
    pub fn prepare(hub: &ControlPlane, subject: &Subject, timeout: Duration) -> Result<Self> {
        let repairs = Repairs::prepare(hub, subject, timeout)?;
        let (client, caller) = (hub.client().clone(), admission::caller(hub, subject)?);
        Ok(Self { client, caller, repairs })
    }

    pub fn assert_at_work(&self, subject: &Subject) -> Result<()> {
        self.repairs.time_next(subject).map(drop)
    }

    /// Probes for as long as `backlog` runs.
    pub fn during<T: Send>(
        &self,
        subject: &Subject,
        backlog: impl FnOnce() -> Result<T> + Send,
    ) -> Result<(T, Figures)> {
        let leases = self.client.resource("coordination.k8s.io/v1", "Lease").within("default");
        let (leases, is_over) =
            (Feed::open(&self.client, &leases, "metadata.name=fleetwright")?, AtomicBool::new(false));
        let [mut repairs, mut edits, mut reviews] = [(); 3].map(|()| Vec::new());
        let outcome = scope(|scope| {
            let backlog = scope.spawn(|| (backlog(), is_over.store(true, Ordering::Relaxed)).0);
            while repairs.is_empty() || !is_over.load(Ordering::Relaxed) {
                sleep(BETWEEN_PROBES);
                reviews.push(timed(|| self.review())?);
                if repairs.len() < REPAIRS {
                    repairs.push(self.repairs.time_next(subject)?);
                    edits.push(timed(|| self.edit_twice(edits.len()))?);
                }
            }
            backlog.join().map_err(|_| anyhow!("the backlog's driver panicked"))?
        })?;
        let renewals = leases.arrivals();
        let gaps = renewals.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64()).collect();
        let mut figures = Vec::new();
        for (mut samples, median, most) in [
            (
                repairs,
                "ms to edit a ConfigMap and see it repaired, median",
                "ms to edit a ConfigMap and see it repaired, maximum",
            ),
            (edits, "ms for two bare writes, median", "ms for two bare writes, maximum"),
            (reviews, "ms for a webhook's answer, median", "ms for a webhook's answer, maximum"),
            (gaps, "ms between renewals of the Lease, median", "ms between renewals of the Lease, maximum"),
        ] {
            samples.sort_by(f64::total_cmp);
            let picked = [(median, samples.get(samples.len() / 2)), (most, samples.last())];
            figures.extend(picked.into_iter().filter_map(|(unit, seconds)| Some((unit, seconds? * 1000.0))));
        }
        Ok((outcome, figures))
    }

    /// The floor of an edit and its repair.
    fn edit_twice(&self, round: usize) -> Result<()> {
        for state in ["edited", "wanted"] {
            let (metadata, data) =
                (json!({"name": "floor"}), json!({"state": state, "round": round.to_string()}));
            self.client.apply(
                &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}),
            )?;
        }
        Ok(())
    }

    fn review(&self) -> Result<()> {
        let (group, kind) = ("controlplane.cluster.x-k8s.io", "RKE2ControlPlane");
        let request = json!({
            "uid": "0",
            "kind": {"group": group, "version": "v1beta2", "kind": kind},
            "resource": {"group": group, "version": "v1beta2", "resource": "rke2controlplanes"},
            "operation": "CREATE",
            "object": rke2::control_plane("default", "probe", 3, "v1.34.1+rke2r1", "server"),
        });
        let review =
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
        let answer: Value = self.caller.request("POST", WEBHOOK, "application/json", &review)?;
        ensure!(answer["response"]["allowed"] == true, "the webhook refused: {answer}");
        Ok(())
    }
}

fn timed(job: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    job().map(|()| start.elapsed().as_secs_f64())
}
