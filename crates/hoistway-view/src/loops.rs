//! Which sections are reachable, and the loops around each.
//!
//! A loop is a strongly connected component, and its header is the member that a depth-first search
//! meets first. The loops inside it are those that remain without the header. That also covers
//! loops with several entries, at the cost of one pass for each level.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Walker};

use crate::rows::Listing;

/// A loop that is nested deeper than this is shown as part of the one around it.
const MAX_DEPTH: usize = 12;

/// For each section that is reachable, the headers of the loops around it, outermost first.
pub(crate) fn find(listing: &Listing<'_>) -> Vec<Option<Vec<usize>>> {
    let mut graph = DiGraph::<(), (), usize>::default();
    let nodes: Vec<_> = listing.sections.iter().map(|_| graph.add_node(())).collect();
    for (section, &node) in listing.sections.iter().zip(&nodes) {
        graph.extend_with_edges(section.entries.iter().map(|&(from, _)| (nodes[from], node)));
    }
    let mut ranks = vec![None; nodes.len()];
    for (rank, node) in Dfs::new(&graph, nodes[listing.entry]).iter(&graph).enumerate() {
        ranks[node.index()] = Some(rank);
    }

    let mut loops: Vec<_> = ranks.iter().map(|rank| rank.map(|_| Vec::new())).collect();
    for _ in 0..MAX_DEPTH {
        let mut is_header = vec![false; nodes.len()];
        for members in kosaraju_scc(&graph) {
            let first = |node: &&NodeIndex<usize>| ranks[node.index()];
            let header = *members.iter().min_by_key(first).expect("components are not empty");
            if members.len() > 1 || graph.contains_edge(header, header) {
                is_header[header.index()] = true;
                for member in members {
                    loops[member.index()].iter_mut().for_each(|it| it.push(header.index()));
                }
            }
        }
        if !is_header.contains(&true) {
            break;
        }
        // A copy, as removing an edge takes time in proportion to its neighbours.
        let is_kept = |edge: usize| !is_header[graph.raw_edges()[edge].target().index()];
        graph = graph.filter_map(|_, _| Some(()), |edge, _| is_kept(edge.index()).then_some(()));
    }
    loops
}
