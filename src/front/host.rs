//! Reads hosts, of which the built-in ones are files like any other, and tells a shader's host from its code.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use super::faults::Faults;
use super::json::{self, Node, Object};
use super::{Loader, code, draft, shader};
use crate::diagnostic::wording::suggest;
use crate::diagnostic::{Code, Diagnostic};
use crate::io;
use crate::limits::MAX_NAMES;
use crate::program::{Host, Quantity, Wrapper};
use crate::source::{CodeBuilder, Source, Span, View};
use crate::syntax::extensions::{language_of, offered};
use crate::syntax::{Expanded, Lexer, TokenKind};

const KEYS: &[&str] = &[
    "formatVersion",
    "name",
    "description",
    "extends",
    "entry",
    "before",
    "fragment",
    "vertex",
    "uniforms",
    "attributes",
    "indices",
    "sampler",
    "bufferFormat",
    "commentDefaults",
    "chunks",
    "pragmas",
    "starter",
];

/// In the order in which they are tried on code.
const FILES: [(&str, &str); 5] = [
    ("shadertoy", include_str!("hosts/shadertoy.json")),
    ("gl-transitions", include_str!("hosts/gl-transitions.json")),
    ("three", include_str!("hosts/three.json")),
    ("glslviewer", include_str!("hosts/glslviewer.json")),
    ("plain", include_str!("hosts/plain.json")),
];

static BUILT_IN: LazyLock<[Arc<Host>; 5]> = LazyLock::new(|| {
    FILES.map(|(name, text)| {
        let (source, faults) = (Source::file(format!("<{name}>"), text), Faults::default());
        let value = json::parse(&source).expect("glc's own hosts are JSON");
        let host = read(Node { value: &value, key: "host", source: &source, faults: &faults }, name);
        Arc::new(host.filter(|_| faults.into_sorted().is_empty()).expect("glc's own hosts are sound"))
    })
});

fn built_in(name: &str) -> Option<Arc<Host>> {
    BUILT_IN.iter().find(|host| host.name == name).cloned()
}

/// The value of the key `host`: a name, a path or an object.
pub fn from_key(node: Node<'_>, loader: &Loader) -> Option<Arc<Host>> {
    match node.value.as_object() {
        Some(_) => read(node, "inline").map(Arc::new),
        None => named(node.string()?, &loader.path_in(node)?, node.span(), loader, node.faults),
    }
}

/// A built-in host, or else the one in the file at `path`.
pub fn named(name: &str, path: &Path, span: Span, loader: &Loader, faults: &Faults) -> Option<Arc<Host>> {
    if !matches!(io::extension(path).as_str(), "json" | "jsonc") {
        return built_in(name).or_else(|| {
            let code = if span.source().name() == super::COMMAND_LINE { Code::Usage } else { Code::InvalidValue };
            let fault = Diagnostic::error(code, format!("there is no host named `{name}`")).at(span);
            faults.report(fault.with_helps(suggest(name, FILES.map(|(name, _)| name))))
        });
    }
    let source = faults.absorb(loader.source(path).map_err(|error| error.or_at(&span)))?;
    let value = faults.absorb(json::parse(&source))?;
    read(Node { value: &value, key: "host", source: &source, faults }, &draft::stem(path)).map(Arc::new)
}

fn read(root: Node<'_>, default_name: &str) -> Option<Host> {
    json::check_format_version(root)?;
    let object = root.object(&[KEYS])?;
    let base = object.get("extends").and_then(|node| built_in(node.choice(&FILES, |(name, _)| name)?.0));
    let mut base = base.map(Arc::unwrap_or_clone).unwrap_or_default();
    let text = |key| object.get(key).and_then(Node::string).map(str::to_owned);
    let entries = object.get("uniforms").and_then(|node| node.entries(MAX_NAMES)).into_iter().flatten();
    base.uniforms.extend(entries.filter_map(|(name, node)| Some((name.value, quantities(node)?))));
    let shared = object.get("before").and_then(code::inline);
    Some(Host {
        name: text("name").unwrap_or_else(|| default_name.to_owned()),
        entry: text("entry").or(base.entry),
        fragment: wrapper(&object, "fragment", shared.as_ref(), base.fragment),
        vertex: wrapper(&object, "vertex", shared.as_ref(), base.vertex),
        uniforms: base.uniforms,
        mesh: shader::mesh(&object).unwrap_or(base.mesh),
        sampler: object.get("sampler").and_then(shader::sampler).unwrap_or_default().or(base.sampler),
        buffer_format: object.get("bufferFormat").and_then(shader::format).or(base.buffer_format),
        has_comment_defaults: object
            .get("commentDefaults")
            .and_then(Node::boolean)
            .unwrap_or(base.has_comment_defaults),
        chunks: text("chunks").or(base.chunks),
        pragmas: object
            .get("pragmas")
            .and_then(|node| node.list(MAX_NAMES, |word| Some(word.name()?.value)))
            .unwrap_or(base.pragmas),
        starter: object.get("starter").and_then(code::inline).or(base.starter),
    })
}

/// What comes before the code adds to the base's, and what comes after replaces it.
fn wrapper(host: &Object<'_>, stage: &str, shared: Option<&Arc<Source>>, mut base: Wrapper) -> Wrapper {
    let object = host.get(stage).and_then(|node| node.object(&[&["before", "whenNamed", "after", "afterInBuffer"]]));
    let get = |key| object.as_ref().and_then(|object| object.get(key));
    let (mut before, mut is_empty) = (CodeBuilder::default(), true);
    for part in base.before.iter().chain(shared).chain(&get("before").and_then(code::inline)) {
        before.push_line(part.whole());
        is_empty = false;
    }
    let conditional = get("whenNamed").and_then(|node| node.entries(MAX_NAMES)).into_iter().flatten();
    let mut bytes = 0;
    base.when_named.extend(conditional.map_while(|(word, lines)| {
        let code = code::inline(lines)?;
        bytes += code.text().len();
        code::check_size(lines, bytes).map(|()| (word.value, code))
    }));
    let after = get("after").and_then(code::inline);
    Wrapper {
        before: (!is_empty).then(|| before.finish(View::Parts)),
        when_named: base.when_named,
        after_in_buffer: get("afterInBuffer")
            .and_then(code::inline)
            .or(base.after_in_buffer.filter(|_| after.is_none())),
        after: after.or(base.after),
    }
}

fn quantities(node: Node<'_>) -> Option<Vec<Quantity>> {
    let one = |node: Node<'_>| match node.value.as_string_lit() {
        Some(name) => Quantity::named(&name.value).or_else(|| {
            let fault = node.is_not("numbers, or the names of what glc knows");
            node.faults.report(fault.with_helps(suggest(&name.value, Quantity::NAMES)))
        }),
        None => node.number().map(Quantity::Number),
    };
    if node.as_items().is_some() { node.list(MAX_NAMES, one) } else { one(node).map(|only| vec![only]) }
}

/// The host whose names the stages use. Code that is valid as it stands never gets one with a prelude.
pub fn detect(stages: &[&Source]) -> Arc<Host> {
    let expanded = stages.iter().map(|code| tokens_of(code));
    let expanded: Vec<_> = expanded.collect();
    let first_use = |word: &str| {
        let find = |code| Some((code, (0..Expanded::len(code)).find(|&at| Expanded::text(code, at) == word)?));
        expanded.iter().find_map(find)
    };
    let is_undeclared = |word: &str| {
        first_use(word).is_some_and(|(code, at)| {
            let before = at.wrapping_sub(1);
            !matches!(code.text(before), "," | "." | "]" | "}") && code.kind(before) != Some(TokenKind::Word)
        })
    };
    // One host's entry may be a helper of another's, which then comes after it.
    let is_entry = |word: &&str| BUILT_IN.iter().any(|host| host.entry.as_deref() == Some(word));
    let functions = (0..expanded[0].len()).filter(|&at| expanded[0].text(at + 1) == "(").map(|at| expanded[0].text(at));
    let mut declared = Vec::new();
    functions.filter(is_entry).for_each(|entry| declared.extend((!declared.contains(&entry)).then_some(entry)));
    let is_its_code = |host: &&Arc<Host>| {
        let mut uniforms = host.uniforms.iter().map(|(name, _)| name.as_str());
        match (&host.entry, &host.fragment.before) {
            (Some(entry), _) => declared.last() == Some(&entry.as_str()) && !has_main(&expanded[0]),
            (None, Some(_)) => uniforms.any(is_undeclared) || stages.iter().any(|code| includes_chunk(code)),
            (None, None) => host.uniforms.is_empty() || uniforms.any(|name| first_use(name).is_some()),
        }
    };
    Arc::clone(BUILT_IN.iter().find(is_its_code).expect("`plain` takes any code"))
}

fn tokens_of(code: &Source) -> Expanded {
    let language = language_of(code.text());
    Expanded::with_extensions(code.text(), language, offered(language, language)).unwrap_or_default()
}

fn has_main(code: &Expanded) -> bool {
    (0..code.len()).any(|at| code.text(at) == "main")
}

/// Whether it has an `#include <name>` that no `#if` holds, and whose name is not a path.
fn includes_chunk(code: &Source) -> bool {
    let (tokens, mut depth) = (Vec::from_iter(Lexer::without_comments(code.text()).map(|token| token.text)), 0);
    tokens.windows(5).any(|words| {
        depth += match words {
            ["#", "if" | "ifdef" | "ifndef", ..] => 1,
            ["#", "endif", ..] => -1,
            _ => 0,
        };
        depth == 0 && matches!(words, ["#", "include", "<", _, ">"])
    })
}
