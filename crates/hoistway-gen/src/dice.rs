//! Turns a case's bytes into choices. Once the bytes run out, every choice is the plainest.

use arbitrary::Unstructured;
use hoistway::Register;

use crate::Features;

/// Random bytes for one case. A seed always gives the same.
pub fn seeded_bytes(seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = vec![0; if random.u8(..32) == 0 { 1 << 16 } else { 1 << 13 }];
    random.fill(&mut bytes);
    bytes
}

pub(crate) struct Dice<'a> {
    bytes: Unstructured<'a>,
    enabled: Features,
    used: Features,
    /// One size in this many grows. Most cases are small, since those find faults soonest.
    growth_odds: usize,
}

impl<'a> Dice<'a> {
    /// Enables a half or three quarters of the `allowed` features.
    pub fn new(bytes: &'a [u8], allowed: Features) -> Self {
        let mut bytes = Unstructured::new(bytes);
        let (first, second, style): (u64, u64, u8) = bytes.arbitrary().unwrap_or_default();
        let chosen =
            Features::from_bits_truncate(if style & 1 == 1 { first | second } else { first });
        let growth_odds = if style >= 224 { 6 } else { 40 };
        Self { bytes, enabled: allowed & chosen, used: Features::empty(), growth_odds }
    }

    /// A number below `bound`, which is not zero.
    pub fn below(&mut self, bound: usize) -> usize {
        self.bytes.int_in_range(0..=bound as u32 - 1).unwrap_or(0) as usize
    }

    /// A number up to `most` that is usually below `usual`.
    pub fn size(&mut self, usual: usize, most: usize) -> usize {
        let mut bound = usual;
        while bound < most && self.one_in(self.growth_odds) {
            bound *= 3;
        }
        self.below(bound.min(most + 1))
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    pub fn choose(&mut self, mut from: impl Iterator<Item = Register> + Clone) -> Option<Register> {
        let count = from.clone().count();
        from.nth(self.below(count.max(1)))
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for index in 1..items.len() {
            items.swap(index, index - self.below(index + 1));
        }
    }

    pub fn masks(&mut self) -> [u64; 3] {
        self.bytes.arbitrary().unwrap_or_default()
    }

    pub fn allows(&self, feature: Features) -> bool {
        self.enabled.contains(feature)
    }

    /// Whether to use `feature` here: one time in `odds` if it is enabled.
    pub fn roll(&mut self, feature: Features, odds: usize) -> bool {
        let hit = self.allows(feature) && self.one_in(odds);
        if hit {
            self.note(feature);
        }
        hit
    }

    /// Records that the case contains `feature`.
    pub fn note(&mut self, feature: Features) {
        self.used |= feature;
    }

    pub fn used(&self) -> Features {
        self.used
    }
}
