//! Splits source text into words, numbers and marks. `#` starts a comment.

use anyhow::{Result, bail};

pub struct Tokens<'a> {
    /// The remaining tokens with their lines, last first.
    rest: Vec<(&'a str, usize)>,
    /// The line of the token that was looked at last.
    pub line: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut rest = Vec::new();
        for (line, number) in source.trim_start_matches('\u{feff}').lines().zip(1..) {
            let mut text = line.split('#').next().unwrap_or_default().trim();
            while let Some(first) = text.chars().next() {
                let length = match text.find(|letter| !is_in_word(letter)) {
                    Some(0) if text.starts_with("==") || text.starts_with("!=") => 2,
                    Some(0) => first.len_utf8(),
                    end => end.unwrap_or(text.len()),
                };
                rest.push((&text[..length], number));
                text = text[length..].trim_start();
            }
        }
        rest.reverse();
        Self { rest, line: 1 }
    }

    /// The next token, which is empty at the end.
    pub fn peek(&mut self) -> &'a str {
        let (token, line) = self.rest.last().copied().unwrap_or(("", self.line));
        self.line = line;
        token
    }

    pub fn accept(&mut self, token: &str) -> bool {
        self.peek() == token && self.rest.pop().is_some()
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { self.unexpected(&format!("`{token}`")) }
    }

    pub fn name(&mut self) -> Result<&'a str> {
        let token = self.peek();
        if !token.starts_with(|first: char| is_in_word(first) && !first.is_ascii_digit()) {
            return self.unexpected("a name");
        }
        self.rest.pop();
        Ok(token)
    }

    pub fn number(&mut self) -> Result<Option<i64>> {
        let token = self.peek();
        if !token.starts_with(|first: char| first.is_ascii_digit()) {
            return Ok(None);
        }
        let Ok(number) = token.parse() else { return self.unexpected("a number below 2^63") };
        self.rest.pop();
        Ok(Some(number))
    }

    fn unexpected<T>(&mut self, wanted: &str) -> Result<T> {
        match self.peek() {
            "" => bail!("expected {wanted}, found the end"),
            token => bail!("expected {wanted}, found `{token}`"),
        }
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}
