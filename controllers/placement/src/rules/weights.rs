//! How much each built-in prioritizer counts.

use super::field::Field;

const BUILT_IN: &str = "Steady, Balance, ResourceAllocatableCPU or ResourceAllocatableMemory";

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Weights {
    pub(crate) steady: i64,
    pub(crate) balance: i64,
    /// CPU and memory.
    pub(crate) allocatable: [i64; 2],
}

impl Weights {
    pub(super) fn read(policy: &Field<'_>) -> Result<Self, String> {
        let [mode, configurations] = policy.fields(["mode", "configurations"])?;
        let mut weights = match mode.text()? {
            "" | "Additive" => Self { steady: 1, balance: 1, ..Self::default() },
            "Exact" => Self::default(),
            _ => return mode.refuse_word("Additive or Exact"),
        };
        configurations.each(|configuration| weights.configure(&configuration))?;
        Ok(weights)
    }

    fn configure(&mut self, configuration: &Field<'_>) -> Result<(), String> {
        let [coordinate, field] = configuration.fields(["scoreCoordinate", "weight"])?;
        let [kind, name, addon] = coordinate.fields(["type", "builtIn", "addOn"])?;
        let weight = field.number()?.unwrap_or(1);
        if !(-10..=10).contains(&weight) {
            return field.refuse("must be from -10 to 10");
        }
        let slot = match (kind.text()?, name.text()?) {
            ("" | "BuiltIn", "Steady") if weight < 0 => {
                return field.refuse("with a negative weight for Steady the choice would never settle");
            }
            ("" | "BuiltIn", "Steady") => &mut self.steady,
            ("" | "BuiltIn", "Balance") => &mut self.balance,
            ("" | "BuiltIn", "ResourceAllocatableCPU") => &mut self.allocatable[0],
            ("" | "BuiltIn", "ResourceAllocatableMemory") => &mut self.allocatable[1],
            _ if weight == 0 => return Ok(()),
            ("" | "BuiltIn", _) => return name.refuse_word(BUILT_IN),
            _ => return kind.refuse_word("BuiltIn"),
        };
        *slot = weight;
        addon.fields([]).map(drop)
    }

    pub(crate) fn uses_allocatable(&self) -> bool {
        self.allocatable != [0; 2]
    }

    /// Whether a selected cluster stays whatever the scores. So it is by default: Balance's range is
    /// twice Steady's, and would otherwise let a new Placement take away the clusters of an old one.
    pub(crate) fn is_sticky(&self) -> bool {
        self.steady > 0 && self.steady >= self.balance.abs() && !self.uses_allocatable()
    }
}
