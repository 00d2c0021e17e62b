//! JSON values that know their place and report their own faults, so that reading can go on.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};

use super::faults::{Faults, unknown_name};
use crate::diagnostic::wording::{excerpt, near_miss, suggest};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::program::Name;
use crate::source::{Source, Span, Spanned};

pub fn parse(source: &Arc<Source>) -> Result<Value<'_>> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let invalid = |message: String, span| Diagnostic::error(Code::InvalidJson, message).at(span);
    match jsonc_parser::parse_to_ast(source.text(), &CollectOptions::default(), &options) {
        Ok(parsed) => parsed.value.ok_or_else(|| invalid("there is no JSON here".into(), source.span(0..0)).into()),
        Err(error) => {
            let jsonc_parser::common::Range { start, end } = error.range();
            let line_end = source.line_range(source.span(start..end).start().line).end;
            let span = source.span(start..end.min(line_end));
            let help = syntax_help(&source.text()[span.range().start..]).map(str::to_owned);
            let message = format!("this is not valid JSON: {}", error.kind().to_string().to_lowercase());
            Err(invalid(message, span).with_helps(help).into())
        }
    }
}

fn syntax_help(from_fault: &str) -> Option<&'static str> {
    let starts_with = |words: &[&str]| words.iter().any(|word| from_fault.trim_start_matches('-').starts_with(word));
    if starts_with(&["NaN", "Infinity"]) {
        Some("write non-finite numbers as the strings `\"NaN\"`, `\"Infinity\"` and `\"-Infinity\"`")
    } else if starts_with(&["#version", "precision ", "void "]) {
        Some("this is GLSL: end a shader's name in `.frag` or `.glsl`, and name a kernel in a program's `userCodeFile`")
    } else if starts_with(&["```"]) {
        Some("this is a Markdown fence: remove it, and the one at the end")
    } else if starts_with(&["'", "`", "“", "”", "‘", "’"]) {
        Some("JSON strings take plain double quotes; for code of many lines, use an array of lines or `userCodeFile`")
    } else if starts_with(&["\u{a0}", "\u{200b}", "\u{feff}"]) {
        Some("there is an invisible character here, as often in text copied from a web page")
    } else {
        None
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub value: &'a Value<'a>,
    /// What messages call it: its own key, or that of the array that it is in.
    pub key: &'a str,
    pub source: &'a Arc<Source>,
    pub faults: &'a Faults,
}

impl<'a> Node<'a> {
    pub fn span(self) -> Span {
        self.source.span(self.value.start()..self.value.end())
    }

    pub fn spanned<T>(self, value: T) -> Spanned<T> {
        Spanned { value, span: self.span() }
    }

    pub fn error(self, code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(code, message).at(self.span())
    }

    /// The fault of being something other than `wanted`.
    pub fn is_not(self, wanted: &str) -> Diagnostic {
        let found = match self.value {
            Value::Object(_) => "an object".to_owned(),
            Value::Array(_) => "an array".to_owned(),
            _ => format!("`{}`", excerpt(self.span().text())),
        };
        self.error(Code::InvalidValue, format!("`{}` takes {wanted}, not {found}", self.key))
    }

    pub fn refuse<T>(self, wanted: &str) -> Option<T> {
        self.faults.report(self.is_not(wanted))
    }

    pub fn string(self) -> Option<&'a str> {
        self.value.as_string_lit().map(|literal| &*literal.value).or_else(|| self.refuse("a string"))
    }

    pub fn name(self) -> Option<Name> {
        self.string().map(|name| self.spanned(name.to_owned()))
    }

    pub fn boolean(self) -> Option<bool> {
        self.value.as_boolean_lit().map(|literal| literal.value).or_else(|| self.refuse("`true` or `false`"))
    }

    pub fn as_number(self) -> Option<f64> {
        self.value.as_number_lit()?.value.parse().ok()
    }

    pub fn number(self) -> Option<f64> {
        self.as_number().filter(|number| number.is_finite()).or_else(|| self.refuse("a finite number"))
    }

    pub fn whole(self, allowed: RangeInclusive<usize>) -> Option<usize> {
        let whole = self.as_number().filter(|number| number.fract() == 0.0 && *number >= 0.0);
        whole.map(|number| number as usize).filter(|number| allowed.contains(number)).or_else(|| {
            self.refuse(&match allowed.into_inner() {
                (least, usize::MAX) => format!("whole numbers from {least} up"),
                (least, most) => format!("a whole number from {least} to the limit of {most}"),
            })
        })
    }

    /// The one of `choices` that this string names.
    pub fn choice<T: Copy>(self, choices: &[T], name_of: impl Fn(T) -> &'static str) -> Option<T> {
        let word = self.string()?;
        choices.iter().copied().find(|&choice| name_of(choice) == word).or_else(|| {
            let names: Vec<_> = choices.iter().map(|&choice| name_of(choice)).collect();
            let message = format!("`{}` cannot be `{}`", self.key, excerpt(word));
            self.faults.report(self.error(Code::InvalidValue, message).with_helps(suggest(word, names)))
        })
    }

    /// The value of a key, before the object as a whole is read.
    pub fn peek(self, key: &'a str) -> Option<Node<'a>> {
        let value = &self.value.as_object()?.get(key)?.value;
        value.as_null_keyword().is_none().then_some(Node { value, key, ..self })
    }

    pub fn as_items(self) -> Option<impl ExactSizeIterator<Item = Node<'a>>> {
        Some(self.value.as_array()?.elements.iter().map(move |value| Node { value, ..self }))
    }

    /// Reads each of at most `limit` items. A faulty one is reported and left out.
    pub fn list<T>(self, limit: usize, read: impl FnMut(Node<'a>) -> Option<T>) -> Option<Vec<T>> {
        let items = self.as_items().or_else(|| self.refuse("an array"))?;
        self.check_length(items.len(), limit)?;
        Some(items.filter_map(read).collect())
    }

    fn check_length(self, length: usize, limit: usize) -> Option<()> {
        let message = || format!("`{}` has {length} entries, and the limit is {limit}", self.key);
        if length > limit { self.faults.report(self.error(Code::LimitExceeded, message())) } else { Some(()) }
    }

    /// The entries of an object whose keys the user chooses, but for those that are `null`.
    pub fn entries(self, limit: usize) -> Option<Vec<(Name, Node<'a>)>> {
        let object = self.value.as_object().or_else(|| self.refuse("an object"))?;
        self.check_length(object.properties.len(), limit)?;
        let mut first_places = HashMap::new();
        let mut entries = Vec::new();
        for property in &object.properties {
            let (key, span) = (property.name.as_str(), self.source.span(property.name.start()..property.name.end()));
            if let Some(first) = first_places.insert(key, span.clone()) {
                let fault = Diagnostic::error(Code::RepeatedKey, format!("the key `{}` is repeated", excerpt(key)));
                self.faults.add(fault.at(span).with_related(first, "given before here"));
            } else if property.value.as_null_keyword().is_none() {
                entries.push((Spanned { value: key.to_owned(), span }, Node { value: &property.value, key, ..self }));
            }
        }
        Some(entries)
    }

    /// An object whose keys should be among `known`.
    pub fn object(self, known: &[&[&str]]) -> Option<Object<'a>> {
        self.object_with_newer(known, &[])
    }

    /// A near miss of a `newer` key is only a warning, since files may have had it before that key existed.
    pub fn object_with_newer(self, known: &[&[&str]], newer: &[&str]) -> Option<Object<'a>> {
        const MOST_KEYS: usize = 4096;
        let known = known.concat();
        let (entries, unknown): (Vec<_>, Vec<_>) = self
            .entries(MOST_KEYS)?
            .into_iter()
            .partition(|(key, _)| known.iter().chain(newer).any(|known| **key == **known));
        let mut misspelt = Vec::new();
        for (key, _) in unknown {
            let meant = near_miss(&key, known.iter().copied());
            misspelt.extend(meant.map(str::to_owned));
            let fault = unknown_name(Code::UnknownKey, format!("unknown key `{}`", excerpt(&key)), &key, meant);
            let newer = near_miss(&key, newer.iter().copied()).filter(|_| meant.is_none());
            self.faults.add(fault.with_helps(newer.map(|newer| format!("did you mean `{newer}`?"))));
        }
        Some(Object { node: self, entries, misspelt })
    }
}

pub struct Object<'a> {
    pub node: Node<'a>,
    entries: Vec<(Name, Node<'a>)>,
    /// Keys that are reported as misspelt, and so need not be reported as missing.
    misspelt: Vec<String>,
}

impl<'a> Object<'a> {
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        self.entries.iter().find(|(name, _)| name.value == key).map(|(_, node)| *node)
    }

    pub fn mentions(&self, key: &str) -> bool {
        self.get(key).is_some() || self.misspelt.iter().any(|meant| meant == key)
    }

    pub fn missing(&self, key: &str) -> Diagnostic {
        Diagnostic::error(Code::MissingKey, format!("`{key}` is missing")).at(self.node.span().slice(0..1))
    }

    pub fn require(&self, key: &str) -> Option<Node<'a>> {
        if self.mentions(key) { self.get(key) } else { self.node.faults.report(self.missing(key)) }
    }

    /// Whichever of `keys` is present. They exclude each other.
    pub fn one_of(&self, keys: &[&str]) -> Option<Node<'a>> {
        let mut present = self.entries.iter().filter(|(key, _)| keys.contains(&key.as_str()));
        let (first, node) = present.next()?;
        for (other, _) in present {
            let message = format!("`{}` and `{}` cannot both be given", **first, **other);
            let fault = Diagnostic::error(Code::InvalidValue, message).at(other.span.clone());
            self.node.faults.add(fault.with_related(first.span.clone(), "the other"));
        }
        Some(*node)
    }
}

/// Refuses a file of a newer format before anything else in it is judged by today's rules.
pub fn check_format_version(root: Node<'_>) -> Option<()> {
    let property = root.value.as_object().and_then(|object| object.get("formatVersion"));
    let Some(property) = property.filter(|property| property.value.as_null_keyword().is_none()) else {
        return Some(());
    };
    let node = Node { value: &property.value, key: "formatVersion", ..root };
    match node.whole(1..=usize::MAX)? {
        1 => Some(()),
        newer => {
            let release = env!("CARGO_PKG_VERSION");
            let message = format!("format version {newer} needs a release of glc newer than {release}");
            let help = format!("glc {release} reads format version 1; upgrade to the release that wrote this file");
            root.faults.report(node.error(Code::NewerFormat, message).with_help(help))
        }
    }
}
