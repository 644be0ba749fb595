//! The checks that rules are made of. A field that is absent or of the wrong type reads as zero or empty.

use serde_json::Value;

/// The cause, if a check fails.
pub(super) type Check = Result<(), String>;

/// A live object, seen from its status.
#[derive(Clone, Copy)]
pub(super) struct Status<'a> {
    object: &'a Value,
}

impl<'a> Status<'a> {
    pub fn of(object: &'a Value) -> Self {
        Self { object }
    }

    pub fn spec(self) -> &'a Value {
        &self.object["spec"]
    }

    pub fn field(self, name: &str) -> &'a Value {
        &self.object["status"][name]
    }

    pub fn text(self, name: &str) -> &'a str {
        self.field(name).as_str().unwrap_or_default()
    }

    pub fn count(self, name: &str) -> i64 {
        self.field(name).as_i64().unwrap_or_default()
    }

    pub fn replicas(self) -> i64 {
        self.spec()["replicas"].as_i64().unwrap_or(1)
    }

    pub fn condition(self, name: &str) -> Option<&'a Value> {
        self.field("conditions").as_array()?.iter().find(|condition| condition["type"] == name)
    }

    /// The status describes the present spec.
    pub fn observed(self) -> Check {
        self.observed_by(&self.object["status"])
    }

    pub fn observed_by(self, report: &Value) -> Check {
        let generation = self.object["metadata"]["generation"].as_i64().unwrap_or_default();
        if report["observedGeneration"].as_i64().unwrap_or_default() < generation {
            return Err(format!("its controller has not yet seen generation {generation}"));
        }
        Ok(())
    }

    pub fn reported(self, name: &str) -> Result<&'a Value, String> {
        self.condition(name).ok_or_else(|| format!("it has no {name} condition yet"))
    }

    pub fn require(self, name: &str, wanted: &str) -> Check {
        let condition = self.reported(name)?;
        if condition["status"] == wanted { Ok(()) } else { Err(describe(name, condition)) }
    }

    pub fn if_present(self, name: &str, wanted: &str) -> Check {
        self.condition(name).map_or(Ok(()), |_| self.require(name, wanted))
    }

    /// The count in `field` has reached `wanted`; `what` finishes "1 of 3 …".
    pub fn at_least(self, field: &str, wanted: i64, what: &str) -> Check {
        let count = self.count(field);
        if count < wanted { Err(format!("{count} of {wanted} {what}")) } else { Ok(()) }
    }
}

/// `Available is False (reason): message`, without the parts that are empty.
pub(super) fn describe(name: &str, condition: &Value) -> String {
    let text = |field: &str| condition[field].as_str().filter(|text| !text.is_empty());
    let reason = text("reason").map(|reason| format!(" ({reason})")).unwrap_or_default();
    let message = text("message").map(|message| format!(": {message}")).unwrap_or_default();
    format!("{name} is {}{reason}{message}", text("status").unwrap_or("Unknown"))
}
