//! Reads a placement's rollout strategy.

use std::time::Duration;

use fleetwright_apis::addon::v1beta1::{MandatoryDecisionGroup, RolloutConfig, RolloutStrategy};
use fleetwright_runtime::duration;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Strategy {
    pub(crate) pace: Pace,
    pub(crate) max_failures: Amount,
    pub(crate) deadline: Option<Duration>,
    pub(crate) soak: Duration,
    pub(crate) canaries: Vec<MandatoryDecisionGroup>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pace {
    All,
    Window(Amount),
    PerGroup,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Amount {
    Count(usize),
    Percent(usize),
}

impl Amount {
    /// Rounded up, and at most `whole`.
    pub(crate) fn of(self, whole: usize) -> usize {
        match self {
            Self::Count(count) => count.min(whole),
            Self::Percent(percent) => (percent.min(100) * whole).div_ceil(100),
        }
    }

    fn parse(field: &str, value: Option<&IntOrString>) -> Result<Self, String> {
        match value {
            None => Ok(Self::Count(0)),
            Some(IntOrString::Int(count)) => Ok(Self::Count(usize::try_from(*count).unwrap_or(0))),
            Some(IntOrString::String(text)) => {
                let percent = text.strip_suffix('%').and_then(|number| number.parse().ok());
                percent.map(Self::Percent).ok_or_else(|| {
                    format!("{field} is {text:?}; write a percentage such as 25%, or a number without quotes")
                })
            }
        }
    }
}

impl Strategy {
    /// `group_size` is the Placement's `clustersPerDecisionGroup`. The error names the field and the fix.
    pub(crate) fn parse(written: &RolloutStrategy, group_size: &Value) -> Result<Self, String> {
        match written.type_.as_str() {
            "" | "All" => {
                // Nothing waits, so only the deadline has a meaning.
                let progress_deadline =
                    written.all.as_ref().map(|all| all.progress_deadline.clone()).unwrap_or_default();
                Self::new(
                    Pace::All,
                    &RolloutConfig { progress_deadline, ..RolloutConfig::default() },
                    Vec::new(),
                )
            }
            "Progressive" => {
                let settings = written.progressive.clone().unwrap_or_default();
                let window = match Amount::parse("maxConcurrency", settings.max_concurrency.as_ref())? {
                    Amount::Count(0) => {
                        let size = serde_json::from_value(group_size.clone()).ok();
                        Amount::parse("the Placement's clustersPerDecisionGroup", size.as_ref())?
                    }
                    window => window,
                };
                Self::new(Pace::Window(window), &settings.config, settings.mandatory_decision_groups)
            }
            "ProgressivePerGroup" => {
                let settings = written.progressive_per_group.clone().unwrap_or_default();
                Self::new(Pace::PerGroup, &settings.config, settings.mandatory_decision_groups)
            }
            other => Err(format!("type is {other:?}; write All, Progressive or ProgressivePerGroup")),
        }
    }

    fn new(
        pace: Pace,
        config: &RolloutConfig,
        canaries: Vec<MandatoryDecisionGroup>,
    ) -> Result<Self, String> {
        let span = |field: &str, text: &str| match text {
            "" => Ok(None),
            "None" if field == "progressDeadline" => Ok(None),
            text => duration::parse(text).map(Some).map_err(|error| format!("{field} is {text:?}; {error}")),
        };
        Ok(Self {
            pace,
            max_failures: Amount::parse("maxFailures", config.max_failures.as_ref())?,
            deadline: span("progressDeadline", &config.progress_deadline)?,
            soak: span("minSuccessTime", &config.min_success_time)?.unwrap_or_default(),
            canaries,
        })
    }

    /// Whether a decision group is mandatory.
    pub(crate) fn is_canary(&self, index: i32, name: &str) -> bool {
        self.canaries.iter().any(|group| {
            if group.group_name.is_empty() { group.group_index == index } else { group.group_name == name }
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn progressive(settings: Value, group_size: Value) -> Result<Strategy, String> {
        Strategy::parse(
            &serde_json::from_value(json!({"type": "Progressive", "progressive": settings})).unwrap(),
            &group_size,
        )
    }

    #[test]
    fn without_a_window_the_placements_group_size_is_used() {
        let pace = |settings, size| progressive(settings, size).unwrap().pace;
        assert_eq!(pace(json!({"maxConcurrency": "25%"}), json!(3)), Pace::Window(Amount::Percent(25)));
        assert_eq!(pace(json!({"maxConcurrency": 0}), json!(3)), Pace::Window(Amount::Count(3)));
        assert_eq!(pace(json!({}), json!("10%")), Pace::Window(Amount::Percent(10)));
    }

    #[test]
    fn a_bad_value_names_its_field() {
        for (field, value) in [
            ("maxConcurrency", "5"),
            ("maxFailures", "x%"),
            ("progressDeadline", "5|"),
            ("minSuccessTime", "None"),
        ] {
            assert!(progressive(json!({field: value}), Value::Null).unwrap_err().starts_with(field));
        }
    }
}
