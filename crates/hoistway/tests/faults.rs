//! Functions on which the allocator once went wrong. At both efforts, each must pass the checker
//! and copy nothing to where it is.

use hoistway::{Allocator, Edit, Effort};
use hoistway_text::Document;

#[test]
fn earlier_faults_stay_fixed() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/faults");
    let paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!paths.is_empty());
    for (path, effort) in paths.iter().flat_map(|it| [(it, Effort::Full), (it, Effort::Quick)]) {
        let Document { function, machine, .. } =
            std::fs::read_to_string(path).unwrap().parse().unwrap();
        let mut allocator = Allocator::default();
        let allocation = allocator.allocate(&function, &machine, effort).unwrap();
        assert_eq!(hoistway_check::check(&function, &machine, allocation), Ok(()), "{path:?}");
        let is_idle = |edit: &Edit| edit.action.sources().eq(edit.action.destinations());
        assert!(!allocation.edits.iter().any(is_idle), "{path:?}");
    }
}
