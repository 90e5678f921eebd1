//! The defs of one value in one instruction must be able to share a location.

use hoistway::{Allocator, Effort, Error};

fn allocate(defs: &str) -> Result<(), Error> {
    let text = format!(
        "hoistway 1\nmachine x86_64\nrepeated_defs\nblock0:\nop def v0\nop v0, {defs}\nreturn v1\n"
    );
    let document = hoistway_text::parse_all(&text).next().unwrap().unwrap();
    Allocator::default()
        .allocate(&document.function, &document.machine, Effort::default())
        .map(drop)
}

#[test]
fn a_value_cannot_both_reuse_an_input_and_avoid_the_inputs() {
    for defs in [
        "def v1:reuse(0), early def v1",
        "early def v1, def v1:reuse(0)",
        "early def v1:reuse(0), early def v1",
    ] {
        assert!(matches!(allocate(defs), Err(Error::Redefined { .. })), "{defs}");
    }
    assert!(allocate("def v1:reuse(0), def v1").is_ok());
    assert!(allocate("early def v1, def v1").is_ok());
}
