//! Reading conditions, and waiting for them.

use serde_json::Value;

use super::{Live, State, items};

/// The object's condition of `state`'s type, or null.
pub fn condition(object: &Value, state: State) -> &Value {
    let conditions = items(&object["status"]["conditions"]);
    conditions.iter().find(|condition| condition["type"] == state.0).unwrap_or(&Value::Null)
}

pub fn shows(object: &Value, state: State) -> bool {
    let condition = condition(object, state);
    condition["status"] == state.1 && condition["reason"] == state.2
}

pub fn message(object: &Value, state: State) -> &str {
    condition(object, state)["message"].as_str().unwrap_or_default()
}

impl Live {
    /// Waits for `state`, and returns the object.
    #[track_caller]
    pub fn until_state(&self, state: State) -> Value {
        self.until_message(state, "")
    }

    /// Waits for `state` with a message that contains `text`, and returns the object.
    #[track_caller]
    pub fn until_message(&self, state: State, text: &str) -> Value {
        self.until(&format!("shows {state:?} {text:?}"), |object| {
            shows(object, state) && message(object, state).contains(text)
        })
    }

    /// Waits for `state`, and returns its message.
    #[track_caller]
    pub fn until_said(&self, state: State) -> String {
        message(&self.until_state(state), state).into()
    }

    #[track_caller]
    pub fn assert_state(&self, state: State) {
        let object = self.get();
        assert!(shows(&object, state), "expected {state:?}, not {}", object["status"]["conditions"]);
    }
}
