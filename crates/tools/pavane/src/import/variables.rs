//! Compose's variables: its files of them, and their use as `${NAME:-default}`.

use std::collections::BTreeMap;

use super::secrets::is_secret_name;

pub type Variables = BTreeMap<String, String>;

#[derive(Default)]
pub struct Filled {
    pub text: String,
    /// The variables that it needs, and that have no value.
    pub unset: Vec<String>,
    /// Whether it takes in a variable that is named like a password.
    pub has_secret: bool,
}

/// Where the brace that closes `${` is.
fn closing(text: &str) -> Option<usize> {
    let mut depth = 1;
    text.find(|sign| {
        depth += i32::from(sign == '{') - i32::from(sign == '}');
        depth == 0
    })
}

fn name_length(text: &str) -> usize {
    let length = text
        .find(|sign: char| !sign.is_ascii_alphanumeric() && sign != '_')
        .unwrap_or(text.len());
    if text.starts_with(|sign: char| sign.is_ascii_digit()) {
        0
    } else {
        length
    }
}

impl Filled {
    /// Fills in a template's variables.
    pub fn of(template: &str, variables: &Variables) -> Result<Self, String> {
        let mut filled = Self::default();
        filled.add(template, variables, 0).map(|()| filled)
    }

    fn add(&mut self, mut rest: &str, variables: &Variables, depth: usize) -> Result<(), String> {
        const DEEPEST: usize = 16;
        while let Some((before, after)) = rest.split_once('$') {
            self.text += before;
            let (inside, after) = match after.strip_prefix('{') {
                Some(_) if depth == DEEPEST => {
                    return Err(format!("it nests ${{…}} deeper than {DEEPEST} levels"));
                }
                Some(open) => closing(open)
                    .map(|end| (&open[..end], &open[end + 1..]))
                    .ok_or("a ${ is never closed")?,
                None if name_length(after) == 0 => {
                    self.text.push('$');
                    rest = after.strip_prefix('$').unwrap_or(after);
                    continue;
                }
                None => after.split_at(name_length(after)),
            };
            rest = after;
            let (name, modifier) = inside.split_at(name_length(inside));
            let value = variables
                .get(name)
                .filter(|value| !(modifier.starts_with(':') && value.is_empty()));
            self.has_secret |= is_secret_name(name) && name != "PWD";
            match (modifier.trim_start_matches(':').split_at_checked(1), value) {
                (Some(("-", default)), None) => self.add(default, variables, depth + 1)?,
                (Some(("+", other)), Some(_)) => self.add(other, variables, depth + 1)?,
                (Some(("+", _)), None) => {}
                (None | Some(("-" | "?", _)), Some(value)) => self.text += value,
                (None | Some(("?", _)), None) if !name.is_empty() => self.unset.push(name.into()),
                _ => {
                    return Err(
                        "a ${…} in it is none of NAME, NAME:-default, NAME:+other and NAME:?error"
                            .into(),
                    );
                }
            }
        }
        self.text += rest;
        Ok(())
    }
}

/// The text up to the closing `quote`, as a template in which a plain `$` is doubled. `None` if it is not closed.
fn unquoted(quoted: &str, quote: char) -> Option<String> {
    let mut template = String::new();
    let mut signs = quoted.chars();
    loop {
        match signs.next()? {
            sign if sign == quote => return Some(template),
            '$' if quote == '\'' => template += "$$",
            '\\' => match signs.next()? {
                sign if sign == quote => template.push(sign),
                '$' if quote == '"' => template += "$$",
                '$' => template += "\\$$",
                '\\' if quote == '"' => template.push('\\'),
                'n' if quote == '"' => template.push('\n'),
                'r' if quote == '"' => template.push('\r'),
                't' if quote == '"' => template.push('\t'),
                other => template.extend(['\\', other]),
            },
            sign => template.push(sign),
        }
    }
}

/// The lines of a `.env` file, in order. The error starts with the line's number.
pub fn parse_file(text: &str, outer: &Variables) -> Result<Vec<(String, Filled)>, String> {
    let mut known = outer.clone();
    let mut entries = Vec::new();
    let mut lines = text.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        let line = line.trim_start().trim_start_matches("export ");
        let (key, value) = line.split_once(['=', ':']).unwrap_or((line, ""));
        let key = key.trim();
        if key.is_empty() || key.starts_with('#') {
            continue;
        }
        let fault = |cause: String| format!("{number}: {cause}");
        let value = value.trim_start();
        let template = match value
            .chars()
            .next()
            .filter(|first| ['"', '\''].contains(first))
        {
            None if key.len() == line.trim().len() => format!("${{{key}}}"),
            None => value
                .split(" #")
                .next()
                .unwrap_or_default()
                .trim_end()
                .into(),
            Some(quote) => {
                let mut quoted = value[1..].to_owned();
                loop {
                    if let Some(template) = unquoted(&quoted, quote) {
                        break template;
                    }
                    let (next, _) = lines
                        .next()
                        .ok_or_else(|| fault("a quote is never closed".into()))?;
                    quoted += &format!("\n{next}");
                }
            }
        };
        let filled = Filled::of(&template, &known).map_err(fault)?;
        known.entry(key.into()).or_insert(filled.text.clone());
        entries.push((key.into(), filled));
    }
    Ok(entries)
}
