//! The property of SSA construction: a function computes the same before and after.
//!
//! Any generated function serves as a skeleton. Its values are folded into a few variables, its
//! parameters are dropped, and a new entry block assigns most of the variables.

use fastrand::Rng;
use hoistway::{
    Access, Allocator, Block, Builder, Class, Constraint, Effort, Flow, Function, Inst, Operand,
    Program, ProgramError, Value,
};
use hoistway_text::Document;

use crate::draft::{Draft, DraftBlock, DraftEdge, DraftInst};
use crate::{Failure, allocate_checked, catch_panic};

/// Builds SSA form for a function made from `document` and `seed`, and checks it. Returns the
/// number of parameters, or `None` if the function was rightly refused.
pub fn check_ssa(document: &Document, seed: u64) -> Result<Option<usize>, Failure> {
    let mut random = Rng::with_seed(seed);
    let Some(draft) = Draft::from_function(&document.function) else { return Ok(None) };
    let (before, builder) = rebuild(draft, &mut random);
    let program = match catch_panic(|| builder.finish())? {
        Ok(program) => program,
        Err(ProgramError::Unassigned { name, inst }) => {
            let is_fair = |it: &Value| {
                it.to_string() == name && exposed(&before, before.entry, *it).contains(&inst)
            };
            return match before.operands(inst).iter().map(|it| it.value).any(|it| is_fair(&it)) {
                true => Ok(None),
                false => Err(Failure::new(format!("{name} is assigned on every path to {inst}"))),
            };
        }
        Err(error) => return Err(Failure::new(format!("refused a valid function: {error}"))),
    };
    let after = program.function();
    let path = random.u64(..);
    if interpret(&before, path) != interpret(after, path) {
        return Err(Failure::new("the function computes something else in SSA form"));
    }
    let count = count_parameters(&before, &program)?;
    // This proves the rest: each value has one definition, which dominates its uses.
    let document = Document::new(document.machine.clone(), after.clone());
    allocate_checked(&mut Allocator::default(), &document, Effort::Quick)?;
    Ok(Some(count))
}

/// The function over variables, and a builder that has been told the same.
fn rebuild(skeleton: Draft, random: &mut Rng) -> (Function, Builder) {
    let mut builder = Builder::new();
    let operands =
        skeleton.blocks.iter().flat_map(|it| &it.instructions).flat_map(|it| &it.operands);
    let class = operands.filter(|it| !it.is_reserved()).map(|it| it.value.class()).next();
    let class = class.unwrap_or(Class::Int);
    let variables: Vec<Value> = (0..random.u32(1..12))
        .map(|number| builder.variable(Value::new(number, class).to_string(), class))
        .collect();
    let fold = |operand: &Operand| {
        let value = variables[operand.value.number() as usize % variables.len()];
        Operand { value, ..*operand }.with(Constraint::Any)
    };

    let odds = random.u8(1..12);
    let assigned = variables.iter().filter(|_| random.u8(..odds) > 0);
    let start = DraftInst::new(Flow::Next, assigned.map(|&it| fold(&Operand::write(it))).collect());
    let mut blocks = vec![DraftBlock {
        instructions: vec![start, DraftInst::new(Flow::Branch, Vec::new())],
        edges: vec![DraftEdge::new(skeleton.entry + 1, Vec::new())],
        ..DraftBlock::default()
    }];
    for block in skeleton.blocks {
        let instructions = block.instructions.iter().map(|inst| {
            let mut operands: Vec<Operand> = Vec::new();
            for operand in inst.operands.iter().filter(|it| !it.is_reserved()).map(fold) {
                let is_same =
                    |it: &Operand| (it.access, it.value) == (operand.access, operand.value);
                operands.extend((!operands.iter().any(is_same)).then_some(operand));
            }
            DraftInst::new(inst.flow, operands)
        });
        let edges = block.edges.iter().map(|edge| DraftEdge::new(edge.target + 1, Vec::new()));
        let (instructions, edges) = (instructions.collect(), edges.collect());
        blocks.push(DraftBlock { instructions, edges, ..DraftBlock::default() });
        builder.block();
    }
    let layout = [0].into_iter().chain(skeleton.layout.iter().map(|block| block + 1)).collect();
    let draft = Draft { blocks, layout, ..Draft::default() };
    tell(&mut builder, &draft);
    (draft.to_function(), builder)
}

fn tell(builder: &mut Builder, draft: &Draft) {
    for &index in &draft.layout {
        builder.start(Block::new(index));
        let targets = draft.blocks[index].edges.iter().map(|edge| Block::new(edge.target));
        for inst in &draft.blocks[index].instructions {
            let operands = inst.operands.iter().copied();
            match inst.flow {
                Flow::Next => builder.instruction(operands),
                Flow::Branch => builder.branch(operands, targets.clone()),
                Flow::Return => builder.exit(operands),
            };
        }
    }
}

/// What each use reads on some random paths, where each executed def yields a new number.
fn interpret(function: &Function, seed: u64) -> Vec<Option<u64>> {
    let mut random = Rng::with_seed(seed);
    let mut state = std::collections::BTreeMap::new();
    let (mut trace, mut defs, mut block) = (Vec::new(), 0, function.entry);
    for _ in 0..8 * function.blocks().len() {
        for inst in function.block_instructions(block) {
            trace.extend(
                values(function, inst, Access::Use).map(|it| state.get(&it).copied().flatten()),
            );
            for value in values(function, inst, Access::Def) {
                defs += 1;
                state.insert(value, Some(defs));
            }
        }
        let Some(edge) = random.choice(function.edges(block)) else {
            state.clear();
            block = function.entry;
            continue;
        };
        block = function.target(edge);
        let passed = function.arguments(edge).iter().map(|it| state.get(it).copied().flatten());
        let bindings: Vec<_> = function.parameters(block).iter().copied().zip(passed).collect();
        state.extend(bindings);
    }
    trace
}

/// Fails if a parameter is dead, or stands where no paths join.
fn count_parameters(before: &Function, program: &Program) -> Result<usize, Failure> {
    let after = program.function();
    let mut entries = vec![0; after.blocks().len()];
    for edge in after.blocks().flat_map(|block| after.edges(block)) {
        entries[after.target(edge).index()] += 1;
    }
    for block in after.blocks() {
        for &parameter in after.parameters(block) {
            if entries[block.index()] < 2
                || exposed(before, block, program.variable(parameter)).is_empty()
            {
                return Err(Failure::new(format!(
                    "{block} does not need its parameter {parameter}"
                )));
            }
        }
    }
    Ok(after.blocks().map(|block| after.parameters(block).len()).sum())
}

/// The instructions that can read `variable` as it is at the top of `start`.
fn exposed(function: &Function, start: Block, variable: Value) -> Vec<Inst> {
    let mut seen = vec![false; function.blocks().len()];
    let (mut pending, mut readers) = (vec![start], Vec::new());
    while let Some(block) = pending.pop() {
        let mut keeps = |inst| {
            let has = |access| values(function, inst, access).any(|value| value == variable);
            readers.extend(has(Access::Use).then_some(inst));
            !has(Access::Def)
        };
        if !std::mem::replace(&mut seen[block.index()], true)
            && function.block_instructions(block).all(&mut keeps)
        {
            pending.extend(function.edges(block).map(|edge| function.target(edge)));
        }
    }
    readers
}

fn values(function: &Function, inst: Inst, access: Access) -> impl Iterator<Item = Value> {
    function.operands(inst).iter().filter(move |it| it.access == access).map(|it| it.value)
}
