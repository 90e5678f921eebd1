//! Sets of demands that share their common parts, so that a block costs only what it changes.
//!
//! A set is a persistent Patricia tree (Okasaki and Gill, "Fast Mergeable Integer Maps"), ordered
//! by cell and then by value. Keys have 64 bits, which bounds the depth of every recursion here.

use alloc::rc::Rc;
use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashMap;
use hoistway::{Location, Value};

use crate::Reader;

const VALUE_BITS: u32 = 30;

/// That `location` hold `value`, for the sake of `reader`.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub location: Location,
    pub value: Value,
    pub reader: Reader,
}

#[derive(Clone, Default)]
pub(crate) struct Demands(Option<Rc<Node>>);

struct Node {
    /// The bits that all keys below share, with the rest zero.
    prefix: u64,
    /// The rest: the low bits in which keys below may differ.
    spread: u64,
    len: u32,
    /// The highest rank below.
    rank: u32,
    content: Content,
}

enum Content {
    Leaf(Demand),
    Halves([Rc<Node>; 2]),
}

/// Which demands to take out of a set.
pub(crate) struct Query<F> {
    /// Where their first cells may lie.
    pub cells: Range<u64>,
    /// Their lowest rank.
    pub rank: u32,
    /// The final say.
    pub filter: F,
}

impl Demands {
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |node| node.len as usize)
    }

    /// Adds `demand`, whose location starts at `cell`. Its `rank` is a second way to look it up.
    pub fn insert(&mut self, cell: u64, rank: u32, demand: Demand, unions: &mut Unions) {
        let prefix = cell << VALUE_BITS | u64::from(demand.value.number());
        let leaf = Node { prefix, spread: 0, len: 1, rank, content: Content::Leaf(demand) };
        match &mut self.0 {
            Some(root) => add_leaf(root, &Rc::new(leaf), unions),
            None => self.0 = Some(Rc::new(leaf)),
        }
    }

    pub fn add_all(&mut self, other: Self, unions: &mut Unions) {
        self.0 = match (self.0.take(), other.0) {
            (Some(left), Some(right)) => Some(unions.of(&left, &right)),
            (left, right) => left.or(right),
        };
    }

    /// Moves the demands that `query` selects to `taken`.
    pub fn take(&mut self, query: &Query<impl Fn(&Demand) -> bool>, taken: &mut Vec<Demand>) {
        self.0 = self.0.as_ref().and_then(|node| without(node, query, taken));
    }
}

/// Changes the nodes that nothing else refers to in place, and copies the rest of the path.
fn add_leaf(tree: &mut Rc<Node>, leaf: &Rc<Node>, unions: &mut Unions) {
    match Rc::get_mut(tree) {
        Some(Node { prefix, spread, len, rank, content: Content::Halves(halves) })
            if leaf.prefix & !*spread == *prefix =>
        {
            add_leaf(&mut halves[usize::from(leaf.prefix & *spread > *spread / 2)], leaf, unions);
            *len = halves[0].len + halves[1].len;
            *rank = halves[0].rank.max(halves[1].rank);
        }
        _ => *tree = unions.merge(tree, leaf),
    }
}

fn without(
    node: &Rc<Node>,
    query: &Query<impl Fn(&Demand) -> bool>,
    taken: &mut Vec<Demand>,
) -> Option<Rc<Node>> {
    let (first, last) = (node.prefix >> VALUE_BITS, (node.prefix | node.spread) >> VALUE_BITS);
    if node.rank < query.rank || last < query.cells.start || first >= query.cells.end {
        return Some(node.clone());
    }
    match &node.content {
        Content::Leaf(demand) if (query.filter)(demand) => {
            taken.push(*demand);
            None
        }
        Content::Leaf(_) => Some(node.clone()),
        Content::Halves(halves) => match halves.each_ref().map(|it| without(it, query, taken)) {
            [Some(low), Some(high)] => Some(rebuild([low, high], [node])),
            [low, high] => low.or(high),
        },
    }
}

/// The node over two trees with disjoint prefixes. It is one of the `candidates`, each a subset or
/// a superset of it, if their sizes show them equal: that keeps equal sets shared.
fn rebuild<const N: usize>(mut halves: [Rc<Node>; 2], candidates: [&Rc<Node>; N]) -> Rc<Node> {
    let len = halves[0].len + halves[1].len;
    if let Some(same) = candidates.into_iter().find(|candidate| candidate.len == len) {
        return same.clone();
    }
    if halves[0].prefix > halves[1].prefix {
        halves.swap(0, 1);
    }
    let spread = u64::MAX >> (halves[0].prefix ^ halves[1].prefix).leading_zeros();
    let prefix = halves[0].prefix & !spread;
    let rank = halves[0].rank.max(halves[1].rank);
    Rc::new(Node { prefix, spread, len, rank, content: Content::Halves(halves) })
}

/// Recent unions of large trees. Thousands of branches can merge nearly the same two sets, as when
/// they all may leave for one handler, and each should pay only for the difference.
#[derive(Default)]
pub(crate) struct Unions {
    /// From the inputs' addresses to the result, and to the inputs so that no address is reused.
    known: HashMap<[*const Node; 2], [Rc<Node>; 3]>,
}

impl Unions {
    /// Smaller trees are merged about as fast as they are looked up.
    const SMALLEST: u32 = 32;
    const CAPACITY: usize = 1 << 16;

    fn of(&mut self, left: &Rc<Node>, right: &Rc<Node>) -> Rc<Node> {
        if Rc::ptr_eq(left, right) {
            return left.clone();
        }
        if left.len.min(right.len) < Self::SMALLEST {
            return self.merge(left, right);
        }
        let key = [left, right].map(Rc::as_ptr);
        if let Some([union, ..]) = self.known.get(&key) {
            return union.clone();
        }
        let union = self.merge(left, right);
        if self.known.len() == Self::CAPACITY {
            self.known.clear();
        }
        self.known.insert(key, [&union, left, right].map(Rc::clone));
        union
    }

    fn merge(&mut self, left: &Rc<Node>, right: &Rc<Node>) -> Rc<Node> {
        let (wide, narrow) =
            if left.spread >= right.spread { (left, right) } else { (right, left) };
        if narrow.prefix & !wide.spread != wide.prefix {
            return rebuild([left.clone(), right.clone()], []);
        }
        let Content::Halves([low, high]) = &wide.content else { return left.clone() };
        let halves = match &narrow.content {
            Content::Halves([other_low, other_high]) if narrow.spread == wide.spread => {
                [self.of(low, other_low), self.of(high, other_high)]
            }
            _ if narrow.prefix & wide.spread <= wide.spread / 2 => {
                [self.of(low, narrow), high.clone()]
            }
            _ => [low.clone(), self.of(high, narrow)],
        };
        rebuild(halves, [left, right])
    }
}
