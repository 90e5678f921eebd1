//! Reads the words of one line: keywords, numbers, ids, values and registers.

use alloc::format;
use alloc::string::String;
use core::ops::Range;
use core::str::FromStr;

use hoistway::{Block, Class, Inst, Location, Register, RegisterSet, Slot, Value};

/// Why a text is not a document.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct ParseError {
    /// The line, from 1.
    pub line: usize,
    /// The character within the line, from 1.
    pub column: usize,
    /// What is wrong there.
    pub message: String,
}

pub(crate) type Result<T> = core::result::Result<T, ParseError>;

/// A place in a line. It always rests on the start of a word or mark, or at the end.
#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a> {
    number: usize,
    line: &'a str,
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub fn new(number: usize, line: &'a str) -> Self {
        let line = line.trim_start_matches('\u{feff}');
        let line = line.split_once('#').map_or(line, |(code, _)| code);
        let mut scanner = Self { number, line, rest: line };
        scanner.advance(0);
        scanner
    }

    fn advance(&mut self, length: usize) {
        self.rest = self.rest[length..].trim_start_matches(|c: char| c == ',' || c.is_whitespace());
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> ParseError {
        let column = self.line[..self.line.len() - self.rest.len()].chars().count() + 1;
        ParseError { line: self.number, column, message: message.into() }
    }

    #[cold]
    pub fn expected(&self, what: &str) -> ParseError {
        let word = self.word();
        self.error(match self.rest.chars().next() {
            None => format!("expected {what}, found the end of the line"),
            Some(mark) if word.is_empty() => format!("expected {what}, found {mark:?}"),
            Some(_) => format!("expected {what}, found `{word:.40}`"),
        })
    }

    /// The next word, which is empty at a mark.
    pub fn word(&self) -> &'a str {
        let is_end = |byte: u8| !byte.is_ascii_alphanumeric() && byte != b'_';
        &self.rest[..self.rest.bytes().position(is_end).unwrap_or(self.rest.len())]
    }

    /// Takes the next word if `read` makes something of it.
    pub fn take<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let word = self.word();
        read(word).inspect(|_| self.advance(word.len()))
    }

    fn require<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.take(read).ok_or_else(|| self.expected(what))
    }

    #[inline]
    pub fn keyword(&mut self, keyword: &str) -> bool {
        self.rest.starts_with(keyword)
            && self.take(|word| (word == keyword).then_some(())).is_some()
    }

    #[inline]
    pub fn mark(&mut self, mark: &str) -> bool {
        self.rest.starts_with(mark).then(|| self.advance(mark.len())).is_some()
    }

    pub fn expect(&mut self, mark: &str) -> Result<()> {
        if self.mark(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    pub fn finish(&self) -> Result<()> {
        if self.is_done() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// Takes the rest of the line.
    pub fn remainder(&mut self) -> &'a str {
        let text = self.rest.trim_end();
        self.advance(text.len());
        text
    }

    pub fn parenthesized<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let item = read(self)?;
        self.expect(")")?;
        Ok(item)
    }

    /// Calls `read` until the next word is a mark or the line ends.
    pub fn each(&mut self, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.word().is_empty() {
            read(self)?;
        }
        Ok(())
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        self.take(|word| word.parse().ok()).ok_or_else(|| {
            self.expected(&format!("a whole number of at most {} bits", 8 * size_of::<T>()))
        })
    }

    /// Takes a real number that runs up to a closing parenthesis.
    pub fn real(&mut self) -> Result<f32> {
        let text = self.rest.split(')').next().unwrap_or_default();
        let real = text.trim_end().parse().map_err(|_| self.expected("a number such as `0.25`"))?;
        self.advance(text.len());
        Ok(real)
    }

    pub fn block(&mut self) -> Result<Block> {
        self.require("a block such as `block1`", |word| id("block", word)).map(Block::from_raw)
    }

    pub fn inst(&mut self) -> Result<Inst> {
        let what = "an instruction such as `inst1`";
        self.require(what, |word| id("inst", word)).map(Inst::from_raw)
    }

    pub fn inst_range(&mut self) -> Result<Range<Inst>> {
        let start = self.inst()?;
        self.expect("..")?;
        Ok(start..self.inst()?)
    }

    pub fn value(&mut self) -> Result<Value> {
        self.require("a value from `v0` to `v1073741823`", value)
    }

    pub fn register(&mut self) -> Result<Register> {
        self.require("a register from `p0` to `p63`", register)
    }

    pub fn location(&mut self) -> Result<Location> {
        self.require("a register or slot such as `p1` or `slot1`", |word| {
            let slot = || id("slot", word).map(Slot::from_raw).map(Location::Slot);
            register(word).map(Location::Register).or_else(slot)
        })
    }

    /// Takes any number of registers and ranges of them.
    pub fn registers(&mut self) -> Result<RegisterSet> {
        let mut set = RegisterSet::EMPTY;
        self.each(|scanner| {
            let start = *scanner;
            let first = scanner.register()?;
            let last = if scanner.mark("-") { scanner.register()? } else { first };
            if first.class() != last.class() || first > last {
                return Err(start.error("a range of registers must ascend within one class"));
            }
            (first.number()..=last.number())
                .for_each(|number| set.insert(Register::new(first.class(), number)));
            Ok(())
        })?;
        Ok(set)
    }
}

/// The number in a word such as `block7`.
pub(crate) fn id(prefix: &str, word: &str) -> Option<u32> {
    word.strip_prefix(prefix)?.parse().ok()
}

pub(crate) fn value(word: &str) -> Option<Value> {
    let (number, class) = classed("v", word)?;
    (number <= Value::RESERVED_NUMBER).then(|| Value::new(number, class))
}

pub(crate) fn register(word: &str) -> Option<Register> {
    let (number, class) = classed("p", word)?;
    (number < Register::PER_CLASS as u32).then(|| Register::new(class, number as u8))
}

fn classed(prefix: &str, word: &str) -> Option<(u32, Class)> {
    let lettered = |class: Class| Some((word.strip_suffix(class.letter())?, class));
    let (word, class) = Class::ALL.into_iter().find_map(lettered).unwrap_or((word, Class::Int));
    Some((id(prefix, word)?, class))
}
