//! Cargo wants a target; only this package's lock file matters.
