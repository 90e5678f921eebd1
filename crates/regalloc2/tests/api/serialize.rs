//! Functions stored by serde, in upstream's format.

use regalloc2::serialize::SerializableFunction;
use regalloc2::{Operand, RegAllocError, run};
use serde_json::{Value, json};

use crate::common::{allocate, client};

const FUNCTION: &str = include_str!("stored.hw");
/// What regalloc2 0.15.4 writes for that function.
const STORED: &str = include_str!("stored.json");

fn stored() -> Value {
    serde_json::from_str(STORED).unwrap()
}

#[test]
fn writes_what_upstream_writes() {
    let client = client(FUNCTION);
    let copy = SerializableFunction::new(&client, client.env.clone());
    assert_eq!(serde_json::to_string(&copy).unwrap(), STORED.trim_end());
}

#[test]
fn a_stored_function_is_allocated_as_the_original_is() {
    let copy: SerializableFunction = serde_json::from_value(stored()).unwrap();
    let output = run(&copy, copy.machine_env(), &Default::default()).unwrap();
    assert_eq!(format!("{output:?}"), format!("{:?}", allocate(FUNCTION)[0]));
    assert!(format!("{copy:?}").contains("  inst2: [] -> block1[v3i]\nblock1[v4i] cold:\n"));
}

#[test]
fn damaged_files_get_errors() {
    assert!(serde_json::from_value::<Operand>(json!({ "bits": 3u64 << 36 })).is_err());
    let mut damaged = stored();
    damaged["block_params_out"] = json!([]);
    let copy: SerializableFunction = serde_json::from_value(damaged).unwrap();
    let result = run(&copy, copy.machine_env(), &Default::default());
    assert!(matches!(result, Err(RegAllocError::Branch(_))));
}
