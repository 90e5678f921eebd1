//! Parses functions straight into a [`Builder`].
//!
//! ```text
//! function   = "fn" name "(" name, ... ")" body
//! body       = "{" statement ... "}"
//! statement  = name "=" expression ";" | call ";" | "return" expression ";"
//!            | "if" expression body ["else" body] | "while" expression body
//! expression = number | name | call | "(" expression ")" | expression operator expression
//! ```
//!
//! Values are 64-bit integers. A program starts at `main()`, and `print(x)` writes a line.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use hoistway::{Block, Builder, Class, Convention, Inst, Operand, Program, Register, Value};

use crate::target::{Operator, Target};
use crate::tokens::Tokens;

const DEEPEST_NESTING: u32 = 200;

/// From the loosest to the tightest.
#[rustfmt::skip]
const OPERATORS: [&[(&str, Operator)]; 3] = [
    &[("<", Operator::Less), (">", Operator::Greater), ("==", Operator::Equal), ("!=", Operator::Unequal)],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("/", Operator::Divide), ("%", Operator::Remainder)],
];

/// What an instruction means. The allocator knows only its operands.
pub enum Operation<'a> {
    /// Takes the arguments, or copies a variable. Edits do all the work.
    Nothing,
    Constant(i64),
    Binary(Operator),
    Call(&'a str),
    Jump,
    /// To the first successor if the operand is not zero, and else to the second.
    Branch,
    Return,
}

/// The compiler's own half of a function.
#[derive(Default)]
pub struct Code<'a> {
    pub name: &'a str,
    /// In the order in which they are emitted.
    pub blocks: Vec<(Block, Vec<(Inst, Operation<'a>)>)>,
    pub constants: BTreeMap<Value, i64>,
}

/// The number of arguments that each call passes, with its line.
type Calls<'a> = Vec<(&'a str, usize, usize)>;

pub fn functions<'a>(
    source: &'a str,
    target: &dyn Target,
    convention: &Convention,
) -> Result<Vec<(Program, Code<'a>)>> {
    let (mut tokens, mut functions) = (Tokens::new(source), Vec::new());
    let (mut arities, mut calls) = (BTreeMap::from([("print", 1)]), vec![("main", 0, 1)]);
    while !tokens.peek().is_empty() {
        let mut lowering = Lowering {
            target,
            convention,
            tokens: &mut tokens,
            calls: &mut calls,
            builder: Builder::new(),
            code: Code::default(),
            variables: BTreeMap::new(),
            invariants: None,
            depth: 0,
        };
        let arity =
            lowering.function().with_context(|| format!("line {}", lowering.tokens.line))?;
        let Lowering { builder, code, .. } = lowering;
        ensure!(arities.insert(code.name, arity).is_none(), "`{}` is defined twice", code.name);
        functions.push((builder.finish().with_context(|| format!("in `{}`", code.name))?, code));
    }
    for (name, count, line) in calls {
        let exists = arities.get(name) == Some(&count);
        ensure!(exists, "line {line}: there is no `{name}` with {count} parameters");
    }
    Ok(functions)
}

struct Lowering<'a, 'b> {
    target: &'b dyn Target,
    convention: &'b Convention,
    tokens: &'b mut Tokens<'a>,
    calls: &'b mut Calls<'a>,
    builder: Builder,
    code: Code<'a>,
    variables: BTreeMap<&'a str, Value>,
    /// In a loop: its constants, which are defined once before the outermost loop. The allocator
    /// keeps them in registers where it can, and recomputes them where it cannot.
    invariants: Option<BTreeMap<i64, Value>>,
    depth: u32,
}

impl<'a> Lowering<'a, '_> {
    /// Returns the number of parameters.
    fn function(&mut self) -> Result<usize> {
        self.tokens.expect("fn")?;
        self.code.name = self.tokens.name()?;
        self.start(Builder::ENTRY);
        let parameters = self.arguments(|this| {
            let name = this.tokens.name()?;
            ensure!(!this.variables.contains_key(name), "there are two parameters `{name}`");
            Ok(Operand::write(this.variable(name)))
        })?;
        let count = parameters.len();
        self.add(Operation::Nothing, |builder| builder.instruction(parameters));
        self.body()?;
        let zero = self.constant(0);
        self.leave(zero);
        Ok(count)
    }

    /// A list in parentheses, whose items are fixed to the argument registers.
    fn arguments(&mut self, item: impl Fn(&mut Self) -> Result<Operand>) -> Result<Vec<Operand>> {
        let (registers, mut operands) = (self.convention.arguments(Class::Int), Vec::new());
        self.tokens.expect("(")?;
        while !self.tokens.accept(")") {
            if !operands.is_empty() {
                self.tokens.expect(",")?;
            }
            let register = registers.get(operands.len());
            let register =
                register.with_context(|| format!("at most {} arguments fit", registers.len()))?;
            operands.push(item(self)?.fixed(*register));
        }
        Ok(operands)
    }

    fn body(&mut self) -> Result<()> {
        self.tokens.expect("{")?;
        while !self.tokens.accept("}") {
            self.nested(Self::statement)?;
        }
        Ok(())
    }

    fn statement(&mut self) -> Result<()> {
        match self.tokens.name()? {
            "if" => return self.conditional(),
            "while" => return self.repetition(),
            "return" => {
                let result = self.expression(0)?;
                self.leave(result);
                let unreachable = self.builder.block();
                self.start(unreachable);
            }
            name if self.tokens.accept("=") => {
                let (to, from) = (self.variable(name), self.expression(0)?);
                self.add(Operation::Nothing, |builder| builder.copy(to, from));
            }
            name => drop(self.call(name)?),
        }
        self.tokens.expect(";")
    }

    fn conditional(&mut self) -> Result<()> {
        let mut join = self.guarded_body()?;
        if self.tokens.accept("else") {
            let otherwise = std::mem::replace(&mut join, self.builder.block());
            self.jump(join, otherwise);
            self.body()?;
        }
        self.jump(join, join);
        Ok(())
    }

    fn repetition(&mut self) -> Result<()> {
        let header = self.builder.block();
        let preheader = self.invariants.is_none().then(|| self.builder.block());
        let place = self.code.blocks.len();
        self.invariants.get_or_insert_default();
        self.jump(preheader.unwrap_or(header), header);
        let exit = self.guarded_body()?;
        self.add(Operation::Jump, |builder| builder.jump(header));
        if let Some(preheader) = preheader {
            self.start(preheader);
            for (number, value) in self.invariants.take().unwrap_or_default() {
                self.define(value, number);
            }
            self.add(Operation::Jump, |builder| builder.jump(header));
            self.code.blocks[place..].rotate_right(1);
        }
        self.start(exit);
        Ok(())
    }

    /// A condition and a body. Returns the block to which control goes if the condition is zero.
    fn guarded_body(&mut self) -> Result<Block> {
        let condition = Operand::read(self.expression(0)?);
        let (then, otherwise) = (self.builder.block(), self.builder.block());
        self.add(Operation::Branch, |builder| builder.branch([condition], [then, otherwise]));
        self.start(then);
        self.body()?;
        Ok(otherwise)
    }

    /// An expression whose operators are of `level` or tighter.
    fn expression(&mut self, level: usize) -> Result<Value> {
        let Some(operators) = OPERATORS.get(level) else { return self.nested(Self::atom) };
        let mut left = self.expression(level + 1)?;
        while let Some(&(_, operator)) = operators.iter().find(|it| self.tokens.accept(it.0)) {
            let (right, result) = (self.expression(level + 1)?, self.temporary());
            let (operands, clobbers) = self.target.constrain(operator, [result, left, right]);
            self.add(Operation::Binary(operator), |builder| builder.call(operands, clobbers));
            left = result;
        }
        Ok(left)
    }

    fn atom(&mut self) -> Result<Value> {
        if let Some(number) = self.tokens.number()? {
            return Ok(self.constant(number));
        }
        if self.tokens.accept("(") {
            let value = self.expression(0)?;
            return self.tokens.expect(")").map(|()| value);
        }
        let name = self.tokens.name()?;
        if self.tokens.peek() == "(" { self.call(name) } else { Ok(self.variable(name)) }
    }

    fn call(&mut self, name: &'a str) -> Result<Value> {
        let mut operands = self.arguments(|this| this.expression(0).map(Operand::read))?;
        self.calls.push((name, operands.len(), self.tokens.line));
        let (result, clobbers) = (self.temporary(), self.convention.call_clobbers);
        operands.push(Operand::write(result).fixed(self.result_register()));
        self.add(Operation::Call(name), |builder| builder.call(operands, clobbers));
        Ok(result)
    }

    fn constant(&mut self, number: i64) -> Value {
        let mut create = || self.builder.constant(number.to_string(), Class::Int);
        if let Some(invariants) = &mut self.invariants {
            return *invariants.entry(number).or_insert_with(create);
        }
        let value = create();
        self.define(value, number);
        value
    }

    fn define(&mut self, value: Value, number: i64) {
        self.code.constants.insert(value, number);
        self.add(Operation::Constant(number), |builder| {
            builder.instruction([Operand::write(value)])
        });
    }

    fn variable(&mut self, name: &'a str) -> Value {
        *self.variables.entry(name).or_insert_with(|| self.builder.variable(name, Class::Int))
    }

    fn temporary(&mut self) -> Value {
        self.builder.variable("", Class::Int)
    }

    fn result_register(&self) -> Register {
        self.convention.results(Class::Int)[0]
    }

    fn leave(&mut self, result: Value) {
        let result = Operand::read(result).fixed(self.result_register());
        self.add(Operation::Return, |builder| builder.exit([result]));
    }

    /// Ends the block with a jump to `target`, and goes on with `next`.
    fn jump(&mut self, target: Block, next: Block) {
        self.add(Operation::Jump, |builder| builder.jump(target));
        self.start(next);
    }

    fn start(&mut self, block: Block) {
        self.builder.start(block);
        self.code.blocks.push((block, Vec::new()));
    }

    fn add(&mut self, operation: Operation<'a>, build: impl FnOnce(&mut Builder) -> Inst) {
        let (_, instructions) = self.code.blocks.last_mut().expect("the entry was started");
        instructions.push((build(&mut self.builder), operation));
    }

    fn nested<T>(&mut self, parse: fn(&mut Self) -> Result<T>) -> Result<T> {
        ensure!(self.depth < DEEPEST_NESTING, "the nesting is deeper than {DEEPEST_NESTING}");
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }
}
