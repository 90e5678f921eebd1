//! The generators and the reducer, apart from any allocator.

use hoistway::Constraint;
use hoistway_gen::{Features, generate, generate_damaged, reduce, reduce_while, seeded_bytes};
use hoistway_text::Document;

#[test]
fn cases_use_every_allowed_feature_and_no_other() {
    for allowed in [Features::all(), Features::CRANELIFT, Features::empty()] {
        let cases = (0..500).map(|seed| generate(&seeded_bytes(seed), allowed));
        assert_eq!(cases.map(|case| case.features).collect::<Features>(), allowed);
    }
}

#[test]
fn any_bytes_give_a_document_that_prints_and_parses() {
    let constant = [0, 1, 0x7f, 0xff].map(|byte| vec![byte; 2000]);
    let short = (0..100).map(|seed| seeded_bytes(seed)[..seed as usize].to_vec());
    for bytes in (0..300).map(seeded_bytes).chain(constant).chain(short) {
        let document = generate(&bytes, Features::all() - Features::EXTREME_FREQUENCIES).document;
        assert_eq!(document.to_string().parse(), Ok(document));
    }
}

#[test]
fn damaged_text_is_refused_or_kept_exactly() {
    let parsed = (0..600).map(|seed| generate_damaged(&seeded_bytes(seed)).parse::<Document>());
    let texts: Vec<String> = parsed.flatten().map(|document| document.to_string()).collect();
    assert!((150..550).contains(&texts.len()), "{} of 600 parse", texts.len());
    for text in texts {
        assert_eq!(text.parse::<Document>().unwrap().to_string(), text);
    }
}

#[test]
fn the_reducer_keeps_only_what_the_failure_needs() {
    let has_reuse = |document: &Document| {
        let mut operands = document.function.all_operands().iter();
        operands.any(|operand| matches!(operand.constraint, Constraint::Reuse(_)))
    };
    let documents = (0..40).map(|seed| generate(&seeded_bytes(seed), Features::CRANELIFT).document);
    let sizes: Vec<usize> = documents
        .filter(has_reuse)
        .map(|document| reduce(&document, has_reuse))
        .inspect(|reduced| assert_eq!(reduced.function.blocks().len(), 1, "{reduced}"))
        .map(|reduced| reduced.function.all_operands().len())
        .collect();
    // The def, its input, and the input's own def.
    assert!(sizes.len() > 5 && sizes.iter().all(|&size| size == 3), "{sizes:?}");
}

#[test]
fn the_reducer_joins_a_long_chain_unless_it_is_stopped() {
    let jumps: String = (1..=100).map(|next| format!("jump block{next}\nblock{next}:\n")).collect();
    let chain: Document =
        format!("machine p0\nblock0:\nop def v0\n{jumps}return v0").parse().unwrap();
    let reduced = reduce(&chain, |document| document.function.all_operands().len() == 2);
    assert_eq!(reduced, "machine p0\nblock0:\nop def v0\nreturn v0".parse().unwrap());
    assert_eq!(reduce_while(&chain, |_| None), chain);
}
