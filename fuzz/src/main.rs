//! The libFuzzer target that `scripts/fuzz` runs. `FLEETWRIGHT_FUZZ_PARSER` chooses the harness.

#![no_main]

use std::{env, fs, io, path::Path, process, sync::LazyLock};

use fleetwright_fuzz::harnesses;
use fleetwright_runtime::fuzzing::Harness;

static CHOSEN: LazyLock<&Harness> = LazyLock::new(|| {
    if let Some(folder) = env::var_os("FLEETWRIGHT_FUZZ_SEEDS") {
        write_seeds(folder.as_ref())
            .unwrap_or_else(|error| fail(&format!("cannot write to {folder:?}: {error}")));
        process::exit(0);
    }
    let name = env::var("FLEETWRIGHT_FUZZ_PARSER").unwrap_or_default();
    let found = harnesses().find(|harness| harness.name == name);
    found.unwrap_or_else(|| fail("FLEETWRIGHT_FUZZ_PARSER names no parser; use scripts/fuzz"))
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&CHOSEN), |input: &[u8]| {
    (CHOSEN.check)(input);
});

/// A folder for each harness.
fn write_seeds(root: &Path) -> io::Result<()> {
    for harness in harnesses() {
        let folder = root.join(harness.name);
        fs::create_dir_all(&folder)?;
        for (index, seed) in harness.seeds.iter().enumerate() {
            fs::write(folder.join(index.to_string()), seed)?;
        }
    }
    Ok(())
}

fn fail(why: &str) -> ! {
    eprintln!("error: {why}");
    process::exit(2)
}
