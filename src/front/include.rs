//! Puts the files that `#include` names into code, keeping the way back to each of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use typed_arena::Arena;

use super::Loader;
use crate::diagnostic::wording::{join, quoted_list};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::io;
use crate::limits::{MAX_CODE_BYTES, MAX_INCLUDE_DEPTH, MAX_INCLUDES, MAX_TEXT_BYTES};
use crate::source::{CodeBuilder, Source, Span, View};
use crate::syntax::{Cursor, Directives, Inclusion};
use crate::target::Target;

/// All that decides which includes are active, and where they are found.
pub struct Surroundings<'a> {
    /// The text before the code, for its macros.
    pub prelude: &'a str,
    pub language: Target,
    pub extensions: &'a [&'a str],
    /// As in [`Host`](crate::program::Host).
    pub chunks: Option<&'a str>,
}

pub fn may_include(code: &Source) -> bool {
    code.text().contains("include") || code.text().contains("once")
}

pub fn expand(code: &Arc<Source>, surroundings: &Surroundings<'_>, loader: &Loader) -> Result<Arc<Source>> {
    let files = Arena::new();
    let mut expansion = Expansion {
        loader,
        chunks: surroundings.chunks,
        files: &files,
        directives: Directives::new(surroundings.language, surroundings.extensions),
        parts: Vec::new(),
        chain: Vec::new(),
        read: FxHashMap::default(),
        once: FxHashSet::default(),
        idle_since: FxHashMap::default(),
        includes: 0,
        bytes_followed: 0,
        bytes_kept: 0,
    };
    let mut prelude = Cursor::new(surroundings.prelude);
    while let Ok(Some(_)) = expansion.directives.next(&mut prelude) {}
    expansion.follow(code.whole(), code)?;
    if matches!(expansion.parts.as_slice(), [_]) {
        return Ok(Arc::clone(code));
    }
    let (mut joined, mut size) = (CodeBuilder::default(), 0);
    for Part { text, written, chain } in expansion.parts {
        size += text.len();
        if size > MAX_CODE_BYTES {
            return Err(too_large().at(chain.first().cloned()).into());
        }
        joined.push_included(text, written, chain);
    }
    Ok(joined.finish(View::Parts))
}

fn too_large() -> Diagnostic {
    let message = format!("with its includes, the code is larger than the limit of {} MiB", MAX_CODE_BYTES >> 20);
    Diagnostic::error(Code::LimitExceeded, message)
}

struct Part<'a> {
    text: &'a str,
    written: Span,
    chain: Vec<Span>,
}

struct Expansion<'a> {
    loader: &'a Loader,
    chunks: Option<&'a str>,
    files: &'a Arena<Arc<Source>>,
    directives: Directives<'a>,
    parts: Vec<Part<'a>>,
    /// The directives that led to the present file, outermost first.
    chain: Vec<Span>,
    /// These three go by a file's real path.
    read: FxHashMap<PathBuf, &'a Arc<Source>>,
    once: FxHashSet<PathBuf>,
    /// A file that added nothing will add nothing again, until something else has had an effect.
    idle_since: FxHashMap<PathBuf, usize>,
    includes: usize,
    bytes_followed: u64,
    /// Those of `parts`.
    bytes_kept: usize,
}

fn file_of(span: &Span) -> PathBuf {
    span.in_file().source().name().into()
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl<'a> Expansion<'a> {
    /// Adds the text at `whole`, which is a part of `source`.
    fn follow(&mut self, whole: Span, source: &'a Source) -> Result<()> {
        let text = &source.text()[whole.range()];
        let (mut cursor, mut copied) = (Cursor::new(text), 0);
        // Code that is past a limit is refused when it is validated.
        while let Ok(Some(found)) = self.directives.next(&mut cursor) {
            let (Inclusion::Include(words) | Inclusion::PragmaOnce(words)) = &found;
            self.add(&text[copied..words.start], whole.slice(copied..words.start));
            if let Inclusion::PragmaOnce(_) = found {
                self.once.insert(real(&file_of(&whole.slice(words.clone()))));
                copied = words.end;
                continue;
            }
            let line = text[words.end..].lines().next().unwrap_or_default();
            let Some((name, is_angled, length)) = file_name(line) else {
                let fault = Diagnostic::error(Code::SyntaxError, "`#include` needs a file's name in quotes");
                let help = "write it as `#include \"lib/noise.glsl\"`, with plain quotes";
                return Err(self
                    .placed(fault, whole.slice(words.start..words.end + line.len()))
                    .with_help(help)
                    .into());
            };
            copied = words.end + length;
            self.include(&name, is_angled, whole.slice(words.start..copied))?;
        }
        self.add(&text[copied..], whole.slice(copied..text.len()));
        Ok(())
    }

    fn add(&mut self, text: &'a str, written: Span) {
        self.bytes_kept += text.len();
        self.parts.push(Part { text, written, chain: self.chain.clone() });
    }

    fn placed(&self, fault: Diagnostic, at: Span) -> Diagnostic {
        self.chain
            .iter()
            .rev()
            .fold(fault.at(at), |fault, outer| fault.with_related(outer.clone(), Span::INCLUDED_HERE))
    }

    fn include(&mut self, name: &str, is_angled: bool, directive: Span) -> Result<()> {
        self.includes += 1;
        if self.includes > MAX_INCLUDES {
            let message = format!("there are more includes than the limit of {MAX_INCLUDES}, counting each time");
            return Err(self.placed(Diagnostic::error(Code::LimitExceeded, message), directive).into());
        }
        let (path, is_chunk) = self.find(name, is_angled, &directive)?;
        let identity = real(&path);
        if self.once.contains(&identity) || self.idle_since.get(&identity) == Some(&self.directives.effects) {
            return Ok(());
        }
        let source = match self.read.get(&identity) {
            Some(&known) => known,
            None => &*self.files.alloc(self.loader.source(&path).map_err(|error| error.or_at(&directive))?),
        };
        self.read.insert(identity.clone(), source);
        self.bytes_followed += source.text().len() as u64;
        if let Some(fault) = self.past_limits(&directive, source) {
            return Err(self.placed(fault, directive).into());
        }

        let (before, effects, depth) = (self.parts.len(), self.directives.effects, self.directives.depth());
        let content = if is_chunk { template_string(source) } else { source.whole() };
        self.chain.push(directive);
        self.follow(content.clone(), source)?;
        self.add("\n", content.slice(content.text().len()..content.text().len()));
        let directive = self.chain.pop().unwrap_or(content);
        if self.directives.depth() != depth {
            let message = format!("the `#if`s and `#endif`s of `{}` do not match", source.name());
            return Err(self.placed(Diagnostic::error(Code::SyntaxError, message), directive).into());
        }
        if self.directives.effects == effects {
            self.bytes_kept -= self.parts.drain(before..).map(|part| part.text.len()).sum::<usize>();
            self.idle_since.insert(identity, effects);
        }
        Ok(())
    }

    fn past_limits(&self, directive: &Span, source: &Source) -> Option<Diagnostic> {
        let is_same = |other: &Span| {
            other.range() == directive.range()
                && other.text() == directive.text()
                && real(&file_of(other)) == real(&file_of(directive))
        };
        if let Some(first) = self.chain.iter().position(is_same) {
            let files = self.chain[first..].iter().chain([directive]).map(|span| io::name_of(&file_of(span)));
            let message = format!("these files include each other without end: {}", join(files, " -> "));
            return Some(Diagnostic::error(Code::UseCycle, message).with_help("start each with `#pragma once`"));
        }
        let message = if self.chain.len() >= MAX_INCLUDE_DEPTH {
            format!("includes nest more than the limit of {MAX_INCLUDE_DEPTH} deep")
        } else if self.bytes_followed > MAX_TEXT_BYTES {
            format!("the includes come to more than the limit of {} MiB, counting each time", MAX_TEXT_BYTES >> 20)
        } else if self.bytes_kept.max(source.text().len()) > MAX_CODE_BYTES {
            return Some(too_large());
        } else {
            return None;
        };
        Some(Diagnostic::error(Code::LimitExceeded, message))
    }

    /// The file, and whether it is one of the host's chunks.
    fn find(&self, name: &str, is_angled: bool, directive: &Span) -> Result<(PathBuf, bool)> {
        let holder = file_of(directive);
        let folder = holder.parent().unwrap_or(Path::new(""));
        // As for Node.js, a linked package finds what it needs from where it really is.
        let real_folder = real(&holder).parent().map(Path::to_owned).filter(|_| holder.exists());
        let real_folder = real_folder.unwrap_or_else(|| std::env::current_dir().unwrap_or_default());
        let packages = || real_folder.ancestors().map(|above| relative(above.join("node_modules")));
        let chunk = self.chunks.filter(|_| is_angled).map(|pattern| pattern.replace("{}", name));
        let chunks = chunk.iter().flat_map(|chunk| packages().map(move |packages| (packages.join(chunk), true)));

        let folders = [folder.to_owned()].into_iter().chain(holder.is_symlink().then(|| relative(real_folder.clone())));
        let folders = folders.chain(self.loader.overrides.include_folders.iter().cloned()).chain(packages());
        let names = [name.to_owned(), format!("{name}.glsl")];
        let files = folders.flat_map(|folder| names.clone().map(|name| (folder.join(name), false)));
        files.chain(chunks).find(|(path, _)| path.is_file()).ok_or_else(|| {
            let nearby = [folder].into_iter().chain(self.loader.overrides.include_folders.iter().map(PathBuf::as_path));
            nearby.for_each(|folder| self.loader.note(&folder.join(name)));
            let given = self.loader.overrides.include_folders.iter().map(|folder| io::name_of(folder));
            let given = Some(quoted_list(given, "and")).filter(|list| !list.is_empty());
            let help = match (&chunk, given) {
                (Some(chunk), _) => format!("the host's chunks are in `node_modules/{chunk}`: install that package"),
                (_, Some(given)) => format!("glc looked beside this file, in {given}, and in `node_modules`"),
                _ => "glc looked beside this file and in `node_modules`; name other folders with `-I`".to_owned(),
            };
            let fault = Diagnostic::error(Code::MissingInclude, format!("cannot find `{name}` to include"));
            self.placed(fault.with_help(help), directive.clone()).into()
        })
    }
}

/// As seen from the working folder, if it lies in that.
fn relative(path: PathBuf) -> PathBuf {
    let within = std::env::current_dir().ok().and_then(|here| Some(path.strip_prefix(here).ok()?.to_owned()));
    within.unwrap_or(path)
}

/// The name that follows `#include`, whether it is in angle brackets, and how many bytes belong to the directive.
fn file_name(line: &str) -> Option<(String, bool, usize)> {
    let quoted = line.trim_start();
    let close = quoted.chars().next().and_then(|open| "\"\"''<>".chars().skip_while(|&mark| mark != open).nth(1))?;
    let (name, rest) = quoted[1..].split_once(close).filter(|(name, _)| !name.is_empty())?;
    // Bundlers let a semicolon pass, and Windows has its own separator.
    let rest = rest.trim_start().strip_prefix(';').unwrap_or(rest);
    Some((name.replace('\\', "/"), close == '>', line.len() - rest.len()))
}

fn template_string(script: &Arc<Source>) -> Span {
    let ticks = script.text().find('`').zip(script.text().rfind('`'));
    ticks.map_or(script.whole(), |(first, last)| script.span(first + 1..last))
}
